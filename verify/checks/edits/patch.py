"""Decides whether a conformant change makes a party fit its partners or an observed run, and finds the least.

This is the paper's Definition 13, with one repair: a derived party need not conform, so each patch is checked
for conformance and interoperability before it is shown.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from verify.checks.edits import cores, observed, repair
from verify.checks.edits.derivation import Derivation, derive
from verify.checks.edits.partners import Partners
from verify.checks.edits.sketch import Arc, Effort, Sketch
from verify.checks.edits.variants import Game
from verify.checks.roles import conformance, interoperability
from verify.checks.roles.wording import state_places
from verify.model.automaton import Party, Transition
from verify.model.errors import LimitReached, listing
from verify.model.steps import State, Step
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness
from verify.semantics.party import event_of
from verify.semantics.polarity import Marked, label
from verify.semantics.synchronous_product import SynchronousProduct


@dataclass(frozen=True)
class Patch:
    party: Party
    derivation: Derivation
    caveats: Sequence[Remark] = ()
    """What the patched party and its partners never do together."""


def find(
    party: Marked, partners: Sequence[Marked], steps: Sequence[Transition], effort: int, max_states: int
) -> Patch | Verdict:
    """The patch, or the verdict that there is none. Each of its searches may spend `effort`."""
    spell = cache(label)
    problem = _Problem(party, partners, [Arc(spell(step.action), 0, step) for step in steps], effort, max_states)
    own, run, patched, at_least = problem.own, problem.run, party, 0
    if (stops := observed.blocked(own, run)) is not None:
        if not any(observed.can_add(own, stop.state, run[stop.position]) for stop in stops):
            return _unobservable(party, own, run, stops[0])
        # An added action must not bring a race within reach.
        usable = own.folded(range(len(own.nodes))) if (party.ill_formed & ~party.reachable).any() else own
        patched = problem.marked(observed.admitting(usable, run, Effort(effort))[0])
        at_least = observed.admitting(own.folded(unreachable=True), run, Effort(effort))[1]
    if partners and ((before := problem.interoperation(patched)).witness or not problem.conforms(patched)):
        return problem.repaired(patched, before, at_least)
    if not problem.conforms(patched):
        return _self_check(party, max_states)
    return Patch(patched.party, replace(derive(party, patched, Effort(effort), max_states), at_least=at_least))


class _Problem:
    def __init__(
        self, party: Marked, partners: Sequence[Marked], run: observed.Observed, effort: int, max_states: int
    ) -> None:
        self.party, self.partners, self.run, self.effort, self.max_states = party, partners, run, effort, max_states
        self.own = Sketch.of(party)

    def marked(self, sketch: Sketch) -> Marked:
        return Marked.of(_with_unused_states(sketch, self.party.party))

    def conforms(self, candidate: Marked) -> bool:
        related = conformance.relate(self.party, candidate, self.max_states).related[0]
        return bool(related) and not conformance.races(candidate).any()

    def interoperation(self, candidate: Marked) -> Verdict:
        return interoperability.check(SynchronousProduct([candidate, *self.partners]), self.max_states)

    def repaired(self, patched: Marked, before: Verdict, at_least: int) -> Patch | Verdict:
        """`patched` admits the run, for which `at_least` edits are needed, and `before` says how it fits."""
        party, name, max_states = self.party, self.party.party.name, self.max_states
        others = Partners(name, self.partners, max_states)
        game = Game(self.own, others, max_states)
        if not repair.anything(game).won:
            return _hopeless(name, self.partners, before if before.witness else _self_check(party, max_states))
        start = game if patched is party else Game(Sketch.of(patched), others, max_states)
        attempts = repair.attempts(start, Effort(self.effort)) if start is game or repair.anything(start).won else ()
        found: list[Patch] = []
        for patch in filter(None, map(self._first_that_works, attempts)):
            distance = len(patch.derivation.edits)
            if patched is party and not found:
                well_formed = not (party.ill_formed & party.reachable).any()
                at_least = cores.lower_bound(game, distance, Effort(self.effort)) if well_formed else 1
            found.append(replace(patch, derivation=replace(patch.derivation, at_least=at_least)))
            if distance == at_least:
                break
        if not found:
            raise _not_found(name)
        return min(found, key=lambda patch: len(patch.derivation.edits))

    def _first_that_works(self, sketches: Iterable[Sketch]) -> Patch | None:
        for sketch in (sketch for sketch in sketches if observed.blocked(sketch, self.run) is None):
            candidate = self.marked(sketch)
            if not (fit := self.interoperation(candidate)).witness and self.conforms(candidate):
                derivation = derive(self.party, candidate, Effort(self.effort), self.max_states)
                return Patch(candidate.party, derivation, fit.caveats)
        return None


def _with_unused_states(sketch: Sketch, original: Party) -> Party:
    """States that the patch cuts off are still the user's, so they stay as they were."""
    party = sketch.named_apart(original.states).party(original.name)
    unused = {state: at for state, at in original.states.items() if state not in party.states}
    return replace(
        party,
        states={**party.states, **unused},
        final=party.final | (original.final & unused.keys()),
        transitions=[*party.transitions, *(step for step in original.transitions if step.source in unused)],
        marks={**{state: mark for state, mark in original.marks.items() if state in unused}, **party.marks},
    )


def _not_found(name: str) -> LimitReached:
    return LimitReached(f"no patch of {name} was found, and none was ruled out; a larger --effort searches further.")


def _self_check(party: Marked, max_states: int) -> Verdict:
    name = party.party.name
    verdict = conformance.check(party, party, fair=False, max_states=max_states, names=(name, name))
    if not verdict.witness:
        raise _not_found(name)
    return replace(verdict, summary=f"{name} cannot be patched, since it is not well-formed.", fields={})


def _hopeless(name: str, partners: Sequence[Marked], failure: Verdict) -> Verdict:
    assert failure.witness
    why = Remark(
        f"A patch may only let {name} follow more, lead less, or settle its own twins. "
        "Every such variant was ruled out, with any number of new or copied states."
    )
    return Verdict(
        Outcome.FAILS,
        f"no conformant change makes {name} interoperable with {listing(p.party.name for p in partners)}.",
        replace(failure.witness, findings=(*failure.witness.findings, why)),
    )


def _unobservable(party: Marked, sketch: Sketch, run: observed.Observed, stop: observed.Blocked) -> Verdict:
    name, step, node = party.party.name, run[stop.position].step, sketch.nodes[stop.state]
    steps = [
        Step(arc.label, party.lts.state(arc.target), arc.step.places, event=event_of(name, arc.step))
        for arc in observed.way_to(sketch, run, stop)
    ]
    why = "leads there, and may not lead more" if node.leads else "follows another peer there, and two would race"
    text = f"The run goes on with {label(step.action)}, which '{node.name}' lacks. {name} {why}."
    finding = Remark(text, (*filter(None, [step.at]), *state_places(party, stop.state)))
    start: State = party.lts.state(sketch.initial)
    witness = Witness("leads-more" if node.leads else "race", (Run(name, start, steps),), (finding,))
    return Verdict(Outcome.FAILS, f"no conformant change lets {name} perform the run.", witness)
