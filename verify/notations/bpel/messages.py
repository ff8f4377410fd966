"""The types of a process's messages, as its WSDL gives them."""

from verify.model.automaton import Action, Direction, Parameter
from verify.notations.bpel.syntax.workflow import Messaging, Workflow, walk


def fields_of(workflow: Workflow, activity: Messaging, is_response: bool) -> dict[str, str] | None:
    """The type of each value in the input or output of the activity's operation, by its path, if all are known."""
    definitions, operation = workflow.definitions, workflow.operation(activity)
    message = operation and definitions.messages.get(operation.output if is_response else operation.input)
    if not message:
        return None
    found = {}
    for part in message.parts:
        if not (shape := definitions.part(message.name, part)):
            return None
        for steps, leaf in definitions.schemas.leaves(shape):
            found["/".join((part, *steps))] = leaf.builtin or (leaf.type.local if leaf.type else "anyType")
    return found


def parameters_of(workflow: Workflow) -> dict[Action, tuple[Parameter, ...]]:
    """For each action of the process whose message is known, the values in it. Its peer is its partner link."""
    found = {}
    for activity in walk(workflow.root):
        if isinstance(activity, Messaging):
            link, operation = activity.endpoint[:2]
            request = Direction.SEND if activity.tag == "invoke" else Direction.RECEIVE
            for is_response, direction in ((False, request), (True, request.opposite)):
                if (fields := fields_of(workflow, activity, is_response)) is not None:
                    parameters = tuple(Parameter(path.rpartition("/")[2], type) for path, type in fields.items())
                    found[Action(direction, operation, link)] = parameters
    return found
