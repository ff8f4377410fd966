"""The edits that each notation offers, beside all one-step edits by brute force."""

import re
from itertools import islice
from random import Random

import pytest

import verify
from tests.oracles.repairs import distances, one_step_edits
from tools.mutations.cases import FAMILIES
from tools.mutations.ranks import ranks
from verify.model.automaton import Action, Direction
from verify.model.repairs import FAR, Clues
from verify.model.source import Source
from verify.notations.repairing import Targets, near_the_fault

NOTATIONS = ["ccs", "automata", "bpel", "bpmn"]


def smallest_failures(family, kinds, folder):
    mutants = {seed: FAMILIES[family](Random(seed)).mutant for seed in range(200)}
    seeds = [seed for seed, mutant in mutants.items() if mutant.kind in kinds]
    return ranks(family, sorted(seeds, key=lambda seed: len(mutants[seed].text)), folder)


def lines_that_mend(case, edits, folder):
    other, edited = folder / f"other.{case.extension}", folder / f"edited.{case.extension}"
    lines = set()
    for line, text in edits:
        if line not in lines:
            edited.write_text(text)
            try:
                lines |= {line} if case.check(other, edited).holds else set()
            except verify.InputError:
                continue
    return lines


@pytest.mark.parametrize("family", NOTATIONS)
def test_the_search_agrees_with_brute_force_on_the_smallest_of_seeds_0_to_199(family, tmp_path):
    """Brute force adds nothing, so it is asked only about the mutants that have lost no line."""
    for one in islice(smallest_failures(family, ["rewritten", "added"], tmp_path), 3):
        case, text = one.case, one.case.mutant.text
        naive = lines_that_mend(case, one_step_edits(text, case.other, case.extension), tmp_path)
        assert one.result.suspects[0].is_repair, one.seed
        named = {s.at.line for s in one.result.suspects if s.is_repair and "mutant" in s.at.source.path[-12:]}
        assert not naive or named & naive, one.seed


@pytest.mark.parametrize("family", NOTATIONS)
def test_the_edits_of_a_notation_mend_wherever_brute_force_does_on_the_smallest_of_seeds_0_to_199(family, tmp_path):
    """Here every line is at the fault, every name may be meant, and there is no budget."""
    compared = 0
    for one in islice(smallest_failures(family, ["rewritten", "added"], tmp_path), 12):
        case, text = one.case, one.case.mutant.text
        model = verify.parse(text, case.extension)
        source = Source(model.path, text)
        names = re.findall(r'(?:operation="|[!?]| (?=\w\.))(\w+)', case.other)
        meant = {Action(direction, name): 2.0 for name in names for direction in Direction}
        offered = model.notation.repairs(model, Clues({source.span(n): 0.0 for n in range(len(text))}, meant))
        naive = lines_that_mend(case, one_step_edits(text, case.other, case.extension), tmp_path)
        edits = ((repair.at.line, repair.applied().text) for repair in offered if repair.at.line in naive)
        assert lines_that_mend(case, edits, tmp_path) == naive, one.seed
        if (compared := compared + len(naive)) >= 2:
            break
    assert compared >= 2


@pytest.mark.parametrize("seed", range(30))
def test_distances_agree_with_relaxation(seed):
    random = Random(seed)
    gaps = {(random.randrange(8), random.randrange(8)): random.randrange(1, 9) / 2 for _ in range(14)}
    seen = {node: random.randrange(6) / 2 for node in random.sample(range(8), 2)}
    found = near_the_fault(seen.items(), lambda node: [(b, gap) for (a, b), gap in gaps.items() if a == node], 8)
    assert found == {node: distance for node, distance in distances(seen, gaps).items() if distance < FAR}


def test_a_target_that_goes_on_as_the_others_expect_comes_first_however_far_it_is():
    targets = Targets([(n, n + 1) for n in range(100)], [], {n: {f"m{n}"} for n in range(101)})
    doubts = targets.instead_of(0, 1, [{"m90"}])
    assert min(doubts, key=doubts.get) == 90
