"""The three ways in which work stops short: the user's mistake, a limit, and our own bug."""

from collections.abc import Iterable, Sequence

from verify.model.source import Span


class InputError(Exception):
    """Bad input or usage. `message` says what is wrong and, where we know one, the way forward."""

    def __init__(self, message: str, at: Span | None = None) -> None:
        super().__init__(message, at)
        self.message = message
        self.at = at

    @staticmethod
    def of_all(errors: "Sequence[InputError]") -> "InputError":
        """One error that shows each of these."""
        return errors[0] if len(errors) == 1 else _Several(tuple(errors))

    def __str__(self) -> str:
        at = self.at
        if at is None:
            return f"error: {self.message}"
        heading = f"{at}:{at.column}: error: {self.message}"
        if not at.text.strip():
            return heading
        start = max(0, at.column - 80)
        line = at.text[start : at.column + 80].replace("\t", " ").rstrip()
        marker = " " * (at.column - 1 - start) + "^" * max(1, min(at.length, 80))
        return f"{heading}\n    {line}\n    {marker}"


class _Several(InputError):
    """Where there is room for one message, it is the first."""

    def __init__(self, errors: tuple[InputError, ...]) -> None:
        super().__init__(f"{errors[0].message} (and {counted(len(errors) - 1, 'more error')})", errors[0].at)
        self.errors, self.args = errors, (errors,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


class LimitReached(Exception):
    """The work met a limit, so the verdict is unknown. The text names the limit and how to raise it."""


def too_many_states(max_states: int) -> LimitReached:
    return LimitReached(f"the search stopped at {counted(max_states, 'state')}; raise --max-states to go on.")


class InternalError(Exception):
    """A check of our own evidence failed. This is a bug, and must never look like a verdict."""


def ending_of(code: int) -> str:
    """How a process ended, given its exit status or minus its signal."""
    from signal import strsignal

    return f"exit status {code}" if code >= 0 else f"signal {-code}: {strsignal(-code)}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """An ending for a message about an unknown name: its closest match, or else some known names."""
    from difflib import get_close_matches

    names = sorted(set(known))
    by_folded = {candidate.casefold(): candidate for candidate in names}
    for match in get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6):
        return f"; did you mean '{by_folded[match]}'?"
    return f"; the choices are {listing(names)}" if names else ""


def listing(names: Iterable[str], most: int = 8, *, last: str = " and ") -> str:
    """`a, b and c`, cut short after `most` names if that leaves out several. `last` stands before the last one."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return last.join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 state`, `2,048 states`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
