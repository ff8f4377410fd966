"""Takes fairness premises out of a formula, since the tableau for many of them is exponential.

A premise such as `G F q -> G F a` says nothing of any beginning of a run, and of its loop only which steps it has.
So it is a Streett pair, and can be asked of the loops that the automaton for the rest accepts (Emerson and Lei, 1987).
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from verify.kernels.graph import components
from verify.logics.ltl.formula import Atom, Compound, Formula, subformulas
from verify.logics.ltl.lasso import truth
from verify.model.lts import LTS, Flags

_TEMPORAL = ("X", "F", "G", "U", "W", "R")
_FEWEST = 2
"""A single premise costs the tableau little, and in it the search can stop at a bad beginning."""
_MOST_CLAUSES = 1000
_ALWAYS = Compound("true")


class Premise(NamedTuple):
    """If `request` holds again and again, then so does `response`. Neither has a temporal operator."""

    request: Formula
    response: Formula


def separated(formula: Formula) -> tuple[list[Premise], Formula]:
    """A run breaks the formula just if it keeps these premises and breaks the formula that is left."""
    conjuncts = list(_operands(formula, False, "&"))
    found = [_premises(*conjunct) for conjunct in conjuncts]
    if len(premises := [premise for own in found for premise in own]) < _FEWEST:
        return [], formula
    rest = [_signed(part, not sign) for (part, sign), own in zip(conjuncts, found, strict=True) if not own]
    return premises, Compound("|", (Compound("false"), *rest))


def fair_parts(lts: LTS, premises: Sequence[Premise], atom: Callable[[Atom], Flags]) -> tuple[Flags, list[Flags]]:
    """The transitions on loops that keep every premise, and for each premise those of which such a loop needs one.

    `atom` tells where an atom is true, for each transition. The requests of a strongly connected part that has no
    response are taken out of it, until none are left.
    """
    pairs = [[truth(side, atom, lts.transitions, 0) for side in premise] for premise in premises]
    sources, inside = lts.sources(), np.ones(lts.transitions, np.bool_)
    while True:
        component, cyclic = components(lts.offsets, lts.targets, inside)
        part = component[sources]
        inside &= part == component[lts.targets]
        asked, answered = (
            [(np.bincount(part[inside & pair[side]], minlength=len(cyclic)) > 0)[part] for pair in pairs]
            for side in (0, 1)
        )
        unfair = np.logical_or.reduce([pair[0] & ~met for pair, met in zip(pairs, answered, strict=True)]) & inside
        if not unfair.any():
            return inside, [pair[1] | ~own for pair, own in zip(pairs, asked, strict=True)]
        inside &= ~unfair


def _operands(formula: Formula, positive: bool, junction: str) -> Iterator[tuple[Formula, bool]]:
    """The conjuncts or the disjuncts of the formula or of its negation, each with whether it stands as it is."""
    operator, operands = (formula.operator, formula.operands) if isinstance(formula, Compound) else ("", ())
    if operator == "!":
        yield from _operands(operands[0], not positive, junction)
    elif operator in ("&", "|", "->") and ((operator == "&") == positive) == (junction == "&"):
        for index, operand in enumerate(operands):
            yield from _operands(operand, positive != (operator == "->" and not index), junction)
    else:
        yield formula, positive


def _premises(formula: Formula, positive: bool, *, always: bool = False) -> list[Premise]:
    """Premises that together say the same, or none if the formula has no such form.

    `always` is whether it stands under a `G`, which makes `F a` mean `G F a` and changes no premise.
    """
    if len(conjuncts := list(_operands(formula, positive, "&"))) > 1:
        found = [_premises(*conjunct, always=always) for conjunct in conjuncts]
        return [premise for own in found for premise in own] if all(found) else []
    if len(disjuncts := list(_operands(formula, positive, "|"))) > 1:
        found = [_premises(*disjunct, always=always) for disjunct in disjuncts]
        asking = sum(any(premise.request is not _ALWAYS for premise in own) for own in found)
        return [] if asking > 1 or prod(map(len, found)) > _MOST_CLAUSES else list(map(_either, product(*found)))
    match disjuncts:
        case [(Compound("F" | "G" as outer, (inner,)), sign)] if (outer == "G") == sign:
            return _premises(inner, sign, always=True)
        case [(Compound("F" | "G", (state,)), sign)] if always and _is_plain(state):
            return [Premise(_ALWAYS, _signed(state, sign))]
        case [(Compound(outer, (Compound(inner, (state,)),)), sign)] if {outer, inner} == {"F", "G"}:
            return [Premise(_signed(state, not sign), Compound("false"))] if _is_plain(state) else []
    return []


def _either(premises: Sequence[Premise]) -> Premise:
    """Of premises of which at most one has a request."""
    request = next((premise.request for premise in premises if premise.request is not _ALWAYS), _ALWAYS)
    return Premise(request, Compound("|", tuple(premise.response for premise in premises)))


def _signed(formula: Formula, positive: bool) -> Formula:
    return formula if positive else Compound("!", (formula,))


def _is_plain(formula: Formula) -> bool:
    return not any(isinstance(part, Compound) and part.operator in _TEMPORAL for part in subformulas(formula))
