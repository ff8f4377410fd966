"""The one interface for a notation. Nothing outside this package asks which notation a file is in.

A new notation subclasses one of these, and writes `parse` and the methods beside it. Every other method is optional.

    ProcessNotation          a file is a whole system                                     `exploration`
      ChoreographyNotation   ... whose actions describe other files                       `view`, `assumptions`
    PartyNotation            a file holds parties that talk to others                     `systems`
      AutomatonNotation      ... which it spells out state by state                       nothing more
      OrchestrationNotation  ... which are programs, to be translated and wired together  `systems`
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from verify.model.errors import InputError, suggestion
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.source import Source, Span
from verify.text.files import read_source

if TYPE_CHECKING:
    from verify.graphs.product import Network
    from verify.graphs.quotient import Bisimilarity
    from verify.graphs.stepwise import Stepwise
    from verify.model.approximation import Gap
    from verify.model.automaton import Action, Parameter, Party, System
    from verify.model.drawing import Drawing
    from verify.model.findings import Finding
    from verify.model.protocol import GlobalProtocol
    from verify.model.repairs import Clues, Repair
    from verify.model.suite import Check
    from verify.model.verdict import Remark, Table
    from verify.semantics.token_game import TokenGame


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    """A parsed file. Only its `notation` looks into `content`, and `pick` is the process or party chosen in it.

    `source` is its text, if that came from no file.
    """

    path: str
    notation: "Notation"
    content: Any
    pick: str | None = None
    source: Source | None = None

    def __getitem__(self, name: str) -> Self:
        """The process or party of this name, as `FILE:Name` picks it."""
        if not self.notation.has_names:
            raise InputError(f"{self.path} holds one unnamed system, so leave out ':{name}'")
        return replace(self, pick=name)

    __iter__ = None  # Python would otherwise pick 0, 1, 2 and so on for ever.

    @property
    def is_whole(self) -> bool:
        """Whether it is a whole system, and so has no parties."""
        return isinstance(self.notation, ProcessNotation)

    @property
    def orchestration(self) -> "OrchestrationNotation | None":
        """Its notation, if its parties are programs."""
        return self.notation if isinstance(self.notation, OrchestrationNotation) else None

    @property
    def written_parties(self) -> "Sequence[Party]":
        """All the parties that the file spells out state by state, whichever is picked."""
        return self.notation.written_parties(self)

    def __str__(self) -> str:
        return f"{self.path}:{self.pick}" if self.pick else self.path

    def __repr__(self) -> str:
        return f"<Model {self}>"


class Separate(NamedTuple):
    """One of several systems that do not talk to each other, with the options that bear on it."""

    name: str
    documents: Sequence[Document]
    settings: Settings
    notes: tuple[str, ...] = ()
    error: InputError | None = None


class Change(NamedTuple):
    """One difference between two versions of a file. `kind` is a word for programs, such as `added`."""

    kind: str
    subject: str
    text: str
    places: tuple[Span, ...]


class Lineage(NamedTuple):
    """What the texts of two versions tell about them.

    `peers` gives the old name of each peer that the new version calls otherwise. If the `replicas_agree`, two
    parallel instances show all that any number can, so `within_bound` loses no difference. The `gaps` are changes in
    files that the models do not look into.
    """

    old_peers: Sequence[str]
    peers: Mapping[str, str]
    is_same: bool
    replicas_agree: bool
    gaps: "Sequence[Gap]"
    changes: Callable[[], Sequence[Change]]
    caveats: "Callable[[], tuple[Remark, ...]]"
    trimmed: "Callable[[Collection[str]], Trimmed | None]"
    """For the partners on these links, or on all if none is named."""


class Trimmed(NamedTuple):
    """A new version without its handlers for the `unsent` messages, which the old one never receives."""

    version: Document
    lineage: Lineage
    unsent: Sequence[str]


class Exploration(Protocol):
    """A state space that is found as far as it is asked for."""

    @property
    def complete(self) -> bool: ...

    @property
    def is_reducible(self) -> bool:
        """Whether there are parts to minimise before they are composed."""

    @property
    def parallel_parts(self) -> "tuple[Network | None, bool]":
        """The parts that run side by side throughout, if there are such, and whether others may start later."""

    def explored(self, about: int | None = None) -> LTS:
        """All of it, or else about so many states, with the rest marked unexplored."""

    def reduced(self, relation: "Bisimilarity", is_hidden: Callable[[str], bool]) -> LTS:
        """A system that is bisimilar to it once the hidden actions are silent."""

    def dead_end(self) -> tuple[LTS, bool]:
        """A run to a deadlock, or else a small system that is as free of them; and which of the two it is."""


class Export(Protocol):
    """What `convert` hands to a writer, which adds to `notes` whatever the written file cannot say."""

    documents: Sequence[Document]
    settings: Settings
    extension: str
    notes: tuple[str, ...]

    @property
    def changes_behaviour(self) -> bool:
        """Whether an option applies that only the state space reflects."""

    @property
    def lts(self) -> LTS: ...

    def without_final(self) -> LTS:
        """The state space, for a format that has no final states."""

    def parties(self, *, exact: bool = True) -> "System | None":
        """None if only the state space says what is to be written. A format that can mark gaps is not `exact`."""

    def single_party(self) -> "System":
        """The state space as one party."""


class Notation:
    """Instances have no state, so all those of one class are equal."""

    options: ClassVar[frozenset[str]] = frozenset()
    """The fields of `Settings` that bear on its files, besides those that bear on all."""
    has_names: ClassVar[bool] = True
    """Whether `FILE:Name` can pick a part."""
    has_text: ClassVar[bool] = True
    reads_in_parallel: ClassVar[bool] = False
    """Whether reading releases the interpreter's lock, so that two files are best read on two threads."""
    has_complements: ClassVar[bool] = False
    """Whether `'a` sends what `a` receives."""

    def parse(self, source: Source) -> object:
        """The `content` of a document."""
        raise NotImplementedError

    def read(self, path: str) -> object:
        """As `parse`, for a notation that does not read its files as one text."""
        return self.parse(read_source(path))

    def names(self, document: Document) -> Sequence[str]:
        """What `FILE:Name` can pick."""
        return [party.name for party in self.written_parties(document)]

    def written_parties(self, document: Document) -> "Sequence[Party]":
        """Those that the file spells out state by state."""
        return ()

    def validate(self, documents: Sequence[Document], settings: Settings) -> None:
        """Refuse an option of its own that names nothing in these files."""

    # Each of these gives a file one more command, or a better report.

    def write(self, export: Export) -> str | Iterable[bytes | memoryview]:
        """The file that `convert` writes, if the table lists an extension for that."""
        raise NotImplementedError

    def lint(self, source: Source) -> "Iterable[Finding]":
        """The breaches of the notation's static rules. An `InputError` is reported as one more, and ends the list."""
        self.parse(source)
        return ()

    def repairs(self, document: Document, clues: "Clues") -> "Iterable[Repair]":
        """Small edits of the file's text near a witness, which are tried in order to find the line at fault."""
        return ()

    def drawing(self, document: Document) -> "Drawing | None":
        """The diagram that the file is."""
        return None

    def protocols(self, document: Document, settings: Settings) -> "Sequence[GlobalProtocol]":
        """The global protocols that the file describes, or the one that is picked."""
        return ()

    def token_game(
        self, documents: Sequence[Document], settings: Settings, neighbours: Sequence[str] = ()
    ) -> "TokenGame | None":
        """The files as one Petri net, if they are workflows with tokens. They may call on the `neighbours`."""
        return None

    def conversation(self, document: Document, settings: Settings) -> LTS | None:
        """The messages between the participants of a whole system as they are sent, if only those are compared."""
        return None

    def lineage(self, old: Document, new: Document) -> Lineage | None:
        """For a notation whose files name their peers privately."""
        return None

    # For a notation whose files come in projects.

    def companions(self, path: str) -> Iterable[str]:
        """The other files that reading this one may open."""
        return ()

    def members(self, document: Document) -> Sequence[Document]:
        """The files of a project, or the one that is picked. Any other document is its own only member."""
        return [document]

    def substituted(self, document: Document, original: Document, version: Document) -> Document:
        """The document, with `version` wherever it or one of its members is `original`."""
        return replace(document, content=version.content) if document.content is original.content else document

    def separate(self, documents: Sequence[Document], settings: Settings) -> Sequence[Separate]:
        """The systems in these documents, if one of them is a project."""
        return ()

    def wiring(self, documents: Sequence[Document], settings: Settings) -> "Table | None":
        """Who talks to whom, if the notation has to work that out."""
        return None

    def lint_project(self, path: str) -> "Mapping[str, Callable[[], Iterable[Finding]]]":
        """Its files in a folder or a zip file, each with the call that lints it as a part of that whole."""
        return {}

    # For a notation whose files record checks beside their model.

    def checks(self, source: Source) -> "Iterable[Check]":
        """The checks that a file records beside its model."""
        return ()

    def operand(self, document: Document, term: Span, era: int) -> Document:
        """The model that a term in one of those checks stands for, by the definitions of that check's `era`."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))


class ProcessNotation(Notation):
    options = frozenset({"final"})

    def exploration(self, document: Document, settings: Settings, *, merge: bool) -> Exploration | LTS:
        """The state space, or the search that will find it. `merge` makes equal terms one state."""
        raise NotImplementedError

    def unfolding(self, document: Document) -> "Stepwise | None":
        """The states made one at a time, if the notation can do that."""
        return None


class ChoreographyNotation(ProcessNotation):
    """One whose actions describe the files on which the option `choreography` bears."""

    def view(self, choreography: Document, process: Document, settings: Settings) -> LTS:
        """The process in the choreography's actions."""
        raise NotImplementedError

    def assumptions(self, choreography: Document) -> tuple[str, ...]:
        raise NotImplementedError


