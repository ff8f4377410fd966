"""`verify.simulate`: one run of a system, chosen by the user, by chance or by a witness."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import Any, Unpack

from verify.api.models import Given, Model, load
from verify.api.options import File, Options, Settings
from verify.api.relevance import require_relevant
from verify.api.result import question
from verify.api.spaces import PROCESS_FORMATS, matches, observed, program_of, state_space
from verify.formats.files import write_file
from verify.model.errors import InputError, counted
from verify.model.lts import LTS
from verify.model.progress import tick
from verify.model.steps import Step
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.stepwise import Explored, Stepwise, Walk

Driver = Callable[[Stepwise], Sequence[Step]]
"""Walks through a system, and returns the steps that it took."""
DEFAULT_STEPS = 100


@question
def simulate(
    *system: Given,
    seed: int | None = None,
    steps: int | None = None,
    replay: File | None = None,
    run: int | None = None,
    driver: Driver | None = None,
    output: File | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Take up to `steps` steps at random from `seed`, or those of the JSON witness `replay`, or a `driver`'s.

    The run is in the result's `witness`. A replay fails if the system cannot take its steps. `run` picks one
    of the witness's runs, counted from 1, and `output` names a picture to draw.
    """
    if sum(way is not None for way in (seed, replay, driver)) != 1:
        raise InputError("give either --seed or --replay")
    if run is not None and replay is None:
        raise InputError("--run picks a run of a witness, so it needs --replay")
    if steps is not None and seed is None:
        raise InputError("--steps is the length of a random run, so it needs --seed")
    steps = DEFAULT_STEPS if steps is None else steps
    if steps < 0:
        raise InputError("--steps cannot be negative")
    if output is not None:
        from verify.api import pictures

        notation = pictures.notation_of(os.fspath(output))
    models, settings = [load(model) for model in system], Settings.of(options)
    if not models:
        raise InputError("give at least one model")
    if replay is not None:
        from verify.api.replaying import replayed

        verdict = replayed(models, settings, os.fspath(replay), run)
    else:
        require_relevant(settings, models)  # Not of a replay, whose options may be meant for the check's other model.
        space = stepwise_space(models, settings)
        taken = driver(space) if driver else _at_random(space, Random(seed), steps)
        verdict = walked(space, taken).assuming(*space.assumptions)
    if output is not None and verdict.witness:
        inputs = [*(model.path for model in models), os.fspath(replay or "")]
        write_file(os.fspath(output), pictures.picture_of(verdict.witness.runs[0], notation), inputs=inputs)
    return verdict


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


def _at_random(space: Stepwise, random: Random, most: int) -> list[Step]:
    steps: list[Step] = []
    state = space.start
    while len(steps) < most and (offers := space.steps(state)):
        steps.append(random.choice(offers))
        state = steps[-1].target
        tick("Simulating, steps", len(steps), most)
    return steps
