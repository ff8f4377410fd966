"""The conformance relation and its fair strengthening, as games on the reachable pairs of states.

At a pair the refuter picks a transition of the player whose action the role has, and the prover answers with
one of the role. That is an attractor, linear in the pairs and their transitions. The fair relation nests a least
fixed point between two greatest ones, so it is a parity game with three priorities.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from verify.graphs.product import Network, Port, Product, Rule
from verify.kernels.games import Arena
from verify.kernels.graph import components, group_by
from verify.model.lts import LTS, Flags, Ints
from verify.semantics.polarity import Marked

Numbers = NDArray[np.integer]


def product_of(role: Marked, player: Marked, roots: Sequence[tuple[int, int]] | None = None) -> Product:
    """Role and player taking the same action. The labels are the role's."""
    theirs = {text: number for number, text in enumerate(player.lts.actions)}
    shared = [(number, theirs[text]) for number, text in enumerate(role.lts.actions) if number and text in theirs]
    rules = [Rule(own, Port(0, own), Port(1, other)) for own, other in shared]
    return Product(Network([role.lts, player.lts], rules, role.lts.actions), roots=roots)


class Pairs:
    """The pairs found so far. One that is not yet expanded is taken to be related, or if `wary`, to be faulty."""

    def __init__(self, role: Marked, player: Marked, product: Product, *, wary: bool = False) -> None:
        self.role, self.player, self.product, self.wary = role, player, product, wary
        self.lts: LTS = product.lts()
        self.roles, self.players = product.local(0), product.local(1)
        self.sources = self.lts.sources()

    @cached_property
    def misaligned(self) -> Flags:
        """The pairs that differ in mark or finality, are ill-formed, lead more or follow less."""
        role, player, r, p = self.role, self.player, self.roles, self.players
        offered, expected, shared = (variety(lts, lts.labels) for lts in (player.lts, role.lts, self.lts))
        lacking = shared != np.where(role.leads[r], offered[p], expected[r])
        lacking[self.product.expanded :] = self.wary
        differing = (role.leads[r] != player.leads[p]) | (role.final[r] != player.final[p])
        flags: Flags = lacking | differing | player.ill_formed[p]
        return flags

    @cached_property
    def faulty(self) -> Flags:
        """Those, and the pairs from which only the role can finish."""
        return self.misaligned | (self.role.can_finish[self.roles] & ~self.player.can_finish[self.players])

    @cached_property
    def related(self) -> Flags:
        return ~self._lost(self.faulty)

    @cached_property
    def aligned(self) -> Flags:
        """The relation without its demand for a way to finish. Every edit operation keeps this one."""
        return ~self._lost(self.misaligned)

    def refutation(self) -> list[int]:
        """Transitions to a faulty pair, along which the role holds out longest. Call it if pair 0 is unrelated.

        A player that cannot finish often has a plainer fault further on, and that one is preferred.
        """
        goal = self.faulty if self.aligned[0] else self.misaligned
        self._lost(goal)
        arena, moves = self._game
        path: list[int] = []
        pair = 0
        while not goal[pair]:
            path.append(int(moves[arena.choice[arena.targets[arena.choice[pair]]]]))
            pair = int(self.lts.targets[path[-1]])
        return path

    def passes_twins(self, path: list[int]) -> bool:
        """Whether the role has another transition for one of the actions along these."""
        role = self.role.lts
        states = np.append(role.sources(), self.roles[self.sources[path]])
        keys = _keys(states, np.append(role.labels, self.lts.labels[path]))
        own, taken = np.sort(keys[: role.transitions]), keys[role.transitions :]
        return bool((own.searchsorted(taken, "right") - own.searchsorted(taken) > 1).any())

    @cached_property
    def dropping(self) -> Flags:
        """The related pairs at which some transition of the role has no counterpart."""
        kept = self.related[self.lts.targets]
        answered = variety(self.lts, self.lts.labels, self.roles[self.lts.targets], among=kept)
        role = self.role.lts
        return self.related & (answered < variety(role, role.labels, role.targets)[self.roles])

    @cached_property
    def fair(self) -> Flags:
        """The related pairs from which the player can steer to where it has all of the role's choices."""
        if not self.dropping.any():
            return self.related
        role, count, related = self.role, self.lts.states, self.related
        role_peers = variety(role.lts, role.peer_of_label[role.lts.labels])
        by_peer, peer_owners = self._groups(_keys(self.sources, role.peer_of_label[self.lts.labels]))
        steerable = role.leads[self.roles] & (np.bincount(peer_owners, minlength=count) == role_peers[self.roles])

        game = _Game()
        pairs = game.vertices(count, prover=~related)
        option = game.vertices(count, prover=True)
        keep_all, steer = game.vertices(count, prover=False), game.vertices(count, prover=False)
        game.edges(pairs[related], option[related])
        game.edges(option[~self.dropping], keep_all[~self.dropping])
        game.edges(option[steerable], steer[steerable])
        answers, anyhow = [], slice(None)
        for askers, (group, owners), usable in (
            (pairs, self._grouped(self.players), anyhow),
            (keep_all, self._grouped(self.roles), anyhow),
            # The data may forbid a guarded action, so the player cannot count on it.
            (steer, (by_peer, peer_owners), ~role.guarded_labels[self.lts.labels]),
        ):
            answers.append(game.vertices(len(owners), prover=True))
            game.edges(askers[owners][related[owners]], answers[-1][related[owners]])
            game.edges(answers[-1][group[usable]], pairs[self.lts.targets[usable]])
        arena, _ = game.arena()
        priorities = np.zeros(len(arena.provers), np.int32)
        priorities[answers[0]] = 2
        # A vertex on no cycle cannot recur, and leaving it out saves the solver a round for each link of a chain.
        component, cyclic = components(arena.offsets, arena.targets, priorities[arena.targets] == 0)
        priorities[steer] = cyclic[component[steer]]
        return arena.solve(priorities)[pairs]

    def _lost(self, goal: Flags) -> Flags:
        arena, _ = self._game
        everywhere = np.ones(len(arena.provers), np.bool_)
        return arena.attract(False, np.pad(goal, (0, len(everywhere) - len(goal))), everywhere)[: len(goal)]

    @cached_property
    def _game(self) -> tuple[Arena, Ints]:
        """The arena of the plain relation, and for each of the prover's edges its transition among the pairs."""
        game = _Game()
        group, owners = self._grouped(self.players)
        pairs, demands = game.vertices(self.lts.states, prover=False), game.vertices(len(owners), prover=True)
        game.edges(demands[group], pairs[self.lts.targets])
        game.edges(pairs[owners], demands)
        return game.arena()

    def _grouped(self, side: Ints) -> tuple[Numbers, Numbers]:
        """Group the transitions in which one side does the same."""
        return self._groups(_keys(self.sources, self.lts.labels, side[self.lts.targets]))

    def _groups(self, keys: Numbers) -> tuple[Numbers, Numbers]:
        """Each transition's group, and each group's pair."""
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return group, self.sources[first]


