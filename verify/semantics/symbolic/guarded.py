"""A system with guards as a behaviour: its abstraction, whose runs are given values before they are shown."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from verify.data.evaluation import as_json
from verify.data.predicates import LATEST, LOCAL, Slot, Variable
from verify.data.syntax import write
from verify.graphs.product import JointStep, Letter, Network, Port, Product, Rule
from verify.model.approximation import Gap, Imprecise
from verify.model.automaton import Firing
from verify.model.errors import InternalError, LimitReached
from verify.model.guards import OWN, Literal, Sort, Value, opaque_names
from verify.model.lts import LTS, Flags, Ints
from verify.model.masks import bits, union
from verify.model.steps import State, Step
from verify.model.verdict import Remark
from verify.semantics.communication.behaviour import Evidence
from verify.semantics.communication.confirmation import confirmed, outside_help
from verify.semantics.communication.idle import never_firing, unfired
from verify.semantics.communication.replay import Instance, Replay, Taken
from verify.semantics.communication.wiring import PartyBehaviour, Underlying
from verify.semantics.symbolic.abstraction import Abstraction, Edge
from verify.semantics.symbolic.control import BLOCKED
from verify.semantics.symbolic.values import Valuation

_UNROLLINGS = ((0, 1), (1, 1), (2, 2), (3, 6))
"""How often a loop is run before, and then until, its values repeat."""


class Guarded(PartyBehaviour):
    """One component, with a label for each effect and each thing that it tells, and another if it is blocked."""

    def __init__(self, abstraction: Abstraction) -> None:
        self.abstraction, self.control, self.wiring = abstraction, abstraction.control, abstraction.control.wiring
        wiring, edges = self.wiring, abstraction.edges
        self.name, self.names, self.parties = wiring.name, wiring.names, wiring.parties
        self.assumptions, self.endless, self.exact = wiring.assumptions, wiring.endless, abstraction.exact
        self.is_sketch = not abstraction.relevance.settles_steps
        self.owners, self.agents = wiring.owners, wiring.agents
        self.roots = [[root] for root in range(abstraction.roots)]
        self.configurations = np.array([configuration for configuration, _ in abstraction.states], np.int32)
        kinds: dict[tuple[int, tuple[bool, ...], bool], int] = {(0, (), False): 0}
        labels = [kinds.setdefault((e.effect.action, e.told, e.target == BLOCKED), len(kinds)) for e in edges]
        self.actions = [action for action, _, _ in kinds]
        """The wiring's action behind each link."""
        self.links = [replace(wiring.links[action], told=told) for action, told, _ in kinds]
        names = [wiring.network.actions[action] for action in self.actions]
        graph = (np.array(c, np.int32) for c in (abstraction.offsets, labels, [max(e.target, 0) for e in edges]))
        rules = [Rule(n, Port(0, n), push=Letter(0, 0) if full else None) for (_, _, full), n in kinds.items() if n]
        halts = self.control.product.halted()[self.configurations]
        self.network = Network([LTS(next(graph), next(graph), next(graph), names)], rules, names, [0], [halts])
        self.final = [wiring.is_final(self.control.product, self.configurations)]

    @property
    def has_all_links(self) -> bool:
        return super().has_all_links and not any(rule.push for rule in self.network.rules)

    def state(self, product: Product, number: int) -> State:
        return self.wiring.state(self.control.product, int(self.configurations[product.vector(number)[0]]))

    def step(self, move: JointStep) -> Step:
        return self.wiring.step(self._without_data(move.parts[0][1]))

    def states_of(self, party: int) -> Sequence[str]:
        return self.wiring.states_of(party)

    def located(self, party: int, state: str) -> tuple[int, Flags]:
        return 0, self.wiring.located(party, state)[1][self.control.product.local(party, self.configurations)]

    def underlying(self, product: Product) -> Underlying:
        return Underlying(self.wiring, self.control.product, self.configurations[product.local(0)], self.actions)

    def is_quiet(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        return self.wiring.is_quiet(self.control.product, self.configurations[product.local(0, states)])

    def has_crashed(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        return self.wiring.has_crashed(self.control.product, self.configurations[product.local(0, states)])

    def is_over(self, product: Product, states: Ints | slice = slice(None)) -> Flags:
        return self.wiring.is_over(self.control.product, self.configurations[product.local(0, states)])

    def dropped(self, product: Product, states: Ints | slice = slice(None)) -> list[Gap]:
        own = self.configurations[product.local(0, states)]
        halted, blocked = (own[np.flatnonzero(flags)] for flags in (product.halted(states), product.blocked(states)))
        return self.wiring.missing(self.control.product, halted, blocked)

    @property
    def coarseness(self) -> Gap:
        table, looping = self.abstraction.table, self.control.looping()
        relating = [e for e in looping if (read := table.support(e.guard)) & table.new and read & ~table.new]
        ports = (port for effect in relating or looping for port in self.wiring.network.rules[effect.action - 1][1:3])
        steps = (self.wiring.examples[port] for port in ports if isinstance(port, Port))
        return Gap(
            "the guards on a cycle relate each message to earlier ones, and could only be approximated",
            next((step.at for step in steps if step.expressions), None),
            "Bound the loop, or ask about control flow alone with --ignore-guards.",
        )

    def presumed(self, product: Product) -> Flags:
        unsure = self._uninterpreted()
        return np.array([bool(case.known & unsure) for _, case in self.abstraction.states])[product.local(0)]

    def doubts_on_reaching(self, product: Product, goals: Flags) -> list[Gap]:
        """The system chooses the values that it or the environment makes, if the abstraction follows them exactly."""
        if not self.control.cyclic or (self.exact and not self.has_added_steps):
            return []
        lts = self.network.components[0]
        reached = np.zeros(lts.states, np.bool_)
        reached[product.local(0)] = goals
        gaps = self._doubts(lts, reached, self._moves_of_edges())
        return gaps if self.exact or not gaps else [self.coarseness, *gaps]

    def moves(self, product: Product) -> Ints:
        lts = product.lts()
        edges = [product.move(source, t).parts[0][1] for t, source in enumerate(lts.sources().tolist())]
        return self._moves_of_edges()[np.array(edges, np.int32)]

    def _moves_of_edges(self) -> Ints:
        abstraction, lts, unsure = self.abstraction, self.network.components[0], self._uninterpreted()
        moves: dict[object, int] = {}
        numbers = []
        for source, edge in zip(lts.sources().tolist(), abstraction.edges, strict=True):
            chosen = abstraction.chosen(source, edge, unsure) if self.exact else None
            numbers.append(moves.setdefault((source, edge.transition, chosen), len(moves)))
        grouped = self._moves(lts, np.array(numbers, np.int64))
        if not self.is_sketch:
            return grouped
        # Some step is possible. Where none is certain, the approximation picks among them all.
        sources, edges = lts.sources(), abstraction.edges
        is_certain = np.array([abstraction.relevance.is_certain(edge.effect) for edge in edges], np.bool_)
        is_certain &= ~np.array([bool(link.added) for link in self.links])[lts.labels]
        is_open = np.isin(sources, sources[is_certain | (grouped < 0)])
        return np.where(is_certain, grouped, np.where(is_open, -1, len(edges) + sources)).astype(np.int32)

    def _uninterpreted(self) -> int:
        """The predicates on Booleans that an added step reads, wherever those are kept."""
        table, effects = self.abstraction.table, self.abstraction.effects
        read = union(table.support(effect.guard) for effect in effects.made if self.wiring.links[effect.action].added)
        names = {(v.slot.name, v.field) for v in map(table.variables.__getitem__, bits(read)) if v.sort is Sort.BOOL}
        variables = union(1 << number for number, v in enumerate(table.variables) if (v.slot.name, v.field) in names)
        return union(1 << predicate for predicate, support in enumerate(table.supports) if support & variables)

    def idle(self, product: Product) -> list[Remark]:
        effects = self.abstraction.effects
        visited = [self.visited(product, party) for party in range(len(self.parties))]
        reasons: dict[str, Taken] = {}
        for party, transition in unfired(self.wiring.components, self.wiring.system.mediators, self._fired()):
            if transition.guard and not effects.predicates.solver.satisfiable(effects.guard(party, transition)):
                why = ", since the guard can never hold"
            else:
                why = ", for any values that get there" * bool(transition.guard and transition.source in visited[party])
            reasons.setdefault(why, []).append((party, transition))
        return [remark for why in sorted(reasons, reverse=True) for remark in never_firing(reasons[why], why)]

    def _fired(self) -> list[Flags]:
        """For each party, which of its component's transitions some run takes."""
        fired = [np.zeros(component.transitions, np.bool_) for component in self.wiring.components]
        examples = {edge.transition: number for number, edge in enumerate(self.abstraction.edges)}
        sources = self.configurations[self.network.components[0].sources()]
        locals_ = [self.control.product.local(party) for party in range(len(fired))]
        ports = set[tuple[Port, int]]()
        for number in examples.values():
            edge = self.abstraction.edges[number]
            rule = self.wiring.network.rules[edge.effect.action - 1]
            for port in filter(None, (rule.first, rule.second)):
                ports.add((port, int(locals_[port.component][sources[number]])))
        for (party, label), local in ports:
            leaving = self.wiring.components[party].leaving(local)
            fired[party][leaving] |= self.wiring.components[party].labels[leaving] == label
        return fired

    def visited(self, product: Product, party: int) -> set[str]:
        return self.wiring.visited(self.control.product, party, self.configurations)

    def evidence(
        self, product: Product, root: int, path: Sequence[int], loop: int | None = None, *, stuck: bool = False
    ) -> Evidence:
        run, lts = super().evidence(product, root, path, loop).run, product.lts()
        numbers = [product.move(lts.source(transition), transition).parts[0][1] for transition in path]
        order, valuation, loop, repeats = self._valued(root, numbers, loop)
        replay = Replay(self.wiring.system, guarded=not valuation.approximate)
        self._seed(replay, valuation)
        steps, firings, conditions = [], [], dict[str, Value]()
        for position, index in enumerate(order):
            taken = self.wiring.taken(self._without_data(numbers[index]))
            made = self.abstraction.edges[numbers[index]].effect.made
            new = self._instance(valuation, position, made) if made else {}
            decided = self._conditions(valuation, position, [t for t in taken if t[1].guard])
            replay.take(
                taken, new, partial(self._opaque, valuation, position), partial(self._own, valuation, position + 1)
            )
            conditions |= decided
            steps.append(replace(run.steps[index], values={**new, **decided}))
            firings.append([Firing(self.parties[p], t, {**replay.last(p, t), **decided}) for p, t in taken])
        ending = replay.ending(len(order), loop, stuck=stuck)
        for position, other in confirmed(self.wiring.system, firings, ending, loop).items():
            steps[position] = replace(steps[position], values=other)
            if (event := steps[position].event) and event.message in replay.values:
                replay.values[event.message] = other
        texts = {name: c.text for p in replay.parties for name, c in p.vocabulary.conditions.items() if c.text}
        steps = [with_values(step, texts) for step in steps]
        offered = [(p, t) for p, party in enumerate(replay.parties) for t in party.leaving.get(replay.states[p], ())]
        standing: tuple[Remark, ...] = ()
        if loop is None or loop == len(order):
            conditions |= self._conditions(valuation, len(order), offered)
            standing = replay.standing(lambda party, t: valuation.allows(self.abstraction.effects.guard(party, t)))
        data = [Remark(f"{message}: {_spelled(instance)}") for message, instance in replay.values.items()]
        data += [Remark(_spelled(conditions, texts))] * bool(conditions)
        remarks = [Remark("The values at the end:", under=tuple(data))] * bool(data)
        remarks += [Remark("Each further round of the loop has other values.")] * (not repeats)
        values = {m: {name: as_json(value) for name, value in fields.items()} for m, fields in replay.values.items()}
        fields = {"values": values, **({"opaque": conditions} if conditions else {})}
        return Evidence(
            replace(run, steps=steps, loop=loop), standing, (*remarks, *outside_help(firings)), fields, replay.crashes()
        )

    def _valued(self, root: int, numbers: list[int], loop: int | None) -> tuple[list[int], Valuation, int | None, bool]:
        """The positions in the run to show, their values, where the loop begins, and whether its values repeat."""

        def valuation(order: list[int], faithful: int) -> Valuation:
            edges: list[Edge] = [self.abstraction.edges[numbers[index]] for index in order]
            return Valuation.along(self.abstraction, root, edges, faithful)

        whole = list(range(len(numbers)))
        endless = loop is not None and loop < len(numbers)
        for before, rounds in _UNROLLINGS[: 1 if self.exact else None] if endless else ():
            assert loop is not None
            order, start = whole[:loop] + whole[loop:] * (before + rounds), loop + before * (len(whole) - loop)
            with suppress(LimitReached):
                if (closed := valuation(order, start)).solve(start):
                    return order, closed, start, True
        if (self.exact or not endless) and (plain := valuation(whole, len(whole))).solve():
            return whole, plain, loop, not endless
        if self.exact:
            raise InternalError("Z3 finds no values for a run of an exact abstraction")
        raise Imprecise("a run was found against it for which no values were found", [self.coarseness])

    def _without_data(self, number: int) -> JointStep:
        configuration = int(self.configurations[self.network.components[0].source(number)])
        return self.control.product.move(configuration, self.abstraction.edges[number].transition)

    def _seed(self, replay: Replay, valuation: Valuation) -> None:
        """A message that a party has not seen yet has arbitrary values."""
        for party, latest in enumerate(replay.latest):
            latest |= {m: self._instance(valuation, 0, Slot(LATEST, m, party)) for m in self.abstraction.effects.read}
            latest[OWN] = self._own(valuation, 0, party)

    def _own(self, valuation: Valuation, position: int, party: int) -> Instance:
        declared = self.wiring.system.parties[party].vocabulary.locals.items()
        return {
            name: valuation.value(position, Variable(Slot(LOCAL, name, party), "", sort)) for name, sort in declared
        }

    def _instance(self, valuation: Valuation, position: int, slot: Slot) -> Instance:
        return {v.field: valuation.value(position, v) for v in self.abstraction.effects.fields(slot)}

    def _opaque(self, valuation: Valuation, position: int, party: int, name: str) -> bool:
        return bool(valuation.value(position, Variable(self.abstraction.effects.opaque_slot(party, name))))

    def _conditions(self, valuation: Valuation, position: int, taken: Taken) -> dict[str, Value]:
        return {
            name: self._opaque(valuation, position, party, name)
            for party, transition in taken
            if transition.guard
            for name in opaque_names(transition.guard, self.wiring.system.parties[party].vocabulary)
        }


def with_values(step: Step, texts: Mapping[str, str] = {}) -> Step:
    """The step, with its values in its note."""
    return replace(step, note="; ".join(filter(None, [step.note, _spelled(step.values or {}, texts)])))


def _spelled(values: Mapping[str, Value], texts: Mapping[str, str] = {}) -> str:
    """`texts` has what to call some of the names."""

    def text(value: Value) -> str:
        return write(Literal(value, Sort.INT))

    return ", ".join(f"{texts.get(name, name)} = {text(value)}" for name, value in values.items())
