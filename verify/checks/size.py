"""How large a state space is, which `info` reports."""

from verify.model.errors import counted, listing
from verify.model.lts import SILENT
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.systems.conversion import Conversion


def described(conversion: Conversion) -> Verdict:
    lts, minimize = conversion.lts, conversion.minimize
    actions = sorted(lts.actions[1:])
    ends = lts.offsets[1:] == lts.offsets[:-1]
    facts = [
        f"{counted(len(actions), 'visible action')}{': ' * bool(actions)}{listing(actions, 12)}",
        counted(int((lts.labels == SILENT).sum()), "silent transition"),
        f"{counted(int(ends.sum()), 'state')} with no transition",
        *([] if lts.final is None else [counted(int(lts.final.sum()), "final state")]),
    ]
    subject = f"the {minimize} quotient of {lts.name}" if minimize else lts.name
    return Verdict(
        Outcome.HOLDS,
        f"{subject} has {counted(lts.states, 'state')} and {counted(lts.transitions, 'transition')}.",
        details=(Section("It has", [Remark(fact) for fact in facts]),),
        assumptions=conversion.notes,
        fields={"states": lts.states, "transitions": lts.transitions, "actions": actions},
        is_answer=False,
    )
