"""Says what a successful interaction rests on: its must-be-held condition, example values and what was invented."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from verify.checks.mediation.interactions import Attempt
from verify.checks.mediation.search import Ending
from verify.checks.mediation.wording import clipped, definitions, places
from verify.data.evaluation import as_json
from verify.graphs.search import grouped
from verify.model.errors import LimitReached, listing
from verify.model.verdict import Remark
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Invention, LocalStep
from verify.semantics.mediation.data import Data
from verify.semantics.mediation.runs import Conversation

if TYPE_CHECKING:
    from verify.semantics.mediation.conditions import Condition, Conjunct

_MOST_SHOWN = 50
"""Of the conditions, values or inventions of one interaction. The data has them all."""
_INVENTED = {
    Invention.ACKNOWLEDGEMENT: "the acknowledgement {}",
    Invention.MOCKUP: "a mock-up of {}",
    Invention.EVIDENCE: "{} from evidence",
}


class Names:
    """Names the must-be-held conditions. Where silent choices give several ways to succeed, any one will do."""

    def __init__(self, data: Data) -> None:
        self._data = data
        self._either: dict[frozenset[frozenset[str]], list[str]] = {}

    def of(self, attempts: Iterable[Attempt]) -> list[str]:
        ways = [finding for _, finding, _ in attempts if finding.ending is Ending.SUCCEEDS]
        if len(ways) == 1:
            return sorted(set(ways[0].names))
        common = set(ways[0].names).intersection(*(way.names for way in ways))
        key = frozenset(frozenset(way.names) - common for way in ways)
        if key not in self._either and frozenset() not in key:
            conjuncts = (_conjuncts(self._data.condition(way.moves)) for way in ways)
            cases = [[c for c in own if c.requirement.name not in common] for own in conjuncts]
            plain = [[c for c in case if not c.requirement.is_update] for case in cases]
            # The cases are right as they are. A variable may mean something else in each.
            with suppress(LimitReached):
                plain = self._data.conditions.simplest(cases) if plain == cases else plain
            self._either[key] = _disjunction(plain)
        return sorted(common.union(self._either.get(key, ())))


class Success:
    def __init__(self, adapter: Adapter, data: Data, attempt: Attempt, names: Sequence[str]) -> None:
        self._data, self._mediation, self.names = data, adapter.mediation, names
        self.conversation = Conversation(
            adapter._replace(direct=attempt.direct), attempt.variants, attempt.finding.moves
        )
        condition, required = data.condition(self.conversation.moves), set(names)
        is_approximate = any(self._mediation.transition(move).added for move in self.conversation.moves)
        # Values that meet the guards of the model need not be ones with which the process takes an added step.
        self.values = {} if is_approximate and not data.replays.keeps_values(self.conversation) else example(condition)
        facts = [conjunct for conjunct in _conjuncts(condition) if conjunct.requirement.is_fact]
        listed = [conjunct for conjunct in _conjuncts(condition) if conjunct.requirement.name in required]
        essential = data.conditions.essential([*facts, *listed]) if listed else []
        self._essential = [requirement for requirement, _ in essential if not requirement.is_fact]
        self._simplified = sorted({r.name for r in self._essential}.union(required - set(attempt.finding.names)))

    @property
    def condition(self) -> str:
        return _conjunction(self._simplified)

    @property
    def brief(self) -> str:
        """The condition, cut short if it is very long."""
        more = len(self._simplified) - _MOST_SHOWN
        return _conjunction([*map(clipped, self._simplified[:_MOST_SHOWN])]) + f" and {more:,} more" * (more > 0)

    @property
    def left_over(self) -> list[str]:
        return [self._mediation.message(move) for move in self.conversation.left_over]

    def remarks(self) -> Iterator[Remark]:
        mediation, run = self._mediation, self.conversation
        declared = tuple(at for requirement in self._essential for at in definitions(requirement))[:_MOST_SHOWN]
        if not self.names:
            yield Remark("It needs no condition.")
        elif list(self.names) == self._simplified:
            yield Remark(f"Must hold: {self.brief}", declared)
        else:
            yield Remark(f"Must hold: {listing(map(_bracketed, map(clipped, self.names)), _MOST_SHOWN)}")
            yield Remark(f"Simplified: {self.brief}", declared)
        if run.adapter.direct:
            yield Remark("It works by rendezvous, with no adapter. One that stores messages could reorder them.")
        if self.values:
            yield Remark(f"For example: {listing(equations(self.values), _MOST_SHOWN, last=', ')}")
        if run.family.looping() and any(mediation.transition(move).guard for move in run.repertoire):
            yield Remark("That goes for a shortest way to finish; other ways through its loops may require more.")
        inventions = list(dict.fromkeys(move for move in run.moves if move.invented))
        for move in inventions[:_MOST_SHOWN]:
            assert move.invented
            what = _INVENTED[move.invented].format(mediation.message(move))
            yield Remark(f"Invented for {self._name(move)}: {what}", places(mediation.transition(move)))
        if unlisted := inventions[_MOST_SHOWN:]:
            yield Remark(f"Invented for {len(unlisted):,} more receives.")
        if run.left_over:
            sends = Counter(f"{mediation.message(move)} from {self._name(move)}" for move in run.left_over)
            yield Remark(f"Left over: {listing(s if n == 1 else f'{s} ({n} times)' for s, n in sends.items())}")

    def caveats(self, expect: Sequence[str]) -> Iterator[Remark]:
        """What the user may not have meant by success."""
        mediation, run = self._mediation, self.conversation
        reads = [(run.moves[at], run.moves[send]) for at, send in run.senders.items() if not run.moves[at].invented]
        delivered = {mediation.message(receive) for receive, _ in reads}
        for move in run.moves:
            if move.invented and (message := mediation.message(move)) in expect and message not in delivered:
                text = f"{self._name(move)} gets the expected {message} only as an invention, never the real one."
                yield Remark(text, places(mediation.transition(move)))
        for receive, send in reads:
            action = mediation.transition(send).action
            if action and action.peer in mediation.names and action.peer != self._name(receive):
                text = f"{self._name(receive)} reads the {action.message} that is addressed to {action.peer}."
                yield Remark(text, places(mediation.transition(send)))
        yield from contrary_evidence(self._data, run)

    def _name(self, move: LocalStep) -> str:
        return self._mediation.names[move.party]


def contrary_evidence(data: Data, run: Conversation) -> Iterator[Remark]:
    """Evidence is an instance of its own, and the conditions may force it apart from the real one that comes later."""
    if not any(move.invented is Invention.EVIDENCE for move in run.moves):
        return
    if not (condition := data.condition(run.moves)):
        return
    mediation = run.mediation
    for receive, send in run.senders.items():
        move = run.moves[receive]
        message, sender = mediation.message(move), mediation.names[run.moves[send].party]
        if move.invented is Invention.EVIDENCE and not condition.can_agree(receive, send):
            text = f"The evidence has to differ from the real {message} that {sender} sends."
            yield Remark(text, places(mediation.transition(move)))


def example(condition: "Condition | None") -> dict[str, Any]:
    """Values that meet it. The last instance of a message has its name; earlier ones are `Name#1` and so on."""
    values = condition.example() if condition else {}
    found: dict[str, Any] = {}
    for name, variables in grouped(values, lambda variable: variable.slot.name).items():
        ranks = {instance: rank for rank, instance in enumerate(sorted({v.slot.rank for v in variables}), 1)}
        for variable in sorted(variables, key=lambda variable: variable.slot.rank):
            rank = ranks[variable.slot.rank]
            key = name if rank == len(ranks) else f"{name}#{rank}"
            if variable.field:
                found.setdefault(key, {})[variable.field] = as_json(values[variable])
            else:
                found[f"[{key}]"] = values[variable]
    return found


def equations(values: dict[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        fields = {f"{name}.{field}": v for field, v in value.items()} if isinstance(value, dict) else {name: value}
        yield from (f"{field} = {json.dumps(v, ensure_ascii=False)}" for field, v in fields.items())


def _conjuncts(condition: "Condition | None") -> Sequence["Conjunct"]:
    return condition.conjuncts if condition else ()


def _conjunction(names: Sequence[str]) -> str:
    return " and ".join(map(_bracketed, names) if len(names) > 1 else names) or "true"


def _bracketed(name: str) -> str:
    return f"({name})" if " or " in name else name


def _disjunction(cases: Sequence[Sequence["Conjunct"]]) -> list[str]:
    """As a list of conjuncts."""
    names = [sorted({requirement.name for requirement, _ in case}) for case in cases]
    return names[0] if len(names) == 1 else [" or ".join(dict.fromkeys(map(_conjunction, names)))]
