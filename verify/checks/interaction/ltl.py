"""Does every maximal run satisfy a formula of LTL? A run that ends repeats its last configuration, with no action.

The explorer runs the automaton of the violations beside the system, breadth first. Besides its tree it keeps only
transitions that could be on an accepting loop, and these are searched each time that they have grown fourfold.
With `fair`, a loop counts only if each party moves in it or is at some point unable to. A party that only a
full queue holds back is able to.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from verify.checks.interaction.runs import (
    failure,
    recurring,
    roundabout,
    run_to,
    second_opinion,
    undecided,
)
from verify.checks.interaction.vacuity import caveats
from verify.graphs.paths import loop_at, within
from verify.kernels.graph import breadth_first, components, path_to
from verify.logics.ltl.buchi import Automaton, violations
from verify.logics.ltl.fairness import fair_parts
from verify.logics.ltl.formula import Formula
from verify.logics.ltl.lasso import truth
from verify.logics.ltl.stuttering import is_stutter_invariant
from verify.model.errors import InternalError, LimitReached
from verify.model.lts import LTS, Flags, among
from verify.model.masks import union
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Remark, Verdict
from verify.semantics.atoms import Atoms
from verify.semantics.communication.behaviour import Behaviour, configuration
from verify.semantics.communication.stubborn_sets import directed, is_large, reduced

_GROWTH = 4
_BEAM = 128
_MOST_FAIR = 63
_MOST_ONWARD = 50_000
"""Up to so many states, a search that has already found the formula broken goes on for a loop to show."""


def check(behaviour: Behaviour, formula: Formula, max_states: int, *, reduce: bool, fair: bool = False) -> Verdict:
    if fair and len(behaviour.agents) > _MOST_FAIR:
        raise LimitReached(f"--fair can tell at most {_MOST_FAIR} parties apart.")
    atoms = Atoms(behaviour, formula)
    behaviour = atoms.behaviour
    search = partial(_Search, formula, atoms, violations(formula, atoms), fair)
    if not (reduce and is_large(behaviour)):
        return search(behaviour).verdict(max_states)
    view = reduced(behaviour, atoms.visible()) if _allows_reduction(behaviour, formula, fair) else behaviour
    whole, look = search(view), min(max_states, tuning().loop_search)
    found = whole.fault(look)
    deep = None if found or whole.product.complete else search(view).dive(look)
    verdict = found or deep or whole.verdict(max_states)
    if verdict.outcome is Outcome.HOLDS or view is behaviour:
        return roundabout(deep) if deep else verdict
    if whole.has_bad_beginning:
        return second_opinion(verdict, lambda: search(directed(behaviour, atoms.visible())).fault(max_states))
    del whole  # The second search may need all the memory.
    return second_opinion(verdict, lambda: search(behaviour).fault(look if verdict.witness else max_states))


def _allows_reduction(behaviour: Behaviour, formula: Formula, fair: bool) -> bool:
    """With queues a party that can move stays able to, so a fair run is fair in any order. By rendezvous it is not."""
    network = behaviour.network
    if fair and any(rule.second or not behaviour.links[rule.action].movers for rule in network.rules):
        return False
    goes_on = any(final[part.sources()].any() for final, part in zip(behaviour.final, network.components, strict=True))
    return is_stutter_invariant(formula, final_is_last=not goes_on)


class _Search:
    def __init__(self, formula: Formula, atoms: Atoms, automaton: Automaton, fair: bool, behaviour: Behaviour) -> None:
        self.formula, self.atoms, self.automaton, self.fair, self.behaviour = formula, atoms, automaton, fair, behaviour
        self.product = behaviour.product(tree=True, monitor=automaton.monitor)
        self.actions, self.has_bad_beginning = len(behaviour.links), False

    def fault(self, max_states: int) -> Verdict | None:
        product, due = self.product, 0
        for states in product.slices(max_states):
            verdict = self.bad_beginning(states, max_states)
            if not verdict and (product.transitions >= due or product.complete or product.states > max_states):
                verdict, due = self.bad_loop(), _GROWTH * product.transitions
            if verdict:
                return verdict
        return None

    def dive(self, max_states: int) -> Verdict | None:
        """A deep loop, found along a few runs. A bad beginning is left to the search that finds a shortest."""
        self.product.narrow(_BEAM)
        found = self.fault(max_states)
        return None if self.has_bad_beginning else found

    def verdict(self, max_states: int) -> Verdict:
        if found := self.fault(max_states):
            return found
        behaviour, product = self.behaviour, self.product
        seen = product if self.automaton.watchful else None
        return undecided(behaviour, product, max_states, "no run was found that breaks the formula") or Verdict(
            Outcome.HOLDS,
            f"every {'fair ' * self.fair}run of {behaviour.name} satisfies the formula.",
            caveats=tuple(caveats(behaviour, self.formula, self.atoms, seen, max_states)),
        )

    def bad_beginning(self, expanded: slice, max_states: int) -> Verdict | None:
        """A run after which the formula is broken whatever follows. Every run can go on fairly."""
        if self.automaton.satisfied is None:
            return None
        found = np.flatnonzero(self.product.watcher(slice(expanded.start, None)) == self.automaton.satisfied)
        if not len(found):
            return None
        self.has_bad_beginning = True
        lts, broken = self.product.lts(), expanded.start + int(found[0])
        root, path = run_to(self.behaviour, lts, broken)
        if path and lts.labels[path[-1]] % self.actions == 0:
            return self._failure(lts, root, path, len(path) - 1)
        self._confirm(lts, root, path, None)
        needed = len(path) - bool(path and self.automaton.monitor.allows[lts.labels[path[-1]] // self.actions].all())
        with suppress(LimitReached):
            if onward := self._onward(broken, min(max_states, _MOST_ONWARD)):
                stem, loop = onward
                return self._failure(self.product.lts(), root, [*path, *stem, *loop], len(path) + len(stem), needed)
        evidence = self.behaviour.evidence(self.product, root, path[:needed])
        return failure(self._summary(), "prefix", evidence, _settled(needed))

    def _onward(self, state: int, most: int) -> tuple[list[int], list[int]] | None:
        """A way from the state to an accepting loop, and that loop."""
        if self.product.states > most:
            return None
        for _ in chain([None], self.product.slices(most)):
            lts = self.product.lts()
            entries, inside, marks = self._accepting(lts)
            order, via = breadth_first(lts.offsets, lts.targets, [state])
            if entries[order].any():
                entry = int(order[entries[order].argmax()])
                return path_to(lts.offsets, via, entry).tolist(), loop_at(lts, entry, inside, marks)
        return None

    def bad_loop(self) -> Verdict | None:
        targets, kept = self.automaton.monitor.edges.T[:2]
        if not kept[targets != self.automaton.satisfied].any():
            return None
        lts = self.product.lts()
        entries, inside, marks = self._accepting(lts)
        if not entries.any():
            return None
        entry = int(entries.argmax())
        root, stem = run_to(self.behaviour, lts, entry)
        return self._failure(lts, root, [*stem, *loop_at(lts, entry, inside, marks)], len(stem))

    def _accepting(self, lts: LTS) -> tuple[Flags, Flags, list[Flags]]:
        """The states on accepting loops, the transitions on any loop, and the marks."""
        component, accepting = components(lts.offsets, lts.targets)
        if not accepting.any():
            return np.zeros(lts.states, np.bool_), np.zeros(lts.transitions, np.bool_), []
        inside, premises = within(lts, component, accepting), list[Flags]()
        if self.automaton.premises:
            holds = cache(
                partial(self.atoms.along, product=self.product, states=lts.sources(), actions=lts.labels % self.actions)
            )
            inside, premises = fair_parts(lts, self.automaton.premises, holds)
            component, accepting = components(lts.offsets, lts.targets, inside)
        elif (kept := recurring(self.behaviour, lts)) is not None:
            component, accepting = components(lts.offsets, lts.targets, kept)
            inside = within(lts, component, accepting) & kept
        marks = [*self._marks(lts, inside), *premises]
        for mark in marks:
            accepting &= among(len(accepting), component[lts.targets[inside & mark]])
        return accepting[component], inside, marks

    def _marks(self, lts: LTS, inside: Flags) -> list[Flags]:
        """The sets of transitions of which an accepting loop needs one each."""
        marks = [np.repeat(mark, self.actions)[lts.labels] for mark in self.automaton.marks]
        if self.fair:
            movers = self._movers()
            looping = among(lts.states, lts.targets[inside])
            ready = np.zeros(lts.states, np.int64)
            ready[looping] = self.product.ready(np.flatnonzero(looping).astype(np.int32), movers)
            for party in range(len(self.behaviour.agents)):
                moves = np.tile(movers >> party & 1 != 0, len(self.automaton.monitor.edges))
                marks.append(moves[lts.labels] | np.repeat(ready >> party & 1 == 0, np.diff(lts.offsets)))
        return marks

    def _movers(self) -> NDArray[np.int64]:
        """For each action, the parties that take part, as bits."""
        return np.array([union(1 << party for party in link.movers) for link in self.behaviour.links], np.int64)

    def _failure(self, lts: LTS, root: int, path: list[int], loop: int, needed: int | None = None) -> Verdict:
        """The first `needed` steps break the formula by themselves, if that is given."""
        settled = [] if needed is None else [_settled(needed)]
        steps = [transition for transition in path if lts.labels[transition] % self.actions]
        if len(steps) < len(path):
            self._confirm(lts, root, steps, len(steps))
            evidence = self.behaviour.evidence(self.product, root, steps, len(steps))
            end = np.array([lts.source(path[-1])], np.int32)
            final = self.behaviour.is_final(self.product, end)[0]
            finding = Remark(f"The run ends here{'' if final else ' in a deadlock'}, and nothing more happens.")
            return failure(self._summary(), "lasso", evidence, *settled, finding, *(() if final else evidence.standing))
        if self.fair and self.behaviour.forks and needed is None:
            raise LimitReached(
                "a run breaks the formula, but it may starve a parallel part: --fair can follow only the parts that "
                f"{self.behaviour.name} starts with. Put all of them in parallel from the start."
            )
        # The automaton may go round the system's loop before it enters its own.
        while loop and len(path) != needed and self._position(lts, path[loop - 1]) == self._position(lts, path[-1]):
            path.pop()
            loop -= 1
        self._confirm(lts, root, path, loop)
        evidence = self.behaviour.evidence(self.product, root, path, loop)
        return failure(self._summary(), "lasso", evidence, *(settled or self._starved(lts, path[loop:])))

    def _position(self, lts: LTS, transition: int) -> object:
        return configuration(self.product, lts.source(transition)), lts.labels[transition] % self.actions

    def _confirm(self, lts: LTS, root: int, path: Sequence[int], loop: int | None) -> None:
        """If the run has no loop of steps, it is taken to rest for ever where it ends."""
        rests = loop is None or loop == len(path)
        states = np.array([root, *lts.targets[path].tolist()][: len(path) + rests], np.int32)
        actions = np.append(lts.labels[path] % self.actions, np.zeros(int(rests), np.int32))
        values = truth(
            self.formula,
            lambda atom: self.atoms.along(atom, self.product, states, actions),
            len(states),
            len(path) if loop is None else loop,
        )
        if values[0]:
            raise InternalError("the witness satisfies the formula")

    def _starved(self, lts: LTS, loop: Sequence[int]) -> list[Remark]:
        parties = self.behaviour.agents
        if len(parties) > _MOST_FAIR:
            return []
        movers = self._movers()
        ready = np.bitwise_and.reduce(self.product.ready(lts.targets[loop], movers))
        waiting = int(ready & ~np.bitwise_or.reduce(movers[lts.labels[loop] % self.actions]))
        if waiting and self.fair:
            raise InternalError("the witness is not fair")
        names = [name for party, name in enumerate(parties) if waiting >> party & 1]
        return [Remark(f"{name} could move all along, but never does; --fair rules that out.") for name in names[:1]]

    def _summary(self) -> str:
        return f"{self.behaviour.name} has a {'fair ' * self.fair}run that breaks the formula."


def _settled(steps: int) -> Remark:
    since = f"after step {steps:,}" if steps else "from the start"
    return Remark(f"The formula is broken {since}, whatever happens next.")
