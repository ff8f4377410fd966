"""Conditions that the store does not settle, as guards over the fields of messages and over opaque conditions."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from verify.model import guards
from verify.model.approximation import Gap
from verify.model.guards import ConditionName, Expression, Field, Local, Operation, Sort, Vocabulary
from verify.model.source import Span
from verify.notations.bpel.semantics.evaluation import truth, value
from verify.notations.bpel.semantics.fields import Fields, unfree
from verify.notations.bpel.semantics.logic import Truth, joined, negation
from verify.notations.bpel.semantics.questions import Questions
from verify.notations.bpel.semantics.store import Computed, Doubt, Known, Store, data_in
from verify.notations.bpel.syntax.paths import selects_nodes
from verify.notations.bpel.syntax.xpath import Call, Tree, calls_out, places, show, string, variables

_OPPOSITES = {"!=": "=", ">=": "<", "<=": ">"}
_ROOM = 64
"""How many doubles between two literals are enough for all the values that a run puts there."""


def renamed(guard: Expression, names: Mapping[str, str]) -> Expression:
    if isinstance(guard, Operation):
        return Operation(guard.operator, tuple(renamed(operand, names) for operand in guard.operands), guard.at)
    return replace(guard, name=names.get(guard.name, guard.name)) if isinstance(guard, ConditionName) else guard


def _is_unwritten(condition: Computed) -> bool:
    return all(datum.site.startswith("$") for datum in data_in(condition)) and not any(unfree([condition]))


class Symbols:
    """The fields and conditions that the guards of a system's processes have come to use.

    Without `with_fields`, every test of a message's data is an opaque condition.
    """

    def __init__(self, *, with_fields: bool = True, is_whole: bool = False) -> None:
        self.with_fields = with_fields
        self.fields = Fields(is_whole=is_whole)
        self.questions: dict[str, Questions] = defaultdict(lambda: Questions(self.fields))
        """By the process that asks them."""
        self.doubts: dict[str, Doubt] = {}
        self.sent: set[str] = set()
        """The sites of the data from outside that a process sends on."""
        self._meanings: dict[str, set[Known]] = defaultdict(set)
        self._inexact: dict[str, str] = {}
        self._conditions: dict[str, guards.Condition] = {}
        self._names: dict[object, str] = {}
        self._namesakes: Counter[str] = Counter()

    @property
    def asked(self) -> dict[tuple[str, str], int]:
        """How many questions each process asks of each message."""
        return {
            (name, m): len(asked) for name, own in self.questions.items() for m, asked in own.asked.items() if asked
        }

    def restart(self) -> None:
        """Prepare to translate the same processes again. Their questions stay, if they were asked in the right way."""
        for table in (self.doubts, self._inexact, self._conditions, self._names, self._namesakes, self.fields.inexact):
            table.clear()
        if not self.is_settled:
            self.fields = Fields(is_whole=self.fields.is_whole)
            for questions in self.questions.values():
                questions.restart(self.fields)

    @property
    def is_settled(self) -> bool:
        return all(questions.is_settled for questions in self.questions.values())

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.fields.messages, dict(self._conditions), locals=self.fields.locals)

    def finish(self) -> None:
        """Work out which fields are exact, now that all questions are known."""
        for questions in self.questions.values():
            for source, asked in questions.asked.items():
                if source in questions.loose:
                    self.fields.mark_related(asked)
                for question, term in () if self.fields.is_whole else asked.items():
                    if source in questions.loose and any(questions.domain(question, term)):
                        self.fields.mark_narrow(question, term)
        self._mark_crowded()
        self.fields.spread()
        for name in self._free_conditions():
            del self._inexact[name]

    def _mark_crowded(self) -> None:
        """Z3 finds a number between any two, but between two doubles that are close there may be none."""
        numbers = sorted({number for questions in self.questions.values() for number in questions.literals})
        for low, high in pairwise(numbers):
            if high - low < _ROOM * math.ulp(high):
                reason = f"few numbers, or none, lie between {string(low)} and {string(high)}"
                for term in self.fields.questions:
                    if self.fields.sort(term) in (Sort.INT, Sort.REAL):
                        self.fields.inexact.setdefault(term, reason)
                return

    def _free_conditions(self) -> list[str]:
        """The only test of something that nothing writes or sends can go either way, if it has both answers."""
        tests: dict[tuple[object, str], set[str]] = defaultdict(set)
        names = [name for name in self._inexact if name in self._conditions]
        for name in names:
            at = self._conditions[name].at
            for datum in (datum for known in self._meanings[name] for datum in data_in(known)):
                tests[at and at.source, datum.site].add(name)
        shared = {name for (_, site), own in tests.items() for name in own if len(own) > 1 or site in self.sent}
        return [
            name
            for name in names
            if name not in shared and self._meanings[name]
            if all(isinstance(known, Computed) and _is_unwritten(known) for known in self._meanings[name])
        ]

    def inexact(self, guard: Expression) -> str:
        """Why the guard may hold where the condition that it stands for does not. Empty if it is exact."""
        for part in guards.parts(guard, Vocabulary(conditions=self._conditions)):
            if isinstance(part, ConditionName) and part.name in self._inexact:
                return self._inexact[part.name]
            if isinstance(part, Field | Local) and part in self.fields.inexact:
                return self.fields.inexact[part]
        return ""

    def gaps(self, names: Iterable[str]) -> Iterator[tuple[str, Gap]]:
        """Why these opaque conditions may not be free to go either way, each whatever the others do."""
        doubtful = [name for name in names if name in self._inexact]
        sources: dict[tuple[str, str], list[Computed]] = defaultdict(list)
        for known in (known for name in doubtful for known in self._meanings[name] if isinstance(known, Computed)):
            for datum in data_in(known):
                sources[datum.message, datum.site].append(known)
        bound = {question for asked in sources.values() for question in unfree(dict.fromkeys(asked))}
        for name in doubtful:
            if any(known is None or known in bound for known in self._meanings[name] or [None]):
                yield name, Gap(self._inexact[name], self._conditions[name].at)

    def test(self, tree: Tree, store: Store, at: Span, questions: Questions, unsteady: int) -> Truth:
        """The `unsteady` variables have a value in each of several instances."""
        if isinstance(known := truth(value(tree, store)), bool):
            return known
        if isinstance(tree, Call) and tree.operands and tree.function in ("and", "or", "not", "boolean"):
            truths = [self.test(operand, store, at, questions, unsteady) for operand in tree.operands]
            if tree.function == "not":
                return negation(truths[0])
            return joined("or" if tree.function == "or" else "and", truths)
        if self.with_fields and (guard := questions.truth(known)) is not None:
            return guard
        if (
            isinstance(tree, Call)
            and tree.function in _OPPOSITES
            and not any(selects_nodes(p.path) for p in places(tree))
        ):
            return negation(self.test(Call(_OPPOSITES[tree.function], tree.operands), store, at, questions, unsteady))
        is_free = calls_out(tree)
        guard = self.opaque(tree, at, volatile=is_free or bool(variables(tree) & unsteady))
        if not is_free:
            self._meanings[guard.name].add(known)
            self.doubt(guard, f"the values in {show(tree)} are not followed exactly")
        assumed = store.get(self.doubts[guard.name])
        return bool(assumed[0][1]) if assumed else guard

    def opaque(self, tree: Tree, at: Span, *, volatile: bool, text: str = "") -> ConditionName:
        read = tuple(dict.fromkeys(place.variable for place in places(tree)))
        name = self._name(text or show(tree), (at.source, tree, volatile), None, at)
        self.doubts.setdefault(name, Doubt(name, read, variables(tree), volatile))
        return ConditionName(name, at)

    def doubt(self, condition: ConditionName, reason: str) -> None:
        """Say that an opaque condition is not free to go either way."""
        self._inexact[condition.name] = reason

    def rename(self, names: Mapping[str, str]) -> None:
        """Give opaque conditions their final names, once a process is explored."""
        self.doubts.update((new, self.doubts[old]._replace(name=new)) for old, new in names.items())
        self._meanings.update((new, self._meanings[old]) for old, new in names.items())
        self._inexact.update((new, self._inexact[old]) for old, new in names.items() if old in self._inexact)
        conditions = [
            replace(one, name=names[name], text=name)
            if name in names
            else replace(one, definition=one.definition and renamed(one.definition, names))
            for name, one in self._conditions.items()
        ]
        self._conditions = {condition.name: condition for condition in conditions}

    def named(self, name: str, guard: Expression, at: Span) -> Expression:
        return ConditionName(self._name(name, guard, guard, at), at) if name and self.with_fields else guard

    def _name(self, wanted: str, identity: object, definition: Expression | None, at: Span) -> str:
        if (wanted, identity) not in self._names:
            name = wanted
            while self._namesakes[name]:
                self._namesakes[wanted] += 1
                name = f"{wanted} ({self._namesakes[wanted]})"
            self._namesakes[name] = 1
            self._names[wanted, identity] = name
            self._conditions[name] = guards.Condition(name, definition, at)
        return self._names[wanted, identity]
