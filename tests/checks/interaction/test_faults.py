"""`--all` lists each distinct fault."""

from random import Random

import pytest

import verify


def kinds(result):
    return [(fault["kind"], fault["actions"]) for fault in result.faults]


@pytest.mark.parametrize("seed", range(20))
def test_every_reachable_dead_state_of_a_transition_system_is_listed(seed):
    random = Random(seed)
    steps = sorted({(random.randrange(5), f"a{n}", random.randrange(12)) for n in range(12)} | {(0, "a", 1)})
    text = f"des (0, {len(steps)}, 12)\n" + "".join(
        f"({source}, {label}, {target})\n" for source, label, target in steps
    )
    reached = {0}
    for _ in range(12):
        reached |= {target for source, _, target in steps if source in reached}
    dead = reached - {source for source, _, _ in steps}
    assert len(verify.deadlock(verify.parse(text, "aut"), all=True).faults) == len(dead)


def test_deadlocks_traps_and_loops():
    model = verify.parse("Start = ok.0 + a.(b.0) \\ {b} + c.Loop + d.Again; Loop = l.Loop; Again = m.Again + ok.0;")
    assert kinds(verify.deadlock(model, final="ok", all=True)) == [("deadlock", ["a"])]
    assert kinds(verify.terminates(model, final="ok", all=True)) == [("deadlock", ["a"]), ("trap", ["c"])]
    assert ("loop", ["d"]) in kinds(verify.terminates(model, final="ok", all=True, every_run=True))


def test_faults_that_merely_coincide_are_listed_once_each():
    def pair(n):
        sender = f"party S{n}\ninitial 0\nfinal 1\n0 -> 1 : R{n}!good\n0 -> 1 : tau\n"
        return sender + f"party R{n}\ninitial 0\nfinal 1\n0 -> 1 : S{n}?good\n"

    result = verify.deadlock(verify.parse("".join(map(pair, range(3))), "gfsa"), all=True)
    assert (len(result.faults), result.all_listed) == (3, True)


def test_a_fault_that_no_data_reaches_is_not_listed():
    text = """message m(v: int)
    party A\ninitial 0\nfinal 1\n0 -> 1 : !m [m.v > 0]
    party B\ninitial 0\nfinal 9\n0 -> 1 : ?m
    1 -> 2 : tau [m.v < 0]\n1 -> 3 : tau [m.v = 1]\n1 -> 4 : tau [m.v = 2]\n1 -> 9 : tau [m.v > 2]"""
    assert len(verify.deadlock(verify.parse(text, "gfsa"), all=True).faults) == 2


def test_a_system_without_faults_lists_none():
    assert verify.deadlock(verify.parse("Start = a.Start;"), all=True).faults == []
