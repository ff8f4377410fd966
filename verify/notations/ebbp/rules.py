"""The well-formedness rules: those of every collaboration, and those of ebBP-ST (section 3.1 of the paper)."""

from collections.abc import Sequence

from verify.model.errors import InputError
from verify.model.source import Span
from verify.notations.ebbp.choreography import Kind, Node


def check(nodes: Sequence[Node], roles: Sequence[Span]) -> None:
    for node in nodes:
        if node.kind in (Kind.DECISION, Kind.CHOICE, Kind.FORK) and not node.links:
            raise InputError(f"{node} leads nowhere; give it a ToLink", node.at)
        if node.kind is Kind.END and node.links:
            raise InputError(f"nothing can follow {node}", node.links[0].at)
        for part in ("name", "expression"):
            seen = set()
            for link in node.links:
                if link.guard and (text := getattr(link.guard, part)) in seen:
                    raise InputError(f"{node} has two branches whose guard is '{text}'; keep one", link.at)
                seen.add(link.guard and getattr(link.guard, part))
    if any(node.kind is Kind.SHARED_STATE for node in nodes):
        _check_shared_states(nodes, roles)


def _check_shared_states(nodes: Sequence[Node], roles: Sequence[Span]) -> None:
    if len(roles) not in (0, 2):
        raise InputError(f"a collaboration with shared states has two roles, and this one has {len(roles)}", roles[-1])
    owners: dict[Node, Node] = {}
    for node in nodes:
        if node.kind is Kind.FORK:
            raise InputError(f'shared states allow no parallel fork; make {node} a choice with type="XOR"', node.at)
        if node.kind is Kind.ACTIVITY and not node.links:
            raise InputError(f"nothing follows {node}; add a Decision whose FromLink names it", node.at)
        if node.kind is Kind.SHARED_STATE:
            _check_links(node)
            _claim(node, owners)


def _check_links(state: Node) -> None:
    if not state.leaving:
        raise InputError(f"{state} cannot be left; give it a ToLink or a Timeout", state.at)
    for link in state.links:
        if link.target.kind not in (Kind.ACTIVITY, Kind.CHOICE, Kind.PASSAGE):
            raise InputError(f"{state} can offer only activities, and this is {link.target}", link.at)
    if state.timeout and state.timeout.target.kind not in (Kind.SHARED_STATE, Kind.END):
        message = f"a timeout leads to a shared state or an end state, and this is {state.timeout.target}"
        raise InputError(message, state.timeout.at)


def _claim(state: Node, owners: dict[Node, Node]) -> None:
    """The activities that a shared state offers are its own."""
    todo = list(state.links)
    while todo:
        link = todo.pop()
        if link.target not in owners and link.target.kind is Kind.CHOICE:
            todo += link.target.links
        is_own = link.target.kind in (Kind.ACTIVITY, Kind.CHOICE)
        if is_own and (owner := owners.setdefault(link.target, state)) is not state:
            message = f"shared states may not overlap, but {link.target} is in both '{owner.name}' and '{state.name}'"
            raise InputError(f"{message}; give each an activity of its own, which may have the same name", link.at)
