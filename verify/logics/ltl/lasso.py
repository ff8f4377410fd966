"""The truth of a formula on one run, straight from the definition. It checks the witnesses of the automaton."""

from collections.abc import Callable

import numpy as np

from verify.logics.ltl.formula import Atom, Compound, Formula
from verify.model.lts import Flags


def truth(formula: Formula, atom: Callable[[Atom], Flags], length: int, loop: int) -> Flags:
    """Its value at each position of a run in which position `loop` follows the last."""

    def until(left: Flags, right: Flags) -> Flags:
        # Within a second round of the loop, whatever decides a position has come.
        left, right = (np.concatenate([values, values[loop:], [False]]) for values in (left, right))
        deciding = np.flatnonzero(right | ~left)
        return right[deciding[np.searchsorted(deciding, np.arange(length))]]

    def value(part: Formula) -> Flags:
        if not isinstance(part, Compound):
            return atom(part)
        operands, always = [value(operand) for operand in part.operands], np.ones(length, np.bool_)
        a, b, *_ = [*operands, always, always]
        meanings: dict[str, Callable[[], Flags]] = {
            "true": lambda: always,
            "false": lambda: ~always,
            "!": lambda: ~a,
            "&": lambda: np.logical_and.reduce(operands),
            "|": lambda: np.logical_or.reduce(operands),
            "->": lambda: ~a | b,
            "<->": lambda: a == b,
            "X": lambda: np.append(a[1:], a[loop]),
            "F": lambda: until(always, a),
            "G": lambda: ~until(always, ~a),
            "U": lambda: until(a, b),
            "W": lambda: until(a, b) | ~until(always, ~a),
            "R": lambda: ~until(~a, ~b),
        }
        return meanings[part.operator]()

    return value(formula)
