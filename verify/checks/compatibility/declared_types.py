"""Parameters that a process's own file does not give, but its WSDL does."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from verify.checks.compatibility.projection import Side
from verify.model.automaton import Action, Parameter
from verify.notations.notation import Document
from verify.semantics.peers import with_actions

_OTHER_NAMES = {"boolean": "bool", "decimal": "real", "double": "real", "float": "real", "integer": "int"}


def with_declared_types(sides: Sequence[Side], processes: Sequence[Document | None]) -> tuple[list[Side], list[str]]:
    """The sides with the parameters that both know, and the messages whose parameters only one of them knows.

    `processes` has the file of each side that is a process.
    """
    known = [
        process.orchestration.parameters(process)
        if process and process.orchestration
        else {action: action.parameters for action in side.party.actions}
        for side, process in zip(sides, processes, strict=True)
    ]
    if not any(
        side.has_parameters or (process and own) for side, process, own in zip(sides, processes, known, strict=True)
    ):
        return list(sides), []
    if not all(process or side.has_parameters for side, process in zip(sides, processes, strict=True)):
        return list(sides), []  # An automaton with no parameter at all says nothing about data.
    typed = {action.message for own in known for action, parameters in own.items() if parameters}
    messages = [{action.message for action in side.actions} for side in sides]
    missing = {a.message for side, own in zip(sides, known, strict=True) for a in side.actions if a not in own}
    spelled = {
        p.type
        for side, process in zip(sides, processes, strict=True)
        if not process
        for a in side.actions
        for p in a.parameters
    }
    results = []
    for side, own in zip(sides, known, strict=True):
        changes = {
            action: _typed(action, () if action.message in missing else own.get(action, ()), spelled)
            for action in side.party.actions
        }
        results.append(replace(side, party=with_actions(side.party, changes), fields=False))
    return results, sorted(missing & typed & messages[0] & messages[1] if all(processes) else missing & typed)


def _typed(action: Action, parameters: Sequence[Parameter], spelled: Collection[str | None]) -> Action:
    """An automaton may call a schema's `boolean` a `bool`."""

    def named(parameter: Parameter) -> Parameter:
        other = _OTHER_NAMES.get(parameter.type or "")
        return (
            replace(parameter, type=other)
            if other and other in spelled and parameter.type not in spelled
            else parameter
        )

    return replace(action, parameters=tuple(map(named, parameters)))
