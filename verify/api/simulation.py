"""`verify.simulate`: one run of a system, chosen by the user, by chance or by a witness."""

import os
from collections.abc import Callable, Sequence
from random import Random
from typing import Unpack

from verify.api.models import Given, load
from verify.api.options import File, Options, Settings
from verify.api.relevance import require_relevant
from verify.api.result import question
from verify.api.walks import stepwise_space, walked
from verify.formats.files import write_file
from verify.model.errors import InputError
from verify.model.progress import tick
from verify.model.steps import Step
from verify.model.verdict import Verdict
from verify.semantics.stepwise import Stepwise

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


def _at_random(space: Stepwise, random: Random, most: int) -> list[Step]:
    steps: list[Step] = []
    state = space.start
    while len(steps) < most and (offers := space.steps(state)):
        steps.append(random.choice(offers))
        state = steps[-1].target
        tick("Simulating, steps", len(steps), most)
    return steps
