"""Short runs through what a product has found, and the verdicts that these checks have in common."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from verify.checks import gate
from verify.graphs.paths import shortest_run, within
from verify.graphs.product import Product
from verify.kernels.graph import components
from verify.model.errors import LimitReached, counted, too_many_states
from verify.model.lts import LTS, Flags
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.communication.behaviour import Behaviour, Evidence, counting_loops


def run_to(behaviour: Behaviour, lts: LTS, state: int) -> tuple[int, list[int]]:
    """An initial state, and the transitions of a shortest run from it."""
    path: list[int] = shortest_run(lts, state, behaviour.starts).tolist()
    return lts.source(path[0]) if path else state, path


def recurring(behaviour: Behaviour, lts: LTS) -> Flags | None:
    """The transitions, but for rounds of a counting loop that no cycle through them leaves. None if it has no loop."""
    loops = counting_loops(behaviour.links, lts.labels % len(behaviour.links)) if behaviour.has_added_steps else []
    if not loops:
        return None
    kept = np.ones(lts.transitions, np.bool_)
    while True:
        component, cyclic = components(lts.offsets, lts.targets, kept)
        inside, parts = within(lts, component, cyclic) & kept, component[lts.targets]
        endless = np.logical_or.reduce(
            [inside & rounds & ~np.isin(parts, parts[inside & exits]) for rounds, exits in loops]
        )
        if not endless.any():
            return kept
        kept = kept & ~endless


def failure(summary: str, kind: str, evidence: Evidence, *findings: Remark, **fields: Any) -> Verdict:
    witness = Witness(kind, (evidence.run,), (*findings, *evidence.data))
    return Verdict(Outcome.FAILS, summary, witness, fields={**evidence.fields, **fields})


def second_opinion(found: Verdict, search: Callable[[], Verdict | None]) -> Verdict:
    """The witness of another `search`, if it has one, and else what a reduced search has `found`.

    Reduction takes the steps that do not matter first. They lengthen a witness, or push it past the limit.
    """
    with suppress(LimitReached, MemoryError):
        if (plain := search()) and plain.witness:
            return plain
    return roundabout(found) if found.witness else found


def roundabout(verdict: Verdict) -> Verdict:
    return replace(verdict, caveats=(Remark("There may be a shorter run; --no-reduce searches every order of steps."),))


def undecided(behaviour: Behaviour, product: Product, max_states: int, found: str) -> Verdict | None:
    """The verdict of a search that `found` no fault, if it has not seen everything."""
    if not product.complete or product.states > max_states:
        return Verdict(Outcome.UNKNOWN, f"{found}, but {too_many_states(max_states)}")
    if gaps := behaviour.dropped(product):
        return gate.unknown(f"{found} in {searched(behaviour, product)}", gaps)
    return None


def searched(behaviour: Behaviour, product: Product) -> str:
    size = counted(product.states, "configuration" if behaviour.parties and not product.monitor else "state")
    return f"{size} (leaving out other orders of independent steps)" if behaviour.network.persistence else size


def everywhere(behaviour: Behaviour, product: Product, preposition: str) -> str:
    size = searched(behaviour, product)
    return f"by a search of {size}" if behaviour.network.persistence else f"{preposition} all of its {size}"
