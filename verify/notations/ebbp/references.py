"""References between elements. ebBP 2.0 gives an id. BPSS 1.01 gives a path, and an id that often points at nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable

from verify.model.errors import suggestion
from verify.text import xml
from verify.text.xml import Document, Element


def name_of(element: Element) -> str:
    return " ".join(element.get("name", "").split())


def id_of(element: Element) -> str:
    return (element.get("nameID") or element.get("nameId") or "").strip()


def names_one(element: Element, key: str) -> bool:
    return any(element.get(key + ending) is not None for ending in ("", "Ref", "IDREF", "IDRef"))


class Index:
    """The elements of one sort, such as the states of a collaboration."""

    def __init__(self, document: Document, sort: str, elements: Iterable[Element]) -> None:
        self.document, self.sort = document, sort
        self.by_id: dict[str, Element] = {}
        self.by_name: dict[str, list[Element]] = defaultdict(list)
        for element in elements:
            self.by_name[_folded(name_of(element))].append(element)
            if id_of(element) and (first := self.by_id.setdefault(id_of(element), element)) is not element:
                raise document.error(element, f"the nameID '{id_of(element)}' is already used at {document.at(first)}")

    def find(self, element: Element, key: str) -> Element | None:
        identifier, name = _written(element, key)
        identified = self.by_id.get(identifier)
        named = self.by_name.get(_folded(name), []) if name else []
        if identified is not None and named and identified not in named:
            message = f"its path names '{name}' and its id '{name_of(identified)}'; make the two agree"
            raise self.document.error(element, f"this link is ambiguous: {message}")
        if identified is None and len(named) > 1:
            raise self.document.error(element, f"{len(named)} elements are named '{name}'; refer to one by its nameID")
        return identified if identified is not None else named[0] if named else self.by_id.get(name)

    def get(self, element: Element, key: str) -> Element:
        found = self.find(element, key)
        if found is not None:
            return found
        identifier, name = _written(element, key)
        if name:
            known = [name_of(other) for others in self.by_name.values() for other in others]
            message = f"no {self.sort} is named '{name}'{suggestion(name, filter(None, known))}"
        elif identifier:
            message = f"no {self.sort} has the nameID '{identifier}'{suggestion(identifier, self.by_id)}"
        else:
            message = f"<{xml.name(element)}> needs the attribute {key}Ref"
        raise self.document.error(element, message)


def _written(element: Element, key: str) -> tuple[str, str]:
    """The id and the name, either of which may be empty."""
    identifier = next(filter(None, (element.get(key + ending) for ending in ("Ref", "IDREF", "IDRef"))), "")
    path = element.get(key, "")
    names = re.findall(r"""@name(?:ID)?\s*=\s*(["'])(.*?)\1""", path)
    return identifier.strip(), (names[-1][1] if names else path).strip()


def _folded(name: str) -> str:
    return "".join(name.split()).casefold()
