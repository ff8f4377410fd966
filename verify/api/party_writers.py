"""The writers of `convert` whose formats hold parties. A system that has none is written as a single party."""

import re
from dataclasses import replace
from pathlib import Path

from verify.api.description import Conversion
from verify.api.parties import described, system_of
from verify.api.spaces import PROCESS_FORMATS
from verify.model.automaton import Action, Direction, Party, System, Transition
from verify.model.errors import InputError, listing
from verify.model.lts import SILENT
from verify.semantics.communication.behaviour import types_of
from verify.semantics.peers import with_actions


def write_automata(conversion: Conversion) -> str:
    from verify.formats import automata_writer

    system = _parties(conversion) or _single_party(conversion)
    if system.queues != "none" and len(system.parties) > 1:
        conversion.notes += (f"The file does not record its queues, so check it with --queues {system.queues}.",)
    parties = system.parties
    if len(parties) > 1 and system.environment:
        peers = {action.peer for party in parties for action in party.actions}
        if links := sorted(system.environment & peers):
            raise InputError(
                f"the processes also talk to their environment, on {listing(links)}, which a file of several parties "
                "cannot say; convert each process alone, or write an .aut file"
            )
    return automata_writer.write(parties, conversion.extension)


def write_machines(conversion: Conversion) -> str:
    from verify.formats import cfsm

    system = _parties(conversion)
    if system is None:
        raise InputError("communicating machines are written from parties as they are; write an .aut file instead")
    text = cfsm.write(system.parties)
    if changed := [p.name for p in system.parties if p.final != {state for state in p.states if not p.leaving[state]}]:
        rule = "A machine's final states are those with no transition"
        conversion.notes += (f"{rule}, which changes those of {listing(changed)}.",)
    if system.queues != "pairwise":
        conversion.notes += (f"Machines have pairwise queues unless you check them with --queues {system.queues}.",)
    return text


def write_promela(conversion: Conversion) -> str:
    from verify.formats import promela

    system = _parties(conversion)
    if system and system.guarded:
        conversion.notes += ("Promela has no unbounded data, so the guards are worked into one process's states.",)
    if system is None or system.guarded:
        return promela.write(_single_party(conversion), conversion.settings.bound)
    conversion.notes += described(replace(system, assumptions=()), conversion.settings).assumptions
    return promela.write(replace(system, parties=tuple(map(_typed, system.parties))), conversion.settings.bound)


def _typed(party: Party) -> Party:
    """The types of parameters become part of the message's name, so that they still have to agree."""
    return with_actions(party, {a: replace(a, message=a.message + types_of(a)) for a in party.actions if a.parameters})


def _parties(conversion: Conversion) -> System | None:
    """None if only the state space says what is to be written."""
    settings = conversion.settings
    whole = any(model.format in PROCESS_FORMATS for model in conversion.models)
    if whole or not conversion.models or conversion.changes_behaviour or settings.adapter or settings.choreography:
        return None
    system = system_of(conversion.models, settings)
    conversion.notes += (
        *system.assumptions,
        *[f"This is the bounded system: {system.incomplete}"] * bool(system.beyond),
    )
    if system.beyond:
        from verify.api.workflows import within_bound

        return within_bound(system)
    return system


def _single_party(conversion: Conversion) -> System:
    lts, first = conversion.lts, conversion.models[0]
    is_ccs = first.format in ("ccs", "caal", "ebbp")
    actions = [None if label == SILENT else _action(text, is_ccs) for label, text in enumerate(lts.actions)]
    if any(action and str(action) != text for action, text in zip(actions, lts.actions, strict=True)):
        rule = "'a is written as !a, and a as ?a" if is_ccs else "An action without a direction is written as a send"
        conversion.notes += (f"{rule}.",)
    rows = zip(lts.sources().tolist(), lts.labels.tolist(), lts.targets.tolist(), strict=True)
    party = Party(
        first.pick or Path(first.path).stem,
        dict.fromkeys(map(str, range(lts.states))),
        str(lts.initial),
        frozenset(() if lts.final is None else map(str, lts.final.nonzero()[0].tolist())),
        [Transition(str(source), str(target), actions[label]) for source, label, target in rows],
    )
    return System((party,))


def _action(text: str, is_ccs: bool) -> Action:
    if is_ccs:
        return Action(Direction.SEND if text.startswith("'") else Direction.RECEIVE, text.removeprefix("'"))
    if parts := re.fullmatch(r"(\w*)([!?])(.+)", text):
        return Action(Direction(parts[2]), parts[3], parts[1] or None)
    return Action(Direction.SEND, text)
