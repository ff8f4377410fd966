"""Mediation straight from its definition: every combination afresh, every interleaving, every value."""

from itertools import product

from verify.model.automaton import Direction
from verify.model.guards import ConditionName, Else, Field, Literal

DOMAINS = {"a": (0, 1, 2), "b": (False, True)}
"""The values of the field `v`. They cover every case that the guards of `random_protocols` can tell apart."""
DECLARATIONS = """
message a(v: int)
message b(v: bool)
condition Low = a.v < 1
condition High = a.v >= 2
condition Yes = b.v
condition No = not b.v
condition Both = a.v >= 1 and b.v
condition Luck
condition Unlucky = not Luck
condition Other = else
ack k for a
"""
_READS = {"Low": "a", "High": "a", "Yes": "b", "No": "b", "Both": "ab", "Luck": "", "Unlucky": "", "Other": ""}
MOCK = "mock"


class Unbounded(Exception):
    """The store outgrew what the oracle explores."""


def random_protocols(random, *, parties=2, loops=False, noise=1.0):
    """The text of parties that follow one script loosely: they swap, skip and add messages, and have choices."""
    script = [(message, random.randrange(parties)) for message in random.choices("aabbcdk", k=random.randint(2, 5))]
    return DECLARATIONS + "".join(_random_party(random, number, script, loops, noise) for number in range(parties))


def _random_party(random, number, script, loops, noise):
    actions = [
        ("!" if sender == number else "?") + message for message, sender in script if random.random() > 0.1 * noise
    ]
    if len(actions) > 1 and random.random() < 0.6:
        place = random.randrange(len(actions) - 1)
        actions[place : place + 2] = actions[place + 1], actions[place]
    if not actions or random.random() < 0.4 * noise:
        actions.insert(random.randint(0, len(actions)), random.choice(["tau", "?c", "?k", "?b", "?a"]))
    last = len(actions)
    lines = [f"party P{number}", "initial 0", f"final {last}" + f", {last - 1}" * (random.random() < 0.1)]
    steps = [(state, state + 1, action) for state, action in enumerate(actions)]
    for state in range(last):
        if random.random() < 0.3 * noise:
            back = loops and random.random() < 0.7
            target = random.randint(0, state) if back else random.randint(state + 1, min(last, state + 2))
            steps.append((state, target, random.choice([actions[state], actions[state], "tau", "!d", "?d"])))
    return "\n".join([*lines, *_decorated(random, steps, last, noise)]) + "\n"


def _decorated(random, steps, last, noise):
    """The steps' lines, with guards and needs that speak only of messages that the party is sure to have met."""
    certain = [set() for _ in range(last + 1)]
    for state in range(1, last + 1):
        certain[state] = set.intersection(*(certain[s] | {a[1:]} for s, t, a in steps if t == state and s < t))
    for source, target, action in steps:
        seen = certain[source] & set("abcdk")
        guards = [name for name, reads in _READS.items() if set(reads) <= seen | {action[1:]}]
        line = f"{source} -> {target} : {action}"
        line += f" [{random.choice(guards)}]" if random.random() < 0.45 * noise else ""
        line += f" needs {random.choice(sorted(seen))}" if seen and random.random() < 0.3 else ""
        yield line


def random_graphs(random, *, parties=2, loops=False):
    """The text of parties that follow no script, and are final in many states that they can leave."""
    text = DECLARATIONS
    for number in range(parties):
        size = random.randint(3, 5)
        ends = [(state, state + 1) for state in range(size)]
        for source in random.choices(range(size), k=random.randint(0, 2)):
            ends.append((source, random.randint(0 if loops else source + 1, size)))
        steps = [(*pair, random.choice(["tau", *["!a", "?a", "!b", "?b"] * 2, "!c", "?c", "?k"])) for pair in ends]
        final = [state for state in range(size + 1) if random.random() < (0.8 if state == size else 0.35)] or [size]
        text += f"party P{number}\ninitial 0\nfinal {', '.join(map(str, final))}\n"
        text += "".join(f"{line}\n" for line in _decorated(random, steps, size, 0.8))
    return text


def reachable(start, successors):
    found, pending = set(start), list(start)
    while pending:
        for after in successors(pending.pop()):
            if after not in found:
                found.add(after)
                pending.append(after)
    return found


def scenarios(party):
    """Each as the set of the positions of its transitions."""
    steps = party.transitions

    def leaving(state, among):
        return [n for n in among if steps[n].source == state]

    def states_from(start, among):
        return reachable(start, lambda state: [steps[n].target for n in leaving(state, among)])

    everything = range(len(steps))
    options = []
    for state in party.states:
        own = leaving(state, everything)
        on_cycle = state in states_from([steps[n].target for n in own], everything)
        options.append([own] if on_cycle or not own else [[n] for n in own])
    found = set()
    for picks in product(*options):
        picked = [n for pick in picks for n in pick]
        found.add(frozenset(n for n in picked if steps[n].source in states_from([party.initial], picked)))
    return found


