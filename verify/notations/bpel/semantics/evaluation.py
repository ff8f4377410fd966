"""XPath over a store. What depends on data from outside is `Computed` from it, and what cannot be told is None."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.functions import (
    FLAG,
    FLAWS,
    NO_COUNT,
    NO_DEADLINE,
    NO_DURATION,
    NO_TEXT,
    NOT_ONE,
    called,
    compared,
    number,
    result_type,
    string,
)
from verify.notations.bpel.semantics.store import Computed, Content, Datum, Known, Nodes, Past, Store
from verify.notations.bpel.syntax.declarations import NODE
from verify.notations.bpel.syntax.paths import Path, selects_nodes
from verify.notations.bpel.syntax.xpath import COMPARISONS, Atom, Call, Constant, Markup, Place, Tree

SET, ONE, NTH = "all nodes", "one node", "node number"
"""The nodes at a datum's path; the node whose text is a value; and one of a set, or its last if it has too few."""

MOST_SIZE = 200
"""Of a computed value, in operators and operands."""

_CONVERSIONS = {"int": "number", "real": "number", "string": "string", "bool": FLAG}


def value(tree: Tree | None, store: Store) -> Known:
    if type(tree) is Place:
        content = store.get(tree.variable, ())
        if selects_nodes(tree.path):
            return nodes(content, tree.path)
        known, sort = s.at(content, tree.path), _sort(tree) if tree.variable.declaration else None
        known = node(known) if sort == NODE or isinstance(known, Markup) else known
        return applied(_CONVERSIONS[sort], [known]) if sort in _CONVERSIONS else known
    if type(tree) is Constant:
        return tree.value
    if isinstance(tree, Call):
        return applied(tree.function, [value(operand, store) for operand in tree.operands])
    return tree if isinstance(tree, Markup) else None


def truth(known: Known) -> Known:
    return known if isinstance(known, bool) else applied("boolean", [known])


def nodes(content: Content, path: Path) -> Known:
    if any(where == path for where, _ in content) and not s.is_erased(content, path):
        return node(s.at(content, path))
    if (found := s.selection(content, path)) is not None:
        return Nodes(tuple(map(s.text_of, found)))
    return Computed(SET, (known,)) if isinstance(known := s.at(content, path), Datum) else None


def node(known: Known) -> Known:
    if isinstance(known, Atom | Markup):
        return Nodes((s.text_of(known) if isinstance(known, Markup) else string(known),))
    return Computed(ONE, (known,)) if isinstance(known, Datum | Computed) and type_of(known) is not Nodes else known


def type_of(known: Known) -> type | None:
    """None for a datum, whose type only a schema could tell."""
    if isinstance(known, Computed):
        return Nodes if known.function in (SET, ONE, NTH) else result_type(known.function, len(known.operands))
    return None if isinstance(known, Datum) else type(known)


def is_call(known: Known, *functions: str) -> bool:
    return isinstance(known, Computed) and known.function in functions


def applied(function: str, operands: Sequence[Any]) -> Known:
    if function in ("and", "or", "not") and operands:
        return _connected(function, list(map(truth, operands)))
    if function == NTH:
        return Computed(NTH, tuple(operands)) if is_call(operands[0], SET) else operands[0]
    kinds, result = set(map(type, operands)), result_type(function, len(operands))
    if type(None) in kinds or result is None:
        return None
    if Past in kinds:
        return _of_past(function, operands) if kinds.isdisjoint((Datum, Computed)) else None
    if kinds.isdisjoint((Datum, Computed)):
        return called(function, list(operands))
    return _simplified(function, operands, result)


def substituted(known: Known, one: Callable[[Datum], Known], many: Callable[[Datum], Known]) -> Known:
    """The value when each datum is what `one` gives, and each set of nodes what `many` gives."""
    if not isinstance(known, Computed):
        return one(known) if isinstance(known, Datum) else known
    if known.function == SET and isinstance(datum := known.operands[0], Datum):
        return many(datum)
    operands = [substituted(operand, one, many) for operand in known.operands]
    if known.function == ONE:
        return node(operands[0])
    return applied(known.function, [node(part) if isinstance(part, Markup) else part for part in operands])


