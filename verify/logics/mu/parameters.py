"""Fixed points with parameters, as one fixed point for each value that a play of the satisfaction game gives them.

`X(3)` is a node whose body is postponed. All such nodes of one `X` have its kind and its depth, so together they are
a system of simultaneous equations. Only those that the game reaches, and some beyond, are given a body. So a counter
that the system keeps small is finite, and an undefined value is an error only if the answer may depend on it.
"""

from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from verify.logics.mu.syntax import Node
from verify.logics.mu.values import Term, Value
from verify.model.errors import InputError, LimitReached, counted
from verify.model.modal import FixedPoint, Formula, Op

MOST_INSTANCES = 20_000
_MOST_WRITTEN = 2_000_000
"""How many characters the values of all instances may take, since a list that grows makes each cost more."""
_LEAST_AHEAD = 16


@dataclass(eq=False)
class Family:
    """A fixed point with parameters, and what the names around it mean."""

    binder: Node
    values: Mapping[str, Value]
    variables: Mapping[str, "int | Family"]
    depth: int
    instances: dict[tuple[Value, ...], int] = field(default_factory=dict)


class Instances:
    """`body` translates a family's body for some values of its parameters."""

    def __init__(self, formula: Formula, body: Callable[[Family, tuple[Value, ...]], int]) -> None:
        self._formula, self._body = formula, body
        self._made: dict[int, tuple[Family, tuple[Value, ...]]] = {}
        self._fresh: deque[int] = deque()
        self.errors: dict[int, InputError] = {}
        self._written = self._filled = 0

    def of(self, family: Family, arguments: tuple[Value, ...]) -> int:
        if arguments not in family.instances:
            node = family.instances[arguments] = self._formula.add(Op.TRUE)
            self._formula.postponed.add(node)
            self._made[node] = family, arguments
            self._fresh.append(node)
            self._written += len(str(Term("", arguments)))
        return family.instances[arguments]

    def undefined(self, error: InputError) -> int:
        """A node that stays postponed, for a part of the formula that has no value."""
        node = self._formula.add(Op.TRUE)
        self._formula.postponed.add(node)
        self.errors[node] = error
        return node

    def unfold(self, reached: Sequence[int], *, may_grow: bool) -> None:
        """Give these nodes their bodies, and some of those that follow, so that a long chain takes few rounds."""
        if not (wanted := [node for node in reached if node in self._made]):
            raise self.errors[reached[0]]
        if not may_grow or self._is_large:
            raise self._growing(wanted[-1])
        ahead = max(_LEAST_AHEAD, self._filled // 2) - len(wanted)
        self._fresh.clear()
        for node in wanted:
            self._fill(node)
        while self._fresh and ahead > 0 and not self._is_large:
            self._fill(self._fresh.popleft())
            ahead -= 1

    @property
    def _is_large(self) -> bool:
        return len(self._made) > MOST_INSTANCES or self._written > _MOST_WRITTEN

    def _fill(self, node: int) -> None:
        (family, arguments), formula = self._made[node], self._formula
        self._filled += 1
        formula.lefts[node] = self._body(family, arguments)
        formula.ops[node] = Op.MIN + (family.binder.operator == "nu")
        formula.variables[node] = FixedPoint(str(Term(family.binder.name, arguments)), family.binder.at, family.depth)
        formula.postponed.remove(node)

    def _growing(self, node: int) -> LimitReached:
        """Names the parameter with the most values."""
        binder = self._made[node][0].binder
        taken = {
            pair for family, values in self._made.values() if family.binder is binder for pair in enumerate(values)
        }
        ((index, count),) = Counter(index for index, _ in taken).most_common(1)
        example = str(self._made[node][1][index])[:40]
        subject = f"the parameter '{binder.binds[index]}' of {binder.name} ({binder.at})"
        return LimitReached(
            f"{subject} has taken {counted(count, 'value')}, such as {example}, and may grow without end; "
            "bound it with val or min."
        )
