"""`verify.compat`, and the steps that `verify.rank` shares with it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self, TypedDict, Unpack, cast

from verify.api.models import Given, Model, load
from verify.api.options import File, Options, Settings, choose
from verify.api.parties import parties_of
from verify.api.result import question
from verify.api.spaces import PROCESS_FORMATS
from verify.checks.compatibility import names, verdict
from verify.checks.compatibility.facing import Side
from verify.checks.compatibility.notions import NOTIONS
from verify.formats.files import read_source, write_file
from verify.model.automaton import Party, System
from verify.model.errors import InputError, listing, suggestion
from verify.model.similarity import HeatMap
from verify.model.verdict import Verdict
from verify.semantics.peers import resolved, with_actions

if TYPE_CHECKING:
    from verify.model.workflow import Workflow

MOST_DIGITS = 12


class Measuring(TypedDict, total=False):
    """The keyword arguments that say how to measure. `Measure` has their defaults."""

    notion: str
    threshold: float
    matrix: bool
    iterations: int | None
    round: int | None
    synonyms: File | None
    wordnet: bool
    csv: File | None


class CompatOptions(Measuring, Options, total=False):
    """What `compat` and `rank` take."""


@dataclass(frozen=True, kw_only=True)
class Measure:
    settings: Settings
    notion: str = "ur"
    threshold: float = 0.7
    matrix: bool = False
    iterations: int | None = None
    round: int | None = None
    synonyms: File | None = None
    wordnet: bool = False
    csv: File | None = None

    @classmethod
    def of(cls, options: CompatOptions) -> Self:
        own = {name: value for name, value in options.items() if name in Measuring.__annotations__}
        shared = {name: value for name, value in options.items() if name not in own}
        return cls(settings=Settings(**shared), **own)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        choose("--notion", self.notion, tuple(NOTIONS))
        if not 0 <= self.threshold <= 1:
            raise InputError(f"--threshold must be from 0 to 1, not {self.threshold:g}")
        if self.iterations is not None and self.iterations < 1:
            raise InputError("--iterations must be at least 1")
        if self.round is not None and not 0 <= self.round <= MOST_DIGITS:
            raise InputError(f"--round must be from 0 to {MOST_DIGITS} digits")
        settings = self.settings
        if (
            settings.queues not in (None, "none")
            or settings.replace
            or settings.final
            or settings.adapter
            or settings.evidence
        ):
            raise InputError(
                "compatibility is measured between two parties as they are, under rendezvous, so --queues, "
                "--replace, --final, --adapter and --evidence do not apply"
            )

    def question(self, client: Side) -> verdict.Question:
        return verdict.Question(
            notion=NOTIONS[self.notion],
            threshold=self.threshold,
            terminates=partial(_terminates, self.settings.max_states),
            iterations=self.iterations,
            digits=self.round,
            thesaurus=self._thesaurus(client) if self.synonyms or self.wordnet else None,
            show_matrix=self.matrix,
            max_states=self.settings.max_states,
        )

    def _thesaurus(self, client: Side) -> names.Thesaurus:
        """Of WordNet it keeps what the client's names need, so a worker needs no data."""
        from verify.formats import synonyms

        groups = synonyms.parse(read_source(os.fspath(self.synonyms))) if self.synonyms else []
        if self.wordnet:
            messages = (action.message for action in client.actions)
            groups += synonyms.from_wordnet(phrase for name in messages for phrase in names.phrases(name))
        return names.Thesaurus(groups)

    def write(self, content: Iterable[bytes], inputs: Iterable[str]) -> None:
        assert self.csv is not None
        synonyms = [os.fspath(self.synonyms)] if self.synonyms else []
        write_file(os.fspath(self.csv), content, inputs=[*inputs, *synonyms])


class Contender(NamedTuple):
    """A party with what its file says around it. `neighbours` are the parties of that file."""

    side: Side
    path: str
    neighbours: Sequence[str]
    process: Model | None
    """The BPEL process, if it is one. What it does depends on which of its values its partner tests."""
    assumptions: Sequence[str]


