"""A Scribble protocol as a graph of interactions.

Each statement leads from one node to the next, and `do` is written out in place. The jumps that choices and loops
leave are then removed, and what they assign moves on to the interactions after them.

A call of a nested protocol is its invitations. The callee is either written out after them, or kept apart as a graph of
its own, which serves any recursion.
"""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise
from typing import NamedTuple

from verify.graphs.search import closure, explore
from verify.model.depth import deep
from verify.model.errors import InputError, LimitReached, counted, suggestion
from verify.model.guards import Expression, Sort, Update
from verify.model.protocol import Call, Edge, GlobalProtocol, Interaction
from verify.model.source import Span
from verify.notations.scribble import syntax
from verify.notations.scribble.modules import Modules
from verify.notations.scribble.refinements import Binding, Data, Scope, substituted
from verify.notations.scribble.syntax import Block, Declaration, Module, Name, Signature

_START, _END = 0, 1
_MOST_NODES = 1_000_000
_UNGUARDED = "this recursion is unguarded; send a message before it comes round"
_ONLY_APART = "only 'verify realizable' takes such a protocol"


class _Call(NamedTuple):
    protocol: Declaration
    roles: tuple[str, ...]
    arguments: tuple[Signature | Name, ...]


@dataclass(frozen=True)
class _Context:
    """What the names mean at one place. `calls` has those under way, each with the node to which it returns."""

    module: Module
    protocol: Declaration
    roles: Mapping[str, str]
    arguments: Mapping[str, Signature | Name]
    calls: Mapping[_Call, int]
    loops: Mapping[str, tuple[int, Sequence[Binding]]] = field(default_factory=dict)
    scope: Scope = field(default_factory=dict)

    def role(self, name: Name) -> str:
        if name.text not in self.roles:
            raise InputError(f"no role is named '{name.text}'{suggestion(name.text, self.roles)}", name.at)
        return self.roles[name.text]

    def message(self, given: Signature | Name) -> Signature | Name:
        """With the protocol's parameters filled in."""
        if isinstance(given, Name):
            return self.arguments.get(given.text, given)
        types = {name: each.text for name, each in self.arguments.items() if isinstance(each, Name)}
        return replace(given, payloads=tuple(replace(p, type=types.get(p.type, p.type)) for p in given.payloads))


class _Session(NamedTuple):
    """A protocol that is begun by invitations, with its parameters."""

    module: Module
    protocol: Declaration
    arguments: tuple[Signature | Name, ...]


class _Invited(NamedTuple):
    session: _Session
    caller: str
    players: Mapping[str, str]
    invitations: Sequence[Interaction]
    at: Span

    @property
    def is_silent(self) -> bool:
        return not self.session.protocol.fresh and [*self.players.values()] == [self.caller]


def written_out(module: Module, declaration: Declaration, max_states: int) -> GlobalProtocol:
    """One graph for the protocol and all that it calls."""
    with deep():
        session = _Session(module, declaration, declaration.parameters)
        return _Translation(session, Modules(module), max_states, is_apart=False).protocol()


def apart(module: Module, declarations: Sequence[Declaration], max_states: int) -> list[GlobalProtocol]:
    """A graph for each of the protocols, whose `calls` lead to those of the nested ones."""
    modules, roots = Modules(module), [_Session(module, each, each.parameters) for each in declarations]
    protocols: dict[_Session, GlobalProtocol] = {}
    invited: list[tuple[dict[Interaction, Call], _Invited]] = []
    openings: dict[_Session, list[_Invited]] = {}
    """The calls with which each may begin, and that send no invitation."""

    def callees(session: _Session) -> Iterator[_Session]:
        translation, calls = _Translation(session, modules, max_states, is_apart=True), dict[Interaction, Call]()
        protocols[session] = replace(translation.protocol(), calls=calls)
        first = {edge.interaction for edge in protocols[session].leaving[protocols[session].initial]}
        openings[session] = [each for each in translation.invited if each.is_silent and each.invitations[0] in first]
        invited.extend((calls, each) for each in translation.invited)
        return (each.session for each in translation.invited)

    with deep():
        closure(roots, callees)
    for session, opening in openings.items():
        for each in opening:
            if session in closure([each.session], lambda other: (call.session for call in openings[other])):
                raise InputError(_UNGUARDED, each.at)
    for calls, each in reversed(invited):
        call = Call(protocols[each.session], each.caller, each.players, each.invitations, each.at)
        calls |= dict.fromkeys(call.invitations, call)
    return [protocols[root] for root in roots]


