"""What the data, the quantifiers and the formulas of actions come to, given the labels of one system."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import permutations
from math import inf
from typing import TypeVar

from verify.logics.mu.domains import UNSEEN, Domains
from verify.logics.mu.labels import Labels, heads, position
from verify.logics.mu.rewriting import Rewriter
from verify.logics.mu.specification import Specification
from verify.logics.mu.syntax import QUANTIFIERS, Node
from verify.logics.mu.values import (
    FALSE,
    LEAST,
    LIST,
    ON_SETS,
    OPERATIONS,
    SET,
    TRUE,
    IllTyped,
    Interval,
    Open,
    OutOfDomain,
    Term,
    Undefined,
    Value,
    boolean,
    is_formless,
    joined,
    negated,
    open_in,
    set_of,
)
from verify.model.errors import InputError, LimitReached, listing, suggestion
from verify.model.masks import union
from verify.model.progress import tick
from verify.model.source import Span

Answer = TypeVar("Answer")
Values = Mapping[str, Value]

MOST_INSTANCES = 1_000_000
_GIVE_THE_MODEL = "give the mCRL2 model that defines it as --data"


class Data:
    """`idle` collects the actions and constants that the formula names and the system lacks."""

    def __init__(self, labels: Labels, specification: Specification, roots: Sequence[Node]) -> None:
        self.labels, self.specification = labels, specification
        self.domains = Domains(labels, specification, roots, lambda node: self.value(node, {}))
        self.idle: dict[str, Span | None] = {}
        self._rewriter = Rewriter(specification, self._right_side)
        self._masks: dict[tuple[object, ...], int | Open] = {}
        self._lists: dict[Node, Value] = {}
        self._instances = 0

    @property
    def assumptions(self) -> Iterator[str]:
        yield from self.domains.assumptions
        if model := self.specification.model:
            known = {*self._rewriter.names, *(name for name, _ in OPERATIONS)}
            if strangers := sorted(head for head in self.labels.constructors - known if head.isidentifier()):
                yield f"The labels have {listing(strangers)}, which {model} does not declare and no quantifier takes."

    def instances(
        self, node: Node, values: Values, meaning: Callable[[Node, Values], Answer | Open]
    ) -> Iterator[Answer | Open]:
        """The meaning of a quantifier's body for each value, or each group of values that it treats alike."""
        return (answer for _, answer in self._cases(node, values, meaning))

    def arguments(self, binder: Node, nodes: Sequence[Node], values: Values) -> tuple[Value, ...]:
        """Values for the parameters of a fixed point."""
        found = tuple(self.value(node, values) for node in nodes)
        for (name, sort), node, value in zip(binder.parameters, nodes, found, strict=True):
            if not open_in([value]) and not self.specification.admits(sort, value):
                kind = Undefined if isinstance(value, int) else InputError
                raise kind(f"'{name}' is of sort {sort}, but gets '{value}'{self._way_to(value)}", node.at)
        return found

    def value(self, node: Node, values: Values) -> Value:
        try:
            if node.operator == "list" and values.keys().isdisjoint(node.names):
                if node not in self._lists:
                    self._lists[node] = self._value(node, values)
                return self._lists[node]
            return self._value(node, values)
        except IllTyped as error:
            wanted, found = error.args
            shown = "a number" if isinstance(found, Open) else f"'{found}'"
            is_quantity = isinstance(found, int | Interval) and wanted == "true or false"
            way = "; quantitative formulas are not supported" if is_quantity else self._way_to(found)
            kind = Undefined if isinstance(error, OutOfDomain) else InputError
            raise kind(f"expected {wanted}, but found {shown}{way}", node.at) from None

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
                return joined(self._each(node, values, self.value), TRUE if operator in ("||", "exists") else FALSE)
            case "in" if ("in", 2) not in self.specification.equations:
                return self._contains(self.value(operands[0], values), operands[1], values)
            case "such that":
                return self._members(node, values)
            case "whr":
                local = {name: self.value(part, values) for name, part in zip(node.binds, operands[1:], strict=True)}
                return self.value(operands[0], {**values, **local})
            case "refused":
                raise InputError(node.name, node.at)
            case "apply" if node.name == "if" and len(operands) == 3:
                test = boolean(self.value(operands[0], values))
                return open_in([test]) or self.value(operands[1 + (test == FALSE)], values)
            case "apply" if not operands and node.name in values:
                return values[node.name]
        arguments = tuple(self.value(operand, values) for operand in operands)
        if operator in ("list", "set"):
            return Term(LIST, arguments) if operator == "list" else set_of(arguments)
        if self._rewriter.defines_equality:
            self._rewriter.require_sets_apart(arguments, node)
        if (declared := self._rewriter.applied(node, arguments)) is not None:
            return declared
        return self._named(node, arguments) if operator == "apply" else self._operated(operator, arguments)

    def _operated(self, sign: str, arguments: tuple[Value, ...]) -> Value:
        terms = [argument for argument in arguments if isinstance(argument, Term)]
        if sign in ("==", "!=") and len({isinstance(a, Term) for a in arguments if not is_formless(a)}) > 1:
            raise IllTyped("a number", terms[0])
        if sign in ("==", "!="):
            same = self._rewriter.equal(*arguments)
            return same if sign == "==" else negated(same)
        if terms and len(arguments) == 2:
            if sign in ON_SETS and terms[0].head == SET:
                return ON_SETS[sign](*arguments)
            if sign in ("<", "<=", ">", ">=") and (order := self._rewriter.order(*arguments)) is not None:
                arguments = (order, 0)
        return OPERATIONS[sign, len(arguments)](*arguments)

    def _named(self, node: Node, arguments: tuple[Value, ...]) -> Value:
        """A name that no specification defines."""
        name, model = node.name, self.specification.model
        if not model and name in self.labels.constructors:
            return Term(name, arguments)
        if operation := OPERATIONS.get((name, len(arguments))):
            return operation(*arguments)
        if model:
            known = [other for other in self._rewriter.names if other != name]
            raise InputError(f"{model} declares no such '{Term(name, arguments)}'{suggestion(name, known)}", node.at)
        if arguments:
            raise InputError(f"'{name}' occurs in no label; if it is a function, {_GIVE_THE_MODEL}", node.at)
        self.idle.setdefault(name, node.at)
        return Term(name)

    def _way_to(self, value: Value) -> str:
        is_stranger = isinstance(value, Term) and value.head in self.idle
        return f"; if it is a constant, {_GIVE_THE_MODEL}" if is_stranger else ""

    def _right_side(self, node: Node, values: Values) -> Value:
        self._spend()
        return self.value(node, values)

    def _contains(self, item: Value, node: Node, values: Values) -> Value:
        """Whether it is in a list or a set. A set is not written out where that can be avoided: it may be infinite."""
        operator, operands = node.operator, node.operands
        if operator == "such that":
            least = LEAST.get(self.specification.resolved(node.sort), -inf)
            if least > -inf and (fits := OPERATIONS[">=", 2](item, int(least))) != TRUE:
                return fits
            return boolean(self.value(operands[0], {**values, node.name: item}))
        if operator in ("+", "*", "-", "!") and (operator, len(operands)) not in self.specification.equations:
            *others, last = (self._contains(item, operand, values) for operand in operands)
            return joined([*others, negated(last) if operator in "-!" else last], TRUE if operator == "+" else FALSE)
        if operator == "apply" and node.name not in values:
            if node.name == "if" and len(operands) == 3:
                test = boolean(self.value(operands[0], values))
                return open_in([test]) or self._contains(item, operands[1 + (test == FALSE)], values)
            arguments = tuple(self.value(operand, values) for operand in operands)
            if answer := self._rewriter.asked(node, arguments, partial(self._contains, item)):
                return answer
        return OPERATIONS["in", 2](item, self.value(node, values), self._rewriter.equal)

    def _members(self, node: Node, values: Values) -> Value:
        """The set of a comprehension."""
        members: list[Value] = []
        for value, answer in self._cases(node, values, self.value):
            if isinstance(answer, Open) and answer.variables:
                return answer
            if boolean(answer) == TRUE and isinstance(value, Interval) and value.high - value.low < inf:
                self._spend(int(value.high - value.low))
                members += range(int(value.low), int(value.high) + 1)
            elif answer == TRUE and value != UNSEEN and not open_in([value]):
                members.append(value)
            elif answer != FALSE:
                raise InputError("this set may be infinite, which is not supported; bound its variable", node.at)
        return set_of(members)

    def _cases(
        self, node: Node, values: Values, meaning: Callable[[Node, Values], Answer | Open]
    ) -> Iterator[tuple[Value, Answer | Open]]:
        (body,), name = node.operands, node.name
        outer = open_in(values.get(other) for other in node.names) or Open(frozenset())
        variable = name
        while any(other.partition(".")[0] == variable for other in outer.variables):
            variable += "'"
        todo: list[Value] = list(reversed(self.domains.of(node, variable))) if name in body.names else [UNSEEN]
        while todo:
            self._spend()
            answer = meaning(body, {**values, name: (value := todo.pop())})
            if not isinstance(answer, Open) or answer.variables <= outer.variables:
                yield value, answer
            elif cases := self.domains.split(value, answer):
                todo += reversed(cases)
            else:
                yield value, Open(answer.variables & outer.variables)
                if not isinstance(value, Interval):
                    return  # The other cases may be exponentially many.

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
        if (doubt := open_in(parts)) or self._rewriter.defines_equality:
            orders, equal = [Term("", order) for order in permutations(parts)], self._rewriter.equal
            alike = (label for label in candidates if any(equal(order, Term("", label)) != FALSE for order in orders))
            if doubt and any(alike):
                return doubt
            if found := union(1 << number for label in alike for number in labels.by_parts[label]):
                return found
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
            if isinstance(argument, Term) and argument not in (TRUE, FALSE, UNSEEN):
                there = self.labels.values.get(position(term.head, len(term.arguments), index), ())
                is_plain = there and all(isinstance(value, int) or value in (TRUE, FALSE) for value in there)
                if is_plain and argument.head in self.idle:
                    problem = f"'{argument}' stands where '{term.head}' has values such as {next(iter(there))}"
                    raise InputError(f"{problem}; if it is a constant, {_GIVE_THE_MODEL}", node.at)
                self._require_sorts(argument, node)

    def _parts(self, node: Node, values: Values) -> list[Term]:
        return [Term(part.name, tuple(self.value(a, values) for a in part.operands)) for part in node.operands]

    def _each(
        self, node: Node, values: Values, meaning: Callable[[Node, Values], Answer | Open]
    ) -> Iterator[Answer | Open]:
        if node.operator in QUANTIFIERS:
            return self.instances(node, values, meaning)
        return (meaning(operand, values) for operand in node.operands)

    def _spend(self, values: int = 1) -> None:
        self._instances += values
        if not self._instances % 1000:
            tick("Expanding quantifiers, values", self._instances)
        if self._instances > MOST_INSTANCES:
            raise LimitReached(f"the formula takes more than {MOST_INSTANCES:,} values; bound its quantifiers by val.")
