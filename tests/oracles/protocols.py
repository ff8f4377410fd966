"""Progress, k-multiparty compatibility and realizability, straight from their definitions; and random inputs for them.

A machine is a list of `(source, sign, peer, message, target)` and a set of final states, and starts in state 0.
A protocol is a list of `(source, sender, receiver, message, target)` and a set of final nodes, and starts at node 0.
"""

from collections import defaultdict
from itertools import pairwise

ROLES = "ABCD"


class Search:
    """Every configuration within the bound, up to `most`. `cut` has those that lack a step."""

    def __init__(self, machines, queues, bound, start=None, most=3000):
        self.machines, self.queues, self.bound = machines, queues, bound
        start = start or ((0,) * len(machines), ())
        self.edges, self.cut, self.before = {start: []}, set(), defaultdict(list)
        pending = [start]
        for expanded, here in enumerate(pending):
            if expanded >= most:
                self.cut.add(here)
                continue
            for party, step, after in self.steps(here):
                if after is None:
                    self.cut.add(here)
                    continue
                self.edges[here].append((party, step, after))
                self.before[after].append(here)
                if after not in self.edges:
                    self.edges[after] = []
                    pending.append(after)

    def queue(self, sender, receiver, message):
        return {"mailbox": (receiver,), "pairwise": (receiver, sender), "unordered": (receiver, sender, message)}[
            self.queues
        ]

    def steps(self, configuration):
        states, contents = configuration[0], dict(configuration[1])
        for party, (steps, _) in enumerate(self.machines):
            for step in (step for step in steps if step[0] == states[party]):
                _, sign, peer, message, target = step
                after = dict(contents)
                if sign == "!":
                    queue = self.queue(party, peer, message)
                    after[queue] = (*after.get(queue, ()), (party, message))
                    if len(after[queue]) > self.bound:
                        yield party, step, None
                        continue
                elif sign == "?":
                    queue = self.queue(peer, party, message)
                    if after.get(queue, ())[:1] != ((peer, message),):
                        continue
                    after[queue] = after[queue][1:]
                moved = (*states[:party], target, *states[party + 1 :])
                yield party, step, (moved, tuple(sorted(item for item in after.items() if item[1])))

    def duties(self, configuration):
        """The queues to be read, and the parties to be served."""
        states, contents = configuration
        waiting = [
            party
            for party, (steps, final) in enumerate(self.machines)
            if states[party] not in final and any(step[:2] == (states[party], "?") for step in steps)
        ]
        return [*dict(contents), *waiting]

    def fulfilled(self, configuration):
        done = {party for party, _, _ in self.edges[configuration]}
        return done | {self.queue(s[2], party, s[3]) for party, s, _ in self.edges[configuration] if s[1] == "?"}

    def reaching(self, goals, allowed=lambda _source, _target: True):
        reached = set(goals)
        pending = list(reached)
        for here in pending:
            new = {source for source in self.before[here] if source not in reached and allowed(source, here)}
            reached |= new
            pending += new
        return reached

    def starves(self, hopeful):
        owed, done = defaultdict(set), defaultdict(set)
        for here in self.edges:
            for duty in self.duties(here):
                owed[duty].add(here)
            for duty in self.fulfilled(here):
                done[duty].add(here)
        return any(owed[duty] - self.reaching(done[duty] | hopeful) for duty in owed)

    def is_final(self, configuration):
        states, contents = configuration
        return not contents and all(state in final for state, (_, final) in zip(states, self.machines, strict=True))

    def deadlocks(self):
        return any(not self.edges[here] and here not in self.cut and not self.is_final(here) for here in self.edges)


def is_multiparty_compatible(machines, bound):
    """The paper's k-OBI, k-SIBI, k-exhaustivity and k-safety, for deterministic machines without mixed states."""
    search = Search(machines, "pairwise", bound, most=10**9)
    for party, (steps, _) in enumerate(machines):
        kinds = {(step[0], step[1]) for step in steps}
        if len({step[:4] for step in steps}) < len(steps) or len(kinds) > len({step[0] for step in steps}):
            return False
        sending = {here for here in search.edges if (here[0][party], "!") in kinds}
        able = {here for here in sending if party in search.fulfilled(here)}
        if any(who == party and after is None for here in able for who, _, after in search.steps(here)):
            return False
        if sending - search.reaching(able, lambda source, _, sending=sending: source in sending):
            return False
        for here in search.edges.keys() - sending:
            taken = [step for who, step, _ in search.edges[here] if who == party]
            for rival in (step for step in steps if taken and step[0] == taken[0][0] and step[2] != taken[0][2]):
                label = (rival[2], ("!", party, rival[3]))
                sends = [c for c, edges in search.edges.items() if any((who, s[1:4]) == label for who, s, _ in edges)]
                if rival in taken or here in search.reaching(sends):
                    return False
    return not search.starves(set())


