"""What becomes of a verdict on control flow once the guards count.

Guards only take steps away. So a fault is real if the guards on the way to it can hold together, which Z3 decides.
Compatibility carries over if the two can always finish with their data, no unmatched transition is ever on offer,
and no answer hangs on a guard that might not hold. Anything else is unknown.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from verify.checks.compatibility.notions import Notion
from verify.checks.compatibility.pairs import UNREACHED, Pairs, seen_from
from verify.checks.compatibility.wording import Mismatch
from verify.data.predicates import NEW, Predicates, Slot
from verify.model.approximation import Unconfirmed
from verify.model.automaton import Direction, Firing, Party, Replay, System, Transition
from verify.model.masks import bits
from verify.semantics.communication.confirmation import after_messages, confirmed, from_outside, rewired
from verify.semantics.party import origin_of
from verify.semantics.peers import with_actions
from verify.semantics.symbolic.instances import Instances
from verify.semantics.symbolic.terms import Terms
from verify.semantics.symbolic.values import Valuation


class Guards:
    def __init__(self, pairs: Pairs, replay: Replay | None = None) -> None:
        self.pairs, self.services, self._replay = pairs, pairs.services, replay
        parties, predicates = [service.party for service in self.services], Predicates()
        private = {
            service.action(number).message
            for service in self.services
            for number in np.flatnonzero(service.silent).tolist()
            if service.transition(number).action
        }
        exchanged = {action.message for party in parties for action in party.actions} - private
        self.terms, self.table, self.solver = (
            Terms(parties, predicates, shared=exchanged),
            predicates,
            predicates.solver,
        )

    def is_real(self, mismatch: Mismatch) -> bool:
        """Whether some values take the shortest run to the mismatch, and offer what is refused."""
        steps = self.pairs.moves_to(int(self.pairs.number[mismatch.pair]))
        steps += [(mismatch.refused,)] if mismatch.refused else []
        run, firings = Valuation(Instances(self.table)), []
        for parts in steps:
            taken = [(side, self.services[side].transition(number)) for side, number in parts]
            action = taken[0][1].action
            run.take(self.terms.effect(taken, Slot(NEW, action.message if action else "")))
            own = [Firing(self.services[side].name, step) for side, step in taken]
            firings.append(own[::-1] if action and action.direction is Direction.RECEIVE else own)
        is_exact = not any(firing.transition.added for step in firings for firing in step)
        return run.solve() and (is_exact or self._replays(firings, mismatch))

    def _replays(self, steps: list[list[Firing]], mismatch: Mismatch) -> bool:
        """A refused send is left in a queue, and a refused reception is served by the environment.

        The partner must refuse it whichever silent steps the replay took. Other mismatches show in `terminates`.
        """
        if not (self._replay and mismatch.refused):
            return False
        (side, number), (last,) = mismatch.refused, steps[-1]
        theirs = self.services[1 - side]
        for state in after_messages(theirs.party, [firing for step in steps for firing in step]):
            if state in theirs.states:
                nearby = theirs.silently(theirs.states.index(state))
                offers = (offer for source in nearby for offer in theirs.visible(source))
                is_cut = any(theirs.states[source] in theirs.party.dropped for source in nearby)
                if is_cut or any(self.pairs.synchronise(side, number, offer) for offer in offers):
                    return False
        if self.services[side].label(number).direction is Direction.RECEIVE:
            last = replace(last, transition=from_outside(last.transition))
        system = System(tuple(service.party for service in self.services), "pairwise", replay=self._replay)
        try:
            confirmed(rewired(system, [last]), [*steps[:-1], [last]])
        except Unconfirmed:
            return False
        return True

    def doubtful_answers(self, notion: Notion, dead: Collection[tuple[int, int]]) -> Iterator[Transition]:
        """The guarded transitions on which an answer hangs, given that the two can always finish.

        A state that is not final must then be left. So its only transition is answered; and if it has only silent
        ones, it is enough that the states after it answer. The `dead` transitions are never on offer.
        """
        for side, ours in enumerate(self.services):
            theirs = self.services[1 - side]
            met = seen_from(side, self.pairs.number) != UNREACHED
            may_stay = theirs.final.copy()
            may_stay[theirs.sources[~theirs.silent]] = True
            has_choice = (ours.final | (np.diff(ours.lts.offsets) > 1))[ours.sources]
            owed = ours.directed(notion.leaving[side])[ours.lts.labels]
            owed[[number for owner, number in dead if owner == side]] = False
            for number in np.flatnonzero(owed & has_choice).tolist():
                for state in np.flatnonzero(met[ours.sources[number]] & may_stay).tolist():
                    if not self._is_always_answered(side, number, state):
                        nearby = (theirs.party.leaving[theirs.states[s]] for s in theirs.silently(state))
                        yield from (step for steps in nearby for step in steps if step.guard or step.added)

    def _is_always_answered(self, side: int, number: int, state: int) -> bool:
        """Whatever went before, all that can be sent is accepted; or, for a reception, something acceptable is sent."""
        ours, theirs = self.services[side], self.services[1 - side]
        offers = theirs.offers(state, unguarded=True)
        answers = [theirs.transition(offer) for offer in offers if self.pairs.synchronise(side, number, offer)]
        if not all(answer.guard for answer in answers):
            return True
        instance = Slot(NEW, ours.action(number).message)
        wanted = self.terms.guard(side, ours.transition(number), instance)
        given = self.solver.any(self.terms.guard(1 - side, answer, instance) for answer in answers)
        if ours.label(number).direction is Direction.RECEIVE:
            new = bits(self.table.support(both := self.solver.all([wanted, given])) & self.table.new)
            given = self.solver.exists([self.table.constants[variable] for variable in new], both)
        return not self.solver.satisfiable(wanted, ~given)


def as_system(pairs: Pairs, replay: Replay | None = None) -> System | None:
    """The two as parties that meet by name alone. None if synonyms or types would make them meet otherwise."""
    parties: list[Party] = [service.party for service in pairs.services]
    names = [[label.message for label in service.labels] for service in pairs.services]
    for side, service in enumerate(pairs.services):
        if not any(step.guard for step in service.party.transitions):
            spelling = {pair[side]: pair[1 - side] for pair in pairs.likeness.synonyms}
            names[side] = [spelling.get(name, name) for name in names[side]]
            changes = {
                a: replace(a, message=spelling[a.message]) for a in service.party.actions if a.message in spelling
            }
            parties[side] = with_actions(service.party, changes)
            break
    first, second = (
        list(zip(service.labels, own, strict=True)) for service, own in zip(pairs.services, names, strict=True)
    )
    by_name = [a == b and one.direction is not other.direction for (one, a), (other, b) in product(first, second)]
    is_same = by_name == pairs.likeness.synchronise[1:, 1:].ravel().tolist()
    return rewired(System(tuple(parties), replay=replay)) if is_same else None


def with_dead_ends(system: System, pairs: Pairs, transitions: Collection[tuple[int, int]]) -> System:
    """These transitions now need no partner and lead nowhere. If the system still finishes, none is ever on offer."""
    parties = []
    for side, (party, service) in enumerate(zip(system.parties, pairs.services, strict=True)):
        steps, nowhere = list(party.transitions), max(party.states) + "'"
        for position in (origin_of(service.lts).order[number] for owner, number in transitions if owner == side):
            step = steps[position]
            steps[position] = replace(step, target=nowhere, action=step.action and replace(step.action, peer=None))
        parties.append(replace(party, states={**party.states, nowhere: None}, transitions=steps))
    return System(tuple(parties))
