"""Every conformant variant of a party at once, as a game against its partners.

A party sees only its own actions, so a *position* is one of its states, or a new one, with all the tuples in which
the partners may then be. A *stance* is a way to be there: its mark, finality and peers. Stances that meet a refusal
or a deadlock, or from which some tuple cannot finish, are removed until none is left to remove. If the initial
position keeps a stance, what remains is a patch; if not, there is none, however many copies it makes.
The positions can be exponential in the partners' tuples if the party cannot tell those apart.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations
from math import inf
from typing import Any, NamedTuple, TypeVar

from verify.checks.edits.partners import Knowledge, Partners
from verify.checks.edits.sketch import Arc, Sketch
from verify.graphs.search import closure
from verify.model.automaton import Transition
from verify.model.errors import too_many_states
from verify.model.progress import tick

NEW = -1
Option = TypeVar("Option")


class TooLarge(Exception):
    """A solution would be larger than it was allowed to be."""


class Kind(IntEnum):
    ADD, DROP, TWIN, SPLIT = range(2, 6)  # A kind can be a price, and must then differ from True and False.


class Need(NamedTuple):
    """A change to the copies of one state, which may be NEW."""

    kind: Kind
    label: str
    state: int
    leads: bool
    final: bool


class Position(NamedTuple):
    state: int
    knowledge: Knowledge
    initial: bool = False


@dataclass(eq=False)
class Branch:
    """One action of a stance. An added one may go anywhere, so it has no `arcs` of the party's own."""

    label: str
    peer: str | None
    step: Transition
    knowledge: Knowledge
    arcs: Sequence[Arc]
    usable: bool
    targets: Sequence[Position] = field(init=False)

    def __post_init__(self) -> None:
        self.targets = [Position(arc.target, self.knowledge) for arc in self.arcs]


@dataclass(eq=False)
class Stance:
    position: Position
    leads: bool
    final: bool
    peers: Sequence[str | None]
    branches: list[Branch] = field(default_factory=list)

    def need(self, kind: Kind, label: str = "") -> Need:
        return Need(kind, label, self.position.state, self.leads, self.final)


class Game:
    """The stances of each position, worked out once and shared by all the solutions that are tried."""

    def __init__(self, party: Sketch, partners: Partners, max_states: int) -> None:
        self.party, self.partners, self.max_states = party, partners, max_states
        self.start = Position(party.initial, partners.initial, initial=True)
        self.targets = [*range(len(party.nodes)), NEW]
        self._stances: dict[Position, list[Stance]] = {}

    def stances(self, position: Position) -> list[Stance]:
        """Those that make progress in every tuple, the least changed first."""
        if position not in self._stances:
            if len(self._stances) >= self.max_states:
                raise too_many_states(self.max_states)
            broken = any(self.partners.situations[t].broken for t in position.knowledge)
            stances = filter(self._progresses, () if broken else self._candidates(position))
            self._stances[position] = [self._with_branches(stance) for stance in stances]
        return self._stances[position]

    def _candidates(self, position: Position) -> Iterator[Stance]:
        new, names = position.state == NEW, self.partners.names
        own = [] if new else list(dict.fromkeys(arc.peer for arc in self.party.arcs[position.state]))
        node = self.party.nodes[position.state]
        for leads, final in [(False, True), (False, False), (True, False), (True, True)] if new else [node[1:3]]:
            if leads:
                # Only a peer that is sometimes busy can hold the party up, and so be worth leaving out.
                listening = [self.partners.situations[t].listening for t in position.knowledge]
                peers = [peer for peer in names if any(peer in each for each in listening)] if new else own
                busy = [peer for peer in peers if peer in names and not all(peer in each for each in listening)]
                for left_out in (some for size in range(len(busy) + 1) for some in combinations(busy, size)):
                    yield Stance(position, True, final, [peer for peer in peers if peer not in left_out])
            elif own:
                yield from [Stance(position, False, final, own)] if len(own) == 1 else []
            else:
                demanding = {peer for t in position.knowledge for peer in self.partners.situations[t].demands}
                yield from [] if demanding else [Stance(position, False, final, ())]
                yield from (Stance(position, False, final, [peer]) for peer in names if demanding)

    def _progresses(self, stance: Stance) -> bool:
        partners = [peer for peer in stance.peers if peer in self.partners.names]
        for situation in map(self.partners.situations.__getitem__, stance.position.knowledge):
            if stance.leads:
                moves = situation.listening.issuperset(partners)
            else:
                led_from_outside = len(partners) < len(stance.peers)
                moves = (
                    led_from_outside or not situation.ready.isdisjoint(partners) or (stance.final and situation.at_rest)
                )
            if not (moves or situation.busy):
                return False
        return True

    def _with_branches(self, stance: Stance) -> Stance:
        partners, (state, knowledge, _) = self.partners, stance.position
        situations = [partners.situations[t] for t in sorted(knowledge)]
        own = {} if state == NEW else self.party.twins(state)
        steps = {text: twins[0].step for text, twins in own.items()}
        if state == NEW or not stance.leads:
            for leads, text in (key for situation in situations for key in situation.with_party):
                if leads == stance.leads and text not in steps and partners.actions[text].peer in stance.peers:
                    steps[text] = Transition("", "", partners.actions[text])
        for text, step in steps.items():
            peer = step.peer
            refused = stance.leads and any(peer in s.listening and (True, text) not in s.with_party for s in situations)
            after = partners.after(knowledge, stance.leads, text, peer)
            stance.branches.append(
                Branch(text, peer, step, after, own.get(text, ()), peer in stance.peers and not refused)
            )
        return stance


