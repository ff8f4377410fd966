"""Families of BPMN diagrams that grow with a parameter."""

from collections.abc import Callable
from itertools import count, pairwise


class Scope:
    """A process or sub-process under construction. Nodes list their flows too, as modelling tools write them."""

    def __init__(self, name: str) -> None:
        self.name, self._numbers = name, count()
        self._nodes: dict[str, tuple[str, str, list[str]]] = {}
        self._flows: list[str] = []

    def node(self, tag: str, inside: str = "", attributes: str = "") -> str:
        name = f"{self.name}_{next(self._numbers)}"
        self._nodes[name] = tag, attributes, [inside]
        return name

    def chain(self, *nodes: str) -> None:
        for source, target in pairwise(nodes):
            flow = f"{self.name}_flow{len(self._flows)}"
            self._flows.append(f'<sequenceFlow id="{flow}" sourceRef="{source}" targetRef="{target}"/>')
            self._nodes[source][2].insert(0, f"<outgoing>{flow}</outgoing>")
            self._nodes[target][2].insert(0, f"<incoming>{flow}</incoming>")

    def around(self, first: str, last: str) -> "Scope":
        self.chain(self.node("startEvent"), first)
        self.chain(last, self.node("endEvent"))
        return self

    def __str__(self) -> str:
        nodes = (
            f'<{tag} id="{name}"{more}>{"".join(inner)}</{tag}>' for name, (tag, more, inner) in self._nodes.items()
        )
        return "\n".join([*nodes, *self._flows])


Branch = Callable[[Scope], tuple[str, str]]
"""Adds some nodes, and gives the first and the last."""


def file(*processes: Scope, messages: str = "") -> str:
    heading = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="model" targetNamespace="urn:x">'
    body = "".join(f'<process id="{process.name}">\n{process}\n</process>\n' for process in processes)
    return f"{heading}\n{f'<collaboration>{messages}</collaboration>' * bool(messages)}{body}</definitions>\n"


def task(scope: Scope) -> tuple[str, str]:
    return (node := scope.node("task")), node


def choice(scope: Scope) -> tuple[str, str]:
    split, join = scope.node("exclusiveGateway"), scope.node("exclusiveGateway")
    scope.chain(split, scope.node("task"), join)
    scope.chain(split, scope.node("task"), scope.node("task"), join)
    return split, join


def loop(scope: Scope) -> tuple[str, str]:
    merge, split = scope.node("exclusiveGateway"), scope.node("exclusiveGateway")
    scope.chain(merge, scope.node("task"), split, merge)
    return merge, split


def fork(scope: Scope, branches: int, branch: Branch = task, join: str = "parallelGateway") -> tuple[str, str]:
    first, last = scope.node("parallelGateway"), scope.node(join)
    for _ in range(branches):
        start, end = branch(scope)
        scope.chain(first, start)
        scope.chain(end, last)
    return first, last


def parallel(branches: int, branch: Branch = task, join: str = "parallelGateway") -> str:
    """With tasks it has a few more than two to the power of `branches` markings."""
    process = Scope("p")
    return file(process.around(*fork(process, branches, branch, join)))


def repeated(branches: int) -> str:
    """The fork lies on a loop."""
    process = Scope("p")
    merge, split = process.node("exclusiveGateway"), process.node("exclusiveGateway")
    first, last = fork(process, branches, choice)
    process.chain(last, split, merge, first)
    return file(process.around(merge, split))


def with_deadline(branches: int) -> str:
    """The fork is in a sub-process that a timer may interrupt at any moment."""
    process, inner = Scope("p"), Scope("inner")
    whole = process.node("subProcess", str(inner.around(*fork(inner, branches, choice))))
    timer = process.node("boundaryEvent", "<timerEventDefinition/>", f' attachedToRef="{whole}"')
    process.chain(timer, process.node("endEvent"))
    return file(process.around(whole, whole))


def conversing(branches: int) -> str:
    """Each branch of one pool asks a branch of the other, and waits for its answer."""
    client, server, pairs = Scope("client"), Scope("server"), list[str]()

    def with_task(tag: str) -> Branch:
        def branch(scope: Scope) -> tuple[str, str]:
            pairs.append(node := scope.node(tag))
            return node, node

        return branch

    client.around(*fork(client, branches, with_task("serviceTask")))
    server.around(*fork(server, branches, with_task("receiveTask")))
    ends = [pair for n in range(branches) for pair in (pairs[n::branches], pairs[n::branches][::-1])]
    flows = (f'<messageFlow id="m{n}" sourceRef="{a}" targetRef="{b}"/>' for n, (a, b) in enumerate(ends))
    return file(client, server, messages="".join(flows))


def sequence(length: int) -> str:
    process = Scope("p")
    process.chain(*(nodes := [process.node("task") for _ in range(length)]))
    return file(process.around(nodes[0], nodes[-1]))
