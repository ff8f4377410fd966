"""Systems to walk through step by step, and the verdict on a walk. `simulate` and the workbench share them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from verify.api.models import Model
from verify.api.options import Settings
from verify.api.spaces import PROCESS_FORMATS, matches, observed, program_of, state_space
from verify.model.errors import InputError, counted
from verify.model.lts import LTS
from verify.model.steps import Step
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.stepwise import Explored, Stepwise, Walk


def stepwise_space(models: Sequence[Model], settings: Settings) -> Stepwise:
    """CCS and parties are unfolded as they are walked, unless an option needs all of their actions to be known."""
    formats, is_lazy = [model.format for model in models], not (settings.hide or settings.final)
    if is_lazy and formats in (["ccs"], ["caal"], ["ebbp"]):
        from verify.semantics.ccs.unfolding import Unfolding

        return Unfolding(program_of(models[0]), str(models[0]))
    if settings.choreography or set(formats) & set(PROCESS_FORMATS):
        return Explored(state_space(models, settings))
    return _of_parties(models, settings, is_lazy)


def _of_parties(models: Sequence[Model], settings: Settings, is_lazy: bool) -> Stepwise:
    """Which cases of the data matter depends on the guards that lie ahead, so a system with guards is explored."""
    from verify.api import parties
    from verify.semantics.communication import behaviours
    from verify.semantics.communication.unfolding import Configurations

    system = parties.described(parties.system_of(models, settings), settings)
    behaviour = behaviours.finest(behaviours.behaviours(system, settings.bound, settings.max_states))
    if is_lazy and not system.guarded:
        return Configurations(behaviour)
    (lts,) = observed([behaviours.state_space(behaviour, settings.max_states)], settings)
    if system.guarded:
        from verify.semantics.data.cases import Exemplified

        origin: Any = lts.origin
        lts = replace(lts, origin=Exemplified(origin.behaviour, origin.product))
    return Explored(lts)


def observed_alone(lts: LTS, settings: Settings) -> LTS:
    """One of the systems of a check, after `--hide` and `--final`. A name may be meant for another of them."""

    def own(names: Sequence[str]) -> list[str]:
        return [name for name in names if any(matches(name, action) for action in lts.actions[1:])]

    return observed([lts], replace(settings, hide=own(settings.hide), final=own(settings.final)))[0]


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


def walked(space: Stepwise, steps: Sequence[Step], loop: int | None = None) -> Verdict:
    end = steps[-1].target if steps else space.start
    offers = space.steps(end)
    ending = "is final" if space.is_final(end) else "can go on" if offers else "has no step left"
    verdict = Verdict(
        Outcome.HOLDS,
        f"after {counted(len(steps), 'step')}, {space.name} {ending}.",
        Witness("run", (Walk(space.name, space.start, steps, loop, offers, space=space),)),
        caveats=(Remark(f"This is not exactly the real system: {space.incomplete}"),) if space.incomplete else (),
        fields={"steps": len(steps), "trace": [step.action for step in steps if not step.silent]},
    )
    if space.incomplete and isinstance(space, Explored):
        from verify.checks.replay import is_real

        if not is_real(space.lts, steps):
            summary = "the guards could only be approximated, and no values were found that make this run real."
            return replace(verdict, outcome=Outcome.UNKNOWN, summary=summary)
    return verdict
