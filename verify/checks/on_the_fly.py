"""Answers about large processes without their whole state spaces: on the fly, or from minimised parts."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verify.kernels.threads import each
from verify.model.errors import InputError, LimitReached
from verify.model.hiding import remainder
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Verdict
from verify.notations.notation import Document, Exploration
from verify.systems.spaces import composed, exploration

if TYPE_CHECKING:
    from verify.graphs.quotient import Bisimilarity


@dataclass(frozen=True)
class Reductions:
    """What is sound for a question.

    Its answer is the same on systems that are bisimilar by `reduction`. If it is `local`, it can be put to
    a system with unexplored states, and raises `LimitReached` or answers `unknown` if they might matter.
    `by_parts` is a way of its own to answer from minimised parts. One that goes `both_ways` needs each side to have
    the other's runs.
    """

    reduction: "Bisimilarity | None" = None
    local: bool = False
    by_parts: Callable[[Exploration], Verdict] | None = None
    both_ways: bool = False


def decided(
    models: Sequence[Document], decide: Callable[..., Verdict], settings: Settings, reductions: Reductions
) -> Verdict:
    """`decide` on the state space of each model, or on less where that gives the same answer."""
    # Whether a state is final depends on every step into it, which no shortcut keeps.
    if not settings.reduce or settings.final:
        return decide(*(composed([model], settings) for model in models))
    spaces = [exploration(model, settings) for model in models]
    glimpses = [_glimpse(space, tuning().first_look) for space in spaces]
    if all(lts.unexplored is None for lts in glimpses):
        return decide(*glimpses)
    if reductions.local and (verdict := _attempt(decide, glimpses)):
        return verdict
    if reductions.by_parts and not isinstance(space := spaces[0], LTS) and space.is_reducible:
        # The plain search goes on for a while, since only its run is sure to be a shortest one.
        return _attempt(decide, [space.explored(tuning().last_look)]) or reductions.by_parts(space)
    try:
        finished = each(lambda space: _finished(space, settings, reductions), spaces)
    except LimitReached:
        fresh = (exploration(model, settings) for model in models)
        if reductions.local and (verdict := _attempt(decide, [_glimpse(space, tuning().last_look) for space in fresh])):
            return verdict
        raise
    return decide(*finished)


def _glimpse(space: Exploration | LTS, states: int) -> LTS:
    return space if isinstance(space, LTS) else space.explored(states)


def _finished(space: Exploration | LTS, settings: Settings, reductions: Reductions) -> LTS:
    if isinstance(space, LTS):
        return space
    if reductions.reduction and space.is_reducible and not space.complete:
        return space.reduced(reductions.reduction, lambda action: remainder(action, settings.hide) is None)
    return space.explored()


def _attempt(decide: Callable[..., Verdict], systems: Sequence[LTS]) -> Verdict | None:
    # An action that `--hide` names may be yet to come. A real mistake is met again on the whole system.
    with suppress(LimitReached, InputError):
        verdict = decide(*systems)
        return None if verdict.outcome is Outcome.UNKNOWN else verdict
    return None
