from collections import Counter
from fractions import Fraction
from itertools import product
from random import Random

import pytest

import verify
from verify import InputError
from verify.data import syntax as guards
from verify.data.evaluation import evaluate
from verify.data.solver import Solver
from verify.model.guards import Message, Sort, Vocabulary
from verify.model.source import Source, Span


def parse(text):
    return guards.parse(Span(Source("guard", text), 1, 1, len(text)))


def random_guard(random, depth=2):
    def number(depth):
        if not depth or random.random() < 0.4:
            return random.choice(["m.x", "m.y", "1", "2", "-3", "0.5"])
        if random.random() < 0.15:
            return f"(m.x % {random.choice(['2', '-3', 'm.y'])})"
        return f"({number(depth - 1)} {random.choice('+-*/')} {number(depth - 1)})"

    if not depth:
        return f"{number(2)} {random.choice(['==', '!=', '<', '<=', '>', '>='])} {number(1)}"
    joined = (
        f"{random_guard(random, depth - 1)} {random.choice(['and', 'and', 'or'])} {random_guard(random, depth - 1)}"
    )
    return random.choice([joined, f"({joined})", f"not ({joined})"])


def test_z3_agrees_with_trying_every_value_and_printing_changes_nothing():
    vocabulary, answers = Vocabulary({"m": Message("m", {"x": Sort.INT, "y": Sort.INT})}), Counter()
    for random in map(Random, range(150)):
        guard = parse(f"0 <= m.x <= 2 and -1 <= m.y <= 1 and ({random_guard(random)})")
        instances = [{"x": x, "y": y} for x, y in product(range(3), range(-1, 2))]
        truths = [
            [evaluate(g, vocabulary, lambda _, name, own=own: own[name], None, None) for own in instances]
            for g in (guard, parse(guards.write(guard)))
        ]
        solver = Solver()
        formula = solver.formula(guard, vocabulary, lambda _, name, sort, solver=solver: solver.constant(name, sort))
        assert truths[0] == truths[1]
        assert solver.satisfiable(formula) == any(truths[0]), guards.write(guard)
        answers[any(truths[0])] += 1
    assert min(answers[True], answers[False]) > 15


@pytest.mark.parametrize(
    "text",
    ["1 - (2 - 3) == 2", "not (A or B) and `a \\` b`", '220.code != "x\\"]"', "`x-y`.`and` < 1.25", "-(1 + 2) < 3"],
)
def test_text_that_is_printed_as_it_was_read(text):
    assert guards.write(parse(text)) == text


def test_decimals_are_exact_and_long_guards_are_flat():
    assert parse("0.1").value == Fraction(1, 10)
    assert len(parse(" or ".join(["A"] * 3000)).operands) == 3000


@pytest.mark.parametrize(
    ("guard", "marked", "message"),
    [
        ("m.x > 1 and m.y > 1", "m.y", "'m' has no field 'y'"),
        ("mm.x > 1", "mm.x", "did you mean 'm'"),
        ("x > 1", "x", "did you mean 'm.x'"),
        ("Bigg", "Bigg", "did you mean 'Big'"),
        ("m.x", "m.x", "a guard needs true or false"),
        ("m.s < 3", "m.s", "'<' needs a number"),
        ("m.s == 3", "==", "cannot compare type string with type int"),
        ("m.x % 0.5 == 0", "0.5", "whole number"),
        ("m.x / 0 > 1", "0", "divides by zero"),
        ("m.x > 1 1", "1", "expected an operator"),
        ("n.x > 0", "n.x", "before it has sent or received n"),
        ("Big", "Big", "this condition reads n.x"),
    ],
)
def test_an_error_points_into_the_guard(guard, marked, message):
    text = f"""
        message m(x: int, s: string)
        message n(x: int)
        condition Big = n.x > 9
        initial 0
        0 -> 1 : ?n
        0 -> 1 : tau
        1 -> 2 : !m [{guard}]
    """
    with pytest.raises(InputError, match=message) as error:
        verify.deadlock(verify.parse(text, "gfsa"))
    at = error.value.at
    assert (at.line, at.text[at.column - 1 :][: at.length]) == (8, marked)


def test_conditions_may_not_be_circular_or_nest_without_end():
    with pytest.raises(InputError, match="in terms of itself"):
        verify.deadlock(verify.parse("condition A = not B\ncondition B = A\ninitial 0", "gfsa"))
    chain = "".join(f"condition C{n + 1} = not C{n}\n" for n in range(2000))
    with pytest.raises(InputError, match="nested too deeply"):
        verify.deadlock(verify.parse(f"condition C0\n{chain}initial 0", "gfsa"))
