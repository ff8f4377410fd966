"""Completed scopes, which are compensated one at a time, the latest first (WS-BPEL 2.0, section 12.4).

A loop can complete a scope without end, so all but its last few completions are folded into one. Compensation that
comes to that one is not explored, unless nothing depends on how many it stands for.
"""

from collections.abc import Iterator
from functools import cache

from verify.model.approximation import Gap
from verify.notations.bpel.semantics.control import Context
from verify.notations.bpel.semantics.races import used_by
from verify.notations.bpel.semantics.replicas import Replicas
from verify.notations.bpel.semantics.steps import Partners, Step
from verify.notations.bpel.semantics.store import Store, read
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import Completed, InScope, Phase, Replica, Undoing, isolating
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Variable, places


class Compensation(Replicas):
    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners, bound: int) -> None:
        super().__init__(workflow, symbols, partners, bound)
        self._repeats_unnoticed = cache(self._is_quiet)
        self.rules |= {w.Compensate: self._compensate, Undoing: self._undoing}

    def completion(self, term: InScope, store: Store) -> Completed | None:
        """What is kept of a scope that completes, if there is anything to compensate."""
        node = term.node
        if not term.completed and node.compensation.tag == w.DEFAULT:
            return None
        owned = self._snapshot_of(node)
        snapshot = [(key, known) for key, known in store.items() if isinstance(key, Variable) and key.bit & owned]
        snapshot.sort(key=lambda item: item[0].bit)
        return Completed(node, tuple(snapshot), term.completed, self._most_kept(node, store))

    def added(self, completed: tuple[Completed, ...], new: Completed) -> tuple[Completed, ...]:
        same = [index for index, old in enumerate(completed) if old.scope is new.scope and not old.folded]
        if len(same) < new.most or new.scope not in self.counters.repeated:
            return (*completed, new)
        first, last = next(index for index, old in enumerate(completed) if old.scope is new.scope), same[0] + 1
        folded = [old._replace(snapshot=(), folded=True) for old in completed[first:last]]
        # Of like ones the latest stays, since it is the first to be compensated.
        before = [old for old in completed[:first] if old not in folded]
        return (*before, *reversed(dict.fromkeys(reversed(folded))), *completed[last:], new)

    def _most_kept(self, node: w.Scope, store: Store) -> int:
        """A scope that runs in each round of a loop that counts is kept for as many rounds as the counter is."""
        loop = next((a for a in w.ancestors(node, self.facts.parents) if not isinstance(a, w.Sequence)), None)
        tested = places(loop.condition.tree) if isinstance(loop, w.Loop) else []
        if not all(type(read(store, place)) is float for place in tested):
            return self.bound
        return max([self.bound, *(self.counters.ceilings.get(place.variable, 0) for place in tested)])

    def _snapshot_of(self, node: w.Scope) -> int:
        """Its variables that compensation reads. The counter of a forEach belongs to the scope within it."""
        parent = self.facts.parents.get(node)
        owned = parent.owned if isinstance(parent, w.ForEach | w.Handler) else node.owned
        return self.facts.snapshots.get(node, 0) & owned

    def _compensate(self, node: w.Compensate, store: Store, context: Context) -> Iterator[Step]:
        chosen = tuple(one for one in context.completed if node.target in (None, one.scope.name))
        yield Step(node, Undoing(node, chosen) if chosen else None, not chosen, True, undoes=chosen)

    def _undoing(self, term: Undoing, store: Store, context: Context) -> Iterator[Step]:
        node, left, inner = term
        if inner is not None:
            for step in self.steps(inner, store, context):
                if not step.fault and left:
                    step.term = Undoing(node, left, step.term)
                yield step
            return
        scope, snapshot, inside, most, folded = left[-1]
        if folded and not self._repeats_unnoticed(scope):
            remedy = "If the loop has only so many rounds, a higher --bound keeps them all."
            cut = Gap(f"more than {most} rounds of this scope can be compensated", scope.at, remedy)
            yield Step(scope, term, note="compensates earlier rounds", cut=cut)
            return
        handler = isolating(InScope(scope, Phase.HANDLING, scope.compensation, inside))
        if owned := self._snapshot_of(scope):
            handler = Replica(owned, snapshot, handler)
        yield Step(
            node,
            Undoing(node, left[:-1], handler),
            at=scope.at,
            note=f"compensates {scope.name}".strip() + ", once for all its earlier rounds" * folded,
        )

    def _is_quiet(self, node: w.Scope) -> bool:
        """Whether compensating it twice can only end as once does: no tested variable is used, and nothing is seen."""
        return not any(
            any(used_by(a, self.facts)) or a in self.watched or (isinstance(a, w.Messaging) and self.is_seen(a))
            for scope in w.walk(node)
            if isinstance(scope, w.Scope)
            for a in w.walk(scope.compensation)
        )
