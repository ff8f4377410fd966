"""BPMN as a notation. Each pool is a party, and the files of one check may call each other's processes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from verify.model.errors import InputError, listing, suggestion
from verify.model.findings import Finding
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.model.source import Source, Span
from verify.notations.bpmn import reader, rules
from verify.notations.bpmn.cast import Cast, Part, picked, pools_of
from verify.notations.bpmn.construction import Terms
from verify.notations.bpmn.elements import Definitions, Kind, Node
from verify.notations.bpmn.game import Game
from verify.notations.loading import load
from verify.notations.notation import Document, OrchestrationNotation, PartyNotation
from verify.text.files import read_source

if TYPE_CHECKING:
    from verify.model.automaton import System
    from verify.model.drawing import Drawing
    from verify.model.protocol import GlobalProtocol
    from verify.model.repairs import Clues, Repair


class Bpmn(OrchestrationNotation):
    options = PartyNotation.options | {"allow_fault"}
    queues = "unordered"

    def parse(self, source: Source) -> Definitions:
        definitions = reader.read(source)
        if definitions.faults:
            raise InputError.of_all([InputError(fault.message, fault.at) for fault in definitions.faults])
        return definitions

    def lint(self, source: Source) -> Iterable[Finding]:
        return rules.findings(reader.read(source))

    def names(self, document: Document) -> Sequence[str]:
        definitions: Definitions = document.content
        roles = (pool.label for pools in definitions.choreographies.values() for pool in pools)
        return list(pools_of(definitions).values() or dict.fromkeys(roles))

    def validate(self, documents: Sequence[Document], settings: Settings) -> None:
        nodes = [node for document in documents for process in document.content.processes for node in process.walk()]
        known = {name for node in nodes for name in _fault_names(node) if name}
        for name in settings.allow_fault:
            if name not in known:
                raise InputError(f"--allow-fault names '{name}', which no event throws{suggestion(name, known)}")

    def token_game(self, documents: Sequence[Document], settings: Settings, neighbours: Sequence[str] = ()) -> Game:
        library = [found for document in documents for found in _callees(document.content, neighbours)]
        cast = Cast(_parts(documents, settings), library)
        if not cast.roots:
            raise InputError(
                f"the pools of {documents[0]} are all black boxes, so there is no process to check",
                _first_pool(documents[0]),
            )
        return Game(cast, settings, _terms(settings))

    def systems(self, documents: Sequence[Document], settings: Settings) -> "Sequence[System]":
        from verify.notations.bpmn.parties import system_of
        from verify.semantics.projection import projected

        dances = [document for document in documents if _is_choreography(document)]
        systems = [projected(self._protocol(d, settings), _role(d), settings.max_states) for d in dances]
        if others := [document for document in documents if document not in dances]:
            systems.insert(0, system_of(self.token_game(others, settings).cast, settings, _terms(settings)))
        return systems

    def protocols(self, document: Document, settings: Settings) -> "Sequence[GlobalProtocol]":
        from verify.notations.bpmn.parties import protocol_of

        dances = document.content.choreographies
        return [protocol_of(_dancing(document, dance, settings), dance, dances[dance]) for dance in _dances(document)]

    def conversation(self, document: Document, settings: Settings) -> LTS | None:
        from verify.notations.bpmn.parties import conversation_of

        if _is_choreography(document):
            return None if _role(document) else conversation_of(_dancing(document, _dance(document), settings))
        game = self.token_game([document], settings)
        if document.pick or not (game.cast.has_message_flows or game.has_queues):
            return None
        return conversation_of(Game(game.cast, settings, game.terms._replace(exposed=True)))

    def repairs(self, document: Document, clues: "Clues") -> "Iterable[Repair]":
        from verify.notations.bpmn.repairs import repairs

        definitions: Definitions = document.content
        return repairs(definitions.document.source, clues) if definitions.processes else ()

    def drawing(self, document: Document) -> "Drawing":
        from verify.notations.bpmn.drawing import drawing_of

        return drawing_of(document.content)

    def _protocol(self, document: Document, settings: Settings) -> "GlobalProtocol":
        _dance(document)
        return self.protocols(document, settings)[0]


def _terms(settings: Settings) -> Terms:
    return Terms(reads_conditions=not settings.ignore_guards, allowed=settings.allow_fault)


def _first_pool(document: Document) -> Span | None:
    return next((pool.at for pool in document.content.pools), None)


def _fault_names(node: Node) -> list[str]:
    thrown = node.trigger("error", "cancel") if node.kind in (Kind.END, Kind.THROW) else None
    return [thrown.name, thrown.code, node.name, node.id] if thrown else []


def _parts(documents: Sequence[Document], settings: Settings) -> list[Part]:
    """A player of `--replace` takes the place of its pool, and meets the others by the names of its messages."""
    parts: list[Part] = [(document.content, document.pick) for document in documents]
    players = {role: p for role, file in settings.replace.items() if (p := load(file)).notation == NOTATION}
    if not players:
        return parts
    names = {
        name: file
        for file, pick in parts
        for own, name in pools_of(file).items()
        if not pick or own is picked(file, pick)
    }
    for role in players:
        if role not in names:
            raise InputError(f"--replace names '{role}', but there is no such party{suggestion(role, names)}")
    kept: list[Part] = [(file, name) for name, file in names.items() if name not in players]
    return [*kept, *((player.content, player.pick or role) for role, player in players.items())]


def _callees(definitions: Definitions, neighbours: Sequence[str]) -> Iterator[Definitions]:
    """The neighbouring files that each are the only one to have a process which this file calls."""
    own = {process.id for process in definitions.processes}
    calls = {node.refers for p in definitions.processes for node in p.walk() if node.kind is Kind.CALL} - own - {""}
    for name in sorted(calls):
        found = []
        for path in neighbours:
            with suppress(InputError, OSError):
                if name.encode() in Path(path).read_bytes():
                    other = NOTATION.parse(read_source(path))
                    found += [other] * any(process.id == name for process in other.processes)
        yield from found[:1] * (len(found) == 1)


def _is_choreography(document: Document) -> bool:
    """A file that also has processes means those, unless a choreography is picked by name."""
    definitions: Definitions = document.content
    is_named = any(document.pick in (dance.id, dance.name) for dance in definitions.choreographies)
    return is_named or bool(definitions.choreographies and not pools_of(definitions))


def _dances(document: Document) -> list[Node]:
    """The choreography that is picked, or else those that no other calls."""
    dances: list[Node] = list(document.content.choreographies)
    called = {node.refers for dance in dances for node in dance.walk()}
    return [d for d in dances if document.pick in (d.id, d.name)] or [d for d in dances if d.id not in called] or dances


def _dance(document: Document) -> Node:
    first, *others = dances = _dances(document)
    if others:
        names = listing(dance.label for dance in dances)
        raise InputError(f"{document.path} has the choreographies {names}; pick one, as in {document.path}:{first.id}")
    return first


def _role(document: Document) -> str | None:
    return None if any(document.pick in (d.id, d.name) for d in document.content.choreographies) else document.pick


def _dancing(document: Document, dance: Node, settings: Settings) -> Game:
    return Game(Cast([(document.content, dance.id)]), settings, _terms(settings))


NOTATION = Bpmn()
