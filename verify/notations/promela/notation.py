"""Promela as a notation that is only written."""

from dataclasses import replace

from verify.model.automaton import Party
from verify.notations.notation import Export, Notation
from verify.notations.promela import writer
from verify.semantics.communication.behaviour import types_of
from verify.semantics.peers import described, with_actions


class Promela(Notation):
    def write(self, export: Export) -> str:
        system, bound = export.parties(), export.settings.bound
        if system and system.guarded:
            export.notes += ("Promela has no unbounded data, so the guards are worked into one process's states.",)
        if system is None or system.guarded:
            return writer.write(export.single_party(), bound)
        export.notes += described(replace(system, assumptions=()), bound).assumptions
        return writer.write(replace(system, parties=tuple(map(_typed, system.parties))), bound)


def _typed(party: Party) -> Party:
    """The types of parameters become part of the message's name, so that they still have to agree."""
    return with_actions(party, {a: replace(a, message=a.message + types_of(a)) for a in party.actions if a.parameters})


NOTATION = Promela()
