"""Lead and follow, straight from the definitions, on sets. An action is `(peer, direction, message)`."""

from itertools import product
from typing import NamedTuple

import verify


class Auto(NamedTuple):
    """States are numbered from 0. `kinds[s]` is `(leads, final)`."""

    kinds: tuple
    moves: frozenset
    initial: int = 0

    def leads(self, state):
        return self.kinds[state][0]

    def final(self, state):
        return self.kinds[state][1]

    def steps(self, state):
        return sorted((action, target) for source, action, target in self.moves if source == state)

    def actions(self, state):
        return {action for action, _ in self.steps(state)}

    def peers(self, state):
        return {peer for peer, _, _ in self.actions(state)}

    def well_formed(self, state):
        return bool(self.steps(state)) if self.leads(state) else len(self.peers(state)) <= 1

    def reached(self, state):
        return closure([state], lambda s: [target for _, target in self.steps(s)])

    def can_finish(self, state):
        return any(map(self.final, self.reached(state)))

    def text(self, name="P"):
        lines = [f"party {name}", f"initial {self.initial}"]
        for state, (leads, final) in enumerate(self.kinds):
            lines += [f"{'lead' if leads else 'follow'} {state}", *[f"final {state}"] * final]
        return "\n".join(lines + [f"{s} -> {t} : {''.join(action)}" for s, action, t in sorted(self.moves)])

    def model(self, name="P"):
        return verify.parse(self.text(name), "fsa", path=name)

    @classmethod
    def read(cls, text):
        (party,) = verify.parse(text, "fsa").content.parties
        number = {state: n for n, state in enumerate(party.states)}
        return cls(
            tuple((bool(party.leads[n]), state in party.final) for state, n in number.items()),
            frozenset(
                (number[t.source], (t.action.peer, str(t.action.direction), t.action.message), number[t.target])
                for t in party.transitions
            ),
            number[party.initial],
        )


def closure(starts, successors):
    found = list(starts)
    for each in found:
        found += [other for other in dict.fromkeys(successors(each)) if other not in found]
    return found


def greatest(pairs, keeps):
    while (kept := {pair for pair in pairs if keeps(pair, pairs)}) != pairs:
        pairs = kept
    return pairs


def answered(role, player):
    def clause_three(pair, pairs):
        r, p = pair
        return all(
            any(b == a and (r2, p2) in pairs for b, r2 in role.steps(r))
            for a, p2 in player.steps(p)
            if a in role.actions(r)
        )

    return clause_three


def relation(role, player):
    def aligned(r, p):
        expected, offered = role.actions(r), player.actions(p)
        return (
            role.kinds[r] == player.kinds[p]
            and (player.can_finish(p) or not role.can_finish(r))
            and player.well_formed(p)
            and (offered <= expected if role.leads(r) else offered >= expected)
        )

    every = product(range(len(role.kinds)), range(len(player.kinds)))
    return greatest({pair for pair in every if aligned(*pair)}, answered(role, player))


def race_free(party):
    return all(party.leads(state) or party.well_formed(state) for state in party.reached(party.initial))


def conforms(role, player):
    return race_free(player) and (role.initial, player.initial) in relation(role, player)


def conforms_fairly(role, player):
    def into(r, p, pairs):
        return [(a, r2) for a, r2 in role.steps(r) if any(b == a and (r2, p2) in pairs for b, p2 in player.steps(p))]

    related = relation(role, player)
    while True:
        x = set()
        while True:
            steer = {(r, p) for r, p in related if role.leads(r) and {a[0] for a, _ in into(r, p, x)} == role.peers(r)}
            y = greatest(related, lambda pair, y, steer=steer: pair in steer or into(*pair, y) == role.steps(pair[0]))
            if y == x:
                break
            x = y
        if (kept := greatest(x, answered(role, player))) == related:
            return race_free(player) and (role.initial, player.initial) in related
        related = kept


def complement(name, action):
    return name, "?" if action[1] == "!" else "!", action[2]


