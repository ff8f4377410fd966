"""A diagram as parties, as a global protocol, and as the sequence of its messages, for the other commands.

Each is its token game, explored by the compiled explorer. Where that is large, steps that nobody can see are taken
in one order only, unless the question could tell.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verify.graphs.nets import ANY
from verify.graphs.product import Product
from verify.graphs.search import grouped
from verify.kernels.graph import components
from verify.model.approximation import Crash, Gap, Promise, Undecided
from verify.model.automaton import Action, Direction, Party, System, Table, Transition
from verify.model.lts import LTS
from verify.model.protocol import Edge, GlobalProtocol, Interaction
from verify.model.settings import Settings
from verify.notations.bpmn.cast import Cast, Channel, throws
from verify.notations.bpmn.construction import Terms
from verify.notations.bpmn.elements import ACTIVITIES, Flow, Node, Pool
from verify.notations.bpmn.frames import Crashing, Post
from verify.notations.bpmn.game import Game
from verify.notations.bpmn.lowering import OPEN, clues

SMALL = 2_000
"""A game with up to so many markings keeps them all, and they are named after their tokens."""
_REDUCED = "In {}, steps that send and receive nothing are taken in one order only; --no-reduce takes every order."


def system_of(cast: Cast, settings: Settings, terms: Terms) -> System:
    _require_local_signals(cast)
    _announce(cast, settings.observed or frozenset())
    whole, is_enough = Game(cast, settings, terms._replace(exposed=True)), False
    if whole.translation.invited:
        whole, is_enough = whole.settled()
    pools = [_Pool(Game(cast, settings, whole.terms, roots=[root], queues=OPEN), is_enough) for root in cast.roots]
    peers = {action.peer for pool in pools for action in pool.actions if action and action.peer}
    notes = [_REDUCED.format(pool.game.name) for pool in pools if pool.product.partial().any()]
    notes += whole.assumptions[whole.has_queues :]
    outside = frozenset(peers.difference(cast.roots.values()))
    return System(tuple(pool.party() for pool in pools), "unordered", tuple(notes), outside)


def protocol_of(game: Game, dance: Node, participants: Sequence[Pool]) -> GlobalProtocol:
    game, product = explored(game, [bool(clues(step, Post)) for step in game.steps], observed=False)
    if gaps := _gaps(game, product):
        raise Undecided(f"{dance.label} was read", gaps)
    lts, edges = product.lts(), []
    for source, label, target in lts.triples():
        step = game.steps[label - 1]
        sent = (Interaction(c.sender or "", c.receiver or "", c.name) for c, _ in clues(step, Post))
        edges.append(Edge(source, target, next(sent, None), at=step.node.at))
    final = frozenset(np.flatnonzero(~product.marked([*game.unfinished, *game.crashes])).tolist())
    roles = {pool.label: pool.at for pool in participants}
    return GlobalProtocol(dance.label, roles, 0, final, edges, assumptions=game.assumptions, at=dance.at)


def conversation_of(game: Game) -> LTS:
    """Only the messages between participants are visible, as they are sent."""
    game, product = explored(
        game, [_said(game, firing) is not None for firing in range(len(game.steps))], observed=False
    )
    lts = game.lts(product).renamed([None, *map(partial(_said, game), range(len(game.steps)))])
    note = "Only the messages between participants are compared, as they are sent."
    doubts = [gap for firing, gap in game.doubts.items() if product.happened()[firing + 1]]
    return replace(
        lts,
        final=~product.marked([*game.unfinished, *game.crashes]),
        assumptions=(note, *game.assumptions),
        dropped=tuple(_gaps(game, product)),
        added=tuple(dict.fromkeys(doubts)),
    )


def _said(game: Game, firing: int) -> str | None:
    """A black box sends its message as it is taken."""
    posts = clues(game.steps[firing], Post)
    return next((c.name for c, sends in posts if c.sender and c.receiver and (sends or not c.closed)), None)


def _gaps(game: Game, product: Product) -> list[Gap]:
    return list(dict.fromkeys(map(game.gap, np.flatnonzero(product.overflowed()).tolist())))


def explored(game: Game, visible: Sequence[bool], *, observed: bool) -> tuple[Game, Product]:
    """All of the game, widened as far as it needs, up to branching bisimilarity.

    If only the `observed` orders of visible steps matter, any stubborn set will do, unless some close a cycle.
    """
    most, shown = (
        game.settings.max_states,
        {(s.node, *clues(s, Post)) for s, v in zip(game.steps, visible, strict=True) if v},
    )
    may_reduce = game.settings.reduce and not game.settings.counts_steps
    while True:
        product = Product(game.network())
        product.advance(SMALL)
        firings = [
            firing._replace(visible=firing.visible or (step.node, *clues(step, Post)) in shown)
            for firing, step in zip(game.net.firings, game.steps, strict=True)
        ]
        for widest in (ANY, 1)[not observed :] if may_reduce and not product.complete else ():
            net = replace(game.net, firings=firings, widest=widest, watched=frozenset())
            reduced = Product(replace(game.network(), net=net)).explore(most)
            if not (reduced.ignores() or (game.settings.observed != frozenset() and _idles_for_ever(reduced))):
                product = reduced
                break
        product.explore(most)
        overflowed = np.flatnonzero(product.overflowed()).tolist()
        # Who sends to a pool is not known here, and so neither is how many instances it needs.
        own = [f for f in overflowed if game.queues != OPEN or not any(c.closed for c, _ in clues(game.steps[f], Post))]
        if not (wider := game.widened(own)):
            return game, product
        game = wider


def _idles_for_ever(product: Product) -> bool:
    """Whether some cycle has no marking in which all firings are followed."""
    lts = product.lts()
    return bool(components(lts.offsets, lts.targets, product.partial()[lts.targets])[1].any())


class _Pool:
    """One pool's game as an automaton. A step for which the net has no room leads to a state that has dropped steps."""

    def __init__(self, game: Game, is_enough: bool) -> None:
        """If the room `is_enough` among the other pools, those steps never happen, and are left out."""
        self.is_enough = is_enough
        visible = [_action(game, step) is not None for step in range(len(game.steps))]
        self.game, self.product = explored(game, visible, observed=game.settings.observed is not None)
        self.actions = [_action(self.game, firing) for firing in range(len(self.game.steps))]

    def party(self) -> Party:
        game, product, lts = self.game, self.product, self.product.lts()
        missing = [
            (state, firing)
            for state in np.flatnonzero(product.blocked() & (not self.is_enough)).tolist()
            for firing in product.hindered(state)
        ]
        beyond = {firing: lts.states + n for n, firing in enumerate(dict.fromkeys(f for _, f in missing))}
        names = [*self._names(), *(f"beyond-{number}" for number in range(len(beyond)))]
        extra = np.array([(state, firing, beyond[firing]) for state, firing in missing], np.int32).reshape(-1, 3)
        sources, firings, targets = (
            np.append(column, more)
            for column, more in zip((lts.sources(), lts.labels - 1, lts.targets), extra.T, strict=True)
        )
        kinds = {action: kind for kind, action in enumerate(dict.fromkeys(self.actions[f] for f in np.unique(firings)))}
        columns = sources, np.array([kinds.get(action, 0) for action in self.actions], np.int32)[firings], targets

        def transition(number: int, action: Action | None) -> Transition:
            firing = int(firings[number])
            step, gap = game.steps[firing], game.doubts.get(firing)
            note = " ".join(filter(None, [str(step.node), "" if action else game.step(firing).note]))
            added = gap and replace(gap, promise=Promise.NOTHING if firing in game.risks else Promise.ONE_OF)
            return Transition(
                names[sources[number]], names[targets[number]], action, note=note, at=step.node.at, added=added
            )

        table = Table({name: number for number, name in enumerate(names)}, columns, list(kinds), [], transition)
        places = [
            game.steps[firings[first]].node.at if first < end else None
            for first, end in zip(lts.offsets, lts.offsets[1:], strict=False)
        ]
        if lts.states <= SMALL:
            places = [next(iter(game.state(product, n).places), at) for n, at in enumerate(places)]
        final = np.flatnonzero(~product.marked([*game.unfinished, *game.crashes])).tolist()
        return Party(
            game.name,
            dict(zip(names, [*places, *[None] * len(beyond)], strict=True)),
            names[0],
            frozenset(names[state] for state in final),
            list(table) if game.doubts else table,
            at=game.roots[0].at,
            dropped={names[state]: game.gap(firing) for firing, state in beyond.items()},
            crashed={names[state]: crash for state, crash in self._crashed()},
        )

    def _names(self) -> list[str]:
        """The ids of the nodes that the tokens are at, joined by `+`."""
        game, product = self.game, self.product
        if product.states > SMALL:
            return list(map(str, range(product.states)))
        names, seen = [], Counter[str]()
        for state in range(product.states):
            marking = product.marking(state)
            nodes = (held.target if isinstance(held, Flow) else held for _, held in game.tokens(marking))
            idle = (
                "ending" if any(marking[place] for place in game.translation.markers) else "ended" if state else "idle"
            )
            name = "+".join(node.id for node in nodes) or idle
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
        return names

    def _crashed(self) -> Iterator[tuple[int, Crash]]:
        for crashing, place in self.game.translation.crashes.items():
            crash = Crash(_fault(crashing), crashing.node.at)
            yield from ((state, crash) for state in np.flatnonzero(self.product.marked([place])).tolist())


