"""ITACA interfaces as a notation."""

from verify.model.automaton import System
from verify.model.source import Source
from verify.notations.itaca import reader
from verify.notations.notation import AutomatonNotation


class Itaca(AutomatonNotation):
    def parse(self, source: Source) -> System:
        return reader.parse(source)


NOTATION = Itaca()
