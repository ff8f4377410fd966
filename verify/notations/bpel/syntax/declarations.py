"""What the declared type of a variable says of the places within it, as far as the WSDL and schemas were found."""

import re
from dataclasses import dataclass
from functools import cached_property

from verify.notations.bpel.project.names import XSD, Name
from verify.notations.bpel.project.schemas import Shape
from verify.notations.bpel.project.wsdl import Definitions
from verify.notations.bpel.syntax.paths import Path, local_name, steps

NODE = "node"

_PLAIN = re.compile(r"/@?(\{[^}]*\})?[\w.:-]+")
_BUILT_IN = re.compile(r"string|boolean|decimal|float|double|(unsigned)?(int|long|short|byte)|\w*integer", re.I)


@dataclass(frozen=True)
class Declaration:
    """`kind` is `message`, `element` or `type`."""

    kind: str
    name: Name
    definitions: Definitions

    @property
    def parts(self) -> tuple[str, ...] | None:
        """Those of a message, if its definition was found."""
        message = self.definitions.messages.get(self.name) if self.kind == "message" else None
        return message and tuple(message.parts)

    @property
    def wrapped(self) -> Name | None:
        """The element that is all of a message."""
        message = self.definitions.messages.get(self.name) if self.kind == "message" else None
        return next(iter(message.parts.values())).element if message and len(message.parts) == 1 else None

    def shape(self, path: Path) -> Shape | None:
        top, rest = self._top, path
        if self.kind == "message" and path and path[0].startswith("."):
            top, rest = self.definitions.part(self.name, path[0][1:]), path[1:]
        if not all(map(_PLAIN.fullmatch, rest)):
            return None
        return self.definitions.schemas.below(top, ["@" * step.startswith("/@") + local_name(step) for step in rest])

    def sort(self, path: Path) -> str | None:
        """What XPath makes of the variable or of a part (8.2.2): `NODE`, or the sort of a simple type."""
        if self.kind == "message":
            message = self.definitions.messages.get(self.name)
            part = message.parts.get(path[0][1:]) if message and path else None
            is_element = part is not None and part.element is not None
        else:
            is_element = self.kind == "element"
        shape = None if is_element else self.shape(path)
        return NODE if is_element or (shape and shape.content is not None) else shape.sort if shape else None

    def alias(self, property: str) -> Path | None:
        """Where the property of this local name stands."""
        found = {
            (f".{alias.part}",) * bool(alias.part) + self._relative(alias.part, steps(alias.query, alias.namespaces))
            for alias in self.definitions.aliases
            if alias.property and alias.property.local == property
            if self.name in (alias.message, alias.element, alias.type)
        }
        return found.pop() if len(found) == 1 else None

    def rooted(self, place: Path, query: Path) -> Path:
        """A query that begins with a slash names the element in which it selects."""
        return self._relative(place[0][1:] if place else "", query) if len(place) < 2 else query

    def repeats_root(self, place: Path, step: str) -> bool:
        """Whether the step names the element that a variable or part is declared to be, and none of its children."""
        message = self.definitions.messages.get(self.name) if self.kind == "message" and len(place) == 1 else None
        part = message.parts.get(place[0][1:]) if message else None
        own = part.element if part else self.name if self.kind == "element" and not place else None
        if not own or local_name(step) != own.local or step.startswith("/@"):
            return False
        return not ((top := self.shape(place)) and own.local in self.definitions.schemas.children(top))

    def _relative(self, part: str, query: Path) -> Path:
        top = self.shape((f".{part}",) * bool(part))
        own = top.name.local if top and top.name else part
        is_root = top and query and local_name(query[0]) == own and own not in self.definitions.schemas.children(top)
        return query[1:] if is_root else query

    @cached_property
    def _top(self) -> Shape | None:
        schemas = self.definitions.schemas
        if self.kind != "type":
            return schemas.element(self.name) if self.kind == "element" else None
        # A sketch may leave the prefix of XML Schema undeclared.
        is_meant = not self.name.namespace and _BUILT_IN.fullmatch(self.name.local)
        return schemas.type(Name(XSD, self.name.local) if is_meant else self.name)
