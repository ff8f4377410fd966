"""The variables of one instance during one step, and the expressions that read them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from lxml import etree

from verify.notations.bpel.interpreter import later_functions, nodes
from verify.notations.bpel.interpreter.expressions import Expression, PathStep, Use, Wanted, below, prepared
from verify.notations.bpel.interpreter.nodes import FREE, SORT, Simple
from verify.notations.bpel.interpreter.process import Process, Slot, own_text, written
from verify.notations.bpel.interpreter.terms import Path, Thrown, standard
from verify.notations.bpel.interpreter.world import Beyond, Fact, Uncomputed, World
from verify.notations.bpel.project.languages import asks_outside, speaks_xquery
from verify.notations.bpel.project.names import Name, resolved
from verify.notations.bpel.project.schemas import Shape
from verify.text.xml import Element

Key = tuple[Slot, Path]
Store = frozenset[tuple[Key, Hashable]]
Result = Simple | list[Any]
"""An XPath value. A node set has elements, and lxml's strings for attributes and texts."""

_ASKED = "_asked"
"""Lists the names of the children that an element from outside has been given."""
_LONGEST = 10_000
"""Of a text that is made up for its length."""


class Memory:
    def __init__(self, process: Process, store: Store, world: World) -> None:
        self.process, self.world = process, world
        self.store: dict[Key, Any] = dict(store)

    def key(self, slot: Slot, path: Path) -> Key:
        return slot, path[: slot.depth]

    def release(self, owner: Element, path: Path) -> Store:
        """Removes what belongs to one instance of a scope, flow or handler."""
        own = [key for key in self.store if key[0].owner is owner and key[1] == path]
        return frozenset((key, self.store.pop(key)) for key in own)

    def decided(self, element: Element | None, outcome: str) -> None:
        self.world.outcomes.append((self.process.name, element, outcome))

    def doubtful(self, fault: str) -> Thrown:
        self.world.is_doubtful = True
        return Thrown(standard(fault))


