"""Takes the guards off tests that no partner can notice, such as one that only picks what to assign."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from verify.kernels.graph import components
from verify.model.approximation import Promise
from verify.model.automaton import Party, Transition
from verify.model.guards import opaque_names
from verify.model.lts import LTS, SILENT
from verify.semantics.party import party_lts
from verify.semantics.polarity import classes_of


def without_inert_tests(
    party: Party, labelled: Callable[[Party], LTS], is_total: Callable[[Sequence[Transition]], bool]
) -> Party:
    """A test is a state with only silent steps, of which one is always possible. It is inert if it lies on no silent
    cycle and all its outcomes are branching bisimilar to it. `labelled` tells steps apart by all that they do.
    """
    silent = party_lts(party, lambda step: "visible" if step.action else None)
    part = components(silent.offsets, silent.targets, silent.labels == SILENT)[0]
    loop = dict(zip(party.states, part.tolist(), strict=True))

    def is_plain(step: Transition) -> bool:
        is_sure = not step.added or step.added.promise is not Promise.NOTHING
        return is_sure and not (step.action or step.updates) and loop[step.source] != loop[step.target]

    deciding = dict.fromkeys(step.source for step in (*party.guarded, *party.added))
    inert = {state for state in deciding if all(map(is_plain, party.leaving[state])) and is_total(party.leaving[state])}
    while True:
        simpler = _unguarded(party, inert)
        block = dict(zip(party.states, classes_of(labelled(simpler), branching=True), strict=True))
        felt = {state for state in inert if any(block[step.target] != block[state] for step in party.leaving[state])}
        if not felt:
            return simpler
        inert -= felt


def _unguarded(party: Party, states: set[str]) -> Party:
    """Nor need a condition be forgotten that nothing reads any more."""
    kept = [step for step in party.transitions if step.source not in states]
    read = {name for step in kept for part in step.expressions for name in opaque_names(part, party.vocabulary)}
    steps = (replace(step, forgets=tuple(name for name in step.forgets if name in read)) for step in party.transitions)
    return replace(party, transitions=[replace(t, guard=None, added=None) if t.source in states else t for t in steps])
