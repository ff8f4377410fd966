"""The machine against a plain interpreter, on random processes."""

from collections import Counter
from contextlib import suppress
from random import Random

from tests.oracles import bpel
from tests.oracles.workflows import process, random_body, traces
from verify.checks.bisimulation.decision import bisimilar
from verify.graphs.quotient import Bisimilarity
from verify.model.errors import LimitReached
from verify.notations.bpel.semantics.party import behaviour_of, party_of
from verify.notations.bpel.semantics.steps import Partners
from verify.notations.bpel.semantics.symbols import Symbols
from verify.semantics.party import party_lts


def test_traces_agree_with_the_interpreter_from_seed_0():
    sizes = Counter()
    for seed in range(400):
        program = bpel.random_program(Random(seed))
        if (expected := bpel.traces(program, most_states=100)) is not None:
            assert traces(party_of(process(bpel.xml(program)).content), longest=40) == expected, seed
            sizes[min(len(expected), 2)] += 1
    assert min(sizes[1], sizes[2]) > 30


def random_parties(seeds, most_states):
    """Each process with every step as a state, and with inert steps taken at once."""
    for seed in seeds:
        body = random_body(Random(seed)) if seed % 3 else bpel.xml(bpel.random_program(Random(seed)))
        workflow = process(body).content
        with suppress(LimitReached):
            full = behaviour_of(workflow, Symbols(), Partners(), 2, most_states, reduce=False).party
            yield seed, full, party_of(workflow, bound=2)


def test_taking_inert_steps_at_once_keeps_the_behaviour_and_a_lone_process_can_always_go_on():
    smaller = cut = 0
    for seed, full, reduced in random_parties(range(150), most_states=180):
        if not full.dropped:  # Instances that have only inert steps left count towards the bound in `full`.
            assert bisimilar(party_lts(full), party_lts(reduced), Bisimilarity.DIVERGENCE_BRANCHING), seed
        assert all(
            goes_on(full, state) for state in full.states.keys() - {*full.final, *full.dropped, *full.crashed}
        ), seed
        smaller += len(reduced.states) < len(full.states)
        cut += bool(full.dropped)
    assert smaller > 30
    assert cut > 0


def goes_on(party, state):
    return any(step.target not in party.dropped for step in party.leaving[state])
