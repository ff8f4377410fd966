"""The durations and deadlines that an activity evaluates. Each must be well formed.

Time is not measured, but the alarms of one pick are set at the same moment, so their durations can be compared.
"""

from verify.notations.bpel.semantics.evaluation import applied, value
from verify.notations.bpel.semantics.functions import NO_DEADLINE, NO_DURATION, seconds
from verify.notations.bpel.semantics.store import Store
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


def outrun(pick: w.Pick, store: Store) -> int:
    """The set of its branches whose alarm is sure to be later than another's."""
    waits = {}
    for branch, alarm in enumerate(handler.trigger for handler in pick.handlers):
        if isinstance(alarm, w.Alarm) and alarm.relative and alarm.times:
            duration = applied("string", [value(alarm.times[0], store)])
            if isinstance(duration, str) and (wait := seconds(duration)):
                waits[branch] = wait
    soonest = min((most for _, most in waits.values()), default=0)
    return sum(1 << branch for branch, (least, _) in waits.items() if least > soonest)
