"""Systems to walk through step by step, and the verdict on a walk. `simulate` and the workbench share them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from verify.checks import gate
from verify.graphs.stepwise import Explored, Stepwise, Walk, number_of
from verify.model.approximation import Undecided
from verify.model.errors import InputError, LimitReached, counted
from verify.model.lts import LTS
from verify.model.progress import tick
from verify.model.settings import Settings
from verify.model.steps import Step
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.notations.notation import Document, ProcessNotation
from verify.systems.spaces import has_parties, observed, state_space, token_game

_MOST_EAGER = 20_000
"""In a larger system a value is picked only when a guard needs it, and not when it is sent."""


def stepwise_space(
    models: Sequence[Document], settings: Settings, *, opaque: Mapping[str, bool] | None = None, tokens: bool = True
) -> Stepwise:
    """CCS and parties are unfolded as they are walked, unless an option needs all of their actions to be known.

    A replay gives the first values of the `opaque` conditions. It brings its own data, so it needs fewer cases.
    Without `tokens`, a workflow is walked as its parties.
    """
    if tokens and (game := token_game(models, settings)):
        from verify.semantics.token_game import Markings

        return Markings(game)
    is_lazy = not (settings.hide or settings.final)
    if has_parties(models, settings):
        return _of_parties(models, settings, is_lazy, opaque)
    notation = models[0].notation
    is_alone = is_lazy and len(models) == 1
    unfolding = notation.unfolding(models[0]) if is_alone and isinstance(notation, ProcessNotation) else None
    return unfolding or Explored(state_space(models, settings))


def _of_parties(
    models: Sequence[Document], settings: Settings, is_lazy: bool, opaque: Mapping[str, bool] | None
) -> Stepwise:
    """Which cases of the data matter depends on the guards that lie ahead, so a system with guards is explored."""
    from verify.semantics import behaviours
    from verify.semantics.communication.unfolding import Configurations
    from verify.semantics.communication.wiring import Wiring
    from verify.semantics.peers import described
    from verify.systems.parties import system_of

    system = described(system_of(models, settings), settings.bound)
    behaviour = None
    if opaque is None and system.guarded:
        with suppress(LimitReached):
            most = min(settings.max_states, _MOST_EAGER)
            behaviour = behaviours.finest(behaviours.behaviours(system, settings.bound, most))
    behaviour = behaviour or behaviours.finest(
        behaviours.behaviours(system, settings.bound, settings.max_states, linear=True)
    )
    if is_lazy and isinstance(behaviour, Wiring) and not behaviour.has_added_steps:
        return Configurations(behaviour)
    (lts,) = observed([behaviours.state_space(behaviour, settings.max_states)], settings)
    if not system.guarded:
        return Explored(lts)
    from verify.semantics.symbolic.walking import Valued

    return Valued(lts, opaque or {})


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
    ending = (
        "is final"
        if space.is_final(end)
        else "can go on"
        if offers
        else "has no step left" + " in the model" * bool(space.gaps)
    )
    verdict = Verdict(
        Outcome.HOLDS,
        f"after {counted(len(steps), 'step')}, {space.name} {ending}.",
        Witness("run", (Walk(space.name, space.start, steps, loop, offers, space=space),)),
        caveats=tuple(
            Remark(f"This is not exactly the real system: {gap}") for gap in dict.fromkeys(map(str, space.gaps))
        ),
        fields={"steps": len(steps), "trace": [step.action for step in steps if not step.silent]},
    )
    if not (steps and isinstance(space, Explored) and space.lts.added):
        return verdict
    try:
        real = _confirmed(space.lts, steps)
    except Undecided as doubt:
        unknown = gate.unknown("the model has this run", doubt.gaps)
        return replace(verdict, outcome=unknown.outcome, summary=unknown.summary, details=unknown.details)
    return replace(verdict, witness=Witness("run", (Walk(space.name, space.start, real, loop, offers, space=space),)))


def _confirmed(lts: LTS, steps: Sequence[Step]) -> Sequence[Step]:
    """The steps, with other values if they need those to be real. Raises `Undecided` if none are found."""
    from verify.semantics.communication.behaviour import Described

    if not isinstance(origin := lts.origin, Described):
        raise Undecided("the model has this run", lts.added)
    path, source = [], lts.initial
    for step in steps:
        ways = ((t, lts.step(t)) for t in lts.leaving(source) if lts.targets[t] == number_of(step.target))
        path.append(next(t for t, way in ways if (way.action, way.places) == (step.action, step.places)))
        source = number_of(step.target)
    skipped = int(lts.initial >= origin.product.states)
    root = int(lts.targets[path[0]]) if skipped else lts.initial
    links = [origin.behaviour.links[label] for label in origin.product.lts().labels[path[skipped:]].tolist()]
    if all(step.target.data is not None for step in steps) and not any(link.added for link in links):
        return steps
    real = origin.behaviour.evidence(origin.product, root, path[skipped:]).run.steps
    return [*steps[:skipped], *map(Step.valued_like, steps[skipped:], real)]
