"""What a result should say it assumed, gathered by subject so that a thousand like cases make one sentence."""

from collections.abc import Iterable, Sequence
from typing import Self

from verify.model.errors import listing
from verify.model.source import Span

MOST_PLACES = 20


class Note(str):
    """A sentence that knows its `subject` and `cases`, so that it can be joined with others on that subject."""

    subject: str
    cases: tuple[str, ...]

    @classmethod
    def of(cls, subject: str, cases: Sequence[str], alone: str = "") -> Self:
        """`alone` is how it reads as long as it is not joined."""
        note = cls(alone or f"{subject}: {listing(cases, MOST_PLACES)}.")
        note.subject, note.cases = subject, tuple(cases)
        return note


class Doubt(str):
    """A likely slip in a file. It travels with the assumptions, and the result shows it as a caveat."""


class Notes:
    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, subject: str, name: str, at: Span) -> None:
        self._subjects.setdefault(subject, {})[f"{name} ({at})" if name else str(at)] = None

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(Note.of(subject, list(cases)) for subject, cases in self._subjects.items())


def said_once(sentences: Iterable[str]) -> tuple[str, ...]:
    """Each subject stands where it is first mentioned, with the cases of all its notes."""
    found: dict[str, str] = {}
    for sentence in sentences:
        if isinstance(sentence, Note) and isinstance(known := found.get(sentence.subject), Note) and known != sentence:
            sentence = Note.of(sentence.subject, list(dict.fromkeys(known.cases + sentence.cases)))
        found[sentence.subject if isinstance(sentence, Note) else sentence] = sentence
    return tuple(found.values())
