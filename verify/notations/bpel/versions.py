"""The partner links of two versions of a process. Their names are private, so they match by type and role."""

from collections.abc import Callable, Hashable
from functools import partial

from verify.graphs.search import grouped
from verify.notations.bpel.semantics.wiring import messaging_of
from verify.notations.bpel.syntax.workflow import PartnerLink, Workflow


def counterparts(old: Workflow, new: Workflow) -> dict[str, str]:
    """For each link of the new version, the link of the old one that leads to the same partner.

    The surest signs are tried first, and a sign counts only if it fits one link on each side.
    """
    operations = {
        version: grouped((activity.endpoint for activity in messaging_of(version)), lambda endpoint: endpoint.link)
        for version in (old, new)
    }

    def declared(version: Workflow, link: str) -> Hashable:
        found = version.partner_links.get(link, PartnerLink())
        return found.type and (found.type, found.own_role, found.partner_role)

    def port_types(version: Workflow, link: str) -> Hashable:
        """A link type is often generated anew, with the same port types."""
        found = version.partner_links.get(link, PartnerLink())
        sides = [version.definitions.port_type(found.qualified, role) for role in (found.own_role, found.partner_role)]
        return any(sides) and tuple(side and side.name for side in sides)

    def used(version: Workflow, link: str) -> Hashable:
        return frozenset(endpoint.operation for endpoint in operations[version][link])

    signs: list[Callable[[Workflow, str], Hashable]] = [
        lambda version, link: (declared(version, link), link),
        lambda version, link: declared(version, link) and (declared(version, link), used(version, link)),
        declared,
        port_types,
        lambda version, link: link,
        lambda version, link: not declared(version, link) and used(version, link),
    ]
    matched: dict[str, str] = {}
    for sign in signs:
        olds = grouped((link for link in operations[old] if link not in matched.values()), partial(sign, old))
        news = grouped((link for link in operations[new] if link not in matched), partial(sign, new))
        matched |= {
            own[0]: olds[key][0] for key, own in news.items() if key and len(own) == len(olds.get(key, ())) == 1
        }
    return matched
