"""One-step edits of CCS: another continuation, action or order, and one prefix or alternative more or less."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from verify.graphs.search import closure, multimap, preorder
from verify.model.automaton import Action, Direction
from verify.model.repairs import DOUBT, FAR, Change, Clues, Menu, Repair, Slip, replacing, use_of
from verify.model.source import Span
from verify.notations.ccs.composition_repairs import of_restriction
from verify.notations.ccs.terms import (
    Choice,
    Nil,
    Prefix,
    Reference,
    Restriction,
    Specification,
    Term,
    channel,
    complement,
    subterms,
)
from verify.notations.repairing import Targets, missing, new_names
from verify.text.actions import spelled

_NIL = "0"


def repairs(specification: Specification, pick: str | None, clues: Clues) -> Iterator[Repair]:
    return _Edits(specification, pick, clues).all()


class _Edits:
    def __init__(self, specification: Specification, pick: str | None, clues: Clues) -> None:
        self.definitions = specification.definitions
        self.terms = {name: list(preorder([one.body], subterms)) for name, one in self.definitions.items()}
        arcs = [(name, t.name) for name, terms in self.terms.items() for t in terms if isinstance(t, Reference)]
        arcs = [arc for arc in arcs if arc[1] in self.definitions]
        self.calls, self.seen = multimap(arcs), clues
        self.used = self._called([pick] if pick else self.definitions)
        # An edit neither changes what the reference is made of, nor hands the work over to it.
        self.fixed = set(self._called([clues.reference] if clues.reference else []))
        foreign = self.fixed.difference(self.used)
        entered = {target for source, target in arcs if source != target}
        # A definition that only names or composes others is where a system starts, and no step should lead to it.
        menus = {name: _menu(one.body) for name, one in self.definitions.items() if _alternatives(one.body)}
        menus = {name: menu for name, menu in menus.items() if name not in foreign}
        self.places = menus | {_NIL: set[str]()}
        loose = [name for name in list(self.definitions)[1:] if name in menus and name not in entered]
        # A file with several unused definitions is a collection of separate processes.
        self.targets = Targets(arcs, [] if loose[1:] else loose, self.places, anywhere=[_NIL])
        prefixes = (term for terms in self.terms.values() for term in terms if isinstance(term, Prefix))
        written = dict.fromkeys(prefix.action for prefix in prefixes if prefix.action)
        self.own = [_action(text) for text in written]
        restrictions = (term for terms in self.terms.values() for term in terms if isinstance(term, Restriction))
        sets = (one.channels for one in restrictions)
        private = {c for s in sets for c in (specification.sets.get(s.name, ()) if isinstance(s, Reference) else s)}
        calls = (text for text in written if text != channel(text) or text in private)
        unanswered = (complement(text) for text in calls if complement(text) not in written)
        # On a restricted channel, no one outside the file can answer.
        lacking = {_action(text): DOUBT * (0.3 if channel(text) in private else 1.2) for text in unanswered}
        self.clues = replace(clues, meant={**lacking, **clues.meant})

    def all(self) -> Iterator[Repair]:
        for name, terms in self.terms.items():
            if name in self.fixed:
                continue
            # A silent prefix is followed by whatever the visible one before it is.
            visible: dict[int, str | None] = {}
            twins = {id(twin) for term in terms if isinstance(term, Choice) for twin in _twins(term)}
            for prefix in (term for term in terms if isinstance(term, Prefix)):
                last = visible[id(prefix.then)] = prefix.action or visible.get(id(prefix))
                if prefix.at and (distance := self.clues.of_place(prefix.at)) < FAR:
                    yield from self._redirected(name, prefix, self._sequels(last), distance)
                    yield from self._of_prefix(prefix, prefix.at, distance, is_twin=id(prefix) in twins)
            for term in terms:
                if isinstance(term, Choice) or term is terms[0]:
                    yield from self._of_alternatives(name, term)
                if isinstance(term, Restriction) and name in self.used and (at := self.definitions[name].at):
                    yield from of_restriction(term, at, self._below(term), self.seen)

    def _called(self, names: Iterable[str]) -> Collection[str]:
        """These definitions, and all that they lead to."""
        return closure(names, lambda name: self.calls.get(name, ()))

    def _below(self, term: Term) -> list[Term]:
        own = list(preorder([term], subterms))
        names = self._called(one.name for one in own if isinstance(one, Reference) and one.name in self.terms)
        return [*own, *(one for name in names for one in self.terms[name])]

    def _sequels(self, action: str | None) -> Sequence[Menu]:
        return self.clues.sequels(use_of(_action(action))) if action else ()

    def _redirected(self, name: str, prefix: Prefix, sequels: Sequence[Menu], distance: float) -> Iterator[Repair]:
        if isinstance(then := prefix.then, Reference | Nil) and then.at:
            old = then.name if isinstance(then, Reference) else _NIL
            for new, doubt in self.targets.instead_of(name, old, sequels).items():
                if new in self.places:
                    doing = f"going to {new} instead of {old}"
                    yield Repair(then.at, Slip.TARGET, doing, distance + doubt, [replacing(then.at, new)])

    def _of_prefix(self, prefix: Prefix, at: Span, distance: float, *, is_twin: bool) -> Iterator[Repair]:
        def edit(slip: Slip, doing: str, doubt: float, change: Change) -> Repair:
            return Repair(at, slip, doing, distance + doubt, [change])

        own, old = spelled(prefix.action), _action(prefix.action) if prefix.action else None
        for action, doubt in new_names(old, self.own, self.clues):
            new = _spelled(action)
            yield edit(Slip.NAME, f"doing {new} instead of {own}", doubt - is_twin * DOUBT / 2, replacing(at, new))
        if prefix.action:
            for new, doubt in ((spelled(complement(prefix.action)), DOUBT), (spelled(None), 3 * DOUBT)):
                yield edit(Slip.KIND, f"doing {new} instead of {own}", doubt, replacing(at, new))
        start, end, _ = replacing(at, "")
        dot = at.source.text.index(".", end) + 1
        yield edit(Slip.EXCESS, f"dropping the step {own}", 0.0 if old else -DOUBT / 2, Change(start, dot, ""))
        if isinstance(then := prefix.then, Prefix) and then.at and then.action != prefix.action:
            later = spelled(then.action)
            changes = [replacing(at, later), replacing(then.at, own)]
            yield Repair(
                at, Slip.ORDER, f"swapping {own} and {later}", min(distance, self.clues.of_place(then.at)), changes
            )
        for action, doubt in missing(self.clues):
            new = _spelled(action)
            yield edit(Slip.OMISSION, f"doing {new} after {own}", doubt + DOUBT / 2, Change(dot, dot, f"{new}."))
            yield edit(Slip.OMISSION, f"doing {new} before {own}", doubt + DOUBT, Change(start, start, f"{new}."))

    def _of_alternatives(self, name: str, term: Term) -> Iterator[Repair]:
        options = [(option, option.at) for option in _alternatives(term) if option.at]
        for option, at in options if options[1:] else ():
            if isinstance(option, Prefix) and (change := _without(option, at)):
                doing = f"dropping the alternative that starts with {spelled(option.action)}"
                yield Repair(at, Slip.EXCESS, doing, self.clues.of_place(at), [change])
        if (distance := min((self.clues.of_place(at) for _, at in options), default=FAR)) < FAR:
            at = options[-1][1]
            start = replacing(at, "").start
            for action, doubt in missing(self.clues):
                doubt += DOUBT * (action.message in _menu(term))
                for added, more in self._ways_on(name, action):
                    doing, change = f"adding the alternative {added}", Change(start, start, f"{added} + ")
                    yield Repair(at, Slip.OMISSION, doing, distance + doubt + more, [change])

    def _ways_on(self, name: str, action: Action) -> Iterator[tuple[str, float]]:
        """Alternatives that start with the action. If the others then have no choice, their step may follow it."""
        sequels = self.clues.sequels(use_of(action))
        forced = [one for one in self.own if {one.message} in sequels]
        for way in ([action], *([action, one] for one in forced)):
            for target, doubt in self.targets.around(name, self.clues.sequels(use_of(way[-1]))).items():
                if target in self.places:
                    yield ".".join([*map(_spelled, way), target]), doubt


def _action(text: str) -> Action:
    return Action(Direction.RECEIVE if text == channel(text) else Direction.SEND, channel(text))


def _spelled(action: Action) -> str:
    return spelled(complement(action.message) if action.direction is Direction.SEND else action.message)


def _alternatives(term: Term) -> list[Prefix | Nil]:
    return [one for one in (term.options if isinstance(term, Choice) else [term]) if isinstance(one, Prefix | Nil)]


def _menu(term: Term) -> set[str]:
    return {channel(one.action) for one in _alternatives(term) if isinstance(one, Prefix) and one.action}


def _twins(choice: Choice) -> list[Prefix]:
    """The alternatives that start as another one does."""
    prefixes = [option for option in choice.options if isinstance(option, Prefix)]
    actions = [prefix.action for prefix in prefixes]
    return [prefix for prefix in prefixes if prefix.action and actions.count(prefix.action) > 1]


def _without(option: Prefix, at: Span) -> Change | None:
    """Puts 0 in place of an alternative, if it is a plain sequence of prefixes."""
    last: Term = option
    while isinstance(last, Prefix):
        last = last.then
    if not isinstance(last, Reference | Nil) or not last.at:
        return None
    return Change(replacing(at, "").start, replacing(last.at, "").end, _NIL)
