"""nuScr's refinements as guards.

In the refinement of its own message a variable is a field of that message. Later it is a local that the message has
set, unless the field cannot have been overwritten. A loop's variables are locals too.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from verify.data.sorts import Sorts
from verify.model.automaton import Parameter
from verify.model.errors import InputError, suggestion
from verify.model.guards import Expression, Field, Local, Message, Operation, Sort, Update, Vocabulary
from verify.model.protocol import Interaction
from verify.model.source import Span
from verify.notations.scribble.syntax import Payload, Variable

_SORTS = {
    **dict.fromkeys(["int", "integer", "long"], Sort.INT),
    **dict.fromkeys(["bool", "boolean"], Sort.BOOL),
    **dict.fromkeys(["string", "str"], Sort.STRING),
    **dict.fromkeys(["real", "float", "double"], Sort.REAL),
}


@dataclass(frozen=True)
class Binding:
    """A variable's type, and the equal values that stand for it, each with the roles that know it."""

    type: str
    values: tuple[tuple[Field | Local, frozenset[str]], ...] = ()


Scope = Mapping[str, Binding]


def substituted(expression: Expression, value: Callable[[Local], Expression]) -> Expression:
    if isinstance(expression, Operation):
        return replace(expression, operands=tuple(substituted(part, value) for part in expression.operands))
    return value(expression) if isinstance(expression, Local) else expression


class Data:
    """The fields and locals of one protocol. Unless it `is_refined`, its payloads are only types."""

    def __init__(self, *, is_refined: bool) -> None:
        self.is_refined = is_refined
        self._messages: dict[str, Message] = {}
        self._locals: dict[str, Sort] = {}
        self._fields: dict[str, dict[tuple[int, str], str]] = {}
        self._declared: dict[Span, Local] = {}
        self.vocabulary = Vocabulary(self._messages, locals=self._locals)

    def parameters(self, message: str, payloads: Sequence[Payload]) -> tuple[Parameter, ...]:
        """Each is named by its first use, so that a message is the same whatever its variables are called."""
        fields = self._fields.setdefault(message, {})
        for position, payload in enumerate(payloads):
            stem = payload.variable.text if payload.variable else f"value{position + 1}"
            fields.setdefault((position, payload.type), _fresh(stem, fields.values()))
        return tuple(
            Parameter(fields[position, payload.type], payload.type) for position, payload in enumerate(payloads)
        )

    def sent(
        self, interaction: Interaction, payloads: Sequence[Payload], scope: Scope, at: Span, *, is_only: bool
    ) -> tuple[Expression | None, tuple[Update, ...], Scope]:
        """The guard and updates of a message, and the scope after it. `is_only` says that no other has its label."""
        if not self.is_refined:
            return None, (), scope
        roles, inside, after, updates = frozenset([interaction.sender, interaction.receiver]), {**scope}, {**scope}, []
        for payload, parameter in zip(payloads, interaction.parameters, strict=True):
            if variable := payload.variable:
                inside[variable.text] = after[variable.text] = Binding(payload.type)
                if field := self._field(interaction.message, parameter, at):
                    kept = field if is_only else self._local(variable.text, payload.type, variable.at)
                    updates += [] if is_only else [Update(kept.name, field)]
                    inside[variable.text] = Binding(payload.type, ((field, roles),))
                    after[variable.text] = Binding(payload.type, ((kept, roles),))
        refinements = [payload.refinement for payload in payloads if payload.refinement]
        guards = [self.value(each, inside, interaction.sender, Sort.BOOL, "a refinement") for each in refinements]
        for first, second in (pair for refinement in refinements for pair in _equated(refinement)):
            one, other = after[first], after[second]
            after[first] = replace(one, values=one.values + other.values)
            after[second] = replace(other, values=other.values + one.values)
        return _conjunction(guards), tuple(updates), after

    def copied(self, first: Interaction, payloads: Sequence[Payload], scope: Scope) -> Expression | None:
        """The guard that gives a further receiver of a message the values that the first one got."""
        named = ((p.variable.text, f) for p, f in zip(payloads, first.parameters, strict=True) if p.variable)
        pairs = [(Field(first.message, f.name), scope[name].values) for name, f in named if self.is_refined]
        return _conjunction([Operation("==", (field, values[0][0])) for field, values in pairs if values])

    def looping(self, variable: Variable, roles: frozenset[str]) -> Binding:
        name, type = variable.name, variable.payload.type
        if type.lower() not in _SORTS:
            raise InputError(f"a variable of type {type} is not supported; use int, bool or string", name.at)
        return Binding(type, ((self._local(name.text, type, name.at), roles),))

    def assigned(self, binding: Binding, value: Expression, scope: Scope) -> Update:
        ((local, roles),) = binding.values
        return Update(local.name, self.value(value, scope, min(roles), self._locals[local.name], "this variable"))

    def value(self, expression: Expression, scope: Scope, reader: str, sort: Sort, user: str) -> Expression:
        """The expression, in values that the `reader` knows wherever there are such."""

        def meaning(variable: Local) -> Expression:
            if variable.name not in scope:
                problem = f"no variable named '{variable.name}' is in scope{suggestion(variable.name, scope)}"
                raise InputError(problem, variable.at)
            if not (binding := scope[variable.name]).values:
                problem = f"refinements over the type {binding.type} are not supported; use int, bool or string"
                raise InputError(problem, variable.at)
            known = next((value for value, roles in binding.values if reader in roles), binding.values[0][0])
            return replace(known, at=variable.at)

        result = substituted(expression, meaning)
        Sorts(self.vocabulary).expect(result, (sort, Sort.INT) if sort is Sort.REAL else (sort,), user)
        return result

    def _field(self, message: str, parameter: Parameter, at: Span) -> Field | None:
        if not (sort := _SORTS.get((parameter.type or "").lower())):
            return None
        known = self._messages.get(message, Message(message, {}, at))
        self._messages[message] = replace(known, fields={**known.fields, parameter.name: sort})
        return Field(message, parameter.name)

    def _local(self, name: str, type: str, declared: Span) -> Local:
        if declared not in self._declared:
            self._declared[declared] = local = Local(_fresh(name, self._locals))
            self._locals[local.name] = _SORTS[type.lower()]
        return self._declared[declared]


def _fresh(stem: str, taken: Collection[str]) -> str:
    return stem if stem not in taken else next(name for n in count(2) if (name := f"{stem}_{n}") not in taken)


def _conjunction(guards: Sequence[Expression]) -> Expression | None:
    return Operation("and", tuple(guards), guards[0].at) if guards[1:] else next(iter(guards), None)


def _equated(refinement: Expression) -> Iterator[tuple[str, str]]:
    """The pairs of variables that the refinement says are equal."""
    match refinement:
        case Operation("and", operands):
            yield from (pair for operand in operands for pair in _equated(operand))
        case Operation("==", (Local(first), Local(second))):
            yield first, second
