"""The first seeds of `python -m tools.truth random`."""

from functools import cache

import pytest

from tools.truth import campaign

SEEDS = range(80)
TWINS = (70569, 71289, 71374, 72269, 73659)
"""Versions whose runs have a message that two activities send."""


@cache
def answers(seed):
    return list(campaign.answers(seed))


@pytest.mark.parametrize("seed", [*SEEDS, 103, 188, 203, 2142, 9212, 30071, 40287, 50577, 51599, *TWINS, 73407, 74775])
def test_no_holds_is_refuted_and_every_fails_replays(seed):
    assert [answer for answer in answers(seed) if answer.problem] == []


def test_both_verdicts_are_common_and_few_questions_get_none_from_seed_0():
    found = [answer for seed in SEEDS for answer in answers(seed)]
    counts = campaign.tally(found)["all"]
    assert min(counts["holds"], counts["fails"]) > len(found) / 4
    assert counts["unknown"] + counts["refused"] < len(found) / 10