@question
def compat(first: Given, second: Given, **options: Unpack[CompatOptions]) -> Verdict:
    """Are the two services compatible, and how nearly? Under the notion `uc`, the first complements the second.

    The result has `average`, `iterations`, `mismatches` and, as `result["global"]`, the global degree.
    """
    measure = Measure.of(options)
    pair = [contender(load(given), measure.settings) for given in (first, second)]
    if slip := unmatched_option(pair, measure.settings):
        raise slip
    answer = measured(pair[0], pair[1], measure.question(pair[1].side), measure.settings)
    if measure.csv:
        from verify.report.spreadsheet import as_csv

        heat = next(detail for detail in answer.details if isinstance(detail, HeatMap))
        rows = (row.round(MOST_DIGITS).tolist() for row in heat.values)
        measure.write(as_csv(["", *heat.columns], heat.rows, rows), [one.path for one in pair])
    return answer


def contender(model: Model, settings: Settings) -> Contender:
    if model.format in PROCESS_FORMATS:
        raise InputError(f"{model} has no party that sends and receives; give .sts, .fsa, .gfsa, ITACA or BPEL")
    everyone = model.content.parties if isinstance(model.content, System) else ()
    if len(everyone) > 2:
        # A peer that was left out may be a third party. If the file does not settle that, it is the partner.
        with suppress(InputError):
            model = replace(model, content=System(resolved(everyone)))
    system = parties_of([model], replace(settings, wire={}, open=()))
    party, *others = system.parties
    if others:
        choices = listing(one.name for one in system.parties)
        raise InputError(f"{model} has the parties {choices}; pick one, as in {model.path}:{party.name}")
    wired = [key.removeprefix(f"{party.name}.") for key in settings.wire if key.startswith(f"{party.name}.")]
    process = model if model.format == "bpel" else None
    side = Side(
        party,
        wired,
        aside=settings.open,
        hidden=settings.hide,
        links=cast("Workflow", model.content).partner_links if process else {},
        fields=model.format == "automata",
        cut=_cut(system, party),
        limit=system.incomplete,
    )
    notes = [f"{party.name} runs as one instance."] if process else []
    notes += ["The two meet by rendezvous, with no queues."] * (system.queues != "none")
    return Contender(side, model.path, [one.name for one in everyone], process, [*system.assumptions, *notes])


def unmatched_option(contenders: Sequence[Contender], settings: Settings) -> InputError | None:
    uses = [(one.side.party.name, action) for one in contenders for action in one.side.actions]
    for option, given, known in (
        ("--hide", settings.hide, {action.message for _, action in uses}),
        ("--open", settings.open, {action.peer for _, action in uses if action.peer}),
        ("--wire", settings.wire, {f"{name}.{action.peer}" for name, action in uses if action.peer}),
        ("--wire", settings.wire.values(), {one.side.party.name for one in contenders}),
    ):
        for name in given:
            if name not in known:
                return InputError(f"{option} names '{name}', which no service has{suggestion(name, known)}")
    return None


def measured(first: Contender, second: Contender, asked: verdict.Question, settings: Settings) -> Verdict:
    sides = [one.side for one in (first, second)]
    if first.process and second.process:
        from verify.api.workflows import side_by_side

        system = side_by_side([first.process, second.process], settings)
        system = system.without_guards() if settings.ignore_guards else system
        sides = [
            replace(side, party=party, cut=_cut(system, party), limit=system.incomplete)
            for side, party in zip(sides, system.parties, strict=True)
        ]
    if first.path == second.path:
        third_parties = set(first.neighbours) - {side.party.name for side in sides}
        sides = [replace(side, aside={*side.aside, *third_parties}) for side in sides]
    if sides[0].party.name == sides[1].party.name:
        sides = [replace(s, party=replace(s.party, name=f"{s.party.name}#{n}")) for n, s in enumerate(sides, 1)]
    notes = [f"Hidden: {listing(settings.hide)}."] * bool(settings.hide)
    if (first.process or second.process) and any(side.has_parameters for side in sides):
        sides = [replace(side, party=_without_parameters(side.party), fields=False) for side in sides]
        notes.append("No WSDL is read, so parameters are not compared.")
        asked = replace(asked, doubt="They fit if their parameters do, but those of a BPEL process are not known.")
    return verdict.check(sides[0], sides[1], asked).assuming(*first.assumptions, *second.assumptions, *notes)


def _cut(system: System, party: Party) -> list[str]:
    return [state for name, state in system.beyond if name == party.name and state in party.states]


def _without_parameters(party: Party) -> Party:
    return with_actions(party, {action: replace(action, parameters=()) for action in party.actions})


def _terminates(max_states: int, system: System) -> Verdict:
    from verify.api.interaction import terminates_system

    return terminates_system(system, Settings(max_states=max_states))