def projections(protocol, roles):
    edges, final = protocol

    def project(role):
        def closed(nodes):
            more = {edge[4] for edge in edges if edge[0] in nodes and role not in edge[1:3]}
            return frozenset(nodes) if more <= set(nodes) else closed({*nodes, *more})

        subsets, steps = [closed({0})], []
        for number, subset in enumerate(subsets):
            for label in sorted({edge[1:4] for edge in edges if edge[0] in subset and role in edge[1:3]}):
                target = closed({edge[4] for edge in edges if edge[0] in subset and edge[1:4] == label})
                subsets += [target] * (target not in subsets)
                sign, peer = ("!", label[1]) if label[0] == role else ("?", label[0])
                steps.append((number, sign, peer, label[2], subsets.index(target)))
        return steps, {number for number, subset in enumerate(subsets) if subset & final}

    return [project(role) for role in range(roles)]


def has_run(protocol, views, *, whole):
    """Whether a path of the protocol begins with each role's view, or, if `whole`, consists of them and may end."""
    edges, final = protocol
    pending = [(0, views)]
    seen = set(pending)
    for node, rest in pending:
        if not any(rest) and (node in final or not whole):
            return True
        for edge in (edge for edge in edges if edge[0] == node):
            if all(rest[role][0] == edge[1:4] if rest[role] else not whole for role in edge[1:3]):
                after = (edge[4], tuple(view[1:] if role in edge[1:3] else view for role, view in enumerate(rest)))
                pending += [after] * (after not in seen)
                seen.add(after)
    return False


def departs(protocol, roles, length, most=4000):
    """Whether the projections leave the protocol, stop early or get stuck within so many steps."""
    search = Search(projections(protocol, roles), "pairwise", length, most=0)
    level = {((),) * roles: next(iter(search.edges))}
    for _ in range(length + 1):
        following = {}
        for views, here in level.items():
            steps = list(search.steps(here))
            if not has_run(protocol, views, whole=search.is_final(here)) or not (steps or search.is_final(here)):
                return True
            for party, (_, sign, peer, message, _), after in steps:
                label = (party, peer, message) if sign == "!" else (peer, party, message)
                following[(*views[:party], (*views[party], label), *views[party + 1 :])] = after
        level = dict(list(following.items())[:most])
    return False


def random_protocol(random, *, races=False):
    """A protocol and its number of roles. With `races`, several roles may send first."""
    roles, size = random.choice([2, 3, 3, 3, 4]), random.randint(3, 7)
    edges, informed = [], {0: 0}
    for node in range(size):
        chooser = informed.get(node, 0) if random.random() < 0.6 else random.randrange(roles)
        for _ in range(random.choice([1, 1, 2]) if node in informed else 0):
            sender = random.randrange(roles) if races and random.random() < 0.3 else chooser
            receiver = random.choice([role for role in range(roles) if role != sender])
            target = (
                random.randint(0, node) if random.random() < 0.15 else random.randint(node + 1, min(size, node + 3))
            )
            edges.append((node, sender, receiver, random.choice("abc"), target))
            informed[target] = receiver
    return (edges, {size} | {node for node in range(size) if races and random.random() < 0.1}), roles


def random_machines(random):
    """The projections of a protocol, often with a few changes: a silent step, a send made early, another message."""
    protocol, roles = random_protocol(random, races=random.random() < 0.3)
    machines = projections(protocol, roles)
    for _ in range(random.choice([0, 1, 1, 2, 3])):
        party = random.randrange(roles)
        steps = machines[party][0]
        if not steps:
            continue
        position, fresh = random.randrange(len(steps)), 1 + max(max(step[0], step[4]) for step in steps)
        source, sign, peer, message, target = steps[position]
        other = random.choice([role for role in range(roles) if role != party])
        match random.randrange(6):
            case 0:
                steps[position : position + 1] = [(source, "", None, "", fresh), (fresh, sign, peer, message, target)]
            case 1:
                steps[position] = (source, sign, peer, message, random.randrange(fresh))
            case 2:
                steps.append((source, random.choice("!?"), other, random.choice("abc"), random.randrange(fresh)))
            case 3:
                steps.append((source, sign, peer, message if random.random() < 0.5 else "d" * bool(sign), target))
            case _:
                for at, (first, second) in enumerate(pairwise(list(steps))):
                    if first[4] == second[0] and (first[1], second[1]) == ("?", "!"):
                        steps[at : at + 2] = [(first[0], *second[1:4], fresh), (fresh, *first[1:4], second[4])]
                        break
    return machines


def as_automata(machines):
    lines = []
    for party, (steps, final) in enumerate(machines):
        states = {0} | {step[0] for step in steps} | {step[4] for step in steps}
        lines += [f"party {ROLES[party]}", "initial 0", *(f"final {state}" for state in sorted(final & states))]
        lines += [f"{s} -> {t} : {f'{ROLES[peer]}{sign}{m}' if sign else 'tau'}" for s, sign, peer, m, t in steps]
    return "\n".join(lines)
