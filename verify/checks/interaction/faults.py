"""`--all`: each distinct fault of a system, so that a known one does not hide the next.

Two deadlocks are one fault if the same lines are left waiting, whatever the data, the queues and the way there. One in
which several listed faults merely coincide is left out. Crashes differ in where they are raised, and endless runs in
their actions. Each is shown with a shortest run, which is confirmed as any witness is.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import numpy as np

from verify.checks.interaction import questions
from verify.checks.interaction.runs import failure, undecided
from verify.graphs.paths import loop_at, within
from verify.graphs.product import Product
from verify.graphs.search import grouped, preorder
from verify.kernels.graph import breadth_first, can_reach, components, path_to
from verify.model.approximation import Imprecise
from verify.model.automaton import System
from verify.model.errors import LimitReached, counted, listing
from verify.model.lts import Flags, Ints, among
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Section, Verdict, Witness
from verify.notations.notation import Document
from verify.semantics.communication.behaviour import Behaviour, may_go_on
from verify.semantics.communication.stubborn_sets import is_large, reduced
from verify.systems.parties import system_of
from verify.systems.spaces import has_parties

Question = Literal["deadlock", "terminates", "every-run"]
Key = frozenset[Hashable]

MOST_FAULTS = 100
_MOST_STATES_DESCRIBED = 100_000
_ATTEMPTS = 4
"""How many runs to one fault are tried, until one is confirmed."""
_TITLES = {"deadlock": "A deadlock", "crash": "A crash", "trap": "No way to finish", "loop": "A run that need not end"}


def listed(
    ask: Callable[[Sequence[Document], Settings], Verdict],
    question: Question,
    models: Sequence[Document],
    settings: Settings,
) -> Verdict:
    """The verdict of `ask`, with all the faults if it fails."""
    verdict = ask(models, settings)
    if not verdict.witness:
        return replace(verdict, fields={**verdict.fields, "faults": []})
    settings = replace(settings, observed=frozenset())
    census = _Census(question, system_of(models, settings) if has_parties(models, settings) else None)
    try:
        questions.explored(census.system or models, settings, census.take)
    except LimitReached as limit:
        census.doubt = str(limit)
    found = census.found or [verdict.witness]
    doubt = [Remark(f"There may be more faults: {census.doubt}")] * bool(census.doubt)
    section = Section(
        f"Each distinct fault of {listing(map(str, models))}",
        [*(_remark(n, one) for n, one in enumerate(found, 1)), *doubt],
    )
    return replace(
        verdict,
        summary=f"{verdict.summary} It has {'at least ' * bool(doubt)}{counted(len(found), 'distinct fault')}.",
        details=(section, *verdict.details),
        fields={**verdict.fields, "faults": list(map(_data, found)), "all_listed": not doubt},
    )


class _Census:
    """Keeps the faults of the view that shows the most."""

    def __init__(self, question: Question, system: System | None) -> None:
        self.question, self.system = question, system
        self.found: list[Witness] = []
        self.doubt = "the search for them did not end."

    def take(self, behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
        if reduce and self.question == "deadlock" and is_large(behaviour):
            behaviour = reduced(behaviour)
        product = behaviour.product().explore_to(max_states)
        search = _Search(behaviour, product, self.system)
        found = list(islice(search.faults(self.question), MOST_FAULTS + 1))
        cut = undecided(behaviour, product, max_states, "these were found")
        if len(found) >= len(self.found):
            self.found, self.doubt = found[:MOST_FAULTS], cut.summary if cut else search.doubt
            self.doubt = f"only {MOST_FAULTS} are listed." if found[MOST_FAULTS:] else self.doubt
        if search.doubt and not behaviour.exact:
            raise Imprecise("some faults were not confirmed", [behaviour.coarseness])
        return Verdict(Outcome.HOLDS, "")


class _Search:
    def __init__(self, behaviour: Behaviour, product: Product, system: System | None) -> None:
        self.behaviour, self.product, self.lts = behaviour, product, product.lts()
        self.parties = {party.name: party for party in system.parties} if system else {}
        self.order, self.via = breadth_first(self.lts.offsets, self.lts.targets, behaviour.starts)
        self.crashed = behaviour.has_crashed(product)
        self.doubt = ""

    def faults(self, question: Question) -> Iterator[Witness]:
        """What only follows from a crash is no fault of its own to `terminates`."""
        product, everywhere = self.product, np.ones(self.product.states, np.bool_)
        stuck = np.zeros(product.states, np.bool_)
        stuck[: product.expanded] = product.stuck() & ~product.blocked()
        stuck &= ~self.behaviour.is_over(product) & (everywhere if question == "deadlock" else ~self.crashed)
        if question != "deadlock":
            yield from self._crashes()
        waiting = grouped(self._among(stuck), self._waiting)
        yield from self._confirmed((own for key, own in waiting.items() if _is_new(key, waiting)), self._deadlock)
        if question != "deadlock":
            yield from self._endless(every_run=question == "every-run")

    def _among(self, flags: Flags) -> list[int]:
        """The nearest first."""
        states: list[int] = self.order[flags[self.order]][: _MOST_STATES_DESCRIBED + 1].tolist()
        if states[_MOST_STATES_DESCRIBED:]:
            self.doubt = f"only the nearest {_MOST_STATES_DESCRIBED:,} faulty states were looked at."
        return states

    def _waiting(self, number: int) -> Key:
        state = self.behaviour.state(self.product, number)
        own = [(self.parties[party], name) for party, name in state.parties if party in self.parties]
        waiting = [(party.name, party.states.get(name) or name) for party, name in own if name not in party.final]
        lines: Sequence[Hashable] = waiting if own else state.places
        return frozenset(lines or [state.name])

    def _confirmed(self, groups: Iterable[list[int]], show: Callable[[int], Verdict]) -> Iterator[Witness]:
        for states in groups:
            for state in states[:_ATTEMPTS]:
                with suppress(Imprecise):
                    if witness := show(state).witness:
                        yield witness
                        break
            else:
                self.doubt = "the model has some that no values were found for."

    def _path(self, state: int) -> tuple[int, list[int]]:
        path: list[int] = path_to(self.lts.offsets, self.via, state).tolist()
        return self.lts.source(path[0]) if path else state, path

    def _deadlock(self, state: int) -> Verdict:
        evidence = self.behaviour.evidence(self.product, *self._path(state), stuck=True)
        end = evidence.run.end
        return failure("", "deadlock", evidence, *(evidence.standing or [Remark(f"{end} has no step.", end.places)]))

    def _crashes(self) -> Iterator[Witness]:
        first = among(self.product.states, self.lts.targets[~self.crashed[self.lts.sources()]])
        first[self.behaviour.starts] = True

        def raised(number: int) -> Key:
            own = self.behaviour.state(self.product, number).parties
            return frozenset(self.parties[party].crashed.get(name) for party, name in own if party in self.parties)

        def show(state: int) -> Verdict:
            evidence = self.behaviour.evidence(self.product, *self._path(state))
            return failure("", "crash", evidence, *evidence.crashes)

        return self._confirmed(grouped(self._among(first & self.crashed), lambda n: raised(n) - {None}).values(), show)

    def _endless(self, *, every_run: bool) -> Iterator[Witness]:
        """Each strongly connected part that no step leaves, and none of whose states is final; or else each cycle."""
        lts, product = self.lts, self.product
        part, cyclic = components(lts.offsets, lts.targets)
        sources = part[lts.sources()]
        hopeful = can_reach(lts.offsets, lts.targets, self.behaviour.is_final(product) | may_go_on(product))
        closed = cyclic.copy()
        closed[sources[sources != part[lts.targets]]] = False
        closed[part[hopeful]] = False
        chosen = cyclic if every_run else closed
        inside = within(lts, part, chosen)
        pairs: Ints = np.unique(np.stack([sources[inside], lts.labels[inside]], axis=1), axis=0)
        actions = grouped(pairs.tolist(), lambda pair: pair[0])
        entries = grouped(self._among(chosen[part] & ~self.crashed), lambda state: int(part[state]))

        def repeated(state: int) -> Key:
            links = (self.behaviour.links[label] for _, label in actions[int(part[state])])
            return frozenset((link.action, link.movers) for link in links) | self._waiting(state)

        def show(state: int) -> Verdict:
            root, stem = self._path(state)
            if closed[part[state]] and self.behaviour.presumed(product)[state]:
                raise Imprecise("a run was found that may never finish", self.behaviour.added(product))
            evidence = self.behaviour.evidence(product, root, [*stem, *loop_at(lts, state, inside)], len(stem))
            steps = evidence.run.steps[len(stem) :][:8]
            places = tuple(dict.fromkeys(place for step in steps for place in step.places))
            finding = Remark(f"From here on it can repeat {listing(step.action for step in steps)} for ever.", places)
            return failure("", "trap" if closed[part[state]] else "loop", evidence, finding)

        return self._confirmed(grouped((own[0] for own in entries.values()), repeated).values(), show)


def _is_new(key: Key, others: Iterable[Key]) -> bool:
    """Whether it is more than smaller faults that occur together."""
    return len(key) < 2 or key != frozenset().union(*(other for other in others if other < key))


def _actions(witness: Witness) -> list[str]:
    return [step.action for run in witness.runs[:1] for step in run.steps[: run.loop] if not step.silent]


def _remark(number: int, witness: Witness) -> Remark:
    actions = _actions(witness)
    way = ", ".join([*["..."] * (len(actions) > 12), *actions[-12:]])
    title = _TITLES.get(witness.kind, "A fault")
    return Remark(f"{number}. {title} {f'after {way}' if way else 'before any message'}:", under=witness.findings)


def _data(witness: Witness) -> dict[str, Any]:
    findings = list(preorder(witness.findings, lambda remark: remark.under))
    places = dict.fromkeys((place.source.path, place.line) for remark in findings for place in remark.places)
    return {
        "kind": witness.kind,
        "actions": _actions(witness),
        "findings": [remark.text for remark in findings],
        "places": [{"file": file, "line": line} for file, line in places],
    }