class Reader:
    """Evaluates on behalf of one element. Each variable is parsed once, and `save` writes one back."""

    def __init__(self, memory: Memory, element: Element, path: Path) -> None:
        self.memory, self.element, self.path = memory, element, path
        self.process, self.world = memory.process, memory.world
        self._open: dict[Slot, Element] = {}
        self._document = etree.Element("variables")
        """Holds the open variables, since lxml copies any node of another document that an expression selects."""

    def place(self, written: str) -> tuple[Slot, str]:
        """The variable and the part in `name.part`."""
        name, _, part = (
            (written, "", "") if self.process.find(self.element, "variable", written) else written.partition(".")
        )
        return self.process.variable(self.element, name), part

    def root(self, variable: Slot, *, create: bool = False) -> Element:
        """What nothing has written is arbitrary in a sketch, and in a variable that is not declared."""
        if variable not in self._open:
            if (text := self.memory.store.get(self.memory.key(variable, self.path))) is not None:
                self._hold(variable, nodes.parsed(text))
            elif variable.declaration is None or self.process.is_sketch:
                self.save(variable, nodes.free(self.world.origin()))
            elif create or self._has_no_parts(variable):
                self._hold(variable, nodes.named(variable.element))
            else:
                raise Thrown(standard("uninitializedVariable"))
        return self._open[variable]

    def _has_no_parts(self, variable: Slot) -> bool:
        message = self.process.definitions.messages.get(variable.message)
        return not message.parts if message else variable.declaration in self.process.empty_messages

    def _hold(self, variable: Slot, root: Element) -> None:
        self._open[variable] = root
        self._document.append(root)

    def save(self, variable: Slot, root: Element | None = None) -> None:
        if root is not None:
            self._hold(variable, root)
        self.memory.store[self.memory.key(variable, self.path)] = nodes.frozen(self._open[variable])

    def part(self, message: Element, name: str, shape: Shape | None, *, create: bool = False) -> Element:
        if (part := nodes.part_of(message, name)) is None:
            if not (create or message.get(FREE)):
                raise self.memory.doubtful("uninitializedVariable")
            part = nodes.new_part(message, name, shape)
            if place := message.get(FREE):
                part.set(FREE, f"{place}.{name}")
        return part

    def node(self, variable: Slot, part: str, *, create: bool = False) -> Element:
        root = self.root(variable, create=create)
        return self.part(root, part, self.process.shape(variable, part), create=create) if part else root

    def test(self, name: str = "condition") -> bool:
        """A condition that is left out, or is not XPath, can go either way. An engine may also refuse it."""
        if (value := self.value(name)) is not None:
            return _truth(value)
        if (answer := self.world.choose((True, False, *[None] * (not self.process.is_sketch)))) is None:
            raise self.memory.doubtful("subLanguageExecutionFault")
        return answer

    def count(self, name: str) -> int:
        """An unsigned integer expression (8.3.4)."""
        value = self.value(name)
        number = nodes.number(self.world.sample((1.0, 2.0, 0.0, 3.0)) if value is None else simple(value))
        if not (0 <= number < 2**32 and number == int(number)):
            self.world.is_doubtful |= self._reads_outside
            raise Thrown(standard("invalidExpressionValue"))
        return int(number)

    @property
    def _reads_outside(self) -> bool:
        return any(FREE in nodes.frozen(root) for root in self._open.values())

    def value(self, name: str) -> Result | None:
        text, holder = written(self.element, name)
        wanted: Wanted = "any" if name.endswith("ondition") else "number"
        expression = prepared(text, holder.nsmap)
        if is_uncomputed(expression, holder):
            raise Beyond
        return self.evaluate(expression, wanted)

    def evaluate(self, expression: Expression, wanted: Wanted = "any", *, is_test: bool = True) -> Result | None:
        """None if the expression is opaque. `wanted` is what is made of the value, if it is just a path.

        Data from outside is taken to have one node wherever a copy selects it, but a test may find none or several.
        """
        if expression.text is None:
            return None

        def use(_: object, index: float) -> Result:
            found = expression.uses[int(index)]
            found = found._replace(wanted=wanted) if expression.is_path and not index else found
            return self._read(found, expression, is_test)

        callbacks = {
            (None, "_use"): use,
            (None, "_number"): lambda _, index: abs(expression.numbers[int(index)]),
            (None, "_call"): partial(self._call, expression),
        }
        try:
            xpath = etree.XPath(expression.text, namespaces=expression.namespaces, extensions=callbacks)
            result: Result = xpath(self._document)  # type: ignore[assignment]
        except etree.XPathError:
            raise self.memory.doubtful("subLanguageExecutionFault") from None
        return result

    def property_of(self, variable: Slot, property: Name) -> Expression:
        """Where its alias says. With no alias, the part that is named like the property."""
        carrier = variable.message or variable.element or variable.type
        if carrier and (alias := self.process.definitions.alias(property, carrier)):
            return prepared(below(variable.name, alias.part, alias.query), alias.namespaces)
        return prepared(below(variable.name, property.local, ""), {})

    def _call(self, expression: Expression, _: object, name: str, *arguments: Any) -> Result:
        if name == "getVariableProperty" and len(arguments) == 2:
            variable, property = (nodes.string(simple(argument)) for argument in arguments)
            path = self.property_of(self.place(variable)[0], resolved(self.element, property))
            if (found := self.evaluate(path, is_test=False)) is None:
                raise Beyond
            return found
        if name in later_functions.NAMES:
            return later_functions.called(name, arguments)
        answers: list[Result] = [True, False, *self._numbers(expression), *expression.strings]
        return self.world.sample(answers)

    def _read(self, use: Use, expression: Expression, is_test: bool) -> Result:
        variable, part = self.place(use.variable)
        node, shape = self.node(variable, part), self.process.shape(variable, part)
        self.reveal(node, shape, use, expression, is_test)
        if use.wanted == "nodes" and not use.steps:
            return [node]
        is_element = bool(shape and shape.name) or variable.element is not None
        sort = None if use.steps or is_element else (shape and shape.sort) or node.get(SORT)
        return nodes.simple_value(node, sort) if sort else [node]

    def reveal(self, node: Element, shape: Shape | None, use: Use, expression: Expression, is_test: bool) -> None:
        """Decides as much of the data from outside as this use of it can see."""
        place = node.get(FREE)
        if place and place.startswith(nodes.UNCOMPUTED) and (use.steps or use.wanted != "nodes"):
            raise Uncomputed
        if not use.steps:
            if place and use.wanted != "nodes" and not len(node):
                options = partial(self._values, shape, use.wanted, expression)
                value = self.world.decide(f"{place}=", options)
                node.text = nodes.string(value if isinstance(value, bool) else str(value))
                if isinstance(value, bool):
                    node.set(SORT, "bool")
            return
        step, rest = use.steps[0], use._replace(steps=use.steps[1:])
        local = "@" * step.name.startswith("@") + step.name.lstrip("@").rpartition("}")[2]
        inner = self.process.definitions.schemas.below(shape and Shape(content=shape.content), [local])
        if shape and shape.builtin and not step.name.startswith("@"):
            return
        if place and step.name not in (asked := node.get(_ASKED, "").split()):
            node.set(_ASKED, " ".join(sorted([*asked, step.name])))
            counts = _counts(step, inner, is_test and not rest.steps)
            for index in range(int(self.world.decide(f"{place}/{step.name}", lambda: counts))):
                if step.name.startswith("@"):
                    values = partial(self._values, inner, use.wanted, expression)
                    node.set(step.name[1:], str(self.world.decide(f"{place}/{step.name}#0=", values)))
                else:
                    etree.SubElement(node, step.name, {FREE: f"{place}/{step.name}#{index}"})
        for child in () if step.name.startswith("@") else list(node.iterchildren(step.name)):
            for further in (*step.inner, rest):
                self.reveal(child, inner, further, expression, is_test and further is rest)

    def _numbers(self, expression: Expression) -> list[float]:
        near = (constant + offset for constant in expression.numbers for offset in (0, 1, -1))
        return list(dict.fromkeys(map(float, (*near, *self.world.outside.numbers))))

    def _values(self, shape: Shape | None, wanted: Wanted, expression: Expression) -> Sequence[Fact]:
        sort = shape and shape.sort
        if shape and shape.enumeration:
            return shape.enumeration
        if sort == "bool":
            return ("true", "false")
        numbers = [nodes.string(number) for number in self._numbers(expression)]
        strings = [*expression.strings, *_of_lengths(expression), *self.world.outside.strings]
        values: Iterable[Fact] = (*numbers, *strings, *[False] * (not sort))
        if sort in ("int", "real") or wanted == "number":
            values = numbers
        elif wanted == "string":
            values = (*strings, "other", "")
        fitting = [value for value in dict.fromkeys(values) if not shape or fits(str(value), shape)]
        if not fitting:
            raise Beyond
        return fitting


