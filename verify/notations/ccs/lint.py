"""The static rules of CCS. A check looks only at what its process reaches, and these look at the whole file."""

from collections.abc import Iterator

from verify.graphs.search import closure, preorder
from verify.model.errors import suggestion
from verify.model.findings import Finding, Rule
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.terms import Definition, Specification, Term

UNDEFINED = Rule("undefined-process", "Each process and set that is used is defined.")
UNGUARDED = Rule("unguarded-recursion", "A process reaches itself only after an action.")
BLOCKED = Rule("blocked-action", "A restricted action has a complement with which it can meet.", is_warning=True)
UNUSED = Rule("unused-restriction", "A restricted channel is used somewhere.", is_warning=True)


def findings(specification: Specification) -> Iterator[Finding]:
    definitions = specification.definitions
    terms = {name: list(_within(definition.body)) for name, definition in definitions.items()}
    for term in (term for own in terms.values() for term in own):
        if isinstance(term, ccs.Reference) and term.at and term.name not in definitions:
            yield Finding(UNDEFINED, f"no process is named '{term.name}'{suggestion(term.name, definitions)}", term.at)
    first = {
        name: [t.name for t in _within(definition.body, past_actions=False) if isinstance(t, ccs.Reference)]
        for name, definition in definitions.items()
    }
    for name, definition in definitions.items():
        if definition.at and name in closure(first[name], lambda other: first.get(other, ())):
            yield Finding(UNGUARDED, f"'{name}' can reach itself with no action in between", definition.at)
    actions = _actions([term for own in terms.values() for term in own])
    for name, own in terms.items():
        for restriction in (term for term in own if isinstance(term, ccs.Restriction)):
            yield from _restricted(restriction, definitions[name], specification, actions)


def _within(term: Term, *, past_actions: bool = True) -> Iterator[Term]:
    return preorder([term], lambda t: ccs.subterms(t) if past_actions or not isinstance(t, ccs.Prefix) else ())


def _actions(terms: list[Term]) -> dict[str, ccs.Prefix | None]:
    """Each action of the file with a prefix that has it. Relabelling may bring about either side of its channel."""
    actions: dict[str, ccs.Prefix | None] = {t.action: t for t in terms if isinstance(t, ccs.Prefix) and t.action}
    for new in (new for term in terms if isinstance(term, ccs.Relabelling) for _, new in term.renames if new):
        actions |= {new: None, ccs.complement(new): None}
    return actions


def _restricted(
    restriction: ccs.Restriction, owner: Definition, specification: Specification, actions: dict[str, ccs.Prefix | None]
) -> Iterator[Finding]:
    channels, sets = restriction.channels, specification.sets
    if owner.at is None:
        return
    if isinstance(channels, ccs.Reference):
        if channels.name not in sets:
            message = f"no set is named '{channels.name}'{suggestion(channels.name, sets)}"
            yield Finding(UNDEFINED, message, channels.at or owner.at)
        channels = sets.get(channels.name, frozenset())
    for channel in sorted(channels):
        sides = [side for side in (channel, ccs.complement(channel)) if side in actions]
        if not sides:
            hint = suggestion(channel, map(ccs.channel, actions))
            yield Finding(UNUSED, f"{owner.name} restricts {channel}, which no process uses{hint}", owner.at)
        elif len(sides) == 1 and (prefix := actions[sides[0]]) and prefix.at:
            message = f"{owner.name} restricts {channel}, and no process offers {ccs.complement(sides[0])} to meet this"
            yield Finding(BLOCKED, message, prefix.at, (owner.at,))