def visible_traces(party, scenario):
    """Of a scenario without cycles: its sequences of visible steps, each with whether it can end there."""

    def extended(at):
        state, trace = at
        steps = (party.transitions[n] for n in scenario if party.transitions[n].source == state)
        return [(t.target, (*trace, (t.action, t.guard)) if t.action else trace) for t in steps]

    pairs = reachable([(party.initial, ())], extended)
    return frozenset((trace, any(s in party.final for s, t in pairs if t == trace)) for _, trace in pairs)


def message_of(step):
    return step.action and step.action.message


def is_receive(step):
    return bool(step.action) and step.action.direction is Direction.RECEIVE


def reads(step):
    return set(_READS[step.guard.name]) if step.guard else set()


class Interaction:
    """A state is the parties' states, the messages sent, and for each party what it has yet to read and last saw.

    With `luck` None there is no data: every value is None, and a guard fails only by reading a mock-up.
    """

    def __init__(self, parties, kept, adapter, evidence=(), luck=None):
        self.parties, self.adapter, self.evidence, self.luck = parties, adapter, evidence, luck
        self.steps = [[party.transitions[n] for n in sorted(own)] for party, own in zip(parties, kept, strict=True)]
        nothing = tuple(() for _ in parties)
        self.initial = (tuple(party.initial for party in parties), frozenset(), nothing, nothing)

    def is_final(self, state):
        return all(at in party.final for at, party in zip(state[0], self.parties, strict=True))

    def leaving(self, p, at):
        return [step for step in self.steps[p] if step.source == at]

    def needs(self, p, step):
        return reachable(step.needs, lambda m: [n for t in self.steps[p] if message_of(t) == m for n in t.needs])

    def may_mock(self, p, step):
        def silently(start):
            return reachable([start], lambda at: [t.target for t in self.leaving(p, at) if not t.action])

        message = message_of(step)
        following = [t for at in silently(step.target) for t in self.leaving(p, at)]
        return (
            step.source not in silently(self.parties[p].initial)
            and any(t.action for t in following)
            and message not in reads(step)
            and not any(message in self.needs(p, t) for t in following)
            and not any(message in reads(t) and message_of(t) != message for t in following)
        )

    def options(self, state):
        """Each party and step that the adapter allows, with where a received instance comes from."""
        states, sent, unread, seen = state
        real, acknowledgements, others = [], [], []
        for p, at in enumerate(states):
            mocked = {message for message, value in seen[p] if value == MOCK}
            stored = {message for message, _ in unread[p]}
            for step in self.leaving(p, at):
                message = message_of(step)
                if mocked & (reads(step) - {message}) or mocked & self.needs(p, step) - stored:
                    continue
                if not is_receive(step) or message in stored:
                    real.append((p, step, "real"))
                elif message == "k" and "a" in sent:
                    acknowledgements.append((p, step, "invented"))
                elif self.adapter == "mockup" and self.may_mock(p, step):
                    others.append((p, step, MOCK))
                elif self.adapter == "evidence" and message in self.evidence:
                    others.append((p, step, "invented"))
        return real if real or self.adapter == "forward" or self.is_final(state) else acknowledgements or others

    def successors(self, state):
        states, sent, unread, seen = state
        for p, step, origin in self.options(state):
            message, queues = message_of(step), [list(queue) for queue in unread]
            if origin == MOCK:
                values = [MOCK]
            elif is_receive(step) and origin == "real":
                queues[p].remove(oldest := next(entry for entry in queues[p] if entry[0] == message))
                values = [oldest[1]]
            else:
                values = self.domain(message)
            is_send = bool(step.action) and not is_receive(step)
            for value in values:
                if self.luck is not None and not self.holds(p, step, dict(seen[p]), value):
                    continue
                after = [
                    sorted(
                        [*queue, *[(message, value)] * (is_send and q != p and self.reads_ever(q, message))],
                        key=lambda e: e[0],
                    )
                    for q, queue in enumerate(queues)
                ]
                if any(len(queue) > 5 for queue in after):
                    raise Unbounded
                latest = tuple(sorted((dict(seen[p]) | {message: value}).items())) if message else seen[p]
                yield (
                    step,
                    (
                        (*states[:p], step.target, *states[p + 1 :]),
                        sent | {message} if is_send else sent,
                        tuple(map(tuple, after)),
                        (*seen[:p], latest, *seen[p + 1 :]),
                    ),
                )

    def reads_ever(self, p, message):
        return any(is_receive(step) and message_of(step) == message for step in self.steps[p])

    def domain(self, message):
        return [None] if self.luck is None else DOMAINS.get(message, [None])

    def holds(self, p, step, seen, value):
        data = seen | {message_of(step): value}
        if any(data[message] == MOCK for message in reads(step)):
            return False
        party = self.parties[p]

        def meaning(part):
            match part:
                case Literal(literal):
                    return literal
                case Field(message):
                    return data[message]
                case ConditionName("Luck"):
                    return self.luck
                case ConditionName(name):
                    return meaning(party.vocabulary.conditions[name].definition)
                case Else():
                    rivals = [t for t in party.leaving[step.source] if t.guard and t.guard.name != "Other"]
                    return not any(
                        self.holds(p, rival, seen, other)
                        for rival in rivals
                        for other in ([value] if rival.action == step.action else self.domain(message_of(rival)))
                    )
            left, right = meaning(part.operands[0]), meaning(part.operands[-1])
            return {"not": not left, "and": left and right, "<": left < right, ">=": left >= right}[part.operator]

        return not step.guard or meaning(step.guard)


