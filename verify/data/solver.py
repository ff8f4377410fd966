"""Guards as Z3 formulas, and Z3 under a time limit. Its "unknown" is a limit met, never an answer.

Strings are only ever compared for equality, so they are numbered, which keeps linear guards in a theory
with quantifier elimination. `/` is exact. `%` is never negative. `x / 0` is 0, and `x % 0` is `x`.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, reduce
from time import monotonic
from typing import Any, TypeAlias

import z3

from verify.data.sorts import alternatives, same_instance
from verify.model.automaton import Party, Transition
from verify.model.errors import LimitReached
from verify.model.guards import OWN, ConditionName, Else, Expression, Field, Literal, Local, Sort, Value, Vocabulary

Term: TypeAlias = Any
"""A Z3 expression. Z3 ships no types."""
Fields = Callable[[str, str, Sort], Term]
"""Gives the term for a message's field."""
Opaque = Callable[[str], Term]

SECONDS = 10
"""The time limit of one question to Z3."""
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
    "/": lambda left, right: z3.If(right == 0, 0, _real(left) / _real(right)),
    "%": lambda left, right: z3.If(right == 0, left, left % right),
}


def constant(name: str, sort: Sort) -> Term:
    return _CONSTANTS[sort](name)


class Solver:
    """Use one solver for formulas that meet each other, since it numbers their strings."""

    def __init__(self) -> None:
        self.strings = {"": 0}
        self._z3 = z3.SimpleSolver()
        self._z3.set(timeout=SECONDS * 100)

    def formula(
        self,
        expression: Expression,
        vocabulary: Vocabulary,
        field: Fields,
        opaque: Opaque = z3.Bool,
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
                        conditions[name] = term(definition) if definition else opaque(name)
                    return conditions[name]
                case Else():
                    assert otherwise, "'else' means something only on a transition"
                    return otherwise()
            return _applied(part.operator, [term(operand) for operand in part.operands])

        return term(expression)

    def guard(
        self, party: Party, transition: Transition, latest: Fields, instance: Fields, opaque: Opaque = z3.Bool
    ) -> Term:
        """The guard, over the party's `latest` instances and the `instance` that the transition sends or receives.

        `else` denies each other guard of the state: on that same instance if it is about the same action,
        and otherwise on every instance that it could send or receive.
        """

        def reading(taken: Transition, own: Fields) -> Term:
            def field(message: str, name: str, sort: Sort) -> Term:
                return (own if taken.action and taken.action.message == message else latest)(message, name, sort)

            return self.formula(taken.guard, party.vocabulary, field, opaque, otherwise) if taken.guard else TRUE

        def possible(other: Transition) -> Term:
            if same_instance(transition, other):
                return reading(other, instance)
            bound: dict[str, Term] = {}
            body = reading(other, lambda _, name, sort: bound.setdefault(name, constant(f"any {name}", sort)))
            return self.exists(list(bound.values()), body)

        def otherwise() -> Term:
            return z3.Not(z3.Or([FALSE, *map(possible, alternatives(party, transition))]))

        return reading(transition, instance)

    def literal(self, value: Value, sort: Sort) -> Term:
        if isinstance(value, str):
            return z3.IntVal(self.strings.setdefault(value, len(self.strings)))
        return {Sort.BOOL: z3.BoolVal, Sort.INT: z3.IntVal, Sort.REAL: z3.RealVal}[sort](value)

    def model(self, *formulas: Term) -> Any | None:
        """Values under which all the formulas hold, or None if there are none."""
        with self._assuming(formulas):
            return self._solve()

    def satisfiable(self, *formulas: Term) -> bool:
        return self.model(*formulas) is not None

    def equivalent(self, first: Term, second: Term) -> bool:
        return first.eq(second) or not self.satisfiable(first != second)

    def cases(
        self, premise: Term, questions: Sequence[Term], between: Callable[[], None] = lambda: None
    ) -> list[tuple[bool, ...]]:
        """Each combination of answers that the premise allows, true before false. `between` is called for each."""
        if len(questions) > MOST_QUESTIONS:
            raise too_many_comparisons()
        names, found = [_answer(position) for position in range(len(questions))], []
        with self._assuming([premise, *(yes == question for (_, yes), question in zip(names, questions, strict=True))]):
            while (model := self._solve()) is not None:
                between()
                digits = model.eval(_digits(len(names)), True).as_binary_string()
                found.append(case := tuple(digit == "1" for digit in digits[1:]))
                if not questions:
                    break
                self._z3.add(_any([name[not answer] for name, answer in zip(names, case, strict=True)]))
        return sorted(found, reverse=True)

    def exists(self, variables: Sequence[Term], body: Term) -> Term:
        """The body with the variables eliminated, or else still bound by a quantifier."""
        if not variables:
            return body
        quantified, start = z3.Exists(list(variables), body), monotonic()
        try:
            eliminate = z3.TryFor(z3.Then("simplify", "qe-light", "qe", "simplify"), SECONDS * 100)
            return eliminate(quantified).as_expr()
        except z3.Z3Exception as error:
            _pass_on_interruption(str(error), start, SECONDS / 10)
            return quantified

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
        try:
            for formula in formulas:  # `add` would check each one's sort, which takes longer than most questions.
                z3.Z3_solver_assert(formula.ctx_ref(), self._z3.solver, formula.as_ast())
            yield
        finally:
            self._z3.pop()

    def _solve(self) -> Any | None:
        solver, answer = self._z3, _checked(self._z3, SECONDS / 10)
        if answer == z3.unknown:
            # The incremental core is quick to start, but weak on products and quantifiers.
            solver = z3.Solver()
            solver.set(timeout=SECONDS * 1000)
            solver.add(self._z3.assertions())
            answer = _checked(solver, SECONDS)
        if answer == z3.unknown:
            raise LimitReached(
                f"Z3 could not decide the guards within its limit of {SECONDS} seconds. Products of fields are the "
                "usual cause; simplify them, or ask about control flow alone with --ignore-guards."
            )
        return solver.model() if answer == z3.sat else None


TRUE, FALSE = z3.BoolVal(True), z3.BoolVal(False)


def too_many_comparisons() -> LimitReached:
    return LimitReached(
        f"over {MOST_QUESTIONS:,} comparisons bear on the same values; merge some of the guards, "
        "or ask about control flow alone with --ignore-guards."
    )


def _checked(solver: Any, seconds: float) -> Any:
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


@cache
def _answer(position: int) -> tuple[Term, Term]:
    """A name for the answer to a question, negated and plain. A model cannot evaluate a quantified question itself."""
    yes = z3.Bool(f"answer {position}")
    return z3.Not(yes), yes


@cache
def _digits(count: int) -> Term:
    """A 1 and then so many answers, as bits. Each call into Z3 is slow, and a model gives these in one."""
    one, zero = z3.BitVecVal(1, 1), z3.BitVecVal(0, 1)
    return z3.Concat(one, *(z3.If(_answer(n)[1], one, zero) for n in range(count))) if count else one


def _any(terms: Sequence[Term]) -> Term:
    """`z3.Or`, without its check of each operand's sort."""
    return z3.BoolRef(z3.Z3_mk_or(z3.main_ctx().ref(), len(terms), (z3.Ast * len(terms))(*(t.ast for t in terms))))


def _real(term: Term) -> Term:
    return z3.ToReal(term) if term.is_int() else term
