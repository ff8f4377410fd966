"""`mediate --emit`: writes the adapters as a project, and checks what it wrote.

The adapter of the definition sees the parties' states and stores without limit. A process does neither, so each one
is read back, and is not written if it can fail. The paper's Theorem 1, that a mediated interaction is synchronizable,
is false. So that is decided for each.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from verify.checks.interaction.questions import sync, terminates
from verify.checks.mediation.verdict import Inquiry
from verify.checks.mediation.wording import places
from verify.checks.methods import within_limits
from verify.graphs.search import grouped
from verify.model.adaptation import Activity, Adaptation, Flow, Machine, Slot
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.errors import InputError, LimitReached, counted
from verify.model.settings import File, Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.notations.automata import writer as automata_writer
from verify.notations.bpel import adapter_contract, adapter_writer
from verify.notations.bpel.adapter_contract import Contract
from verify.notations.loading import document_of, parse
from verify.notations.notation import Document
from verify.semantics.mediation.logic import adaptation, as_guarded, mediated_system
from verify.semantics.mediation.runs import Conversation
from verify.semantics.peers import with_actions
from verify.text.files import read_source, write_file
from verify.text.outputs import FileKind, require_replaceable

_WIDEST_FLOW = 2_000
"""A flow with more states is not spelled out as an automaton."""
_EMITTED = FileKind("a file that --emit wrote", content=rf"{adapter_contract.OWN}|\A# Interaction \d")
_ANSWERS = {Outcome.HOLDS: "yes", Outcome.FAILS: "no", Outcome.UNKNOWN: "unknown"}


def emitted(
    verdict: Verdict, inquiry: Inquiry, folder: File, models: Sequence[Document], settings: Settings
) -> Verdict:
    """The first success gets `adapter.bpel`, `adapter.wsdl` and `mediated.gfsa`. The names of the others end in their
    number, and one `deploy.xml` lists all."""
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
    files = {path: text for emission in emissions for path, text in emission.files.items()}
    if emissions:
        files[Path(folder, "deploy.xml")] = adapter_contract.descriptor([emission.contract for emission in emissions])
    _write(files, Path(folder), inputs)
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
        self._number = number
        self._adapter, self._system = folder / f"adapter{suffix}.bpel", folder / f"mediated{suffix}.gfsa"
        self._logic, self._is_wide, parties = _around_the_adapter(run, start := _start(run))
        links = adapter_writer.xml_names(party.name for party in parties)
        operations = adapter_writer.xml_names(action.message for party in parties for action in party.actions)
        self._start = start if start.partner in links else None
        *parties, adapter = (_in_xml_names(party, links, operations) for party in parties)
        about = " ".join(f"Interaction {number}. Its must-be-held condition: {condition}".split())
        automata = f"# {about}\n# The guards are taken to hold, and left out.\n"
        automata += "# The adapter takes its parallel steps in one of their orders.\n" * self._is_wide + "\n"
        automata += automata_writer.write([*parties, adapter], ".gfsa")
        messages = {n: m for one in run.mediation.protocols for n, m in one.party.vocabulary.messages.items()}
        process = adapter_writer.Process(
            self._logic, Contract(adapter.name, suffix, (), {}), links, operations, messages
        )
        self.contract, wsdl = process.contract, self._adapter.with_suffix(".wsdl")
        self.files = {
            self._adapter: process.text(about, wsdl.name),
            wsdl: adapter_contract.wsdl(self.contract),
            self._system: automata,
        }
        written = parse(automata, "gfsa", path=str(self._system))
        middle = written[adapter.name] if self._is_wide else self._read_back()
        scenarios = [written[party.name] for party in parties]
        self._ends = within_limits(partial(terminates, [middle, *scenarios], Settings(max_states=settings.max_states)))
        self.is_faulty = self._ends.outcome is Outcome.FAILS
        self._queues = "pairwise" if settings.queues == "pairwise" else "mailbox"
        queued = Settings(queues=self._queues, bound=settings.bound, max_states=settings.max_states)
        self._same = Outcome.UNKNOWN if self._is_wide else within_limits(partial(sync, [written], queued)).outcome
        self.fields = {
            "interaction": number,
            "adapter": str(self._adapter),
            "wsdl": str(wsdl),
            "system": str(self._system),
            "terminates": self._ends.outcome.value,
            "synchronizable": self._same.value,
        }

    def _read_back(self) -> Document:
        """With its own WSDL, and not with what an earlier run left in the folder."""
        with TemporaryDirectory() as folder:
            for path, text in self.files.items():
                write_file(str(Path(folder, path.name)), text)
            return document_of(read_source(str(Path(folder, self._adapter.name))))

    @property
    def remark(self) -> Remark:
        return Remark(f"Interaction {self._number}: {self._adapter} and {self._system}", under=tuple(self._checks()))

    def _checks(self) -> Iterator[Remark]:
        ends, same = _ANSWERS[self._ends.outcome], _ANSWERS[self._same]
        if self._is_wide:
            yield Remark(
                f"Its flow has no choice, so one order of its steps stands for all. That one finishes: {ends}."
            )
            yield Remark(f"Whether it is synchronizable is not examined, since it has over {_WIDEST_FLOW:,} states.")
        else:
            yield Remark(f"Read back, the BPEL can always finish with its scenarios: {ends}.")
            why = " 'verify sync' on that .gfsa file says why." * (self._same is not Outcome.HOLDS)
            yield Remark(f"Synchronizable with {self._queues} queues: {same}.{why}")
        if start := self._start:
            yield Remark(
                f"No party's message can start it, so send it {start.slot.message} on the link {start.partner}."
            )
        logic = self._logic
        if isinstance(logic, Machine) and any(map(logic.hesitates, range(len(logic.offers)))):
            yield Remark(
                "Where no message tells the adapter whether to listen, to send or to end, it waits "
                f"{adapter_writer.PATIENCE}. Make that longer than any party takes."
            )


def _around_the_adapter(run: Conversation, start: Activity) -> tuple[Adaptation, bool, list[Party]]:
    """The logic, whether its flow is too wide to spell out, and the parties, of which the adapter is the last."""
    plain = adaptation(run)
    logic = adapter_writer.startable(plain, start)
    try:
        is_wide, system = False, mediated_system(run, logic, _WIDEST_FLOW)
    except LimitReached:
        assert isinstance(logic, Flow)
        in_order = Flow(logic.activities, list(pairwise(range(len(logic.activities)))))
        is_wide, system = True, mediated_system(run, in_order)
    *parties, adapter = system.parties
    if logic is not plain:
        step = Transition("0", "1", Action(Direction.SEND, start.slot.message, adapter.name))
        parties.append(Party(start.partner, dict.fromkeys("01"), "0", frozenset("1"), [step]))
    return logic, is_wide, [*parties, adapter]


def _start(run: Conversation) -> Activity:
    """The message that starts an adapter which acts first, in names that no party has."""
    parties = [protocol.party for protocol in run.mediation.protocols]
    taken = {*(party.name for party in parties), *(action.message for party in parties for action in party.actions)}
    partner, message = (next(w + "_" * n for n in count() if w + "_" * n not in taken) for w in ("Operator", "start"))
    return Activity(partner, Direction.RECEIVE, Slot(message, 1))


def _in_xml_names(party: Party, links: Mapping[str, str], operations: Mapping[str, str]) -> Party:
    """A process finds an automaton by the name of its partner link, and a message by that of its operation."""
    changes = {a: replace(a, peer=links[a.peer or ""], message=operations[a.message]) for a in party.actions}
    return replace(with_actions(party, changes), name=links[party.name])


def _write(files: dict[Path, str], folder: Path, inputs: Sequence[str]) -> None:
    """A name that cannot be used is refused before any file is written."""
    given = [Path(path) for path in inputs if Path(path).exists()]
    for path in filter(Path.exists, files):
        if path.is_dir() or any(map(path.samefile, given)):
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'also an input'}; emit to another folder")
        require_replaceable(str(path), _EMITTED)
    try:
        if files:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    for path, text in files.items():
        write_file(str(path), text)
