"""The rules of CCS, on states in a normal form.

A state is a sequential term or a composition of states, under one renaming that stands for all the
restrictions and relabellings around it. Since renamings compose, recursion through them stays finite.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import product
from typing import Generic, NamedTuple, TypeVar

from verify.graphs.search import preorder
from verify.model.errors import InputError, LimitReached, suggestion
from verify.model.source import Span
from verify.model.tuning import tuning
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.program import Program
from verify.notations.ccs.terms import Term
from verify.notations.ccs.writer import show

Tag = TypeVar("Tag")

MOST_PARTS = 100_000


class Blocked(Enum):
    BLOCKED = 0


Fate = str | None | Blocked
"""What becomes of an action: another action, the silent one, or nothing."""


@dataclass(frozen=True, eq=False)
class Renaming:
    """The fate of each channel that has one. `Rules` makes each renaming once, so identity is equality."""

    fates: dict[str, Fate]

    def __call__(self, action: Fate) -> Fate:
        if not self.fates or not isinstance(action, str):
            return action
        channel = ccs.channel(action)
        fate = self.fates.get(channel, channel)
        return ccs.complement(fate) if isinstance(fate, str) and channel != action else fate


class Sequential(NamedTuple):
    """`term` is a position in `Rules.terms`."""

    renaming: Renaming
    term: int


class Composition(NamedTuple):
    renaming: Renaming
    parts: tuple["Process", ...]


class Awaiting(NamedTuple):
    """`inner` runs until it exits. `then` is the term that follows, or None if its parts are to exit together."""

    renaming: Renaming
    inner: "Process"
    then: int | None


Leaf = Sequential | Awaiting
Process = Leaf | Composition


class Derivative(NamedTuple):
    """A step. `places` are its prefixes, and a handshake names its `channel`."""

    action: str | None
    target: Process
    places: tuple[Span, ...]
    channel: str = ""


class Interaction(NamedTuple, Generic[Tag]):
    """What a composition makes of the offers of its leaves: one alone, or a handshake of two."""

    action: str | None
    offers: tuple[Tag, ...]
    channel: str = ""


class Rules:
    """With `merge`, equal terms are one state. Without, they must also be on one line and have one name, so
    that a run shows the very lines and definitions that it passes."""

    def __init__(self, program: Program, *, merge: bool) -> None:
        self.specification, self.handshakes = program.specification, program.specification.handshakes
        self.terms: list[Term] = []
        self._numbers: dict[int, int] = {}
        self._names: dict[int, ccs.Definition] = {}
        self._renamings: dict[frozenset[tuple[str, Fate]], Renaming] = {}
        self._wrappers: dict[tuple[Renaming, int], Renaming] = {}
        self._compositions: dict[int, tuple[Process, ...]] = {}
        self._awaited: dict[Awaiting, list[Derivative]] = {}
        self._widths: dict[int, int] = {}
        self._fates_left = tuning().most_fates
        self.identity = self._renaming({})
        known: dict[Hashable, int] = {}
        for definition in program.reached:
            self._number(definition.body, known, merge)
            if definition.family or not isinstance(definition.body, ccs.Nil):
                self._names.setdefault(self._numbers[id(definition.body)], definition)
        self.initial = self.process(program.main.body, self.identity)

    def process(self, term: Term, renaming: Renaming) -> Process:
        term, renaming = self._unwrapped(term, renaming)
        if isinstance(term, ccs.Parallel):
            return Composition(renaming, self._parts(term))
        if isinstance(term, ccs.Sequence):
            then = self._numbers[id(term.then)] if term.then else None
            return Awaiting(renaming, self.process(term.first, self.identity), then)
        return Sequential(self.identity if isinstance(term, ccs.Nil) else renaming, self._numbers[id(term)])

    def derivatives(self, process: Process) -> list[Derivative]:
        if isinstance(process, Composition):
            return self._joint_derivatives(process)
        if isinstance(process, Awaiting):
            if process not in self._awaited:
                self._awaited[process] = self._awaited_derivatives(process)
            return self._awaited[process]
        found = []
        todo, seen = [(self.terms[process.term], process.renaming)], set()
        while todo:
            term, renaming = self._unwrapped(*todo.pop())
            if isinstance(term, ccs.Prefix):
                action = renaming(term.action)
                if action is not Blocked.BLOCKED:
                    found.append(Derivative(action, self.process(term.then, renaming), (term.at,) if term.at else ()))
            elif (id(term), renaming) not in seen:
                seen.add((id(term), renaming))
                if isinstance(term, ccs.Choice):
                    todo += [(option, renaming) for option in reversed(ccs.subterms(term))]
                elif isinstance(term, ccs.Parallel | ccs.Sequence):
                    found += self.derivatives(self.process(term, renaming))
        return found

    def tidied(self, process: Process) -> Process:
        """Without the parts that have stopped, so that a process which forks and joins comes back to itself."""
        if not isinstance(process, Composition):
            return process
        parts = [self.tidied(part) for part in process.parts]
        alive = [part for part in parts if isinstance(part, Composition) or self.derivatives(part)] or parts[:1]
        if len(alive) == 1:
            return alive[0]._replace(renaming=self._composed(process.renaming, alive[0].renaming))
        flat = [p for part in alive for p in (part.parts if _is_bare(part) else [part])]  # type: ignore[union-attr]
        return Composition(process.renaming, tuple(flat))

    def name(self, process: Process) -> str:
        if isinstance(process, Composition):
            return " | ".join(map(self.name, leaves(process)))
        if isinstance(process, Awaiting):
            inner = self.name(process.inner)
            if process.then is None:
                return f"({inner})"
            return f"{inner}; {self.name(self.process(self.terms[process.then], self.identity))}"
        definition = self._names.get(process.term)
        return definition.name if definition else show(self.terms[process.term], most=40)

    def places(self, process: Process) -> tuple[Span, ...]:
        return tuple(filter(None, map(self._place, running_terms(process))))

    def part_names(self, term: Term, name: str = "") -> Iterator[str]:
        """For each leaf of a term, the name by which its composition calls it, if any."""
        while isinstance(term, ccs.Reference | ccs.Restriction | ccs.Relabelling):
            if isinstance(term, ccs.Reference):
                definition = self.specification.definitions[term.name]
                term, name = definition.body, name or definition.name
            else:
                term = term.term
        if not isinstance(term, ccs.Parallel):
            yield name
            return
        for operand in _operands(term):
            yield from self.part_names(operand)

    def sequential_term(self, definition: ccs.Definition) -> int | None:
        """The term of the state that a definition names, unless that is made of several."""
        process = self.process(definition.body, self.identity)
        return process.term if isinstance(process, Sequential) else None

    def _awaited_derivatives(self, process: Awaiting) -> list[Derivative]:
        (renaming, inner, then), exit_ = process, self.handshakes.exit
        steps, found = self.derivatives(inner), []
        if then is None and isinstance(inner, Composition):
            steps = [step for step in steps if step.action != exit_]
            for ends in product(*([s for s in self.derivatives(part) if s.action == exit_] for part in inner.parts)):
                after = inner._replace(parts=tuple(end.target for end in ends))
                steps.append(Derivative(exit_, after, tuple(place for end in ends for place in end.places)))
        for step in steps:
            if step.action == exit_ and then is not None:
                found.append(Derivative(None, self.process(self.terms[then], renaming), step.places, exit_))
            elif (action := renaming(step.action)) is not Blocked.BLOCKED:
                # A part that has stopped must stay among those that exit together, since it keeps them from it.
                target = step.target if then is None else self.tidied(step.target)
                found.append(step._replace(action=action, target=process._replace(inner=target)))
        return found

    def _parts(self, term: ccs.Parallel) -> tuple[Process, ...]:
        """Made once for each term, and counted, since definitions can double a composition again and again."""
        if id(term) not in self._compositions:
            parts = tuple([self.process(part, self.identity) for part in _operands(term)])
            width = sum(self._widths[id(part.parts)] if isinstance(part, Composition) else 1 for part in parts)
            if width > MOST_PARTS:
                raise LimitReached(f"{self.specification.path} runs more than {MOST_PARTS:,} processes in parallel.")
            self._compositions[id(term)], self._widths[id(parts)] = parts, width
        return self._compositions[id(term)]

    def _place(self, number: int) -> Span | None:
        if definition := self._names.get(number):
            return definition.at
        term = self.terms[number]
        while not isinstance(term, ccs.Nil | ccs.Reference | ccs.Prefix):
            term = ccs.subterms(term)[0]
        return term.at

    def _joint_derivatives(self, process: Composition) -> list[Derivative]:
        """One step of a composition that stands inside a sequential term, as in `(P | Q) + R`."""
        before = leaves(process)
        offers = [[(step.action, (i, step)) for step in self.derivatives(leaf)] for i, leaf in enumerate(before)]
        found = []
        for action, taken, channel in interactions(process, iter(offers), self.handshakes):
            after: list[Process] = list(before)
            for index, step in taken:
                after[index] = step.target
            places = tuple(place for _, step in taken for place in step.places)
            found.append(Derivative(action, refilled(process, iter(after)), places, channel or taken[0][1].channel))
        return found

    def _unwrapped(self, term: Term, renaming: Renaming) -> tuple[Term, Renaming]:
        while True:
            if isinstance(term, ccs.Reference):
                term = self.specification.definitions[term.name].body
            elif isinstance(term, ccs.Restriction | ccs.Relabelling):
                key = (renaming, id(term))
                if key not in self._wrappers:
                    self._wrappers[key] = self._composed(renaming, self._renaming(self._fates(term)))
                term, renaming = term.term, self._wrappers[key]
            else:
                return term, renaming

    def _fates(self, term: ccs.Restriction | ccs.Relabelling) -> dict[str, Fate]:
        if isinstance(term, ccs.Relabelling):
            return dict(term.renames)
        channels, sets = term.channels, self.specification.sets
        if isinstance(channels, ccs.Reference):
            if channels.name not in sets:
                way = suggestion(channels.name, sets) or f"; write a single channel as {{{channels.name}}}"
                raise InputError(f"no set is named '{channels.name}'{way}", channels.at)
            channels = sets[channels.name]
        return dict.fromkeys(channels, Blocked.BLOCKED)

    def _composed(self, outer: Renaming, inner: Renaming) -> Renaming:
        return self._renaming(outer.fates | {channel: outer(fate) for channel, fate in inner.fates.items()})

    def _renaming(self, fates: dict[str, Fate]) -> Renaming:
        changed = {channel: fate for channel, fate in fates.items() if channel != fate}
        key = frozenset(changed.items())
        if key not in self._renamings:
            self._renamings[key] = Renaming(changed)
            self._fates_left -= len(changed)
            if self._fates_left < 0:
                raise LimitReached(
                    f"{self.specification.path} piles up too many restrictions and relabellings: they may name "
                    f"{tuning().most_fates:,} channels, over all their combinations."
                )
        return self._renamings[key]

    def _number(self, body: Term, known: dict[Hashable, int], merge: bool) -> None:
        terms = [body]
        for term in terms:
            terms += ccs.subterms(term)
        named = next(term for term in terms if not isinstance(term, ccs.Restriction | ccs.Relabelling))
        for term in reversed(terms):
            key: Hashable = (type(term).__name__, *(self._numbers[id(subterm)] for subterm in ccs.subterms(term)))
            own: Hashable = None
            match term:
                case ccs.Prefix(at=at):
                    own = (term.action, None if merge or at is None else at.line)
                case ccs.Nil(at=at):
                    own = None if merge or at is None else at.line
                case ccs.Reference():
                    own = term.name
                case ccs.Restriction() | ccs.Relabelling():
                    own = self._renaming(self._fates(term))
            if term is named and not merge:
                own = (own, id(term))
            number = self._numbers[id(term)] = known.setdefault((key, own), len(self.terms))
            if number == len(self.terms):
                self.terms.append(term)


def leaves(process: Process) -> list[Leaf]:
    if not isinstance(process, Composition):
        return [process]
    return [leaf for part in process.parts for leaf in leaves(part)]


def running_terms(process: Process) -> list[int]:
    if isinstance(process, Sequential):
        return [process.term]
    parts = [process.inner] if isinstance(process, Awaiting) else process.parts
    return [term for part in parts for term in running_terms(part)]


def depth(process: Process) -> int:
    return 1 + max(map(depth, process.parts)) if isinstance(process, Composition) else 0


def refilled(process: Process, new_leaves: Iterator[Process]) -> Process:
    if not isinstance(process, Composition):
        return next(new_leaves)
    return Composition(process.renaming, tuple([refilled(part, new_leaves) for part in process.parts]))


def interactions(
    process: Process, offers: Iterator[Iterable[tuple[str | None, Tag]]], handshakes: ccs.Handshakes
) -> Sequence[Interaction[Tag]]:
    """The rules for `|`, restriction and relabelling, given what each leaf in turn offers."""
    if not isinstance(process, Composition):
        return [Interaction(action, (tag,)) for action, tag in next(offers)]
    found: list[Interaction[Tag]] = []
    earlier: dict[str, list[Interaction[Tag]]] = defaultdict(list)
    for part in process.parts:
        own = interactions(part, offers, handshakes)
        for step in own:
            if (action := process.renaming(step.action)) is not Blocked.BLOCKED:
                found.append(step._replace(action=action))
            if step.action is not None:
                partners = earlier.get(handshakes.partner(step.action), ())
                found += [Interaction(None, p.offers + step.offers, handshakes.name(step.action)) for p in partners]
        if len(found) > tuning().most_handshakes:
            raise LimitReached(f"the parts of a '|' can act or meet in more than {tuning().most_handshakes:,} ways.")
        for step in own:
            if step.action is not None:
                earlier[step.action].append(step)
    return found


def _operands(term: ccs.Parallel) -> Iterator[Term]:
    """Brackets around a `|` mean nothing, and generated models have thousands."""
    inside = preorder(term.parts, lambda part: part.parts if isinstance(part, ccs.Parallel) else ())
    return (part for part in inside if not isinstance(part, ccs.Parallel))


def _is_bare(process: Process) -> bool:
    return isinstance(process, Composition) and not process.renaming.fates
