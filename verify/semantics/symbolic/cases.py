"""Tells apart the steps of a system with guards that differ only in the case of the data that they lead to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import z3

from verify.data.solver import Term
from verify.data.syntax import write
from verify.model.guards import Literal, Sort
from verify.model.masks import bits, union
from verify.model.steps import Step
from verify.semantics.communication.behaviour import Described
from verify.semantics.symbolic.guarded import Guarded


@dataclass(frozen=True)
class Exemplified(Described):
    """Such a step's note gives values that lead its way, as in `say Order.amount is 100`."""

    behaviour: Guarded
    _examples: dict[int, str] = field(default_factory=dict)

    def step(self, source: int, transition: int) -> Step:
        step = super().step(source, transition)
        if transition not in self._examples:
            is_first = source >= self.product.states
            self._examples[transition] = self._of_root(transition) if is_first else self._of_edge(source, transition)
        return replace(step, note="; ".join(filter(None, [step.note, self._examples[transition]])))

    def _of_root(self, transition: int) -> str:
        abstraction = self.behaviour.abstraction
        cases = [case for _, case in abstraction.states[: abstraction.roots]]
        own = cases[transition - self.product.transitions]
        differing = union(case.true ^ own.true for case in cases)
        return self._example(abstraction.table.cube(*own), abstraction.table.cube(differing, own.true))

    def _of_edge(self, source: int, transition: int) -> str:
        abstraction, state = self.behaviour.abstraction, self.product.vector(source)[0]
        table, edge = abstraction.table, abstraction.edges[self.product.move(source, transition).parts[0][1]]
        siblings = abstraction.edges[abstraction.offsets[state] : abstraction.offsets[state + 1]]
        own, *twins = (abstraction.states[e.target][1] for e in (edge, *siblings) if e.transition == edge.transition)
        claims = []
        for predicate in bits(union(case.true ^ own.true for case in twins)):
            image = abstraction.effects.image(edge.effect, predicate)
            term = table.terms[image.predicate]
            claims.append(term if image.positive == bool(own.true >> predicate & 1) else z3.Not(term))
        return self._example([edge.effect.guard, *table.cube(*abstraction.states[state][1])], claims)

    def _example(self, given: Sequence[Term], claims: Sequence[Term]) -> str:
        table = self.behaviour.abstraction.table
        if not claims or (model := table.solver.model(*given, *claims)) is None:
            return ""
        said = []
        for number in bits(union(map(table.support, claims))):
            slot, name, sort = table.variables[number]
            value = write(Literal(table.solver.value(model, table.constants[number], sort), Sort.INT))
            said.append(f"{slot.name}{'.' * bool(name)}{name} is {value}")
        return f"say {' and '.join(dict.fromkeys(said))}"
