"""Applies the constructors and maps of a specification to values, by its equations.

Arguments are evaluated first, except those of `if` and the connectives. As in mCRL2, any equation that applies may be
used; here it is the first.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations

from verify.graphs.search import grouped
from verify.logics.mu.labels import heads
from verify.logics.mu.specification import Equation, Specification, Symbol
from verify.logics.mu.syntax import Node
from verify.logics.mu.values import (
    FALSE,
    LEAST,
    LIST,
    OPERATIONS,
    SET,
    TRUE,
    Interval,
    Open,
    Term,
    Undefined,
    Value,
    equal,
    joined,
    open_in,
)
from verify.model.errors import InputError, LimitReached

Evaluate = Callable[[Node, Mapping[str, Value]], Value]

_MOST_NESTED = 1000
_EQUALITY = ("==", 2)


class Rewriter:
    """`evaluate` gives the value of an expression, and comes back here for the maps in it."""

    def __init__(self, specification: Specification, evaluate: Evaluate) -> None:
        self._specification, self._evaluate = specification, evaluate
        owns = [own for owns in specification.constructors.values() for own in owns]
        self._constructors = grouped(owns, lambda own: (own.name, len(own.arguments)))
        self._selectors = {name for own in owns for name in (*own.projections, own.recogniser) if name}
        self._results: dict[tuple[str, tuple[Value, ...]], Value | None] = {}
        self._active: list[str] = []

    @property
    def names(self) -> list[str]:
        return [*(name for name, _ in (*self._constructors, *self._specification.maps)), *sorted(self._selectors)]

    def applied(self, node: Node, arguments: tuple[Value, ...]) -> Value | None:
        """None if the specification does not say what the node's name or sign makes of these arguments."""
        name = node.name or node.operator
        symbol = (name, len(arguments))
        if symbol in self._specification.equations:
            if (name, arguments) not in self._results:
                self._results[name, arguments] = self._rewritten(symbol, arguments, node, self._evaluate)
            if (result := self._results[name, arguments]) is not None:
                return result
        if name in self._selectors and len(arguments) == 1 and (part := self._selected(name, arguments[0])) is not None:
            return part
        is_map = symbol in self._specification.maps
        for own in self._constructors.get(symbol, ()):
            if not is_map or all(map(self._specification.admits, own.arguments, arguments)):
                return Term(name, arguments)
        if symbol not in OPERATIONS and (is_map or name in self._selectors):
            if doubt := open_in(arguments):
                return doubt
            if arguments and (name, 0) in self._specification.equations:
                raise InputError(f"functions as values, such as '{name}', are not supported", node.at)
            raise Undefined(f"no equation gives the value of {Term(name, arguments)}", node.at)
        return None

    def asked(self, node: Node, arguments: tuple[Value, ...], question: Evaluate) -> Value | None:
        """The answer to a question about the right side of the equation that applies, if one does."""
        symbol = (node.name, len(arguments))
        return self._rewritten(symbol, arguments, node, question) if symbol in self._specification.equations else None

    @property
    def defines_equality(self) -> bool:
        return _EQUALITY in self._specification.equations

    def equal(self, left: Value, right: Value) -> Value:
        """By the equations for `==`, which may make different terms equal, and else part by part."""
        if not self.defines_equality:
            return equal(left, right)
        node = self._specification.equations[_EQUALITY][0].left
        if (answer := self._rewritten(_EQUALITY, (left, right), node, self._evaluate)) is not None:
            return answer
        if isinstance(left, Term) and isinstance(right, Term) and heads([left]) == heads([right]):
            return joined(map(self.equal, left.arguments, right.arguments), FALSE)
        return equal(left, right)

    def require_sets_apart(self, values: Sequence[Value], node: Node) -> None:
        """Operations on sets tell members apart by their terms."""
        sets = (value for value in values if isinstance(value, Term) and value.head == SET)
        members = dict.fromkeys(member for one in sets for member in one.arguments if isinstance(member, Term))
        for one, other in combinations(members, 2):
            if self.equal(one, other) == TRUE:
                raise InputError(f"sets are not supported where equations make {one} and {other} equal", node.at)

    def order(self, left: Value, right: Value) -> int | Open | None:
        """Negative if the left is less, and 0 if they are equal. None if their sort has no known order."""
        if doubt := open_in([left, right]):
            return doubt
        if isinstance(left, int) and isinstance(right, int):
            return left - right
        if not (isinstance(left, Term) and isinstance(right, Term)):
            return None
        ranks = [0, 0] if left.head == right.head == LIST else self._specification.ranks([left.head, right.head])
        if ranks is None or ranks[0] != ranks[1]:
            return ranks[0] - ranks[1] if ranks else None
        for one, other in zip(left.arguments, right.arguments, strict=False):
            if one != other:
                return self.order(one, other)
        return len(left.arguments) - len(right.arguments)

    def _require_one_meaning(self, symbol: Symbol, node: Node) -> None:
        declared = [signature.arguments for signature in self._specification.maps.get(symbol, ())]
        domains = [*declared, *(own.arguments for own in self._constructors.get(symbol, ()) if declared)]
        kinds = {tuple("Int" if s in LEAST else s for s in map(self._specification.resolved, d)) for d in domains}
        if len(kinds) < len(domains):
            problem = f"'{symbol[0]}' is declared twice for such arguments, which is not supported"
            raise InputError(f"{problem}; rename one of them", node.at)

    def _selected(self, name: str, value: Value) -> Value | None:
        if not isinstance(value, Term):
            return None
        for own in self._constructors.get((value.head, len(value.arguments)), ()):
            if name in own.projections:
                return value.arguments[own.projections.index(name)]
            if name == own.recogniser:
                return TRUE
        sorts = [sort for sort, owns in self._specification.constructors.items() if any(name == o[-1] for o in owns)]
        return FALSE if any(self._specification.admits(sort, value) for sort in sorts) else None

    def _rewritten(self, symbol: Symbol, arguments: tuple[Value, ...], node: Node, evaluate: Evaluate) -> Value | None:
        if symbol[0] in self._active and (doubt := open_in(arguments)):
            return doubt  # A recursion on many values at once need not end.
        if len(self._active) > _MOST_NESTED:
            raise LimitReached(f"the equations for '{symbol[0]}' ({node.at}) nest too deeply, and may not end.")
        self._require_one_meaning(symbol, node)
        self._active.append(symbol[0])
        try:
            doubts: list[Value] = []
            for equation in self._specification.equations[symbol]:
                values: dict[str, Value] = {}
                fits = joined(self._matches(equation.left.operands, arguments, equation, values), FALSE)
                if fits == TRUE and equation.condition:
                    fits = self._evaluate(equation.condition, values)
                if fits == TRUE:
                    return open_in(doubts) or evaluate(equation.right, values)
                doubts.append(fits)
            return open_in(doubts)
        finally:
            self._active.pop()

    def _matches(
        self, patterns: Sequence[Node], arguments: Sequence[Value], equation: Equation, values: dict[str, Value]
    ) -> Iterator[Value]:
        """Booleans that all hold if the patterns match. It gives their variables `values` on the way."""
        for pattern, value in zip(patterns, arguments, strict=True):
            operator, parts = pattern.operator, pattern.operands
            if operator == "apply" and not parts and (sort := equation.variables.get(pattern.name)):
                if pattern.name in values:
                    yield equal(values[pattern.name], value)
                elif not self._specification.admits(sort, values.setdefault(pattern.name, value)):
                    yield FALSE
                elif isinstance(value, Interval) and value.low < LEAST.get(
                    self._specification.resolved(sort), value.low
                ):
                    yield Open(value.variables)
            elif operator not in ("apply", "list", "|>", "<|") or (operator == "apply" and not parts):
                if not equation.variables.keys().isdisjoint(pattern.names):
                    raise InputError("a pattern with this operation is not supported; use a condition", pattern.at)
                yield equal(self._evaluate(pattern, {}), value)
            elif not isinstance(value, Term):
                yield open_in([value]) or FALSE
            elif (inner := _taken_apart(pattern, value)) is None:
                yield FALSE
            else:
                yield from self._matches(parts, inner, equation, values)


def _taken_apart(pattern: Node, value: Term) -> Sequence[Value] | None:
    """What the pattern's operands must match, if the value has its form."""
    items = value.arguments
    if value.head != (pattern.name or LIST):
        return None
    if pattern.operator == "|>":
        return (items[0], Term(LIST, items[1:])) if items else None
    if pattern.operator == "<|":
        return (Term(LIST, items[:-1]), items[-1]) if items else None
    return items if len(items) == len(pattern.operands) else None
