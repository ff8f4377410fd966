"""Scribble as a notation. Its parties are the projections of a protocol on its roles."""

from collections.abc import Iterator, Sequence

from verify.model.automaton import System
from verify.model.errors import InputError, listing, suggestion
from verify.model.findings import Finding, Rule
from verify.model.protocol import GlobalProtocol
from verify.model.settings import Settings
from verify.model.source import Source
from verify.notations.notation import Document, PartyNotation
from verify.notations.scribble import reader
from verify.notations.scribble.syntax import Continue, Declaration, Do, Module, Recursion, statements
from verify.notations.scribble.translation import translated
from verify.semantics.projection import projected

_WELL_FORMED = Rule(
    "well-formed-protocol", "A protocol's names are declared, and its loops and choices are well formed."
)
_IDLE_ROLE = Rule("idle-role", "Each role sends or receives something.", is_warning=True)
_UNUSED_LOOP = Rule("unused-rec", "Each 'rec' has a 'continue'.", is_warning=True)
_UNUSED_PROTOCOL = Rule("unused-aux-protocol", "Each auxiliary protocol is called.", is_warning=True)


class Scribble(PartyNotation):
    queues = "pairwise"

    def parse(self, source: Source) -> Module:
        module = reader.parse(source)
        if not module.protocols:
            raise InputError(
                "the file has no protocol; begin one with 'global protocol Name(role A, role B) {'", source.span(0)
            )
        return module

    def names(self, document: Document) -> Sequence[str]:
        protocols = _main(document.content)
        if len(protocols) == 1:
            return [role.text for role in protocols[0].roles]
        return [name for p in protocols for name in (p.name.text, *(f"{p.name.text}.{role.text}" for role in p.roles))]

    def protocols(self, document: Document, settings: Settings) -> Sequence[GlobalProtocol]:
        return [translated(document.content, each, settings.max_states) for each in _picked(document)[0]]

    def systems(self, documents: Sequence[Document], settings: Settings) -> Sequence[System]:
        return [self._system(document, settings) for document in documents]

    def lint(self, source: Source) -> Iterator[Finding]:
        module = reader.parse(source)
        called = _called(module)
        for name, declaration in module.protocols.items():
            if declaration.is_auxiliary and name not in called:
                yield Finding(_UNUSED_PROTOCOL, f"no 'do' in this file calls {name}", declaration.name.at)
            for loop in (each for each in statements(declaration.body) if isinstance(each, Recursion)):
                if not any(isinstance(each, Continue) and each.label == loop.label for each in statements(loop.body)):
                    yield Finding(_UNUSED_LOOP, f"nothing continues {loop.label}, so it runs once", loop.at)
            if not (declaration.is_auxiliary and name in called):
                yield from _faults(module, declaration)

    def _system(self, document: Document, settings: Settings) -> System:
        protocols, role = _picked(document)
        if protocols[1:]:
            called = _called(document.content)
            outermost = [each for each in protocols if each.name.text not in called]
            if len(outermost) != 1:
                names = [each.name.text for each in protocols]
                example = f"{document.path}:{names[0]}{f'.{role}' if role else ''}"
                raise InputError(f"{document.path} has the protocols {listing(names)}; pick one, as in {example}")
            protocols = outermost
        return projected(translated(document.content, protocols[0], settings.max_states), role, settings.max_states)


def _main(module: Module) -> list[Declaration]:
    everything = list(module.protocols.values())
    return [protocol for protocol in everything if not protocol.is_auxiliary] or everything


def _called(module: Module) -> set[str]:
    """The protocols that another one calls."""
    calls = (
        (name, each) for name, p in module.protocols.items() for each in statements(p.body) if isinstance(each, Do)
    )
    return {called for name, call in calls if (called := call.protocol.rpartition(".")[2]) != name}


def _picked(document: Document) -> tuple[list[Declaration], str | None]:
    """The protocols and the role that `Role`, `Protocol`, `Protocol.Role` or nuScr's `Role@Protocol` names."""
    module: Module = document.content
    pick, main = document.pick, _main(module)
    if pick is None:
        return main, None
    having = [protocol for protocol in main if any(role.text == pick for role in protocol.roles)]
    if having and not (pick in module.protocols and main[1:]):
        return having, pick
    name, _, role = pick.partition("@")[::-1] if "@" in pick else pick.partition(".")
    if name not in module.protocols:
        known = [*module.protocols, *(() if role else (each.text for protocol in main for each in protocol.roles))]
        what = "protocol" if role else "role or protocol"
        raise InputError(f"{document.path} has no {what} named '{name}'{suggestion(name, known)}", main[0].name.at)
    protocol = module.protocols[name]
    if role and role not in (roles := [each.text for each in protocol.roles]):
        raise InputError(f"{name} has no role named '{role}'{suggestion(role, roles)}", protocol.name.at)
    return [protocol], role or None


def _faults(module: Module, declaration: Declaration) -> Iterator[Finding]:
    try:
        protocol = translated(module, declaration, Settings.max_states)
    except InputError as error:
        yield Finding(_WELL_FORMED, error.message, error.at or declaration.name.at)
        return
    interactions = [edge.interaction for edge in protocol.edges if edge.interaction]
    for role in declaration.roles:
        if not any(interaction.action_of(role.text) for interaction in interactions):
            yield Finding(_IDLE_ROLE, f"{role.text} neither sends nor receives in {protocol.name}", role.at)


NOTATION = Scribble()
