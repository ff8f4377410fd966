"""What the texts of two versions of a process tell, before either is run."""

from collections.abc import Callable, Collection, Iterator

from verify.model.approximation import Gap
from verify.model.errors import listing
from verify.model.verdict import Remark
from verify.notations.bpel.additions import added_handlers, text_without, without
from verify.notations.bpel.changes import changes
from verify.notations.bpel.cutoff import has_cutoff
from verify.notations.bpel.messages import fields_of, namespaces_of
from verify.notations.bpel.outline import outline, spelled
from verify.notations.bpel.project.descriptors import Address, Binding
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax.workflow import Receive, Workflow
from verify.notations.bpel.used_types import types_used
from verify.notations.bpel.versions import counterparts
from verify.notations.notation import Document, Lineage, Trimmed
from verify.text import xml

_NOT_COVERED = "This check does not cover that."


def lineage(old: Workflow, new: Workflow, document: Callable[[Workflow], Document]) -> Lineage:
    """`document` makes one of a changed `new`."""
    links = counterparts(old, new)
    used = dict.fromkeys(activity.endpoint.link for activity in messaging_of(new))
    links |= {link: f"{link} (new)" for link in used if link not in links and link in links.values()}
    gaps = list(_changed_resources(old, new))

    def between(earlier: xml.Document, later: xml.Document) -> Lineage:
        first, second = outline(earlier, {}), outline(later, links)
        is_same = not gaps and first.behaviour == second.behaviour and _call_the_same(old, new)
        return Lineage(
            old_peers=[link for activity in messaging_of(old) if (link := activity.endpoint.link)],
            peers={link: earlier for link, earlier in links.items() if link != earlier},
            is_same=is_same and types_used(old, earlier.root) == types_used(new, later.root),
            replicas_agree=has_cutoff(first, second),
            gaps=gaps,
            changes=lambda: list(changes(first, second)),
            caveats=lambda: (*_changed_messages(old, new, links), *_changed_addresses(old, new, links)),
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


def _changed_resources(old: Workflow, new: Workflow) -> Iterator[Gap]:
    earlier = old.definitions.resources()
    for name, texts in new.definitions.resources().items():
        if earlier.get(name, texts) != texts:
            how = "has changed" if texts and earlier[name] else "is in only one of the versions"
            yield Gap(f"{name} {how}, and what it computes is not followed")


def _changed_addresses(old: Workflow, new: Workflow, links: dict[str, str]) -> Iterator[Remark]:
    def addresses(binding: Binding) -> list[set[Address]]:
        """A place within a composite is told by its descriptor's path, which is another for each version."""
        path = binding.at.source.path
        return [{tuple(p for p in one if p != path) for one in side} for side in (binding.listens, binding.calls)]

    if not (old.definitions.is_deployed and new.definitions.is_deployed):
        return
    for link, earlier in links.items():
        if before := old.definitions.bindings.get(earlier):
            after = new.definitions.bindings.get(link)
            if not after or addresses(before) != addresses(after):
                how = "deployed with another service, port or address" if after else "no longer deployed"
                places = (before.at, after.at) if after else (before.at,)
                yield Remark(f"The link {earlier} is {how}. {_NOT_COVERED}", places)


def _changed_messages(old: Workflow, new: Workflow, links: dict[str, str]) -> Iterator[Remark]:
    earlier = {activity.endpoint[:2]: activity for activity in messaging_of(old)}
    for (link, name), activity in {activity.endpoint[:2]: activity for activity in messaging_of(new)}.items():
        if before := earlier.get((links.get(link, link), name)):
            kinds = [kind.pattern for kind in (old.operation(before), new.operation(activity)) if kind]
            if len(set(kinds)) > 1:
                yield Remark(f"The operation {name} is {kinds[1]}, not {kinds[0]}.", (activity.at,))
            for is_response in (False, True):
                subject = f"The {'response' if is_response else 'message'} of {name}"
                spaces = namespaces_of(old, before, is_response), namespaces_of(new, activity, is_response)
                if moved := [key for key, space in spaces[1].items() if spaces[0].get(key, space) != space]:
                    first, second = (own[moved[0]] or "no namespace" for own in spaces)
                    yield Remark(f"{subject} has {moved[0]} in {second}, not {first}. {_NOT_COVERED}", (activity.at,))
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
                    yield Remark(f"{subject} {listing(found)}. {_NOT_COVERED}", (activity.at,))