def _of_lengths(expression: Expression) -> list[str]:
    """If it measures a text, one of each length near its numbers."""
    measured = expression.numbers if "string-length" in (expression.text or "") else ()
    return ["x" * (int(number) + offset) for number in measured if 0 <= number <= _LONGEST for offset in (0, 1, -1)]


def is_uncomputed(expression: Expression, holder: Element) -> bool:
    """Whether it is XQuery that has one value, which lxml cannot tell."""
    text = own_text(holder)
    return expression.text is None and bool(text) and speaks_xquery(holder) and not asks_outside(text)


def fits(text: str, shape: Shape) -> bool:
    """Whether a simple type allows this text, as far as its range and enumeration tell."""
    if shape.enumeration:
        return text.strip() in shape.enumeration
    if shape.sort not in ("int", "real"):
        return shape.sort != "bool" or text.strip() in ("true", "false", "0", "1")
    value, (least, most) = nodes.number(text), shape.integer_range
    limits: Mapping[str, float] = {facet: nodes.number(limit) for facet, limit in shape.facets.items()}
    return (
        (value == value if shape.sort == "real" else value.is_integer())
        and (least is None or least <= value)
        and (most is None or value <= most)
        and limits.get("minInclusive", value) <= value <= limits.get("maxInclusive", value)
        and limits.get("minExclusive", value - 1) < value < limits.get("maxExclusive", value + 1)
    )


def simple(value: Result) -> Simple:
    """A node set stands for the text of its first node."""
    if not isinstance(value, list):
        return value
    return "" if not value else str(value[0]) if isinstance(value[0], str) else nodes.text_of(value[0])


def _truth(value: Result) -> bool:
    return bool(value) and value == value


def _counts(step: PathStep, shape: Shape | None, is_tested: bool) -> Sequence[int]:
    if step.name.startswith("@"):
        counts: tuple[int, ...] = (1, 0) if is_tested else (1,)
    else:
        counts = (1, 0, 2) if step.is_filtered or is_tested else (1,)
    if shape is None:
        return counts
    return [n for n in counts if shape.least <= n and (shape.most is None or n <= shape.most)] or [shape.least]
