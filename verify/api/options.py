"""What an argument or option of a command is, and those that several commands share."""

from collections.abc import Mapping
from enum import Enum, auto
from os import PathLike, fspath
from typing import Any, NamedTuple
from unicodedata import normalize

from verify.model.errors import InputError, suggestion
from verify.model.lts import MOST_STATES
from verify.text.files import plain_letters
from verify.text.outputs import FileKind, require_replaceable


class Kind(Enum):
    FLAG = auto()
    TEXT = auto()
    NAME = auto()
    """Of something in a model, so it is spelled as the readers spell it."""
    INTEGER = auto()
    DECIMAL = auto()
    MODEL = auto()
    """`FILE` or `FILE:Name`."""
    INPUT = auto()
    """Any other file or folder that is read."""
    OUTPUT = auto()


class Option(NamedTuple):
    """`name` is the keyword in Python. It takes `many` values, or `pairs` of a name and a value, or else one.

    The default is the one in the function's signature, or in the settings that the function builds.
    """

    name: str
    kind: Kind
    help: str = ""
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    many: bool = False
    pairs: bool = False
    required: bool = False
    least: int | None = None
    most: int | None = None
    short: str = ""
    replaces: FileKind | None = None
    """What an output is, unless its extension says so."""
    negated: bool = False
    """A flag that is true unless `--no-NAME` is given."""

    @property
    def flag(self) -> str:
        return f"--{'no-' * self.negated}{self.name.replace('_', '-')}"

    def values(self, given: Any) -> list[Any]:
        """Each value by itself. Of pairs, those are the second halves."""
        if isinstance(given, Mapping):
            return list(given.values())
        return list(given) if self.many and not isinstance(given, str | PathLike) else [given]

    def validated(self, given: Any) -> Any:
        if given is None or self.pairs:
            return given
        values = [self._validated(value) for value in self.values(given)]
        return tuple(dict.fromkeys(values)) if self.many else values[0]

    def _validated(self, value: Any) -> Any:
        if self.choices and value not in self.choices:
            raise InputError(f"{self.flag} cannot be '{value}'{suggestion(str(value), self.choices)}")
        if self.least is not None and self.most is not None and not self.least <= value <= self.most:
            raise InputError(f"{self.flag} must be from {self.least:,} to {self.most:,}, not {value}")
        if self.least is not None and value < self.least:
            raise InputError(f"{self.flag} must be at least {self.least:,}")
        if self.replaces:
            require_replaceable(fspath(value), self.replaces)
        return plain_letters(normalize("NFC", value)) if self.kind is Kind.NAME else value


_SETTINGS = (
    Option(
        "max_states", Kind.INTEGER, "Answer 'unknown' rather than explore more states.", "N", least=1, most=MOST_STATES
    ),
    Option("reduce", Kind.FLAG, "Explore every state, and skip no order of independent steps.", negated=True),
    Option("hide", Kind.NAME, "Make this action silent, or those that fit a shell pattern.", "ACTION", many=True),
    Option("final", Kind.NAME, "Count the states that this action enters as final.", "ACTION", many=True),
    Option("silent", Kind.NAME, "The silent label of .aut files.", "LABEL", many=True),
    Option(
        "queues",
        Kind.TEXT,
        "How messages travel. With none, a send waits for its receive.",
        choices=("none", "mailbox", "pairwise", "unordered"),
    ),
    Option("bound", Kind.INTEGER, "The capacity of each queue, and the most parallel instances in BPEL.", "K", least=1),
    Option("replace", Kind.MODEL, "Put the service in FILE in this party's place.", "Party=FILE", pairs=True),
    Option("ignore_guards", Kind.FLAG, "Ask about control flow alone, as if any condition could go either way."),
    Option("adapter", Kind.TEXT, "Put this adapter between the parties.", choices=("mockup", "evidence", "forward")),
    Option("evidence", Kind.NAME, "A message that the evidence adapter may supply.", "MESSAGE", many=True),
    Option("open", Kind.NAME, "Let the environment speak on a link that a process serves.", "LINK", many=True),
    Option("closed", Kind.NAME, "Silence the environment on this link.", "LINK", many=True),
    Option("allow_fault", Kind.NAME, "Count an instance that this fault ends as finished.", "NAME", many=True),
    Option("wire", Kind.NAME, "Say which BPEL process serves a partner link.", "Process.link=Process", pairs=True),
    Option("choreography", Kind.MODEL, "View BPEL in this choreography's actions."),
    Option("map", Kind.INPUT, "A file that binds choreography names to process names."),
)
SETTINGS = {option.name: option for option in _SETTINGS}
"""The options that are fields of `Settings`."""


def settings(*names: str) -> tuple[Option, ...]:
    """Those of `SETTINGS` that have these names, or else all."""
    return tuple(SETTINGS[name] for name in names or SETTINGS)
