"""Places within a variable, with each name spelled by its namespace and not by its prefix."""

import re
from collections.abc import Mapping
from functools import lru_cache

Path = tuple[str, ...]
"""`.part`, then `/step` and `[predicate]`; or `#property`. A name with a namespace is written `{namespace}name`."""
Namespaces = Mapping[str | None, str]

_STEP = re.compile(r"""//?[^/\[]*|\[(?:'[^']*'|"[^"]*"|[^\[\]]|\[[^\[\]]*\])*\]""")
_PREFIX = re.compile(r"""'[^']*'|"[^"]*"|([^\W\d][\w.-]*):(?=[\w*])(?![\w.-]+\s*\()""")
_NAMESPACE = re.compile(r"\{[^}]*\}")
_NAMED = re.compile(r"\.[^/]+|/@?[^\W\d][\w.:-]*")
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")
_WORD = re.compile(r"\w[\w.-]*|[.*]|\(\)")
_POSITION = re.compile(r"\[\d+\]")


def steps(query: str, namespaces: Namespaces) -> Path:
    if not (query := query.strip()):
        return ()
    found = _STEP.findall(query if query.startswith(("/", "[")) else f"/{query}")
    return tuple(qualified(step.strip(), namespaces) for step in found if step.strip() != "/.")


def qualified(text: str, namespaces: Namespaces) -> str:
    """A prefix that is not declared stays as it is."""
    return _PREFIX.sub(lambda m: f"{{{namespaces[m[1]]}}}" if m[1] and m[1] in namespaces else m[0], text)


def without_namespaces(text: str) -> str:
    return _NAMESPACE.sub("", text)


def local_name(step: str) -> str:
    return without_namespaces(step).lstrip("./@#").rpartition(":")[2]


def selects_nodes(path: Path) -> bool:
    """Whether it leads below a variable or a part."""
    return bool(path) and path[-1][0] in "/["


def selects_one_at_most(path: Path) -> bool:
    """Whether each of its steps leads to a part, to an attribute or to a child at a given position."""
    return all(
        step[0] in ".#["
        or (_NAMED.fullmatch(without_namespaces(step)) and (step[1] == "@" or _POSITION.fullmatch(after)))
        for step, after in zip(path, (*path[1:], ""), strict=False)
    )


def precedes(one: Path, other: Path) -> bool:
    """Whether the other leads through a later sibling of this node, and so has none unless this one is there."""
    if not (one and len(other) >= len(one) and is_within(other, one[:-1])):
        return False
    own, later = one[-1], other[len(one) - 1]
    return bool(_POSITION.fullmatch(own) and _POSITION.fullmatch(later)) and int(own[1:-1]) < int(later[1:-1])


def is_child(step: str) -> bool:
    """Whether it leads to elements of one name."""
    return step[0] == "/" and step[1:2] != "@" and bool(_NAMED.fullmatch(without_namespaces(step)))


def is_text(path: Path) -> bool:
    """Whether it selects text nodes, of which none is empty."""
    return path[-1:] == ("/text()",) or path[-2:] == ("/text()", "[1]")


def steady_part(path: Path) -> Path:
    """The path up to the first predicate whose answer may change when something is written at its end."""
    for index, step in enumerate(path):
        if step.startswith("[") and not _POSITION.fullmatch(step) and step != "[last()]":
            below = {local_name(later) for later in path[index + 1 :]}
            words = set(_WORD.findall(_QUOTED.sub("", without_namespaces(step))))
            if not below or not words.isdisjoint({*below, ".", "*", "node", "text", "()"}):
                return path[:index]
    return path


def is_within(inner: Path, outer: Path) -> bool:
    return inner[: len(outer)] == outer


@lru_cache(maxsize=1 << 16)
def overlap(one: Path, other: Path) -> bool:
    """Whether two paths may share a node. A query may or may not begin with the name of the element that it is in."""
    if is_within(one, other) or is_within(other, one):
        return True
    if one[0][0] == other[0][0] == "." and one[0] != other[0]:
        return False
    plain = [[without_namespaces(step) for step in path if not _POSITION.fullmatch(step)] for path in (one, other)]
    if not all(plain) or not all(_NAMED.fullmatch(step) for path in plain for step in path):
        return True
    first, second = next(pair for pair in zip(one, other, strict=False) if pair[0] != pair[1])
    if all(map(_POSITION.fullmatch, (first, second))):
        return False
    if local_name(first) == local_name(second) and "{" in first and "{" in second:
        return False
    names, others = ([local_name(step) for step in path] for path in plain)
    return names[-1] in others or others[-1] in names
