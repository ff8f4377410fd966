"""One-step edits of CCS: another continuation, another action, and one prefix or alternative more or less."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from verify.graphs.search import preorder
from verify.model.automaton import Action, Direction
from verify.model.repairs import DOUBT, FAR, Change, Clues, Menu, Repair, Slip, replacing, use_of
from verify.model.source import Span
from verify.notations.ccs.terms import (
    Choice,
    Nil,
    Prefix,
    Reference,
    Specification,
    Term,
    channel,
    complement,
    subterms,
)
from verify.notations.repairing import Targets, missing, new_names
from verify.text.actions import spelled

_NIL = "0"


def repairs(specification: Specification, clues: Clues) -> Iterator[Repair]:
    return _Edits(specification, clues).all()


class _Edits:
    def __init__(self, specification: Specification, clues: Clues) -> None:
        self.definitions = specification.definitions
        self.terms = {name: list(preorder([one.body], subterms)) for name, one in self.definitions.items()}
        arcs = [(name, t.name) for name, terms in self.terms.items() for t in terms if isinstance(t, Reference)]
        arcs = [arc for arc in arcs if arc[1] in self.definitions]
        entered = {target for source, target in arcs if source != target}
        # A definition that only names or composes others is where a system starts, and no step should lead to it.
        menus = {name: _menu(one.body) for name, one in self.definitions.items() if _alternatives(one.body)}
        self.places = menus | {_NIL: set[str]()}
        loose = [name for name in list(self.definitions)[1:] if name in menus and name not in entered]
        # A file with several unused definitions is a collection of separate processes.
        self.targets = Targets(arcs, [] if loose[1:] else loose, self.places, anywhere=[_NIL])
        prefixes = (term for terms in self.terms.values() for term in terms if isinstance(term, Prefix))
        written = dict.fromkeys(prefix.action for prefix in prefixes if prefix.action)
        self.own = [_action(text) for text in written]
        unanswered = (complement(text) for text in written if text != channel(text) and channel(text) not in written)
        self.clues = replace(clues, meant={**{_action(text): 1.2 * DOUBT for text in unanswered}, **clues.meant})

    def all(self) -> Iterator[Repair]:
        for name, terms in self.terms.items():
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
