from collections import Counter
from random import Random

import pytest

from tests.oracles import bisimulation
from tests.oracles.systems import random_pair, steps, weak_targets
from verify.checks.bisimulation.game import Game, Play, Role


def played_at_random(game, person, random):
    choices = []
    while (play := Play.of(game, person, choices)).winner is None:
        choices.append(random.randrange(len(play.options)))
    return play


@pytest.mark.parametrize("weak", [True, False])
@pytest.mark.parametrize("finals", [True, False])
def test_the_checker_wins_from_the_side_that_the_definition_favours_from_seed_0(weak, finals):
    verdicts = Counter()
    for seed in range(150):
        random = Random(seed)
        left, right = random_pair(random, finals=finals)
        game = Game(left, right, weak=weak)
        assert game.bisimilar == bisimulation.bisimilar(left, right, "weak" if weak else "strong"), seed
        verdicts[game.bisimilar] += 1
        for _ in range(3):
            play = played_at_random(game, Role.ATTACKER if game.bisimilar else Role.DEFENDER, random)
            assert play.winner is not play.person, seed
            assert tuple(run.end.number for run in play.runs()) == play.position
            if not game.bisimilar:
                assert len(play.moves) < 2 * bisimulation.fewest_moves(left, right, weak), seed
    assert min(verdicts[True], verdicts[False]) > 25


@pytest.mark.parametrize("weak", [True, False])
def test_the_defender_is_offered_every_answer_from_seed_0(weak):
    for seed in range(100):
        systems = random_pair(Random(seed))
        game = Game(*systems, weak=weak)
        for attack in game.attacks(game.start):
            moves, action = steps(systems[1 - attack.side]), game.action(attack)
            expected = weak_targets(moves, 0, action) if weak else {t for a, t in moves[0] if a == action}
            assert sorted(answer.target for answer in game.answers(game.start, attack)) == sorted(expected), seed
