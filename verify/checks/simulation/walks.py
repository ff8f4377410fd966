"""Systems to walk through step by step, and the verdict on a walk. `simulate` and the workbench share them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from verify.graphs.stepwise import Explored, Stepwise, Walk
from verify.model.errors import InputError, counted
from verify.model.progress import tick
from verify.model.settings import Settings
from verify.model.steps import Step
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.notations.notation import Document, ProcessNotation
from verify.systems.spaces import has_parties, observed, state_space


def stepwise_space(models: Sequence[Document], settings: Settings) -> Stepwise:
    """CCS and parties are unfolded as they are walked, unless an option needs all of their actions to be known."""
    is_lazy = not (settings.hide or settings.final)
    if has_parties(models, settings):
        return _of_parties(models, settings, is_lazy)
    notation = models[0].notation
    is_alone = is_lazy and len(models) == 1
    unfolding = notation.unfolding(models[0]) if is_alone and isinstance(notation, ProcessNotation) else None
    return unfolding or Explored(state_space(models, settings))


def _of_parties(models: Sequence[Document], settings: Settings, is_lazy: bool) -> Stepwise:
    """Which cases of the data matter depends on the guards that lie ahead, so a system with guards is explored."""
    from verify.semantics import behaviours
    from verify.semantics.communication.unfolding import Configurations
    from verify.semantics.communication.wiring import Wiring
    from verify.semantics.peers import described
    from verify.systems.parties import system_of

    system = described(system_of(models, settings), settings.bound)
    behaviour = behaviours.finest(behaviours.behaviours(system, settings.bound, settings.max_states))
    if is_lazy and not system.guarded:
        assert isinstance(behaviour, Wiring)
        return Configurations(behaviour)
    (lts,) = observed([behaviours.state_space(behaviour, settings.max_states)], settings)
    if system.guarded:
        from verify.semantics.symbolic.cases import Exemplified

        origin: Any = lts.origin
        lts = replace(lts, origin=Exemplified(origin.behaviour, origin.product))
    return Explored(lts)


def following(space: Stepwise, choices: Iterable[int]) -> list[Step]:
    """The run that takes, in each state, the step at the next of these positions."""
    steps, state = [], space.start
    for choice in choices:
        offers = space.steps(state)
        if not 0 <= choice < len(offers):
            raise InputError(f"there is no step {choice + 1} from [{state.name}]")
        steps.append(offers[choice])
        state = steps[-1].target
    return steps


def at_random(space: Stepwise, random: Random, most: int) -> list[Step]:
    steps: list[Step] = []
    state = space.start
    while len(steps) < most and (offers := space.steps(state)):
        steps.append(random.choice(offers))
        state = steps[-1].target
        tick("Simulating, steps", len(steps), most)
    return steps


def walked(space: Stepwise, steps: Sequence[Step], loop: int | None = None) -> Verdict:
    end = steps[-1].target if steps else space.start
    offers = space.steps(end)
    ending = "is final" if space.is_final(end) else "can go on" if offers else "has no step left"
    verdict = Verdict(
        Outcome.HOLDS,
        f"after {counted(len(steps), 'step')}, {space.name} {ending}.",
        Witness("run", (Walk(space.name, space.start, steps, loop, offers, space=space),)),
        caveats=tuple(Remark(f"This is not exactly the real system: {gap}") for gap in space.gaps),
        fields={"steps": len(steps), "trace": [step.action for step in steps if not step.silent]},
    )
    if space.gaps and isinstance(space, Explored):
        from verify.checks.simulation.replay import is_real

        if not is_real(space.lts, steps):
            summary = "the guards could only be approximated, and no values were found that make this run real."
            return replace(verdict, outcome=Outcome.UNKNOWN, summary=summary)
    return verdict