class Solution:
    """The stances that survive if only the changes that `allowed` accepts are made.

    `denied` has changes of which any solution needs at least one, if this one is not `won`. An added action goes to
    one of `targets`, which may depend on what the party then knows. `pins` narrows a position to one stance,
    a stance to one branch, a branch to one position, or an addition, in all its copies, to one target.
    """

    def __init__(
        self,
        game: Game,
        allowed: Callable[[Need], bool],
        targets: Sequence[int] | dict[Knowledge, list[int]],
        pins: Mapping[Hashable, Any],
        most: float = inf,
    ) -> None:
        self.game, self._allowed, self._targets, self._pins = game, allowed, targets, pins
        self.denied: dict[Need, None] = {}
        self.alive: dict[Position, list[Stance]] = {}
        self._options: dict[Branch, Sequence[Position]] = {}
        self._entering: dict[Position, list[Stance]] = {game.start: []}
        self.size = 0
        closure([game.start], lambda position: self._expand(position, most))
        self._settle([stance for stances in self.alive.values() for stance in stances])
        while self.won and (trapped := self._trapped()):
            self._settle([other for stance in trapped for other in self._remove(stance)])

    @property
    def won(self) -> bool:
        return bool(self.alive[self.game.start])

    def options(self, branch: Branch) -> list[Position]:
        """Where the branch can still go."""
        return [position for position in self._options.get(branch, ()) if self.alive[position]]

    def _expand(self, position: Position, most: float) -> Iterator[Position]:
        stances = self._pinned(position, self.game.stances(position))
        self.alive[position] = list(filter(self._opens, stances))
        self.size += 1 + len(stances)
        for stance in self.alive[position]:
            for option in (option for branch in stance.branches for option in self._options.get(branch, ())):
                self._entering.setdefault(option, []).append(stance)
                self.size += 1
                yield option
        if self.size > most:
            raise TooLarge
        if not len(self.alive) % 10_000:
            tick("Looking for a patch, positions", len(self.alive))

    def _opens(self, stance: Stance) -> bool:
        """Give each branch its options, unless the stance needs a change that is not allowed."""
        for branch in self._pinned(stance, stance.branches):
            if not branch.usable:
                if branch.arcs and not self._may_lose(stance, branch):
                    return False
            elif branch.arcs:
                self._options[branch] = branch.targets
            elif self._may(stance.need(Kind.ADD, branch.label)):
                every = self._targets[branch.knowledge] if isinstance(self._targets, dict) else self._targets
                targets = self._pinned(stance.need(Kind.ADD, branch.label), every)
                self._options[branch] = self._pinned(branch, [Position(t, branch.knowledge) for t in targets])
            elif not stance.leads:
                return False
        return True

    def _settle(self, doubtful: list[Stance]) -> None:
        while doubtful:
            stance = doubtful.pop()
            if stance in self.alive[stance.position] and not self._stands(stance):
                doubtful += self._remove(stance)

    def _stands(self, stance: Stance) -> bool:
        for branch in stance.branches:
            if options := self.options(branch):
                if len(options) < len(branch.arcs) and not self._may(stance.need(Kind.TWIN, branch.label)):
                    return False
            elif not stance.leads or (branch.arcs and not self._may_lose(stance, branch)):
                return False
        return not stance.leads or any(map(self.options, stance.branches))

    def _remove(self, stance: Stance) -> list[Stance]:
        """Returns the stances that may fall with it."""
        self.alive[stance.position].remove(stance)
        return [] if self.alive[stance.position] else self._entering[stance.position]

    def _trapped(self) -> list[Stance]:
        """The stances with a tuple from which the party and its partners cannot all finish."""
        partners = self.game.partners
        before: dict[tuple[Stance | Position, int], list[tuple[Stance | Position, int]]] = {}
        pairs = [
            (stance, t) for position, stances in self.alive.items() for stance in stances for t in position.knowledge
        ]
        for stance, t in pairs:
            before.setdefault((stance, t), []).append((stance.position, t))
            for after in partners.situations[t].among_themselves:
                before.setdefault((stance, after), []).append((stance, t))
            for branch in stance.branches:
                for after in partners.successors(t, stance.leads, branch.label, branch.peer):
                    for option in self._options.get(branch, ()):
                        before.setdefault((option, after), []).append((stance, t))
        self.size += len(before)
        finishing: list[tuple[Stance | Position, int]] = [
            (stance, t) for stance, t in pairs if stance.final and partners.situations[t].finished
        ]
        hopeful = closure(finishing, lambda pair: before.get(pair, ()))
        return list(dict.fromkeys(stance for stance, t in pairs if (stance, t) not in hopeful))

    def _may_lose(self, stance: Stance, branch: Branch) -> bool:
        """An action goes by leading less, or with the other half of a split, which must then go or lead elsewhere."""
        if self._may(stance.need(Kind.DROP, branch.label)):
            return True
        if stance.position.initial or not self._may(stance.need(Kind.SPLIT)):
            return False
        return len({other.peer for other in stance.branches}) > 1 or self._may(stance.need(Kind.TWIN))

    def _may(self, need: Need) -> bool:
        if self._allowed(need):
            return True
        self.denied[need] = None
        return False

    def _pinned(self, point: Hashable, options: Sequence[Option]) -> Sequence[Option]:
        return [self._pins[point]] if self._pins and point in self._pins else options
