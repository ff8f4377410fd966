"""Communicating parties straight from the definition, over tuples and concrete values, and random ones to try.

Every message has one field `x`, and senders keep it within `VALUES`, so that trying each value is exhaustive.
"""

from itertools import islice, product
from types import SimpleNamespace
from typing import NamedTuple

import networkx as nx

import verify

VALUES = range(3)


class Edge(NamedTuple):
    source: int
    target: int
    sign: str = ""
    peer: int = 0
    message: str = ""
    guard: str = ""


class Machine(NamedTuple):
    edges: list
    final: set


class Configuration(NamedTuple):
    """A state that is an edge means that its sender holds values which were refused."""

    states: tuple
    latest: tuple
    queues: tuple
    opaque: bool


class Sample(NamedTuple):
    machines: list
    data: bool = False

    def text(self):
        lines = [f"message {message}(x: int)" for message in "abc"] * self.data + ["condition Q"] * self.data
        for number, machine in enumerate(self.machines):
            lines += [f"party P{number}", "initial 0", *(f"final {state}" for state in sorted(machine.final))]
            for e in machine.edges:
                guard = e.guard
                if self.data and e.sign == "!":
                    guard = f"0 <= {e.message}.x and {e.message}.x <= {VALUES[-1]} and ({guard or 'true'})"
                action = f"P{e.peer}{e.sign}{e.message}" if e.sign else "tau"
                lines.append(f"{e.source} -> {e.target} : {action}" + f" [{guard}]" * bool(guard))
        return "\n".join(lines) + "\n"

    def model(self):
        return verify.parse(self.text(), "gfsa")


def random_sample(random, *, data=False, cycles=True, silent=True):
    """The projections of a random conversation, slightly disturbed: wholly random parties seldom get far."""
    count, states = random.choice([2, 2, 3]), random.randint(3, 5)
    machines = [Machine([], {states - 1}) for _ in range(count)]
    speakers = [random.sample(range(count), 2) for _ in range(states)]
    for source in range(states - 1):
        for branch, message in enumerate(random.sample("abc", random.choice([1, 1, 2]))):
            target = random.randrange(0 if cycles else source + 1, states) if branch else source + 1
            sender, receiver = speakers[source] if random.random() < 0.85 else random.sample(range(count), 2)
            for number, machine in enumerate(machines):
                if number in (sender, receiver):
                    sign, peer = ("!", receiver) if number == sender else ("?", sender)
                    machine.edges.append(Edge(source, target, sign, peer, message))
                elif silent:
                    machine.edges.append(Edge(source, target))
                else:
                    machine.edges.append(Edge(source, target, "?", receiver, message))
    for _ in range(random.choice([0, 0, 1, 2])):
        number = random.randrange(count)
        source = random.randrange(states - 1)
        target = random.randrange(0 if cycles else source + 1, states)
        peer = random.choice([other for other in range(count) if other != number])
        machines[number].edges.append(Edge(source, target, random.choice("!??"), peer, random.choice("abc")))
        if random.random() < 0.3:
            machines[number].final.add(source)
    return Sample([_guarded(random, machine) for machine in machines] if data else machines, data)


def concurrent_sample(random):
    """Up to five parties, each with its part of one conversation and perhaps a stray transition. Some start again."""
    count, repeats = random.randint(3, 5), random.random() < 0.4
    talks = [
        (*random.sample(range(count), 2), random.sample("abc", random.choice([1, 1, 2]))) for _ in range(count + 1)
    ]
    machines = []
    for party in range(count):
        own = [("!", r, m) if s == party else ("?", s, m) for s, r, m in talks if party in (s, r)] or [("", 0, [""])]
        last = 0 if repeats else len(own)
        edges = [
            Edge(i, i + 1 if i + 1 < len(own) else last, sign, peer, message)
            for i, (sign, peer, messages) in enumerate(own)
            for message in messages
        ]
        if random.random() < 0.3:
            peer = random.choice([other for other in range(count) if other != party])
            action = random.choice([(), (), ("?", peer, random.choice("abc")), ("!", peer, random.choice("abc"))])
            edges.append(Edge(random.randrange(len(own)), random.randrange(len(own) + 1), *action))
        if random.random() < 0.1:
            edges += [Edge(random.randrange(len(own)), 9), Edge(9, 9)]
        machines.append(Machine(edges, {last}))
    return Sample(machines)


