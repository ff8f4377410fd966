"""The configurations of a system without its data, with the effect of each step."""

import numpy as np

from verify.kernels.graph import components
from verify.semantics.communication.wiring import Wiring
from verify.semantics.symbolic.effects import Effects
from verify.semantics.symbolic.terms import Effect

BLOCKED = -1
"""The target of a send that meets a full queue."""


class Control:
    """`steps[state]` has the effect, target and transition number of each step. `order` puts successors first."""

    def __init__(self, wiring: Wiring, effects: Effects, max_states: int) -> None:
        self.wiring, self.effects = wiring, effects
        self.product = wiring.product().explore(max_states)
        lts = self.product.lts()
        order, cyclic = components(lts.offsets, lts.targets)
        self.order: list[int] = order.tolist()
        self.cyclic = bool(cyclic.any())
        self._pushes = {rule.action: rule for rule in wiring.network.rules if rule.push}
        offsets, labels, targets = (column.tolist() for column in lts.graph)
        self.steps = [
            [(self._effect(state, labels[t]), targets[t], t) for t in range(offsets[state], offsets[state + 1])]
            for state in range(lts.states)
        ]
        for state in np.flatnonzero(self.product.blocked()).tolist():
            self.steps[state] += [(effects.of(action), BLOCKED, -1) for action in self._blocked(state)]

    def looping(self) -> list[Effect]:
        """The effects of the steps that lie on a cycle."""
        steps = ((state, effect, target) for state, own in enumerate(self.steps) for effect, target, _ in own)
        return list(
            dict.fromkeys(e for s, e, target in steps if target != BLOCKED and self.order[s] == self.order[target])
        )

    def _effect(self, state: int, action: int) -> Effect:
        push = self._pushes[action].push if action in self._pushes else None
        if push is None or (message := self.wiring.letters[push.queue][push.message][2]) not in self.effects.read:
            return self.effects.of(action)
        letters = self.wiring.letters[push.queue]
        ahead = sum(letters[cell][2] == message for cell in self.product.contents(state)[push.queue])
        return self.effects.of(action, ahead)

    def _blocked(self, state: int) -> list[int]:
        contents = self.product.contents(state)
        offered = {
            (party, int(component.labels[t]))
            for party, (component, local) in enumerate(
                zip(self.wiring.components, self.product.vector(state), strict=True)
            )
            for t in component.leaving(local)
        }
        return [
            action
            for action, rule in self._pushes.items()
            if rule.first in offered and rule.push and len(contents[rule.push.queue]) == self.wiring.bound
        ]
