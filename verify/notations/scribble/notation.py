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
from verify.notations.scribble.translation import apart, written_out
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
        if not module.scopes:
            raise InputError(
                "the file has no protocol; begin one with 'global protocol Name(role A, role B) {'", source.span(0)
            )
        return module

    def names(self, document: Document) -> Sequence[str]:
        protocols = _main(document.content)
        if len(protocols) == 1:
            return _roles(protocols[0])
        return [name for p in protocols for name in (p.name.text, *(f"{p.name.text}.{role}" for role in _roles(p)))]

    def protocols(self, document: Document, settings: Settings) -> Sequence[GlobalProtocol]:
        module, picked = document.content, _picked(document)[0]
        nested = [each for each in module.scopes if each.is_nested and document.pick is None and each not in picked]
        return apart(module, [*picked, *nested], settings.max_states)

    def systems(self, documents: Sequence[Document], settings: Settings) -> Sequence[System]:
        return [self._system(document, settings) for document in documents]

    def lint(self, source: Source) -> Iterator[Finding]:
        module = reader.parse(source)
        called = _called(module)
        for declaration in module.scopes:
            if declaration.is_auxiliary and declaration not in called:
                problem = f"nothing else in this file calls {declaration.name.text}"
                yield Finding(_UNUSED_PROTOCOL, problem, declaration.name.at)
            for loop in (each for each in statements(declaration.body) if isinstance(each, Recursion)):
                if not any(isinstance(each, Continue) and each.label == loop.label for each in statements(loop.body)):
                    yield Finding(_UNUSED_LOOP, f"nothing continues {loop.label}, so it runs once", loop.at)
            if not (declaration.is_auxiliary and declaration in called):
                yield from _faults(module, declaration)

    def _system(self, document: Document, settings: Settings) -> System:
        protocols, role = _picked(document)
        if protocols[1:]:
            called = _called(document.content)
            outermost = [each for each in protocols if each not in called]
            if len(outermost) != 1:
                names = [each.name.text for each in protocols]
                example = f"{document.path}:{names[0]}{f'.{role}' if role else ''}"
                raise InputError(f"{document.path} has the protocols {listing(names)}; pick one, as in {example}")
            protocols = outermost
        return projected(written_out(document.content, protocols[0], settings.max_states), role, settings.max_states)


def _main(module: Module) -> list[Declaration]:
    everything = list(module.protocols.values() or _named(module).values())
    return [protocol for protocol in everything if not protocol.is_auxiliary] or everything


def _named(module: Module) -> dict[str, Declaration]:
    """A name picks the global protocol that has it, or else the first nested one."""
    named = dict(module.protocols)
    for declaration in module.scopes:
        named.setdefault(declaration.name.text, declaration)
    return named


def _roles(protocol: Declaration) -> list[str]:
    return [role.text for role in (*protocol.roles, *protocol.fresh)]


def _called(module: Module) -> set[Declaration]:
    """The protocols that another one calls."""
    return {
        callee
        for caller, scope in module.scopes.items()
        for call in statements(caller.body)
        if isinstance(call, Do)
        and (callee := (scope if call.caller else module.protocols).get(call.protocol.rpartition(".")[2]))
        and callee is not caller
    }


def _picked(document: Document) -> tuple[list[Declaration], str | None]:
    """The protocols and the role that `Role`, `Protocol`, `Protocol.Role` or nuScr's `Role@Protocol` names."""
    module: Module = document.content
    pick, main, named = document.pick, _main(module), _named(module)
    if pick is None:
        return main, None
    having = [protocol for protocol in main if pick in _roles(protocol)]
    if having and not (pick in named and main[1:]):
        return having, pick
    name, _, role = pick.partition("@")[::-1] if "@" in pick else pick.partition(".")
    if name not in named:
        known = [*named, *(() if role else (each for protocol in main for each in _roles(protocol)))]
        what = "protocol" if role else "role or protocol"
        raise InputError(f"{document.path} has no {what} named '{name}'{suggestion(name, known)}", main[0].name.at)
    protocol = named[name]
    if role and role not in (roles := _roles(protocol)):
        raise InputError(f"{name} has no role named '{role}'{suggestion(role, roles)}", protocol.name.at)
    return [protocol], role or None


def _faults(module: Module, declaration: Declaration) -> Iterator[Finding]:
    try:
        (protocol,) = apart(module, [declaration], Settings.max_states)
    except InputError as error:
        yield Finding(_WELL_FORMED, error.message, error.at or declaration.name.at)
        return
    interactions = [edge.interaction for edge in protocol.edges if edge.interaction]
    for role in (*declaration.roles, *declaration.fresh):
        if not any(interaction.action_of(role.text) for interaction in interactions):
            yield Finding(_IDLE_ROLE, f"{role.text} neither sends nor receives in {protocol.name}", role.at)


NOTATION = Scribble()
