"""What the texts of two versions of a process tell, before either is run."""

from collections.abc import Iterator

from verify.graphs.search import closure, grouped
from verify.model.errors import listing
from verify.model.verdict import Remark
from verify.notations.bpel.changes import changes
from verify.notations.bpel.cutoff import has_cutoff
from verify.notations.bpel.messages import fields_of
from verify.notations.bpel.outline import outline, spelled, words
from verify.notations.bpel.project.wsdl import Definitions
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax.workflow import Workflow
from verify.notations.bpel.versions import counterparts
from verify.notations.notation import Lineage
from verify.text import xml

_NO_TYPES = ("service", "binding", "documentation", "annotation", "types", "import", "include")


def lineage(old: Workflow, new: Workflow) -> Lineage:
    links = counterparts(old, new)
    used = dict.fromkeys(activity.endpoint.link for activity in messaging_of(new))
    links |= {link: f"{link} (new)" for link in used if link not in links and link in links.values()}
    first, second = outline(xml.read(old.root.at.source), {}), outline(xml.read(new.root.at.source), links)
    has_same_types = _types(old.definitions, first.element) == _types(new.definitions, second.element)
    return Lineage(
        old_peers=[link for activity in messaging_of(old) if (link := activity.endpoint.link)],
        peers={link: earlier for link, earlier in links.items() if link != earlier},
        is_same=has_same_types and first.content == second.content,
        replicas_agree=has_cutoff(first, second),
        changes=lambda: list(changes(first, second)),
        caveats=() if has_same_types else tuple(_changed_messages(old, new, links)),
    )


def _types(definitions: Definitions, process: xml.Element) -> list[str]:
    """What the WSDL and schemas say of all that the process names, directly or not, but for where services are."""
    holders = (e for d in definitions.documents for e in d.root.iter("{*}definitions", "{*}schema"))
    parts = [part for holder in holders for part in holder.iterchildren("*") if xml.name(part) not in _NO_TYPES]
    named = grouped(parts, lambda part: part.get("name"))
    validates = any(xml.name(e) == "validate" or e.get("validate") == "yes" for e in process.iter("*"))
    starts = [process, *(part for part in parts if validates or _applies_unnamed(part))]
    used = closure(starts, lambda element: (part for word in words(element) for part in named.get(word, ())))
    return sorted(_in_context(part) for part in parts if part in used)


def _applies_unnamed(part: xml.Element) -> bool:
    """An alias, or what can stand in for another element or type."""
    return not part.get("name") or bool(part.get("substitutionGroup")) or part.find("*/{*}extension") is not None


def _in_context(part: xml.Element) -> str:
    holder = next(part.iterancestors())
    return f"{holder.get('targetNamespace')} {holder.get('elementFormDefault')} {spelled(part, {})}"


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
