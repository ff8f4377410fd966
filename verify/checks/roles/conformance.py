"""Decides whether a player conforms to a role: it leads less and follows more.

This is the paper's Definition 8, repaired: what follows an added action is free but for races, where the paper's
clause would forbid adding one, and finality agrees both ways. Theorem 3.2 is false for completion, so a second, fair
relation says whether that is kept too. The cost is linear in the reachable pairs of states and their transitions.
"""

from dataclasses import replace

import numpy as np

from verify.checks.roles.pairs import Pairs, product_of
from verify.checks.roles.wording import MOST_PLACES, action_list, hollow, ill_formed, labels, places, state_places
from verify.kernels.graph import breadth_first, filtered, path_to
from verify.model.automaton import Transition
from verify.model.errors import InternalError, LimitReached, counted, too_many_states
from verify.model.lts import Flags, Ints
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness
from verify.semantics.polarity import Marked, label

ADVICE = Remark("A partner may leave open no way to finish but a dropped one. Check yours with 'verify interop'.")
RULES = {
    "leads-more": "it leads more",
    "follows-less": "it follows less",
    "race": "it has a race",
    "empty-lead": "it leads with no action",
    "mark": "one leads where the other follows",
    "finality": "they differ in finality",
    "cannot-finish": "it has no way to finish",
}


def check(role: Marked, player: Marked, *, fair: bool, max_states: int, names: tuple[str, str]) -> Verdict:
    """`names` are what the verdict calls the role and the player."""
    pairs = relate(role, player, max_states)
    if not pairs.related[0]:
        return _refuted(pairs, names)
    if races(player).any():
        return _racing(player, names)
    if fair and not pairs.fair[0]:
        return _unfair(pairs, names)
    kept = bool(pairs.fair[0])
    if kept and None in (*role.peers, *player.peers):
        claim = "a single partner that interoperates with the role also does with the player."
    elif kept:
        claim = "partners that interoperate with the role also do with the player."
    else:
        whom = "its one partner" if None in (*role.peers, *player.peers) else "its partners"
        claim = f"it brings no refusal or deadlock, but whether it can finish depends on {whom}."
    caveats = _dropped(pairs, _within(pairs, pairs.related)[0])
    if not kept:
        caveats.append(ADVICE)
    return Verdict(
        Outcome.HOLDS,
        f"{names[1]} conforms to {names[0]}: {claim}",
        caveats=tuple(dict.fromkeys([*caveats, *hollow([role, player])])),
        fields={"termination": "kept" if kept else "depends-on-partners"},
    )


def races(party: Marked) -> Flags:
    """The reachable follow states with several peers."""
    return party.ill_formed & ~party.leads & party.reachable


def relate(role: Marked, player: Marked, max_states: int) -> Pairs:
    """All the reachable pairs, or enough of them to settle both relations at the initial one."""
    if role.most_twins * player.most_twins > max_states:
        twins = f"{role.most_twins:,} by {player.most_twins:,} transitions with one action"
        raise LimitReached(f"{twins} make more than {max_states:,} pairs of states; raise --max-states to go on.")
    product, enough = product_of(role, player), tuning().first_pairs
    while True:
        product.explore_to(min(enough, max_states))
        pairs = Pairs(role, player, product)
        if not pairs.related[0] or (product.complete and product.states <= max_states):
            return pairs
        if enough == tuning().first_pairs and (guess := _namesakes(role, player, max_states)):
            return guess
        if product.states > max_states:
            raise too_many_states(max_states)
        enough *= 4


def _namesakes(role: Marked, player: Marked, max_states: int) -> Pairs | None:
    """Twins can make nearly all pairs reachable. Between two versions of a party, those of one name often suffice."""
    numbers = {name: number for number, name in enumerate(player.party.states)}
    roots = [(role.lts.initial, player.lts.initial)]
    roots += [(r, numbers[name]) for r, name in enumerate(role.party.states) if name in numbers]
    product = product_of(role, player, roots)
    count = product.states
    while product.expanded < count and product.states <= max_states:
        product.advance(max_states, count)
    pairs = Pairs(role, player, product, wary=True)
    return pairs if product.states <= max_states and pairs.related[0] and pairs.fair[0] else None


