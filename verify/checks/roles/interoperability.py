"""Decides whether parties are interoperable: no refusal, always progress, and always a way to finish.

This is the paper's Definitions 5 and 6, repaired: a follower must have the complement of a leader's action, and
a tuple in which all have finished needs no leader. The product explorer finds the tuples, and the three rules
are then tested on whole arrays of them, so the cost is linear in the tuples and their transitions.
"""

from typing import NamedTuple

import numpy as np

from verify.checks.roles.tuples import Tuples
from verify.checks.roles.wording import action_list, hollow, ill_formed, labels, places, state_places
from verify.graphs.paths import shortest_run
from verify.graphs.product import Product
from verify.graphs.search import grouped
from verify.kernels.graph import breadth_first, can_reach
from verify.model.errors import InternalError, counted, listing, too_many_states
from verify.model.lts import LTS, among
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness
from verify.semantics.polarity import label
from verify.semantics.synchronous_product import ProductOrigin, SynchronousProduct

INTEROPERABLE = "{} are interoperable: none refuses a leader, none is left waiting, and they can always finish."
_FIRST_LOOK = 1 << 16


class _Fault(NamedTuple):
    kind: str
    reason: str
    findings: list[Remark]
    unmatched: dict[str, list[str]] | None = None


def check(joint: SynchronousProduct, max_states: int) -> Verdict:
    product, enough = Product(joint.network), _FIRST_LOOK
    while True:
        product.explore_to(min(enough, max_states))
        tuples = Tuples(joint, product)
        if (faulty := tuples.broken | tuples.stuck).any():
            state = int(faulty.argmax())
            return _failure(joint, product, state, _fault(joint, product.vector(state)))
        if product.states > max_states:
            raise too_many_states(max_states)
        if product.complete:
            break
        enough *= 32
    lts = product.lts()
    finishing = can_reach(lts.offsets, lts.targets, tuples.finished)
    if not finishing.all():
        state = int(finishing.argmin())
        reason = "they can get to where they never finish"
        return _failure(joint, product, state, _Fault("trap", reason, _trap(joint, tuples, lts, state)))
    return Verdict(
        Outcome.HOLDS,
        INTEROPERABLE.format(joint.name),
        caveats=(*_unused(joint, product), *hollow(joint.parties)),
        fields={"states": product.states},
    )


def _unused(joint: SynchronousProduct, product: Product) -> list[Remark]:
    remarks = []
    for number, party in enumerate(joint.parties):
        if len(idle := np.flatnonzero(~product.fired(number))):
            steps = [party.transition(t) for t in idle[:1000].tolist()]
            text = f"{party.party.name} never takes {counted(len(idle), 'transition')}, with {labels(steps)}."
            remarks.append(Remark(text, places(steps)))
    return remarks


def _fault(joint: SynchronousProduct, vector: list[int]) -> _Fault:
    """What is wrong with one tuple, worked out afresh from the transitions as a check on the arrays."""
    at = {party.party.name: (party, state) for party, state in zip(joint.parties, vector, strict=True)}
    for name, (party, state) in at.items():
        if fault := ill_formed(party, state):
            return _Fault(
                fault[0], f"{name} {'has a race' if fault[0] == 'race' else 'leads with no action'}", [fault[1]]
            )
    peers = {name: grouped(p.leaving(s), lambda t: t.peer or "the environment") for name, (p, s) in at.items()}
    leaders = [name for name, (party, state) in at.items() if party.leads[state]]
    accepted = dict.fromkeys(leaders, True)
    for name, peer, steps in ((each, *item) for each in leaders for item in peers[each].items() if item[0] in at):
        follower, state = at[peer]
        if peer in leaders or not set(peers[peer]) <= {name}:
            accepted[name] = False
            continue
        offered = {label(step.action) for step in follower.leaving(state)}
        if refused := [step for step in steps if joint.complement(name, step.action) not in offered]:
            has = f"accepts only {labels(follower.leaving(state))}" if offered else "has no transition"
            choice = f"{name} in '{refused[0].source}' may choose {labels(refused)}"
            text = f"{choice}, but {peer} in '{follower.name(state)}' {has}."
            messages = listing(dict.fromkeys(step.action.message for step in refused if step.action))
            finding = Remark(text, places(refused) + state_places(follower, state))
            return _Fault("refusal", f"{peer} refuses {messages}", [finding], {name: action_list(refused)})
    if any(accepted.values()) or (not leaders and all(party.final[state] for party, state in at.values())):
        raise InternalError(f"the tuple {vector} was refuted, but it makes progress")
    findings = []
    for name, (party, state) in at.items():
        steps, whom = party.leaving(state), listing(peers[name])
        if name in leaders:
            busy = listing(peer for peer in peers[name] if peer in at and (peer in leaders or name not in peers[peer]))
            doing = f"leads with {labels(steps)}, but is not followed by {busy}"
        else:
            doing = f"waits for {whom} to choose {labels(steps)}" if steps else "has no transition"
            doing = f"is final, and {doing}" if party.final[state] else f"{doing}, and is not final"
        findings.append(Remark(f"{name} in '{party.name(state)}' {doing}.", state_places(party, state)))
    return _Fault("deadlock", "they can deadlock", findings)


def _trap(joint: SynchronousProduct, tuples: Tuples, lts: LTS, state: int) -> list[Remark]:
    ahead, _ = breadth_first(lts.offsets, lts.targets, [state])
    if tuples.finished[ahead].any():
        raise InternalError("the parties were said to be trapped, but they can finish")
    messages = listing(sorted({lts.actions[n] for n in lts.labels[among(lts.states, ahead)[lts.sources()]].tolist()}))
    findings = [Remark(f"From here they can go on with {messages}, but they are never all final at once.")]
    for party, local in zip(joint.parties, tuples.local, strict=True):
        if not party.final[local[ahead]].any():
            now = int(local[state])
            why = "has no way to a final state" if not party.can_finish[now] else "never gets to a final state"
            findings.append(Remark(f"{party.party.name} in '{party.name(now)}' {why}.", state_places(party, now)))
    return findings


def _failure(joint: SynchronousProduct, product: Product, state: int, fault: _Fault) -> Verdict:
    lts = product.lts("The system", ProductOrigin(joint, product))
    witness = Witness(fault.kind, (Run.through(lts, shortest_run(lts, state)),), tuple(fault.findings))
    ends = {party.party.name: party.name(s) for party, s in zip(joint.parties, product.vector(state), strict=True)}
    fields = {"rule": fault.kind, "at": ends, "unmatched": fault.unmatched or {}}
    return Verdict(Outcome.FAILS, f"{joint.name} are not interoperable: {fault.reason}.", witness, fields=fields)
