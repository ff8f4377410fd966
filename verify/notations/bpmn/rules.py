"""BPMN's static rules. The reader reports those without which a diagram has no meaning, and `lint` adds the others."""

from collections.abc import Collection, Iterator

from verify.graphs.search import closure
from verify.model.findings import Finding, Rule
from verify.notations.bpmn.elements import ACTIVITIES, Definitions, Flow, Kind, Node, Pool

LOOSE_FLOW = Rule("loose-flow", "A flow is attached to an element at both ends.")
CROSSING_FLOW = Rule("crossing-flow", "A sequence flow stays inside its pool or sub-process.")
LOOSE_BOUNDARY = Rule("loose-boundary-event", "A boundary event is attached to an activity, and no flow enters it.")
UNMATCHED_LINK = Rule("unmatched-link", "A link event that throws has one that catches, in the same process.")
DUPLICATE_ID = Rule("duplicate-id", "No two nodes have the same id.")
MISSING_IMPORT = Rule("missing-import", "The file that has a pool's process is where its import says.")
BAD_EXCHANGE = Rule("choreography-task", "A choreography task is between two different participants.")

_UNREACHABLE = Rule("unreachable-node", "A path leads from the start to each node.", is_warning=True)
_NO_END = Rule("implicit-end", "Where there are end events, each path stops at one.", is_warning=True)
_EVENT_FLOW = Rule("start-or-end-flow", "No sequence flow enters a start event or leaves an end event.")
_EVENT_GATEWAY = Rule("event-gateway-target", "An event-based gateway leads only to catch events and receive tasks.")
_IDLE_CONDITION = Rule("ignored-condition", "Only flows from activities and from data-based splits have conditions.")
_INNER_MESSAGE = Rule("message-within-pool", "A message flow connects two different pools.")
_STRAY_CANCEL = Rule("cancel-outside-transaction", "Cancel events belong to transactions.")
_OBSCURE = Rule("unsupported-element", "verify gives each element a meaning.", is_warning=True)


def findings(definitions: Definitions) -> Iterator[Finding]:
    yield from definitions.faults
    for process in (*definitions.processes, *definitions.choreographies):
        for node in process.walk():
            yield from _of_node(node)
            yield from _of_scope(node)
    for flow in definitions.message_flows:
        if _process(flow.source) and _process(flow.source) is _process(flow.target):
            yield Finding(_INNER_MESSAGE, f"the {flow} stays inside one pool; use a sequence flow", flow.at)


def crossing(flow: Flow, pools: Collection[Pool]) -> str:
    """Names both sides of the border that a sequence flow crosses, and the likely way to mend it."""
    drawn = {pool.process: f"the pool '{pool.label}'" for pool in pools if pool.process}
    scopes = [end.parent or end for end in (flow.source, flow.target)]
    here, there = (drawn.get(scope, f"the {scope}") for scope in scopes)
    if any(scope.parent for scope in scopes):
        way = "attach it to the sub-process itself, or move one of its ends"
    elif (scopes[0] in drawn) != (scopes[1] in drawn):
        stray, pool = (flow.target, here) if scopes[0] in drawn else (flow.source, there)
        return f"the {flow} crosses the border of {pool}, since the {stray} lies in no pool; drag it into a lane"
    else:
        way = "draw a message flow instead, or make the two lanes of one pool"
    return f"the {flow} crosses from {here} into {there}; {way}"


def _process(end: Node | Pool) -> Node | None:
    if isinstance(end, Pool):
        return end.process
    return _process(end.parent) if end.parent else end


def _of_scope(scope: Node) -> Iterator[Finding]:
    reached = closure(scope.starts or scope.sources, Node.following)
    has_ends = any(node.kind is Kind.END for node in scope.body)
    for node in scope.body:
        if node.is_event_subprocess or node.is_for_compensation or (node.host and node.trigger("compensate")):
            continue
        if node not in reached and not (node.host and node.host not in reached):
            yield Finding(_UNREACHABLE, f"no path leads from the start to the {node}", node.at)
        if has_ends and not (node.outgoing or node.link or node.kind is Kind.END):
            yield Finding(_NO_END, f"no flow leaves the {node}, so its token ends there", node.at)


def _of_node(node: Node) -> Iterator[Finding]:
    if node.obscurity:
        yield Finding(_OBSCURE, f"the {node} {node.obscurity}", node.at)
    for flow in node.incoming if node.kind is Kind.START else node.outgoing if node.kind is Kind.END else ():
        verb = "enters" if node.kind is Kind.START else "leaves"
        yield Finding(_EVENT_FLOW, f"a sequence flow {verb} the {node}", flow.at, (node.at,))
    for flow in node.outgoing:
        waits = flow.target.kind is Kind.CATCH or flow.target.tag in ("receiveTask", "choreographyTask")
        if node.kind is Kind.EVENT_BASED and not waits:
            message = f"the {node} leads to the {flow.target}, which is no catch event or receive task"
            yield Finding(_EVENT_GATEWAY, message, flow.at, (node.at, flow.target.at))
        if flow.condition and node.kind not in (*ACTIVITIES, Kind.EXCLUSIVE, Kind.INCLUSIVE) and not node.obscurity:
            yield Finding(_IDLE_CONDITION, f"the {node} ignores the condition of the {flow}", flow.at, (node.at,))
    owner = node.host or node.parent
    if node.trigger("cancel") and owner and owner.tag != "transaction":
        yield Finding(_STRAY_CANCEL, f"the {node} cancels, but the {owner} is no transaction", node.at)
