"""One-step edits of CCS: another continuation, another action, and one prefix or alternative more or less."""

from collections import Counter
from collections.abc import Iterator

from verify.graphs.search import closure
from verify.model.repairs import FAR, Change, Clues, Repair, replacing
from verify.model.source import Span
from verify.notations.ccs.terms import Choice, Nil, Prefix, Reference, Specification, Term, complement, subterms
from verify.text.actions import spelled

_MOST_NAMES = 40


def repairs(specification: Specification, clues: Clues) -> Iterator[Repair]:
    return _Edits(specification, clues).all()


class _Edits:
    def __init__(self, specification: Specification, clues: Clues) -> None:
        self.clues, self.definitions = clues, specification.definitions
        self.terms = {name: _terms(definition.body) for name, definition in self.definitions.items()}
        self.uses = {name: [t.name for t in terms if isinstance(t, Reference)] for name, terms in self.terms.items()}
        self.used = Counter(used for name, uses in self.uses.items() for used in uses if used != name)
        prefixes = (term for terms in self.terms.values() for term in terms if isinstance(term, Prefix))
        self.actions = dict.fromkeys(prefix.action for prefix in prefixes if prefix.action)

    def all(self) -> Iterator[Repair]:
        for name, terms in self.terms.items():
            near = [t for t in terms if isinstance(t, Prefix) and t.at and self.clues.of_line(t.at) < FAR]
            definition = self.definitions[name]
            if near or (definition.at and self.clues.of_line(definition.at) < FAR):
                targets = self._targets(name)
                for prefix in near:
                    yield from self._of_prefix(prefix, targets)
                yield from self._of_alternatives(definition.body, terms, targets)

    def _targets(self, name: str) -> dict[str, float]:
        """Where a step of this definition might go: first to what nothing else leads to, then to its neighbours."""

        def neighbours(one: str) -> list[str]:
            return [*self.uses.get(one, ()), *(user for user, uses in self.uses.items() if one in uses)]

        nearest = [*closure([name], neighbours, _MOST_NAMES), *self.definitions][:_MOST_NAMES]
        is_start = {one for one in nearest if one == "Start"}
        known = (one for one in dict.fromkeys(nearest) if one in self.definitions and one not in is_start)
        return {one: 0.3 + rank / 20 if self.used[one] else 0.0 for rank, one in enumerate(known)} | {"0": 0.5}

    def _candidates(self) -> dict[str | None, float]:
        """The actions that might be meant."""
        wanted = {action: 0.2 + rank / 10 for rank, action in enumerate(self.clues.wanted)}
        unanswered = (complement(a) for a in self.actions if a.startswith("'") and complement(a) not in self.actions)
        others = [*self.actions, *(complement(a) for a in self.actions)][:_MOST_NAMES]
        return dict([*((a, 4.0) for a in (*others, None)), *((a, 1.5) for a in unanswered), *wanted.items()])

    def _of_prefix(self, prefix: Prefix, targets: dict[str, float]) -> Iterator[Repair]:
        assert prefix.at
        at, distance, own = prefix.at, self.clues.of_place(prefix.at), spelled(prefix.action)
        if isinstance(then := prefix.then, Reference | Nil) and then.at:
            old = then.name if isinstance(then, Reference) else "0"
            for new, cost in targets.items():
                if new != old:
                    yield _one(then.at, f"going to {new} instead of {old}", distance + cost, new)
        for action, cost in self._candidates().items():
            cost = 0.8 if prefix.action and action == complement(prefix.action) else cost
            if action != prefix.action:
                yield _one(at, f"doing {spelled(action)} instead of {own}", distance + cost, spelled(action))
        start, end, _ = replacing(at, "")
        dot = at.source.text.index(".", end) + 1
        yield Repair(at, f"dropping the step {own}", distance + 0.6, (Change(start, dot, ""),))
        for action, cost in self._candidates().items():
            if cost < 2:
                added = spelled(action)
                change = Change(dot, dot, f"{added}.")
                yield Repair(at, f"doing {added} after {own}", distance + cost + 0.6, (change,))
                yield _one(at, f"doing {added} before {own}", distance + cost + 0.7, f"{added}.{own}")

    def _of_alternatives(self, body: Term, terms: list[Term], targets: dict[str, float]) -> Iterator[Repair]:
        for choice in (term for term in terms if isinstance(term, Choice)):
            for option in choice.options:
                if isinstance(option, Prefix) and option.at and (distance := self.clues.of_place(option.at)) < FAR:
                    doing = f"dropping the alternative that starts with {spelled(option.action)}"
                    if change := _without(option, option.at):
                        yield Repair(option.at, doing, distance + 1.2, (change,))
        for term in [*[body] * (not isinstance(body, Choice)), *(term for term in terms if isinstance(term, Choice))]:
            last = term.options[-1] if isinstance(term, Choice) else term
            if isinstance(last, Prefix | Nil) and last.at and (distance := self.clues.of_place(last.at)) < FAR:
                start = replacing(last.at, "").start
                for action, cost in self._candidates().items():
                    for target, more in targets.items() if cost < 2 else ():
                        added = f"{spelled(action)}.{target}"
                        change = Change(start, start, f"{added} + ")
                        yield Repair(last.at, f"adding the alternative {added}", distance + cost + more + 1, (change,))


def _one(at: Span, doing: str, cost: float, text: str) -> Repair:
    return Repair(at, doing, cost, (replacing(at, text),))


def _without(option: Prefix, at: Span) -> Change | None:
    """Puts 0 in place of an alternative, if it is a plain sequence of prefixes."""
    last: Term = option
    while isinstance(last, Prefix):
        last = last.then
    if not isinstance(last, Reference | Nil) or not last.at:
        return None
    return Change(replacing(at, "").start, replacing(last.at, "").end, "0")


def _terms(body: Term) -> list[Term]:
    terms = [body]
    for term in terms:
        terms += subterms(term)
    return terms
