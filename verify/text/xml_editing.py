"""Changes to the text of an XML file, by element and attribute. All else in the file stays as it is."""

import re
from xml.sax.saxutils import escape, quoteattr

from verify.model.repairs import Change, Slip
from verify.model.source import Source, Span
from verify.text import xml
from verify.text.xml import Element

_MARKUP = re.compile(
    r"""<(?:!--.*?--|!\[CDATA\[.*?\]\]|\?.*?\?|![^>]*|(?P<end>/[^>]*)|(?P<start>(?:"[^"]*"|'[^']*'|[^>"'])+))>""", re.S
)

Edit = tuple[Slip, str, float, *tuple[Change, ...]]
"""A `Repair` without its place."""


class Editor:
    def __init__(self, source: Source) -> None:
        self._document, self._source, self._text = xml.read(source), source, source.text
        self.root = self._document.root
        self._extents: dict[Element, tuple[int, int, int, int]] = {}
        """Where the start tag begins and ends, and where the end tag does."""
        elements, unclosed = self.root.iter("*"), []
        for tag in _MARKUP.finditer(source.text):
            if tag["start"]:
                unclosed.append((next(elements), *tag.span()))
            if tag["end"] or (tag["start"] or "").endswith("/"):
                element, start, inside = unclosed.pop()
                self._extents[element] = (start, inside, max(inside, tag.start()), tag.end())

    def at(self, element: Element) -> Span:
        return self._document.at(element)

    def end(self, element: Element) -> Span:
        """The place of its end tag, or its own if it has none."""
        *_, closing, end = self._extents[element]
        return self._source.span(closing, end - closing) if closing < end else self.at(element)

    def text_of(self, element: Element) -> str:
        start, *_, end = self._extents[element]
        return self._text[start:end]

    def tag(self, name: str, beside: Element, content: str = "", /, **attributes: str) -> str:
        """An element in the namespace of another."""
        pairs = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        name = f"{beside.prefix}:{name}" if beside.prefix else name
        return f"<{name}{pairs}>{content}</{name}>" if content else f"<{name}{pairs}/>"

    def replacing(self, element: Element, text: str) -> Change:
        start, *_, end = self._extents[element]
        return Change(start, end, text)

    def before(self, element: Element, text: str) -> Change:
        return Change(self._extents[element][0], self._extents[element][0], text)

    def after(self, element: Element, text: str) -> Change:
        return Change(self._extents[element][3], self._extents[element][3], text)

    def content(self, element: Element, text: str) -> Change:
        return Change(*self._extents[element][1:3], escape(text))

    def attribute(self, element: Element, name: str, value: str) -> Change:
        """Sets one that the element has, or adds it."""
        start, inside, *_ = self._extents[element]
        if found := re.compile(rf"""\s{name}\s*=\s*("[^"]*"|'[^']*')""").search(self._text, start, inside):
            return Change(*found.span(1), quoteattr(value))
        end = inside - len("/>" if self._text[inside - 2] == "/" else ">")
        return Change(end, end, f" {name}={quoteattr(value)}")

    def renaming(self, element: Element, name: str) -> tuple[Change, ...]:
        start, _, closing, end = self._extents[element]
        old = xml.name(element)
        prefix = len(element.prefix) + 1 if element.prefix else 0
        places = [start + 1 + prefix, *[closing + 2 + prefix] * (closing < end)]
        return tuple(Change(place, place + len(old), name) for place in places)
