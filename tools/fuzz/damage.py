"""Random edits of a text. Most keep to its syntax, since what is refused at once tests little."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from random import Random

from lxml import etree

ODDITIES = [
    *"\0\t\n\r \"'`\\()[]{}<>,.;:=|+-*/!?#&@$%0é\u2028\ufffd",
    *("9" * 30, "1e999", "-1", "²", "tau", "else", "not ", "->", "null", "true", "[]", "{}", '""'),
]
_TOKEN = re.compile(r"&\w+;|\w+|\s+|->|[<>=!]=|.")


class Damage:
    """Learns from the samples which tokens follow which, and which XML elements stand in which."""

    def __init__(self, samples: Iterable[str]) -> None:
        self._followers: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._children: dict[str, list[etree._Element]] = defaultdict(list)
        for sample in dict.fromkeys(samples):
            tokens = _TOKEN.findall(sample)
            for at, token in enumerate(tokens):
                self._followers[_context(tokens, at)].append(token)
            for parent in _elements(sample):
                self._children[parent.tag].extend(parent.iterchildren("*"))

    def __call__(self, text: str, random: Random) -> str:
        edits = (self._like_for_like, self._part, self._noise)
        for edit in random.choices(edits, (2, 2, 1), k=random.choice([1, 1, 1, 2, 3])):
            text = edit(text or "0", random)
        return text

    def _like_for_like(self, text: str, random: Random) -> str:
        """Give a token's place to one that stands in a similar place, if possible in this very text."""
        tokens = _TOKEN.findall(text)
        for at in random.sample(range(len(tokens)), min(20, len(tokens))):
            others = [t for t in self._followers.get(_context(tokens, at), ()) if t != tokens[at] and t.strip()]
            if others and tokens[at].strip():
                known = set(tokens) if random.random() < 0.8 else ()
                tokens[at] = random.choice([other for other in others if other in known] or others)
                break
        return "".join(tokens)

    def _part(self, text: str, random: Random) -> str:
        """Drop, repeat or move an element, a line, or the tokens between two that are alike."""
        if len(elements := _elements(text)) > 1:
            self._element(random.choice(elements[1:]), random)
            return etree.tostring(elements[0], encoding="unicode")
        parts = text.splitlines(keepends=True)
        start = random.randrange(len(parts))
        end = start + 1
        if len(parts) < 3 or random.random() < 0.4:
            parts = _TOKEN.findall(text)
            start = random.randrange(len(parts))
            alike = [at for at, part in enumerate(parts[start : start + 30], start) if part == parts[start]]
            end = random.choice(alike[1:] or [start + 1])
        part = parts[start:end]
        parts[start:end] = part * random.choice([0, 0, 2, 3])
        if random.random() < 0.3:
            places = [at for at, other in enumerate(parts) if other == part[0] or other.endswith("\n")]
            parts.insert(random.choice(places or [0]), "".join(part))
        return "".join(parts)

    def _element(self, element: etree._Element, random: Random) -> None:
        parent, way = element.getparent(), random.random()
        assert parent is not None
        others = self._children.get(parent.tag) or [element]
        other = deepcopy(random.choice([*parent, *random.choices(others, k=len(parent))]))
        if way < 0.15 and element.attrib:
            del element.attrib[random.choice(element.keys())]
        elif way < 0.4:
            parent.remove(element)
        elif way < 0.7:
            element.addnext(other)
        else:
            parent.replace(element, other)
            if way < 0.85 and len(other):
                other.replace(other[-1], element)

    def _noise(self, text: str, random: Random) -> str:
        tokens = _TOKEN.findall(text)
        at = random.randrange(len(tokens) + 1)
        new = random.choice([[], [random.choice(tokens)], [random.choice(ODDITIES)]])
        tokens[at : at + random.choice([0, 1, 1, 3])] = new
        return "".join(tokens)


def _context(tokens: list[str], at: int) -> tuple[str, ...]:
    """The shapes of the token and its neighbours; of an attribute's or a key's value, that name too."""
    before = "".join(tokens[max(0, at - 5) : at])
    key = re.search(r'\w+(="|": "?)$', before)
    left, right = before.rstrip(" ")[-1:], "".join(tokens[at + 1 : at + 3]).lstrip(" ")[:1]
    return key[0] if key else "", re.sub(r"\w", "w", left + right), "word" if tokens[at].isalnum() else "sign"


def _elements(text: str) -> list[etree._Element]:
    with suppress(etree.XMLSyntaxError):
        return list(etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False)).iter("*"))
    return []
