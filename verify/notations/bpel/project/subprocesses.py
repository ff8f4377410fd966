"""Oracle's inline subprocesses: pieces of a process that `bpelx:call` runs with the caller's variables."""

from verify.graphs.search import closure
from verify.text.xml import Element


def with_called(element: Element) -> list[Element]:
    """The element, and the inline subprocesses that it calls, directly or not."""

    def called(caller: Element) -> list[Element]:
        targets = {call.get("target", "").rpartition(":")[2] for call in caller.iter("{*}call")}
        pieces = element.getroottree().iter("{*}inlineSubProcess") if targets else ()
        return [piece for piece in pieces if piece.get("name") in targets]

    return list(closure([element], called))
