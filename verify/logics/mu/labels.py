"""The labels of a system, taken apart into actions and values: `r1(d1, 3)|s2`, or pseuCo's `put(0)!7`."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from verify.graphs.search import closure, grouped
from verify.logics.mu.values import LIST, SET, Term, Value, set_of
from verify.model.actions import parts_of

_ACTION = re.compile(r"([^(!?]+)(?:\((.*?)\))?(?:([!?])(.*))?", re.DOTALL)
_APPLICATION = re.compile(r"([\w']+)\((.*)\)|\[(.*)\]", re.DOTALL)
_SIGNS = re.compile(r'"(?:[^"\\]|\\.)*"|[(\[{,}\])]')


Position = tuple[str, int, int]
"""A head, how many arguments it has, and one of them."""


class Labels:
    """A set of labels is a mask, in which bit 0 is the silent action and bit `n` is `actions[n]`."""

    def __init__(self, visible: Sequence[str]) -> None:
        self.actions: list[str | None] = [None, *visible]
        self.numbers = {action: number for number, action in enumerate(self.actions)}
        self.everything = (1 << len(self.actions)) - 1

    @cached_property
    def by_parts(self) -> dict[tuple[Term, ...], list[int]]:
        found: dict[tuple[Term, ...], list[int]] = {(): [0]}
        for number, action in enumerate(self.actions):
            if action is not None:
                found.setdefault(tuple(sorted(map(_action, parts_of(action)), key=str)), []).append(number)
        return found

    @cached_property
    def by_heads(self) -> dict[tuple[tuple[str, int], ...], list[tuple[Term, ...]]]:
        return grouped(self.by_parts, heads)

    @cached_property
    def values(self) -> dict[Position, dict[Value, None]]:
        """What occurs at each position, at any depth."""
        found: dict[Position, dict[Value, None]] = {}
        terms = [part for parts in self.by_parts for part in parts]
        for head, arguments in terms:
            for index, value in enumerate(arguments):
                if value not in (own := found.setdefault(position(head, len(arguments), index), {})):
                    own[value] = None
                    terms += [value] if isinstance(value, Term) else []
        return found

    @cached_property
    def constructors(self) -> set[str]:
        return {value.head for own in self.values.values() for value in own if isinstance(value, Term)}

    @cached_property
    def largest(self) -> int:
        return max((abs(value) for own in self.values.values() for value in own if isinstance(value, int)), default=0)

    @cached_property
    def extent(self) -> int:
        """No value in a label has more parts than this."""
        return max((len(_SIGNS.findall(action)) for action in self.actions if action), default=0)

    def sort_at(self, positions: Sequence[Position]) -> list[Value]:
        """The values at these positions, and at all that share a constructor with them and so have their sort."""
        places: dict[str, list[Position]] = {}
        heads_at = {
            place: dict.fromkeys(
                value.head for value in own if isinstance(value, Term) and value.head not in (LIST, SET)
            )
            for place, own in self.values.items()
            if place[0] != LIST or place in positions
        }
        for place, own in heads_at.items():
            for head in own:
                places.setdefault(head, []).append(place)
        related = closure(positions, lambda place: (p for h in heads_at.get(place, ()) for p in places.pop(h, ())))
        return list(dict.fromkeys(value for place in related for value in self.values.get(place, ())))


def position(head: str, count: int, index: int) -> Position:
    return (LIST, 0, 0) if head == LIST else (head, count, index)


def heads(parts: Sequence[Term]) -> tuple[tuple[str, int], ...]:
    return tuple(sorted((part.head, len(part.arguments)) for part in parts))


def _action(text: str) -> Term:
    if not (found := _ACTION.fullmatch(text)):
        return Term(text)
    name, arguments, direction, passed = found.groups("")
    return Term(name.strip() + direction, (*_values(arguments), *_values(passed)))


def _values(text: str) -> Iterator[Value]:
    depth, start = 0, 0
    for sign in _SIGNS.finditer(text + "," if text.strip() else ""):
        depth += (sign[0] in "([{") - (sign[0] in ")]}")
        if sign[0] == "," and not depth:
            yield _value(text[start : sign.start()].strip())
            start = sign.end()


def _value(text: str) -> Value:
    if re.fullmatch(r"-?[0-9]{1,1000}", text):
        return int(text)
    if re.fullmatch(r"\{[^:]*\}", text):
        return set_of(_values(text[1:-1]))
    if found := _APPLICATION.fullmatch(text):
        return Term(found[1] or LIST, tuple(_values(found[2] or found[3] or "")))
    return Term(text)
