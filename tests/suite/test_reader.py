import shlex
from random import Random

from verify.model.source import Source
from verify.suite.reader import checks


def test_words_are_split_as_a_shell_splits_them_from_seed_0():
    random, outcomes = Random(0), []
    for _ in range(2000):
        text = "".join(random.choices("ab  \t'\"\\", k=random.randrange(10)))
        (check,) = checks(Source("a.checks", f"ok info {text}"))
        try:
            expected = ("info", *shlex.split(text))
        except ValueError:
            expected = None
        assert (None if check.error else check.words) == expected, text
        outcomes.append(expected is None)
    assert 500 < sum(outcomes) < 1500


def test_a_line_may_hold_a_very_long_formula():
    formula = "<a>" * 300_000 + "tt"
    (check,) = checks(Source("a.checks", f"holds hml a.ccs --formula '{formula}' # long"))
    assert (check.words[-1], check.comment) == (formula, "long")
