from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.systems import random_lts
from verify.logics.ltl.fairness import separated
from verify.logics.ltl.reader import parse

MUTEX = """
Start = (One | Two | Lock) \\ {ask1, ask2, leave};
One = think1.Waits1;  Waits1 = 'ask1.Inside1;  Inside1 = 'leave.One;
Two = think2.Waits2;  Waits2 = 'ask2.Inside2;  Inside2 = 'leave.Two;
Lock = ask1.leave.Lock + ask2.leave.Lock;
"""


@pytest.mark.parametrize("first_seed", range(0, 400, 200))
def test_premises_mean_the_same_beside_the_tableau_as_in_it(first_seed):
    """`X` changes nothing before `G F`, but keeps the premise in the tableau."""
    verdicts = Counter()
    for seed in range(first_seed, first_seed + 200):
        random = Random(seed)
        lts = random_lts(random)
        names = [*lts.actions, "deadlock"]

        def plain():
            return random.choice(["{}", "{}", "!{}", "({} | {})"]).format(*random.choices(names, k=2))  # noqa: B023

        shapes = ["G F {} -> G F {}", "F G {} -> G F {}", "G F {}", "F G {} | G F {}", "!(G F {} & F G {})"]
        shapes += ["G (G {} -> F {})", "G (G F {} -> F {})", "G F {} -> (G F {} & G F {})"]
        shapes += ["G (F {} & (F G {} | F {}))", "!F (G {} & G F {})"]
        premises = [f"({random.choice(shapes).format(plain(), plain(), plain())})" for _ in range(random.randint(2, 3))]
        goal = random.choice(["G ({} -> F {})", "G {}", "F G {}", "{} U {}", "G F {}"]).format(plain(), plain())
        apart, within = (f"({' & '.join(x + premise for premise in premises)}) -> {goal}" for x in ("", "X "))
        assert separated(parse(apart))[0] and not separated(parse(within))[0]
        result = verify.ltl(lts, formula=apart)
        assert result.verdict == verify.ltl(lts, formula=within).verdict, (seed, apart)
        verdicts[result.verdict] += 1
    assert min(verdicts["holds"], verdicts["fails"]) > 30


@pytest.mark.parametrize("shape", ["(G F q# -> G F a#)", "G (G F q# -> F a#)", "(G F q# -> (G F a# & G F !no))"])
@pytest.mark.parametrize(("unfair", "verdict"), [(None, "holds"), (7, "fails")])
def test_twenty_premises(shape, unfair, verdict):
    model = verify.parse("S = " + " + ".join(f"q{n}.(a{n}.S + no.S)" for n in range(20)))
    premises = " & ".join(shape.replace("#", str(n)) for n in range(20) if n != unfair)
    answers = " | ".join(f"a{n}" for n in range(20))
    assert verify.ltl(model, formula=f"({premises}) -> G F ({answers})").verdict == verdict


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("G !(One@Inside1 & Two@Inside2)", "holds"),
        ("G (One@Waits1 -> F One@Inside1)", "fails"),
        ("(G F (One@Waits1 & Lock@Lock) -> G F ask1) -> G (One@Waits1 -> F One@Inside1)", "holds"),
        ("G (ask1 -> X One@Inside1)", "holds"),
        ("G (ask1 -> tau) & G F leave", "holds"),
        ("G F ask2", "fails"),
    ],
)
def test_states_of_parts_and_restricted_channels(formula, verdict):
    assert verify.ltl(verify.parse(MUTEX), formula=formula).verdict == verdict


@pytest.mark.parametrize(
    ("text", "formula", "verdict"),
    [
        ("S = A | A; A = a.B; B = b.A;", "G (A#1@B -> F A#1@A)", "fails"),
        ("S = x.A + y.B; A = a.S; B = a.S;", "G (y -> X !S@A)", "holds"),
        ("S = go.(a.0 | 'a.S) \\ {a};", "G (go -> X a)", "holds"),
        ("S = go.((a.0 | 'a.done.0) \\ {a});", "X a & !a & X X !a", "holds"),
        ("W[n] := c(n)!n.Busy[n]\nBusy[n] := i.W[n]\n(W[0] | c(0)?x) \\ {c}", "c(0)!0 & c & X W[0]@Busy", "holds"),
    ],
)
def test_names_of_parts_and_channels(text, formula, verdict):
    assert verify.ltl(verify.parse(text), formula=formula).verdict == verdict


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("F One@Inside2", "One has no state 'Inside2'"), ("F Onee@One", "did you mean 'One'"), ("F leav", "'leave'")],
)
def test_an_atom_that_names_nothing_is_an_error(formula, expected):
    with pytest.raises(verify.InputError, match=expected):
        verify.ltl(verify.parse(MUTEX), formula=formula)


@pytest.mark.parametrize(
    ("spins", "ours"),
    [
        ("F a /\\ b \\/ c", "F a & b | c"),
        ("always eventually a", "G F a"),
        ("always (a implies next !b)", "G (a -> X !b)"),
        ("[] a until <> b weakuntil c", "G a U F b W c"),
        ("eventually [] always", 'F G "always"'),
        ("G (next -> F until)", 'G ("next" -> F "until")'),
        ("always U release", '"always" U "release"'),
        ("always until eventually", '"always" U "eventually"'),
        ("always until", 'G "until"'),
        ("!release until next", '!"release" U "next"'),
        ("P!release | P@next & ?until", '"P!release" | P@"next" & "?until"'),
    ],
)
def test_spins_words_are_operators_where_an_action_could_not_stand(spins, ours):
    assert parse(spins) == parse(ours)
