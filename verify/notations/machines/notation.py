"""Communicating machines as a notation."""

from verify.model.automaton import System
from verify.model.errors import InputError, listing
from verify.model.source import Source
from verify.notations.machines import cfsm
from verify.notations.notation import AutomatonNotation, Export


class Machines(AutomatonNotation):
    queues = "pairwise"

    def parse(self, source: Source) -> System:
        return cfsm.parse(source)

    def write(self, export: Export) -> str:
        system = export.parties()
        if system is None:
            raise InputError("communicating machines are written from parties as they are; write an .aut file instead")
        text = cfsm.write(system.parties)
        if changed := [p.name for p in system.parties if p.final != {s for s in p.states if not p.leaving[s]}]:
            rule = "A machine's final states are those with no transition"
            export.notes += (f"{rule}, which changes those of {listing(changed)}.",)
        if idle := [p.name for p in system.parties if not p.transitions]:
            export.notes += (f"KMC refuses a machine with no transition, such as {listing(idle)}.",)
        if system.queues != self.queues:
            export.notes += (f"Machines have pairwise queues unless you check them with --queues {system.queues}.",)
        return text


NOTATION = Machines()
