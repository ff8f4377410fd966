"""What one process asks of the data that reaches it. Each question is a field of a message, or a local variable.

A *basic* question asks for the number or the text at one place, or whether a path selects a node. Guards compare those,
so Z3 understands them. Any other test of one message is a Boolean question as a whole, which a sender still answers by
evaluating it. A node set that is tested in several ways has a question for each of a few nodes.

How a place is best asked about shows only once the whole system is translated. `is_settled` says whether the choices
made on the way were right; if not, the system is translated again.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from verify.model.guards import Expression, Field, Literal, Local, Operation, Sort, Update, parts
from verify.notations.bpel.project.schemas import Shape
from verify.notations.bpel.semantics.evaluation import NTH, SET, applied, is_call, truth, type_of
from verify.notations.bpel.semantics.fields import Fields, Term, is_basic
from verify.notations.bpel.semantics.functions import FLAWS, ORDERS, number, string
from verify.notations.bpel.semantics.logic import Truth, joined, negation
from verify.notations.bpel.semantics.store import Computed, Datum, Known, Nodes, changed, data_in
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import Path, is_within, selects_nodes, selects_one_at_most
from verify.notations.bpel.syntax.xpath import COMPARISONS, Atom

MOST_NODES = 6
"""How many nodes stand for a node set. That is exact for as many tests, and with more each is asked as a whole."""

_SORTS = {bool: Sort.BOOL, float: Sort.REAL, str: Sort.STRING}
_BOUNDS = {"minInclusive": ">=", "maxInclusive": "<=", "minExclusive": ">", "maxExclusive": "<"}
_ENDLESS = "ever new values"
"""Stands for the tests of a node set against a value that can be another each time."""
_LARGEST_BOUND = 2**31 - 2
"""The ends of `int` and `long` are left out of guards."""


class Form(NamedTuple):
    """How a place is asked about. With no `nodes`, one node stands for all, and for none. With None, no few do."""

    is_regular: bool
    is_single: bool
    nodes: int | None
    is_number: bool


class Questions:
    """`asked` has the questions on each message or other source, with the term that stands for each."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.asked: dict[str, dict[Computed, Term]] = defaultdict(dict)
        self.irregular: set[Datum] = set()
        """The places at which a sender puts what a basic question cannot express, such as NaN or two nodes."""
        self.summed: set[Datum] = set()
        """The places that take part in arithmetic, which guards do not round."""
        self.loose: set[str] = set()
        """The messages whose content is not always known."""
        self.partnered: set[str] = set()
        """The messages that a given party can send."""
        self.given: set[str] = set()
        """Those whose every sender answers whether a count or a time in them is unfit."""
        self.repeated: set[str] = set()
        """The sites that can take a message any number of times."""
        self.literals: set[float] = set()
        self.relied: dict[Datum, Form] = {}
        self._single: set[Datum] = set()
        self.numbers: set[Datum] = set()
        """The places that are used as numbers, or that a sender fills with one."""
        self._tests: dict[Datum, set[object]] = defaultdict(set)
        self._saved: dict[str, dict[Local, Term | None]] = defaultdict(dict)
        self._carriers: dict[str, set[w.Parts]] = defaultdict(set)

    def carried(self, message: str, parts: w.Parts) -> None:
        """The types of the variables that take a message say what it can hold."""
        self._carriers[message].add(parts)

    @property
    def is_settled(self) -> bool:
        return all(form == self._form(spot) for spot, form in self.relied.items())

    def restart(self, fields: Fields) -> None:
        """Forget the questions, but not what was learnt of how to ask them."""
        self.fields = fields
        for table in (self.asked, self.relied, self._saved, self.loose):
            table.clear()

    def updates(self, site: str, message: str) -> list[Update]:
        """Saves what will be asked of a message after another has replaced it, and draws a function's answer."""
        saved = self._saved.get(site, {}).items()
        return [
            Update(local.name, field)
            for local, field in saved
            if not isinstance(field, Field) or field.message == message
        ]

    def domains(self, message: str) -> Iterator[Expression]:
        for question, term in self.asked[message].items():
            yield from self.domain(question, term)

    def truth(self, known: Known) -> Truth | None:
        """None if no guard can say it."""
        if not isinstance(known := truth(known), Computed):
            return known if isinstance(known, bool) else None
        function, operands = known
        if function in ("and", "or", "not"):
            truths = [one for operand in operands if (one := self.truth(operand)) is not None]
            if len(truths) < len(operands):
                return None
            return negation(truths[0]) if function == "not" else joined(function, truths)
        if function in FLAWS and not (messages := {datum.message for datum in data_in(known)}) <= self.given:
            return False if messages.isdisjoint(self.partnered) else None
        if function in COMPARISONS:
            guard = self._comparison(function, *operands)
        elif function == "boolean" and is_call(operands[0], SET):
            guard = self._exists(operands[0], known)
        elif function == "boolean" and (kind := type_of(operands[0])) in (float, str):
            guard = self._comparison("!=", operands[0], 0.0 if kind is float else "")
        else:
            guard = None
        return self.ask(known) if guard is None else guard

    def term(self, known: Known, kind: type, *, summed: bool = False) -> Expression | None:
        """The number or the text of a value."""
        known = applied("number" if kind is float else "string", [known])
        if not isinstance(known, Computed):
            self.literals.update([known] if isinstance(known, float) and math.isfinite(known) else ())
            return literal(known) if isinstance(known, Atom) else None
        function, operands = known
        if function in ("number", "string") and is_call(operands[0], SET):
            self._tests[spot_of(operands[0])].add(function)
            known = Computed(function, (Computed(NTH, (operands[0], 0.0)),))
        if is_basic(known):
            self.summed.update([spot_of(known)] * summed)
            self.numbers.update([spot_of(known)] * (kind is float))
            if isinstance(operands[0], Datum) and selects_nodes(operands[0].path):
                self._single.add(spot_of(known))
            form = self._relied_on(known)
            if form.is_single and not isinstance(operands[0], Datum):
                known = Computed(function, tuple(data_in(known)))
            return self.ask(known) if form.is_regular else None
        if function in ("count", "string-length") and next(data_in(known)).message:
            return self.ask(known)
        constants = [number(one) for one in operands if isinstance(one, Atom | Nodes)]
        if (function in ("+", "-") or (function == "*" and constants)) and all(map(float.is_integer, constants)):
            terms = [term for one in operands if (term := self.term(one, float, summed=True))]
            return Operation(function, tuple(terms)) if len(terms) == len(operands) else None
        return None

    def passes_on(self, nodes: Known, reader: "Questions", spot: Datum) -> None:
        """A node set that is sent on must have as many nodes here as it has for its reader."""
        own, theirs = self._tests[spot_of(nodes)], reader._tests[spot]
        own.update(theirs)
        theirs.update(own)

    def can_ask(self, known: Known) -> bool:
        """Not if it reads several sources, or one that only a local variable could keep, where there are none."""
        sources = {datum._replace(path=()) for datum in data_in(known)}
        return len(sources) < 2 and (self.fields.is_whole or all(source.latest for source in sources))

    def ask(self, question: Computed) -> Term | None:
        if not self.can_ask(question):
            return None
        if not (source := next(data_in(question))).message:
            self.loose.add(source.site)
        else:
            question = Computed(question.function, tuple(map(_about_latest, question.operands)))
        asked = self.asked[source.message or source.site]
        if question not in asked:
            asked[question] = self.fields.term(question, self._sort(question))
        if source.latest:
            return asked[question]
        local = self.fields.saved(asked[question], source.site)
        self._saved[source.site][local] = asked[question] if source.message else None
        return local

    def domain(self, question: Computed, term: Term) -> Iterator[Expression]:
        """What the schema, or the question itself, allows as its answer."""
        if question.function in FLAWS:
            yield Operation("not", (term,))
        if question.function in ("count", "string-length"):
            yield Operation(">=", (term, Literal(0, Sort.INT)))
        if not (is_basic(question) and (shape := self.shape(spot_of(question)))):
            return
        kind = type_of(question)
        values = [literal(number(text) if kind is float else text) for text in shape.enumeration if kind is not bool]
        if values and all(values):
            alternatives = joined("or", [Operation("==", (term, one)) for one in values if one])
            yield from [] if isinstance(alternatives, bool) else [alternatives]
        bounds = [
            (sign, float(end)) for sign, end in zip((">=", "<="), shape.integer_range, strict=True) if end is not None
        ]
        bounds += [(_BOUNDS[facet], number(text)) for facet, text in shape.facets.items() if facet in _BOUNDS]
        for sign, end in bounds if kind is float else ():
            if abs(end) <= _LARGEST_BOUND and (bound := literal(end)):
                yield Operation(sign, (term, bound))

    def shape(self, spot: Datum) -> Shape | None:
        shapes = [shape for parts in self._carriers[spot.message] for shape in _shapes(parts, spot.path)]
        return shapes[0] if shapes and shapes.count(shapes[0]) == len(shapes) else None

    def assumed(self) -> Iterator[tuple[str, Datum]]:
        """What messages from outside are taken to be like, where no schema says so."""
        for source, asked in self.asked.items():
            for question in filter(is_basic, asked) if source in self.loose else ():
                shape = self.shape(spot := spot_of(question))
                if question.function == "number" and not (shape and shape.sort in ("int", "real")):
                    yield "Where no schema gives its type, what is used as a number is a number", spot
                if spot in self.summed and not (shape and shape.sort == "int"):
                    yield "These numbers are such that their sums need no rounding", spot
                if spot in self._single and not (shape and shape.least == shape.most == 1):
                    yield "Each path that is copied from a message finds exactly one node", spot

    def is_whole_number(self, term: Expression) -> bool:
        return all(
            self.fields.sort(part) is Sort.INT for part in parts(term) if isinstance(part, Field | Local | Literal)
        )

    def _comparison(self, comparison: str, left: Known, right: Known) -> Truth | None:
        sign, sides = "==" if comparison == "=" else comparison, (left, right)
        kinds = set(map(type_of, sides))
        if bool in kinds:
            first, second = (None, None) if comparison in ORDERS else map(self.truth, sides)
            if first is None or second is None:
                return None
            if isinstance(first, bool) or isinstance(second, bool):
                constant, other = (first, second) if isinstance(first, bool) else (second, first)
                return other if constant == (comparison == "=") else negation(other)
            return Operation(sign, (first, second))
        kind = float if comparison in ORDERS or float in kinds else str
        if kinds == {None} and any(self._relied_on(side).is_number for side in sides):
            kind = float
        if any(isinstance(side, Nodes) and len(side.texts) != 1 for side in sides):
            return None
        if kind is float and any(isinstance(side, Atom | Nodes) and math.isnan(number(side)) for side in sides):
            return comparison == "!="
        match [side for side in sides if is_call(side, SET)]:
            case []:
                terms = [term for side in sides if (term := self.term(side, kind))]
                return Operation(sign, tuple(terms)) if len(terms) == 2 else None
            case [nodes]:
                return self._some(comparison, nodes, sides)
        return None

    def _some(self, comparison: str, nodes: Known, sides: tuple[Known, Known]) -> Truth | None:
        """Whether some node of the set passes."""
        other = sides[sides[0] is nodes]
        tests = self._tests[spot_of(nodes)]
        if comparison not in ORDERS:
            is_endless = any(not one.message or one.site in self.repeated for one in data_in(other))
            tests.add(_ENDLESS if is_endless else (comparison, _timeless(other)))
        else:  # One node settles all the tests in one direction.
            tests.add("greatest" if comparison.startswith(">") == (sides[0] is nodes) else "least")
            tests.update(["exists"] * (not isinstance(other, Atom)))
        form, cases = self._relied_on(nodes), []
        if form.nodes is None:
            return None
        for position in range(max(form.nodes, 1)):
            one = Computed(NTH, (nodes, float(position)))
            cases.append(self._comparison(comparison, *(one if side is nodes else side for side in sides)))
        exists = self._exists(nodes, None) if form.nodes else True
        if exists is None or None in cases:
            return None
        return joined("and", [exists, joined("or", [case for case in cases if case is not None])])

    def _exists(self, nodes: Known, test: Known) -> Truth | None:
        self._tests[spot_of(nodes)].update(["exists"] * bool(test))
        shape = self.shape(spot_of(nodes))
        if self._relied_on(nodes).is_single or (shape and shape.least):
            return True
        return self.ask(Computed("boolean", (nodes,)))

    def _relied_on(self, known: Known) -> Form:
        spot = spot_of(known)
        return self.relied.setdefault(spot, self._form(spot))

    def _form(self, spot: Datum) -> Form:
        shape, tests = self.shape(spot), self._tests[spot]
        is_single = (
            spot in self._single or not selects_nodes(spot.path) or bool(shape and shape.least == shape.most == 1)
        )
        is_varying = any(isinstance(test, tuple) and not isinstance(test[1], Atom) for test in tests)
        is_plain = len(tests) < 2 and not (is_varying or _ENDLESS in tests)
        nodes: int | None = 0 if is_single or is_plain else max(len(tests - {"exists"}), 1)
        if nodes and (selects_one_at_most(spot.path) or (shape and shape.most == 1)):
            nodes = 1
        elif nodes and (nodes > MOST_NODES or _ENDLESS in tests):
            nodes = None
        return Form(spot not in self.irregular, is_single, nodes, spot in self.numbers and not selects_nodes(spot.path))

    def _sort(self, question: Computed) -> Sort:
        shape = self.shape(spot_of(question)) if question.function == "number" else None
        if question.function in ("count", "string-length") or (shape and shape.sort == "int"):
            return Sort.INT
        return _SORTS[type_of(question) or bool]


def literal(value: Atom) -> Literal | None:
    """A double becomes its shortest decimal, which keeps the order of all doubles."""
    if not isinstance(value, float):
        return Literal(value, _SORTS[type(value)])
    if not math.isfinite(value):
        return None
    return Literal(int(value), Sort.INT) if value.is_integer() else Literal(Fraction(string(value)), Sort.REAL)


def spot_of(known: Known) -> Datum:
    """The first place that it reads, in whichever instance of its message."""
    datum = next(data_in(known))
    return Datum(datum.message, datum.path) if datum.message else datum


def _timeless(known: Known) -> Known:
    """The same whether or not later messages have passed."""
    return changed((((), known),), lambda datum: datum._replace(latest=True))[0][1]


def _about_latest(known: Known) -> Known:
    if isinstance(known, Computed):
        return Computed(known.function, tuple(map(_about_latest, known.operands)))
    return spot_of(known) if isinstance(known, Datum) else known


def _shapes(parts: w.Parts, path: Path) -> Iterator[Shape]:
    for outer, (variable, _) in parts:
        if (
            variable.declaration
            and is_within(path, outer)
            and (shape := variable.declaration.shape(path[len(outer) :]))
        ):
            yield shape
