"""Random diagrams, and their token game played straight from the rules on nested tuples, with no net."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count, product
from typing import NamedTuple
from xml.sax.saxutils import escape

import networkx as nx

MOST_TOKENS, MOST_MESSAGES, MOST_INSTANCES = 3, 3, 3
CONDITIONS = ("x < 1", "x > 1", "x == 1", "x >= 1", "x <= 1", "x != 1")
VALUES = (0, 1, 2)
ACTIVITIES = ("task", "subProcess")


class Marker(NamedTuple):
    """`kind` is `loop`, `sequential` or `parallel`. A loop with no `condition` goes on as it likes."""

    kind: str
    least: int
    most: "int | None"
    condition: str = ""

    def text(self):
        if self.kind == "loop":
            condition = f"<loopCondition>${{{escape(self.condition)}}}</loopCondition>" * bool(self.condition)
            attributes = ' testBefore="true"' * (not self.least) + f' loopMaximum="{self.most}"' * bool(self.most)
            return f"<standardLoopCharacteristics{attributes}>{condition}</standardLoopCharacteristics>"
        count = f"<loopCardinality>{self.most}</loopCardinality>" * (self.most is not None)
        tag, is_sequential = "multiInstanceLoopCharacteristics", str(self.kind == "sequential").lower()
        return f'<{tag} isSequential="{is_sequential}">{count}</{tag}>'


@dataclass(eq=False)
class Node:
    """`aside` nodes follow a timer that does not interrupt, and fires once. `undo` is the task that compensates it."""

    id: str
    tag: str
    trigger: str = ""
    body: list = field(default_factory=list)
    host: "Node | None" = None
    interrupts: bool = True
    aside: bool = False
    is_handler: bool = False
    default: "Flow | None" = None
    incoming: list = field(default_factory=list)
    outgoing: list = field(default_factory=list)
    boundaries: list = field(default_factory=list)
    sends: list = field(default_factory=list)
    receives: list = field(default_factory=list)
    pool: int = 0
    scope: "Node | None" = None
    marker: "Marker | None" = None
    undo: "Node | None" = None
    needs: int = 1
    makes: int = 1

    @property
    def leaving(self):
        return self.outgoing * self.makes

    @property
    def talks(self):
        return self.sends or self.receives

    def walk(self):
        yield self
        for node in self.body:
            yield from node.walk()


@dataclass(eq=False)
class Flow:
    id: str
    source: Node
    target: Node
    condition: str = ""


class Diagram:
    """Well-nested blocks, of which some are then spoilt, with messages between the pools."""

    def __init__(self, random):
        self.random, self.ids, self.messages = random, count(), []
        self.has_data, self.has_signals = random.random() < 0.1, random.random() < 0.15
        self.has_markers, self.has_compensation = self.has_data or random.random() < 0.25, random.random() < 0.25
        self.has_quantities = random.random() < 0.12
        self.pools = [self.node(None, "process") for _ in range(random.choice([1, 1, 2, 2, 2, 3]))]
        for number, pool in enumerate(self.pools):
            self.fill(pool, random.randint(1, 7 - 2 * (len(self.pools) > 1)), 0)
            for node in pool.walk():
                node.pool = number
        for _ in range(random.randint(1, 3) * (len(self.pools) > 1)):
            self.add_message()

    def node(self, scope, tag, trigger="", **more):
        node = Node(f"n{next(self.ids)}", tag, trigger, scope=scope, **more)
        if scope:
            scope.body.append(node)
        return node

    def connect(self, source, target):
        flow = Flow(f"f{next(self.ids)}", source, target)
        source.outgoing.append(flow)
        target.incoming.append(flow)
        return flow

    def end(self, scope, **more):
        return self.node(scope, "endEvent", self.random.choice([""] * 6 + ["terminate", "error"]), **more)

    def fill(self, scope, size, depth):
        last = self.block(scope, self.node(scope, "startEvent"), size, depth)
        if self.has_compensation and self.random.random() < (0.2 if depth else 0.8):
            self.connect(last, last := self.node(scope, "intermediateThrowEvent", "compensate"))
        self.connect(last, self.node(scope, "endEvent"))
        if self.random.random() < 0.12 + 0.15 * self.has_compensation:
            handler = self.node(scope, "subProcess", is_handler=True)
            start = self.node(handler, "startEvent", self.random.choice(["timer", "error"]))
            start.interrupts = start.trigger == "error" or self.random.random() < 0.5
            self.connect(start, task := self.node(handler, "task"))
            if self.has_compensation and start.interrupts:
                self.connect(task, task := self.node(handler, "intermediateThrowEvent", "compensate"))
            self.connect(task, self.node(handler, "endEvent"))
        inner = [node for node in scope.body if node.incoming and node.outgoing and not node.aside]
        if self.random.random() < 0.15 and inner:
            sources = [node for node in inner if node.tag != "eventBasedGateway"]
            self.connect(self.random.choice(sources), self.random.choice(inner))

    def adorn(self, scope, activity):
        random = self.random
        if self.has_markers and random.random() < 0.4:
            if self.has_data or random.random() < 0.35:
                condition = random.choice([*CONDITIONS, "x < 1 && x > 1", "x < 1 || x >= 1"]) * self.has_data
                activity.marker = Marker("loop", random.choice([0, 1]), random.choice([None, None, 2]), condition)
            else:
                count = random.choice([None, 0, 1, 2, 2, 2, 2, 3])
                activity.marker = Marker(random.choice(["sequential", "parallel"]), count or 0, count)
        if self.has_compensation and random.random() < (0.2 if activity.body else 0.5):
            activity.undo = self.node(scope, "task")
        if self.has_quantities and random.random() < 0.25:
            activity.needs, activity.makes = random.choice([(2, 1), (1, 2), (2, 2)])

    def block(self, scope, last, size, depth):
        random = self.random
        while size > 0:
            spent = random.randint(1, size)
            size -= spent
            kind = random.choice(["task", "gateways", "gateways", "loop", "race", "inner"]) if spent > 1 else "task"
            if kind == "gateways":
                tags = ["exclusiveGateway", "parallelGateway", "parallelGateway", "inclusiveGateway"]
                split = self.node(scope, random.choice(tags))
                join = self.node(scope, split.tag if random.random() < 0.85 else random.choice(tags))
                if self.has_quantities and split.tag == "parallelGateway":
                    join.tag, join.needs = "task", 2
                self.connect(last, split)
                for branch in range(random.choice([2, 2, 3])):
                    tail = self.block(scope, split, random.randint(0, spent // 2 + 1), depth)
                    self.connect(tail, self.end(scope) if branch and random.random() < 0.12 else join)
                self.decide(split)
                last = join
            elif kind == "loop":
                self.connect(last, merge := self.node(scope, "exclusiveGateway"))
                self.connect(self.block(scope, merge, spent - 1, depth), last := self.node(scope, "exclusiveGateway"))
                self.connect(last, merge)
            elif kind == "race":
                self.connect(last, gateway := self.node(scope, "eventBasedGateway"))
                last = self.node(scope, "exclusiveGateway")
                for trigger in ("message", random.choice(["message", "timer"])):
                    self.connect(gateway, event := self.node(scope, "intermediateCatchEvent", trigger))
                    self.connect(self.block(scope, event, spent // 3, depth), last)
            elif self.has_compensation and random.random() < 0.15:
                self.connect(last, last := self.node(scope, "intermediateThrowEvent", "compensate"))
            elif self.has_signals and random.random() < 0.5:
                tag = random.choice(["intermediateCatchEvent", "intermediateThrowEvent"])
                self.connect(last, last := self.node(scope, tag, "signal"))
            else:
                activity = self.node(scope, "subProcess" if kind == "inner" and depth < 2 else "task")
                if activity.tag == "subProcess":
                    self.fill(activity, spent - 1, depth + 1)
                self.adorn(scope, activity)
                self.connect(last, activity)
                last = self.guard(scope, activity) if random.random() < 0.2 + 0.5 * bool(activity.body) else activity
        return last

    def decide(self, split):
        if split.tag != "parallelGateway":
            for flow in split.outgoing if self.has_data else ():
                flow.condition = self.random.choice([*CONDITIONS, ""])
            if self.random.random() < 0.3:
                split.default = split.outgoing[-1]

    def guard(self, scope, activity):
        trigger = self.random.choice(["timer", "timer", "error", "message", *["signal"] * self.has_signals])
        aside = trigger == "timer" and self.random.random() < 0.5
        event = self.node(scope, "boundaryEvent", trigger, host=activity, interrupts=not aside, aside=aside)
        activity.boundaries.append(event)
        self.connect(event, task := self.node(scope, "task", aside=aside))
        if self.random.random() < (0.75 if aside else 0.4):
            self.connect(task, self.end(scope, aside=aside))
            return activity
        self.connect(task, merge := self.node(scope, "exclusiveGateway"))
        self.connect(activity, merge)
        return merge

    def add_message(self):
        first, second = self.random.sample(self.pools, 2)
        senders = [n for n in first.walk() if n.tag == "task" or (n.tag == "endEvent" and not n.trigger)]
        takers = [n for n in second.walk() if n.tag == "task" or n.trigger == "message"] + second.body[:1]
        senders += [node.undo for node in first.walk() if node.undo] * 3
        source, target = self.random.choice(senders), self.random.choice(takers)
        if not source.sends and not target.sends and not source.receives:
            self.messages.append(message := Flow(f"m{len(self.messages)}", source, target))
            source.sends.append(message)
            target.receives.append(message)

    def text(self):
        def lines(node):
            attributes = f' attachedToRef="{node.host.id}"' if node.host else ""
            attributes += ' cancelActivity="false" isInterrupting="false"' * (not node.interrupts)
            attributes += f' default="{node.default.id}"' if node.default else ""
            attributes += ' triggeredByEvent="true"' * node.is_handler
            attributes += f' startQuantity="{node.needs}" completionQuantity="{node.makes}"' * (node.tag in ACTIVITIES)
            if node.undo:
                yield f'<boundaryEvent id="{node.id}c" attachedToRef="{node.id}"><compensateEventDefinition/>'
                yield f'</boundaryEvent><association sourceRef="{node.id}c" targetRef="{node.undo.id}"/>'
            yield f'<{node.tag} id="{node.id}"{attributes}>{node.marker.text() if node.marker else ""}'
            if node.trigger == "timer":
                yield "<timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition>"
            elif node.trigger:
                yield f"<{node.trigger}EventDefinition{' signalRef=' + repr('s') if node.trigger == 'signal' else ''}/>"
            for inner in node.body:
                yield from lines(inner)
                for flow in inner.outgoing:
                    condition = f"<conditionExpression>${{{escape(flow.condition)}}}</conditionExpression>"
                    ends = f'sourceRef="{inner.id}" targetRef="{flow.target.id}"'
                    yield f'<sequenceFlow id="{flow.id}" {ends}>{condition * bool(flow.condition)}</sequenceFlow>'
            yield f"</{node.tag}>"

        flows = [
            f'<messageFlow id="{m.id}" sourceRef="{m.source.id}" targetRef="{m.target.id}"/>' for m in self.messages
        ]
        body = "\n".join(line for pool in self.pools for line in lines(pool))
        heading = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">'
        return f"{heading}\n<collaboration>{''.join(flows)}</collaboration>\n{body}\n</definitions>"


class Run(NamedTuple):
    """A running process or activity. `held` has flows, the nodes in which tokens wait, and other runs.

    The run of an activity with a marker has begun so many `rounds`, and holds a run for each that goes on. `done` has
    the activities that can be compensated, in the order in which they completed.
    """

    node: Node
    held: frozenset = frozenset()
    ended: frozenset = frozenset()
    ticked: frozenset = frozenset()
    x: int = 0
    rounds: "int | None" = None
    done: tuple = ()


@dataclass(frozen=True)
class Undoing:
    """The token in a compensation event, with the completions that are still to be undone."""

    node: Node
    left: tuple


class Move(NamedTuple):
    """A run becomes `after`, or ends if that is None and leaves `done`. `up` is what it asks of the runs around it."""

    after: "Run | None"
    node: Node
    sent: "Flow | None" = None
    taken: "Flow | None" = None
    up: str = ""
    changes: bool = False
    done: tuple = ()


def holds(condition, x):
    return eval(condition.replace("&&", "and").replace("||", "or"), {"x": x})


def noting(run, done):
    """Two completions of an activity stand for more if its handler has no message, so that loops stay finite."""
    if not done:
        return run
    done = (*run.done, *done)
    return run._replace(done=tuple(n for at, n in enumerate(done) if done[at:].count(n) <= 2 or n.undo.talks))


def leads_to(first, second):
    """Whether flows lead from the one activity to the other, or between the sub-processes around them."""

    def outwards(node):
        return [node, *outwards(node.scope)] if node.scope else []

    pending, goals = outwards(first), outwards(second)
    pending = [node for node in pending if node not in goals]
    for node in pending:
        for after in [*(flow.target for flow in node.outgoing), *node.boundaries]:
            if after in goals and after not in outwards(first):
                return True
            pending += [after] * (after not in pending and after not in goals)
    return first is second


def bag(items):
    return frozenset(zip(items, map(items.count, items), strict=True))


def items(held):
    return [item for item, times in held for _ in range(times)]


def swap(run, old=(), new=()):
    held = items(run.held)
    for item in old:
        held.remove(item)
    return run._replace(held=bag([*held, *new]))


class Game:
    """A state has each pool's runs, the pools that have not begun, the messages in transit, and whether one crashed."""

    def __init__(self, diagram, queues, most=1500):
        self.diagram, self.queues = diagram, queues
        self.nodes = [node for pool in diagram.pools for node in pool.walk()]
        self.is_thrown = any(node.trigger == "signal" and "Throw" in node.tag for node in self.nodes)
        self.values = VALUES if diagram.has_data else (0,)
        self.start = (frozenset(), frozenset(diagram.pools), (), False)
        self.graph, self.cut, self.ran = nx.DiGraph(), set(), set()
        self.graph.add_node(self.start)
        pending = [self.start]
        for number, state in enumerate(pending):
            if number >= most or self.is_too_full(state):
                self.cut.add(state)
                continue
            for node, after in self.steps(state):
                self.ran.add(node)
                pending += [after] * (after not in self.graph)
                self.graph.add_edge(state, after)

    def runs(self, held):
        for item in items(held):
            if isinstance(item, Run):
                yield item
                yield from self.runs(item.held)

    def is_too_full(self, state):
        crowded = any(times > MOST_TOKENS for run in self.runs(state[0]) for _, times in run.held)
        alike = Counter((run.node, run.rounds is None) for run in self.runs(state[0]))
        counts = [*alike.values(), *(run.done.count(node) for run in self.runs(state[0]) for node in run.done)]
        many = max(counts, default=0) > MOST_INSTANCES
        return crowded or many or len(state[2]) > MOST_MESSAGES

    def properties(self):
        """None where the search was cut short before it could tell."""
        runs = [run for state in self.graph for run in self.runs(state[0])]
        finished = {s for s in self.graph if not (s[0] or s[3]) and all(pool.body[0].receives for pool in s[1])}
        hopeful = {state for state in finished | self.cut if not state[3]}
        hopeful = set(nx.multi_source_dijkstra_path_length(self.graph.reverse(False), hopeful)) if hopeful else set()
        still = [state for state in finished - self.cut if not self.graph.out_degree(state)]
        faults = {
            "completes": len(hopeful) < len(self.graph),
            "safe": any(isinstance(f, Flow) and n > 1 and not f.target.aside for run in runs for f, n in run.held),
            "proper_completion": any(times > 1 for run in runs for _, times in run.ended),
            "no_lost_messages": any(state[2] for state in still),
        }
        verdicts = {name: "fails" if fault else None if self.cut else "holds" for name, fault in faults.items()}
        dead = any(n.tag in ACTIVITIES and self.ran.isdisjoint(n.walk()) for n in self.nodes)
        return {**verdicts, "no_dead_activities": "holds" if not dead else None if self.cut else "fails"}

    def steps(self, state):
        runs, unborn, mail, crashed = state
        moves = [(run, move, unborn) for run, _ in runs for move in self.moves(run, run.x)]
        for pool in self.diagram.pools:
            start = pool.body[0]
            for taken in start.receives or [None] * (pool in unborn):
                begun = Run(pool, bag(start.outgoing))
                moves.append((None, Move(begun, start, taken=taken, changes=True), unborn - {pool}))
        for run, move, waiting in moves:
            if move.taken and move.taken not in self.readable(mail, move.taken):
                continue
            rest = list(mail)
            if move.taken:
                rest.remove(move.taken)
            rest += [move.sent] * bool(move.sent)
            rest.sort(key=self.queue)
            others = items(runs)
            if run:
                others.remove(run)
            ends = move.after is None or move.up in ("error", "crash")
            for x in self.values if move.changes and not ends else [None]:
                own = [] if ends else [move.after if x is None else move.after._replace(x=x)]
                now = [*others, *own]
                if move.up == "signal":
                    now = [self.signalled(one) for one in now]
                yield move.node, (bag(now), waiting, tuple(rest), crashed or move.up in ("error", "crash"))

    def queue(self, message):
        pools = message.target.pool, message.source.pool
        return {"mailbox": pools[:1], "pairwise": pools, "unordered": (message.id,)}[self.queues]

    def readable(self, mail, message):
        return [waiting for waiting in mail if self.queue(waiting) == self.queue(message)][:1]

    def signalled(self, run):
        """Each event that waits for the signal fires. The thrower's token is held as a tuple of its node."""
        held = []
        for item in items(run.held):
            if isinstance(item, Run):
                event = next((b for b in item.node.boundaries if b.trigger == "signal"), None)
                held += event.outgoing if event else [self.signalled(item)]
            elif isinstance(item, tuple):
                held += item[0].outgoing
            elif isinstance(item, Flow) and item.target.trigger == "signal" and "Catch" in item.target.tag:
                held += item.target.outgoing
            else:
                held.append(item)
        return run._replace(held=bag(held))

    def moves(self, run, x):
        """Those of the inside of a process or sub-process."""
        held = items(run.held)
        if not held:
            yield Move(None, run.node, changes=True, done=run.done)
        for item in set(held):
            if isinstance(item, Run):
                yield from self.nested(run, item, x)
            elif isinstance(item, Flow):
                yield from self.arrivals(run, item, item.target, x)
            elif isinstance(item, Undoing):
                yield from self.undoing(run, item)
            elif item.tag == "eventBasedGateway":
                for flow in item.outgoing:
                    yield from self.arrivals(run, item, flow.target, x)
        for handler in (node for node in run.node.body if node.is_handler and held and "stopped" not in run.ticked):
            start = handler.body[0]
            if start not in run.ticked and (start.trigger == "timer" or not self.throws(run.node, inside=True)):
                yield Move(self.handled(run, handler), start)

    def undoing(self, run, token):
        """A completion is undone once all those are that came after it and depend on it."""
        if not token.left:
            yield Move(swap(run, [token], token.node.outgoing), token.node)
        for at, activity in enumerate(token.left):
            if not any(leads_to(activity, later) for later in token.left[at + 1 :]):
                after = swap(run, [token], [Undoing(token.node, token.left[:at] + token.left[at + 1 :])])
                yield from (move._replace(after=after) for move in self.task(activity.undo))

    def task(self, node):
        return [Move(None, node, *node.sends or [None], taken, changes=True) for taken in node.receives or [None]]

    def begun(self, node):
        return Run(node, bag(node.body[0].outgoing if node.body else []))

    def once(self, run, x):
        """The moves of one round of an activity. A handler of its own takes the place of those inside it."""
        for move in self.moves(run, x) if run.node.body else self.task(run.node):
            yield move._replace(done=(run.node,)) if run.node.undo and not move.after else move

    def repeated(self, run, x):
        node, going = run.node, items(run.held)
        kind, least, most, condition = node.marker
        for one in set(going):
            for move in self.once(one, x):
                after = swap(run, [one], [move.after] * bool(move.after))
                yield move._replace(after=noting(after, move.done), done=())
        answers = [holds(condition, x)] if condition else [True, False]
        if run.rounds < least or run.rounds == most:
            answers = [run.rounds < least]
        if True in answers and (kind == "parallel" or not going):
            yield Move(
                swap(run, new=[self.begun(node)])._replace(rounds=min(run.rounds + 1, most or 1)), node, changes=True
            )
        if False in answers and not going:
            yield Move(None, None, done=run.done)

    def handled(self, run, handler):
        start = handler.body[0]
        begun = Run(handler, bag(start.outgoing))
        if start.interrupts:
            held = bag([begun._replace(done=run.done)])
            return run._replace(held=held, ended=frozenset(), ticked=run.ticked | {"stopped"}, done=())
        return swap(run, new=[begun])._replace(ticked=run.ticked | {start})

    def handler(self, scope):
        return next((node for node in scope.body if node.is_handler and node.body[0].trigger == "error"), None)

    def throws(self, scope, inside=False):
        """Whether an error can leave the scope, or reach its event sub-process."""
        return (inside or not self.handler(scope)) and any(
            (node.tag == "endEvent" and node.trigger == "error")
            or (node.body and self.throws(node) and not any(b.trigger == "error" for b in node.boundaries))
            for node in scope.body
        )

    def erring(self, run, move):
        handler = self.handler(run.node)
        return move._replace(after=self.handled(run, handler), up="") if handler else move._replace(after=run)

    def nested(self, run, inner, x):
        node = inner.node
        for move in self.once(inner, x) if inner.rounds is None else self.repeated(inner, x):
            catcher = next((event for event in node.boundaries if event.trigger == "error"), None)
            if move.up == "error" and catcher:
                yield move._replace(after=swap(run, [inner], catcher.outgoing), up="")
            elif move.up == "error":
                yield self.erring(run, move)
            else:
                after = swap(run, [inner], [move.after] if move.after else node.leaving)
                yield move._replace(after=noting(after, move.done), done=())
        for event in node.boundaries:
            is_prompted = (event.trigger == "signal" and self.is_thrown) or (
                event.trigger == "error" and self.throws(node)
            )
            if event.aside and event not in inner.ticked:
                ticked = inner._replace(ticked=inner.ticked | {event})
                yield Move(swap(run, [inner], [ticked, *event.outgoing]), event)
            elif not (event.aside or is_prompted):
                for taken in event.receives or [None]:
                    after = swap(run, [inner], event.outgoing)
                    yield Move(after, event, taken=taken, changes=event.trigger == "message")

    def arrivals(self, run, token, node, x):
        held = items(run.held)
        if held.count(node) < node.needs - 1:
            yield Move(swap(run, [token], [node]), None)
            return
        run = swap(run, [node] * (node.needs - 1))
        if node.marker:
            yield Move(swap(run, [token], [Run(node, rounds=0)]), None)
        elif node.tag in ACTIVITIES and (node.body or node.boundaries):
            yield Move(swap(run, [token], [self.begun(node)]), node, changes=True)
        elif node.trigger == "compensate":
            yield Move(swap(run, [token], [Undoing(node, run.done)])._replace(done=()), node)
        elif node.tag == "endEvent":
            ended = [*items(run.ended), *[node] * (not node.aside)]
            after = swap(run, [token])._replace(ended=bag(ended) if ended.count(node) < 3 else run.ended)
            if node.trigger == "error":
                yield self.erring(run, Move(run, node, up="error"))
            else:
                yield Move(run._replace(held=frozenset()) if node.trigger else after, node, *node.sends)
        elif node.tag == "eventBasedGateway":
            yield Move(swap(run, [token], [node]), node)
        elif node.tag.endswith("Gateway"):
            full = [flow for flow in node.incoming if flow in held]
            if node.tag == "parallelGateway" and full != node.incoming:
                return
            if node.tag == "inclusiveGateway" and any(self.is_awaited(item, node, full) for item in held):
                return
            choices = self.choices(node, x)
            for flows in choices:
                yield Move(swap(run, [token] if node.tag == "exclusiveGateway" else full, flows), node)
            if not choices:
                yield Move(run, node, up="crash")
        elif node.trigger == "signal" and self.is_thrown:
            if "Throw" in node.tag:
                yield Move(swap(run, [token], [(node,)]), node, up="signal")
        else:
            for taken in node.receives or [None]:
                changes = node.tag == "task" or node.trigger == "message"
                after = noting(swap(run, [token], node.leaving), [node] * bool(node.undo))
                yield Move(after, node, *node.sends or [None], taken, changes=changes)

    def is_awaited(self, item, join, full):
        """Whether the token can reach an empty flow of the join, and no full one."""
        if item in join.incoming:
            return False
        pending = [item.node if isinstance(item, Run | Undoing) else item.target if isinstance(item, Flow) else item]
        reached = set()
        for node in pending:
            reached |= {flow for flow in node.outgoing if flow.target is join}
            onward = [*(flow.target for flow in node.outgoing), *node.boundaries]
            pending += [after for after in onward if after not in pending and after is not join]
        return bool(reached) and reached.isdisjoint(full)

    def choices(self, node, x):
        if node.tag == "parallelGateway":
            return [node.outgoing]
        flows, found = [flow for flow in node.outgoing if flow is not node.default], []
        options = [[holds(flow.condition, x)] if flow.condition else [True, False] for flow in flows]
        for answers in product(*options):
            true = [flow for flow, answer in zip(flows, answers, strict=True) if answer]
            true = true[:1] if node.tag == "exclusiveGateway" else true
            found += [true or [node.default]] * bool(true or node.default)
        return found
