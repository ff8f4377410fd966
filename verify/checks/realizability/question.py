"""`realizable`: the methods that decide it, and how a failure is shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from verify.checks import gate
from verify.checks.interaction import questions
from verify.checks.interaction.runs import failure, run_to
from verify.checks.methods import first_decisive, within_limits
from verify.checks.realizability import data, sessions
from verify.checks.realizability.runs import Half, allows, deterministic
from verify.checks.realizability.search import departure
from verify.checks.realizability.validity import Confusion, confusions, rival_senders
from verify.graphs.search import closure, grouped
from verify.model.automaton import Party, System
from verify.model.errors import InputError, InternalError, LimitReached, listing
from verify.model.protocol import Edge, GlobalProtocol
from verify.model.settings import Settings
from verify.model.source import Span
from verify.model.verdict import Outcome, Remark, Verdict, all_of
from verify.notations.notation import Document
from verify.semantics.behaviours import behaviours, refining
from verify.semantics.communication.behaviour import Behaviour, Link, types_of
from verify.semantics.communication.following import following
from verify.semantics.peers import described
from verify.semantics.projection import projected

_MOST_PLACES = 4


class Problem(NamedTuple):
    """`control` is the protocol made deterministic, without its data. `system` has the projections, with theirs."""

    protocol: GlobalProtocol
    control: GlobalProtocol
    system: System
    settings: Settings


def realizable(model: Document, settings: Settings) -> Verdict:
    protocols = model.notation.protocols(model, settings)
    if not protocols:
        raise InputError(
            f"{model} has no global protocol; give a Scribble file or a BPMN choreography, "
            "or ask 'verify progress' whether these parties fit"
        )
    protocols = sessions.with_callees(protocols)
    verdict = all_of([within_limits(partial(decided, protocol, settings)) for protocol in protocols])
    if verdict.outcome is not Outcome.HOLDS or not any(protocol.calls for protocol in protocols):
        return verdict
    gaps = sessions.unsure_returns(protocols, settings.max_states)
    return gate.proved(verdict, "each protocol is realizable by itself", gaps).assuming(sessions.ASSUMPTION)


def decided(protocol: GlobalProtocol, settings: Settings) -> Verdict:
    if settings.ignore_guards and data.has_guards(protocol):
        edges = [replace(edge, guard=None, updates=()) for edge in protocol.edges]
        notes = (*protocol.assumptions, "Guards are ignored, so any of them may hold.")
        protocol = replace(protocol, edges=edges, assumptions=notes)
    system = projected(protocol, None, settings.max_states)
    problem = Problem(protocol, deterministic(protocol, settings.max_states), system, settings)
    verdict = first_decisive(METHODS, problem)
    if verdict.outcome is Outcome.HOLDS and data.has_guards(protocol):
        verdict = _with_data(problem, verdict)
    return verdict.assuming(*described(system, None).assumptions, *[sessions.ASSUMPTION] * bool(protocol.calls))


def by_validity(problem: Problem) -> Verdict | None:
    """Complete where one sender makes each choice."""
    control = problem.control
    if rival_senders(control) or any(not control.leaving[node] for node in control.leaving.keys() - control.final):
        return None
    found = confusions(control, problem.settings.max_states)
    for confusion in found:
        if not allows(control, confusion.run):
            return _confused(problem, confusion)
    if found and not any(control.leaving[node] for node in control.final):
        raise InternalError(f"a run that should leave {control.name} does not")
    return None if found else _holds(problem, "every send and receive of its projections is valid")


def by_search(problem: Problem) -> Verdict:
    control, settings = problem.control, problem.settings
    system, doubt = projected(control, None, settings.max_states), None
    try:
        if found := departure(control, system, settings):
            said = "Every role takes the run to be over, but the protocol does not end here."
            summary = "its projections can stop too early" if found.ends else "its projections can leave it"
            finding = Remark(
                said if found.ends else "The protocol has no run in which each role does these steps in this order."
            )
            return _failure(
                problem, summary, found.run, found.run[-1].role if found.run else "", finding, *_race(control)
            )
    except LimitReached as limit:
        doubt = limit
    stuck = questions.deadlock_of_system(system, settings)
    if stuck.outcome is Outcome.FAILS and not (data.has_guards(problem.protocol) or control.calls):
        return _stuck(problem, stuck, "its projections can get stuck")
    if stuck.outcome is Outcome.HOLDS and not doubt:
        return _holds(problem, "a search of its projections finds only its own runs")
    reason = next((remark.text for remark in _race(control)), "A role cannot tell whether the protocol has ended.")
    summary = f"no method decides {control.name}. {reason} No fault was found by a search, but {doubt or stuck.summary}"
    return Verdict(Outcome.UNKNOWN, summary)


METHODS = (by_validity, by_search)


def _holds(problem: Problem, reason: str) -> Verdict:
    caveats = tuple(_left_waiting(problem))
    states = {party.name: len(party.states) for party in _players(problem)}
    summary = f"{problem.protocol.name} is realizable: {reason}."
    return Verdict(Outcome.HOLDS, summary, caveats=caveats, fields={"projections": states})


def _players(problem: Problem) -> list[Party]:
    stand_ins = sessions.stand_ins(problem.protocol)
    return [party for party in problem.system.parties if party.name not in stand_ins]


def _left_waiting(problem: Problem) -> Iterator[Remark]:
    """Realizable does not mean that a role learns when its part is over."""
    for party in _players(problem):
        unsure = [state for state in party.states if state in party.final and party.leaving[state]]
        steps = [t for s in unsure for t in party.leaving[s] if t.receives]
        if steps:
            messages = listing(dict.fromkeys(t.action.message for t in steps if t.action), last=" or ")
            text = f"{party.name} is not told when the protocol ends without {messages}, and may go on listening."
            yield Remark(text, tuple(dict.fromkeys(t.at for t in steps[:_MOST_PLACES] if t.at)))


def _with_data(problem: Problem, verdict: Verdict) -> Verdict:
    """The control flow is realizable. So a run stops only where the protocol's own does, which rendezvous shows."""
    finding = f"the control flow of {problem.protocol.name} is realizable"
    if gaps := [
        *(gap for party in problem.system.parties for gap in party.gaps),
        *data.unseen_loops(problem.protocol, problem.settings.max_states),
    ]:
        return gate.proved(verdict, finding, gaps)
    stuck = questions.deadlock_of_system(replace(problem.system, queues="none"), problem.settings)
    if stuck.outcome is Outcome.HOLDS and len(problem.protocol.roles) > 3:
        # Beside a sender that is stuck and its receiver, it takes two roles to keep the system moving.
        stuck = questions.deadlock_of_system(data.in_order(problem.protocol), problem.settings)
    if stuck.outcome is Outcome.FAILS and (gaps := sessions.endless_calls(problem.protocol)):
        return gate.unknown("it seems that the refinements can leave a sender with nothing to send", gaps)
    if stuck.outcome is Outcome.FAILS:
        return _stuck(problem, stuck, "its refinements can leave a sender with nothing to send")
    if stuck.outcome is Outcome.UNKNOWN:
        return replace(stuck, summary=f"{finding}. With its refinements, {stuck.summary}", assumptions=())
    return replace(verdict, summary=f"{verdict.summary} Its refinements always leave something to send.")


