"""Compares the conversations of rendezvous with those of queues, at each bound in turn.

A conversation is the sequence of sends, with what the guards can tell of their values. Queues can always
imitate rendezvous, so only one inclusion is searched. Its cost is exponential in the configurations at worst.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from verify.checks import gate
from verify.checks.bisimulation.counterexample import Side
from verify.checks.interaction.runs import failure
from verify.checks.refinement.search import LEFT, RIGHT, Excess, Pair, Preorder
from verify.checks.refinement.traces import Replay
from verify.graphs.product import Product
from verify.graphs.quotient import Bisimilarity, Union
from verify.model.approximation import Imprecise, Unconfirmed
from verify.model.automaton import System
from verify.model.errors import InternalError, LimitReached, counted, listing
from verify.model.guards import reads
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Remark, Verdict
from verify.semantics.behaviours import behaviours, finest, lts_of
from verify.semantics.communication.behaviour import Behaviour, is_cut

_MOST_SHOWN = 12


class _Conversations(NamedTuple):
    behaviour: Behaviour
    product: Product
    lts: LTS

    @classmethod
    def of(cls, system: System, bound: int, max_states: int) -> "_Conversations":
        behaviour = finest(behaviours(system, bound, max_states, telling=True))
        if not behaviour.exact:
            raise Imprecise("conversations must be compared exactly", [behaviour.coarseness])
        product = behaviour.product().explore(max_states)
        lts = lts_of(behaviour, product, [link.sent for link in behaviour.links])
        return cls(behaviour, product, lts)


class _Difference(NamedTuple):
    """A conversation of so many sends. Only the shortest is `shown`, which takes a replay."""

    sends: int
    shown: Callable[[], Verdict]


def compare(system: System, bound: int, max_states: int) -> Verdict:
    shortest: _Difference | None = None
    agreed = 0
    try:
        rendezvous = _Conversations.of(replace(system, queues="none"), 1, max_states)
        if rendezvous.lts.dropped:
            raise LimitReached(str(rendezvous.lts.dropped[0]))
        for capacity in range(1, bound + 1):
            queued = _Conversations.of(system, capacity, max_states)
            found = _difference(rendezvous, queued, capacity, max_states)
            if found and (not shortest or found.sends < shortest.sends):
                shortest = found
            is_whole = not is_cut(queued.product).any()
            # A shorter conversation cannot fill longer queues than these.
            if shortest and (is_whole or shortest.sends <= capacity + 1):
                return shortest.shown()
            if is_whole:
                agreement = _agreement(system, rendezvous, queued, capacity)
                return gate.proved(agreement, "queues add no conversation to the model", queued.lts.added)
            agreed = capacity
        limit = str(queued.lts.dropped[0])
    except Unconfirmed:
        raise
    except LimitReached as reached:
        limit = str(reached)
    so_far = f"queues of up to {counted(agreed, 'message')} add no conversation, but " if agreed else ""
    return shortest.shown() if shortest else Verdict(Outcome.UNKNOWN, so_far + limit, fields={"bound": agreed})


def _agreement(system: System, rendezvous: _Conversations, queued: _Conversations, capacity: int) -> Verdict:
    happened = zip(rendezvous.behaviour.links, rendezvous.product.happened(), strict=True)
    relating = [
        t.action.message
        for party in system.parties
        for t in party.guarded
        if t.guard and t.action and t.receives and len(reads(t.guard, party.vocabulary)) > 1
    ]
    if relating and any(link.refusal and happens for link, happens in happened):
        problem = f"whether values of {listing(dict.fromkeys(relating))} are refused depends on earlier messages"
        return Verdict(Outcome.UNKNOWN, f"queues add no sequence of messages, but {problem}, so they may add values.")
    return Verdict(
        Outcome.HOLDS,
        f"the system is synchronizable: no queue ever holds more than {counted(capacity, 'message')}, "
        "and the conversations are those of rendezvous.",
        caveats=tuple(queued.behaviour.idle(queued.product)),
        fields={"method": "exploration", "bound": capacity},
    )


def _difference(
    rendezvous: _Conversations, queued: _Conversations, capacity: int, max_states: int
) -> _Difference | None:
    systems, relation = (rendezvous.lts, queued.lts), Bisimilarity.BRANCHING
    pair = Pair.reduced(systems, Union.of(systems, relation), relation)
    if pair is None:
        return None
    excess = pair.first_fault(Preorder.WEAK_TRACE, [RIGHT], max_states)
    if excess is None:
        return None
    assert isinstance(excess, Excess)
    sends = len(excess.trace) + (excess.label != pair.union.final_mark)
    return _Difference(sends, partial(_shown, pair, excess, queued, capacity))


def _shown(pair: Pair, excess: Excess, queued: _Conversations, capacity: int) -> Verdict:
    trace, last, lts = excess.trace, excess.label, queued.lts
    theirs, own = (Replay(Side.of(pair.systems[side], pair.union, side, True), trace) for side in (LEFT, RIGHT))
    finishes = last == pair.union.final_mark
    can, can_too = (side.lts.final if finishes else side.having(last) for side in (own, theirs))
    assert can is not None and can_too is not None
    if not can[own.ends].any() or can_too[theirs.ends].any():
        raise InternalError("the conversation that was found does not tell queues from rendezvous")
    end = int(own.ends[can[own.ends].argmax()])
    path = own.path(end).tolist()
    if not finishes:
        path.append(next(t for t in lts.leaving(end) if lts.labels[t] == own.side.own_labels[last]))
    path = [t for t in path if t < queued.product.transitions]
    evidence = queued.behaviour.evidence(queued.product, lts.source(path[0]), path)
    events = [queued.behaviour.links[label].event for label in queued.product.lts().labels[path].tolist()]
    sends = {position: event.message for position, event in enumerate(events) if event and event.kind == "send"}
    conversation = list(sends.values())
    shown = ", ".join(["..."] * (len(conversation) > _MOST_SHOWN) + conversation[-_MOST_SHOWN:])
    if finishes:
        finding = Remark(f"With queues the conversation {shown} can finish. By rendezvous it cannot.")
    else:
        values = " with these values" * bool(evidence.fields)
        text = f"Queues allow the conversation {shown}. By rendezvous its last message cannot be sent{values}."
        finding = Remark(text, evidence.run.steps[max(sends)].places)
    summary = f"the system is not synchronizable: queues of {counted(capacity, 'message')} allow a new order of sends."
    return failure(summary, "conversation", evidence, finding, conversation=conversation, bound=capacity)
