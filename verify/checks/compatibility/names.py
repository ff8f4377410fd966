"""Decides which message names mean the same.

A name is split into words, at changes of case, digits and punctuation. Two names match if they can be cut into
equally many runs of words that are pairwise equal or in one group of synonyms. So `seekBook` matches
`search_book`, and `userLogin` matches `user_sign_in` if `login` and `sign in` are synonyms.
"""

from collections.abc import Iterable, Iterator, Sequence

from verify.graphs.search import closure, multimap

Words = tuple[str, ...]

LONGEST_PHRASE = 8
"""The most words in a run that is only a part of a name."""


def words(name: str) -> Words:
    """`getHTTPReply_v2` is get, http, reply, v, 2."""
    spaced = []
    for before, character, after in zip(f" {name}", name, f"{name[1:]} ", strict=False):
        opens_word = character.isupper() and (not before.isupper() or after.islower())
        if opens_word or character.isdigit() != before.isdigit():
            spaced.append(" ")
        spaced.append(" " if character.isascii() and not character.isalnum() else character)
    return tuple("".join(spaced).casefold().split()) or (name,)


def phrases(name: str) -> Iterator[Words]:
    """Every run of words in the name that could have a synonym."""
    parts = words(name)
    return (parts[start:end] for start in range(len(parts)) for end in _ends(parts, start))


class Thesaurus:
    """Groups of synonyms. Two groups that share a word stay two groups, since a word has several senses."""

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        self._groups = multimap(("".join(words(name)), number) for number, group in enumerate(groups) for name in group)

    def matches(self, ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[str, str]]:
        """The pairs of different names that mean the same."""
        readings = {name: self._reading(name) for name in (*ours, *theirs)}
        # Real names share their first word far more often than their first and their last.
        by_ends = multimap((ends, name) for name in theirs for ends in _outer_senses(readings[name]))
        return [
            (name, other)
            for name in ours
            for other in sorted({other for ends in _outer_senses(readings[name]) for other in by_ends.get(ends, ())})
            if name != other and _align(readings[name], readings[other])
        ]

    def _reading(self, name: str) -> "_Reading":
        parts = words(name)
        spelled = [{end: "".join(parts[start:end]) for end in _ends(parts, start)} for start in range(len(parts))]
        return [{end: {text, *self._groups.get(text, ())} for end, text in runs.items()} for runs in spelled]


_Reading = list[dict[int, set[str | int]]]
"""For the start and the end of each run of words, its senses: its own spelling, and the groups that it is in."""


def _ends(parts: Words, start: int) -> list[int]:
    return sorted({*range(start + 1, min(start + LONGEST_PHRASE, len(parts)) + 1), *[len(parts)] * (start == 0)})


def _outer_senses(reading: _Reading) -> set[tuple[str | int, str | int]]:
    """The senses that the first run and the last can have together."""
    size = len(reading)
    return {(sense, sense) for sense in reading[0][size]} | {
        (first, last)
        for end, firsts in reading[0].items()
        for runs in reading[end:]
        for first in firsts
        for last in runs.get(size, ())
    }


def _align(ours: _Reading, theirs: _Reading) -> bool:
    def cuts(cut: tuple[int, int]) -> Iterable[tuple[int, int]]:
        i, j = cut
        if i < len(ours) and j < len(theirs):
            yield from ((a, b) for a, senses in ours[i].items() for b, others in theirs[j].items() if senses & others)

    return (len(ours), len(theirs)) in closure([(0, 0)], cuts)
