"""What is known of each variable: literal values, and which message a value came from."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from verify.model.guards import Value
from verify.notations.bpel.syntax.xpath import Path, Place, Variable, string


class Datum(NamedTuple):
    """A place within the latest instance of a message."""

    message: str
    path: Path = ()


class Past(NamedTuple):
    """A number that a loop has taken above `edge`, or below it if `sign` is negative."""

    sign: int
    edge: int | Fraction


LOST = Past(0, 0)
"""A value that a loop has taken out of reach, in no known direction."""


class Doubt(NamedTuple):
    """An opaque condition, and the variables in it, also as a set. A `volatile` one can change at any time."""

    name: str
    variables: tuple[Variable, ...]
    bit: int
    volatile: bool


Known = Value | Datum | Past | None
Content = tuple[tuple[Path, Known], ...]
"""Places within one variable, in order. None marks a place that no longer holds its part of a message."""
Store = Mapping[Variable | Doubt, Content]

TRUE: Content = (((), True),)
FALSE: Content = (((), False),)

_NUMERIC = ("int", "integer", "long", "short", "byte", "decimal", "double", "float")


def read(store: Store, place: Place) -> Known:
    if not (content := store.get(place.variable)):
        return None
    if content[-1][0] == place.path:
        return content[-1][1]
    inside = extract(content, place.path)
    return inside[0][1] if len(inside) == 1 and not inside[0][0] else None


def extract(content: Content, path: Path) -> Content:
    """The content of one place, as that of a variable of its own."""
    inside = tuple((where[len(path) :], known) for where, known in content if _within(where, path))
    if inside and not inside[0][0]:
        return inside
    around = [(where, known) for where, known in content if _overlap(where, path) and not _within(where, path)]
    if around and all(_within(path, where) for where, _ in around):
        where, known = around[-1]
        if isinstance(known, Datum):
            return (((), Datum(known.message, known.path + path[len(where) :])), *inside)
    return inside


def written(content: Content, place: Place, new: Content) -> Content:
    """The variable's content once `new` is put at `place`."""
    path = place.path
    if not path:
        single = len(new) == 1 and not new[0][0]
        return _tidy((((), _as_declared(new[0][1], place.variable)),) if single else new)
    entries: dict[Path, Known] = {path: None}
    for where, known in content:
        if not _within(where, path):
            spared = not _overlap(where, path) or (isinstance(known, Datum) and _within(path, where))
            entries[where] = known if spared else None
    entries.update((path + where, known) for where, known in new)
    return _tidy(_in_order(entries))


def without_data(content: Content, message: str | None = None) -> Content:
    """Forget what came from this message, or from any."""
    stale = [where for where, known in content if type(known) is Datum and message in (None, known.message)]
    return _tidy(tuple((where, None if where in stale else known) for where, known in content)) if stale else content


def with_value(content: Content, datum: Datum, value: Value) -> Content:
    """Put `value` wherever `datum` stands."""
    for where, known in content:
        if isinstance(known, Datum) and known.message == datum.message and _within(datum.path, known.path):
            path = where + datum.path[len(known.path) :]
            if extract(content, path)[:1] == (((), datum),):
                content = _in_order({**dict(content), path: value})
    return content


def number(value: Value) -> int | Fraction | None:
    """XPath's `number()`, with None for NaN."""
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    digits = value.strip().removeprefix("-").replace(".", "", 1)
    return Fraction(value.strip()) if digits.isascii() and digits.isdigit() and len(digits) < 200 else None


def _as_declared(known: Known, variable: Variable) -> Known:
    kind, _, type = (variable.type or "").partition(":")
    if not isinstance(known, Value) or kind != "type":
        return known
    if type == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}.get(string(known))
    if type.lower().endswith(_NUMERIC):
        return number(known)
    return string(known) if type == "string" else known


def _in_order(entries: Mapping[Path, Known]) -> Content:
    return tuple(sorted(entries.items(), key=lambda entry: entry[0]))


def _tidy(content: Content) -> Content:
    if any(isinstance(known, Datum) for _, known in content):
        return content
    return tuple(entry for entry in content if entry[1] is not None)


def _within(inner: Path, outer: Path) -> bool:
    return inner[: len(outer)] == outer


def _overlap(one: Path, other: Path) -> bool:
    """Whether two paths may share a node. With no schema at hand, only different parts or names prove otherwise."""
    if _within(one, other) or _within(other, one):
        return True
    if one[0][0] == other[0][0] == "." and one[0] != other[0]:
        return False
    if any(step[0] in "#[" or step.startswith("//") or step.endswith(("*", ".", ")")) for step in one + other):
        return True
    first, second = ([step.lstrip("./@").rpartition(":")[2] for step in path] for path in (one, other))
    return first[-1] in second or second[-1] in first


def overlap(one: Place, other: Place) -> bool:
    return one.variable is other.variable and _overlap(one.path, other.path)
