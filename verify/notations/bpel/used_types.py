"""The part of its WSDL and schemas that bears on what a process does.

Unless a process validates, it passes on an element in the same way whatever its type. So the elements of a message
count only if they can reach a condition, where their type says which outcomes there are.
"""

import re
from collections.abc import Container, Iterator

from verify.graphs.search import closure, grouped
from verify.model.masks import union
from verify.notations.bpel.outline import spelled, words
from verify.notations.bpel.semantics.facts import Facts, tested_by
from verify.notations.bpel.syntax.workflow import Workflow
from verify.notations.bpel.syntax.xpath import places
from verify.text import xml
from verify.text.xml import Element

_NO_TYPES = ("service", "binding", "documentation", "annotation", "types", "import", "include")


def types_used(workflow: Workflow, process: Element) -> list[str]:
    """What is said of all that the text `process` names, directly or not, but for where services are."""
    holders = (e for d in workflow.definitions.documents for e in d.root.iter("{*}definitions", "{*}schema"))
    parts = [part for holder in holders for part in holder.iterchildren("*") if xml.name(part) not in _NO_TYPES]
    if any(xml.name(e) == "validate" or e.get("validate") == "yes" for e in process.iter("*")):
        return sorted(_in_context(part, ()) for part in parts)
    named, mentioned, tested = grouped(parts, lambda part: part.get("name")), words(process), _tested(workflow)
    unread = {inner for part in parts for inner in _unread(part, tested)}
    starts = [process, *(part for part in parts if _applies_unnamed(part, mentioned))]
    used = closure(starts, lambda element: (part for word in words(element, unread) for part in named.get(word, ())))
    return sorted(_in_context(part, unread) for part in parts if part in used)


def _tested(workflow: Workflow) -> set[str]:
    """The names in the paths of its conditions, and of the copies that feed them."""
    facts = Facts(workflow)
    trees = [tree for activity in facts.activities for tree in tested_by(activity) if tree]
    feeding = union(map(facts.sources, trees))
    trees += [end for copy in facts.copies if copy.target.variable.bit & feeding for end in copy[:2] if end]
    text = " ".join(step for tree in trees for place in places(tree) for step in place.path)
    return {*re.findall(r"[\w.-]+", text), *re.findall(r"[\w-]+", text)}


def _unread(part: Element, tested: Container[str]) -> Iterator[Element]:
    """One of the alternatives of a choice bears on the others, and a reference may stand for a whole group."""
    for element in part.iterdescendants("{*}element"):
        name, parent = element.get("name"), next(element.iterancestors())
        if name and name not in tested and xml.name(parent) in ("sequence", "all"):
            yield from element.iter("*")


def _applies_unnamed(part: Element, mentioned: Container[str]) -> bool:
    """The alias of a property that is in use, or what can stand in for another element or type."""
    if xml.name(part) == "propertyAlias":
        return part.get("propertyName", "").strip().rpartition(":")[2] in mentioned
    return not part.get("name") or bool(part.get("substitutionGroup")) or part.find("*/{*}extension") is not None


def _in_context(part: Element, unread: Container[Element]) -> str:
    holder = next(part.iterancestors())
    return f"{holder.get('targetNamespace')} {holder.get('elementFormDefault')} {spelled(part, {}, unread)}"
