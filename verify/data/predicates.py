"""The variables of a system's data, and numbered predicates over them. Sets of either are bit masks."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import z3

from verify.data.solver import Solver, Term
from verify.model.guards import Sort
from verify.model.masks import bits, clusters, union

LATEST, QUEUED, NEW, OPAQUE, NEW_OPAQUE = "latest", "queued", "new", "opaque", "new opaque"
LOCAL, NEW_LOCAL = "local", "new local"
FRESH = (NEW, NEW_OPAQUE, NEW_LOCAL)
"""The kinds of slot whose values a step brings into being."""
MOST_ATOMS = 4
"""A formula with more comparisons is one predicate. Its atoms would tell far more cases apart than it does."""

_CONNECTIVES = (z3.Z3_OP_AND, z3.Z3_OP_OR, z3.Z3_OP_NOT, z3.Z3_OP_IMPLIES, z3.Z3_OP_XOR)
_CONNECTIVES_OF_BOOLEANS = (z3.Z3_OP_EQ, z3.Z3_OP_DISTINCT, z3.Z3_OP_ITE)

Decider = Callable[[int, int], bool | None]
"""From the predicates that are known and those of them that are true. None if they leave it open."""


class Slot(NamedTuple):
    """A place for one instance of the message `name`, or for the value of the opaque condition or variable `name`.

    `owner` is a party, or a queue in which `rank` instances of the message are ahead. It is -1 if there is none.
    """

    kind: str
    name: str
    owner: int = -1
    rank: int = 0


class Variable(NamedTuple):
    slot: Slot
    field: str = ""
    sort: Sort = Sort.BOOL


class Signed(NamedTuple):
    """A predicate or its negation. Predicate 0 is `true`."""

    predicate: int
    positive: bool


class Predicates:
    """`depths` counts the steps over which a predicate was derived from the guards."""

    def __init__(self) -> None:
        self.solver = Solver()
        self.variables: list[Variable] = []
        self.constants: list[Term] = []
        self.new = 0
        """The variables that a step brings into being."""
        self.terms: list[Term] = []
        self.supports: list[int] = []
        self.depths: list[int] = []
        self.opaque = 0
        """The variables that are opaque conditions."""
        self._negations: list[Term] = []
        self._constants: dict[Variable, Term] = {}
        # Z3 reuses the id of a term that was freed, so these tables keep their terms alive.
        self._supports: dict[int, tuple[int, Term]] = {}
        self._signed: dict[int, tuple[Signed, Term]] = {}
        self._by_support: dict[int, list[int]] = {}
        self._samples: dict[int, list[Any]] = {}
        self._fingerprints: dict[tuple[int, int], list[bool]] = {}
        self.signed(self.solver.true)

    def constant(self, variable: Variable) -> Term:
        if variable not in self._constants:
            bit = 1 << len(self.variables)
            term = self._constants[variable] = self.solver.constant(repr(variable), variable.sort)
            self._supports[term.get_id()] = (bit, term)
            self.new |= bit * (variable.slot.kind in FRESH)
            self.opaque |= bit * (variable.slot.kind == OPAQUE)
            self.variables.append(variable)
            self.constants.append(term)
        return self._constants[variable]

    def support(self, term: Term) -> int:
        """The variables in the term."""
        key = term.get_id()
        if key not in self._supports:
            self._supports[key] = (union(map(self.support, term.children())), term)
        return self._supports[key][0]

    def signed(self, term: Term, depth: int = 0, *, derived: bool = False) -> Signed:
        """The term as a predicate. A `derived` one is first compared with the others, or cycles would never end."""
        term, positive = z3.simplify(term), True
        if z3.is_false(term) or z3.is_not(term):
            term, positive = z3.simplify(z3.Not(term)), False
        if term.get_id() not in self._signed:
            self._signed[term.get_id()] = ((derived and self._equal(term)) or self._added(term, depth), term)
        known = self._signed[term.get_id()][0]
        self.depths[known.predicate] = min(self.depths[known.predicate], depth)
        return Signed(known.predicate, known.positive == positive)

    def atoms(self, term: Term, depth: int = 0, *, derived: bool = False) -> int:
        """The comparisons of which the term is a Boolean combination, as predicates."""
        return union(1 << self.signed(atom, depth, derived=derived).predicate for atom in _leaves(term)) & ~1

    def deciding(self, term: Term, depth: int = 0, *, derived: bool = False) -> int:
        """Predicates that settle the term, and do not tell many more cases apart than that takes.

        A `derived` formula only grows as more is derived from it, so it is kept whole only if its parts are unrelated.
        """
        leaves = _leaves(term)
        if len(clusters(list(map(self.support, leaves)))) > MOST_ATOMS if derived else self._is_large(leaves):
            return 1 << self.signed(term, depth, derived=derived).predicate & ~1
        return self.atoms(term, depth, derived=derived)

    def decider(self, term: Term) -> Decider:
        """The term's value in a case, by its connectives alone. That spares the solver most guards on old values."""
        is_whole = not self.support(term) & self.new and self._is_large(_leaves(term))
        if z3.is_not(term) and not is_whole:
            inner = self.decider(term.arg(0))
            return lambda known, true: None if (value := inner(known, true)) is None else not value
        if (z3.is_and(term) or z3.is_or(term)) and not is_whole:
            parts, decisive = [self.decider(part) for part in term.children()], z3.is_or(term)

            def joined(known: int, true: int) -> bool | None:
                values = {part(known, true) for part in parts}
                return decisive if decisive in values else None if None in values else not decisive

            return joined
        if _is_connective(term) and not is_whole:
            return lambda *_: None
        number, positive = self.signed(term)
        bit = 1 << number
        return lambda known, true: bool((true | 1) & bit) == positive if (known | 1) & bit else None

    def factored(self, term: Term) -> tuple[Term, list[Term]]:
        """The same formula with its parts on old values gathered into as few as its connectives allow; and those."""
        if not self.support(term) & self.new:
            return term, [term]
        if z3.is_not(term):
            inner, parts = self.factored(term.arg(0))
            return z3.Not(inner), parts
        if not (z3.is_and(term) or z3.is_or(term)):
            return term, [leaf for leaf in _leaves(term) if not self.support(leaf) & self.new]
        join, children = self.solver.all if z3.is_and(term) else self.solver.any, term.children()
        old = [child for child in children if not self.support(child) & self.new]
        pieces = [self.factored(child) for child in children if self.support(child) & self.new]
        pieces += [self.factored(join(old) if old[1:] else old[0])] if old else []
        return join(piece for piece, _ in pieces), [part for _, parts in pieces for part in parts]

    def size(self, predicates: Iterable[int]) -> int:
        """How many different comparisons they have."""
        return len(_leaves(self.solver.all(self.terms[p] for p in predicates)))

    def reach(self, predicates: int) -> int:
        """The variables in these predicates."""
        return union(self.supports[p] for p in bits(predicates))

    def cube(self, known: int, true: int) -> list[Term]:
        """What it means that, of the `known` predicates, just these are `true`."""
        return [self.terms[p] if true >> p & 1 else self._negations[p] for p in bits(known)]

    def around(self, variables: int, among: int) -> int:
        """The predicates `among` these that bear on the variables, directly or through each other."""
        found = 0
        while more := [p for p in bits(among & ~found) if self.supports[p] & variables]:
            found |= union(1 << p for p in more)
            variables |= union(self.supports[p] for p in more)
        return found

    def _is_large(self, leaves: list[Term]) -> bool:
        """Comparisons of values with each other have many more cases than as many with constants do."""
        return len(leaves) > MOST_ATOMS or (
            len(leaves) > 2 and all(self.support(one).bit_count() > 1 for one in leaves)
        )

    def _equal(self, term: Term) -> Signed | None:
        """Values that tell two predicates apart are kept, and spare the solver most later questions."""
        support = self.support(term)
        samples = self._samples.setdefault(support, [self.solver.model()])
        own = _fingerprint(term, samples, [])
        for number in [0, *self._by_support.get(support, ())]:
            other = self.terms[number]
            theirs = _fingerprint(other, samples, self._fingerprints.setdefault((number, support), []))
            if len({a == b for a, b in zip(_fingerprint(term, samples, own), theirs, strict=True)}) == 1:
                positive = own[0] == theirs[0]
                if (sample := self.solver.model((term == other) != positive)) is None:
                    return Signed(number, positive)
                samples.append(sample)
        return None

    def _added(self, term: Term, depth: int) -> Signed:
        number, support = len(self.terms), self.support(term)
        self._by_support.setdefault(support, []).append(number)
        self.terms.append(term)
        self._negations.append(z3.Not(term))
        self.supports.append(support)
        self.depths.append(depth)
        return Signed(number, True)


def _fingerprint(term: Term, samples: list[Any], known: list[bool]) -> list[bool]:
    """The term's value on each sample. `known` has the first ones, and is extended."""
    known += [z3.is_true(sample.eval(term, True)) for sample in samples[len(known) :]]
    return known


def _leaves(term: Term) -> list[Term]:
    leaves, pending, seen = [], [term], set()
    while pending:
        part = pending.pop()
        if part.get_id() not in seen:
            seen.add(part.get_id())
            if _is_connective(part):
                pending += part.children()
            else:
                leaves.append(part)
    return leaves


def _is_connective(term: Term) -> bool:
    if not z3.is_app(term):
        return False
    kind = term.decl().kind()
    return kind in _CONNECTIVES or (kind in _CONNECTIVES_OF_BOOLEANS and z3.is_bool(term.arg(1)))
