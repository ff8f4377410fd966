"""Why a walk cannot go on: a bound of the search, or what each party waits for and which guards fail."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from verify.graphs.product import Product
from verify.graphs.stepwise import Explored, Stepwise
from verify.model.approximation import Imprecise
from verify.model.lts import LTS
from verify.model.verdict import Remark
from verify.semantics.communication.behaviour import Behaviour, Described, is_cut
from verify.semantics.communication.replay import Replay
from verify.semantics.communication.unfolding import Configurations


class Obstacles(NamedTuple):
    """`limit` says which bound takes steps away here, if one does. `standing` says what keeps each party.

    Parties that cannot move are in a deadlock, unless each has finished or crashed.
    """

    limit: str = ""
    standing: Sequence[Remark] = ()
    is_deadlock: bool = False


def obstacles(space: Stepwise, choices: Sequence[int]) -> Obstacles:
    """At the end of the run that takes, in each state, the step at the next of these positions."""
    if isinstance(space, Configurations):
        return _unfolded(space, choices)
    if isinstance(space, Explored) and isinstance(space.lts.origin, Described):
        return _explored(space.lts, space.lts.origin, choices)
    return Obstacles()


def _unfolded(space: Configurations, choices: Sequence[int]) -> Obstacles:
    wiring, state = space.behaviour, 0
    replay = Replay(wiring.system)
    for choice in choices:
        move = space.product.visit(state)[0][choice]
        replay.take(wiring.taken(move))
        state = move.target
    moves, is_limited = space.product.visit(state)
    if is_limited:
        return Obstacles(str(wiring.missing_at(space.product, state)[0]))
    return Obstacles() if moves else _stuck(wiring, space.product, state, replay.standing())


def _explored(lts: LTS, origin: Described, choices: Sequence[int]) -> Obstacles:
    path, state = [], lts.initial
    for choice in choices:
        path.append(lts.leaving(state)[choice])
        state = int(lts.targets[path[-1]])
    if state < origin.product.states and is_cut(origin.product)[state]:
        return Obstacles(str(origin.behaviour.dropped(origin.product, slice(state, state + 1))[0]))
    if not lts.leaving(state):
        root = int(lts.targets[path.pop(0)]) if lts.initial >= origin.product.states else lts.initial
        with suppress(Imprecise):
            evidence = origin.behaviour.evidence(origin.product, root, path, stuck=True)
            return _stuck(origin.behaviour, origin.product, state, (*evidence.standing, *evidence.data))
    return Obstacles()


def _stuck(behaviour: Behaviour, product: Product, state: int, standing: Sequence[Remark]) -> Obstacles:
    return Obstacles("", standing, not behaviour.is_over(product, slice(state, state + 1))[0])