def _fault(crashing: Crashing) -> str:
    node, trigger = crashing
    return trigger.name or trigger.code or node.label if trigger else f"no flow out of '{node.label}'"


def _action(game: Game, firing: int) -> Action | None:
    """Where a diagram has message flows, an event without one has nothing to do with its partners."""
    for channel, sends in clues(game.steps[firing], Post):
        peer = channel.receiver if sends else channel.sender
        if peer != game.name and (peer or channel.announces or not game.cast.has_message_flows):
            return Action(Direction.SEND if sends else Direction.RECEIVE, channel.name, peer, tag=channel.tag)
    return None


def _announce(cast: Cast, observed: frozenset[str]) -> None:
    """A formula may name an activity or an event, which then tells the environment that it happens."""
    messages = {channel.name for table in (cast.sends, cast.receives) for own in table.values() for channel in own}
    for node, pool in cast.pool_of.items():
        if node.parent and (node.kind in ACTIVITIES or not node.tag.endswith("Gateway")):
            for name in observed.difference(messages).intersection([node.name, node.id]):
                cast.sends[node].insert(0, Channel(name, pool, None, node.at, announces=True))


def _require_local_signals(cast: Cast) -> None:
    uses = [
        (t.name, node) for node in cast.pool_of for t in node.triggers if t.kind == "signal" and t.name in cast.signals
    ]
    for name, pairs in grouped(uses, lambda use: use[0]).items():
        if len({cast.pool_of[node] for _, node in pairs}) > 1:
            thrower = next(node for _, node in pairs if throws(node))
            remedy = "'verify sound' follows it, and so does a message flow in its place."
            raise Undecided(
                "the pools were read", [Gap(f"the signal '{name}' passes between them", thrower.at, remedy)]
            )
