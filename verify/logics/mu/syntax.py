"""Formulas as they are written, with regular modalities, data and quantifiers still in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from verify.model.source import Span

FIXED_POINTS = ("mu", "nu")
QUANTIFIERS = ("forall", "exists")
REGULAR = ("then", "choice", "repeat*", "repeat+")
MODALITIES = ("<>", "[]", "<<>>", "[[]]")


@dataclass(frozen=True, eq=False)
class Node:
    """One tree serves formulas of states, of paths, of actions and of data, which share their connectives.

    | `operator`                | `name`       | `operands`                         |
    | `true`, `false`           |              |                                    |
    | `!`, `&&`, `||`           |              | formulas of the same kind          |
    | one of `QUANTIFIERS`      | the variable | the body; it also has a `sort`     |
    | one of `FIXED_POINTS`     | the variable | the body, and the first value of each of its `parameters` |
    | `variable`                | a fixed point's variable | the arguments          |
    | one of `MODALITIES`       |              | a regular formula, and a state's   |
    | one of `REGULAR`          |              | regular formulas, or of actions    |
    | `label`                   | a whole label, as the system spells it |          |
    | `multi`                   |              | the actions that happen at once    |
    | `action`, `apply`         | the head     | the arguments                      |
    | `val`                     |              | a Boolean                          |
    | `whr`                     |              | the body, and the value of each of its `parameters` |
    | `such that`               | the variable | a Boolean; it also has a `sort`    |
    | `list`, `set`             |              | the items                          |
    | `refused`                 | the reason   |                                    |
    | `number`                  | the digits   |                                    |
    | any other sign of data    |              | the arguments                      |
    """

    operator: str
    operands: tuple["Node", ...] = ()
    name: str = ""
    sort: str = ""
    at: Span | None = field(default=None, repr=False)
    parameters: tuple[tuple[str, str], ...] = ()
    """Each name with its sort, if that is declared."""

    @cached_property
    def recursion(self) -> dict[tuple[str, bool], Span | None]:
        """The free variables of fixed points, each with whether it stands under an odd number of negations."""
        if self.operator == "variable":
            return {(self.name, False): self.at}
        bound = self.name if self.operator in FIXED_POINTS else None
        return {
            (name, negated != (self.operator == "!")): at
            for operand in self.operands
            for (name, negated), at in operand.recursion.items()
            if name != bound
        }

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The free names of data, which are variables or constants."""
        if self.operator == "apply" and not self.operands:
            return (self.name,)
        outside = (name for operand in self.operands[1:] for name in operand.names)
        inside = (name for operand in self.operands[:1] for name in operand.names if name not in self.binds)
        return tuple(dict.fromkeys((*inside, *outside)))

    @property
    def binds(self) -> tuple[str, ...]:
        """The variables of data that it introduces for its first operand."""
        return (self.name,) if self.sort else tuple(name for name, _ in self.parameters)

    def walk(self) -> Iterator["Node"]:
        """Each node once, though it may be shared."""
        todo, seen = [self], {self}
        while todo:
            yield (node := todo.pop())
            todo += [operand for operand in reversed(node.operands) if operand not in seen]
            seen.update(node.operands)
