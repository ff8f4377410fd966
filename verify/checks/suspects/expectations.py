"""What the reference, or else the partners, expect of a file: which actions, how often, and what after each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from verify.graphs.search import closure, multimap
from verify.model.automaton import Action, Party, Transition
from verify.model.errors import InputError, LimitReached
from verify.model.lts import LTS
from verify.model.progress import metered
from verify.model.repairs import DOUBT, Clues, Menu, Use, use_of
from verify.model.settings import Settings
from verify.model.verdict import Run
from verify.notations.notation import Document, PartyNotation
from verify.semantics.party import silently
from verify.systems.conversion import action_of

_MOST_STATES, _MOST_WORK = 2_000, 60_000
"""A file that takes more when it stands alone tells nothing."""
_MOST_ACTIONS = 24
_LAST_STEPS = 6
_AT_THE_FAULT = 0.3
"""The distance of the places at which the witness ends."""


class Cast:
    """The parties of each file when it stands alone. They are found once, and so are those of the user's own text."""

    def __init__(self) -> None:
        self._parties: dict[str, Sequence[Party]] = {}

    def of(self, model: Document) -> Sequence[Party]:
        if written := model.written_parties:
            return [party for party in written if model.pick in (None, party.name)]
        if str(model) not in self._parties:
            self._parties[str(model)] = self._translated(model)
        return self._parties[str(model)]

    @staticmethod
    def _translated(model: Document) -> Sequence[Party]:
        if not isinstance(model.notation, PartyNotation):
            return ()
        try:
            with metered(_MOST_WORK):
                systems = model.notation.systems([model], Settings(max_states=_MOST_STATES))
        except (InputError, LimitReached):
            return ()
        return [party for system in systems for party in system.parties]


class _Demand(NamedTuple):
    """A step of another party, and the action with which the tested file would match it."""

    action: Action
    party: Party
    step: Transition


