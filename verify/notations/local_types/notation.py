"""Local types as a notation."""

from verify.model.automaton import System
from verify.model.errors import InputError, listing
from verify.model.source import Source
from verify.notations.local_types import reader
from verify.notations.notation import AutomatonNotation, Export


class LocalTypes(AutomatonNotation):
    queues = "pairwise"

    def parse(self, source: Source) -> System:
        return reader.parse(source)

    def write(self, export: Export) -> str:
        from verify.notations.local_types import writer

        system = export.parties()
        if system is None:
            raise InputError("local types are written from parties as they are; write an .aut file instead")
        text, names = writer.write(system.parties)
        if renamed := [f"{name} is {new}" for name, new in names.items() if name != new]:
            export.notes += (f"KMC names parties in capital letters, so {listing(renamed)}.",)
        if ended := [p.name for p in system.parties if any(not p.leaving[s] for s in set(p.states) - p.final)]:
            export.notes += (
                f"A local type is final wherever it ends, which changes the dead ends of {listing(ended)}.",
            )
        if optional := [p.name for p in system.parties if any(p.leaving[state] for state in p.final)]:
            export.notes += (f"KMC passes over 'end' as a branch of a choice, which {listing(optional)} needs.",)
        if system.queues != self.queues:
            export.notes += (f"Local types have pairwise queues unless you give --queues {system.queues}.",)
        return text


NOTATION = LocalTypes()
