from collections import Counter
from contextlib import suppress
from itertools import product
from random import Random

import pytest

import verify
from tests.oracles import roles as naive
from tests.oracles.edits import random_script
from tests.oracles.plain import message_of
from verify.model.tuning import tuned

ALPHABET = [(peer, direction, message) for peer in "QR" for direction in "!?" for message in "ab"]


def variant(random, party, peers):
    if random.random() < 0.5:
        return random_script(random, party, [a for a in ALPHABET if a[0] in peers], random.randint(1, 3))[0]
    return naive.mutated(random, party, peers)


def conforming(random, party, peers):
    return next(
        (each for each in (variant(random, party, peers) for _ in range(6)) if naive.conforms(party, each)), party
    )


def models(system):
    return [party.model(name) for name, party in system.items()]


@pytest.mark.parametrize("seed", range(4))
def test_conform_agrees_with_the_definition(seed):
    random, seen = Random(seed), Counter()
    for _ in range(150):
        peers = random.choice(["Q", "QR"])
        role = naive.random_party(random, peers, 5)
        player = variant(random, role, peers)
        plain, fair = (verify.conform(role.model(), player.model(), fair=fair) for fair in (False, True))
        expected = naive.conforms(role, player), naive.conforms_fairly(role, player)
        assert (plain.holds, fair.holds) == expected, (role.text(), player.text())
        assert not plain or (plain.termination == "kept") == fair.holds
        assert message_of(plain) and message_of(fair)
        seen[expected] += 1
    assert min(seen[True, True], seen[True, False], seen[False, False]) >= 8


@pytest.mark.parametrize("seed", range(4))
def test_interop_agrees_with_the_definition(seed):
    random, seen = Random(seed), Counter()
    for _ in range(250):
        names = random.choice(["PQ", "PQR", "PQRS"])
        system = naive.random_system(random, names)
        if random.random() < 0.4:
            name = random.choice(names)
            system[name] = naive.mutated(random, system[name], names.replace(name, ""))
        result, expected = verify.interop(*models(system)), naive.broken_rule(system)
        found = result.witness and ("completion" if result.witness.kind == "trap" else "local")
        assert found == expected, result.message
        assert result.to_json()
        seen[expected] += 1
    assert min(seen[None], seen["local"], seen["completion"]) >= 15


@pytest.mark.parametrize("seed", range(3))
def test_substitution_keeps_rules_one_and_two_and_a_fair_one_keeps_completion(seed):
    random, seen = Random(seed), Counter()
    while seen.total() < 100:
        names = random.choice(["PQ", "PQR"])
        roles = naive.random_system(random, names)
        if naive.broken_rule(roles):
            continue
        players, kept = {}, True
        for name, role in roles.items():
            peers = names.replace(name, "")
            player = naive.mutated(random, conforming(random, role, peers) if name == "P" else role, peers)
            verdict = verify.conform(role.model(), player.model())
            players[name] = player if verdict else role
            kept &= not verdict or verdict.termination == "kept"
        result = verify.interop(*models(players))
        assert result or (result.witness.kind == "trap" and not kept), result.message
        seen[kept, players != roles] += 1
    assert min(seen[True, True], seen[False, True]) >= 5


@pytest.mark.parametrize("seed", range(2))
def test_conformance_is_reflexive_and_transitive(seed):
    random, proper = Random(seed), 0
    for _ in range(80):
        first = naive.random_party(random, "QR")
        second = conforming(random, first, "QR")
        third = conforming(random, second, "QR")
        assert verify.conform(first.model(), first.model(), fair=True)
        assert verify.conform(first.model(), second.model()) and verify.conform(second.model(), third.model())
        assert verify.conform(first.model(), third.model())
        proper += first != second != third
    assert proper > 30


@pytest.mark.parametrize("seed", range(2))
@tuned(first_pairs=1)
def test_a_verdict_from_some_of_the_pairs_is_the_verdict_from_all(seed):
    random, seen = Random(seed), Counter()
    for _ in range(150):
        role = naive.random_party(random, "Q", 6)
        player = naive.mutated(random, role)
        result, expected = verify.conform(role.model(), player.model()), naive.conforms(role, player)
        assert result.holds == expected
        assert not result or (result.termination == "kept") == naive.conforms_fairly(role, player)
        seen[expected] += 1
    assert min(seen.values()) >= 30


