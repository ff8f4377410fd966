"""Explains a trace, a refusal or a divergence that one system has and the other lacks.

The search hands over only a trace and what is wrong after it. Each of the user's systems is then run along
that trace in every possible way, by code that the search does not use. That finds the runs and confirms the fault.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from verify.checks.bisimulation.counterexample import Side, deed
from verify.checks.refinement.search import Excess, Pair, Preorder
from verify.graphs.paths import loop_at
from verify.kernels.graph import on_silent_cycle
from verify.kernels.steps import Ways
from verify.kernels.threads import each
from verify.model.errors import InternalError, LimitReached, listing
from verify.model.lts import SILENT, Flags, Ints, among
from verify.model.source import Span
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness

MOST_STATES_SHOWN, MOST_ACTIONS_SHOWN = 4, 12
FINAL = "(final)"


class Replay:
    """All the ways in which a system can follow a trace. `ends` are the states that they reach."""

    def __init__(self, side: Side, shared_trace: Ints) -> None:
        self.side, self.lts = side, side.lts
        self._ways = Ways(side.lts.graph, side.lts.initial, side.own_labels[shared_trace], side.weak)
        self.visited: Ints = self._ways.visited
        self.ends: Ints = self._ways.ends

    def require_explored(self, states: Ints | int) -> None:
        """Before concluding anything from what these states cannot do."""
        if self.lts.unexplored is not None and self.lts.unexplored[states].any():
            raise LimitReached("the witness depends on states that were not explored.")

    def having(self, label: int) -> Flags:
        """For each state of the system, whether it has a transition with this label."""
        steps = np.flatnonzero(self.lts.labels == self.side.own_labels[label]).astype(np.int32)
        return among(self.lts.states, self.lts.offsets.searchsorted(steps, "right") - 1)

    @cached_property
    def cycles(self) -> Flags:
        """For each state of the system, whether it lies on a silent cycle."""
        return on_silent_cycle(*self.lts.graph)

    def path(self, end: int) -> Ints:
        """The transitions of a run to one of the `ends`."""
        return self._ways.path(end)

    def run(self, end: int) -> Run:
        return Run.through(self.lts, self.path(end), offers=self.side.steps.offers(end, self.side.weak))

    def endless_run(self, end: int) -> Run:
        """To a state on a silent cycle, and round the shortest one."""
        stem, cycle = self.path(end), loop_at(self.lts, end, self.lts.labels == SILENT)
        return Run.through(self.lts, np.append(stem, cycle), loop=len(stem))


class Counterexample:
    def __init__(self, pair: Pair, preorder: Preorder, excess: Excess) -> None:
        self.union, self.preorder = pair.union, preorder
        self.acting, self.trace, self.fault = excess.acting, excess.trace, excess.label
        sides = [
            Side.of(pair.systems[side], pair.union, side, preorder.weak) for side in (self.acting, 1 - self.acting)
        ]
        self.own, self.other = each(lambda side: Replay(side, self.trace), sides)
        self.with_final = all(lts.final is not None for lts in pair.systems)

    def verdict(self, summary: str) -> Verdict:
        self.other.require_explored(self.other.visited)
        self._confirm(len(self.other.ends) > 0, "the other side parts from the trace earlier")
        if self.preorder.divergences:
            self._confirm(not self.other.cycles[self.other.visited].any(), "the specification diverges on the way")
        fields: dict[str, object] = {"trace": np.array(self.union.actions, object)[self.trace].tolist()}
        if self.fault == self.union.cycle_mark:
            witness = self._divergence()
        elif self.fault == self.union.final_mark:
            witness = self._termination()
        elif self.fault >= 0:
            witness, fields["action"] = self._action(), self.union.actions[self.fault]
        else:
            witness, fields["refusal"] = self._refusal()
        return Verdict(Outcome.FAILS, summary, witness, fields=fields)

    def _action(self) -> Witness:
        lts, label = self.own.lts, self.own.side.own_labels[self.fault]
        end = self._only_own(self.own.having(self.fault), self.other.having(self.fault))
        step = next(step for step in lts.leaving(end) if lts.labels[step] == label)
        return self._witness("trace", self.own.run(end), lts.step(step).places)

    def _termination(self) -> Witness:
        assert self.own.lts.final is not None and self.other.lts.final is not None
        end = self._only_own(self.own.lts.final, self.other.lts.final)
        return self._witness("trace", self.own.run(end), self.own.lts.state(end).places[:3])

    def _divergence(self) -> Witness:
        run = self.own.endless_run(self._only_own(self.own.cycles, self.other.cycles))
        return self._witness("divergence", run, run.steps[-1].places)

    def _only_own(self, own: Flags, other: Flags) -> int:
        """The nearest end with some quality, which no end of the other side may have."""
        self._confirm(own[self.own.ends].any() and not other[self.other.ends].any(), "both sides end alike")
        return int(self.own.ends[np.argmax(own[self.own.ends])])

    def _witness(self, kind: str, run: Run, places: Sequence[Span]) -> Witness:
        own, other, nearest = self.own.lts.name, self.other.lts.name, int(self.other.ends[0])
        ways = "" if len(self.other.ends) == 1 else ", whichever way it goes"
        text = f"{self._when()}, {own} can {deed(self.union, self.fault)}, and {other} cannot{ways}."
        finding = Remark(text, (*places, *self.other.side.place(nearest)))
        return Witness(kind, self._in_order(run, self.other.run(nearest)), (finding,))

    def _refusal(self) -> tuple[Witness, list[str]]:
        theirs: dict[frozenset[str], int] = {}
        for state, offers in self._stable(self.other):
            theirs.setdefault(offers, state)
        refusing = (found for found in self._stable(self.own) if not any(offers <= found[1] for offers in theirs))
        end, own_offers = next(refusing, (-1, frozenset()))
        self._confirm(end >= 0, "the specification can refuse as much")
        self.own.require_explored(end)
        refused = sorted(frozenset().union(*theirs) - own_offers)
        own, other = self.own.lts.name, self.other.lts.name
        reasons = tuple(
            Remark(
                f"In [{self.other.lts.state(state).name}] it can {_deeds(sorted(offers - own_offers))}.",
                self.other.side.place(state),
            )
            for offers, state in list(theirs.items())[:MOST_STATES_SHOWN]
        )
        if len(theirs) > MOST_STATES_SHOWN:
            reasons += (Remark(f"So it is in its {len(theirs) - MOST_STATES_SHOWN:,} other ways to settle."),)
        settles = f"settle where it refuses to {_deeds(refused)}" if refused else "settle in a stable state"
        contrast = "cannot refuse as much, wherever it settles:" if theirs else "can only go on silently for ever."
        findings = (
            Remark(f"{self._when()}, {own} can {settles}.", self.own.side.place(end)),
            Remark(f"{other} {contrast}", (), reasons),
        )
        shown = next(iter(theirs.values()), int(self.other.ends[0]))
        return Witness("refusal", self._in_order(self.own.run(end), self.other.run(shown)), findings), refused

    def _stable(self, replay: Replay) -> Iterator[tuple[int, frozenset[str]]]:
        """The ends that have no silent step, each with what it offers."""
        lts = replay.lts
        for state in replay.ends[~replay.having(SILENT)[replay.ends]].tolist():
            offers = [lts.actions[label] for label in lts.labels[lts.offsets[state] : lts.offsets[state + 1]].tolist()]
            is_final = self.with_final and lts.final is not None and bool(lts.final[state])
            yield state, frozenset(offers + [FINAL] * is_final)

    def _when(self) -> str:
        actions = [self.union.actions[label] for label in self.trace[-MOST_ACTIONS_SHOWN:]]
        if len(self.trace) > MOST_ACTIONS_SHOWN:
            return f"After these {len(self.trace):,} actions"
        return f"After {', '.join(actions)}" if actions else "At the start"

    def _in_order(self, own: Run, other: Run) -> tuple[Run, Run]:
        return (other, own) if self.acting else (own, other)

    def _confirm(self, is_so: bool | np.bool_, otherwise: str) -> None:
        if not is_so:
            raise InternalError(f"the witness against {self.own.lts.name} is none: {otherwise}")


def _deeds(offers: Sequence[str]) -> str:
    actions = listing((action for action in offers if action != FINAL), last=" or ")
    return " or ".join([f"do {actions}"] * bool(actions) + ["be final"] * (FINAL in offers))
