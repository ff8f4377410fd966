"""Soundness of a token game. One search serves all five properties, and each is a test on its markings.

Small games are searched in full, which gives shortest witnesses. Larger ones are reduced by stubborn sets, and searched
in full after all if that may have put a firing off for ever. A game is widened while a search overflows it. Time is
linear in the markings and steps found.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from verify.checks import gate
from verify.checks.soundness.properties import COMPLETES, DELIVERED, LIVE, PROPER, SAFE, holding, overall
from verify.graphs.nets import ANY, must_end, replay
from verify.graphs.paths import lasso_from, shortest_run
from verify.graphs.product import Product
from verify.kernels.graph import breadth_first, can_reach, components, filtered, path_to
from verify.model.approximation import Gap
from verify.model.errors import InternalError, LimitReached, counted, too_many_states
from verify.model.lts import Flags, Ints
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Run, Verdict, Witness
from verify.semantics.token_game import Fault, TokenGame

SMALL = 5_000
"""Up to so many markings are searched in full."""
AFTER_A_FAULT = 20_000
"""Once the verdict is known, so many more markings are spent on the other properties."""

_FAULTS = {
    Fault.UNSAFE: (SAFE, "can put two tokens on one flow"),
    Fault.IMPROPER: (PROPER, "can reach an end event twice"),
    Fault.CRASH: (COMPLETES, "can crash"),
    Fault.DEADLOCK: (COMPLETES, "can deadlock"),
    Fault.LOST: (DELIVERED, "can finish with a message that nobody takes"),
    Fault.TRAP: (COMPLETES, "can reach a point from which it never finishes"),
}
_NOT_FOUND = {
    COMPLETES: "no run was found that cannot finish",
    SAFE: "no flow was found with two tokens",
    PROPER: "no end event was found to be reached twice",
    LIVE: "some activities were not seen to run",
    DELIVERED: "no message was found to be lost",
}


def check(game: TokenGame, wanted: Collection[str], settings: Settings, *, small: int = SMALL) -> Verdict:
    verdicts, search = decide(game, wanted, settings, small=small)
    return search.described(overall(game.name, verdicts, search.extent))


def finishes(game: TokenGame, settings: Settings, *, only_deadlock: bool) -> Verdict | None:
    """The answer to `terminates` or `deadlock`, in which a message that is left over counts. None leaves it open."""
    verdicts, search = decide(game, (COMPLETES, DELIVERED), settings)
    for verdict in verdicts.values():
        if verdict.witness and (verdict.witness.kind in (Fault.DEADLOCK, Fault.LOST) or not only_deadlock):
            return search.described(
                replace(verdict, fields={**verdict.fields, **({} if only_deadlock else search.can_finish)})
            )
    if any(verdict.outcome is not Outcome.HOLDS for verdict in verdicts.values()):
        return None
    if not only_deadlock and search.doomed(with_mail=True).any():
        return None
    claim = "is free of deadlock" if only_deadlock else "can always finish"
    fields = {} if only_deadlock else {"can_finish": True}
    return search.described(Verdict(Outcome.HOLDS, f"{game.name} {claim}{search.extent}.", fields=fields))


def decide(
    game: TokenGame, wanted: Collection[str], settings: Settings, *, small: int = SMALL
) -> tuple[dict[str, Verdict], "Search"]:
    """The verdict on each property, and the last search."""
    verdicts: dict[str, Verdict] = {}

    def undecided() -> list[str]:
        return [name for name in wanted if name not in verdicts or verdicts[name].outcome is Outcome.UNKNOWN]

    def searched(widest: int, most: int, *, is_small: bool = False) -> Search:
        has_failed = any(verdict.outcome is Outcome.FAILS for verdict in verdicts.values())
        search = Search(game, undecided(), widest, min(most, AFTER_A_FAULT) if has_failed else most, is_small=is_small)
        search.is_after_a_fault = has_failed
        verdicts.update({name: search.verdict(name) for name in undecided()})
        return search

    while True:
        search = searched(0, min(small, settings.max_states), is_small=True) if settings.reduce else None
        if not search or (undecided() and not search.product.complete):
            search = searched(ANY if settings.reduce else 0, settings.max_states)
        if undecided() and search.ignores:
            search = searched(0, settings.max_states)
        piles_up = SAFE in verdicts and verdicts[SAFE].outcome is Outcome.FAILS
        if piles_up or not undecided() or not (wider := _widened(game, search)):
            return verdicts, search
        game = wider


def _widened(game: TokenGame, search: "Search") -> TokenGame | None:
    """A game that is too large to build leaves the answers of the narrower one."""
    with suppress(LimitReached):
        return game.widened(search.overflowed)
    return None


class Search:
    """Breadth first, until all that is `wanted` has failed. Where no run goes on for ever, only its tree is kept."""

    def __init__(self, game: TokenGame, wanted: Collection[str], widest: int, most: int, *, is_small: bool) -> None:
        self.game, self.most, self.max_states, self.is_after_a_fault = game, most, most, False
        self.is_tree = not (is_small or game.doubts) and must_end(game.net)
        self.product = product = Product(game.network(widest), tree=self.is_tree)
        self.first: dict[Fault, int] = {}
        sought = [fault for fault in _FAULTS if fault is not Fault.TRAP and _FAULTS[fault][0] in wanted]
        while not product.complete and product.states <= self.most:
            start = product.expanded
            product.advance(self.most, min(8 * (start + 1024), 1 << 21))
            for fault in (fault for fault in sought if fault not in self.first):
                if (found := self._showing(fault, slice(start, product.expanded))).any():
                    self.first[fault] = start + int(found.argmax())
            if self.first and not game.doubts:
                self.most = min(self.most, min(self.first.values()) + AFTER_A_FAULT)
                if {_FAULTS[fault][0] for fault in self.first} == set(wanted):
                    break

    @cached_property
    def ignores(self) -> bool:
        return self.product.complete and not self.is_tree and self.product.ignores()

    @cached_property
    def overflowed(self) -> list[int]:
        return np.flatnonzero(self.product.overflowed()).tolist()

    @property
    def extent(self) -> str:
        size = counted(self.product.states, "marking")
        if self.product.partial().any():
            return f", by a search of {size} (leaving out other orders of independent steps)"
        return f", in all of its {size}" if self.product.complete else ""

    def described(self, verdict: Verdict) -> Verdict:
        fields, game = {**verdict.fields, "states": self.product.states}, self.game
        return replace(verdict, caveats=tuple(game.caveats()), fields=fields).assuming(*game.assumptions)

    @property
    def can_finish(self) -> dict[str, bool | None]:
        is_whole = self.product.complete and not self.overflowed
        return {"can_finish": bool(self._finished(True).any()) or (False if is_whole else None)}

    def verdict(self, name: str) -> Verdict:
        game, product = self.game, self.product
        found = sorted((state, fault) for fault, state in self.first.items() if _FAULTS[fault][0] == name)
        if found:
            return self._failure(found[0][1], found[0][0])
        if name == COMPLETES and self._doomed.any():
            return self._failure(Fault.TRAP, int(self._doomed.argmax()))
        dead = game.dead((np.flatnonzero(product.happened()) - 1).tolist()) if name == LIVE else None
        if dead == []:
            return gate.proved(holding(name), "each activity seems to run", self._doubts_on_running())
        if name == DELIVERED and not (game.mail or product.network.queues):
            return holding(name)
        if not product.complete or self.ignores:
            is_early = self.first or self.is_after_a_fault
            reason = "the search stopped after another fault." if is_early else too_many_states(self.max_states)
            return Verdict(Outcome.UNKNOWN, f"{_NOT_FOUND[name]}, but {reason}")
        if self.overflowed:
            return gate.unknown(_NOT_FOUND[name], map(game.gap, self.overflowed))
        if dead:
            witness = Witness(Fault.DEAD, findings=tuple(dead))
            return Verdict(Outcome.FAILS, f"{game.name} has an activity that never runs.", witness)
        return gate.proved(holding(name), _NOT_FOUND[name], self._doubts_on_finishing() if name == COMPLETES else ())

    def _doubts_on_running(self) -> list[Gap]:
        """None if each activity runs without a firing that is in doubt."""
        if not (doubts := self.game.doubts):
            return []
        lts = self.product.lts()
        exact = ~np.isin(lts.labels - 1, list(doubts))
        offsets, _, targets = filtered(lts.graph, exact)
        reached = np.isin(lts.sources(), breadth_first(offsets, targets, [0])[0])
        # A task that decides among its own flows has run, whichever it takes.
        fired = np.unique(lts.labels[reached] - 1).tolist()
        return [doubts[firing] for firing in fired if firing in doubts] if self.game.dead(fired) else []

    def _doubts_on_finishing(self) -> list[Gap]:
        """A choice in doubt does no harm if one of its branches is surely taken, and it cannot keep a loop going."""
        if not (doubts := self.game.doubts):
            return []
        lts, risks = self.product.lts(), self.game.risks
        component = components(lts.offsets, lts.targets)[0]
        looping = set((lts.labels[component[lts.sources()] == component[lts.targets]] - 1).tolist())
        fired = np.unique(lts.labels - 1).tolist()
        return [doubts[firing] for firing in fired if firing in risks or (firing in doubts and firing in looping)]

    def _showing(self, fault: Fault, states: slice) -> Flags:
        """Which of these expanded markings show the fault."""
        game, product = self.game, self.product
        if fault in (Fault.UNSAFE, Fault.IMPROPER):
            return product.marked(game.flows if fault is Fault.UNSAFE else game.ends, states, twice=True)
        if fault is Fault.CRASH:
            return product.marked(game.crashes, states)
        shown = product.stuck(states) & ~product.blocked(states)
        if len(still := (np.flatnonzero(shown) + states.start).astype(np.int32)):
            busy = product.marked([*game.unfinished, *game.crashes], still)
            mail = [product.head(queue, still) >= 0 for queue in range(len(product.network.queues))]
            waiting = np.logical_or.reduce([product.marked(game.mail, still), *mail])
            shown[shown] = ~busy & waiting if fault is Fault.LOST else busy & ~product.marked(game.crashes, still)
        return shown

    def _finished(self, with_mail: bool) -> Flags:
        game, product = self.game, self.product
        finished = ~product.marked([*game.unfinished, *game.crashes, *(game.mail if with_mail else ())])
        for queue in range(len(product.network.queues) if with_mail else 0):
            finished &= product.head(queue) < 0
        return finished

    @cached_property
    def _doomed(self) -> Flags:
        return self.doomed(with_mail=False)

    def doomed(self, *, with_mail: bool) -> Flags:
        """The markings from which neither a finished one nor one with missing steps can be reached."""
        product = self.product
        # A firing that was put off could lead to an instance for which the net has no room, and that could interrupt.
        is_reduced = product.partial().any() and (self.ignores or not product.complete)
        if self.is_tree or (is_reduced and any(firing.interrupts for firing in self.game.net.firings)):
            return np.zeros(1, np.bool_)
        hopeful = self._finished(with_mail)
        hopeful[: product.expanded] |= product.blocked()
        hopeful[product.expanded :] = True
        offsets, _, targets = product.lts().graph
        return ~can_reach(offsets, targets, hopeful)

    def _failure(self, fault: Fault, state: int) -> Verdict:
        game, product, lts = self.game, self.product, self.game.lts(self.product)
        path = shortest_run(lts, state)
        if gaps := [game.doubts[label - 1] for label in lts.labels[path].tolist() if label - 1 in game.doubts]:
            if (exact := next(self._exact_runs(fault), None)) is None:
                return gate.unknown(f"it seems that {game.name} {_FAULTS[fault][1]}", gaps)
            state, path = exact
        transitions, loop = path.tolist(), None
        if fault is Fault.TRAP:
            way, cycle = lasso_from(lts, state)
            transitions, loop, state = transitions + way + cycle, len(transitions + way), lts.source(cycle[0])
        firings = (lts.labels[transitions] - 1).tolist()
        if replay(game.net, firings, len(product.network.queues)) != (product.marking(state), product.contents(state)):
            raise InternalError(f"a witness is not a run of the token game of {game.name}")
        run = Run.through(lts, transitions, loop=loop)
        witness = Witness(fault, (run,), tuple(game.explain(fault, firings, product, state)))
        fields = {"values": values} if (values := game.values(firings)) else {}
        return Verdict(Outcome.FAILS, f"{game.name} {_FAULTS[fault][1]}.", witness, fields=fields)

    def _exact_runs(self, fault: Fault) -> Iterator[tuple[int, Ints]]:
        """A marking that shows the fault, and a run to it without any firing that is in doubt."""
        lts = self.product.lts()
        exact = ~np.isin(lts.labels - 1, list(self.game.doubts))
        offsets, _, targets = filtered(lts.graph, exact)
        order, via = breadth_first(offsets, targets, [0])
        showing = self._doomed if fault is Fault.TRAP else self._showing(fault, slice(0, self.product.expanded))
        order = order[order < len(showing)]
        for state in order[showing[order]][:1].tolist():
            yield state, np.flatnonzero(exact)[path_to(offsets, via, state)].astype(np.int32)
