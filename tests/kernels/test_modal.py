from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from tests.oracles.hml import satisfying
from tests.oracles.systems import random_lts
from verify import LTS
from verify.kernels.modal import holds_at
from verify.logics.mu import reader as hml
from verify.logics.mu import writer as hml_writer
from verify.model.errors import LimitReached
from verify.model.modal import Formula, Op

MODAL = (Op.DIAMOND, Op.BOX, Op.WEAK_DIAMOND, Op.WEAK_BOX)


def random_witness(random):
    """Operands are mostly the latest nodes, and some are shared."""
    formula = Formula()
    for op in random.sample([Op.TRUE, Op.FALSE, Op.FINAL, Op.LOOPS], 4):
        formula.add(op)
    for _ in range(random.randint(1, 7)):
        op = random.choice([*MODAL, Op.UNTIL, Op.UNTIL, Op.AND, Op.OR, Op.NOT])
        left = random.choice([formula.root, formula.root, random.randint(0, formula.root)])
        right = random.randint(0, formula.root) if op in (Op.UNTIL, Op.AND, Op.OR) else -1
        action = frozenset([random.choice(["a", "b", "c", None])])
        formula.add(op, left, right, formula.modality(action) if op in (*MODAL, Op.UNTIL) else -1)
    return formula


@pytest.mark.parametrize("first_seed", [0, 1000])
def test_answers_agree_with_the_definition_also_after_writing(first_seed):
    answers = Counter()
    for seed in range(first_seed, first_seed + 1000):
        random = Random(seed)
        lts, formula = random_lts(random, 7, finals=True), random_witness(random)
        states, expected = random.sample(range(lts.states), random.randint(1, lts.states)), satisfying(lts, formula)
        found = holds_at(lts, formula, states).tolist()
        assert found == [state in expected for state in states], seed
        assert seed % 4 or satisfying(lts, hml.parse(hml_writer.write(formula))) == expected, seed
        answers.update(found)
    assert min(answers.values()) > 600


def test_a_deep_formula_on_a_small_cycle():
    formula = Formula()
    formula.add(Op.TRUE)
    formula.add_sequence(Op.WEAK_DIAMOND, np.full(100_000, formula.modality(frozenset("a"))))
    assert holds_at(LTS.of([(0, "a", 1), (1, "tau", 0), (2, "a", 3)]), formula, [0, 1, 2]).tolist() == [1, 1, 0]


@pytest.mark.parametrize(("op", "looks_past"), [(Op.BOX, False), (Op.WEAK_BOX, True)])
def test_nothing_is_said_of_unexplored_states(op, looks_past):
    lts = replace(LTS.of([(0, "tau", 1)]), unexplored=np.array([False, True]))
    formula = Formula()
    formula.add(op, formula.add(Op.FALSE), kind=formula.modality(frozenset("a")))
    if looks_past:
        with pytest.raises(LimitReached):
            holds_at(lts, formula, [0])
    else:
        assert holds_at(lts, formula, [0])[0]
