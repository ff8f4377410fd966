"""What the texts of two versions of a process tell, before either is run."""

from collections.abc import Callable, Collection, Iterator

from verify.model.errors import listing
from verify.model.verdict import Remark
from verify.notations.bpel.additions import added_handlers, text_without, without
from verify.notations.bpel.changes import changes
from verify.notations.bpel.cutoff import has_cutoff
from verify.notations.bpel.messages import fields_of
from verify.notations.bpel.outline import outline, spelled
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax.workflow import Receive, Workflow
from verify.notations.bpel.used_types import types_used
from verify.notations.bpel.versions import counterparts
from verify.notations.notation import Document, Lineage, Trimmed
from verify.text import xml


def lineage(old: Workflow, new: Workflow, document: Callable[[Workflow], Document]) -> Lineage:
    """`document` makes one of a changed `new`."""
    links = counterparts(old, new)
    used = dict.fromkeys(activity.endpoint.link for activity in messaging_of(new))
    links |= {link: f"{link} (new)" for link in used if link not in links and link in links.values()}

    def between(earlier: xml.Document, later: xml.Document) -> Lineage:
        first, second = outline(earlier, {}), outline(later, links)
        is_same = first.behaviour == second.behaviour and _call_the_same(old, new)
        return Lineage(
            old_peers=[link for activity in messaging_of(old) if (link := activity.endpoint.link)],
            peers={link: earlier for link, earlier in links.items() if link != earlier},
            is_same=is_same and types_used(old, earlier.root) == types_used(new, later.root),
            replicas_agree=has_cutoff(first, second),
            changes=lambda: list(changes(first, second)),
            caveats=lambda: tuple(_changed_messages(old, new, links)),
            trimmed=trimmed,
        )

    def trimmed(seen: Collection[str]) -> Trimmed | None:
        if not (handlers := added_handlers(old, new, links, seen)):
            return None
        messages = [h.trigger.endpoint.operation for h in handlers if isinstance(h.trigger, Receive)]
        player = document(without(new, handlers))
        return Trimmed(player, between(text_without(old, ()), text_without(new, handlers)), messages)

    return between(xml.read(old.root.at.source), xml.read(new.root.at.source))


def _call_the_same(old: Workflow, new: Workflow) -> bool:
    """A standalone subprocess is part of its caller, and nothing is known of one whose file is missing."""
    called = [
        {name: file and spelled(file.root, {}) for name, file in version.definitions.subprocesses.items()}
        for version in (old, new)
    ]
    return called[0] == called[1] and all(called[0].values())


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
