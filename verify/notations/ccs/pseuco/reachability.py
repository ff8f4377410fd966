"""Unfolds a process with values as far as its runs go.

Most are unfolded whole at the first go. Of the others, one with few states for its terms has its `Runs` followed. For
the rest, a compiled search of the state space tells which of the open questions a run can reach, and only those are
followed up. So a counter that its partner keeps small is finite, and a division by zero is an error only if it can
happen.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from verify.model.depth import deep
from verify.model.errors import InputError, LimitReached, counted
from verify.model.progress import metered
from verify.notations.ccs.program import Program, program
from verify.notations.ccs.pseuco.expressions import Value, spelled
from verify.notations.ccs.pseuco.grounding import Grounding, Input, Instance
from verify.notations.ccs.pseuco.reader import main_process
from verify.notations.ccs.pseuco.runs import Runs, TooDeep, TooWide
from verify.notations.ccs.pseuco.syntax import Module
from verify.notations.ccs.shapes import STATES_PER_TERM
from verify.notations.ccs.space import Space

FIRST_WORK = 3000
_LEAST_WORK = 100
_FIRST_LOOK = 2000
_STATES_PER_NARROW_TERM = 2
_COST_OF_A_FOLLOWED_STATE = 100


def unfolded(
    module: Module, pick: str | None, max_states: int, first_work: int = FIRST_WORK, *, follow_runs: bool = True
) -> Program:
    most = max(max_states // STATES_PER_TERM, 4 * FIRST_WORK)

    def along_runs(states: int) -> Grounding:
        runs = Runs(Grounding(module, main, ahead=False), most, states, _STATES_PER_NARROW_TERM)
        with deep():
            runs.follow()
        return runs.grounding

    with deep():
        main = main_process(module, pick)
        grounding = Grounding(module, main)
        grounding.unfold(first_work)
    is_wide = False
    if follow_runs and any(isinstance(question, Instance) for question in grounding.questions.values()):
        try:
            grounding = along_runs(_FIRST_LOOK)
        except (TooWide, TooDeep) as reason:
            is_wide = isinstance(reason, TooWide)
    try:
        _settle(grounding, max_states, most)
    except LimitReached as limit:
        if not is_wide:
            raise
        try:
            grounding = along_runs(max_states // _COST_OF_A_FOLLOWED_STATE)
        except (TooWide, TooDeep):
            raise limit from None
        _settle(grounding, max_states, most)
    whole = program(grounding.specification(asking=False), None)
    return replace(whole, assumptions=() if pick else (f"The process in {module.source.path} is {main.text}.",))


def _settle(grounding: Grounding, max_states: int, most: int) -> None:
    """Answer the questions that a run reaches, until none is left."""
    spent = 0
    while grounding.questions:
        reached, steps = _reached(grounding, max_states)
        if not reached:
            break
        questions = [grounding.questions[name] for name in reached]
        for question in questions:
            if isinstance(question, InputError):
                raise question
            if isinstance(question, Input):
                _require_range(question, most)
        spent += grounding.work
        if grounding.work >= most or spent > 4 * most:
            raise _growing(grounding, [question for question in questions if isinstance(question, Instance)])
        with deep():
            grounding.unfold(min(_look_ahead(steps, grounding.work), most - grounding.work), reached)


def _look_ahead(steps: int, work: int) -> int:
    """About as far as the runs have come, since much of what lies further may never happen.

    Long runs get a share of all the work so far, because each search pays for all of that again.
    """
    return max(_LEAST_WORK, min(4 * steps, 2 * work), min(steps * steps // 2, work // 2))


def _reached(grounding: Grounding, max_states: int) -> tuple[list[str], int]:
    """Some questions that a run reaches, if there are any, and how many steps were seen on the way."""
    asking = program(grounding.specification(asking=True), None)
    space, about = Space(asking, name=asking.specification.path, merge=False, max_states=max_states), _FIRST_LOOK
    if space.is_static and grounding.questions.keys().isdisjoint(space.first.network.actions):
        return [], 0
    about = max(about, grounding.work)
    # A process that starts a new part for each value has exponentially many states before it reaches the next question.
    instances = [question for question in grounding.questions.values() if isinstance(question, Instance)]
    with metered(max_states // 2 if instances and not space.is_static else inf) as meter:
        while True:
            try:
                lts = space.explored(about if about < max_states else None)
            except LimitReached:
                if meter.spent > meter.most:
                    raise _growing(grounding, instances) from None
                raise
            reached = [action for action in lts.used_actions() if action in grounding.questions]
            if reached or space.complete:
                return reached, lts.transitions
            about *= 4


def _require_range(own: Input, most: int) -> None:
    if own.range is None:
        name = own.action.variable.name if own.action.variable else ""
        raise InputError(
            f"'{own.action}' can take any value from outside; give it a range, as in {own.action}:0..3, "
            f"or restrict '{own.channel}' if only the process itself sends {name}",
            own.action.at,
        )
    if own.range.size > most:
        raise LimitReached(
            f"'{own.action}' ({own.action.at}) takes {own.range.size:,} values from outside; narrow its range, "
            "or raise --max-states."
        )


def _growing(grounding: Grounding, frontier: Sequence[Instance]) -> LimitReached:
    """Names the variable with the most values, among those that runs have only just given a new one."""
    seen: dict[tuple[object, str], set[Value]] = {}
    for process, values, _ in grounding.instances:
        for name, value in values.items():
            seen.setdefault((process, name), set()).add(value)
    recent = [*frontier, *grounding.instances[-_LEAST_WORK:]]
    suspects = [(len(seen.get((one.process, name), ())), one, name) for one in recent for name in one.values]
    advice = "If it is finite, raise --max-states, which also bounds this work."
    if not suspects:
        return LimitReached(f"{grounding.module.source.path} is too large to unfold. {advice}")
    most = max(count for count, _, _ in suspects)
    count, one, name = max(suspects, key=lambda s: (2 * s[0] >= most and bool(s[1].family), s[0]))
    subject = f"the parameter '{name}' of {one.family}" if one.family else f"the variable '{name}'"
    return LimitReached(
        f"{subject} ({one.process.at}) has taken {counted(count, 'value')}, such as {spelled(one.values[name])[:40]}, "
        f"and may grow without end; bound it with 'when' or a range. {advice}"
    )