def with_data(random, party, name):
    """The party without its marks, with some silent steps, and with guards on the value that it sends or gets."""
    lines = ["message a(n: int)", f"party {name}", f"initial {party.initial}"]
    lines += [f"final {state}" for state in range(len(party.kinds)) if party.final(state)]
    for number, (source, (peer, _, message), target) in enumerate(sorted(party.moves)):
        guard = random.choice(["", "", "", "[a.n > 0]", "[a.n <= 0]"]) if message == "a" else ""
        action = f"{peer}{'!' if party.leads(source) else '?'}{message} {guard}"
        if random.random() < 0.2:
            lines += [f"{source} -> t{number} : {action}", f"t{number} -> {target} : tau"]
            lines += [f"t{number} -> {random.randrange(len(party.kinds))} : tau"] * (random.random() < 0.3)
        else:
            lines.append(f"{source} -> {target} : {action}")
    return lines


@pytest.mark.parametrize("seed", range(2))
def test_with_silent_steps_and_guards_what_holds_can_always_finish(seed):
    def model(lines):
        return verify.parse("\n".join(lines), "gfsa")

    random, seen = Random(seed), Counter()
    while seen["holds"] < 25:
        party = naive.random_party(random, "Q", 3)
        if len(party.moves) < 2 or naive.broken_rule({"P": party, "Q": naive.mirror(party)}):
            continue
        role, partner = with_data(random, party, "P"), with_data(random, naive.mirror(party), "Q")
        player = random.choice([role[:-1], with_data(random, party, "P")])
        with suppress(verify.InputError):
            together = verify.interop(model(role), model(partner))
            seen[together.verdict] += 1
            assert not together or verify.terminates(model(role), model(partner))
            if together and verify.conform(model(role), model(player), fair=True):
                assert verify.terminates(model(player), model(partner)), (role, player, partner)
                seen["replaced"] += 1
    assert min(seen["fails"], seen["replaced"]) >= 3


GUARDS = {"": lambda p, q: True, "[p]": lambda p, q: p, "[not p]": lambda p, q: not p, "[q]": lambda p, q: q}
VALUES = list(product([False, True], repeat=2))


def sending(party):
    """The party in which leaders send and followers receive, as guards require."""
    moves = {(s, (peer, "?!"[party.leads(s)], message), t) for s, (peer, _, message), t in party.moves}
    return party._replace(moves=frozenset(moves))


def with_guards(random, party):
    return {move: random.choice(["", "", *GUARDS]) for move in sorted(party.moves)}


def guarded_model(party, guards, name):
    lines = ["condition p", "condition q", f"party {name}", "initial 0"]
    lines += [f"final {state}" for state in range(len(party.kinds)) if party.final(state)]
    lines += [f"{s} -> {t} : {''.join(action)} {guard}" for (s, action, t), guard in guards.items()]
    return verify.parse("\n".join(lines), "gfsa")


def under(values, party, guards):
    """What is left of the party for these values. A leader with no choice left has no transition, and so follows."""
    left = party._replace(moves=frozenset(move for move, guard in guards.items() if GUARDS[guard](*values)))
    return left._replace(kinds=tuple((leads and bool(left.steps(s)), f) for s, (leads, f) in enumerate(party.kinds)))


def test_with_guards_a_player_conforms_for_every_value_from_seed_0():
    random, seen = Random(0), Counter()
    for _ in range(160):
        role = sending(naive.random_party(random, "Q", 3))
        theirs = with_guards(random, role)
        own = {move: guard for move, guard in theirs.items() if random.random() < 0.8}
        result = verify.conform(guarded_model(role, theirs, "P"), guarded_model(role, own, "P"))
        cases = [(under(values, role, theirs), under(values, role, own)) for values in VALUES]
        if result and all(r.can_finish(s) for r, _ in cases for s in r.reached(0)):
            assert all(naive.conforms(*case) for case in cases), (theirs, own)
            assert result.termination != "kept" or all(naive.conforms_fairly(*case) for case in cases), (theirs, own)
            seen["changed"] += own != theirs and any(own.values())
        seen[result.verdict] += 1
    assert min(seen.values()) >= 3


def test_with_guards_parties_interoperate_for_every_value_from_seed_0():
    random, seen = Random(0), Counter()
    while seen.total() < 60:
        first = sending(naive.random_party(random, "Q", 3))
        parties = {"P": first, "Q": naive.mirror(first)}
        if len(first.moves) > 1 and not naive.broken_rule(parties):
            if random.random() < 0.3:
                parties["Q"] = sending(naive.mutated(random, parties["Q"], "P"))
            guards = {name: with_guards(random, party) for name, party in parties.items()}
            result = verify.interop(*(guarded_model(parties[name], guards[name], name) for name in parties))
            cases = ({name: under(values, parties[name], guards[name]) for name in parties} for values in VALUES)
            assert result.verdict in ("fails" if any(map(naive.broken_rule, cases)) else "holds", "unknown"), guards
            seen[result.verdict] += 1
    assert min(seen["holds"], seen["fails"]) >= 12
