"""Whether a process sends the keys by which another's instances recognise their messages.

Only the WSDL says where in a message a property stands, so a key is a part that is named like the property.
Instances are not told apart by their keys. That is right while a sender keeps to one key at a time, and anything
else that it is known to do is not explored.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from verify.model.guards import Value
from verify.notations.bpel.semantics.facts import KEYS
from verify.notations.bpel.semantics.store import Content, Known, Store
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import string

_ASTRAY = (
    "the message sent at {} has another correlation key than its conversation began with, or may be meant for "
    "another instance; send the same key throughout, or end one conversation before the next begins."
)


class Key(NamedTuple):
    """A property of a receiver's correlation set. The message `opens` a conversation if it creates an instance."""

    set: str
    property: str
    opens: bool


def keyed(store: Store, send: w.Send, keys: Sequence[Key]) -> tuple[Content, str]:
    """What `KEYS` holds after the send, and why what follows is not known, if it is not.

    It has the latest key of each set. Once that has changed, it also has the operations sent since, for one that
    is repeated may be meant for the earlier instance.
    """
    held = dict(store.get(KEYS, ()))
    for key in keys:
        place = key.set, key.property
        known, before = _sent(store, send, key.property), held.get(place)
        if known is None:
            continue
        changed, used = (*place, ""), (*place, send.endpoint.operation)
        if before is not None and type(before) is type(known) and before != known:
            if not key.opens:
                return (), _ASTRAY
            held = {path: value for path, value in held.items() if path[:2] != place} | {changed: True}
        elif changed in held:
            if used in held and not key.opens:
                return (), _ASTRAY
            held[used] = True
        held[place] = known
    return tuple(sorted(held.items(), key=lambda entry: entry[0])), ""


def _sent(store: Store, send: w.Send, property: str) -> Known:
    """The value of the part whose name ends like the property, or the other way round, as `id` and `orderId` do."""
    wanted = _letters(property)
    found = {
        name: known
        for outer, (variable, _) in send.parts
        for inner, known in store.get(variable, ())
        for name in map(_letters, (*outer, *inner)[-1:])
        if name and (name.endswith(wanted) or wanted.endswith(name))
    }
    known = found.get(wanted, next(iter(found.values())) if len(found) == 1 else None)
    return string(known) if isinstance(known, Value) else known


def _letters(step: str) -> str:
    return re.sub(r"[\W_]", "", step.rpartition(":")[2]).lower()
