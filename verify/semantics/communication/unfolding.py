"""A system of parties whose configurations are made when they are asked for, so that it may be huge."""

from collections.abc import Sequence
from dataclasses import replace

from verify.graphs.product import JointStep
from verify.graphs.stepwise import Stepwise, number_of
from verify.model.lazy import Mapped
from verify.model.lts import TAU
from verify.model.steps import State, Step
from verify.semantics.communication.wiring import Wiring


class Configurations(Stepwise):
    """The behaviour has no guards and no added steps. It gets `gaps` once a bound cuts a state that was asked for."""

    def __init__(self, behaviour: Wiring) -> None:
        self.behaviour, self.product = behaviour, behaviour.product()
        self.name, self.assumptions = behaviour.name, behaviour.assumptions
        self.start = self._state(0)

    def steps(self, state: State) -> Sequence[Step]:
        moves, is_cut = self.product.visit(number_of(state))
        if is_cut:
            self.gaps = tuple(self.behaviour.missing_at(self.product, number_of(state)))
        return Mapped(self._step, moves)

    def is_final(self, state: State) -> bool:
        return bool(self.behaviour.is_final(self.product, slice(number_of(state), number_of(state) + 1))[0])

    def _step(self, move: JointStep) -> Step:
        action = self.behaviour.links[self.product.network.rules[move.rule].action].action
        return replace(
            self.behaviour.step(move), action=action or TAU, silent=action is None, target=self._state(move.target)
        )

    def _state(self, number: int) -> State:
        return replace(self.behaviour.state(self.product, number), number=number)
