"""ODE's shared services: a message goes to every process that provides the service with `enableSharing`.

Each subscriber gets a link of its own, and an invoke becomes a flow with one invoke for each.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from verify.model.approximation import Gap, Undecided
from verify.model.errors import listing
from verify.notations.bpel.project.descriptors import Address, Binding
from verify.notations.bpel.semantics.party import party_name
from verify.notations.bpel.semantics.wiring import messaging_of, reaches
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.rewriting import rewritten


class _End(NamedTuple):
    workflow: w.Workflow
    link: str

    @property
    def address(self) -> Address:
        """One at which only this link listens."""
        return "subscriber", self.workflow.name, self.link


def with_subscribers(workflows: Sequence[w.Workflow], wires: Mapping[str, str]) -> list[w.Workflow]:
    topics = dict(_topics(workflows, wires))
    return [_published(workflow, topics) for workflow in workflows] if topics else list(workflows)


def require_plain_sharing(workflows: Sequence[w.Workflow], wires: Mapping[str, str]) -> None:
    """The flow is exact only for a one-way invoke, and only if nothing can happen between its branches."""
    for (workflow, link), subscribers in _topics(workflows, wires):
        parents = w.parents_of(workflow.root)
        for send in _invokes(workflow, link):
            if send.response is not None:
                why = "the engine decides whose reply counts"
            elif any(map(_is_concurrent, w.ancestors(send, parents))):
                why = "other activities run beside it"
            else:
                continue
            names = [party_name(end.workflow) for end in subscribers]
            wire = f"{party_name(workflow)}.{link}={names[0]}.{subscribers[0].link}"
            gap = Gap(
                f"this invoke goes to {listing(names)} at once, and {why}", send.at, f"Pick one by --wire {wire}."
            )
            raise Undecided("the check needs to follow a call to a shared service", [gap])


def _topics(workflows: Sequence[w.Workflow], wires: Mapping[str, str]) -> Iterator[tuple[_End, list[_End]]]:
    """The links that call several subscribers, unless `--wire` gives them a partner."""
    bindings = {_End(one, link): binding for one in workflows for link, binding in one.definitions.bindings.items()}
    shared = {end: binding for end, binding in bindings.items() if binding.is_shared}
    for caller, calling in bindings.items() if shared else ():
        found = [end for end, own in shared.items() if end.workflow is not caller.workflow and reaches(calling, own)]
        if found[1:] and calling.is_fixed and f"{party_name(caller.workflow)}.{caller.link}" not in wires:
            yield caller, found


def _published(workflow: w.Workflow, topics: Mapping[_End, Sequence[_End]]) -> w.Workflow:
    bindings, links = dict(workflow.definitions.bindings), dict(workflow.partner_links)
    flows: dict[w.Activity, w.Activity] = {}
    for (owner, link), subscribers in topics.items():
        for end in (end for end in subscribers if end.workflow is workflow):
            bindings[end.link] = bindings[end.link]._replace(listens=bindings[end.link].listens | {end.address})
        if owner is workflow:
            own = {f"{link} ({party_name(end.workflow)})": end for end in subscribers}
            for name, end in own.items():
                bindings[name] = Binding(
                    frozenset(), frozenset([end.address]), bindings[link].target, bindings[link].at
                )
                links[name] = links.get(link, w.PartnerLink())
            flows |= {send: _to_each(send, list(own)) for send in _invokes(workflow, link)}
    root = rewritten(workflow.root, lambda activity: flows.get(activity, activity))
    definitions = replace(workflow.definitions, bindings=bindings)
    return replace(workflow, root=root, partner_links=links, definitions=definitions)


def _to_each(send: w.Send, links: Sequence[str]) -> w.Flow:
    """A correlation set can be initiated only once."""
    first, *others = (replace(send, endpoint=send.endpoint._replace(link=link)) for link in links)
    return w.Flow("flow", send.name, send.at, (first, *(replace(other, correlations=()) for other in others)), ())


def _invokes(workflow: w.Workflow, link: str) -> list[w.Send]:
    return [a for a in messaging_of(workflow) if isinstance(a, w.Send) and (a.tag, a.endpoint.link) == ("invoke", link)]


def _is_concurrent(activity: w.Activity) -> bool:
    match activity:
        case w.Flow() | w.ForEach(parallel=True) | w.Scope(events=[_, *_]):
            return True
    return False
