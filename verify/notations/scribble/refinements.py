"""nuScr's refinements as guards.

In the refinement of its own message a variable is a field of that message. Later it is a local that the message has
set, unless the field cannot have been overwritten. A loop's variables are locals too.

Guards only compare strings, so where `len` is used each string travels with a second number, its length,
and equal strings must agree in that too.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from verify.data.sorts import Sorts
from verify.model.automaton import Parameter
from verify.model.errors import InputError, suggestion
from verify.model.guards import Expression, Field, Literal, Local, Message, Operation, Sort, Update, Vocabulary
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
    length: "Binding | None" = None


Scope = Mapping[str, Binding]


def substituted(expression: Expression, value: Callable[[Local], Expression]) -> Expression:
    if isinstance(expression, Operation):
        return replace(expression, operands=tuple(substituted(part, value) for part in expression.operands))
    return value(expression) if isinstance(expression, Local) else expression


class Data:
    """The fields and locals of one protocol. Unless it `is_refined`, its payloads are only types."""

    def __init__(self, *, is_refined: bool, has_lengths: bool) -> None:
        self.is_refined, self.has_lengths = is_refined, has_lengths
        self._messages: dict[str, Message] = {}
        self._locals: dict[str, Sort] = {}
        self._fields: dict[str, dict[tuple[int, str], str]] = {}
        self._declared: dict[tuple[str, Span], Local] = {}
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
        roles, inside, after = frozenset([interaction.sender, interaction.receiver]), {**scope}, {**scope}
        updates: list[Update] = []
        guards: list[Expression] = []

        def bound(name: str, declared: Span, parameter: Parameter) -> tuple[Binding, Binding]:
            """What the variable means in the message's own refinements, and what afterwards."""
            type = parameter.type or ""
            if not (field := self._field(interaction.message, parameter, at)):
                return Binding(type), Binding(type)
            kept = field if is_only else self._local(name, type, declared)
            updates.extend(() if is_only else [Update(kept.name, field)])
            now, later = Binding(type, ((field, roles),)), Binding(type, ((kept, roles),))
            if not self._is_measured(type):
                return now, later
            lengths = bound(f"{name}_length", declared, Parameter(f"{parameter.name}_length", "int"))
            guards.append(_fitting(field, lengths[0].values[0][0]))
            return replace(now, length=lengths[0]), replace(later, length=lengths[1])

        for payload, parameter in zip(payloads, interaction.parameters, strict=True):
            if variable := payload.variable:
                inside[variable.text], after[variable.text] = bound(variable.text, variable.at, parameter)
        refinements = [payload.refinement for payload in payloads if payload.refinement]
        guards += [self.value(each, inside, interaction.sender, Sort.BOOL, "a refinement") for each in refinements]
        for first, second in (pair for refinement in refinements for pair in _equated(refinement)):
            one, other = after[first], after[second]
            after[first] = replace(one, values=one.values + other.values)
            after[second] = replace(other, values=other.values + one.values)
        return _conjunction(guards), tuple(updates), after

    def copied(self, first: Interaction, payloads: Sequence[Payload], scope: Scope) -> Expression | None:
        """The guard that gives a further receiver of a message the values that the first one got."""
        pairs: list[tuple[str, Binding | None]] = []
        for payload, parameter in zip(payloads, first.parameters, strict=True):
            if self.is_refined and payload.variable:
                binding = scope[payload.variable.text]
                pairs += [(parameter.name, binding), (f"{parameter.name}_length", binding.length)]
        return _conjunction(
            [
                Operation("==", (Field(first.message, name), each.values[0][0]))
                for name, each in pairs
                if each and each.values
            ]
        )

    def looping(self, variable: Variable, roles: frozenset[str]) -> Binding:
        name, type = variable.name, variable.payload.type
        if type.lower() not in _SORTS:
            raise InputError(f"a variable of type {type} is not supported; use int, bool or string", name.at)
        binding = Binding(type, ((self._local(name.text, type, name.at), roles),))
        if not self._is_measured(type):
            return binding
        return replace(binding, length=Binding("int", ((self._local(f"{name.text}_length", "int", name.at), roles),)))

    def assigned(self, binding: Binding, value: Expression, scope: Scope) -> list[Update]:
        local, roles = binding.values[0]
        update = Update(local.name, self.value(value, scope, min(roles), self._locals[local.name], "this variable"))
        length = Operation("length", (value,), value.at)
        return [update, *(self.assigned(binding.length, length, scope) if binding.length else ())]

    def value(self, expression: Expression, scope: Scope, reader: str, sort: Sort, user: str) -> Expression:
        """The expression, in values that the `reader` knows wherever there are such."""

        def known(binding: Binding, at: Span | None) -> Expression:
            if not binding.values:
                raise InputError(
                    f"refinements over the type {binding.type} are not supported; use int, bool or string", at
                )
            return replace(
                next((value for value, roles in binding.values if reader in roles), binding.values[0][0]), at=at
            )

        def length(part: Expression) -> Expression | None:
            if isinstance(part, Literal) and isinstance(part.value, str) and self.has_lengths:
                return Literal(len(part.value), Sort.INT, part.at)
            own = scope[part.name].length if isinstance(part, Local) and part.name in scope else None
            return known(own, part.at) if own else None

        def meaning(part: Expression) -> Expression:
            if isinstance(part, Local):
                if part.name not in scope:
                    raise InputError(
                        f"no variable named '{part.name}' is in scope{suggestion(part.name, scope)}", part.at
                    )
                return known(scope[part.name], part.at)
            if not isinstance(part, Operation):
                return part
            plain, lengths = (
                replace(part, operands=tuple(map(meaning, part.operands))),
                list(map(length, part.operands)),
            )
            if part.operator == "length":
                if not lengths[0]:
                    raise InputError("'len' needs a string", part.at)
                return lengths[0]
            if part.operator in ("==", "!=") and all(lengths):
                agreement = replace(part, operands=tuple(filter(None, lengths)))
                return Operation("and" if part.operator == "==" else "or", (plain, agreement), part.at)
            return plain

        result = meaning(expression)
        Sorts(self.vocabulary).expect(result, (sort, Sort.INT) if sort is Sort.REAL else (sort,), user)
        return result

    def _is_measured(self, type: str) -> bool:
        return self.has_lengths and _SORTS.get(type.lower()) is Sort.STRING

    def _field(self, message: str, parameter: Parameter, at: Span) -> Field | None:
        if not (sort := _SORTS.get((parameter.type or "").lower())):
            return None
        known = self._messages.get(message, Message(message, {}, at))
        self._messages[message] = replace(known, fields={**known.fields, parameter.name: sort})
        return Field(message, parameter.name)

    def _local(self, name: str, type: str, declared: Span) -> Local:
        if (name, declared) not in self._declared:
            self._declared[name, declared] = local = Local(_fresh(name, self._locals))
            self._locals[local.name] = _SORTS[type.lower()]
        return self._declared[name, declared]


def _fitting(string: Expression, length: Expression) -> Expression:
    """No length is negative, and only one string is empty."""
    zero = Literal(0, Sort.INT)
    is_empty = Operation("and", (Operation("==", (length, zero)), Operation("==", (string, Literal("", Sort.STRING)))))
    return Operation("or", (Operation(">", (length, zero)), is_empty))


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
