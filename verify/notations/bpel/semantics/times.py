"""The durations and deadlines that an activity evaluates. Time is not measured, but each must be well formed."""

from verify.notations.bpel.semantics.functions import NO_DEADLINE, NO_DURATION
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call


def time_flaws(activity: w.Activity) -> list[Call]:
    """For each time, the test of whether it is unfit."""
    match activity:
        case w.Assign() if activity.time:
            return [Call(NO_DURATION if activity.relative else NO_DEADLINE, (activity.time,))]
        case w.Alarm():
            times = [*((NO_DURATION, time) for time in activity.times), (NO_DEADLINE, activity.deadline)]
            return [Call(flaw, (time,)) for flaw, time in times if time]
        case w.Pick():
            return [flaw for handler in activity.handlers for flaw in time_flaws(handler.trigger)]
    return []
