"""When two instances of each event handler show all that any number can, in a comparison of two versions.

The instances must keep to themselves. The rest of the process then learns only whether one is running, and whether one
ends it. The argument is in docs/theory/replaceability.md. Any mention of a name counts as a use.
"""

import re

from verify.graphs.search import grouped
from verify.notations.bpel.outline import CONDITIONS, MESSAGING, Node, words
from verify.text import xml
from verify.text.xml import Element

_HANDLERS = ("onEvent", "onMessage", "onAlarm")
_TAKERS = {"receive": "variable", "onMessage": "variable", "invoke": "outputVariable", "fromPart": "toVariable"}
_WRITERS = ("{*}to", "{*}target", "{*}extensionActivity", "{*}extensionAssignOperation", "{*}exec")


def has_cutoff(old: Node, new: Node) -> bool:
    """Whether there are handlers, and all is so."""
    owners = [_owners(version) for version in (old, new)]
    codes = {handler: repr(handler.behaviour) for owned in owners for handler in set(owned.values())}
    users = [grouped((node for node in version.walk() if node.tag in MESSAGING), _message) for version in (old, new)]
    for message in users[0] | users[1]:
        places = [
            {owned.get(node) for node in used.get(message, ())} for owned, used in zip(owners, users, strict=True)
        ]
        if any(len(own) > 1 for own in places) or len({h and codes[h] for own in places for h in own}) > 1:
            return False
    return bool(codes) and all(
        _are_all(set(owned.values()), version) and all(_keeps_apart(h, version) for h in set(owned.values()))
        for version, owned in zip((old, new), owners, strict=True)
    )


def _message(node: Node) -> tuple[str | None, ...]:
    return tuple(map(node.facts.get, ("partnerLink", "operation", "eventName")))


def _owners(root: Node) -> dict[Node, Node]:
    """The outermost handler around each activity that has one."""
    handlers = [node for node in root.walk() if node.tag in _HANDLERS and _replicates(node.element)]
    return {node: handler for handler in reversed(handlers) for node in handler.walk()}


def _replicates(element: Element) -> bool:
    tag, is_event = xml.name(element), any(xml.name(outer) == "eventHandlers" for outer in element.iterancestors())
    if tag == "onMessage":
        return is_event and xml.name(next(element.iterancestors())) != "pick"
    return tag in ("onEvent", "flowN") or element.get("parallel") == "yes" or element.find("{*}repeatEvery") is not None


def _are_all(handlers: set[Node], root: Node) -> bool:
    """The branches of a `forEach` are counted, and so may be anything that runs in a handler many times at once."""
    return len(handlers) == sum(map(_replicates, root.element.iter("*")))


def _keeps_apart(handler: Node, root: Node) -> bool:
    """Nothing else mentions what it writes, and if it tests anything, it mentions only its own variables."""
    inside = set(handler.element.iter("*"))
    declarations = list(root.element.iter("{*}variable"))
    outer = {variable.get("name", "") for variable in declarations if variable not in inside}
    own = {variable.get("name", "") for variable in declarations} - outer
    own |= {handler.element.get("variable", "")} - outer if handler.tag == "onEvent" else set()

    def variables(element: Element) -> set[str]:
        """It need not be declared."""
        named = (str(v) for e in element.iter("*") for key, v in e.items() if str(key).lower().endswith("variable"))
        return {*named, *re.findall(r"\$([\w-]+)", "".join(map(str, element.itertext()))), *(words(element) & outer)}

    if any(xml.name(e) in CONDITIONS or not set(CONDITIONS).isdisjoint(e.keys()) for e in inside):
        return variables(handler.element) <= own
    written = {e.get(_TAKERS[xml.name(e)], "") for e in inside if xml.name(e) in _TAKERS}
    written = written.union(*map(variables, handler.element.iter(*_WRITERS))) - own - {""}
    rest = (e for e in root.element.iter("*") if e not in inside and xml.name(e) != "variable")
    text = " ".join(f"{e.text} {e.values()}" for e in rest)
    return not any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) for name in written)
