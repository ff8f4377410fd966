"""What the data, the quantifiers and the formulas of actions come to, given the labels of one system.

A quantifier over `Bool`, `Pos`, `Nat` or `Int` is exact. It starts with all numbers as one interval, and halves an
interval for as long as the formula can tell its members apart. A transition system does not declare its other sorts,
so each of those is taken to consist of the values that occur in the labels, and those to which the formula compares
its variables.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations
from math import inf
from typing import TypeVar

from verify.logics.mu.labels import Labels, Position, heads, position
from verify.logics.mu.syntax import QUANTIFIERS, Node
from verify.logics.mu.values import (
    FALSE,
    LIST,
    OPERATIONS,
    TRUE,
    IllTyped,
    Interval,
    Open,
    Term,
    Value,
    boolean,
    equal,
    negated,
    open_in,
)
from verify.model.errors import InputError, LimitReached, listing
from verify.model.masks import union
from verify.model.progress import tick
from verify.model.source import Span

Answer = TypeVar("Answer")
Values = Mapping[str, Value]

MOST_INSTANCES = 1_000_000
_LEAST = {"Pos": 1, "Nat": 0, "Int": -inf}
_UNSEEN = Term("(a value in no label)")


class Data:
    """`idle` collects the actions and constants that the formula names and the system lacks."""

    def __init__(self, labels: Labels, roots: Sequence[Node]) -> None:
        self.labels, self.roots = labels, roots
        self.idle: dict[str, Span | None] = {}
        self.sorts: dict[str, list[Value]] = {}
        self._masks: dict[tuple[object, ...], int | Open] = {}
        self._instances = 0
        self._numbers = sum(int(node.name) for root in roots for node in root.walk() if node.operator == "number")

    @property
    def assumptions(self) -> Iterator[str]:
        for sort, values in self.sorts.items():
            if seen := [str(value) for value in values if value != _UNSEEN]:
                yield f"The values of {sort} are those in comparisons and in the labels: {listing(seen)}."

    def instances(
        self, node: Node, values: Values, meaning: Callable[[Node, Values], Answer | Open]
    ) -> Iterator[Answer | Open]:
        """The meaning of a quantifier's body for each value, or each interval of values that it treats alike."""
        (body,), name = node.operands, node.name
        todo = list(reversed(self._domain(node))) if name in body.names else [_UNSEEN]
        while todo:
            self._spend()
            answer = meaning(body, {**values, name: (value := todo.pop())})
            if not (isinstance(answer, Open) and name in answer.variables and isinstance(value, Interval)):
                yield answer
            elif halves := self._halves(value):
                todo += halves
            else:
                yield Open(answer.variables - {name})

    def value(self, node: Node, values: Values) -> Value:
        try:
            return self._value(node, values)
        except IllTyped as error:
            wanted, found = error.args
            shown = "a number" if isinstance(found, Open) else f"'{found}'"
            way = ""
            if isinstance(found, int) and wanted == "true or false":
                way = "; quantitative formulas are not supported"
            elif isinstance(found, Term) and found.head not in (*self.labels.constructors, "true", "false", LIST):
                way = "; constants of the specification are not known here, so write the value"
            raise InputError(f"expected {wanted}, but found {shown}{way}", node.at) from None

    def mask(self, node: Node, values: Values) -> int | Open:
        """The labels that satisfy a formula of actions."""
        key = (node, *map(values.get, node.names))
        if key not in self._masks:
            self._masks[key] = self._mask(node, values)
        return self._masks[key]

    def shown(self, node: Node, values: Values) -> str:
        """An action with its values, or nothing for any other formula of actions."""
        if node.operator != "multi":
            return node.name if node.operator == "label" else ""
        parts = self._parts(node, values)
        return "" if open_in(parts) else "|".join(map(str, parts)) or "tau"

    def _value(self, node: Node, values: Values) -> Value:
        operator, operands = node.operator, node.operands
        match operator:
            case "true" | "false":
                return Term(operator)
            case "number":
                return int(node.name)
            case "val":
                return boolean(self.value(operands[0], values))
            case "!":
                return negated(self.value(operands[0], values))
            case "&&" | "||" | "forall" | "exists":
                decisive, doubts = TRUE if operator in ("||", "exists") else FALSE, []
                for answer in self._each(node, values, self.value):
                    if boolean(answer) == decisive:
                        return decisive
                    doubts.append(answer)
                return open_in(doubts) or negated(decisive)
            case "apply" if node.name == "if" and len(operands) == 3:
                test = boolean(self.value(operands[0], values))
                return test if isinstance(test, Open) else self.value(operands[1 + (test == FALSE)], values)
            case "apply" if not operands and node.name in values:
                return values[node.name]
        arguments = tuple(self.value(operand, values) for operand in operands)
        if operator == "list":
            return Term(LIST, arguments)
        if operator in ("==", "!=") and len({isinstance(a, Term) for a in arguments if type(a) is not Open}) > 1:
            raise IllTyped("a number", next(argument for argument in arguments if isinstance(argument, Term)))
        if operator == "apply" and node.name in self.labels.constructors:
            return Term(node.name, arguments)
        if operation := OPERATIONS.get((node.name or operator, len(arguments))):
            return operation(*arguments)
        if arguments:
            problem = f"'{node.name}' occurs in no label, and functions of the specification are not known here"
            raise InputError(f"{problem}; write its result", node.at)
        self.idle.setdefault(node.name, node.at)
        return Term(node.name)

    def _mask(self, node: Node, values: Values) -> int | Open:
        everything = self.labels.everything
        match node.operator:
            case "true" | "false" | "val":
                truth = self.value(node, values)
                return truth if isinstance(truth, Open) else everything * (truth == TRUE)
            case "!":
                inner = self.mask(node.operands[0], values)
                return inner if isinstance(inner, Open) else everything & ~inner
            case "label" if node.name not in self.labels.numbers:
                self.idle.setdefault(node.name, node.at)
                return 0
            case "label":
                return 1 << self.labels.numbers[node.name]
            case "multi":
                return self._matching(node, values)
        flip = everything * (node.operator in ("&&", "forall"))
        found, doubts = 0, []
        for answer in self._each(node, values, self.mask):
            if isinstance(answer, Open):
                doubts.append(answer)
            elif (found := found | answer ^ flip) == everything:
                return found ^ flip
        return open_in(doubts) or found ^ flip

    def _matching(self, node: Node, values: Values) -> int | Open:
        parts, labels = self._parts(node, values), self.labels
        candidates = labels.by_heads.get(heads(parts), ())
        if doubt := open_in(parts):
            orders = [Term("", order) for order in permutations(parts)]
            if any(equal(order, Term("", label)) != FALSE for label in candidates for order in orders):
                return doubt
        elif numbers := labels.by_parts.get(tuple(sorted(parts, key=str))):
            return union(1 << number for number in numbers)
        for part, action in zip(parts, node.operands, strict=True):
            self._require_sorts(part, action)
        if values.keys().isdisjoint(node.names):
            self.idle.setdefault(self.shown(node, values), node.at)
        elif not candidates:
            self.idle.setdefault("|".join(f"{part.head}(...)" for part in parts), node.at)
        return 0

    def _require_sorts(self, term: Term, node: Node) -> None:
        """A name where the labels have numbers or Booleans is a constant of the specification, with a value."""
        for index, argument in enumerate(term.arguments):
            if isinstance(argument, Term) and argument not in (TRUE, FALSE, _UNSEEN):
                there = self.labels.values.get(position(term.head, len(term.arguments), index), ())
                is_plain = there and all(isinstance(value, int) or value in (TRUE, FALSE) for value in there)
                if is_plain and argument.head in self.idle:
                    problem = f"'{argument}' stands where '{term.head}' has values such as {next(iter(there))}"
                    raise InputError(f"{problem}; constants of the specification are not known here", node.at)
                self._require_sorts(argument, node)

    def _parts(self, node: Node, values: Values) -> list[Term]:
        return [Term(part.name, tuple(self.value(a, values) for a in part.operands)) for part in node.operands]

    def _each(
        self, node: Node, values: Values, meaning: Callable[[Node, Values], Answer | Open]
    ) -> Iterator[Answer | Open]:
        if node.operator in QUANTIFIERS:
            return self.instances(node, values, meaning)
        return (meaning(operand, values) for operand in node.operands)

    def _domain(self, node: Node) -> Sequence[Value]:
        sort = node.sort
        if sort == "Bool":
            return [FALSE, TRUE]
        if sort in _LEAST:
            return [Interval(frozenset([node.name]), _LEAST[sort], inf)]
        if sort not in self.sorts:
            if not (positions := list(self._positions(sort))):
                problem = f"the values of {sort} are not known, since none of its variables is an action's argument"
                raise InputError(problem, node.at)
            seen = self.labels.sort_at(positions)
            others = [_UNSEEN] if not seen or sort.startswith("List(") else []
            self.sorts[sort] = list(dict.fromkeys([*seen, *self._compared(sort), *others]))
        return self.sorts[sort]

    def _uses(self, sort: str) -> Iterator[tuple[Node, int]]:
        """Each node that has a variable of the sort as an operand, and which operand that is."""
        for binder in (node for root in self.roots for node in root.walk() if node.sort == sort):
            users = [binder.operands[0]]
            for user in users:
                users += [operand for operand in user.operands if binder.name in operand.names]
                yield from (
                    (user, n) for n, o in enumerate(user.operands) if (o.operator, o.name) == ("apply", binder.name)
                )

    def _positions(self, sort: str) -> Iterator[Position]:
        for user, index in self._uses(sort):
            if user.operator in ("action", "list") or (
                user.operator == "apply" and user.name in self.labels.constructors
            ):
                yield position(user.name or LIST, len(user.operands), index)

    def _compared(self, sort: str) -> Iterator[Value]:
        """The constants to which the formula compares a variable of the sort."""
        variables = {node.name for root in self.roots for node in root.walk() if node.operator in QUANTIFIERS}
        for user, index in self._uses(sort):
            if user.operator in ("==", "!=", "in") and variables.isdisjoint((other := user.operands[1 - index]).names):
                value = self.value(other, {})
                if user.operator != "in":
                    yield value
                elif not index and isinstance(value, Term):
                    yield from value.arguments

    def _halves(self, interval: Interval) -> list[Value]:
        """Nothing if it is infinite and far beyond every number in the labels and the formula."""
        low, high, horizon = interval.low, interval.high, 4 * (self.labels.largest + self._numbers) + 16
        if (high == inf and low > horizon) or (low == -inf and high < -horizon):
            return []
        if high == inf:
            middle = -1 if low == -inf else 2 * low + 1
        else:
            middle = 2 * high - 1 if low == -inf else (low + high) // 2
        return [
            int(a) if a == b else Interval(interval.variables, a, b) for a, b in ((middle + 1, high), (low, middle))
        ]

    def _spend(self) -> None:
        self._instances += 1
        if not self._instances % 1000:
            tick("Expanding quantifiers, values", self._instances)
        if self._instances > MOST_INSTANCES:
            raise LimitReached(f"the quantifiers take more than {MOST_INSTANCES:,} values together; bound them by val.")