def without_data(state):
    states, sent, unread, seen = state

    def blanked(lists):
        return tuple(tuple((m, MOCK if value == MOCK else None) for m, value in entries) for entries in lists)

    return states, sent, blanked(unread), blanked(seen)


def is_expected(parties, kept, expect):
    def users(message, receiving):
        steps = [(p, party.transitions[n]) for p, party in enumerate(parties) for n in kept[p]]
        return {p for p, step in steps if message_of(step) == message and is_receive(step) == receiving}

    return all(any(s != r for s in users(m, False) for r in users(m, True)) for m in expect)


class Rendezvous(Interaction):
    """A message is sent only if the one party that knows it is ready for it, and is then read at once."""

    def options(self, state):
        states, _, unread, _ = state
        allowed = super().options(state)
        if any(unread):
            return [option for option in allowed if is_receive(option[1])]

        def is_heard(p, message):
            def reading(steps):
                return any(is_receive(step) and message_of(step) == message for step in steps)

            readers = [q for q, party in enumerate(self.parties) if q != p and reading(party.transitions)]
            return len(readers) == 1 and reading(self.leaving(readers[0], states[readers[0]]))

        return [option for option in allowed if not option[1].action or is_heard(option[0], message_of(option[1]))]


def succeeds(parties, kept, adapter, evidence=(), expect=()):
    return works(Rendezvous, parties, kept, "forward", (), expect) or works(
        Interaction, parties, kept, adapter, evidence, expect
    )


def works(kind, parties, kept, adapter, evidence, expect):
    """No real run loses the chance to finish, and some real run finishes with the expected messages exchanged.

    That run must read a real message. Without cycles, it must be one that cannot go on.
    """
    control = kind(parties, kept, adapter, evidence)
    before = {}

    def noting(state):
        for _, after in control.successors(state):
            before.setdefault(after, []).append(state)
            yield after

    everywhere = reachable([control.initial], noting)
    hopeful = reachable(list(filter(control.is_final, everywhere)), lambda state: before.get(state, ()))
    wanted = frozenset([*product(expect, (False, True)), "a real message"])
    loops = any(
        step.source in reachable([step.target], lambda at, p=p: [t.target for t in control.leaving(p, at)])
        for p, steps in enumerate(control.steps)
        for step in steps
    )
    finishes = False
    for luck in (False, True):
        real = kind(parties, kept, adapter, evidence, luck)

        def onwards(at, real=real):
            for step, after in real.successors(at[0]):
                has_read = sum(map(len, after[2])) < sum(map(len, at[0][2]))
                yield after, at[1] - {(message_of(step), is_receive(step)), has_read and "a real message"}

        runs = reachable([(real.initial, wanted)], onwards)
        if any(without_data(state) not in hopeful for state, _ in runs):
            return False
        finishes |= any(
            real.is_final(state) and not owed and (loops or not real.options(state)) for state, owed in runs
        )
    return finishes


class WholeProtocols(Interaction):
    """The parties choose as they go, and a step may do what it may do in some scenario."""

    def __init__(self, parties, adapter, luck):
        super().__init__(parties, [range(len(party.transitions)) for party in parties], adapter, (), luck)
        self.alone = [[Interaction([party], [kept], adapter) for kept in scenarios(party)] for party in parties]

    def keeping(self, p, step):
        return [scenario for scenario in self.alone[p] if any(step is kept for kept in scenario.steps[0])]

    def needs(self, p, step):
        return set.intersection(*(scenario.needs(0, step) for scenario in self.keeping(p, step)))

    def may_mock(self, p, step):
        return any(scenario.may_mock(0, step) for scenario in self.keeping(p, step))

    def ends(self):
        """Whether some run finishes, and whether some run is stuck."""
        reached = reachable([self.initial], lambda state: [after for _, after in self.successors(state)])
        stuck = (state for state in reached if not (self.is_final(state) or any(self.successors(state))))
        return any(map(self.is_final, reached)), any(stuck)
