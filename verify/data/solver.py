"""Guards as Z3 formulas, and Z3 under a time limit. Its "unknown" is a limit met, never an answer.

Strings are only ever compared for equality, so they are numbered, which keeps linear guards in a theory
with quantifier elimination. `/` is exact. `%` is never negative. `x / 0` is 0, and `x % 0` is `x`.
"""

import gc
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import reduce
from itertools import count
from threading import current_thread, main_thread
from time import monotonic
from typing import Any, TypeAlias

import z3

from verify.data.extremes import splits
from verify.data.sorts import alternatives, same_instance
from verify.model.automaton import Party, Transition
from verify.model.errors import LimitReached
from verify.model.guards import OWN, ConditionName, Else, Expression, Field, Literal, Local, Sort, Value, Vocabulary
from verify.model.progress import spend
from verify.model.tuning import tuning

Term: TypeAlias = Any
"""A Z3 expression. Z3 ships no types."""
Fields = Callable[[str, str, Sort], Term]
"""Gives the term for a message's field."""
Opaque = Callable[[str], Term]

_CONTEXTS_PER_COLLECTION = 6
_contexts_made = count(1)
_WORK_PER_QUERY = 1000
MOST_QUESTIONS = 500
"""Telling the cases of so many comparisons apart takes quadratic time at best."""

_CONSTANTS = {Sort.INT: z3.Int, Sort.REAL: z3.Real, Sort.BOOL: z3.Bool, Sort.STRING: z3.Int}
_OPERATORS: dict[str, Callable[[Term, Term], Term]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: z3.If(right == 0, z3.RealVal(0, right.ctx), _real(left) / _real(right)),
    "%": lambda left, right: z3.If(right == 0, left, left % right),
}