def broken_rule(parties):
    """None if the parties, by name, are interoperable; else `local` for rules 1 and 2, or `completion`."""
    names = list(parties)

    def successors(states):
        at = dict(zip(names, states, strict=True))
        for h in (h for h in names if parties[h].leads(at[h])):
            for action, target in parties[h].steps(at[h]):
                k = action[0]
                for answer, after in [] if parties[k].leads(at[k]) else parties[k].steps(at[k]):
                    if answer == complement(h, action):
                        yield tuple({**at, h: target, k: after}.values())

    def finished(states):
        return all(parties[name].final(state) for name, state in zip(names, states, strict=True))

    def fine(states):
        at = dict(zip(names, states, strict=True))
        leaders = [h for h in names if parties[h].leads(at[h])]

        def accepted(h, a):
            return a[0] not in leaders and complement(h, a) in parties[a[0]].actions(at[a[0]])

        def listens(k, h):
            return k not in leaders and parties[k].peers(at[k]) <= {h}

        return (
            all(parties[name].well_formed(at[name]) for name in names)
            and all(accepted(h, a) for h in leaders for a in parties[h].actions(at[h]) if listens(a[0], h))
            and (
                any(all(accepted(h, a) for a in parties[h].actions(at[h])) for h in leaders)
                or (not leaders and finished(states))
            )
        )

    reachable = closure([tuple(party.initial for party in parties.values())], successors)
    if not all(map(fine, reachable)):
        return "local"
    return None if all(any(map(finished, closure([states], successors))) for states in reachable) else "completion"


def random_action(random, peer):
    return peer, random.choice("!?"), random.choice("ab")


def random_party(random, peers="Q", states=4):
    """Well-formed, and often nondeterministic."""
    count, kinds, moves = random.randint(1, states), [], set()
    for state in range(count):
        leads, peer = random.random() < 0.5, random.choice(peers)
        kinds.append((leads, random.random() < 0.4))
        for _ in range(random.randint(leads, 3)):
            moves.add((state, random_action(random, random.choice(peers) if leads else peer), random.randrange(count)))
    return Auto(tuple(kinds), frozenset(moves))


def mutated(random, party, peers="Q"):
    """A small change that may or may not conform."""
    state, roll = random.randrange(len(party.kinds)), random.random()
    if roll < 0.45 and party.moves:
        return party._replace(moves=party.moves - {random.choice(sorted(party.moves))})
    if roll < 0.9:
        move = (state, random_action(random, random.choice(peers)), random.randrange(len(party.kinds)))
        return party._replace(moves=party.moves | {move})
    kind = (random.random() < 0.5, random.random() < 0.5)
    return party._replace(kinds=(*party.kinds[:state], kind, *party.kinds[state + 1 :]))


def mirror(party, peer="Q", name="P"):
    """The partner that follows where the party leads, and the reverse. The party has this one peer."""
    kinds = tuple((not leads and bool(party.steps(s)), final) for s, (leads, final) in enumerate(party.kinds))
    return Auto(kinds, frozenset((s, complement(name, a), t) for s, a, t in party.moves if a[0] == peer), party.initial)


def random_system(random, names="PQR"):
    """Often interoperable: a hub, and spokes that mostly mirror it or serve it from one state."""
    hub, spokes = names[0], names[1:]
    party = random_party(random, spokes)
    if len(spokes) == 1:
        return {hub: party, spokes: mirror(party, spokes, hub)}
    if random.random() < 0.2:
        return {name: random_party(random, names.replace(name, ""), 2) for name in names}
    # The hub follows the first spoke alone, and leads any of them.
    moves = {(s, a if party.leads(s) else (spokes[0], *a[1:]), t) for s, a, t in party.moves}
    moves = {(s, a, t if a[0] == spokes[0] else s) for s, a, t in moves}
    party = party._replace(moves=frozenset(moves))
    system = {hub: party, spokes[0]: mirror(party, spokes[0], hub)}
    for spoke in spokes[1:]:
        served = frozenset((0, complement(hub, a), 0) for _, a, _ in party.moves if a[0] == spoke)
        system[spoke] = Auto(((False, True),), served)
    return system
