"""Transitions, scenarios and runs in the user's words."""

from verify.model.automaton import Direction, Transition
from verify.model.guards import ConditionName, Else, parts
from verify.model.lts import TAU
from verify.model.source import Span
from verify.model.steps import Event, State, Step
from verify.semantics.mediation.configurations import Configuration, LocalStep, Mediation
from verify.semantics.mediation.requirements import Requirement
from verify.semantics.mediation.runs import Conversation
from verify.semantics.mediation.scenarios import Protocol
from verify.semantics.party import event_of

_LONGEST_GUARD = 300


def clipped(guard: str) -> str:
    return guard if len(guard) <= _LONGEST_GUARD else f"{guard[:_LONGEST_GUARD]} ..."


def places(step: Transition) -> tuple[Span, ...]:
    return (step.at,) if step.at else ()


def definitions(requirement: Requirement) -> tuple[Span, ...]:
    """Where the conditions that it names are declared. A bare `else` means nothing without its transition."""
    if isinstance(requirement.expression, Else):
        return places(requirement.step)
    vocabulary = requirement.party.vocabulary
    names = (part.name for part in parts(requirement.expression, vocabulary) if isinstance(part, ConditionName))
    return tuple(at for name in dict.fromkeys(names) if (at := vocabulary.conditions[name].at))


def label(step: Transition) -> str:
    return f"{step.action.direction}{step.action.message}" if step.action else TAU


def guard_of(step: Transition) -> str:
    if not step.guard:
        return step.note
    from verify.data import syntax as guards

    return step.guard.name if isinstance(step.guard, ConditionName) else clipped(guards.write(step.guard))


def branches(protocol: Protocol, variant: int) -> list[str]:
    """The branches that tell a variant from the others."""
    chosen = {protocol.choice[step]: protocol.steps[step] for step in protocol.choice if protocol.kept[variant, step]}
    return [_branch(step) for step in chosen.values()]


def steps_of(run: Conversation) -> tuple[State, list[Step]]:
    mediation = run.mediation
    steps = [_step(mediation, *pair) for pair in zip(run.moves, run.configurations[1:], strict=True)]
    return _state(mediation, mediation.initial), steps


def _branch(step: Transition) -> str:
    if not step.guard:
        return label(step) if step.action else step.note or f"{TAU} to {step.target}"
    return f"{label(step)} [{guard_of(step)}]" if step.action else f"[{guard_of(step)}]"


def _step(mediation: Mediation, move: LocalStep, target: Configuration) -> Step:
    name, step = mediation.protocols[move.party].name, mediation.transition(move)
    event = event_of(name, step)
    if step.action and not mediation.is_private(move):
        adapter = mediation.adapter_name
        ends = (name, adapter) if step.action.direction is Direction.SEND else (adapter, name)
        event = Event("exchange", step.action.message, *ends)
    action = f"{name} {label(step)}" + (f" [{guard_of(step)}]" if step.guard else "")
    note = move.invented.value if move.invented else step.note
    return Step(action, _state(mediation, target), places(step), not step.action, note, event)


def _state(mediation: Mediation, configuration: Configuration) -> State:
    where = [(protocol.party, state) for protocol, state in zip(mediation.protocols, configuration.states, strict=True)]
    return State(", ".join(f"{party.name}@{state}" for party, state in where))
