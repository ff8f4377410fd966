"""What may make a formula hold for nothing: a premise or an atom that is never true, and idle transitions."""

from collections.abc import Iterator

from verify.graphs.product import Product
from verify.logics.ltl.formula import FINAL, Atom, Compound, Does, Formula, IsIn, atoms, subformulas
from verify.model.verdict import Remark
from verify.semantics.atoms import Atoms
from verify.semantics.communication.behaviour import Behaviour, is_cut

_MOST_STATES = 200_000
"""A caveat is worth a search of its own only up to this size."""
_PIECE = 1 << 16
"""States are looked at a piece at a time, so that a caveat adds nothing to the peak of memory."""


def caveats(
    behaviour: Behaviour, formula: Formula, meaning: Atoms, product: Product | None, max_states: int
) -> Iterator[Remark]:
    """`product` has followed every run, if it is given."""
    if product is None:
        product = behaviour.product(tree=True).explore_to(min(max_states, _MOST_STATES))
        if not product.complete or is_cut(product).any():
            return
    implications = [part for part in subformulas(formula) if isinstance(part, Compound) and part.operator == "->"]
    premises = {atom for implication in implications for atom in atoms(implication.operands[0])}
    for atom in meaning.tests:
        if not _occurs(atom, meaning, product):
            assert atom.at
            spelled = atom.at.text[atom.at.column - 1 :][: atom.at.length]
            hollow = " It is in a premise, so the formula may hold for that reason alone." * (atom in premises)
            yield Remark(f"'{spelled}' is never true in any run.{hollow}")
    yield from behaviour.idle(product)


def _occurs(atom: Atom, meaning: Atoms, product: Product) -> bool:
    behaviour = meaning.behaviour
    if isinstance(atom, Does):
        return bool((product.happened() & meaning.flags(meaning.tests[atom].actions)).any())
    pieces = (slice(start, start + _PIECE) for start in range(0, product.states, _PIECE))
    if isinstance(atom, IsIn):
        component, inside = behaviour.located(behaviour.owners.index(atom.party), atom.state)
        return any(inside[product.local(component, piece)].any() for piece in pieces)
    if atom.quality == FINAL:
        return any(behaviour.is_final(product, piece).any() for piece in pieces)
    return any(behaviour.deadlock(product, piece) is not None for piece in pieces)
