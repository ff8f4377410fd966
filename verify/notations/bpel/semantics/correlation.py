"""Whether a sender keeps to the key by which the receiver finds its instance.

The key stands where the sender's property alias says, or else in the part that is named like the property.
Instances are not told apart by their keys. That is right while a sender keeps to one key at a time. What follows
any other message is not explored.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from verify.model.approximation import Gap
from verify.notations.bpel.semantics.aliases import key_place
from verify.notations.bpel.semantics.evaluation import is_call
from verify.notations.bpel.semantics.facts import KEYS
from verify.notations.bpel.semantics.store import Computed, Content, Known, Past, Store, read, text_of
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import local_name
from verify.notations.bpel.syntax.xpath import Atom, Markup, Place, string

_ASTRAY = (
    "this message may have another correlation key than its conversation began with, or be meant for another instance"
)
_REMEDY = "Send the same key throughout, or end one conversation before the next begins."


class Key(NamedTuple):
    """A property of a receiver's correlation set. The message `opens` a conversation if it creates an instance."""

    set: str
    property: str
    opens: bool


def key_of(store: Store, place: Place) -> Known:
    """Two of these are the same key if they are equal and not None."""
    known = read(store, place)
    # As a text, 01 is another key than the number that it spells.
    is_text = place.variable.declaration and place.variable.declaration.sort(place.path) == "string"
    while isinstance(known, Computed) and is_call(known, "string", *["number"] * (not is_text)):
        known = known.operands[0]
    if isinstance(known, Markup):
        return text_of(known)
    return string(known) if isinstance(known, Atom) else None if isinstance(known, Past) else known


def keyed(store: Store, send: w.Send, keys: Sequence[Key], assume: Callable[[str], None]) -> tuple[Content, Gap | None]:
    """What `KEYS` holds after the send, and why what follows is not known, if it is not.

    It has the latest key of each set. Once that has changed, it also has the operations sent since, for one that
    is repeated may be meant for the earlier instance.
    """
    held, astray = dict(store.get(KEYS, ())), Gap(_ASTRAY, send.at, _REMEDY)
    for key in keys:
        if not (place := _place(store, send, key.property)):
            assume(key.property)
            continue
        own, known = (key.set, key.property), key_of(store, place)
        changed, used = (*own, ""), (*own, send.endpoint.operation)
        if own in held and (known is None or held[own] != known):
            if not key.opens:
                return (), astray
            held = {path: value for path, value in held.items() if path[:2] != own} | {changed: True}
        elif changed in held:
            if used in held and not key.opens:
                return (), astray
            held[used] = True
        held[own] = known
    return tuple(sorted(held.items(), key=lambda entry: entry[0])), None


def _place(store: Store, send: w.Send, property: str) -> Place | None:
    """Without an alias, the part whose name ends like the property or the reverse, as `id` and `orderId` do."""
    if aliased := [place for _, whole in send.parts if (place := key_place(whole, property))]:
        return aliased[0]
    wanted = _letters(property)
    found = {
        name: Place(variable, inner)
        for outer, (variable, _) in send.parts
        for inner, _ in store.get(variable, ())
        for name in map(_letters, (*outer, *inner)[-1:])
        if name and (name.endswith(wanted) or wanted.endswith(name))
    }
    return found.get(wanted, next(iter(found.values())) if len(found) == 1 else None)


def _letters(step: str) -> str:
    return re.sub(r"[\W_]", "", local_name(step)).lower()
