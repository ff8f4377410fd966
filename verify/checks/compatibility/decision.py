"""The exact answer, from the mismatches of the reachable product."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from verify.checks import gate
from verify.checks.compatibility.notions import Notion
from verify.checks.compatibility.pairs import Pairs
from verify.checks.compatibility.wording import Kind, Mismatch, mismatch
from verify.kernels.graph import can_reach
from verify.model.approximation import Gap, Promise
from verify.model.automaton import Replay, Transition
from verify.model.errors import InternalError, LimitReached, counted, listing
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict, Witness

Decision = tuple[Verdict, Sequence[Mismatch]]

MOST_RUNS_TRIED = 20


def decide(
    pairs: Pairs, notion: Notion, found: Sequence[Mismatch], max_states: int, replay: Replay | None = None
) -> Decision:
    """The summary says only what has to be added to the outcome."""
    if not found and not pairs.is_sound(pairs.pair(pairs.lts.initial)):
        raise InternalError(f"{pairs.lts.name} cannot always finish, yet no deadlock was found")
    guarded = [
        step
        for service, local in zip(pairs.services, pairs.local, strict=True)
        for reached in [np.bincount(local, minlength=service.lts.states)]
        for step in dict.fromkeys([*service.party.guarded, *service.party.added])
        if reached[service.party.table.numbers[step.source]]
    ]
    if not guarded:
        return _fails(pairs, notion, next(one for one in found if one.reachable)) if found else _holds(pairs), found
    try:
        verdict, shown = _with_guards(pairs, notion, found, guarded, max_states, replay)
        gaps = [step.added for step in guarded if step.added and (step.action or step.added.promise is Promise.NOTHING)]
        return gate.proved(verdict, "No mismatch was found", gaps), shown
    except LimitReached as limit:
        return gate.of_limit(limit), found


def within_bounds(pairs: Pairs, found: list[Mismatch]) -> tuple[list[Mismatch], list[Gap]]:
    """The mismatches that no missing behaviour could mend, and why some is missing where the two can get to."""
    restarts, cut = pairs.restarts(), [service.party.dropped for service in pairs.services]
    if not (restarts or any(cut)):
        return found, []
    flags = [np.isin(service.states, list(names)) for service, names in zip(pairs.services, cut, strict=True)]
    is_cut = flags[0][pairs.local[0]] | flags[1][pairs.local[1]]
    unsure = can_reach(pairs.lts.offsets, pairs.lts.targets, np.logical_or.reduce([is_cut, *restarts.values()]))

    def is_certain(fault: Mismatch) -> bool:
        if fault.reachable and not unsure[pairs.number[fault.pair]]:
            return True
        if fault.reachable and any(again[pairs.number[fault.pair]] for again in restarts.values()):
            return False
        return fault.refused is not None and not any(
            own[service.silently(state)].any()
            for service, own, state in zip(pairs.services, flags, fault.pair, strict=True)
        )

    dropped = [gap for own in cut for gap in own.values()] if is_cut.any() else []
    return list(filter(is_certain, found)), [*dropped, *restarts]


def _with_guards(
    pairs: Pairs,
    notion: Notion,
    found: Sequence[Mismatch],
    guarded: Sequence[Transition],
    max_states: int,
    replay: Replay | None,
) -> Decision:
    """The mismatch that the witness shows comes first, and those that the guards speak against come last."""
    from verify.checks.compatibility.guards import Guards, as_system, with_dead_ends
    from verify.checks.interaction.questions import terminates_system

    guards, doubted = Guards(pairs, replay), list[Mismatch]()

    def led_by(fault: Mismatch) -> list[Mismatch]:
        last = (replace(one, text=f"{one.text} The guards may rule this out.") for one in doubted)
        return [fault, *(one for one in found if one != fault and one not in doubted), *last]

    def unknown(reason: str, steps: Sequence[Transition] = guarded) -> Decision:
        places = tuple(dict.fromkeys(step.at for step in steps if step.at))
        section = Section("Guards", [Remark("The answer depends on these:", places[:10])])
        summary = f"{reason}; --ignore-guards asks about control flow alone."
        return Verdict(
            Outcome.UNKNOWN, summary, details=(section, *gate.departures(s.added for s in steps if s.added))
        ), found

    for fault in islice((one for one in found if one.reachable), MOST_RUNS_TRIED):
        if guards.is_real(fault):
            return _fails(pairs, notion, fault), led_by(fault)
        doubted.append(fault)
    if not (system := as_system(pairs, replay)):
        return unknown("Guards cannot be followed through these synonyms or types")
    terminates = partial(terminates_system, settings=Settings(max_states=max_states))
    finishing = terminates(system)
    if finishing.witness:
        pair = pairs.of_state(finishing.witness.runs[0].end)
        fault = mismatch(pairs, Kind.DEADLOCK, pair, "with some values, the guards keep them from finishing.")
        if not pairs.following(pair):  # They are stuck there whatever the values, for a reason that is known.
            fault = next((one for one in found if one.reachable and one.pair == pair), fault)
            doubted = [one for one in doubted if one.pair != pair]
        return replace(finishing, summary="With their guards, they cannot always finish.", assumptions=()), led_by(
            fault
        )
    if finishing.outcome is Outcome.UNKNOWN:
        if "gaps" in finishing.fields:
            return replace(
                finishing, summary=f"Whether they finish is open: {finishing.summary}", assumptions=()
            ), found
        return unknown(f"With their guards, it is open whether they finish: {finishing.summary[:-1]}")
    refused = {(side, number) for _, side, number in pairs.refusals(notion.leaving)}
    if refused and terminates(with_dead_ends(system, pairs, refused)).outcome is not Outcome.HOLDS:
        return unknown("The guards forbid the shortest runs to the mismatches, but perhaps not all")
    if doubtful := list(islice(guards.doubtful_answers(notion, refused), MOST_RUNS_TRIED)):
        return unknown("A match hangs on a guard that may not hold", doubtful)
    return Verdict(Outcome.HOLDS, "The guards rule out every mismatch." * bool(found), caveats=finishing.caveats), []


def _holds(pairs: Pairs) -> Verdict:
    caveats = []
    for side, service in enumerate(pairs.services):
        if numbers := pairs.idle(side):
            names = dict.fromkeys(f"{label.direction}{label.message}" for label in map(service.label, numbers))
            places = tuple(at for number in numbers[:4] if (at := service.transition(number).at))
            text = f"{service.name} never takes {counted(len(numbers), 'transition')}: {listing(names)}."
            caveats.append(Remark(text, places))
    if len(pairs.lts.used_actions()) == 0:
        caveats.insert(0, Remark("The two never exchange a message."))
    return Verdict(Outcome.HOLDS, "", caveats=tuple(caveats))


def _fails(pairs: Pairs, notion: Notion, fault: Mismatch) -> Verdict:
    demand = notion.demand.format(*(service.name for service in pairs.services))
    findings = (Remark(f"The two must always be able to finish, and {demand}."),)
    return Verdict(
        Outcome.FAILS, "", Witness(str(fault.kind), (pairs.run_to(int(pairs.number[fault.pair])),), findings)
    )
