"""Answers about large CCS processes that do not need their whole state spaces."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from verify.api.models import Model
from verify.api.options import Settings
from verify.api.spaces import composed, exploration, matches
from verify.kernels.threads import each
from verify.model.errors import InputError, LimitReached
from verify.model.hml import Formula, Op
from verify.model.lts import LTS
from verify.model.verdict import Outcome, Verdict

if TYPE_CHECKING:
    from verify.semantics.ccs.space import Space
    from verify.semantics.quotient import Bisimilarity

FIRST_LOOK, LAST_LOOK = 5_000, 500_000
"""States explored before anything is reduced, and once more before giving up."""


@dataclass(frozen=True)
class Shortcuts:
    """What is sound for a question.

    Its answer is the same on systems that are bisimilar by `reduction`. If it is `local`, it can be put to
    a system with unexplored states, and raises `LimitReached` or answers `unknown` if they might matter.
    With `deadlocks`, it asks only whether some state has no step.
    """

    reduction: "Bisimilarity | None" = None
    local: bool = False
    deadlocks: bool = False


def reduction_for(formula: Formula) -> "Bisimilarity | None":
    """Weak modalities cannot tell branching bisimilar states apart. For the others, too little could be merged."""
    from verify.semantics.quotient import Bisimilarity

    counts_steps = not {Op.DIAMOND, Op.BOX, Op.UNTIL, Op.LOOPS}.isdisjoint(formula.ops)
    return None if counts_steps else Bisimilarity.BRANCHING


def decided(
    models: Sequence[Model], decide: Callable[..., Verdict], settings: Settings, shortcuts: Shortcuts
) -> Verdict:
    """`decide` on the state space of each model, or on less where that gives the same answer."""
    # Whether a state is final depends on every step into it, which no shortcut keeps.
    if not settings.reduce or settings.final:
        return decide(*(composed([model], settings) for model in models))
    spaces = [exploration(model, settings) for model in models]
    glimpses = [_glimpse(space, FIRST_LOOK) for space in spaces]
    if all(lts.unexplored is None for lts in glimpses):
        return decide(*glimpses)
    if shortcuts.local and (verdict := _attempt(decide, glimpses)):
        return verdict
    if shortcuts.deadlocks and not isinstance(space := spaces[0], LTS) and space.is_reducible:
        # The plain search goes on for a while, since only its run is sure to be a shortest one.
        return _attempt(decide, [space.explored(LAST_LOOK)]) or _by_dead_end(space, decide)
    try:
        finished = each(lambda space: _finished(space, settings, shortcuts), spaces)
    except LimitReached:
        fresh = (exploration(model, settings) for model in models)
        if shortcuts.local and (verdict := _attempt(decide, [_glimpse(space, LAST_LOOK) for space in fresh])):
            return verdict
        raise
    return decide(*finished)


def _glimpse(space: "Space | LTS", states: int) -> LTS:
    return space if isinstance(space, LTS) else space.explored(states)


def _finished(space: "Space | LTS", settings: Settings, shortcuts: Shortcuts) -> LTS:
    if isinstance(space, LTS):
        return space
    if shortcuts.reduction and space.is_reducible and not space.complete:
        return space.reduced(shortcuts.reduction, lambda action: any(matches(name, action) for name in settings.hide))
    return space.explored()


def _by_dead_end(space: "Space", decide: Callable[..., Verdict]) -> Verdict:
    from verify.checks.interaction.runs import roundabout

    lts, is_run = space.dead_end()
    verdict = decide(lts)
    if verdict.outcome is Outcome.UNKNOWN:
        return verdict
    if is_run:
        return roundabout(verdict)
    summary = f"{lts.name} is free of deadlock, by a search of its parts, each minimised with its actions hidden."
    return replace(verdict, summary=summary)


def _attempt(decide: Callable[..., Verdict], systems: Sequence[LTS]) -> Verdict | None:
    # An action that `--hide` names may be yet to come. A real mistake is met again on the whole system.
    with suppress(LimitReached, InputError):
        verdict = decide(*systems)
        return None if verdict.outcome is Outcome.UNKNOWN else verdict
    return None
