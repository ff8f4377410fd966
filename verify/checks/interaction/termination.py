"""Can the system always still finish? With `every_run`: does each run come to an end, in a final configuration?

The second is Formula 1 of the mediation paper, which any loop that can repeat for ever breaks. Its Formula 2
is vacuous as printed; what it means, that some run finishes, is the field `can_finish`. Time is linear.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from verify.checks.interaction.deadlock import stuck_at, without_final
from verify.checks.interaction.runs import (
    everywhere,
    failure,
    recurring,
    run_to,
    second_opinion,
    undecided,
)
from verify.graphs.paths import lasso_from, loop_at, within
from verify.graphs.product import Product
from verify.kernels.graph import can_reach, components, filtered
from verify.model.approximation import Imprecise
from verify.model.errors import counted
from verify.model.lts import Flags, Ints
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.semantics.communication.behaviour import Behaviour, may_go_on
from verify.semantics.communication.lookalikes import Lookalikes
from verify.semantics.communication.stubborn_sets import is_large, reduced, using


def check(behaviour: Behaviour, max_states: int, *, reduce: bool, every_run: bool = False) -> Verdict:
    if not (reduce and is_large(behaviour)) or behaviour.has_added_steps:
        return _search(behaviour, max_states, every_run)
    verdict = _search(reduced(behaviour, _unfinishing(behaviour)), max_states, every_run)
    kind = verdict.witness.kind if verdict.witness else None
    if kind not in ("trap", "loop") and not (every_run and verdict.outcome is Outcome.UNKNOWN):
        return verdict
    most = min(max_states, tuning().loop_search) if kind == "loop" else max_states
    shown = second_opinion(verdict, lambda: _search(behaviour, most, every_run))
    return replace(shown, details=verdict.details, fields=verdict.fields)


def _unfinishing(behaviour: Behaviour) -> list[Flags]:
    """The transitions that a final configuration may have. To take one early could step past it."""
    network = behaviour.network
    free = using(network, [rule for rule in network.rules if not rule.pop])
    return [
        flags & final[component.sources()]
        for flags, final, component in zip(free, behaviour.final, network.components, strict=True)
    ]


def _search(behaviour: Behaviour, max_states: int, every_run: bool) -> Verdict:
    product, dead, crashed, finishes = behaviour.product(), None, None, False
    for states in product.slices(max_states):
        dead = behaviour.deadlock(product, states) if dead is None else dead
        if crashed is None and (crashes := behaviour.has_crashed(product, states)).any():
            crashed = states.start + int(crashes.argmax())
        finishes = finishes or bool(behaviour.is_final(product, states).any())
        if finishes and (dead, crashed) != (None, None):
            break
    open_question = undecided(behaviour, product, max_states, "no run was found that cannot finish")
    if crashed is not None and (dead is None or crashed <= dead):
        evidence = behaviour.evidence(product, *run_to(behaviour, product.lts(), crashed))
        verdict = failure(f"{behaviour.name} can crash, and then never finishes.", "crash", evidence, *evidence.crashes)
    elif dead is not None:
        verdict = stuck_at(behaviour, product, dead, f"{behaviour.name} can deadlock, and then never finishes.")
    elif fault := _trap(behaviour, product) or (every_run and _loop(behaviour, product)) or open_question:
        verdict = fault
    else:
        return _proof(behaviour, product, every_run)
    can_finish, sentence = _some_run(behaviour, product, complete=open_question is None)
    details = (Section("Other runs", [Remark(sentence)]),)
    return replace(verdict, details=details, fields={**verdict.fields, "can_finish": can_finish})


def _trap(behaviour: Behaviour, product: Product) -> Verdict | None:
    """A run to where nothing final is reachable, even with no bounds, and on to a loop."""
    lts = product.lts()
    hopeful = behaviour.is_final(product) | may_go_on(product)
    doomed = np.flatnonzero(~can_reach(lts.offsets, lts.targets, hopeful))
    if not len(doomed):
        return None
    presumed = behaviour.presumed(product)
    doomed = doomed[np.argsort(presumed[doomed], kind="stable")]
    root, stem = run_to(behaviour, lts, int(doomed[0]))
    way, loop = lasso_from(lts, int(doomed[0]))
    onward = [*stem, *way]
    path, start = [*onward, *loop], len(onward)

    def is_proof(path: list[int], start: int | None) -> bool:
        """A replay may have taken other silent steps, and so have gone elsewhere."""
        if not (presumed[doomed[0]] or any(behaviour.links[label].added for label in lts.labels[path])):
            return True
        moves = behaviour.moves(product)
        is_sure = (moves >= 0) & (np.bincount(moves + 1)[moves + 1] == 1)
        offsets, _, targets = filtered(lts.graph, is_sure)
        goals = can_reach(offsets, targets, np.isin(np.arange(lts.states), doomed))
        return Lookalikes(behaviour, product).all_reach(path, goals, start)

    try:
        evidence = behaviour.evidence(product, root, path, start)
    except Imprecise:
        shorter = next((way for way in (stem, onward, path) if is_proof(way, None)), None)
        if shorter is None:
            raise
        evidence = behaviour.evidence(product, root, shorter)
    else:
        if not is_proof(path, start):
            raise Imprecise("a run was found that may never finish", behaviour.added(product))
    since = f"After step {len(stem):,}" if stem else "From the start"
    finding = Remark(f"{since}, no final {'configuration' if behaviour.parties else 'state'} can be reached.")
    return failure(
        f"{behaviour.name} can reach a point from which it never finishes.",
        "trap",
        evidence,
        finding,
        *without_final(behaviour),
    )


def _loop(behaviour: Behaviour, product: Product) -> Verdict | None:
    """A loop that avoids the final configurations is the plainer fault, so it comes first."""
    lts, final = product.lts(), behaviour.is_final(product)

    def shown(component: Ints, cyclic: Flags) -> Verdict:
        entry = int(cyclic[component].argmax())
        root, stem = run_to(behaviour, lts, entry)
        inside = within(lts, component, cyclic)
        loop = loop_at(lts, entry, inside if kept is None else inside & kept)
        findings = [Remark("Nothing forces the loop to end. To ask only that it can, leave out --every-run.")]
        if final[lts.targets[loop]].any():
            place = "configuration" if behaviour.parties else "state"
            way = "To ask only that each run passes one, use ltl --formula 'F final'."
            findings.append(Remark(f"The loop passes through a final {place}, but need not stop there. {way}"))
        evidence = behaviour.evidence(product, root, [*stem, *loop], len(stem))
        return failure(f"{behaviour.name} has a run that goes on for ever.", "loop", evidence, *findings)

    kept = recurring(behaviour, lts)
    component, cyclic = components(lts.offsets, lts.targets, kept)
    if not cyclic.any():
        return None
    unfinished = components(
        lts.offsets, lts.targets, ~final[lts.targets] if kept is None else ~final[lts.targets] & kept
    )
    if unfinished[1].any():
        with suppress(Imprecise):
            return shown(*unfinished)
    return shown(component, cyclic)


def _proof(behaviour: Behaviour, product: Product, every_run: bool) -> Verdict:
    # If no run goes on for ever or gets stuck, it does not matter which of them are real.
    if not every_run and (gaps := behaviour.doubts_on_reaching(product, behaviour.is_final(product))):
        raise Imprecise("the model can always finish", gaps)
    name, size = behaviour.name, everywhere(behaviour, product, "from")
    summary = f"every run of {name} finishes." if every_run else f"{name} can always finish, {size}."
    fields = {"states": product.states, "can_finish": True}
    return Verdict(Outcome.HOLDS, summary, caveats=tuple(behaviour.idle(product)), fields=fields)


def _some_run(behaviour: Behaviour, product: Product, *, complete: bool) -> tuple[bool | None, str]:
    final = np.flatnonzero(behaviour.is_final(product))
    if len(final):
        root, path = run_to(behaviour, product.lts(), int(final[0]))
        if (behaviour.exact and not behaviour.has_added_steps) or _is_real(behaviour, product, root, path):
            return True, f"Some run finishes; the shortest takes {counted(len(path), 'step')}."
    return (False, "No run finishes.") if complete and not len(final) else (None, "No run was found that finishes.")


def _is_real(behaviour: Behaviour, product: Product, root: int, path: list[int]) -> bool:
    try:
        behaviour.evidence(product, root, path)
    except Imprecise:
        return False
    return True