def _guarded(random, machine):
    def unseen(message):
        graph = nx.DiGraph([(e.source, e.target) for e in machine.edges if e.message != message])
        graph.add_node(0)
        return nx.descendants(graph, 0) | {0}

    def atom(known):
        if not known or random.random() < 0.1:
            return random.choice(["Q", "not Q"])
        other = random.choice([*map(str, VALUES), *(f"{m}.x{random.choice(['', ' + 1'])}" for m in known)])
        return f"{random.choice(known)}.x {random.choice(['<', '<=', '==', '!=', '!=', '>=', '>='])} {other}"

    edges = []
    for e in machine.edges:
        known = [m for m in "abc" if m == e.message or e.source not in unseen(m)]
        sibling = [other for other in edges if other.source == e.source and other.guard]
        guard = ""
        if sibling and not any(other.sign for other in [*sibling, e]) and random.random() < 0.7:
            guard = "else"
        elif random.random() < (0.15 if e.sign == "?" else 0.4):
            guard = (
                atom(known) if random.random() < 0.7 else f"{atom(known)} {random.choice(['and', 'or'])} {atom(known)}"
            )
        edges.append(e._replace(guard=guard))
    if any(e.guard == "else" and o.sign and o.source == e.source for e in edges for o in edges):
        edges = [e._replace(guard="") if e.guard == "else" else e for e in edges]
    return Machine(edges, machine.final)


