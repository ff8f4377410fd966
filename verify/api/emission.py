"""`mediate --emit`: writes the adapters, and checks what it wrote.

The paper's Theorem 1, that a mediated interaction is synchronizable, is false. So that is decided for each.
"""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from verify.api.interaction import sync, terminates
from verify.api.models import Model, parse
from verify.api.options import File, Settings
from verify.checks.mediation.verdict import Inquiry
from verify.formats import adapter_writer, automata_writer
from verify.formats.files import write_file
from verify.model.adaptation import Machine
from verify.model.automaton import Party
from verify.model.errors import InputError, LimitReached, counted
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.semantics.mediation.logic import adaptation, as_guarded, mediated_system
from verify.semantics.mediation.runs import Conversation
from verify.semantics.peers import with_actions

_WIDEST_FLOW = 2_000
"""A flow with more states is slow to read back, so its automaton is checked instead."""
_ANSWERS = {Outcome.HOLDS: "yes", Outcome.FAILS: "no", Outcome.UNKNOWN: "unknown"}


def emitted(verdict: Verdict, inquiry: Inquiry, folder: File, models: Sequence[Model], settings: Settings) -> Verdict:
    """The first success gets `adapter.bpel` and `mediated.gfsa`; the names of the others end in their number."""
    emissions: list[_Emission] = []
    caveats: list[Remark] = []
    for number, success in inquiry.successes.items():
        suffix = f"-{number + 1}" if emissions else ""
        emit = partial(_Emission, number + 1, success.condition, Path(folder), suffix, settings)
        try:
            emission = emit(success.conversation)
            emissions.append(emit(as_guarded(success.conversation, inquiry.data)) if emission.is_faulty else emission)
        except LimitReached as limit:
            caveats.append(Remark(f"Nothing is written for interaction {number + 1}: {limit}"))
    inputs = [*(model.path for model in models), *map(str, settings.replace.values())]
    _write({path: text for emission in emissions for path, text in emission.files.items()}, Path(folder), inputs)
    remarks = [emission.remark for emission in emissions[: inquiry.show]]
    if unlisted := emissions[inquiry.show :]:
        remarks.append(Remark(f"Likewise for {counted(len(unlisted), 'more interaction')}."))
    if not len(inquiry.succeeding):
        remarks.append(Remark("Nothing, since no interaction succeeds."))
    if unwritten := len(inquiry.succeeding) - len(inquiry.successes):
        remarks.append(Remark(f"Nothing for the other {unwritten:,}; --show {len(inquiry.succeeding)} writes all."))
    fields = {
        "emitted": [emission.fields for emission in emissions],
        "synchronizable": emissions[0].fields["synchronizable"] if emissions else None,
    }
    return replace(
        verdict,
        details=(*verdict.details, Section("Written", remarks)),
        caveats=(*verdict.caveats, *caveats, *(caveat for emission in emissions for caveat in emission.caveats())),
        fields={**verdict.fields, **fields},
    )


class _Emission:
    def __init__(
        self, number: int, condition: str, folder: Path, suffix: str, settings: Settings, run: Conversation
    ) -> None:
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
        self._command = shlex.join(["verify", "terminates", str(self._adapter), *map(str, scenarios)])
        self._is_read_back = isinstance(self._logic, Machine) or len(adapter.states) <= _WIDEST_FLOW
        middle = parse(process, "bpel", path=str(self._adapter)) if self._is_read_back else written[adapter.name]
        self._ends = terminates(middle, *scenarios, max_states=settings.max_states)
        self.is_faulty = self._ends.verdict is Outcome.FAILS
        self._queues = "pairwise" if settings.queues == "pairwise" else "mailbox"
        self._same = sync(written, queues=self._queues, bound=settings.bound, max_states=settings.max_states)
        self.fields = {
            "interaction": number,
            "adapter": str(self._adapter),
            "system": str(self._system),
            "terminates": self._ends.verdict.value,
            "synchronizable": self._same.verdict.value,
        }

    @property
    def remark(self) -> Remark:
        return Remark(f"Interaction {self._number}: {self._adapter} and {self._system}", under=tuple(self._checks()))

    def caveats(self) -> Iterator[Remark]:
        if self.is_faulty:
            yield Remark(
                f"{self._adapter} cannot always finish interaction {self._number}. That takes an adapter that knows "
                "which step a party took, or that stores more than --bound messages. This shows where:",
                under=(Remark(self._command),),
            )

    def _checks(self) -> Iterator[Remark]:
        subject = "Read back, the BPEL" if self._is_read_back else "The adapter in that .gfsa file"
        yield Remark(f"{subject} can always finish with its scenarios: {_ANSWERS[self._ends.verdict]}.")
        answer = f"Synchronizable with {self._queues} queues: {_ANSWERS[self._same.verdict]}."
        yield Remark(answer if self._same else f"{answer} 'verify sync' on that .gfsa file says why.")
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
