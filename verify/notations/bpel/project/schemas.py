"""XML Schema, as far as it says which values can stand at a place in a message.

Whatever is not understood is left open, so that a shape never excludes a value that the schema allows.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from verify.model.source import Span
from verify.notations.bpel.project.names import XSD, Name, defined, reference
from verify.text import xml
from verify.text.xml import Document, Element

_INTEGERS = {
    "integer": (None, None),
    "nonNegativeInteger": (0, None),
    "positiveInteger": (1, None),
    "nonPositiveInteger": (None, 0),
    "negativeInteger": (None, -1),
    **{name: (-(2**bits), 2**bits - 1) for name, bits in (("long", 63), ("int", 31), ("short", 15), ("byte", 7))},
    **{f"unsigned{name}": (0, 2**bits - 1) for name, bits in (("Long", 64), ("Int", 32), ("Short", 16), ("Byte", 8))},
}
_SORTS = {**dict.fromkeys(_INTEGERS, "int"), **dict.fromkeys(("decimal", "float", "double"), "real"), "boolean": "bool"}
_PARTICLES = ("sequence", "all", "choice", "group")


@dataclass(frozen=True)
class Shape:
    """What stands at one place.

    `builtin` is the built-in type of its text, such as `int`, and None if it has element content or is not known.
    `facets` has `minInclusive` and the like as written. Within its parent it occurs `least` to `most` times, where
    None is no limit. `name` is that of the element or attribute, and `type` that of its type, if they have names.
    """

    builtin: str | None = None
    enumeration: tuple[str, ...] = ()
    facets: Mapping[str, str] = field(default_factory=dict)
    least: int = 1
    most: int | None = 1
    nillable: bool = False
    name: Name | None = None
    type: Name | None = None
    content: Element | None = field(default=None, compare=False, repr=False)
    at: Span | None = field(default=None, compare=False, repr=False)

    @property
    def sort(self) -> str | None:
        """`int`, `real`, `bool` or `string`."""
        return self.builtin and _SORTS.get(self.builtin, "string")

    @property
    def integer_range(self) -> tuple[int | None, int | None]:
        """The least and greatest value of its built-in type, if that is one of the integers."""
        return _INTEGERS.get(self.builtin or "", (None, None))


class Schemas:
    """`declared` has the top-level declarations by kind: `element`, `attribute`, `type`, `group`, `attributeGroup`."""

    def __init__(self) -> None:
        self.declared: dict[tuple[str, Name], list[Element]] = {}
        self._documents: dict[Element, Document] = {}
        self._elements: dict[Name | None, Shape | None] = {}
        self._children: dict[Element | None, dict[str, Shape]] = {}

    def add(self, schema: Element, document: Document) -> None:
        self._documents[document.root] = document
        self._elements.clear()
        for element in schema.iterchildren(f"{{{XSD}}}*"):
            if element.get("name"):
                kind = "type" if xml.name(element).endswith("Type") else xml.name(element)
                self.declared.setdefault((kind, defined(element)), []).append(element)

    def at(self, element: Element) -> Span:
        return self._documents[element.getroottree().getroot()].at(element)

    def element(self, name: Name | None) -> Shape | None:
        if name not in self._elements:
            found = self._one("element", name)
            self._elements[name] = None if found is None else self._declaration(found)
        return self._elements[name]

    def type(self, name: Name | None, within: tuple[Element, ...] = ()) -> Shape | None:
        if name and name.namespace == XSD:
            return Shape(None if name.local.startswith("any") and name.local != "anyURI" else name.local, type=name)
        found = self._one("type", name)
        return None if found is None or found in within else replace(self._type(found, within), type=name)

    def children(self, shape: Shape) -> dict[str, Shape]:
        """Its elements by local name, in order, and its attributes as `@name`. One that is declared twice is open."""
        if shape.content not in self._children:
            found = self._children[shape.content] = {}
            for step, child in self._members(shape.content, 1, 1, ()):
                found[step] = Shape(least=0, most=None) if step in found else child
        return self._children[shape.content]

    def below(self, shape: Shape | None, steps: Iterable[str]) -> Shape | None:
        """The shape that these local names lead to. `least` and `most` then count along the whole path."""
        for step in steps:
            if shape is None or (child := self.children(shape).get(step)) is None:
                return None
            least = 0 if shape.nillable else shape.least * child.least
            shape = replace(child, least=least, most=_times(shape.most, child.most))
        return shape

    def leaves(self, shape: Shape, within: tuple[Element, ...] = ()) -> Iterator[tuple[tuple[str, ...], Shape]]:
        """The places below it that have no children, by their paths. A recursive type is entered once."""
        content = shape.content
        children = {} if content is None or content in within else self.children(shape)
        if shape.builtin or not children:
            yield (), shape
        for step, child in children.items():
            assert content is not None
            for path, leaf in self.leaves(child, (*within, content)):
                yield (step, *path), leaf

    def _one(self, kind: str, name: Name | None) -> Element | None:
        return only(self.declared.get((kind, name), ())) if name else None

    def _declaration(self, element: Element) -> Shape:
        """Of an element or an attribute."""
        inline = next(element.iterchildren("{*}simpleType", "{*}complexType"), None)
        shape = self.type(reference(element, "type")) if inline is None else self._type(inline, ())
        schema = next(element.iterancestors("{*}schema"))
        form = element.get("form") or schema.get(f"{xml.name(element)}FormDefault")
        is_qualified = form == "qualified" or element.getparent() is schema
        name = Name(schema.get("targetNamespace", "") if is_qualified else "", element.get("name", ""))
        return replace(
            shape or Shape(), name=name, nillable=element.get("nillable") in ("true", "1"), at=self.at(element)
        )

    def _type(self, element: Element, within: tuple[Element, ...]) -> Shape:
        is_simple = xml.name(element) == "simpleType"
        holder = element if is_simple else element.find("{*}simpleContent")
        shape = Shape()
        if holder is not None:
            step = next(holder.iterchildren("{*}restriction", "{*}extension"), None)
            # A list or a union is some text.
            shape = Shape("string") if step is None else self._derived(step, (*within, element))
        return replace(shape, type=None, content=None if is_simple else element, at=self.at(element))

    def _derived(self, step: Element, within: tuple[Element, ...]) -> Shape:
        inline = step.find("{*}simpleType")
        base = (self.type(reference(step, "base"), within) if inline is None else self._type(inline, within)) or Shape()
        facets = [(xml.name(e), value) for e in step.iterchildren("*") if (value := e.get("value")) is not None]
        values = tuple(value for facet, value in facets if facet == "enumeration")
        others = {facet: value for facet, value in facets if facet != "enumeration"}
        return replace(base, enumeration=values or base.enumeration, facets={**base.facets, **others})

    def _members(
        self, parent: Element | None, least: int, most: int | None, within: tuple[Element, ...]
    ) -> Iterator[tuple[str, Shape]]:
        if parent is None or parent in within:
            return
        within = (*within, parent)
        if xml.name(parent) == "extension":
            yield from self._members(self._one("type", reference(parent, "base")), least, most, within)
        inner = [element for element in parent.iterchildren("*") if xml.name(element) != "annotation"]
        if xml.name(parent) == "choice" and len(inner) > 1:
            least = 0
        for element in inner:
            kind, target = xml.name(element), reference(element, "ref")
            low, high = _occurrences(element)
            low, high = least * low, _times(most, high)
            meant = self._one(kind, target) if target else element
            if kind in ("element", "attribute"):
                shape = Shape(name=target) if meant is None else self._declaration(meant)
                step = "@" * (kind == "attribute") + (shape.name.local if shape.name else "")
                yield step, replace(shape, least=low, most=high)
            elif kind in (*_PARTICLES, "attributeGroup", "complexContent", "simpleContent", "extension", "restriction"):
                yield from self._members(meant, low, high, within)


def only(declarations: Iterable[Element]) -> Element | None:
    """The declaration of a name, unless there are several that differ."""
    found = list(declarations)
    return found[0] if found and all(_outline(other) == _outline(found[0]) for other in found[1:]) else None


def _outline(element: Element) -> list[object]:
    return [(e.tag, sorted(e.items()), (e.text or "").strip()) for e in element.iter("*")]


def _occurrences(element: Element) -> tuple[int, int | None]:
    if xml.name(element) == "attribute":
        return int(element.get("use") == "required"), 1
    least, most = element.get("minOccurs", "1").strip(), element.get("maxOccurs", "1").strip()
    return int(least) if least.isdecimal() else 0, int(most) if most.isdecimal() else None


def _times(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one * other