class _Game:
    """An arena, put together from blocks of vertices and of edges."""

    def __init__(self) -> None:
        self._provers: list[Flags] = []
        self._edges: list[Sequence[Numbers]] = []

    def vertices(self, count: int, prover: bool | Flags) -> Ints:
        first = sum(map(len, self._provers))
        self._provers.append(np.broadcast_to(prover, count))
        return np.arange(first, first + count, dtype=np.int32)

    def edges(self, sources: Numbers, targets: Numbers) -> None:
        self._edges.append((sources, targets))

    def arena(self) -> tuple[Arena, Ints]:
        """Also, for each edge of the arena, its position among the edges as they were given."""
        provers = np.concatenate(self._provers)
        sources, targets = (np.concatenate(ends) for ends in zip(*self._edges, strict=True))
        offsets, order = group_by(sources, len(provers))
        return Arena(offsets, targets[order], provers), order


def variety(lts: LTS, *columns: Ints, among: Flags | slice = slice(None)) -> Numbers:
    """For each state, how many different rows its transitions have in these columns."""
    sources = lts.sources()[among]
    _, first = np.unique(_keys(sources, *(column[among] for column in columns)), return_index=True)
    return np.bincount(sources[first], minlength=lts.states)


def _keys(first: Ints, *columns: Ints) -> NDArray[np.int64]:
    """One number for each row, equal exactly where the rows are."""
    keys = first.astype(np.int64)
    for column in columns:
        width = int(column.max(initial=0)) + 1
        if int(keys.max(initial=0)) * width >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * width + column
    return keys
