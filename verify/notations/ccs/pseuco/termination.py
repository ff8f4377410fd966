"""Which processes can end successfully, as far as their text tells."""

from collections.abc import Iterator

from verify.graphs.search import closure, multimap
from verify.notations.ccs.pseuco.reader import check_call
from verify.notations.ccs.pseuco.syntax import EXIT, Module, Process


def terminating(module: Module, main: Process) -> set[Process]:
    """Of the processes that `main` reaches, whose calls are checked on the way.

    An action with nothing after it is followed by `1` if the left of some `;` reaches it, and else by `0`.
    """

    def below(process: Process) -> tuple[Process, ...]:
        return (check_call(process, module).body,) if process.operator == "call" else process.operands

    reached = closure([main], below)
    awaited = closure((process.operands[0] for process in reached if process.operator == ";"), below)
    found = {
        process
        for process in reached
        if process.operator == "1"
        or (process.operator == "end" and process in awaited)
        or (process.action and process.action.channel == EXIT)
    }
    users = multimap((operand, process) for process in reached for operand in below(process)) if found else {}

    def following(process: Process) -> Iterator[Process]:
        found.add(process)
        return (u for u in users.get(process, ()) if u.operator not in ("|", ";") or found.issuperset(u.operands))

    closure(list(found), following)
    return found
