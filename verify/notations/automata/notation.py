"""Automata as a notation."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from verify.model.automaton import System
from verify.model.errors import InputError, listing
from verify.model.source import Source
from verify.notations.automata import reader
from verify.notations.notation import AutomatonNotation, Document, Export

if TYPE_CHECKING:
    from verify.model.repairs import Clues, Repair


class Automata(AutomatonNotation):
    is_native = True

    def parse(self, source: Source) -> System:
        return reader.parse(source)

    def repairs(self, document: Document, clues: "Clues") -> "Iterable[Repair]":
        from verify.notations.automata.repairs import repairs

        return repairs([party for party in document.written_parties if document.pick in (None, party.name)], clues)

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
