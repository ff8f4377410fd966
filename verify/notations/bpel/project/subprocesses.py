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


def calls_another_file(element: Element) -> bool:
    """Whether it calls a standalone subprocess, which lies in an `.sbpel` file, directly or not."""
    calls = [call for piece in with_called(element) for call in piece.iter("{*}call") if call.get("target")]
    inline = {piece.get("name") for piece in element.getroottree().iter("{*}inlineSubProcess")} if calls else ()
    return any(call.get("target", "").rpartition(":")[2] not in inline for call in calls)
