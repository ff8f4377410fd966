"""`compat` from the user's files, in the steps that `rank` shares with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from verify.checks.compatibility import verdict
from verify.checks.compatibility.declared_types import with_declared_types
from verify.checks.compatibility.measure import Measure
from verify.checks.compatibility.projection import Side
from verify.model.automaton import Finding, Replay, Replayed, System
from verify.model.errors import InputError, listing, suggestion
from verify.model.settings import Settings
from verify.model.verdict import Verdict
from verify.notations.notation import Document
from verify.semantics.peers import resolved
from verify.systems.parties import notation_of, parties_of


class Contender(NamedTuple):
    """A party with what its file says around it. `neighbours` are the parties of that file."""

    side: Side
    path: str
    neighbours: Sequence[str]
    process: Document | None
    """The model, if what it does depends on the partners to which it is wired."""
    assumptions: Sequence[str]


def contender(model: Document, settings: Settings) -> Contender:
    if model.is_whole:
        raise InputError(f"{model} has no party that sends and receives; give .sts, .fsa, .gfsa, ITACA or BPEL")
    notation, everyone = notation_of(model), model.written_parties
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
    process = model if model.orchestration else None
    side = Side(
        party,
        wired,
        aside=settings.open,
        hidden=settings.hide,
        links=model.orchestration.links(model) if model.orchestration else {},
        fields=notation.is_native,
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


def measured(first: Contender, second: Contender, asked: Measure) -> Verdict:
    settings = asked.settings
    sides = [one.side for one in (first, second)]
    processes = [one.process for one in (first, second) if one.process]
    asked = replace(asked, replay=_replay(processes, settings) if processes else None)
    are_alike = len(processes) == 2 and processes[0].notation == processes[1].notation
    if are_alike and (own := processes[0].orchestration) and (system := own.side_by_side(processes, settings)):
        system = system.without_guards() if settings.ignore_guards else system
        sides = [replace(side, party=party) for side, party in zip(sides, system.parties, strict=True)]
    if first.path == second.path:
        third_parties = set(first.neighbours) - {side.party.name for side in sides}
        sides = [replace(side, aside={*side.aside, *third_parties}) for side in sides]
    if sides[0].party.name == sides[1].party.name:
        sides = [replace(s, party=replace(s.party, name=f"{s.party.name}#{n}")) for n, s in enumerate(sides, 1)]
    notes = [f"Hidden: {listing(settings.hide)}."] * bool(settings.hide)
    if first.path == second.path and third_parties:
        notes.append(
            f"Only these two are compared, as if {listing(sorted(third_parties))} always went along. "
            "'verify terminates' checks them all together."
        )
    if processes:
        sides, unknown = with_declared_types(sides, [first.process, second.process])
        notes += [f"No WSDL gives the parameters of {listing(unknown)}, so they are not compared."] * bool(unknown)
        if unknown and not are_alike:
            asked = replace(asked, doubt="They fit if their parameters do, but those of a BPEL process are not known.")
    return verdict.check(sides[0], sides[1], asked).assuming(*first.assumptions, *second.assumptions, *notes)


def _replay(processes: Sequence[Document], settings: Settings) -> Replay:
    """Replays their runs. They are read as one system only once that is needed."""

    @cache
    def hook() -> Replay | None:
        with suppress(InputError):
            return parties_of(processes, replace(settings, wire={}, open=())).replay
        return None

    return lambda claim: replay(claim) if (replay := hook()) else Replayed(Finding.CANNOT_TELL)
