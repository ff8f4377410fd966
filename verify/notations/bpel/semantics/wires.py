"""What `--wire` says: which process serves a partner link, and which two operations are one."""

from collections.abc import Iterable, Mapping

from verify.model.errors import InputError, suggestion
from verify.notations.bpel.syntax.workflow import Endpoint

ENVIRONMENT = "environment"


class Wires:
    """`ends` leads from a process and its link or operation to another process, and perhaps a link or operation of it.

    `renamed` has the new name of an operation that is joined to one with another name.
    """

    def __init__(self, wires: Mapping[str, str], endpoints: Mapping[str, list[Endpoint]]) -> None:
        self.ends: dict[tuple[str, str], tuple[str, str]] = {}
        self.renamed: dict[tuple[str, str], str] = {}
        self._endpoints = endpoints
        for left, right in wires.items():
            self._add(left, right)

    def _add(self, left: str, right: str) -> None:
        process, end = self._split(left)
        if not end:
            raise InputError(f"--wire needs a partner link of {process} on the left, as in {process}.link={right}")
        other, other_end = (right, "") if right == ENVIRONMENT and right not in self._endpoints else self._split(right)
        if other == process:
            raise InputError(f"--wire {left}={right} joins {process} to itself")
        if other_end and other_end not in self._names(other, "link"):
            if end not in self._names(process, "operation"):
                raise InputError(f"--wire {left}={right} joins a link to an operation; give two of a kind")
            self.renamed[other, other_end] = end
            other_end = end
        self.ends[process, end] = other, other_end

    def _split(self, written: str) -> tuple[str, str]:
        text = "_".join(written.split())
        if not (process := process_in(text, self._endpoints)):
            name = text.partition(".")[0]
            raise InputError(f"--wire names '{name}', but no process is{suggestion(name, self._endpoints)}")
        end = text[len(process) + 1 :]
        if end and end not in (known := self._names(process, "link") + self._names(process, "operation")):
            raise InputError(f"--wire names '{end}', but {process} uses no such link{suggestion(end, known)}")
        return process, end

    def _names(self, process: str, kind: str) -> list[str]:
        return [name for endpoint in self._endpoints[process] if (name := getattr(endpoint, kind))]


def process_in(written: str, processes: Iterable[str]) -> str | None:
    """The process of `Process`, or of `Process.link`. Either name may hold dots."""
    text = "_".join(written.split())
    return max((name for name in processes if text == name or text.startswith(f"{name}.")), key=len, default=None)
