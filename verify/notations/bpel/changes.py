"""What changed from one version of a process to the next, in the names of its activities."""

from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from functools import partial

from verify.graphs.search import grouped
from verify.model.errors import listing
from verify.notations.bpel.outline import CONDITIONS, MESSAGING, Node
from verify.notations.notation import Change

_SHOWN = (*CONDITIONS, "for", "until", "repeatEvery")
_TITLES = {
    "copy": "copies",
    "for": "duration",
    "until": "deadline",
    "sources": "outgoing links",
    "targets": "incoming links",
}


def changes(old: Node, new: Node) -> Iterator[Change]:
    """In the order of the new version, and then what is gone."""
    earlier = _matched(old, new)
    later = {before: after for after, before in earlier.items()}
    for node in new.walk():
        if node not in earlier:
            if node.parent in earlier:
                yield Change("added", str(node), f"Added: {_described(node, earlier)}.", (node.at,))
            continue
        before = earlier[node]
        both = before.at, node.at
        if before.name != node.name:
            yield Change("renamed", str(node), f"Renamed: {before} is now {node}.", both)
        if (
            node.parent
            and node.parent in earlier
            and before.parent in later
            and later[before.parent] is not node.parent
        ):
            yield Change("moved", str(node), f"Moved: {node} is now in {node.parent}, not in {before.parent}.", both)
        for fact in dict.fromkeys([*before.facts, *node.facts]):
            if before.facts.get(fact) != node.facts.get(fact):
                places = tuple(one.places.get(fact, one.at) for one in (before, node) if fact in one.facts)
                yield Change("guard" if fact in CONDITIONS else "changed", str(node), _fact(fact, before, node), places)
        for child in _reordered(before, node, earlier) if node.tag not in ("flow", "pick", "scope", "process") else ():
            text = f"Moved: {child} now comes {_position(child)}."
            yield Change("moved", str(child), text, (earlier[child].at, child.at))
    for node in old.walk():
        if node not in later and node.parent in later:
            yield Change("removed", str(node), f"Removed: {_described(node, later)}.", (node.at,))


def _matched(old: Node, new: Node) -> dict[Node, Node]:
    """For each node of the new version, the old one that it continues. The surest signs are tried first."""
    earlier = {new: old}

    def pair(olds: list[Node], news: list[Node], sign: Callable[[Node], Hashable], *, in_order: bool = False) -> None:
        taken = set(earlier.values())
        free = grouped((node for node in olds if node not in taken), sign)
        for key, own in grouped((node for node in news if node not in earlier), sign).items():
            if key and key in free and (in_order or len(own) == len(free[key]) == 1):
                earlier.update(zip(own, free[key], strict=False))

    everywhere = partial(pair, list(old.walk()), list(new.walk()))
    everywhere(lambda node: node.name and (node.tag, node.name))
    everywhere(
        lambda node: node.tag in MESSAGING and (node.tag, node.facts.get("partnerLink"), node.facts.get("operation"))
    )
    for node in reversed(list(new.walk())):
        parents = {earlier[child].parent for child in node.children if child in earlier}
        pair([parent for parent in parents if parent], [node], lambda candidate: candidate.tag)
    for node in new.walk():
        if node in earlier:
            among = partial(pair, earlier[node].children, node.children, in_order=True)
            among(lambda child: repr(child.content))
            among(lambda child: (child.tag, child.name))
            among(lambda child: (child.tag, repr(child.facts), len(child.children)))
    return earlier


def _reordered(before: Node, after: Node, earlier: dict[Node, Node]) -> list[Node]:
    kept = [child for child in after.children if child in earlier and earlier[child].parent is before]
    blocks = SequenceMatcher(None, before.children, [earlier[child] for child in kept], False).get_matching_blocks()
    in_place = {child for block in blocks for child in kept[block.b : block.b + block.size]}
    return [child for child in kept if child not in in_place]


def _position(node: Node) -> str:
    assert node.parent
    index = node.parent.children.index(node)
    return f"after {node.parent.children[index - 1]}" if index else f"first in {node.parent}"


def _described(node: Node, kept: dict[Node, Node]) -> str:
    """With its guard, and the messages that come or go with it."""
    text = str(node) + "".join(f" [{node.written[fact]}]" for fact in CONDITIONS[:1] if node.written.get(fact))
    if node.tag in MESSAGING and node.name and "operation" in node.written:
        text += f" ({node.written['operation']} on {node.written.get('partnerLink', 'no link')})"
    inside = [str(inner) for inner in node.walk() if inner is not node and inner.tag in MESSAGING and inner not in kept]
    around = [str(child) for child in node.children if child in kept]
    return text + f", with {listing(inside)}" * bool(inside) + f", around {listing(around)}" * bool(around)


def _fact(fact: str, before: Node, after: Node) -> str:
    subject = f"the {_TITLES.get(fact, fact)} of {after}"
    was, now = before.written.get(fact, ""), after.written.get(fact, "")
    if was == now or not (fact in _SHOWN or fact in before.element.attrib or fact in after.element.attrib):
        verb = "Added" if fact not in before.facts else "Changed" if fact in after.facts else "Removed"
        return f"{verb}: {subject}."
    return (
        f"Changed: {subject} was {f'[{was}]' if was else 'not given'}, and is now {f'[{now}]' if now else 'left out'}."
    )
