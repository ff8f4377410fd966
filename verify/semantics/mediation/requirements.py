"""Guards taken apart into the conjuncts that a must-be-held condition is made of, under the user's names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from verify.data.sorts import alternatives
from verify.model.automaton import Party, Transition
from verify.model.guards import ConditionName, Expression, Field, Local, Operation, has_else, opaque_names, parts, reads


@dataclass(frozen=True, eq=False)
class Requirement:
    """One conjunct of the guard of a `step`. If it has an `else`, that negates the guards of the `rivals`.

    One that `is_update` says what a variable holds after the step.
    """

    party: Party
    step: Transition
    expression: Expression
    rivals: Sequence[Transition] = ()
    is_update: bool = False

    @cached_property
    def name(self) -> str:
        from verify.data import syntax as guards

        return self.expression.name if isinstance(self.expression, ConditionName) else guards.write(self.expression)

    @property
    def is_fact(self) -> bool:
        """The guard of a BPEL send is no condition: it says what the process has put into the message."""
        return self.is_update or bool(self.step.activity and self.step.action)


def requirements(
    party: Party, step: Transition, mocked: Collection[str] = (), failed: Sequence[Transition] = ()
) -> list[Requirement]:
    """What the step requires while the party has `mocked` messages, which made the guards of its `failed` rivals fail.

    Only a BPEL step can be taken while a conjunct reads a mock-up: it negates a failed branch, or passes data on.
    """
    denials = {Operation("not", (part,)) for rival in failed if step.activity for part in _suffixes(rival.guard)}
    own = step.action.message if step.action else None
    return [
        Requirement(party, step, part, _rivals(party, step, failed) if has_else(part, party.vocabulary) else ())
        for part in conjuncts(step.guard)
        if not (denials and part in denials)
        and not (mocked and any(message in mocked and message != own for message in reads(part, party.vocabulary)))
    ]


def updating(party: Party, step: Transition) -> list[Requirement]:
    equations = (Operation("==", (Local(update.name), update.value)) for update in step.updates if update.value)
    return [Requirement(party, step, equation, is_update=True) for equation in equations]


def conjuncts(guard: Expression | None) -> list[Expression]:
    if isinstance(guard, Operation) and guard.operator == "and":
        return [part for operand in guard.operands for part in conjuncts(operand)]
    return [guard] if guard else []


def conjunction(expressions: Iterable[Expression]) -> Expression | None:
    operands = tuple(expressions)
    return Operation("and", operands) if len(operands) > 1 else next(iter(operands), None)


def subject(name: str, field: str = "", *, is_local: bool = False) -> str:
    """How `consulted` names a message, a field, an opaque condition or a variable."""
    return f"${name}" if is_local else f"{name}.{field}" if field else name


def consulted(party: Party, step: Transition) -> set[str]:
    """All that the step's guard and updates look at."""
    negated = alternatives(party, step) if step.guard and has_else(step.guard, party.vocabulary) else ()
    found = set(step.reads)
    for expression in (*step.expressions, *(rival.guard for rival in negated if rival.guard)):
        found.update(opaque_names(expression, party.vocabulary))
        for part in parts(expression, party.vocabulary):
            if isinstance(part, Field):
                found |= {part.message, subject(part.message, part.name)}
            elif isinstance(part, Local):
                found.add(subject(part.name, is_local=True))
    return found


def _rivals(party: Party, step: Transition, failed: Sequence[Transition]) -> list[Transition]:
    return [rival for rival in alternatives(party, step) if rival not in failed]


def _suffixes(guard: Expression | None) -> Iterator[Expression]:
    """A branch's own condition is what follows the negations of the branches before it."""
    operands = guard.operands if isinstance(guard, Operation) and guard.operator == "and" else (guard,) if guard else ()
    yield from (Operation("and", operands[start:]) for start in range(len(operands) - 1))
    yield from operands[-1:]
