"""Random nested protocols, and their projections run with a stack for each process and channels for each session.

Calls are unfolded as a run makes them, and the search is bounded. Graphs and machines are as in `protocols.py`.
"""

from itertools import count
from typing import NamedTuple

from tests.oracles.protocols import ROLES, has_run, projections


class Call(NamedTuple):
    """The message of an invitation. A caller that has no guest sends it to itself."""

    callee: int
    players: tuple


class Nest:
    """Protocol `n` is `P{n}`, with `given[n]` roles from its caller and `roles[n]` in all."""

    def __init__(self, random):
        self.random = random
        self.given = [3, *(random.choice([1, 2, 2, 2]) for _ in range(random.choice([1, 2])))]
        self.roles = [3, *(given + (given == 1 or random.random() < 0.3) for given in self.given[1:])]
        self.graphs, self.text = [], ""
        for number, (given, roles) in enumerate(zip(self.given, self.roles, strict=True)):
            self.edges, self.final, self.nodes = [], set(), count(1)
            body = self.block(roles, 0, random.randrange(roles), 4 if number == 0 else 3, may_choose=True)
            self.graphs.append((self.edges, self.final))
            declared = ", ".join(f"role {r}" for r in ROLES[:given]) + f"; new role {ROLES[given]}" * (roles > given)
            self.text += (
                f"{'nested' if number else 'global'} protocol P{number}({declared}) {{ rec X {{\n{body}\n}} }}\n"
            )
        self.machines = [projections(*each) for each in zip(self.graphs, self.roles, strict=True)]

    def block(self, roles, node, sender, size, *, may_choose):
        random = self.random
        if may_choose and random.random() < 0.6:
            branches = (self.block(roles, node, sender, size - 1, may_choose=False) for _ in range(2))
            return f"choice at {ROLES[sender]} {{ " + " } or { ".join(branches) + " }"
        if random.random() < 0.35:
            callee = random.randrange(1, len(self.given))
            message = Call(callee, tuple(random.sample(range(roles), self.given[callee])))
            receivers = [player for player in message.players if player != sender] or [sender]
            text = f"{ROLES[sender]} calls P{callee}({', '.join(ROLES[player] for player in message.players)}); "
        else:
            message, receivers = random.choice("ab"), [random.choice([r for r in range(roles) if r != sender])]
            text = f"{message}() from {ROLES[sender]} to {ROLES[receivers[0]]}; "
        goes_on = size > 1 and random.random() < 0.7
        loops = not goes_on and random.random() < 0.1
        for receiver in receivers:
            after = 0 if loops and receiver == receivers[-1] else next(self.nodes)
            self.edges.append((node, sender, receiver, repr(message), after))
            node = after
        if goes_on:
            sender = receivers[-1] if random.random() < 0.7 else random.randrange(roles)
            return text + self.block(roles, node, sender, size - 1, may_choose=size > 2)
        self.final.update([node] * (not loops))
        return text + "continue X;" * loops


class Frame(NamedTuple):
    """A session is its protocol, the session that called it, and which of that one's calls it is."""

    session: tuple
    role: int
    state: int = 0
    view: tuple = ()


def goes_wrong(nest, root, most):
    """Whether some session leaves its protocol, or all get stuck or stop too early, within `most` configurations."""
    pending = [(frozenset((Frame((root,), role),) for role in range(nest.roles[root])), frozenset(), frozenset())]
    seen = set(pending)
    for here in pending:
        stacks, left, queues = here
        frames = [*left, *(frame for stack in stacks for frame in stack)]
        following = list(steps(nest, *here))
        is_over = not queues and all(f.state in nest.machines[f.session[0]][f.role][1] for f in frames)
        if not (following or is_over):
            return True
        for session in {frame.session for frame in frames}:
            views = {frame.role: frame.view for frame in frames if frame.session == session}
            views = tuple(views.get(role, ()) for role in range(nest.roles[session[0]]))
            if not has_run(nest.graphs[session[0]], views, whole=is_over):
                return True
        for after in following if len(seen) < most else ():
            pending += [after] * (after not in seen)
            seen.add(after)
    return False


def steps(nest, stacks, left, queues):
    """A process may leave the sessions in which it is final, to take a step in the one below them."""
    for stack in sorted(stacks, key=repr):
        for depth in reversed(range(len(stack))):
            frame = stack[depth]
            transitions, final = nest.machines[frame.session[0]][frame.role]
            for _, sign, peer, message, target in (step for step in transitions if step[0] == frame.state):
                label = (frame.role, peer, message) if sign == "!" else (peer, frame.role, message)
                contents, channel = dict(queues), (frame.session, *label[:2])
                if sign == "?" and contents.get(channel, ())[:1] != (message,):
                    continue
                if peer != frame.role:
                    contents[channel] = (*contents.get(channel, ()), message) if sign == "!" else contents[channel][1:]
                moved = frame._replace(state=target, view=(*frame.view, label))
                own, created = entered(nest, moved, *label)
                yield (
                    stacks - {stack} | {(*stack[:depth], moved, *own), *created},
                    left | set(stack[depth + 1 :]),
                    frozenset(item for item in contents.items() if item[1]),
                )
            if frame.state not in final:
                break


def entered(nest, frame, caller, guest, message):
    """The frame that an invitation gives its process, and the processes that it creates."""
    if not isinstance(call := eval(message), Call):
        return (), ()
    guests = [player for player in call.players if player != caller] or [caller]
    if frame.role == caller and guest != guests[-1]:
        return (), ()
    session = (call.callee, frame.session, caller, message, frame.view.count((caller, guest, message)))
    own = [Frame(session, role) for role, player in enumerate(call.players) if player == frame.role]
    fresh = range(nest.given[call.callee], nest.roles[call.callee]) if frame.role == caller else ()
    return own, [(Frame(session, role),) for role in fresh]