class Solver:
    """Formulas that meet each other must come from one solver, which numbers their strings.

    Each has a Z3 context of its own, since a context serves one thread at a time.
    """

    def __init__(self) -> None:
        self.strings = {"": 0}
        if next(_contexts_made) % _CONTEXTS_PER_COLLECTION == 0:
            gc.collect(1)  # A context holds megabytes that Python's collector does not see, and so waits too long for.
        self._context = z3.Context()
        # Python may collect our garbage on another thread.
        z3.Z3_enable_concurrent_dec_ref(self._context.ref())
        self.true, self.false = z3.BoolVal(True, self._context), z3.BoolVal(False, self._context)
        self._z3 = _limited(z3.SimpleSolver(ctx=self._context), tuning().solver_seconds / 10)
        self._assumed: list[Term] = []
        """As they were given, since Z3 rewrites its own."""
        self._answers: list[tuple[Term, Term]] = []
        self._digits: dict[int, Term] = {}

    def constant(self, name: str, sort: Sort) -> Term:
        return _CONSTANTS[sort](name, self._context)

    def all(self, terms: Iterable[Term]) -> Term:
        return self._joined(z3.Z3_mk_and, listed) if (listed := list(terms)) else self.true

    def any(self, terms: Iterable[Term]) -> Term:
        return self._joined(z3.Z3_mk_or, listed) if (listed := list(terms)) else self.false

    def _joined(self, make: Callable[..., Any], terms: Sequence[Term]) -> Term:
        """As `z3.And` or `z3.Or`, without their slow check of each operand's sort."""
        operands = (z3.Ast * len(terms))(*(term.ast for term in terms))
        return z3.BoolRef(make(self._context.ref(), len(terms), operands), self._context)

    def formula(
        self,
        expression: Expression,
        vocabulary: Vocabulary,
        field: Fields,
        opaque: Opaque | None = None,
        otherwise: Callable[[], Term] | None = None,
    ) -> Term:
        """A well-typed expression. `otherwise` gives the meaning of `else`, if there is one."""
        conditions: dict[str, Term] = {}

        def term(part: Expression) -> Term:
            match part:
                case Literal(value, sort):
                    return self.literal(value, sort)
                case Field(message, name):
                    return field(message, name, vocabulary.messages[message].fields[name])
                case Local(name):
                    return field(OWN, name, vocabulary.locals[name])
                case ConditionName(name):
                    if name not in conditions:
                        definition = vocabulary.conditions[name].definition
                        conditions[name] = (
                            term(definition)
                            if definition
                            else opaque(name)
                            if opaque
                            else self.constant(name, Sort.BOOL)
                        )
                    return conditions[name]
                case Else():
                    assert otherwise, "'else' means something only on a transition"
                    return otherwise()
            return _applied(part.operator, [term(operand) for operand in part.operands])

        return term(expression)

    def guard(
        self,
        party: Party,
        transition: Transition,
        latest: Fields,
        instance: Fields,
        opaque: Opaque,
        negated: Sequence[Transition] | None = None,
    ) -> Term:
        """The guard, over the party's `latest` instances and the `instance` that the transition sends or receives.

        `else` denies each other guard of the state, or each `negated` one: on that same instance if it is about the
        same action, and otherwise on every instance that it could send or receive.
        """

        def reading(taken: Transition, own: Fields) -> Term:
            def field(message: str, name: str, sort: Sort) -> Term:
                return (own if taken.action and taken.action.message == message != OWN else latest)(message, name, sort)

            return self.formula(taken.guard, party.vocabulary, field, opaque, otherwise) if taken.guard else self.true

        def possible(other: Transition) -> Term:
            if same_instance(transition, other):
                return reading(other, instance)
            bound: dict[str, Term] = {}
            body = reading(other, lambda _, name, sort: bound.setdefault(name, self.constant(f"any {name}", sort)))
            return self.exists(list(bound.values()), body)

        def otherwise() -> Term:
            return z3.Not(self.any(map(possible, alternatives(party, transition) if negated is None else negated)))

        return reading(transition, instance)

    def literal(self, value: Value, sort: Sort) -> Term:
        if isinstance(value, str):
            return z3.IntVal(self.strings.setdefault(value, len(self.strings)), self._context)
        return {Sort.BOOL: z3.BoolVal, Sort.INT: z3.IntVal, Sort.REAL: z3.RealVal}[sort](value, self._context)

    def model(self, *formulas: Term) -> Any | None:
        """Values under which all the formulas hold, or None if there are none."""
        with self._assuming(formulas):
            return self._solve()

    def satisfiable(self, *formulas: Term) -> bool:
        return self.model(*formulas) is not None

    def equivalent(self, first: Term, second: Term) -> bool:
        return first.eq(second) or not self.satisfiable(first != second)

    def core(self, formulas: Sequence[Term], premise: Term) -> list[int]:
        """Of formulas that contradict the premise, the positions of as few as still do. The earliest go first."""
        kept: list[int] = []
        pending = [(0, len(formulas))] if formulas else []
        while pending:
            start, end = pending.pop()
            if self.satisfiable(premise, *(formulas[number] for number in kept), *formulas[end:]):
                if (middle := (start + end) // 2) == start:
                    kept.append(start)
                else:
                    pending += [(middle, end), (start, middle)]
        return kept

    def cases(
        self, premise: Term, questions: Sequence[Term], between: Callable[[int], None] = lambda _: None
    ) -> list[tuple[bool, ...]]:
        """Each combination of answers that the premise allows, true before false. `between` is told how many so far."""
        if len(questions) > MOST_QUESTIONS:
            raise too_many_comparisons()
        (names, number), found = self._named(len(questions)), list[tuple[bool, ...]]()
        with self._assuming([premise, *(yes == question for (_, yes), question in zip(names, questions, strict=True))]):
            while (model := self._solve()) is not None:
                between(len(found))
                found.append(case := tuple(digit == "1" for digit in model.eval(number, True).as_binary_string()[1:]))
                if not questions:
                    break
                self._z3.add(self.any(name[not answer] for name, answer in zip(names, case, strict=True)))
        return sorted(found, reverse=True)

    def _named(self, count: int) -> tuple[list[tuple[Term, Term]], Term]:
        """Names for so many answers, negated and plain, and a 1 followed by all of them as bits.

        A model cannot evaluate a quantified question itself. Each call into Z3 is slow, and it gives the bits in one.
        """
        for position in range(len(self._answers), count):
            yes = self.constant(f"answer {position}", Sort.BOOL)
            self._answers.append((z3.Not(yes), yes))
        if count not in self._digits:
            one, zero = z3.BitVecVal(1, 1, self._context), z3.BitVecVal(0, 1, self._context)
            digits = (z3.If(yes, one, zero) for _, yes in self._answers[:count])
            self._digits[count] = z3.Concat(one, *digits) if count else one
        return self._answers[:count], self._digits[count]

    def exists(self, variables: Sequence[Term], body: Term) -> Term:
        """The body with the variables eliminated, or else still bound by a quantifier."""
        if not variables:
            return body
        quantified, start = z3.Exists(list(variables), body), monotonic()
        try:
            steps = z3.Then("simplify", "qe-light", "qe", "simplify", ctx=self._context)
            goal = z3.Goal(ctx=self._context)
            goal.add(quantified)
            return z3.TryFor(steps, tuning().solver_seconds * 100, self._context)(goal).as_expr()
        except z3.Z3Exception as error:
            _pass_on_interruption(str(error), start, tuning().solver_seconds / 10)
            return quantified

    def measure(self, probe: str, term: Term) -> float:
        """What one of Z3's probes says of the formula."""
        goal = z3.Goal(ctx=self._context)
        goal.add(term)
        return float(z3.Probe(probe, self._context)(goal))

    def value(self, model: Any, term: Term, sort: Sort) -> Value:
        """A string that no guard mentions is named after its number. An irrational number is approximated."""
        value = model.eval(term, True)
        if sort is Sort.BOOL:
            return bool(z3.is_true(value))
        if sort is Sort.REAL:
            return Fraction((value.approx(20) if z3.is_algebraic_value(value) else value).as_fraction())
        number = int(value.as_long())
        if sort is Sort.INT:
            return number
        if 0 <= number < len(self.strings):
            return list(self.strings)[number]
        text = f"text{number}"
        while text in self.strings:
            text += "'"
        return text

    @contextmanager
    def _assuming(self, formulas: Sequence[Term]) -> Iterator[None]:
        self._z3.push()
        before = len(self._assumed)
        self._assumed += formulas
        try:
            for formula in formulas:  # `add` would check each one's sort, which takes longer than most questions.
                z3.Z3_solver_assert(formula.ctx_ref(), self._z3.solver, formula.as_ast())
            yield
        finally:
            self._z3.pop()
            del self._assumed[before:]

    def _solve(self) -> Any | None:
        solver, answer = self._z3, _checked(self._z3, tuning().solver_seconds / 10)
        for cases in splits(self._assumed) if answer == z3.unknown else ():
            for case in cases:
                with self._assuming(case):
                    if (found := _checked(solver, tuning().solver_seconds / 10)) == z3.sat:
                        return solver.model()
                if found == z3.unknown:
                    break
            else:
                return None
        if answer == z3.unknown:
            # The incremental core is quick to start, but weak on products and quantifiers.
            solver = _limited(z3.Solver(ctx=self._context), tuning().solver_seconds)
            solver.add(self._z3.assertions())
            answer = _checked(solver, tuning().solver_seconds)
        if answer == z3.unknown:
            raise LimitReached(
                f"Z3 could not decide the guards within its limit of {tuning().solver_seconds} seconds. Products of "
                "fields are the usual cause; simplify them, or ask about control flow alone with --ignore-guards."
            )
        return solver.model() if answer == z3.sat else None


def _limited(solver: Any, seconds: float) -> Any:
    """Only the main thread may take over Ctrl-C."""
    solver.set(timeout=int(seconds * 1000), ctrl_c=current_thread() is main_thread())
    return solver


def too_many_comparisons() -> LimitReached:
    return LimitReached(
        f"over {MOST_QUESTIONS:,} comparisons bear on the same values; merge some of the guards, "
        "or ask about control flow alone with --ignore-guards."
    )


def _checked(solver: Any, seconds: float) -> Any:
    spend(_WORK_PER_QUERY)
    start, answer = monotonic(), solver.check()
    if answer == z3.unknown:
        _pass_on_interruption(solver.reason_unknown(), start, seconds)
    return answer


def _pass_on_interruption(reason: str, start: float, seconds: float) -> None:
    """Z3 catches Ctrl-C itself, and may give it the same name as its time limit."""
    if "keyboard" in reason or ("canceled" in reason and monotonic() - start < 0.9 * seconds):
        raise KeyboardInterrupt


def _applied(sign: str, operands: list[Term]) -> Term:
    if sign in ("and", "or"):
        return (z3.And if sign == "and" else z3.Or)(operands)
    if sign == "if":
        return z3.If(*operands)
    if sign == "floor":
        return z3.ToInt(_real(operands[0]))
    if len(operands) == 1:
        return z3.Not(operands[0]) if sign == "not" else -operands[0]
    return reduce(_OPERATORS[sign], operands)


def _real(term: Term) -> Term:
    return z3.ToReal(term) if term.is_int() else term
