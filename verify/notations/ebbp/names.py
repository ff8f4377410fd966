"""Which operations, activities and values of a process stand for which names of a choreography."""

from collections.abc import Sequence

from verify.model.errors import InputError, listing, suggestion
from verify.model.lts import TAU
from verify.notations.bpel.syntax import workflow as w
from verify.notations.ebbp.bindings import Binding
from verify.notations.ebbp.choreography import Collaboration, Guard, Kind
from verify.notations.ebbp.translation import word


class Names:
    """A name of the choreography stands for itself, and for those that are bound to it."""

    def __init__(
        self, collaboration: Collaboration, activities: Sequence[w.Activity], bindings: Sequence[Binding]
    ) -> None:
        nodes = collaboration.nodes
        guards = {link.guard: None for node in nodes for link in node.links if link.guard}
        operations = {a.endpoint.operation for a in activities if isinstance(a, w.Messaging)}
        named = {word(activity.name) for activity in activities}
        self.transactions = {word(node.name): word(node.name) for node in nodes if node.kind is Kind.ACTIVITY}
        """From an operation to its transaction."""
        self.ends = {word(node.name): word(node.name) for node in nodes if node.kind is Kind.END}
        """From the name of an activity to its end state."""
        self.values: dict[Guard, str] = {}
        self.silent: set[str] = set()
        transactions, ends = set(self.transactions), set(self.ends)
        labels = {label(a) for a in activities if isinstance(a, w.Messaging)}
        unused = []
        for left, right, at in bindings:
            name, other = word(left), word(right)
            transaction = next((one for one in (name, name.removeprefix("bta_")) if one in transactions), None)
            end = next((one for one in (name, name.removeprefix("end_")) if one in ends), None)
            meant = [guard for guard in guards if left in guard]
            if name == TAU:
                self.silent.add(other)
                found = other in operations or other in labels
            elif transaction and (other in operations or not (end or meant)):
                found = _bind(self.transactions, other, transaction, Binding(left, right, at)) in operations
            elif end and (other in named or not meant):
                found = _bind(self.ends, other, end, Binding(left, right, at)) in named
            elif meant:
                self.values.update(dict.fromkeys(meant, right))
                found = True
            else:
                known = [TAU, *transactions, *ends, *(text for guard in guards for text in guard)]
                message = f"the choreography has no activity, end state or guard named '{left}'"
                raise InputError(message + suggestion(left, known), at)
            unused += [f"'{right}' ({at})"] * (not found)
        self.notes = [f"The map names {listing(unused)}, which this process does not have."] * bool(unused)

    def value(self, guard: Guard) -> str:
        return self.values.get(guard, guard.expression)

    def is_silenced(self, activity: w.Messaging) -> bool:
        return activity.endpoint.operation in self.silent or label(activity) in self.silent


def label(activity: w.Messaging) -> str:
    return f"{activity.endpoint.link}{'!' if isinstance(activity, w.Send) else '?'}{activity.endpoint.operation}"


def _bind(table: dict[str, str], name: str, meaning: str, binding: Binding) -> str:
    if table.get(name, name) not in (name, meaning):
        raise InputError(
            f"'{binding.process}' already stands for '{table[name]}'; it can stand for only one", binding.at
        )
    table[name] = meaning
    return name