def _stuck(problem: Problem, deadlock: Verdict, reason: str) -> Verdict:
    return replace(deadlock, summary=f"{problem.protocol.name} is not realizable: {reason}.", assumptions=())


def _confused(problem: Problem, confusion: Confusion) -> Verdict:
    role, mistaken = confusion.role, confusion.mistaken.interaction
    assert mistaken
    choice = _unseen_choice(problem.control, confusion)
    if role == mistaken.sender:
        call = problem.protocol.calls.get(mistaken)
        step = f"call {call.callee.name}" if call else f"send {mistaken.message} to {mistaken.receiver}"
        summary = f"{role} can {step} where the protocol does not allow it"
        expected = listing(dict.fromkeys(str(edge.interaction) for edge in confusion.due), last=" or ")
        here = f"the next step of {role} is {expected}" if expected else f"{role} has no further step"
        repair = f"Send {role} a message that tells the branches apart before it sends."
    else:
        summary = f"{role} can read {mistaken.message} from {mistaken.sender} too early, and take it for another branch"
        here = f"the next step of {role} is {confusion.due[0].interaction}, which may still be on its way"
        repair = (
            f"Give the two {mistaken.message} different names, or let {mistaken.sender} wait for an answer from {role}."
        )
    findings = [
        *(Remark(f"{role} is not told that {edge.interaction} was chosen.", _places([edge])) for edge in choice),
        Remark(f"{role} has seen just the same on the way to {mistaken}.", _places([confusion.mistaken])),
        Remark(f"In this run {here}.", _places(confusion.due)),
        Remark(repair),
    ]
    return _failure(problem, summary, confusion.run, role, *findings)