class Space:
    """A graph whose edges have `atoms`, `movers` and `sent`. `waiting` has the parties that a full queue holds back."""

    def __init__(self, sample, queues, bound, most=None):
        self.sample, self.machines, self.queues, self.bound = sample, sample.machines, queues, bound
        count = len(self.machines)
        start = ((0,) * count, ((),) * count, ((),) * 3 * count**2)
        self.initial = [Configuration(*start, opaque) for opaque in [False, True][: 1 + sample.data]]
        self.graph, self.waiting = nx.MultiDiGraph(), {}
        self.graph.add_nodes_from(pending := list(self.initial))
        for here in islice(pending, most):
            for there, atoms, movers, sent in self.steps(here):
                if there not in self.graph:
                    pending.append(there)
                self.graph.add_edge(here, there, atoms=atoms, movers=movers, sent=sent)

    def holds(self, here, party, edge, value=None):
        if edge.guard == "else":
            others = [e for e in self.machines[party].edges if e.source == edge.source and e.guard not in ("", "else")]
            return not any(self.holds(here, party, other) for other in others)
        known = dict(here.latest[party]) | ({edge.message: value} if edge.sign else {})
        return eval(edge.guard or "True", {"Q": here.opaque} | {m: SimpleNamespace(x=x) for m, x in known.items()})

    def moved(self, here, party, edge, value=None, state=None):
        states, latest = list(here.states), list(here.latest)
        states[party] = state or edge.target
        if state or (edge.sign and any(f"{edge.message}.x" in e.guard for e in self.machines[party].edges)):
            latest[party] = tuple(sorted((dict(latest[party]) | {edge.message: value}).items()))
        return here._replace(states=tuple(states), latest=tuple(latest))

    def leaving(self, here, party):
        return [edge for edge in self.machines[party].edges if edge.source == here.states[party]]

    def steps(self, here):
        for party, state in enumerate(here.states):
            if isinstance(state, Edge):
                yield from self.meetings(here, party, state, dict(here.latest[party])[state.message])
            for edge in self.leaving(here, party):
                if edge.sign == "!":
                    for value in VALUES if self.sample.data else [0]:
                        if self.holds(here, party, edge, value):
                            yield from (self.meetings if self.queues == "none" else self.push)(here, party, edge, value)
                elif edge.sign == "?":
                    yield from self.pop(here, party, edge)
                elif self.holds(here, party, edge):
                    yield self.moved(here, party, edge), set(), {party}, None

    def meetings(self, here, party, edge, value):
        offers = [e for e in self.leaving(here, edge.peer) if e[2:5] == ("?", party, edge.message)]
        accepting = [e for e in offers if self.holds(here, edge.peer, e, value)]
        for other in accepting:
            there = self.moved(self.moved(here, party, edge, value), edge.peer, other, value)
            yield there, {edge.message, f"?{edge.message}"}, {party, edge.peer}, (party, edge.peer, edge.message, value)
        if not accepting and here.states[party] != edge and any(f"{edge.message}.x" in e.guard for e in offers):
            yield self.moved(here, party, edge, value, state=edge), set(), {party}, None

    def queue(self, sender, receiver, message):
        pair = receiver * len(self.machines) + sender * (self.queues != "mailbox")
        return 3 * pair + ("abc".index(message) if self.queues == "unordered" else 0)

    def push(self, here, party, edge, value):
        queues, at = list(here.queues), self.queue(party, edge.peer, edge.message)
        if len(queues[at]) == self.bound:
            self.waiting.setdefault(here, set()).add(party)
            return
        queues[at] += ((party, edge.message, value),)
        there = self.moved(here, party, edge, value)._replace(queues=tuple(queues))
        yield there, {edge.message}, {party}, (party, edge.peer, edge.message, value)

    def pop(self, here, party, edge):
        queues, at = list(here.queues), self.queue(edge.peer, party, edge.message)
        if queues[at] and queues[at][0][:2] == (edge.peer, edge.message):
            (_, _, value), queues[at] = queues[at][0], queues[at][1:]
            if self.holds(here, party, edge, value):
                yield (
                    self.moved(here, party, edge, value)._replace(queues=tuple(queues)),
                    {f"?{edge.message}"},
                    {party},
                    None,
                )

    def is_final(self, here):
        return not any(here.queues) and all(s in m.final for s, m in zip(here.states, self.machines, strict=True))

    def has_ended(self, here):
        return not self.graph.out_degree(here) and here not in self.waiting

    def verdict(self, has_fault):
        return "fails" if has_fault else "unknown" if self.waiting else "holds"

    def deadlock(self):
        return self.verdict(any(self.has_ended(here) and not self.is_final(here) for here in self.graph))

    def terminates(self, every_run=False):
        goals = [here for here in self.graph if self.is_final(here) or here in self.waiting]
        hopeful = {here for layer in nx.bfs_layers(self.graph.reverse(copy=False), goals) for here in layer}
        return self.verdict(
            len(hopeful) < len(self.graph) or (every_run and not nx.is_directed_acyclic_graph(self.graph))
        )

    def after(self, states, sent=None):
        if sent:
            states = {there for _, there, label in self.graph.edges(states, "sent") if label == sent}
        pending = list(states := set(states))
        for here in pending:
            for _, there, label in self.graph.edges(here, "sent"):
                if label is None and there not in states:
                    states.add(there)
                    pending.append(there)
        return frozenset(states)


def shortest_difference(rendezvous, queued):
    """The number of sends in a shortest conversation that only queues allow, with its finishing counted as one."""
    layer = {(queued.after(queued.initial), rendezvous.after(rendezvous.initial))}
    seen, length = set(layer), 1
    while layer:
        following = set()
        for own, theirs in layer:
            if any(map(queued.is_final, own)) and not any(map(rendezvous.is_final, theirs)):
                return length
            for sent in {label for _, _, label in queued.graph.edges(own, "sent") if label}:
                following.add((queued.after(own, sent), rendezvous.after(theirs, sent)))
        if not all(theirs for _, theirs in following):
            return length
        layer, length = following - seen, length + 1
        seen |= layer
    return None


