"""What is known of each variable: its value, or how that follows from messages and from foreign functions."""

from collections.abc import Callable, Container, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from lxml import etree

from verify.notations.bpel.syntax import paths
from verify.notations.bpel.syntax.paths import Path, is_within
from verify.notations.bpel.syntax.xpath import Atom, Markup, Place, Variable


class Datum(NamedTuple):
    """A place within what came from outside, when the activity at `site` last ran.

    That is a message, which is `latest` until another of its name passes. With no message, it is the answer of a
    foreign function, or what a variable holds that the file neither declares nor writes.
    """

    message: str
    path: Path = ()
    site: str = ""
    latest: bool = True


class Computed(NamedTuple):
    """A function of XPath, on operands among which there is a `Datum`."""

    function: str
    operands: tuple["Known", ...]


class Nodes(NamedTuple):
    """A node set, by the text of each node. No variable holds one."""

    texts: tuple[str, ...]


class Past(NamedTuple):
    """A number that a loop has taken above `edge`, or below it if `sign` is negative."""

    sign: int
    edge: float


class Doubt(NamedTuple):
    """An opaque condition, and the variables in it, also as a set. A `volatile` one can change at any time."""

    name: str
    variables: tuple[Variable, ...]
    bit: int
    volatile: bool


Known: TypeAlias = Atom | Markup | Nodes | Datum | Computed | Past | None
"""None is a value that the analysis has lost."""
Content = tuple[tuple[Path, Known], ...]
"""The places within one variable that have been written, in order. A later one overrides those around it."""
Store = Mapping[Variable | Doubt, Content]

TRUE: Content = (((), True),)
FALSE: Content = (((), False),)
LOST: Content = (((), None),)

_PARSER = etree.XMLParser(recover=True, huge_tree=True)
"""A literal was read once already, and its namespaces need not be URIs."""


def data_in(known: Known) -> Iterator[Datum]:
    if isinstance(known, Datum):
        yield known
    elif isinstance(known, Computed):
        for operand in known.operands:
            yield from data_in(operand)


def read(store: Store, place: Place) -> Known:
    return at(store.get(place.variable, ()), place.path)


def at(content: Content, path: Path) -> Known:
    if not content:
        return None
    if content[-1][0] == path:
        return content[-1][1]
    inside = extract(content, path)
    return inside[0][1] if len(inside) == 1 and not inside[0][0] else None


def extract(content: Content, path: Path) -> Content:
    """The content of one place, as that of a variable of its own."""
    inside = tuple((where[len(path) :], known) for where, known in content if is_within(where, path))
    if inside and not (inside[0][0] and path):
        return inside
    known, rest = around(content, path)
    if isinstance(known, Datum):
        return (((), known._replace(path=known.path + rest)), *inside)
    found = _selected(known, rest) if isinstance(known, Markup) else None
    return (((), found[0] if found and len(found) == 1 else None), *inside)


def around(content: Content, path: Path) -> tuple[Known, Path]:
    """The value within which a place lies untouched, if there is one, and the way from there."""
    outer = [(where, known) for where, known in content if not is_within(where, path) and paths.overlap(where, path)]
    if not outer or not all(is_within(path, where) for where, _ in outer):
        return None, path
    return outer[-1][1], path[len(outer[-1][0]) :]


def selection(content: Content, path: Path) -> tuple[Markup | str, ...] | None:
    """The nodes that a path selects in a literal, or None if it does not lead into an untouched part of one."""
    if is_erased(content, path):
        return ()
    if any(is_within(where, path) for where, _ in content):
        return None
    known, rest = around(content, path)
    return _selected(known, rest) if isinstance(known, Markup) else None


def is_written(content: Content, path: Path) -> bool:
    """Whether a copy has written this node or one within it, which it can only if there is just one."""
    only = path[:-1] if path[-1:] == ("[1]",) else path
    return any(is_within(where, only) for where, _ in content) and not is_erased(content, path)


def is_erased(content: Content, path: Path) -> bool:
    """Whether it leads to a text node that was made empty, and so is gone."""
    known = dict(content).get(path) if paths.is_text(path) else None
    return isinstance(known, Markup | str) and not text_of(known)


@lru_cache(maxsize=4096)
def _selected(markup: Markup, path: Path) -> tuple[Markup | str, ...] | None:
    if not path or not all(step[0] in "/[" for step in path):
        return None
    root = etree.fromstring(markup.text, _PARSER)
    try:
        found = etree.ETXPath(f"self::*{''.join(path)}")(root)
        if not found and paths.local_name(path[0]) == etree.QName(root).localname:
            found = etree.ETXPath(f"self::*{''.join(path[1:])}")(root)
    except etree.XPathError:
        return None
    if not isinstance(found, list):
        return None
    return tuple(
        Markup(etree.tostring(node, encoding="unicode", with_tail=False)) if etree.iselement(node) else str(node)
        for node in found
    )


@lru_cache(maxsize=4096)
def text_of(node: Markup | str) -> str:
    return node if isinstance(node, str) else str(etree.fromstring(node.text, _PARSER).xpath("string()"))


def written(content: Content, path: Path, new: Content) -> Content:
    """The variable's content once `new` is put at `path`."""
    if not path:
        return new
    entries: dict[Path, Known] = {}
    for where, known in content:
        if not is_within(where, path):
            is_spared = is_within(path, where) and isinstance(known, Datum | Markup)
            entries[where] = known if is_spared or not paths.overlap(where, path) else None
    entries[path] = None
    entries.update((path + where, known) for where, known in new)
    return _in_order(entries)


def changed(content: Content, change: Callable[[Datum], Datum | None]) -> Content:
    """The content with each datum changed. What is computed from one that is lost is lost too."""

    def new(known: Known) -> Known:
        if not isinstance(known, Computed):
            return change(known) if isinstance(known, Datum) else known
        operands = tuple(map(new, known.operands))
        return None if None in operands else Computed(known.function, operands)

    for _, known in content:
        if type(known) is Datum or type(known) is Computed:
            return _tidy(tuple([(where, new(known)) for where, known in content]))
    return content


def aged(store: Store, message: str, sites: Container[str]) -> dict[Variable | Doubt, Content]:
    """The store once another instance of the message has passed, and these sites have run again."""

    def change(datum: Datum) -> Datum | None:
        if datum.site in sites:
            return None
        return datum._replace(latest=False) if datum.latest and datum.message == message else datum

    after = dict(store)
    for key, content in store.items():
        for _, known in content:
            if type(known) is Computed or (type(known) is Datum and (known.message == message or known.site in sites)):
                after[key] = changed(content, change)
                break
    return after


def _in_order(entries: Mapping[Path, Known]) -> Content:
    return _tidy(tuple(sorted(entries.items(), key=lambda entry: entry[0])))


def _tidy(content: Content) -> Content:
    return LOST if not content[0][0] and all(known is None for _, known in content) else content


def overlap(one: Place, other: Place) -> bool:
    return one.variable is other.variable and paths.overlap(one.path, other.path)