class PartyNotation(Notation):
    options = frozenset({"queues", "bound", "ignore_guards", "replace", "adapter", "evidence"})

    queues: ClassVar[str] = "none"
    """How its parties communicate unless `--queues` is given."""
    is_native: ClassVar[bool] = False
    """Whether its text can say all that a `Party` has, marks and fields included, so that `patch` can rewrite it."""

    def systems(self, documents: Sequence[Document], settings: Settings) -> "Sequence[System]":
        """The picked parties of these files."""
        raise NotImplementedError


class OrchestrationNotation(PartyNotation):
    """Its files have no marks, and a message without parameters may still have some.

    `systems` is given all its files at once, since it works out who talks to whom. It also puts in place the players
    of `--replace` that are in its own notation.
    """

    def side_by_side(self, documents: Sequence[Document], settings: Settings) -> "System | None":
        """One party for each file, if translating them together tells more than translating each alone."""
        return None

    def parameters(self, document: Document) -> "Mapping[Action, tuple[Parameter, ...]]":
        """Those that other files declare for the actions of this one."""
        return {}

    def activities(self, document: Document) -> "Sequence[Remark]":
        """Those that have a transition at their place unless their party cannot reach them, each said to be dead."""
        return ()

    def links(self, document: Document) -> Mapping[str, Any]:
        """What the file declares of each of its peers."""
        return {}

    def within_bound(self, whole: "System") -> "System":
        """The system without the steps that exceed `--bound`."""
        return whole

    def never_blocks(self, documents: Sequence[Document]) -> bool:
        """Whether, by their structure alone, these files have no deadlock in what `--bound` cuts off."""
        return False


class AutomatonNotation(PartyNotation):
    """One whose `content` is a `System`."""

    def written_parties(self, document: Document) -> "Sequence[Party]":
        system: System = document.content
        return system.parties

    def lint(self, source: Source) -> "Iterable[Finding]":
        from verify.notations import party_rules

        return party_rules.findings(self._picked(Document(source.path, self, self.parse(source))).parties)

    def systems(self, documents: Sequence[Document], settings: Settings) -> "Sequence[System]":
        return [self._picked(document) for document in documents]

    def _picked(self, document: Document) -> "System":
        from verify.data import sorts

        system: System = document.content
        if (name := document.pick) is not None:
            parties = {party.name: party for party in system.parties}
            if name not in parties:
                raise InputError(f"{document.path} has no party named '{name}'{suggestion(name, parties)}")
            system = replace(system, parties=(parties[name],))
        for party in system.parties:
            sorts.check(party)
        return system
