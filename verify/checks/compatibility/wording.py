"""A mismatch, and the sentence for each kind."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from verify.checks.compatibility.labels import Types
from verify.checks.compatibility.pairs import UNREACHED, LocalStep, Pair, Pairs, seen_from
from verify.checks.compatibility.service import Service, signature
from verify.model.automaton import Direction
from verify.model.errors import listing
from verify.model.source import Span

_VERBS = {Direction.SEND: "send", Direction.RECEIVE: "receive"}


class Kind(StrEnum):
    MISSING = "missing message"
    NAME = "name"
    DIRECTION = "direction"
    NUMBER = "parameter number"
    ORDER = "parameter order"
    TYPE = "parameter type"
    NATURE = "state nature"
    DEADLOCK = "deadlock"


@dataclass(frozen=True)
class Mismatch:
    """`places` are in the first file and in the second. One that is not `reachable` lies behind another."""

    kind: Kind
    pair: Pair
    text: str
    places: tuple[Span, ...]
    reachable: bool
    refused: LocalStep | None = None
    """The transition that is owed a match and finds none. Without one, the fault is that the two cannot finish."""
    consequence: bool = False
    """Whether mending another entry should mend this one too."""


def mismatch(pairs: Pairs, kind: Kind, pair: Pair, text: str, *moves: LocalStep) -> Mismatch:
    """A service is pointed at by its transition, if that is among the `moves`, and otherwise by its state."""
    transitions = dict(moves)
    places = [
        (side in transitions and service.transition(transitions[side]).at) or service.place(pair[side])
        for side, service in enumerate(pairs.services)
    ]
    return Mismatch(kind, pair, text, tuple(filter(None, places)), bool(pairs.number[pair] != UNREACHED))


def differences(pairs: Pairs, pair: Pair, move: LocalStep, miss: int) -> Iterator[Mismatch]:
    """How a transition differs from the partner's transition that nearly matches it."""
    side, number = move
    ours, theirs = pairs.services[side], pairs.services[1 - side]
    one, other = ours.label(number), theirs.label(miss)
    same_way = one.direction is other.direction
    kinds = [
        *[Kind.NAME] * (not pairs.likeness.named_alike[pairs.labels(side, number, miss)]),
        *[Kind.DIRECTION] * same_way,
        *_parameter_faults(one.types, other.types),
    ]
    text = f"{_does(ours, number)}, {'and' if same_way else 'but'} {_does(theirs, miss, also=same_way)}."
    return (mismatch(pairs, kind, pair, text, move, (1 - side, miss)) for kind in kinds)


def missing(pairs: Pairs, pair: Pair, move: LocalStep, *, waits: bool) -> Mismatch:
    side, number = move
    ours, theirs = pairs.services[side], pairs.services[1 - side]
    action = ours.action(number)
    opposite = action.direction.opposite
    namesakes = seen_from(side, pairs.likeness.named_alike)[ours.lts.labels[number]] & theirs.directed({opposite})
    if elsewhere := dict.fromkeys(theirs.sources[namesakes[theirs.lts.labels]].tolist()):
        lack = f"can {_VERBS[opposite]} it only in {listing((theirs.states[state] for state in elsewhere), 3)}"
    else:
        lack = f"never {_VERBS[opposite]}s it"
    wish = f"{ours.name} waits to {_VERBS[action.direction]} {signature(action)}" if waits else _does(ours, number)
    return mismatch(pairs, Kind.MISSING, pair, f"{wish}, but {theirs.name} {lack}.", move)


def deadlock(pairs: Pairs, pair: Pair, *, stuck: bool) -> Mismatch:
    first, second = map(_waiting, pairs.services, pair)
    if stuck:
        text = f"neither can move: {first}, and {second}."
    else:
        text = "they can go on for ever from here, but are never both in a final state."
    if endless := [service.name for service in pairs.services if not service.final.any()]:
        text += f" No state of {' or '.join(endless)} is marked final."
    return mismatch(pairs, Kind.DEADLOCK, pair, text)


def nature(pairs: Pairs, pair: Pair, side: int) -> Mismatch:
    """Only the other service than `side` is in a final state."""
    busy, done = pairs.services[side], pairs.services[1 - side]
    text = f"{done.name} is in a final state, but {busy.name} is not"
    if busy.lacks_final_mark(pair[side]):
        text += f". If {busy.name} may stop in {busy.states[pair[side]]}, mark that state final"
    return mismatch(pairs, Kind.NATURE, pair, f"{text}.")


def _parameter_faults(ours: Types, theirs: Types) -> list[Kind]:
    """Lists that differ have at least one."""
    short, long = sorted((ours, theirs), key=len)
    shared = Counter(short) & Counter(long)
    faults = [Kind.NUMBER] * (len(short) != len(long))
    if shared.total() < len(short):
        return [*faults, Kind.TYPE]
    rest = iter(long)
    return faults if all(kind in rest for kind in short) else [*faults, Kind.ORDER]


def _does(service: Service, number: int, *, also: bool = False) -> str:
    action = service.action(number)
    return f"{service.name} {'also ' * also}{_VERBS[action.direction]}s {signature(action)}"


def _waiting(service: Service, state: int) -> str:
    labels = [service.label(number) for number in service.visible(state)]
    wishes = [
        f"to {verb} {listing(names, 4).replace(' and ', ' or ')}"
        for direction, verb in _VERBS.items()
        if (names := dict.fromkeys(label.message for label in labels if label.direction is direction))
    ]
    if wishes:
        return f"{service.name} waits {' or '.join(wishes)}"
    return f"{service.name} has {'finished' if service.final[state] else 'no transition and is not final'}"