class _Translation:
    def __init__(self, session: _Session, modules: Modules, max_states: int, *, is_apart: bool) -> None:
        module = self.module = session.module
        self.session, self.modules, self.most, self.is_apart = session, modules, min(max_states, _MOST_NODES), is_apart
        self.roles = {role.text: role.at for role in (*session.protocol.roles, *session.protocol.fresh)}
        self.invited: list[_Invited] = []
        self.creations: list[tuple[int, int, syntax.Do]] = []
        """The nodes before and after the invitations of each call that is written out and creates roles."""
        self.subjects: dict[tuple[_Session, tuple[str, ...]], str] = {}
        """The message that invites to each session with these players."""
        self.leaving: list[list[Edge]] = [[], []]
        self.entries: dict[tuple[_Call, int], int] = {}
        self.starts: dict[Span, list[int]] = {}
        """The nodes at which the copies of each statement start."""
        self.choices: list[tuple[int, str, syntax.Choice]] = []
        self.invariants: list[Span] = []
        written = [each for protocol in module.scopes for each in syntax.statements(protocol.body)]
        labels = Counter(message.label.text for each in written for message in _signatures(each))
        self.labels = set(labels)
        has_variables = any(isinstance(each, syntax.Recursion) and each.variables for each in written)
        self.lasting = set() if has_variables or module.imports else {name for name in labels if labels[name] == 1}
        """The messages whose fields are not overwritten while their variables are in scope."""
        self.data = Data(is_refined=module.is_refined, has_lengths=module.has_lengths)

    def protocol(self) -> GlobalProtocol:
        _, declaration, arguments = self.session
        self._enter(_Call(declaration, tuple(self.roles), arguments), self.module, {}, _START, _END, None)
        self._require_few_roles()
        self._require_guarded()
        self._require_reachable()
        self._require_choosers()
        graph = explore([self._settled(_START)], self._successors, self.most, self._excess)
        edges = [
            replace(e, source=source, target=target) for source, row in enumerate(graph.edges) for e, target in row
        ]
        final = frozenset(number for number, node in enumerate(graph.nodes) if _END in closure([node], self._jumps))
        notes = []
        if self.module.annotations:
            notes.append(f"Annotations in quotes, as at {self.module.annotations[0]}, are comments.")
        if self.invariants:
            notes.append(f"The refinement of a loop's variable, as at {self.invariants[0]}, limits no message.")
        if self.subjects and not self.is_apart:
            notes.append("The messages of a nested protocol share the queues of the protocol that calls it.")
        name = declaration.name
        return GlobalProtocol(name.text, self.roles, 0, final, edges, self.data.vocabulary, tuple(notes), name.at)

    @property
    def _excess(self) -> str:
        way = "raise --max-states to go on" if self.most < _MOST_NODES else "check the protocols that it calls alone"
        return f"with each 'do' written out, the protocol has over {self.most:,} places; {way}."

    def _node(self) -> int:
        if len(self.leaving) > self.most:
            raise LimitReached(self._excess)
        self.leaving.append([])
        return len(self.leaving) - 1

    def _jump(self, source: int, target: int, at: Span | None, updates: Sequence[Update] = ()) -> int:
        self.leaving[source].append(Edge(source, target, None, updates=tuple(updates), at=at))
        return target

    def _enter(
        self, call: _Call, module: Module, calls: Mapping[_Call, int], start: int, end: int, at: Span | None
    ) -> None:
        if calls.get(call, end) != end:
            problem = f"{call.protocol.name.text} calls itself and then goes on, which is not supported"
            way = _ONLY_APART if module.has_sessions else "make this 'do' the last thing that happens"
            raise InputError(f"{problem}; {way}", at)
        if (call, end) not in self.entries:
            self.entries[call, end] = self._node()
            roles = dict(
                zip((role.text for role in (*call.protocol.roles, *call.protocol.fresh)), call.roles, strict=True)
            )
            arguments = dict(zip((name.text for name in call.protocol.parameters), call.arguments, strict=True))
            context = _Context(module, call.protocol, roles, arguments, {**calls, call: end})
            self._block(call.protocol.body, context, self.entries[call, end], end)
        self._jump(start, self.entries[call, end], at)

    def _block(self, block: Block, context: _Context, start: int, end: int) -> None:
        if not block:
            self._jump(start, end, None)
        for position, statement in enumerate(block, 1):
            self.starts.setdefault(statement.at, []).append(start)
            after = end if position == len(block) else self._node()
            match statement:
                case syntax.Transfer():
                    context = self._transfer(statement, context, start, after)
                case syntax.Choice():
                    self.choices.append((start, context.role(statement.chooser), statement))
                    for branch in statement.branches:
                        self._block(branch, context, self._jump(start, self._node(), None), after)
                case syntax.Recursion():
                    self._recursion(statement, context, start, after)
                case syntax.Continue():
                    self._continue(statement, context, start)
                case syntax.Do():
                    self._do(statement, context, start, after)
            start = after

    def _transfer(self, transfer: syntax.Transfer, context: _Context, start: int, end: int) -> _Context:
        """A message to several roles goes to one after the other."""
        message, sender = context.message(transfer.message), context.role(transfer.sender)
        label, payloads = (message.text, ()) if isinstance(message, Name) else (message.label.text, message.payloads)
        is_only = label in self.lasting and message == transfer.message and len(transfer.receivers) == 1
        for position, receiver in enumerate(transfer.receivers, 1):
            interaction = Interaction(sender, context.role(receiver), label, self.data.parameters(label, payloads))
            if interaction.receiver == sender:
                raise InputError(f"{receiver.text} sends {label} to itself; a message needs two roles", receiver.at)
            if position == 1:
                guard, updates, scope = self.data.sent(
                    interaction, payloads, context.scope, transfer.at, is_only=is_only
                )
            else:
                guard = self.data.copied(interaction, payloads, scope)
            after = end if position == len(transfer.receivers) else self._node()
            self.leaving[start].append(Edge(start, after, interaction, guard, updates, transfer.at))
            start = after
        return context if scope is context.scope else replace(context, scope=scope)

    def _recursion(self, loop: syntax.Recursion, context: _Context, start: int, end: int) -> None:
        bindings = {v.name.text: self.data.looping(v, frozenset(map(context.role, v.roles))) for v in loop.variables}
        updates = [
            u for v in loop.variables for u in self.data.assigned(bindings[v.name.text], v.initial, context.scope)
        ]
        head, scope = self._jump(start, self._node(), None, updates), {**context.scope, **bindings}
        for variable in loop.variables:
            if (own := variable.payload.variable) and (refinement := variable.payload.refinement):
                self.data.value(
                    refinement, scope | {own.text: scope[variable.name.text]}, "", Sort.BOOL, "a refinement"
                )
                self.invariants.append(own.at)
        loops = {**context.loops, loop.label: (head, list(bindings.values()))}
        self._block(loop.body, replace(context, loops=loops, scope=scope), head, end)

    def _continue(self, jump: syntax.Continue, context: _Context, start: int) -> None:
        if jump.label not in context.loops:
            problem = f"no 'rec' around this is named '{jump.label}'{suggestion(jump.label, context.loops)}"
            raise InputError(problem, jump.at)
        head, bindings = context.loops[jump.label]
        if len(jump.values) != len(bindings):
            wanted, given = counted(len(bindings), "variable"), counted(len(jump.values), "value")
            raise InputError(f"{jump.label} has {wanted}, but this gives {given}", jump.at)
        pairs = zip(bindings, jump.values, strict=True)
        self._jump(
            start, head, jump.at, [u for each, value in pairs for u in self.data.assigned(each, value, context.scope)]
        )

    def _do(self, call: syntax.Do, context: _Context, start: int, end: int) -> None:
        module, protocol = self.modules.called(call, context.module, context.protocol)
        for noun, wanted, given in (
            ("role", protocol.roles, call.roles),
            ("parameter", protocol.parameters, call.arguments),
        ):
            if len(wanted) != len(given):
                raise InputError(
                    f"{call.protocol} has {counted(len(wanted), noun)}, but this gives {len(given)}", call.at
                )
        if module.is_refined and module is not self.module:
            raise InputError(
                f"refinements in an imported module are not supported; move {protocol.name.text} here", call.at
            )
        called = _Call(protocol, tuple(map(context.role, call.roles)), tuple(map(context.message, call.arguments)))
        if not (call.caller or context.module.has_sessions):
            return self._enter(called, module, context.calls, start, end, call.at)
        session, caller = _Session(module, protocol, called.arguments), context.role(call.caller or call.roles[0])
        guests = [role for role in called.roles if role != caller]
        if self.is_apart:
            # A call that invites nobody is still a step of the caller. It goes to a role that stands for the session.
            guests = guests or [f"{protocol.name.text} of {caller}"]
            self.roles.setdefault(guests[0], call.at)
            invitations = self._invite(session, called.roles, caller, guests, (start, end), call.at)
            players = dict(zip((role.text for role in protocol.roles), called.roles, strict=True))
            return self.invited.append(_Invited(session, caller, players, invitations, call.at))
        if protocol.fresh and any(outer.protocol is protocol for outer in context.calls):
            raise _without_bound(call)
        fresh = [_unused(role.text, self.roles) for role in protocol.fresh]
        self.roles |= {name: role.at for name, role in zip(fresh, protocol.fresh, strict=True)}
        body = self._node() if guests or fresh else start
        self.creations += [(start, body, call)] * bool(fresh)
        self._invite(session, called.roles, caller, [*guests, *fresh], (start, body), call.at)
        return self._enter(called._replace(roles=(*called.roles, *fresh)), module, context.calls, body, end, call.at)

    def _invite(
        self,
        session: _Session,
        players: tuple[str, ...],
        caller: str,
        guests: Sequence[str],
        between: tuple[int, int],
        at: Span,
    ) -> list[Interaction]:
        """An invitation names the protocol and its players, as in `Pay_Shop_Bank`."""
        if (session, players) not in self.subjects:
            self.subjects[session, players] = _unused("_".join((session.protocol.name.text, *players)), self.labels)
            self.labels.add(self.subjects[session, players])
        invitations = [Interaction(caller, guest, self.subjects[session, players]) for guest in guests]
        nodes = [between[0], *(self._node() for _ in guests[1:]), between[1]]
        for invitation, (source, target) in zip(invitations, pairwise(nodes), strict=False):
            self.leaving[source].append(Edge(source, target, invitation, at=at))
        return invitations

    def _require_few_roles(self) -> None:
        for before, after, call in self.creations:
            if before in closure([after], lambda node: (edge.target for edge in self.leaving[node])):
                raise _without_bound(call)

    def _jumps(self, node: int) -> Iterator[int]:
        return (edge.target for edge in self.leaving[node] if not edge.interaction)

    def _settled(self, node: int) -> int:
        """Where control is once it has made the jumps that leave it no choice and change nothing."""
        while len(edges := self.leaving[node]) == 1 and not (edges[0].interaction or edges[0].updates):
            node = edges[0].target
        return node

    def _successors(self, node: int) -> Iterator[tuple[Edge, int]]:
        return ((edge, self._settled(edge.target)) for edge in self._next(node))

    def _next(self, node: int) -> Iterator[Edge]:
        """The interactions that can come first from this node, with the updates on the way to each."""

        def steps(place: tuple[int, tuple[Update, ...]]) -> Iterator[tuple[int, tuple[Update, ...]]]:
            return ((e.target, _after(place[1], e).updates) for e in self.leaving[place[0]] if not e.interaction)

        places = closure([(node, tuple[Update, ...]())], steps)
        return (_after(updates, edge) for here, updates in places for edge in self.leaving[here] if edge.interaction)

    def _require_guarded(self) -> None:
        for edge in (edge for edges in self.leaving for edge in edges if edge.at and not edge.interaction):
            if edge.source in closure([edge.target], self._jumps):
                raise InputError(_UNGUARDED, edge.at)

    def _require_reachable(self) -> None:
        reached = closure([_START], lambda node: (edge.target for edge in self.leaving[node]))
        for at, nodes in self.starts.items():
            if not any(node in reached for node in nodes):
                raise InputError("this is never reached, since what comes before it never ends; move it up", at)

    def _require_choosers(self) -> None:
        for node, chooser, choice in self.choices:
            for edge in self._next(node) if choice.branches[1:] else ():
                if edge.interaction and edge.interaction.sender != chooser:
                    problem = f"{chooser} makes the choice at {choice.at}, so it must send each branch's first message"
                    raise InputError(f"{problem}, but {edge.interaction.sender} sends this one", edge.at)


def _unused(name: str, taken: Container[str]) -> str:
    return next(each for each in chain([name], (f"{name}_{number}" for number in count(2))) if each not in taken)


def _without_bound(call: syntax.Do) -> InputError:
    problem = f"this call of {call.protocol} can create any number of roles, which is not supported"
    return InputError(f"{problem}; {_ONLY_APART}", call.at)


def _after(pending: tuple[Update, ...], edge: Edge) -> Edge:
    """One edge that makes these updates and then does what the edge does."""
    if not pending:
        return edge
    values = {update.name: update.value for update in pending}

    def now(expression: Expression | None) -> Expression | None:
        return expression and substituted(expression, lambda local: values.get(local.name) or local)

    updates = values | {update.name: now(update.value) for update in edge.updates}
    return replace(edge, guard=now(edge.guard), updates=tuple(Update(*each) for each in updates.items()))


def _signatures(statement: syntax.Statement) -> list[Signature]:
    """The messages that it spells out."""
    given = statement.arguments if isinstance(statement, syntax.Do) else ()
    given += (statement.message,) if isinstance(statement, syntax.Transfer) else ()
    return [message for message in given if isinstance(message, Signature)]