def _refuted(pairs: Pairs, names: tuple[str, str]) -> Verdict:
    path = pairs.refutation()
    end = int(pairs.lts.targets[path[-1]]) if path else 0
    r, p = int(pairs.roles[end]), int(pairs.players[end])
    kind, finding = _fault(pairs.role, r, pairs.player, p)
    findings = [finding]
    reason = "the role itself is ill-formed there" if pairs.role.ill_formed[r] else RULES[kind]
    if pairs.passes_twins(path):
        findings.append(Remark("The role has other ways to take these actions, and the player fits none of them."))
    expected, offered = pairs.role.leaving(r), pairs.player.leaving(p)
    unmatched = {
        "leads-more": {"player": action_list(_lacking(offered, expected))},
        "follows-less": {"role": action_list(_lacking(expected, offered))},
    }
    ends = {"role": pairs.role.name(r), "player": pairs.player.name(p)}
    witness = Witness(kind, _runs(pairs, path, names), tuple(findings))
    return nonconforming(names, reason, witness, ends, unmatched.get(kind, {}))


def nonconforming(names: tuple[str, str], reason: str, witness: Witness, at: object, unmatched: object) -> Verdict:
    fields = {"rule": witness.kind, "at": at, "unmatched": unmatched}
    return Verdict(Outcome.FAILS, f"{names[1]} does not conform to {names[0]}: {reason}.", witness, fields=fields)


def _racing(player: Marked, names: tuple[str, str]) -> Verdict:
    """A race that no pair meets lies behind an added action, so only the player has a run to it."""
    lts = replace(player.lts, name=f"The player {names[1]}")
    order, via = breadth_first(lts.offsets, lts.targets, [lts.initial])
    state = int(order[races(player)[order]][0])
    fault = ill_formed(player, state)
    assert fault
    run = Run.through(lts, path_to(lts.offsets, via, state), offers=lts.leaving(state))
    witness, at = Witness("race", (run,), (fault[1],)), {"player": player.name(state)}
    return nonconforming(names, "it has a race behind an action that it adds", witness, at, {})


def _fault(role: Marked, r: int, player: Marked, p: int) -> tuple[str, Remark]:
    """What is wrong with one pair, worked out afresh from the transitions as a check on the arrays."""
    expected, offered = role.leaving(r), player.leaving(p)
    theirs, own = f"the role in '{role.name(r)}'", f"The player in '{player.name(p)}'"
    both = state_places(role, r) + state_places(player, p)
    if fault := ill_formed(role, r):
        return fault[0], replace(fault[1], places=fault[1].places + state_places(player, p))
    if fault := ill_formed(player, p):
        return fault[0], replace(fault[1], places=state_places(role, r) + fault[1].places)
    extra, missing = _lacking(offered, expected), _lacking(expected, offered)
    if role.leads[r] != player.leads[p]:
        does, should = ("leads", "follows") if player.leads[p] else ("follows", "leads")
        own += f" {does}" + (f" with {labels(offered)}" if offered else " and has no action")
        theirs += f" {should}" + (f" with {labels(expected)}" if expected else " and has no action")
        return "mark", Remark(f"{own}, but {theirs}.", both)
    if role.leads[r] and extra:
        text = f"{own} may choose {labels(extra)}, which {theirs} never does, so a partner need not accept it."
        return "leads-more", Remark(text, state_places(role, r) + places(extra))
    if not role.leads[r] and missing:
        text = f"{own} lacks {labels(missing)}, which {theirs} accepts, so a partner may choose it."
        return "follows-less", Remark(text, places(missing) + state_places(player, p))
    if role.final[r] != player.final[p]:
        is_, is_not = ("is", "is not") if player.final[p] else ("is not", "is")
        return "finality", Remark(f"{own} {is_} final, but {theirs} {is_not}.", both)
    if role.can_finish[r] and not player.can_finish[p]:
        return "cannot-finish", Remark(f"{own} can reach no final state, but {theirs} can.", both)
    raise InternalError(f"the states {role.name(r)} and {player.name(p)} were refuted, but they are aligned")


