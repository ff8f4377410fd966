"""From a system of parties to behaviours that can be checked, and to its state space."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from verify.graphs.product import Product
from verify.model.approximation import Imprecise, Unconfirmed
from verify.model.automaton import System
from verify.model.lts import LTS, SILENT
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.communication.wiring import Wiring

Answer = TypeVar("Answer")


def behaviours(
    system: System,
    bound: int,
    max_states: int,
    *,
    opaque: Mapping[str, bool] | None = None,
    telling: bool = False,
    linear: bool = False,
    sketching: bool = False,
) -> Iterator[Behaviour]:
    """Ever finer views of the system, up to an exact one if there is one.

    `linear` says that the question is about runs, and not about when a choice is made. `opaque` gives the first values
    of opaque conditions. With `telling`, a send shows what the guards can tell of its values. With `sketching`, the
    question can use a view that `is_sketch`.
    """
    wiring = Wiring(system, bound)
    if not system.guarded:
        return iter([wiring])
    from verify.semantics.symbolic.refinement import refinements

    return refinements(wiring, max_states, opaque=opaque, telling=telling, linear=linear, sketching=sketching)


def refining(views: Iterator[Behaviour], ask: Callable[[Behaviour], Answer]) -> Answer:
    """The answer of the first view that is fine enough."""
    for behaviour in views:
        try:
            return ask(behaviour)
        except Unconfirmed:
            raise
        except Imprecise as imprecise:
            doubt = imprecise
    raise doubt


def finest(views: Iterator[Behaviour]) -> Behaviour:
    """The exact view or, if there is none, the smallest."""
    first = next(views)
    return first if first.exact else next((view for view in views if view.exact), first)


def sketch_and_finest(views: Iterator[Behaviour]) -> Iterator[Behaviour]:
    """The sketch if there is one, and then what `finest` gives of the others."""
    first = None
    for view in views:
        if view.is_sketch or view.exact:
            yield view
        if view.exact:
            return
        first = first or (None if view.is_sketch else view)
    assert first
    yield first


def state_space(behaviour: Behaviour, max_states: int, actions: Sequence[str | None] | None = None) -> LTS:
    return lts_of(behaviour, behaviour.product().explore(max_states), actions)


def lts_of(behaviour: Behaviour, product: Product, actions: Sequence[str | None] | None = None) -> LTS:
    """With several initial states, one more state comes first and picks among them silently."""
    lts, final, starts = behaviour.lts(product, actions), behaviour.is_final(product), behaviour.starts
    if len(starts) > 1:
        more = ([lts.transitions + len(starts)], [SILENT] * len(starts), starts)
        offsets, labels, targets = (np.append(a, np.array(b, np.int32)) for a, b in zip(lts.graph, more, strict=True))
        lts = replace(lts, offsets=offsets, labels=labels, targets=targets, initial=lts.states)
        final = np.append(final, False)
    added = [*behaviour.added(product), *([] if behaviour.exact else [behaviour.coarseness])]
    dropped = tuple(behaviour.dropped(product))
    return replace(lts, final=final, assumptions=behaviour.assumptions, dropped=dropped, added=tuple(added))
