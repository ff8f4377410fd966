from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles import edits as brute
from tests.oracles import roles as naive
from tests.oracles.plain import message_of

EFFORT = 100_000


def alphabet_of(*parties):
    return sorted({action for party in parties for _, action, _ in party.moves})


def alphabet(peers):
    return [(peer, direction, message) for peer in peers for direction in "!?" for message in "ab"]


def tiny(party, most):
    party = brute.canonical(party)
    return len(party.kinds) <= 3 and len(party.moves) <= most


@pytest.mark.parametrize("seed", range(3))
def test_no_random_script_beats_the_lower_bound(seed):
    random, seen = Random(seed), Counter()
    for _ in range(80):
        peers = random.choice(["Q", "Q", "QR"])
        role = naive.random_party(random, peers)
        player, cost = brute.random_script(random, role, alphabet(peers), random.randint(1, 5))
        result = verify.edits(role.model(), player.model(), effort=EFFORT)
        assert result.holds == naive.conforms(role, player)
        if result:
            assert result.at_least <= min(cost, result.distance), (role.text(), player.text())
            assert (result.distance == 0) == (brute.canonical(role) == player)
            seen[result.minimal and result.distance > 1] += 1
    assert seen[True] >= 10


@pytest.mark.parametrize("seed", range(2))
def test_brute_force_confirms_the_distance_of_edits(seed):
    random, confirmed = Random(seed), 0
    while confirmed < 8:
        role = naive.random_party(random, "Q", 3)
        player, _ = brute.random_script(random, role, alphabet("Q"), 3)
        result = verify.edits(role.model(), player.model(), effort=EFFORT)
        if result and result.minimal and result.distance in (2, 3) and tiny(role, 4 if result.distance == 2 else 1):
            assert player not in brute.within(role, alphabet_of(player), result.distance - 1)
            confirmed += 1


def random_problem(random):
    """A party, partners that often fit some variant of it, and the cost of that variant if they do."""
    if random.random() < 0.6:
        party = naive.random_party(random, "Q", 3)
        fitting, cost = brute.random_script(random, party, alphabet("Q"), random.randint(1, 4))
        partners = {"Q": naive.mirror(fitting)}
        fits = naive.conforms(party, fitting) and not naive.broken_rule({"P": fitting, **partners})
        return party, partners, cost if fits else None
    partners = naive.random_system(random, random.choice(["PQ", "PQR"]))
    party = partners.pop("P")
    for _ in range(2):
        party = naive.mutated(random, party, "".join(partners))
    return party, partners, None


def repairs(party, variant, partners):
    return not naive.broken_rule({"P": variant, **partners}) and naive.conforms(party, variant)


@pytest.mark.parametrize("seed", range(3))
def test_every_patch_conforms_and_interoperates_and_brute_force_finds_no_better(seed):
    random, seen = Random(seed), Counter()
    for _ in range(100):
        party, partners, cost = random_problem(random)
        result = verify.patch(
            party.model(), *(partner.model(name) for name, partner in partners.items()), effort=EFFORT
        )
        problem = "\n".join(
            [party.text(), *(partner.text(name) for name, partner in partners.items()), message_of(result)]
        )
        assert result.verdict != "unknown", problem
        if result:
            assert repairs(party, naive.Auto.read(result.patched), partners), problem
            assert result.at_least <= result.distance, problem
        assert cost is None or (result and result.at_least <= cost), problem
        budget = result.at_least - 1 if result else 1
        if 0 <= budget < 2 and tiny(party, 4):
            answers = [naive.complement(name, a) for name, p in partners.items() for a in alphabet_of(p) if a[0] == "P"]
            assert not any(repairs(party, each, partners) for each in brute.within(party, answers, budget)), problem
        seen[min(result.distance, 2) if result else "fails"] += 1
    assert min(seen["fails"], seen[1], seen[2]) >= 5


@pytest.mark.parametrize("seed", range(2))
def test_a_patch_admits_its_run_and_brute_force_finds_no_better(seed, tmp_path):
    random, seen = Random(seed), Counter()
    for _ in range(80):
        party = naive.random_party(random, "Q", 3)
        run = [naive.random_action(random, "Q") for _ in range(random.randint(1, 5))]
        (tmp_path / "run.txt").write_text("\n".join(map("".join, run)))
        result = verify.patch(party.model(), run=tmp_path / "run.txt")
        if result:
            patched = naive.Auto.read(result.patched)
            assert naive.conforms(party, patched) and brute.performs(patched, run)
            assert result.at_least <= result.distance
        budget = min(result.at_least - 1, 1) if result else 1
        if budget >= 0 and tiny(party, 4):
            assert not any(brute.performs(each, run) for each in brute.within(party, sorted(set(run)), budget))
        seen[result.holds] += 1
    assert min(seen.values()) >= 15
