"""Guards taken apart into the conjuncts that a must-be-held condition is made of, under the user's names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from verify.data.sorts import alternatives, same_instance
from verify.model.automaton import Party, Transition
from verify.model.guards import ConditionName, Expression, Field, Operation, has_else, opaque_names, parts, reads


class Reading(NamedTuple):
    """A field of a message, or with no `field` an opaque condition. `own` is the instance being sent or received."""

    name: str
    field: str = ""
    own: bool = False

    @property
    def subject(self) -> str:
        return f"{self.name}.{self.field}" if self.field else self.name


@dataclass(frozen=True, eq=False)
class Requirement:
    """One conjunct of the guard of a `step`. If it has an `else`, that negates the guards of the `rivals`."""

    party: Party
    step: Transition
    expression: Expression
    rivals: Sequence[Transition] = ()

    @cached_property
    def name(self) -> str:
        from verify.data import syntax as guards

        return self.expression.name if isinstance(self.expression, ConditionName) else guards.write(self.expression)

    @property
    def is_fact(self) -> bool:
        """The guard of a BPEL send is no condition: it says what the process has put into the message."""
        return bool(self.step.activity and self.step.action)

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        found = list(self._readings(self.expression, self.step))
        for rival in self.rivals:
            assert rival.guard
            found += (r for r in self._readings(rival.guard, rival) if same_instance(rival, self.step) or not r.own)
        return tuple(dict.fromkeys(found))

    @cached_property
    def alone(self) -> tuple[Party, Transition]:
        """A party and a transition whose whole guard is this requirement."""
        step = replace(self.step, guard=self.expression)
        return replace(self.party, states={step.source: None}, transitions=[step, *self.rivals]), step

    def _readings(self, expression: Expression, step: Transition) -> Iterator[Reading]:
        vocabulary = self.party.vocabulary
        for part in parts(expression, vocabulary):
            if isinstance(part, Field):
                yield Reading(part.message, part.name, bool(step.action and step.action.message == part.message))
        yield from map(Reading, opaque_names(expression, vocabulary))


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


def conjuncts(guard: Expression | None) -> list[Expression]:
    if isinstance(guard, Operation) and guard.operator == "and":
        return [part for operand in guard.operands for part in conjuncts(operand)]
    return [guard] if guard else []


def conjunction(expressions: Iterable[Expression]) -> Expression | None:
    operands = tuple(expressions)
    return Operation("and", operands) if len(operands) > 1 else next(iter(operands), None)


def consulted(party: Party, step: Transition) -> set[str]:
    """The messages, their fields as `message.field`, and the opaque conditions that the step's guard looks at."""
    readings = [reading for requirement in requirements(party, step) for reading in requirement.readings]
    return {*step.reads, *(reading.name for reading in readings), *(reading.subject for reading in readings)}


def _rivals(party: Party, step: Transition, failed: Sequence[Transition]) -> list[Transition]:
    return [rival for rival in alternatives(party, step) if rival not in failed]


def _suffixes(guard: Expression | None) -> Iterator[Expression]:
    """A branch's own condition is what follows the negations of the branches before it."""
    operands = guard.operands if isinstance(guard, Operation) and guard.operator == "and" else (guard,) if guard else ()
    yield from (Operation("and", operands[start:]) for start in range(len(operands) - 1))
    yield from operands[-1:]