def _lacking(steps: list[Transition], others: list[Transition]) -> list[Transition]:
    known = {label(step.action) for step in others}
    return [step for step in steps if label(step.action) not in known]


def _unfair(pairs: Pairs, names: tuple[str, str]) -> Verdict:
    """Some pair that is related but not fair drops a choice, or else all such pairs would be fair."""
    order, via, offsets, moves = _within(pairs, pairs.related & ~pairs.fair)
    path = moves[path_to(offsets, via, int(order[pairs.dropping[order]][0]))].tolist()
    why = Remark("From here the player cannot steer to where it has all of the role's choices, whatever its peers do.")
    witness = Witness("dropped-exit", _runs(pairs, path, names), (*_dropped(pairs, order), why))
    summary = f"{names[1]} does not conform fairly to {names[0]}: it drops a choice that a partner may need to finish."
    return Verdict(Outcome.FAILS, summary, witness, fields={"rule": witness.kind})


def _within(pairs: Pairs, inside: Flags) -> tuple[Ints, Ints, Ints, Ints]:
    """A breadth-first search that stays inside: its order and tree, its graph's offsets, and that graph's edges."""
    keep = inside[pairs.lts.targets]
    offsets, _, targets = filtered(pairs.lts.graph, keep)
    return (*breadth_first(offsets, targets, [0]), offsets, np.flatnonzero(keep).astype(np.int32))


def _dropped(pairs: Pairs, order: Ints) -> list[Remark]:
    role, lts = pairs.role, pairs.lts
    dropping = order[pairs.dropping[order]]
    remarks = []
    for pair in dropping[:MOST_PLACES].tolist():
        r, p = int(pairs.roles[pair]), int(pairs.players[pair])
        kept = {
            (lts.labels[t], pairs.roles[lts.targets[t]]) for t in lts.leaving(pair) if pairs.related[lts.targets[t]]
        }
        lost = [t for t in role.lts.leaving(r) if (role.lts.labels[t], role.lts.targets[t]) not in kept]
        steps = [role.transition(t) for t in lost]
        which = "the role's choice" if _lacking(steps, pairs.player.leaving(p)) else "one of the role's outcomes"
        text = f"In '{pairs.player.name(p)}' the player drops {which} of {labels(steps)}."
        remarks.append(Remark(text, places(steps) + state_places(pairs.player, p)))
    if len(dropping) > MOST_PLACES:
        remarks.append(Remark(f"It drops choices in {counted(len(dropping) - MOST_PLACES, 'more place')}."))
    return remarks


def _runs(pairs: Pairs, path: list[int], names: tuple[str, str]) -> tuple[Run, ...]:
    reached = np.array([0, *pairs.lts.targets[path].tolist()])
    actions = [pairs.lts.actions[number] for number in pairs.lts.labels[path].tolist()]
    runs = []
    sides = (("The role", pairs.role, pairs.roles), ("The player", pairs.player, pairs.players))
    for (title, party, local), name in zip(sides, names, strict=True):
        lts, states = replace(party.lts, name=f"{title} {name}"), local[reached].tolist()
        offsets, spelled, targets = (array.data for array in lts.graph)
        taken = [
            next(t for t in range(*offsets[s : s + 2]) if targets[t] == after and lts.actions[spelled[t]] == action)
            for s, action, after in zip(states, actions, states[1:], strict=False)
        ]
        runs.append(Run.through(lts, np.array(taken, np.int32), offers=lts.leaving(states[-1])))
    return tuple(runs)
