"""Isolated scopes (WS-BPEL 2.0, section 12.8): their uses of shared variables are serializable.

Messages and local work interleave freely. A scope's first use of a shared variable waits for each scope that has
made its own first use, and may still make one that conflicts. So no two scopes ever wait for each other.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from verify.notations.bpel.semantics import terms as t
from verify.notations.bpel.semantics.facts import Facts
from verify.notations.bpel.semantics.races import Access, totals, used_by
from verify.notations.bpel.semantics.steps import Step
from verify.notations.bpel.syntax import workflow as w


class Isolation:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._own = {activity: used_by(activity, facts) for activity in facts.activities}
        self._within = totals(self._own, facts)
        self._scopes = [a for a in facts.activities if isinstance(a, w.Scope) and a.isolated]

    def is_contested(self, step: Step, scope: w.Scope) -> bool:
        """Whether a step within the scope can conflict with an isolated scope."""
        use = self._own[step.activity].outside(scope)
        return any(use.conflicts(self._within[other]) for other in self._scopes)

    def permitted(self, term: t.Term, steps: Iterable[Step]) -> Iterator[Step]:
        """A link that leaves an isolated scope also has no status until that scope is over."""
        running = list(_isolated_in(term))
        hidden = {link for one in running if not one.undoing for link in self.facts.outgoing.get(one.node, ())}
        claimed = reduce(or_, (self._ahead(one.inner).outside(one.node) for one in running if one.begun), Access())
        for step in steps:
            if step.claims and self._within[step.claims].conflicts(claimed):
                continue
            if not isinstance(step.activity, w.Linked) or hidden.isdisjoint(step.activity.targets):
                yield step

    def _ahead(self, term: t.Term) -> Access:
        """What may still be used."""
        later: Iterable[w.Activity] = ()
        match term:
            case w.Activity():
                return self._within[term]
            case t.InSequence():
                later = term.node.body[term.position :]
            case t.InScope():
                later = (*term.node.children[1:], *(one.scope for one in term.completed))
            case t.Undoing():
                later = (one.scope for one in term.left)
            case t.Waiting() | t.Looping() | t.Iterating():
                later = (term.node,)
        own = self._own[term.node] if isinstance(term, t.InLinks) else Access()
        return reduce(or_, map(self._ahead, (*t.parts_of(term), *later)), own)


def _isolated_in(term: t.Term) -> Iterator[t.Isolated]:
    todo = [term]
    while todo:
        if isinstance(term := todo.pop(), t.Isolated):
            yield term
        else:
            todo += t.parts_of(term)
