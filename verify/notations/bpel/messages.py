"""The types of a process's messages, as its WSDL gives them."""

from verify.model.automaton import Action, Direction, Parameter
from verify.notations.bpel.project.schemas import Shape
from verify.notations.bpel.syntax.workflow import Messaging, Workflow, walk


def fields_of(workflow: Workflow, activity: Messaging, is_response: bool) -> dict[str, str] | None:
    """The type of each value in the input or output of the activity's operation, by its path, if all are known."""
    if (parts := _parts(workflow, activity, is_response)) is None:
        return None
    leaves = _leaves(workflow, parts)
    return {path: leaf.builtin or (leaf.type.local if leaf.type else "anyType") for path, leaf in leaves.items()}


def namespaces_of(workflow: Workflow, activity: Messaging, is_response: bool) -> dict[str, str | None]:
    """The namespace of each part's element and of each value in it, by the same paths."""
    parts = _parts(workflow, activity, is_response) or {}
    return {path: shape.name.namespace for path, shape in (parts | _leaves(workflow, parts)).items() if shape.name}


def _parts(workflow: Workflow, activity: Messaging, is_response: bool) -> dict[str, Shape] | None:
    definitions, operation = workflow.definitions, workflow.operation(activity)
    message = operation and definitions.messages.get(operation.output if is_response else operation.input)
    if not message:
        return None
    found = {part: shape for part in message.parts if (shape := definitions.part(message.name, part))}
    return found if len(found) == len(message.parts) else None


def _leaves(workflow: Workflow, parts: dict[str, Shape]) -> dict[str, Shape]:
    below = workflow.definitions.schemas.leaves
    return {"/".join((part, *steps)): leaf for part, shape in parts.items() for steps, leaf in below(shape)}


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
