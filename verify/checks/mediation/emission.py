"""`mediate --emit`: writes the adapters, and checks what it wrote.

The adapter of the definition sees the parties' states and stores without limit. A process does neither, so each one
is read back, and is not written if it can fail. The paper's Theorem 1, that a mediated interaction is synchronizable,
is false. So that is decided for each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from verify.checks.interaction.questions import sync, terminates
from verify.checks.mediation.verdict import Inquiry
from verify.checks.mediation.wording import places
from verify.checks.methods import within_limits
from verify.graphs.search import grouped
from verify.model.adaptation import Machine
from verify.model.automaton import Party
from verify.model.errors import InputError, LimitReached, counted
from verify.model.settings import File, Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.notations.automata import writer as automata_writer
from verify.notations.bpel import adapter_writer
from verify.notations.loading import parse
from verify.notations.notation import Document
from verify.semantics.mediation.logic import adaptation, as_guarded, mediated_system
from verify.semantics.mediation.runs import Conversation
from verify.semantics.peers import with_actions
from verify.text.files import write_file

_WIDEST_FLOW = 2_000
"""A flow with more states is slow to read back, so its automaton is checked instead."""
_ANSWERS = {Outcome.HOLDS: "yes", Outcome.FAILS: "no", Outcome.UNKNOWN: "unknown"}


def emitted(
    verdict: Verdict, inquiry: Inquiry, folder: File, models: Sequence[Document], settings: Settings
) -> Verdict:
    """The first success gets `adapter.bpel` and `mediated.gfsa`; the names of the others end in their number."""
    emissions: list[_Emission] = []
    unwritten: list[Remark] = []
    for number, success in inquiry.successes.items():
        target = _Target(number + 1, success.condition, Path(folder), f"-{number + 1}" * bool(emissions))
        nothing, run = f"Nothing for interaction {number + 1}", success.conversation
        try:
            emission = _Emission(target, run, settings)
            if emission.is_faulty:
                emission = _Emission(target, as_guarded(run, inquiry.data), settings)
        except LimitReached as limit:
            unwritten.append(Remark(f"{nothing}: {limit}"))
            continue
        if emission.is_faulty:
            unwritten.append(Remark(f"{nothing}: no process was found that can always finish it.", under=_causes(run)))
        else:
            emissions.append(emission)
    inputs = [*(model.path for model in models), *map(str, settings.replace.values())]
    _write({path: text for emission in emissions for path, text in emission.files.items()}, Path(folder), inputs)
    remarks = [*_first([emission.remark for emission in emissions], inquiry.show), *_first(unwritten, inquiry.show)]
    total = len(inquiry.succeeding)
    if not total:
        remarks.append(Remark("Nothing, since no interaction succeeds."))
    if untried := total - len(inquiry.successes):
        remarks.append(Remark(f"Nothing for the other {untried:,}; --show {total} writes all."))
    if total and not emissions:
        summary = f"no adapter could be written, although {verdict.summary}"
        verdict = replace(verdict, outcome=Outcome.UNKNOWN, summary=summary)
    fields = {
        "emitted": [emission.fields for emission in emissions],
        "synchronizable": emissions[0].fields["synchronizable"] if emissions else None,
    }
    return replace(
        verdict, details=(*verdict.details, Section("Written", remarks)), fields={**verdict.fields, **fields}
    )


def _first(remarks: Sequence[Remark], most: int) -> Iterator[Remark]:
    yield from remarks[:most]
    if unlisted := remarks[most:]:
        yield Remark(f"Likewise for {counted(len(unlisted), 'more interaction')}.")


def _causes(run: Conversation) -> tuple[Remark, ...]:
    """Where the adapter of the definition may have an advantage over a process."""
    mediation = run.mediation
    choices = grouped(run.repertoire, lambda m: (m.party, (step := mediation.transition(m)).source, step.action))
    hidden = (
        Remark(
            f"{mediation.names[party]} does not show which of these steps it takes; let it say so with a message.",
            tuple(at for move in moves for at in places(mediation.transition(move))),
        )
        for (party, _, _), moves in choices.items()
        if len(moves) > 1
    )
    storage = (
        f"A process sees only messages, and stores at most {mediation.bound} unread instances of each; "
        "raise --bound, or have the reader answer each."
    )
    return tuple(hidden) or (Remark(storage),)


class _Target(NamedTuple):
    """An interaction, and where its files go."""

    number: int
    condition: str
    folder: Path
    suffix: str


class _Emission:
    def __init__(self, target: _Target, run: Conversation, settings: Settings) -> None:
        number, condition, folder, suffix = target
        self._number, self._logic = number, adaptation(run)
        self._adapter, self._system = folder / f"adapter{suffix}.bpel", folder / f"mediated{suffix}.gfsa"
        *parties, adapter = _named_as_links(mediated_system(run, self._logic).parties)
        about = " ".join(f"Interaction {number}. Its must-be-held condition: {condition}".split())
        automata = f"# {about}\n# The guards are taken to hold, and left out.\n\n"
        automata += automata_writer.write([*parties, adapter], ".gfsa")
        process = adapter_writer.write(adapter.name, run.mediation.names, self._logic, about)
        self.files = {self._adapter: process, self._system: automata}
        written = parse(automata, "gfsa", path=str(self._system))
        scenarios = [written[party.name] for party in parties]
        self._is_read_back = isinstance(self._logic, Machine) or len(adapter.states) <= _WIDEST_FLOW
        middle = parse(process, "bpel", path=str(self._adapter)) if self._is_read_back else written[adapter.name]
        self._ends = within_limits(partial(terminates, [middle, *scenarios], Settings(max_states=settings.max_states)))
        self.is_faulty = self._ends.outcome is Outcome.FAILS
        self._queues = "pairwise" if settings.queues == "pairwise" else "mailbox"
        queued = Settings(queues=self._queues, bound=settings.bound, max_states=settings.max_states)
        self._same = within_limits(partial(sync, [written], queued))
        self.fields = {
            "interaction": number,
            "adapter": str(self._adapter),
            "system": str(self._system),
            "terminates": self._ends.outcome.value,
            "synchronizable": self._same.outcome.value,
        }

    @property
    def remark(self) -> Remark:
        return Remark(f"Interaction {self._number}: {self._adapter} and {self._system}", under=tuple(self._checks()))

    def _checks(self) -> Iterator[Remark]:
        subject = "Read back, the BPEL" if self._is_read_back else "The adapter in that .gfsa file"
        yield Remark(f"{subject} can always finish with its scenarios: {_ANSWERS[self._ends.outcome]}.")
        answer = f"Synchronizable with {self._queues} queues: {_ANSWERS[self._same.outcome]}."
        yield Remark(
            answer if self._same.outcome is Outcome.HOLDS else f"{answer} 'verify sync' on that .gfsa file says why."
        )
        logic = self._logic
        if isinstance(logic, Machine) and any(map(logic.hesitates, range(len(logic.offers)))):
            yield Remark(
                "Where no message tells the adapter whether to listen, to send or to end, it waits "
                f"{adapter_writer.PATIENCE}. Make that longer than any party takes."
            )


def _named_as_links(parties: Sequence[Party]) -> list[Party]:
    """A process finds an automaton by the name of its partner link, which must be an XML name."""
    links = adapter_writer.links([party.name for party in parties])
    return [
        replace(
            with_actions(party, {action: replace(action, peer=links[action.peer or ""]) for action in party.actions}),
            name=links[party.name],
        )
        for party in parties
    ]


def _write(files: dict[Path, str], folder: Path, inputs: Sequence[str]) -> None:
    """A name that cannot be used is refused before any file is written."""
    given = [Path(path) for path in inputs if Path(path).exists()]
    for path in filter(Path.exists, files):
        if path.is_dir() or any(map(path.samefile, given)):
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'also an input'}; emit to another folder")
    try:
        if files:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    for path, text in files.items():
        write_file(str(path), text)
