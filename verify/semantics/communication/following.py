"""A run that was found elsewhere, taken again by the compiled explorer so that it can be checked and shown."""

from collections.abc import Sequence

import numpy as np

from verify.graphs.product import Monitor, Product
from verify.semantics.communication.behaviour import Behaviour


def following(behaviour: Behaviour, actions: Sequence[int | Sequence[int]], max_states: int) -> Product:
    """The runs whose nth step has the nth of these actions, or one of them. The monitor counts the steps taken."""
    allows = np.zeros((len(actions), len(behaviour.links)), np.bool_)
    for position, action in enumerate(actions):
        allows[position, action] = True
    edges = np.zeros((len(actions), 4), np.int64)
    edges[:, 0] = np.arange(1, len(actions) + 1)
    offsets = np.minimum(np.arange(len(actions) + 2), len(actions)).astype(np.int32)
    facts = [np.zeros(component.states, np.int64) for component in behaviour.network.components]
    return behaviour.product(monitor=Monitor(offsets, edges, allows, facts)).explore(max_states)
