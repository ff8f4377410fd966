"""Pairs each reply with the receives that it can answer (WS-BPEL 2.0, section 10.4.1).

The two share a variable, which has a value while a request is open. It belongs to the scope that declares their
message exchange. The default exchange is that of the nearest event handler or parallel forEach, or of the process.
"""

from collections.abc import Callable

from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Variable


def pair(root: w.Scope, fresh_bit: Callable[[], int]) -> None:
    activities, parents = list(w.walk(root)), w.parents_of(root)
    receives = [a for a in activities if isinstance(a, w.Receive)]
    received = {receive.endpoint[:2] for receive in receives}
    replies = [a for a in activities if isinstance(a, w.Send) and a.tag == "reply" and a.endpoint[:2] in received]

    def owners(node: w.Messaging) -> list[tuple[w.Activity, str, str, str]]:
        around = [outer for outer in w.ancestors(node, parents) if _declares(outer, node.exchange, parents)]
        return [(owner, *node.endpoint[:2], node.exchange) for owner in (*around, root)]

    answered = {key for reply in replies for key in owners(reply)}
    variables: dict[tuple[w.Activity, str, str, str], Variable] = {}

    def variable(key: tuple[w.Activity, str, str, str]) -> Variable:
        if key not in variables:
            owner = key[0]
            variables[key] = new = Variable(f"request {key[2]}", fresh_bit())
            for outer in (owner, *w.ancestors(owner, parents)):
                if isinstance(outer, w.Scope | w.Handler | w.ForEach):
                    outer.owned |= new.bit
            scope = owner.body if isinstance(owner, w.Handler | w.ForEach) else owner
            if isinstance(scope, w.Scope):
                scope.requests += (new,)
        return variables[key]

    for receive in receives:
        keys = owners(receive)
        receive.request = variable(keys[0] if receive.exchange else next(filter(answered.__contains__, keys), keys[0]))
    for reply in replies:
        keys = owners(reply)
        reply.request = variable(next(filter(variables.__contains__, keys), keys[0]))


def _declares(node: w.Activity, exchange: str, parents: dict[w.Activity, w.Activity]) -> bool:
    """An event's own message belongs to an exchange of the scope within its handler, which thus owns it."""
    if _is_event(node, parents):
        assert isinstance(node, w.Handler)
        return not exchange or (isinstance(node.body, w.Scope) and exchange in node.body.exchanges)
    if isinstance(node, w.Scope):
        return exchange in node.exchanges and not _is_event(parents.get(node), parents)
    return not exchange and isinstance(node, w.ForEach) and node.parallel


def _is_event(node: w.Activity | None, parents: dict[w.Activity, w.Activity]) -> bool:
    return isinstance(node, w.Handler) and isinstance(parents[node], w.Scope)
