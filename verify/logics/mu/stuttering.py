"""Recognises formulas that cannot tell branching bisimilar states apart.

Their paths are made of `A*` and `A*.a`, where `A` has the silent action and `a` has not. A bisimilar state follows such
a path with at most some silent steps before each of its steps, and `A*` takes those in. The `a` may stand further in,
as in `[A*]forall d. [a(d)]f`, since a box distributes over conjunctions and a diamond over disjunctions.
"""

from collections.abc import Iterator

from verify.logics.mu.syntax import MODALITIES, QUANTIFIERS, Node

_DISTRIBUTES = {"&&": "[]", "forall": "[]", "||": "<>", "exists": "<>"}


def is_stutter_invariant(node: Node, skipping: str = "") -> bool:
    """`skipping` is the kind of modality around the node that has just passed over any silent steps, if one has."""
    if node.operator not in MODALITIES:
        skipping = skipping if _DISTRIBUTES.get(node.operator) == skipping else ""
        return all(is_stutter_invariant(operand, skipping) for operand in node.operands)
    path, body = node.operands
    for part in _sequence(path):
        if part.operator == "repeat*" and _has_silent(part.operands[0]):
            skipping = node.operator
        elif skipping == node.operator and _has_silent(part) is False:
            skipping = ""
        else:
            return False
    return is_stutter_invariant(body, skipping)


def _sequence(path: Node) -> Iterator[Node]:
    if path.operator == "then":
        for operand in path.operands:
            yield from _sequence(operand)
    else:
        yield path


def _has_silent(actions: Node) -> bool | None:
    """Whether the silent action satisfies a formula of actions. None if that depends on values, or it is a path."""
    operator = actions.operator
    if operator in ("true", "false", "label", "multi"):
        return operator == "true" or (operator == "multi" and not actions.operands)
    if operator not in ("!", "&&", "||", *QUANTIFIERS):
        return None
    parts = set(map(_has_silent, actions.operands))
    if operator == "!":
        return None if None in parts else not parts.pop()
    decisive = operator in ("||", "exists")
    return decisive if decisive in parts else None if None in parts else not decisive
