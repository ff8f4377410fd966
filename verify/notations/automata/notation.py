"""Automata as a notation."""

from verify.model.automaton import System
from verify.model.errors import InputError, listing
from verify.model.source import Source
from verify.notations.automata import reader
from verify.notations.notation import AutomatonNotation, Export


class Automata(AutomatonNotation):
    declares_fields = is_patched_in_place = True

    def parse(self, source: Source) -> System:
        return reader.parse(source)

    def write(self, export: Export) -> str:
        from verify.notations.automata import writer

        system = export.parties(exact=export.extension == ".fsa") or export.single_party()
        parties = system.parties
        if system.queues != "none" and len(parties) > 1:
            export.notes += (f"The file does not record its queues, so check it with --queues {system.queues}.",)
        if len(parties) > 1 and system.environment:
            peers = {action.peer for party in parties for action in party.actions}
            if links := sorted(system.environment & peers):
                raise InputError(
                    f"the processes also talk to their environment, on {listing(links)}, which a file of several "
                    "parties cannot say; convert each process alone, or write an .aut file"
                )
        return writer.write(parties, export.extension)


NOTATION = Automata()
