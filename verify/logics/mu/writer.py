"""Writes a formula that has no recursion. Shared parts get names, so the text stays linear, and so do
parts deep in brackets, so that it can be read back.
"""

import numpy as np
from numpy.typing import NDArray

from verify.kernels.graph import group_starts
from verify.model.lts import Flags, Ints
from verify.model.modal import Actions, Formula, Op
from verify.text.actions import spelled

_DEEPEST = 12
_OR, _AND, _UNTIL, _PREFIX = range(4)
_ATOMS: dict[int, str] = {Op.TRUE: "tt", Op.FALSE: "ff", Op.FINAL: "final", Op.LOOPS: "loops"}
_PREFIXES: dict[int, str] = {
    Op.DIAMOND: "<{}>",
    Op.BOX: "[{}]",
    Op.WEAK_DIAMOND: "<<{}>>",
    Op.WEAK_BOX: "[[{}]]",
    Op.NOT: "not ",
}
_INFIXES: dict[int, tuple[str, int, int]] = {
    Op.OR: (" or ", _OR, _OR),
    Op.AND: (" and ", _AND, _AND),
    Op.UNTIL: (" until <{}> ", _UNTIL, _PREFIX),
}


def write(formula: Formula) -> str:
    ops, lefts, rights, kinds = formula.ops, formula.lefts, formula.rights, formula.kinds
    modalities = [*map(_actions, formula.modalities), ""]
    shared, prefixes, run_ends = _layout(formula, modalities)
    named, names, pieces = [formula.root], {formula.root: 0}, []
    for whole in named:
        pieces.append(f" F{names[whole]} min= " if names[whole] else "")
        todo: list[str | tuple[int, int, int]] = [(whole, _OR, 0)]
        while todo:
            item = todo.pop()
            if isinstance(item, str):
                pieces.append(item)
                continue
            node, context, depth = item
            while ops[node] in _PREFIXES and (node == whole or not shared[node] or ops[lefts[node]] in _ATOMS):
                pieces.append("".join(prefixes[run_ends[node] : node + 1][::-1].tolist()))
                node, context = lefts[run_ends[node]], _PREFIX
            if ops[node] in _ATOMS:
                pieces.append(_ATOMS[ops[node]])
            elif node != whole and (shared[node] or depth == _DEEPEST):
                if names.setdefault(node, len(named)) == len(named):
                    named.append(node)
                pieces.append(f"F{names[node]}")
            else:
                word, binding, inner = _INFIXES[ops[node]]
                depth += binding < context
                parts: list[str | tuple[int, int, int]] = [
                    (rights[node], inner, depth),
                    word.format(modalities[kinds[node]]),
                    (lefts[node], inner, depth),
                ]
                todo += [")", *parts, "("] if binding < context else parts
        pieces.append(";" * (len(named) > 1))
    return "".join(pieces)


def _layout(formula: Formula, modalities: list[str]) -> tuple[Flags, NDArray[np.object_], Ints]:
    """For each node: whether it is shared, its text as a prefix, and the last of the prefixes that run on from it."""
    ops, lefts, rights = np.asarray(formula.ops), np.asarray(formula.lefts), np.asarray(formula.rights)
    uses = np.diff(group_starts(np.concatenate([lefts[lefts >= 0], rights[rights >= 0]]), len(ops)))
    texts = np.array([[_PREFIXES.get(op, "").format(m) for m in modalities] for op in range(max(Op) + 1)], object)
    is_prefix, nodes = (texts[:, -1] != "")[ops], np.arange(len(ops), dtype=np.int32)
    runs_on = (lefts == nodes - 1) & np.roll(is_prefix & (uses == 1), 1)
    return uses > 1, texts[ops, np.asarray(formula.kinds)], np.maximum.accumulate(nodes * ~runs_on)


def _actions(actions: Actions) -> str:
    return "-" if actions is None else ",".join(sorted(map(spelled, actions)))
