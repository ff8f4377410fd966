"""The values over which a quantifier ranges.

One over numbers or a declared sort is exact. It starts with all its values as one, and splits that for as long as the
formula can tell its members apart: an interval into halves, a structure by its constructors, a list by its length.
A transition system does not declare its sorts, so any other sort is taken to consist of the values that occur in the
labels, and those to which the formula compares its variables.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from math import inf

from verify.logics.mu.labels import Labels, Position, position
from verify.logics.mu.specification import Constructor, Specification
from verify.logics.mu.syntax import Node
from verify.logics.mu.values import LEAST, LIST, SET, Arbitrary, Interval, Open, Term, Value, set_of
from verify.model.errors import InputError, listing

UNSEEN = Term("(a value in no label)")
_MOST_MEMBERS = 12
_DEEPEST = 30
"""How much deeper or longer than any in the labels a value may get while it is split."""


class Domains:
    """`constant` gives the value of an expression that has no variables."""

    def __init__(
        self, labels: Labels, specification: Specification, roots: Sequence[Node], constant: Callable[[Node], Value]
    ) -> None:
        self._labels, self._specification, self._constant = labels, specification, constant
        self._nodes = [node for root in roots for node in root.walk()]
        self._undeclared: dict[str, list[Value]] = {}
        self._numbers = sum(int(n.name) for n in (*self._nodes, *specification.nodes()) if n.operator == "number")

    @property
    def assumptions(self) -> Iterator[str]:
        way = "" if self._specification.model else " If an mCRL2 model declares more, give it as --data."
        for sort, values in self._undeclared.items():
            if seen := [str(value) for value in values if value != UNSEEN]:
                yield f"The values of {sort} are those in comparisons and in the labels: {listing(seen)}.{way}"

    def of(self, binder: Node, variable: str) -> Sequence[Value]:
        """Values that together stand for all of the binder's sort. What is open in them is named after `variable`."""
        sort = self._specification.resolved(binder.sort)
        if sort == "Real":
            raise InputError("quantifiers over Real are not supported", binder.at)
        if (sets := self._all_sets(sort)) is not None:
            return sets
        if self._is_declared(sort):
            whole = self._any(sort, variable)
            return self._forms(whole) if isinstance(whole, Arbitrary) else [whole]
        if binder.sort not in self._undeclared:
            if not (positions := list(self._positions(binder.sort))):
                problem = (
                    f"the values of {binder.sort} are not known, since none of its variables is an action's argument"
                )
                raise InputError(f"{problem}; give the mCRL2 model that declares it as --data", binder.at)
            seen = self._labels.sort_at(positions)
            others = [UNSEEN] if not seen or sort.startswith("List(") else []
            self._undeclared[binder.sort] = list(dict.fromkeys([*seen, *self._compared(binder.sort), *others]))
        return self._undeclared[binder.sort]

    def split(self, value: Value, doubt: Open) -> list[Value]:
        """The cases of the outermost part on which an answer depends. Nothing if that could go on without end."""
        parts = [value]
        for part in parts:
            if isinstance(part, Term):
                parts += part.arguments
            elif isinstance(part, Open) and part.variables <= doubt.variables:
                cases = self._halves(part) if isinstance(part, Interval) else self._forms(part)
                if cases:
                    return [_replaced(value, part, case) for case in cases]
        return []

    def _is_declared(self, sort: str) -> bool:
        sort = self._specification.resolved(sort)
        if container := self._specification.container(sort):
            return container[0] == LIST and self._is_declared(container[1])
        return sort in LEAST or sort in self._specification.constructors

    def _all_sets(self, sort: str) -> list[Value] | None:
        """None unless it is a sort of sets whose members are among a few constants."""
        kind, items = self._specification.container(sort) or ("", "")
        owns = self._specification.constructors.get(self._specification.resolved(items), ())
        if kind != SET or not 0 < len(owns) <= _MOST_MEMBERS or any(own.arguments for own in owns):
            return None
        members = [Term(own.name) for own in owns]
        return [set_of(some) for size in range(len(members) + 1) for some in combinations(members, size)]

    def _constructors(self, sort: str) -> Sequence[Constructor]:
        owns = self._specification.constructors.get(sort, ())
        for own in owns:
            for equation in self._specification.equations.get((own.name, len(own.arguments)), ()):
                if (own.name, len(own.arguments)) not in self._specification.maps:
                    problem = f"quantifiers over a sort with equations for its constructor '{own.name}'"
                    raise InputError(f"{problem} are not supported", equation.left.at)
        return owns

    def _any(self, sort: str, variable: str) -> Value:
        sort, variables = self._specification.resolved(sort), frozenset([variable])
        return Interval(variables, LEAST[sort], inf) if sort in LEAST else Arbitrary(variables, sort)

    def _forms(self, value: Open) -> list[Value]:
        assert isinstance(value, Arbitrary)
        (variable,) = value.variables
        if max(value.length, variable.count(".")) > self._labels.extent + _DEEPEST:
            return []

        def term(head: str, sorts: Sequence[str]) -> Term:
            return Term(head, tuple(self._any(sort, f"{variable}.{n}") for n, sort in enumerate(sorts)))

        if (container := self._specification.container(value.sort)) and container[0] == LIST:
            return [term(LIST, [container[1]] * value.length), Arbitrary(value.variables, value.sort, value.length + 1)]
        return [term(own.name, own.arguments) for own in self._constructors(value.sort)]

    def _halves(self, interval: Interval) -> list[Value]:
        """Nothing if it is infinite and far beyond every number in the labels and the formula."""
        low, high, horizon = interval.low, interval.high, 4 * (self._labels.largest + self._numbers) + 16
        if (high == inf and low > horizon) or (low == -inf and high < -horizon):
            return []
        if high == inf:
            middle = -1 if low == -inf else 2 * low + 1
        else:
            middle = 2 * high - 1 if low == -inf else (low + high) // 2
        return [
            int(a) if a == b else Interval(interval.variables, a, b) for a, b in ((low, middle), (middle + 1, high))
        ]

    def _uses(self, sort: str) -> Iterator[tuple[Node, int]]:
        """Each node that has a variable of the sort as an operand, and which operand that is."""
        for binder in self._nodes:
            for name in (name for name, own in (*binder.parameters, (binder.name, binder.sort)) if own == sort):
                users = [binder.operands[0]]
                for user in users:
                    users += [operand for operand in user.operands if name in operand.names]
                    yield from (
                        (user, n) for n, o in enumerate(user.operands) if (o.operator, o.name) == ("apply", name)
                    )

    def _positions(self, sort: str) -> Iterator[Position]:
        for user, index in self._uses(sort):
            if user.operator in ("action", "list") or (
                user.operator == "apply" and user.name in self._labels.constructors
            ):
                yield position(user.name or LIST, len(user.operands), index)

    def _compared(self, sort: str) -> Iterator[Value]:
        """The constants to which the formula compares a variable of the sort."""
        variables = {name for node in self._nodes for name in node.binds}
        for user, index in self._uses(sort):
            if user.operator in ("==", "!=", "in") and variables.isdisjoint((other := user.operands[1 - index]).names):
                value = self._constant(other)
                if user.operator != "in":
                    yield value
                elif not index and isinstance(value, Term):
                    yield from value.arguments


def _replaced(value: Value, part: Open, case: Value) -> Value:
    if isinstance(value, Term):
        return Term(value.head, tuple(_replaced(argument, part, case) for argument in value.arguments))
    return case if value is part else value
