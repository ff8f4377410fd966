"""The way back from the state space of a CCS process to its terms, parts and channels."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from verify.graphs.search import multimap
from verify.model.errors import InputError
from verify.model.lts import SILENT, Ints
from verify.model.parts import Composed
from verify.model.steps import State, Step
from verify.notations.ccs.program import Program
from verify.notations.ccs.rules import running_terms
from verify.notations.ccs.shapes import Shape


@dataclass(frozen=True)
class Shapes(Composed):
    """The shapes' states stand end to end. `kept` lists those of each that are there, unless all are."""

    program: Program
    is_merged: bool
    shapes: Sequence[Shape]
    first_state: Sequence[int]
    kept: Sequence[Ints | None]
    first_transition: Sequence[int]

    def state(self, number: int) -> State:
        index, local = self._locate(number)
        return self.shapes[index].state_at(self.shapes[index].product.vector(local))

    def step(self, source: int, transition: int) -> Step:
        index, local = self._locate(source)
        move = self.shapes[index].product.move(local, transition - self.first_transition[index])
        return self.shapes[index].step_by(move.rule, move.parts)

    @property
    def is_fixed(self) -> bool:
        return not self.shapes[0].has_exits

    @property
    def part_names(self) -> Sequence[str]:
        """Parts of one name are numbered from the left, as `Cell#1` and `Cell#2`."""
        main = self.program.main
        if not self.is_fixed:
            raise InputError(f"Part@State needs fixed parts, but {main.name} starts new ones as it runs")
        if self.is_merged:
            raise InputError("Part@State cannot be used with --final, which makes equal definitions one state")
        names = [name or "Part" for name in self.shapes[0].automata[0].rules.part_names(main.body, main.name)]
        total, seen = Counter(names), Counter[str]()
        for index, name in enumerate(names):
            seen[name] += 1
            names[index] += f"#{seen[name]}" * (total[name] > 1)
        return names

    def states_of(self, part: int) -> Mapping[str, Ints]:
        automaton = self.shapes[0].automata[part]
        terms: dict[str, set[int]] = {}
        for definition in self.program.reached:
            if definition.family != "" and (term := automaton.rules.sequential_term(definition)) is not None:
                for name in {definition.name, definition.family or definition.name}:
                    terms.setdefault(name, set()).add(term)
        states = multimap((t, n) for n, process in enumerate(automaton.processes) for t in running_terms(process))
        found = {name: [state for term in own for state in states.get(term, ())] for name, own in terms.items()}
        return {name: np.array(own, np.int32) for name, own in found.items() if own}

    def local_states(self, part: int) -> Ints:
        return self.shapes[0].product.local(part)

    def channels(self) -> tuple[Ints, Sequence[frozenset[str]]]:
        handshakes, numbers = self.program.specification.handshakes, dict[tuple[str, bool], int]()
        columns = []
        for shape in self.shapes:
            lts, rules = shape.product.lts(), shape.network.rules
            by_rule = [
                (shape.network.actions[rule.action], False) if rule.action != SILENT else (channel, True)
                for rule, channel in zip(rules, shape.channels, strict=True)
            ]
            column = np.array([numbers.setdefault(key, len(numbers)) for key in by_rule], np.int32)[lts.labels]
            # A part that has parts of its own makes their handshakes by itself.
            nesting = {a for a in set(shape.automata) if any(step.channel for step in a.derivatives)}
            inner = [r.first.label == SILENT and shape.automata[r.first.component] in nesting for r in rules]
            for transition in np.flatnonzero(np.array(inner, np.bool_)[lts.labels]).tolist():
                move = shape.product.move(lts.source(transition), transition)
                column[transition] = numbers.setdefault((shape.step_by(move.rule, move.parts).note, True), len(numbers))
            columns.append(column)
        names = [
            handshakes.spellings(name) | handshakes.spellings(handshakes.partner(name) if is_joint else name)
            for name, is_joint in numbers
        ]
        return np.concatenate(columns), [own - {"", "'"} for own in names]

    def _locate(self, number: int) -> tuple[int, int]:
        index = bisect_right(self.first_state, number) - 1
        kept = self.kept[index]
        return index, number if kept is None else int(kept[number - self.first_state[index]])