def with_value(content: Content, datum: Datum, text: str) -> Content:
    """Put a text wherever the datum stands."""

    def one(other: Datum) -> Known:
        return text if other == datum else other

    def many(other: Datum) -> Known:
        return Nodes((text,)) if other == datum else Computed(SET, (other,))

    for where, known in content:
        if isinstance(known, Computed):
            content = s.written(content, where, (((), substituted(known, one, many)),))
        elif isinstance(known, Datum) and datum.path[: len(known.path)] == known.path:
            path = where + datum.path[len(known.path) :]
            if s.at(content, path) == datum:
                content = tuple(sorted({**dict(content), path: text}.items(), key=lambda entry: entry[0]))
    return content


def size(known: Known) -> int:
    return 1 + sum(map(size, known.operands)) if isinstance(known, Computed) else 1


def spelled(known: Known) -> str:
    """As XPath, with each datum after its message."""
    if isinstance(known, Datum):
        return f"{known.message or known.site}{''.join(known.path)}"
    if not isinstance(known, Computed):
        return repr(known) if isinstance(known, str) else string(known) if isinstance(known, Atom | Nodes) else "?"
    operands = list(map(spelled, known.operands))
    if known.function in (SET, ONE):
        return operands[0]
    is_infix = len(operands) > 1 and (known.function in ("and", "or", "div", "mod") or not known.function[0].isalpha())
    return f"({f' {known.function} '.join(operands)})" if is_infix else f"{known.function}({', '.join(operands)})"


@lru_cache(maxsize=4096)
def _sort(place: Place) -> str | None:
    declaration = place.variable.declaration
    return declaration.sort(place.path) if declaration else None


def _connected(connective: str, truths: list[Known]) -> Known:
    if connective == "not":
        (one, *_) = truths
        return not one if isinstance(one, bool) else one and Computed("not", (one,))
    decisive = connective == "or"
    if any(one is decisive for one in truths):
        return decisive
    open_ones = tuple(one for one in truths if not isinstance(one, bool))
    if None in open_ones or sum(map(size, open_ones)) > MOST_SIZE:
        return None
    return Computed(connective, open_ones) if len(open_ones) > 1 else next(iter(open_ones), not decisive)


def _simplified(function: str, operands: Sequence[Any], result: type) -> Known:
    first = operands[0]
    if function in ("number", "string", "boolean", FLAG) and type_of(first) is result:
        return first  # type: ignore[no-any-return]
    if function == NO_COUNT and is_call(first, "count", "string-length"):
        return False
    if function == NOT_ONE and not is_call(first, SET):
        return False
    if function in (NO_DURATION, NO_DEADLINE) and type_of(first) in (float, bool):
        return True
    if function in ("boolean", "count") and is_call(first, ONE):
        return result(1)  # type: ignore[no-any-return]
    if any(is_call(operand, ONE) for operand in operands):
        # One node counts as its text, except beside a Boolean.
        is_test = function in COMPARISONS and bool in map(type_of, operands)
        texts = [(is_test or applied("string", one.operands)) if is_call(one, ONE) else one for one in operands]
        return applied("number" if function == "sum" else function, texts)
    if function in ("number", FLAG) and is_call(first, "string"):
        inner = type_of(first.operands[0])
        if inner in (None, Nodes, result):
            return applied(function, first.operands)
    return Computed(function, tuple(operands)) if sum(map(size, operands)) < MOST_SIZE else None


def _of_past(function: str, operands: Sequence[Any]) -> Known:
    """A function of operands that are all known, though some only to be past their ceiling."""
    if function == "number":
        return operands[0]  # type: ignore[no-any-return]
    if function == NO_COUNT:
        return (operands[0].sign < 0 and operands[0].edge <= 0) or None
    if function in FLAWS:
        return function not in (NO_TEXT, NOT_ONE)
    is_first = isinstance(operands[0], Past)
    past, other = (operands if is_first else operands[::-1]) if len(operands) == 2 else (None, None)
    if past is None or other is None or isinstance(other, Past | bool):
        return None
    if isinstance(other, Nodes) and len(other.texts) != 1:
        return False if function in COMPARISONS and not other.texts else None
    count = number(other)
    if function in COMPARISONS and math.isnan(count):
        return function == "!="
    if function in COMPARISONS:
        sides = (float(past.sign), 0.0) if is_first else (0.0, float(past.sign))
        return compared(function, *sides) if past.sign * (past.edge - count) >= 0 else None
    if function == "+" or (function == "-" and is_first) or (function == "*" and count > 0):
        return Past(past.sign, number(called(function, [past.edge, count]) or 0.0))
    return None
