"""What the texts of two versions of a process tell, before either is run."""

import re
from collections.abc import Iterator

from verify.graphs.search import closure
from verify.model.errors import listing
from verify.model.verdict import Remark
from verify.notations.bpel.changes import changes
from verify.notations.bpel.messages import fields_of
from verify.notations.bpel.outline import CONDITIONS, Node, outline, spelled
from verify.notations.bpel.project.wsdl import Definitions
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax.workflow import Workflow
from verify.notations.bpel.versions import counterparts
from verify.notations.notation import Lineage
from verify.text import xml


def lineage(old: Workflow, new: Workflow) -> Lineage:
    links = counterparts(old, new)
    used = dict.fromkeys(activity.endpoint.link for activity in messaging_of(new))
    links |= {link: f"{link} (new)" for link in used if link not in links and link in links.values()}
    first, second = outline(xml.read(old.root.at.source), {}), outline(xml.read(new.root.at.source), links)
    has_same_types = _types(old.definitions) == _types(new.definitions)
    replicas = [[node.content for node in _replicated(version)] for version in (first, second)]
    return Lineage(
        old_peers=[link for activity in messaging_of(old) if (link := activity.endpoint.link)],
        peers={link: earlier for link, earlier in links.items() if link != earlier},
        is_same=has_same_types and first.content == second.content,
        replicas_agree=replicas[0] == replicas[1] and not any(map(_replicas_steer, (first, second))),
        changes=lambda: list(changes(first, second)),
        caveats=() if has_same_types else tuple(_changed_messages(old, new, links)),
    )


def _types(definitions: Definitions) -> list[str]:
    """All that the WSDL and schemas say, but for where services are found."""
    parts = (part for document in definitions.documents for part in document.root.iterchildren("*"))
    return sorted(spelled(part, {}) for part in parts if xml.name(part) not in ("service", "binding", "documentation"))


def _changed_messages(old: Workflow, new: Workflow, links: dict[str, str]) -> Iterator[Remark]:
    earlier = {activity.endpoint[:2]: activity for activity in messaging_of(old)}
    for (link, name), activity in {activity.endpoint[:2]: activity for activity in messaging_of(new)}.items():
        if before := earlier.get((links.get(link, link), name)):
            for is_response in (False, True):
                was, now = fields_of(old, before, is_response), fields_of(new, activity, is_response)
                if was is not None and now is not None and was != now:
                    found = [
                        *(f"gains {path}" for path in now if path not in was),
                        *(f"loses {path}" for path in was if path not in now),
                        *(
                            f"has {path} as {now[path]}, not {was[path]}"
                            for path in now
                            if was.get(path, now[path]) != now[path]
                        ),
                    ]
                    subject = f"The {'response' if is_response else 'message'} of {name}"
                    yield Remark(f"{subject} {listing(found)}. This check does not cover that.", (activity.at,))


def _replicated(root: Node) -> list[Node]:
    """What can run in several instances at once."""
    return [
        node
        for node in root.walk()
        if (node.tag == "forEach" and node.facts.get("parallel") == "yes")
        or ("repeatEvery" in node.facts)
        or (node.tag in ("onEvent", "onMessage") and node.parent and node.parent.tag != "pick")
    ]


def _replicas_steer(root: Node) -> bool:
    """Whether a condition may read what instances write outside themselves. Any mention of a name counts."""

    def words(element: xml.Element) -> set[str]:
        return set(re.findall(r"[\w-]+", " ".join(f"{e.text} {e.values()}" for e in element.iter("*"))))

    def written(element: xml.Element) -> set[str]:
        keys = ("variable", "outputVariable", "toVariable")
        takers = element.iter("{*}receive", "{*}onMessage", "{*}invoke", "{*}fromPart")
        names = {taker.get(key, "") for taker in takers for key in keys}
        vendors = (e for e in element.iter("{*}assign", "{*}extensionActivity") if e.find("{*}copy") is None)
        return names.union(*map(words, element.iter("{*}to")), *map(words, vendors))

    def declared(element: xml.Element) -> set[str]:
        return {variable.get("name", "") for variable in element.iter("{*}variable")}

    variables = declared(root.element)
    shared = set[str]().union(*(written(node.element) - declared(node.element) for node in _replicated(root)))
    shared = shared & variables if variables else shared
    flows = [(words(node.element), written(node.element)) for node in root.walk() if node.tag == "assign"]
    reached = closure(shared, lambda name: (to for read, wrote in flows if name in read for to in wrote & variables))
    tests = [e for e in root.element.iter("*") if xml.name(e) in CONDITIONS]
    attributes = " ".join(e.get(key, "") for e in root.element.iter("*") for key in CONDITIONS)
    return not reached.keys().isdisjoint(set(re.findall(r"[\w-]+", attributes)).union(*map(words, tests)))
