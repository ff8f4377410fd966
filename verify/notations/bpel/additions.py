"""The event handlers that a new version adds for messages which no partner of the old one sends.

They never run for those partners, so `conform` leaves them out before it translates the process.
"""

import re
from collections import Counter
from collections.abc import Collection, Container, Mapping
from dataclasses import replace

from verify.notations.bpel.outline import words
from verify.notations.bpel.project.names import WSDL, XSD
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.rewriting import rewritten
from verify.text import xml
from verify.text.xml import Document, Element


def added_handlers(
    old: w.Workflow, new: w.Workflow, links: Mapping[str, str], seen: Collection[str]
) -> list[w.Handler]:
    """`links` has the old names of the new links. If only some are `seen`, any message can come on the others."""
    known = {activity.endpoint.operation for activity in messaging_of(old)}
    receives = Counter(a.endpoint.operation for a in messaging_of(new) if isinstance(a, w.Receive))

    def is_added(handler: w.Handler) -> bool:
        if not isinstance(handler.trigger, w.Receive):
            return False
        link, operation, _ = handler.trigger.endpoint
        # A reply makes a request of the message that it answers, wherever that is received.
        answered = {a.endpoint.operation for a in w.walk(handler) if isinstance(a, w.Send) and a.tag == "reply"}
        return (
            (not seen or links.get(link, link) in seen)
            and receives[operation] == 1
            and answered <= {operation}
            # A set that is initiated already is a fault as soon as the handler is enabled.
            and not any(use.initiates for use in handler.trigger.correlations)
            # The name of a fault's message begins with that of the operation.
            and not any(f"{operation}_".startswith(f"{name}_") for name in known)
        )

    # Two instances of a scope would both wait for the message, which is a fault even if it never comes.
    parents = w.parents_of(new.root)
    scopes = (a for a in w.main_flow(new.root) if isinstance(a, w.Scope) and a.events)
    single = (scope for scope in scopes if not any(map(_replicates, w.ancestors(scope, parents))))
    return [handler for scope in single for handler in scope.events if is_added(handler)]


def _replicates(activity: w.Activity) -> bool:
    return isinstance(activity, w.Handler) or (isinstance(activity, w.ForEach) and activity.parallel)


def without(workflow: w.Workflow, handlers: Container[w.Handler]) -> w.Workflow:
    def change(activity: w.Activity) -> w.Activity:
        if not isinstance(activity, w.Scope):
            return activity
        return replace(activity, events=tuple(handler for handler in activity.events if handler not in handlers))

    return replace(workflow, root=rewritten(workflow.root, change))


def text_without(workflow: w.Workflow, handlers: Collection[w.Handler]) -> Document:
    """Nor does it have the declarations that nothing uses any more, or its imports of types."""
    document = xml.read(workflow.root.at.source)
    root, places = document.root, {handler.at for handler in handlers}
    _remove([element for element in root.iter("{*}onEvent", "{*}onMessage") if document.at(element) in places])
    _remove(
        [e for e in root.iterchildren("{*}import") if e.get("importType", "").rstrip("/") in (WSDL.rstrip("/"), XSD)]
    )
    uses = Counter(use.get("set") for use in root.iter("{*}correlation"))
    _remove([use for use in root.iter("{*}correlation") if uses[use.get("set")] == 1 and _only_initiates(use)])
    _remove([e for e in root.iter("{*}correlations") if not (len(e) or _is_data(e))])
    declared = [e for e in root.iterfind("*/*") if xml.name(e) in ("variable", "partnerLink", "correlationSet")]
    named = words(root, but=declared)
    _remove(
        [
            e
            for e in declared
            if not len(e) and re.fullmatch(r"[\w.-]+", name := e.get("name", "")) and name not in named
        ]
    )
    return document


def _only_initiates(use: Element) -> bool:
    """Whether the first message fills the set, which can happen only once and cannot fail."""
    start = next(use.iterancestors("{*}receive"), None)
    is_once = next(use.iterancestors("{*}while", "{*}repeatUntil", "{*}forEach", "{*}eventHandlers"), None) is None
    is_start = start is not None and start.get("createInstance") == "yes"
    return is_start and is_once and use.get("initiate") == "yes" and not _is_data(use)


def _is_data(element: Element) -> bool:
    return next(element.iterancestors("{*}from"), None) is not None


def _remove(elements: Collection[Element]) -> None:
    for element in elements:
        next(element.iterancestors()).remove(element)
