"""Oracle's subprocesses, which `bpelx:call` runs. An inline one has the caller's variables."""

from contextlib import suppress

from verify.graphs.search import closure, grouped
from verify.model.errors import InputError
from verify.notations.bpel.project.folder import Folder
from verify.text.xml import Document, Element


def with_called(element: Element) -> list[Element]:
    """The element, and the inline subprocesses that it calls, directly or not."""

    def called(caller: Element) -> list[Element]:
        targets = {call.get("target", "").rpartition(":")[2] for call in caller.iter("{*}call")}
        pieces = element.getroottree().iter("{*}inlineSubProcess") if targets else ()
        return [piece for piece in pieces if piece.get("name") in targets]

    return list(closure([element], called))


def calls_another_file(element: Element) -> bool:
    """Whether it calls a standalone subprocess, which lies in an `.sbpel` file, directly or not."""
    return bool(_standalone_in(element))


def standalone(process: Element, folder: Folder) -> dict[str, Document | None]:
    """By name, the file of each standalone subprocess that it calls, directly or not. None unless there is just one."""
    if not (called := _standalone_in(process)):
        return {}
    files = []
    for name in (name for name in folder.names if name.lower().endswith(".sbpel") and folder.has(name)):
        with suppress(InputError):
            files.append(folder.document(name))
    named = {name: own[0] for name, own in grouped(files, lambda file: file.root.get("name")).items() if not own[1:]}
    reached = closure(called, lambda name: _standalone_in(named[name].root) if name in named else ())
    return {name: named.get(name) for name in reached}


def _standalone_in(element: Element) -> list[str]:
    calls = [call for piece in with_called(element) for call in piece.iter("{*}call") if call.get("target")]
    inline = {piece.get("name") for piece in element.getroottree().iter("{*}inlineSubProcess")} if calls else ()
    return [name for call in calls if (name := call.get("target", "").rpartition(":")[2]) not in inline]
