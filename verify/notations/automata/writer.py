"""Writes parties as `.fsa`, `.gfsa` or `.sts` text that reads back with the same meaning."""

from collections.abc import Iterable, Iterator, Sequence

from verify.model.approximation import Gap
from verify.model.automaton import Action, Mark, Party, Transition
from verify.model.errors import InputError
from verify.model.guards import Expression, Update
from verify.notations.automata.reader import PROMISES, UNINTERPRETED
from verify.text.names import name


def write(parties: Sequence[Party], extension: str) -> str:
    """Raises `InputError` if the notation cannot say all that the parties do."""
    if extension == ".fsa":
        for party in parties:
            _require_plain(party)
    declarations = [] if extension == ".fsa" else list(dict.fromkeys(_declarations(parties)))
    blocks = [declarations, *(list(_party(party)) for party in parties)]
    return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)


def names(texts: Iterable[str]) -> str:
    return ", ".join(map(name, texts))


def transition(step: Transition) -> str:
    parts = [
        f"{name(step.source)} -> {name(step.target)} : {_action(step.action) if step.action else 'tau'}",
        f"[{_expression(step.guard)}]" if step.guard else "",
        f"needs {names(step.needs)}" if step.needs else "",
        f"forgets {names(step.forgets)}" if step.forgets else "",
        f"sets {', '.join(map(_update, step.updates))}" if step.updates else "",
        _added(step.added) if step.added else "",
    ]
    return " ".join(filter(None, parts))


def _update(update: Update) -> str:
    return name(update.name) + (f" [{_expression(update.value)}]" if update.value else "")


def _added(gap: Gap) -> str:
    kinds = [word for word, promise in PROMISES.items() if promise is gap.promise]
    return " ".join(["added", _reason(gap), *kinds, *[UNINTERPRETED] * gap.uninterpreted])


def _reason(gap: Gap) -> str:
    """The place is part of it, since that tells one test from another."""
    return name(" ".join(gap.reason.split()) + (f", at {gap.at}:{gap.at.column}" if gap.at else ""))


def _party(party: Party) -> Iterator[str]:
    yield f"party {name(party.name)}"
    yield f"  initial {name(party.initial)}"
    lists = {"final": [state for state in party.states if state in party.final]}
    lists |= {mark.value: [state for state in party.states if party.marks.get(state) is mark] for mark in Mark}
    yield from (f"  {keyword} {names(states)}" for keyword, states in lists.items() if states)
    yield from (f"  crashed {name(state)} {name(crash.fault)}" for state, crash in party.crashed.items())
    yield from (f"  dropped {name(state)} {_reason(gap)}" for state, gap in party.dropped.items())
    yield from (f"  {transition(step)}" for step in party.transitions)


def _action(action: Action) -> str:
    peer = "" if action.peer is None else name(action.peer)
    parameters = ", ".join(name(p.name) + (f": {name(p.type)}" if p.type else "") for p in action.parameters)
    return f"{peer}{action.direction}{name(action.message)}" + (f"({parameters})" if parameters else "")


def _declarations(parties: Sequence[Party]) -> Iterator[str]:
    vocabularies = [party.vocabulary for party in parties]
    for message in (message for vocabulary in vocabularies for message in vocabulary.messages.values()):
        fields = ", ".join(f"{name(field)}: {sort}" for field, sort in message.fields.items())
        yield f"message {name(message.name)}({fields})"
    meanings: dict[str, Expression | None] = {}
    for condition in (condition for vocabulary in vocabularies for condition in vocabulary.conditions.values()):
        if meanings.setdefault(condition.name, condition.definition) != condition.definition:
            problem = f"the condition {condition.name} has two meanings, which one file cannot hold; rename one"
            raise InputError(problem, condition.at)
        definition = f" = {_expression(condition.definition)}" if condition.definition else ""
        yield f"condition {name(condition.name)}{definition}"
    for vocabulary in vocabularies:
        yield from (f"variable {name(local)}: {sort}" for local, sort in vocabulary.locals.items())
        yield from (f"ack {name(ack)} for {name(message)}" for ack, message in vocabulary.acknowledgements.items())


def _require_plain(party: Party) -> None:
    for step in party.transitions:
        if step.action is None or step.guard or step.needs or step.forgets or step.updates:
            feature = "data" if step.action else "silent steps"
            raise InputError(f"{party.name} has {feature}, which an .fsa file cannot hold; write .gfsa", step.at)
        if step.action.parameters:
            raise InputError(f"{party.name} has parameters, which an .fsa file cannot hold; write .sts", step.at)
    party.require_marks()


def _expression(expression: Expression) -> str:
    from verify.data import syntax as guards

    return guards.write(expression)