class Expectations:
    def __init__(self, model: Document, tested: Sequence[Document], reference: Document | None, cast: Cast) -> None:
        self.is_ccs = model.notation.has_complements
        has_others = cast.of(reference) if reference else tested[1:] or model.written_parties
        self.own = cast.of(model) if has_others else ()
        if reference:
            steps = ((party, step) for party in cast.of(reference) for step in party.transitions)
            self.demands = [_Demand(step.action, party, step) for party, step in steps if step.action]
        else:
            names = {party.name for party in self.own}
            everyone = [party for other in tested if has_others for party in cast.of(other)]
            partners = (party for party in everyone if self.own[1:] or party.name not in names)
            self.demands = [demand for party in partners for demand in self._of_partner(party, everyone)]

    def _of_partner(self, partner: Party, everyone: Sequence[Party]) -> Iterator[_Demand]:
        """Its steps with this file. A peer that is no party is a link, which leads here if it has a message of ours."""
        ours = {action.message for party in self.own for action in party.actions}
        links = {action.peer for action in partner.actions if action.message in ours} - {p.name for p in everyone}
        peers = {None, *links, *(party.name for party in self.own)}
        steps = (step for step in partner.transitions if step.peer in peers)
        return (_Demand(step.action.answer(partner.name), partner, step) for step in steps if step.action)

    def clues(self, seen: Clues, runs: Sequence[Run], expected: Run | None) -> Clues:
        """What is `seen` in the `runs` of the tested files, with what they lack. `expected` is the reference's run."""
        supplied = _places((use_of(t.action), t) for party in self.own for t in party.transitions if t.action)
        demanded = _places((use_of(demand.action), demand.step) for demand in self.demands)
        surplus = {use: supplied[use] - count for use, count in demanded.items()}
        doubts: dict[Use, tuple[Action, float]] = {}
        awaited = self._awaited(seen, runs) if expected is None else self._offered(runs, expected)
        for action, doubt in (*awaited, *((demand.action, 1.5 * DOUBT) for demand in self.demands)):
            if (use := use_of(action)) in surplus:
                doubt += -DOUBT * min(doubt, 0.75) if surplus[use] < 0 else DOUBT
            if use not in doubts or doubt < doubts[use][1]:
                doubts[use] = action, doubt
        # A label has no parameters, so the action is taken from the other's own text where that has it.
        written = {use_of(demand.action): demand.action for demand in self.demands}
        best = sorted(doubts.values(), key=lambda pair: pair[1])[:_MOST_ACTIONS]
        meant = {replace(a, parameters=written.get(use_of(a), a).parameters): doubt for a, doubt in best}
        sequels = cache(lambda: multimap(self._sequels() if self.demands else self._sequels_along(expected)))
        return replace(seen, meant=meant, surplus=surplus, sequels=lambda use: sequels().get(use, ()))

    def _awaited(self, seen: Clues, runs: Sequence[Run]) -> Iterator[tuple[Action, float]]:
        """What the partners wait for or offer where the witness ends, and what they have just sent."""
        for action, party, step in self.demands:
            distance = min(seen.of_line(at) for at in (step.at, party.states[step.source]) if at) if step.at else None
            if distance is not None and distance <= _AT_THE_FAULT:
                yield action, distance
        for run in runs:
            for event in (step.event for step in run.steps[-3:]):
                if event and event.kind == "send" and any(event.receiver == party.name for party in self.own):
                    yield from ((one, _AT_THE_FAULT) for one in self._actions(f"{event.sender}?{event.message}"))

    def _offered(self, runs: Sequence[Run], expected: Run) -> Iterator[tuple[Action, float]]:
        """What the reference offers or has just done. The tested side may offer some of that too."""
        own = {offer.action for run in runs for offer in (run.offers or ())[:_MOST_ACTIONS]}
        offers = [(offer, DOUBT * (offer.action in own)) for offer in (expected.offers or ())[:_MOST_ACTIONS]]
        for step, doubt in (*offers, *((step, DOUBT) for step in expected.steps[-1:])):
            yield from ((action, doubt) for action in self._actions(step.action) if not step.silent)

    def _actions(self, label: str) -> list[Action]:
        """Both a send and a receive, if the label does not say which it is."""
        action = action_of(label, self.is_ccs)
        is_plain = action.message == label and not self.is_ccs
        return [action, action.answer("").towards(None)] if is_plain else [action]

    def _sequels(self) -> Iterator[tuple[Use, Menu]]:
        for action, party, step in self.demands:
            after = (one.action for state in silently(party, step.target) for one in party.leaving[state])
            yield use_of(action), {one.message for one in after if one}

    def _sequels_along(self, run: Run | None) -> Iterator[tuple[Use, Menu]]:
        """Of a reference that is only a state space: after the last steps of its run, and after the next two."""
        if run is None or (lts := run.lts) is None:
            return
        steps = [*run.steps[-_LAST_STEPS:], *(run.offers or ())[:_MOST_ACTIONS]]
        ahead = [(step.action, step.target.number) for step in steps if not step.silent]
        ahead += [pair for _, state in ahead[-len(run.offers or ()) :] for pair in _next_steps(lts, state)]
        for label, state in ahead:
            menu = {self._actions(other)[0].message for other, _ in _next_steps(lts, state)}
            yield from ((use_of(action), menu) for action in self._actions(label))


def _next_steps(lts: LTS, state: int | None) -> list[tuple[str, int]]:
    """The visible steps after any silent ones, each with its target."""

    def steps(source: int) -> list[tuple[int, int]]:
        return [(int(lts.labels[t]), int(lts.targets[t])) for t in lts.leaving(source)[:_MOST_ACTIONS]]

    states = closure(
        [] if state is None else [state], lambda s: (t for label, t in steps(s) if not label), _MOST_ACTIONS
    )
    return [(lts.actions[label], target) for source in states for label, target in steps(source) if label]


def _places(steps: Iterator[tuple[Use, Transition]]) -> Counter[Use]:
    """On how many lines each action is written."""
    return Counter(use for use, _ in {(use, step.at and str(step.at)) for use, step in steps})