def random_formula(random, atoms, depth=3, unary="!XFGFG", binary=("&", "|", "->", "<->", "U", "W", "R")):
    if not depth or random.random() < 0.15:
        return random.choice(atoms)
    operator = random.choice(unary if random.random() < 0.55 else binary)
    return (
        operator,
        *(random_formula(random, atoms, depth - 1, unary, binary) for _ in range(1 + (operator in binary))),
    )


def spelled(formula):
    if isinstance(formula, str):
        return formula
    operator, *operands = formula
    return (
        f"({f' {operator} '.join(map(spelled, operands))})"
        if len(operands) > 1
        else f"{operator} {spelled(operands[0])}"
    )


def atoms_of(sample):
    edges = [(number, e) for number, machine in enumerate(sample.machines) for e in machine.edges]
    actions = sorted({prefix + e.message for _, e in edges if e.sign for prefix in ("", "?")})
    return [*actions, *actions, "final", "deadlock", *sorted({f"P{n}@{e.target}" for n, e in edges})[::2]]


def has_bad_run(space, formula, fair):
    """By the textbook tableau: a node guesses which temporal subformulas hold at the next position."""

    def parts(f):
        return [] if isinstance(f, str) else [f, *(part for operand in f[1:] for part in parts(operand))]

    temporal = list(dict.fromkeys(f for f in parts(formula) if f[0] in "XFGUWR"))

    def value(f, true, guess):
        if isinstance(f, str):
            return f in true
        a, b = value(f[1], true, guess), value(f[-1], true, guess) if len(f) > 2 else None
        later = f[0] in "XFGUWR" and guess[temporal.index(f)]
        meanings = {"!": not a, "&": a and b, "|": a or b, "->": not a or b, "<->": a == b, "X": later}
        meanings |= {"F": a or later, "G": a and later, "R": b and (a or later)}
        return bool(meanings.get(f[0], b or (a and later)))

    def is_settled(f, true, guess):
        """A promise must be kept some day, and a claim that something does not last must be borne out."""
        if f[0] in "FU":
            return not value(f, true, guess) or value(f[-1], true, guess)
        return f[0] == "X" or value(f, true, guess) or not value(f[2] if f[0] == "R" else f[1], true, guess)

    graph, conditions, roots, letters = nx.DiGraph(), {}, [], {}
    for here in space.graph:
        facts = {f"P{n}@{s.source if isinstance(s, Edge) else s}" for n, s in enumerate(here.states)}
        facts |= {"final"} if space.is_final(here) else {"deadlock"} if space.has_ended(here) else set()
        steps = [(there, step["atoms"], step["movers"]) for _, there, step in space.graph.edges(here, data=True)]
        able = space.waiting.get(here, set()).union(*(movers for _, _, movers in steps))
        for there, atoms, movers in [(here, set(), set())] if space.has_ended(here) else steps:
            true = frozenset(facts | atoms)
            for guess in product([False, True], repeat=len(temporal)):
                if (true, guess) not in letters:
                    now = tuple(value(f[1] if f[0] == "X" else f, true, guess) for f in temporal)
                    settled = [is_settled(f, true, guess) for f in temporal]
                    letters[true, guess] = now, settled, value(formula, true, guess)
                now, settled, satisfied = letters[true, guess]
                node = len(conditions)
                conditions[node] = settled + [n in movers or n not in able for n in range(len(here.states))] * fair
                graph.add_edges_from([((here, now), node), (node, (there, guess))])
                roots += [node] * (here in space.initial and not satisfied)
    reached = graph.subgraph(node for layer in nx.bfs_layers(graph, roots) for node in layer).copy()
    for component in nx.strongly_connected_components(reached):
        met = [conditions[node] for node in component if node in conditions]
        if len(component) > 1 and all(map(any, zip(*met, strict=True))):
            return True
    return False
