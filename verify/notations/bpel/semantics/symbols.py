"""Conditions that the store does not settle, as guards over message fields and opaque conditions."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from hashlib import blake2b

from verify.model import guards
from verify.model.guards import ConditionName, Expression, Field, Literal, Operation, Sort, Value, Vocabulary
from verify.model.source import Span
from verify.notations.bpel.semantics.evaluation import ORDERS, truth_of, value
from verify.notations.bpel.semantics.store import Datum, Doubt, Known, Store, number
from verify.notations.bpel.syntax.xpath import COMPARISONS, Call, Tree, calls_out, places, show, string, variables

Truth = bool | Expression

_OPPOSITES = {"!=": "=", ">=": "<", "<=": ">"}
_PLAIN_STEP = re.compile(r"(?:[.#]|/@?)[\w.:-]+|\[\d+\]")


def negation(truth: Truth) -> Truth:
    if isinstance(truth, bool):
        return not truth
    return Operation("not", (truth,))


def joined(connective: str, truths: Iterable[Truth]) -> Truth:
    decisive, open_ones = connective == "or", []
    for truth in truths:
        if truth is decisive:
            return decisive
        if not isinstance(truth, bool):
            open_ones.append(truth)
    if len(open_ones) > 1:
        return Operation(connective, tuple(open_ones))
    return open_ones[0] if open_ones else not decisive


def renamed(guard: Expression, names: Mapping[str, str]) -> Expression:
    if isinstance(guard, Operation):
        return Operation(guard.operator, tuple(renamed(operand, names) for operand in guard.operands), guard.at)
    return replace(guard, name=names.get(guard.name, guard.name)) if isinstance(guard, ConditionName) else guard


def digest(content: object) -> str:
    return blake2b(repr(content).encode(), digest_size=6).hexdigest()


class Symbols:
    """The fields and conditions that the guards of a system's processes have come to use.

    Without `with_fields`, every test of a message's data is an opaque condition.
    """

    def __init__(self, *, with_fields: bool = True) -> None:
        self.with_fields = with_fields
        self.fields: dict[str, dict[tuple[Datum, Sort], Field]] = {}
        self.doubts: dict[str, Doubt] = {}
        self._conditions: dict[str, guards.Condition] = {}
        self._names: dict[object, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._fields: set[tuple[str, str]] = set()

    def with_only_fields(self) -> "Symbols":
        """For exploring the same processes again."""
        fresh = Symbols()
        fresh.fields, fresh._fields = self.fields, self._fields
        return fresh

    @property
    def vocabulary(self) -> Vocabulary:
        sorts = {m: {field.name: sort for (_, sort), field in fields.items()} for m, fields in self.fields.items()}
        return Vocabulary({m: guards.Message(m, fields) for m, fields in sorts.items()}, dict(self._conditions))

    def test(self, tree: Tree, store: Store, at: Span, unsteady: int, *, repeated: bool = False) -> Truth:
        """A loop's test is `repeated`. The `unsteady` variables have a value in each of several instances."""
        if (truth := truth_of(known := value(tree, store))) is not None:
            return truth
        if isinstance(tree, Call) and tree.operands:
            function, operands = tree
            if function in ("and", "or", "not", "boolean"):
                truths = [self.test(operand, store, at, unsteady, repeated=repeated) for operand in operands]
                return negation(truths[0]) if function == "not" else joined("or" if function == "or" else "and", truths)
            if function in COMPARISONS and (guard := self._comparison(function, operands, store)):
                return guard
            if function in _OPPOSITES:
                return negation(self.test(Call(_OPPOSITES[function], operands), store, at, unsteady, repeated=repeated))
        if isinstance(known, Datum) and self.with_fields:
            return self.field(known, Sort.BOOL)
        bits = variables(tree)
        guard = self.opaque(tree, at, volatile=bool(bits & unsteady) or calls_out(tree) or (repeated and not bits))
        assumed = store.get(self.doubts[guard.name])
        return bool(assumed[0][1]) if assumed else guard

    def opaque(self, tree: Tree, at: Span, *, volatile: bool) -> ConditionName:
        read = tuple(dict.fromkeys(place.variable for place in places(tree)))
        name = self._name(show(tree), (at.source, read, volatile), None, at)
        self.doubts.setdefault(name, Doubt(name, read, variables(tree), volatile))
        return ConditionName(name, at)

    def rename(self, names: Mapping[str, str]) -> None:
        """Give opaque conditions their final names, once a process is explored."""
        self.doubts.update((new, self.doubts[old]._replace(name=new)) for old, new in names.items())
        conditions = [
            guards.Condition(names.get(name, name), one.definition and renamed(one.definition, names), one.at)
            for name, one in self._conditions.items()
        ]
        self._conditions = {condition.name: condition for condition in conditions}

    def named(self, name: str, guard: Expression, at: Span) -> Expression:
        return ConditionName(self._name(name, guard, guard, at), at) if name and self.with_fields else guard

    def field(self, datum: Datum, sort: Sort) -> Field:
        fields = self.fields.setdefault(datum.message, {})
        if (datum, sort) not in fields:
            steps = ["at_" * step.startswith("/@") + step.rpartition(":")[2] for step in datum.path]
            name = re.sub(r"[\W_]*\W[\W_]*", "_", "/".join(steps)).strip("_") or "value"
            # Fields of two processes are matched by name, so no two paths may come to the same one.
            if (datum.message, name) in self._fields or not all(map(_PLAIN_STEP.fullmatch, datum.path)):
                name += f"_{digest((datum.path, str(sort)))}"
            self._fields.add((datum.message, name))
            fields[datum, sort] = Field(datum.message, name)
        return fields[datum, sort]

    def term(self, known: Known, sort: Sort) -> Expression | None:
        if isinstance(known, Datum):
            return self.field(known, sort)
        if not isinstance(known, Value):
            return None
        converted = string(known) if sort is Sort.STRING else truth_of(known) if sort is Sort.BOOL else number(known)
        return None if converted is None else Literal(converted, Sort.INT if type(converted) is int else sort)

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

    def _comparison(self, comparison: str, operands: tuple[Tree, ...], store: Store) -> Expression | None:
        if not self.with_fields or not all(_is_linear(operand, store) for operand in operands):
            return None
        known = [value(operand, store) for operand in operands]
        if comparison not in ORDERS and any(isinstance(one, bool) for one in known):
            sort = Sort.BOOL
        else:
            texts = comparison not in ORDERS and all(isinstance(one, str | Datum) for one in known)
            sort = Sort.STRING if texts else Sort.REAL
        terms = [term for operand in operands if (term := self._arithmetic(operand, store, sort))]
        return Operation("==" if comparison == "=" else comparison, tuple(terms)) if len(terms) == 2 else None

    def _arithmetic(self, tree: Tree, store: Store, sort: Sort) -> Expression | None:
        if (known := value(tree, store)) is not None or not isinstance(tree, Call):
            return self.term(known, sort)
        terms = [term for operand in tree.operands if (term := self._arithmetic(operand, store, sort))]
        return Operation(tree.function, tuple(terms)) if len(terms) == 2 and sort is Sort.REAL else None


def _is_linear(tree: Tree, store: Store) -> bool:
    if value(tree, store) is not None:
        return True
    if not isinstance(tree, Call) or tree.function not in ("+", "-", "*"):
        return False
    scaled = any(isinstance(value(operand, store), int | Fraction) for operand in tree.operands)
    return (tree.function != "*" or scaled) and all(_is_linear(operand, store) for operand in tree.operands)
