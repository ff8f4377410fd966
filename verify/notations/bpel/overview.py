"""A project as users read it: a row for each partner link, and the files that were not read."""

from collections.abc import Iterable, Iterator

from verify.graphs.search import grouped
from verify.model.notes import Note
from verify.model.verdict import Table
from verify.notations.bpel.semantics.wiring import ENVIRONMENT, Line, Port, Wiring, reaches
from verify.notations.bpel.syntax.workflow import Workflow


def wiring_table(wiring: Wiring) -> Table:
    lines = grouped(dict.fromkeys(map(wiring.port, wiring.owners)), lambda port: port.line)
    rows = [
        (*line, ", ".join(_partners(wiring, line, ports)), _basis(wiring, line, ports)) for line, ports in lines.items()
    ]
    return Table("Wiring", ("Process", "Link", "Partner", "According to"), rows)


def unread(workflows: Iterable[Workflow]) -> Iterator[str]:
    for remark in (remark for workflow in workflows for remark in workflow.definitions.remarks):
        places = list(map(str, remark.places))
        yield Note.of(remark.text.removesuffix("."), places) if places else remark.text


def _partners(wiring: Wiring, line: Line, ports: list[Port]) -> Iterator[str]:
    yield from wiring.servers[line]
    outside = [
        port for port in ports if not (wiring.sources(port) if port in wiring.receives else wiring.targets(port))
    ]
    binding = wiring.binding(line)
    if outside and wiring.servers[line]:
        yield f"{ENVIRONMENT} for {' and '.join(port.operation for port in outside)}"
    elif any(reaches(binding, own, by_name=True) for own in wiring.workflows[line[0]].definitions.bindings.values()):
        yield f"{ENVIRONMENT}, standing for another instance of {line[0]}"
    elif outside:
        yield f"{ENVIRONMENT} ({binding.target})" if binding and binding.target else ENVIRONMENT


def _basis(wiring: Wiring, line: Line, ports: list[Port]) -> str:
    if any(map(wiring.wire, ports)):
        return "--wire"
    if binding := wiring.binding(line):
        return str(binding.at)
    if any(map(wiring.is_declared, ports)):
        return "its link type"
    return "its operations" if wiring.servers[line] else ""
