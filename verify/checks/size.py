"""How large a state space is, which `info` reports."""

from collections.abc import Iterator

from verify.kernels.graph import distinct
from verify.model.errors import counted, listing
from verify.model.lts import LTS, SILENT, Ints
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.systems.conversion import Conversion

_STATES_AT_A_TIME = 1 << 14


def described(conversion: Conversion) -> Verdict:
    lts, minimize = conversion.untidy, conversion.minimize
    actions, transitions, silent = sorted(lts.used_actions()), 0, 0
    for labels in _distinct_labels(lts):
        transitions, silent = transitions + len(labels), silent + int((labels == SILENT).sum())
    ends = lts.offsets[1:] == lts.offsets[:-1]
    facts = [
        f"{counted(len(actions), 'visible action')}{': ' * bool(actions)}{listing(actions, 12)}",
        counted(silent, "silent transition"),
        f"{counted(int(ends.sum()), 'state')} with no transition",
        *([] if lts.final is None else [counted(int(lts.final.sum()), "final state")]),
    ]
    subject = f"the {minimize} quotient of {lts.name}" if minimize else lts.name
    return Verdict(
        Outcome.HOLDS,
        f"{subject} has {counted(lts.states, 'state')} and {counted(transitions, 'transition')}.",
        details=(Section("It has", [Remark(fact) for fact in facts]),),
        assumptions=conversion.notes,
        fields={"states": lts.states, "transitions": transitions, "actions": actions},
        is_answer=False,
    )


def _distinct_labels(lts: LTS) -> Iterator[Ints]:
    """The label of each distinct transition, a part at a time, so that the system is not in memory twice."""
    for first in range(0, lts.states, _STATES_AT_A_TIME):
        offsets = lts.offsets[first : first + _STATES_AT_A_TIME + 1]
        part = slice(offsets[0], offsets[-1])
        yield distinct(offsets - offsets[0], lts.labels[part], lts.targets[part])[1]