def _unseen_choice(control: GlobalProtocol, confusion: Confusion) -> list[Edge]:
    """The last choice on the path from which the role's mistaken step was still within reach."""
    entering = grouped(control.edges, lambda edge: edge.target)

    def before(node: int) -> Iterator[int]:
        return (
            e.source for e in entering.get(node, ()) if e.interaction and not e.interaction.action_of(confusion.role)
        )

    near = closure([confusion.mistaken.source], before)
    choices = [edge for edge in confusion.path if control.leaving.get(edge.source, ())[1:] and edge.at]
    return ([edge for edge in choices if edge.source in near and edge.target not in near] or choices)[-1:]


def _race(control: GlobalProtocol) -> list[Remark]:
    edges = rival_senders(control)
    text = f"No one sender chooses between {listing(str(edge.interaction) for edge in edges)}."
    return [Remark(text, _places(edges))] * bool(edges)


def _places(edges: Sequence[Edge]) -> tuple[Span, ...]:
    return tuple(dict.fromkeys(edge.at for edge in edges if edge.at))[:_MOST_PLACES]


def _failure(problem: Problem, summary: str, run: Sequence[Half], role: str, *findings: Remark) -> Verdict:
    """The run is taken by the projections themselves, with values if they have guards."""
    protocol, settings = problem.protocol, problem.settings
    doubt = f"without its refinements {protocol.name} is not realizable, since {summary}"
    if gaps := data.telling(protocol) or list(data.impossible(protocol)):
        return gate.unknown(doubt, gaps)
    if gaps := sessions.holding_up(protocol, run):
        return gate.unknown(
            f"by its own messages and invitations {protocol.name} is not realizable, since {summary}", gaps
        )

    def shown(behaviour: Behaviour) -> Verdict:
        kinds = grouped(range(len(behaviour.links)), lambda action: _half_of(behaviour.links[action]))
        product = following(behaviour, [kinds.get(_key(half), []) for half in run], settings.max_states)
        if not len(ends := np.flatnonzero(product.watcher() == len(run))):
            if not problem.system.guarded:
                raise InternalError(f"the projections of {protocol.name} cannot take a run that was found for them")
            return Verdict(
                Outcome.UNKNOWN, f"{doubt}; but the refinements rule that run out. Give --ignore-guards to see it."
            )
        evidence = behaviour.evidence(product, *run_to(behaviour, product.lts(), int(ends[0])))
        return failure(f"{protocol.name} is not realizable: {summary}.", "unrealizable", evidence, *findings, role=role)

    sizes = Counter[tuple[str, str]]()
    bound = 1
    for name, each in run:
        sizes[each.sender, each.receiver] += 1 if name == each.sender else -1
        bound = max(bound, sizes[each.sender, each.receiver])

    def search(system: System) -> Verdict:
        return refining(behaviours(system, bound, settings.max_states, linear=True), shown)

    return gate.witnessed(problem.system, search)


def _key(half: Half) -> object:
    each = half.interaction
    kind = "send" if half.role == each.sender else "receive"
    return kind, each.message, each.sender, each.receiver, types_of(each.action_of(half.role))


def _half_of(link: Link) -> object:
    event = link.event
    return event and (event.kind, event.message, event.sender, event.receiver, link.types)
