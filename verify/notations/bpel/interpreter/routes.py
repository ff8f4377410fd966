"""Who can be at the other end of each activity that sends or receives."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from verify.notations.bpel.interpreter.messaging import ENVIRONMENT
from verify.notations.bpel.interpreter.process import INPUTS, Process, creates
from verify.text import xml
from verify.text.xml import Element


class Routes(NamedTuple):
    """`peers` has the names of processes, and the empty name for the environment.

    A send and a receive meet if they have the same name in `operations`. The environment may start each of
    `started_outside`, once.
    """

    peers: Mapping[Element, Collection[str]]
    operations: Mapping[Element, str]
    started_outside: Collection[str]


def by_operation(processes: Sequence[Process], closed: Collection[str] = ()) -> Routes:
    """A send goes to the process that receives its operation.

    A link belongs to whoever its first activity talks to. On the environment's links, unless they are `closed`, it
    sends all that no process does. It starts a process only if no other can.
    """
    operations = {activity: process.port(activity)[1] for process in processes for activity in process.messaging}
    sends: dict[str, list[str]] = {}
    receives: dict[str, list[str]] = {}
    for process in processes:
        for activity in process.messaging:
            if xml.name(activity) in INPUTS:
                receives.setdefault(operations[activity], []).append(process.name)
            elif xml.name(activity) == "invoke" or (False, *process.port(activity)) not in process.ports:
                sends.setdefault(operations[activity], []).append(process.name)
    peers: dict[Element, list[str]] = {}
    started = []
    for process in processes:
        owners: dict[str, list[str]] = {}
        for activity in process.messaging:
            link, operation = process.port(activity)
            is_input = xml.name(activity) != "invoke" and (False, link, operation) in process.ports
            others = [
                *dict.fromkeys(n for n in (sends if is_input else receives).get(operation, ()) if n != process.name)
            ]
            is_closed = link in closed or f"{process.name}.{link}" in closed
            owner = owners.setdefault(link or operation, others)
            peers[activity] = others or owner or [ENVIRONMENT.process] * (not is_input or not is_closed)
        starts = [activity for activity in process.messaging if creates(activity)] or process.messaging[:1]
        if not any(any(peers[activity]) for activity in starts):
            started.append(process.name)
    return Routes(peers, operations, started)
