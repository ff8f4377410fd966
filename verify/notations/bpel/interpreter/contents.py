"""A message as a witness describes it, which is by the texts at some of its paths, and as the interpreter has it."""

from collections.abc import Mapping, Sequence

from verify.notations.bpel.interpreter import nodes
from verify.notations.bpel.interpreter.world import Fact
from verify.text.xml import Element

Steps = tuple[str, ...]
"""Each is `.part`, `/tag`, `/@attribute` or `[position]`. A tag is in Clark's notation."""
Content = Mapping[Steps, Sequence[str | None]]
"""The texts of all the nodes that each path selects. None leaves a text open."""


def facts_of(message: str, content: Content) -> dict[str, Fact]:
    """What makes a message from outside have this content. Paths of any other form are left to be searched."""
    facts: dict[str, Fact] = {}
    origin = nodes.parsed(message).get(nodes.FREE, "")
    for path, texts in content.items():
        if not origin or not all(step[:1] in "./" for step in path):
            continue
        places = [origin]
        for depth, step in enumerate(path, 1):
            place = places[0] + step
            if step.startswith("/"):
                many = facts[place] = len(texts) if depth == len(path) else 1
                places = [f"{place}#{index}" for index in range(many)]
            else:
                places = [place]
        facts.update((f"{place}=", text) for place, text in zip(places, texts, strict=False) if text is not None)
    return facts


def texts_at(message: str, path: Steps, facts: Mapping[str, Fact]) -> list[str] | None:
    """None if nothing has looked there, so that any content would do."""
    found: list[Element | str] = [nodes.parsed(message)]
    for step in path:
        below = [_below(node, step, facts) for node in found]
        if any(inner is None for inner in below):
            return None
        found = [node for inner in below for node in inner or ()]
    texts = [_text(node, facts) for node in found]
    return None if None in texts else [text for text in texts if text is not None]


def _below(node: Element | str, step: str, facts: Mapping[str, Fact]) -> Sequence[Element | str] | None:
    """A node from outside that was never built is given by its place."""
    if step[:1] not in "./":
        return None
    if not isinstance(node, str):
        if step.startswith("."):
            inner = [part for part in node if part.get(nodes.PART) == step[1:]]
        else:
            inner = [child for child in node if child.tag == step[1:]]
        if inner or not (place := node.get(nodes.FREE)):
            return None if step.startswith("/@") else inner
        node = place
    if step.startswith("."):
        return [node + step]
    many = facts.get(node + step)
    return None if many is None else [f"{node}{step}#{index}" for index in range(int(many))]


def _text(node: Element | str, facts: Mapping[str, Fact]) -> str | None:
    place = node if isinstance(node, str) else node.get(nodes.FREE)
    if not place and not isinstance(node, str):
        return nodes.text_of(node)
    fact = facts.get(f"{place}=")
    return None if fact is None else nodes.string(fact) if isinstance(fact, bool) else str(fact)
