"""From a written formula to the flat graph, for the labels of one system.

Quantifiers become conjunctions and disjunctions, and regular modalities become fixed points (Mateescu and
Sighireanu, 2003). A part is made once for each value of its own free variables.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from verify.logics.mu.data import Data, Values
from verify.logics.mu.labels import Labels
from verify.logics.mu.parameters import Family, Instances
from verify.logics.mu.specification import Specification
from verify.logics.mu.stuttering import is_stutter_invariant
from verify.logics.mu.syntax import FIXED_POINTS, MODALITIES, QUANTIFIERS, Node
from verify.logics.mu.values import TRUE, Open, Undefined, Value, open_in
from verify.model.depth import deep
from verify.model.errors import InputError
from verify.model.masks import bits
from verify.model.modal import FixedPoint, Formula, Op, Property

_OPS = dict(zip(MODALITIES, (Op.DIAMOND, Op.BOX, Op.WEAK_DIAMOND, Op.WEAK_BOX), strict=True))
_Variables = Mapping[str, int | Family]


@dataclass(frozen=True)
class Written(Property):
    root: Node
    specification: Specification = field(default_factory=Specification)

    @property
    def counts_steps(self) -> bool:
        return any(node.operator in MODALITIES[:2] for node in self.root.walk()) or self.needs_all_labels

    @property
    def needs_all_labels(self) -> bool:
        return _has_data([self.root])

    @property
    def ignores_stuttering(self) -> bool:
        with deep():
            return not self.counts_steps or is_stutter_invariant(self.root)

    @property
    def suits_a_quotient(self) -> bool:
        """A quantifier multiplies the game by the number of values."""
        with deep():
            return any(node.operator in QUANTIFIERS for node in self.root.walk()) and is_stutter_invariant(self.root)

    @property
    def sees_silence(self) -> bool:
        nodes = self.root.walk()
        return any(node.operator in MODALITIES[2:] or (node.operator, node.operands) == ("multi", ()) for node in nodes)

    def names(self, action: str) -> bool:
        return any(node.operator in ("action", "label") and node.name == action for node in self.root.walk())

    def over(self, actions: Sequence[str]) -> Formula:
        translation = _Translation(Formula(), actions, self.specification, [self.root])
        with deep():
            return translation.finished(translation.decided(translation.state(self.root, {}, {}, 0), self.root))


@dataclass(frozen=True)
class WithRegularModalities(Property):
    """A flat formula in which the modalities at some nodes are still to be filled in."""

    formula: Formula
    regular: Mapping[int, Node] = field(default_factory=dict)
    specification: Specification = field(default_factory=Specification)

    @property
    def counts_steps(self) -> bool:
        return self.formula.counts_steps or self.needs_all_labels

    @property
    def ignores_stuttering(self) -> bool:
        def skips(path: Node) -> bool:
            body = replace(path, operator="true", operands=())
            return is_stutter_invariant(replace(path, operator=MODALITIES[0], operands=(path, body)))

        strong = (node for node, op in enumerate(self.formula.ops) if op in (Op.DIAMOND, Op.BOX, Op.UNTIL, Op.LOOPS))
        with deep():
            return all(node in self.regular and skips(self.regular[node]) for node in strong)

    @property
    def needs_all_labels(self) -> bool:
        return _has_data(self.regular.values())

    @property
    def sees_silence(self) -> bool:
        return self.formula.sees_silence or any(Written(root).sees_silence for root in self.regular.values())

    def names(self, action: str) -> bool:
        return self.formula.names(action) or any(Written(root).names(action) for root in self.regular.values())

    def over(self, actions: Sequence[str]) -> Formula:
        formula = self.formula.copy()
        translation = _Translation(formula, actions, self.specification, list(self.regular.values()))
        with deep():
            for node, regular in self.regular.items():
                if regular.name == "true" and "true" not in actions:
                    regular = replace(regular, operator="true")
                whole = translation.decided(
                    translation.path(regular, formula.ops[node], formula.lefts[node], {}), regular
                )
                formula.ops[node], formula.lefts[node], formula.rights[node] = Op.AND, whole, translation.true
        return translation.finished(self.formula.root)


def _has_data(roots: Iterable[Node]) -> bool:
    return any(node.operator in (*QUANTIFIERS, "apply") for root in roots for node in root.walk())


class _Translation:
    """`truths` has the nodes that hold in every state or in none. They decide a junction whose other part is open."""

    def __init__(
        self, formula: Formula, actions: Sequence[str], specification: Specification, roots: Sequence[Node]
    ) -> None:
        self.formula, self.data = formula, Data(Labels(actions), specification, roots)
        self._families: dict[tuple[object, ...], Family] = {}
        self._instances = Instances(formula, self._body)
        self.true, self.false = formula.add(Op.TRUE), formula.add(Op.FALSE)
        self.truths = {self.true: True, self.false: False}
        self._made: dict[tuple[object, ...], int | Open] = {}
        self.knows_all_labels = _has_data(roots)
        self._kinds: dict[int, int] = {}

    def decided(self, answer: int | Open, root: Node) -> int:
        if isinstance(answer, int):
            return answer
        if self._instances.errors:  # The part that has no value may be the one that bounds the quantifier.
            raise next(iter(self._instances.errors.values()))
        at = next((node.at for node in root.walk() if node.sort not in ("", "Bool")), root.at)
        problem = "this formula tells infinitely many values apart, which is not supported"
        raise InputError(f"{problem}; bound its quantifiers, as in 'forall n:Nat. val(n < 10) => ...'", at)

    def finished(self, root: int) -> Formula:
        self.formula.root, self.formula.unfold = root, self._unfold
        self.formula.mentions |= self.data.idle
        self.formula.assumptions = tuple(self.data.assumptions)
        return self.formula

    def state(self, node: Node, values: Values, variables: _Variables, depth: int) -> int | Open:
        key = (node, *map(values.get, node.names), *(variables[name] for name, _ in node.recursion))
        if key not in self._made:
            try:
                self._made[key] = self._state(node, values, variables, depth)
            except Undefined as error:
                if not values:
                    raise
                # The variables may have values here that no play of the game needs.
                self._made[key] = self._instances.undefined(error)
        return self._made[key]

    def path(self, node: Node, op: int, then: int | Open, values: Values) -> int | Open:
        """A modality with a regular formula, before `then`."""
        universal = bool(op % 2)
        match node.operator:
            case "then":
                return self.path(node.operands[0], op, self.path(node.operands[1], op, then, values), values)
            case "choice":
                return self._junction((self.path(way, op, then, values) for way in node.operands), universal)
            case "repeat*" | "repeat+":
                if isinstance(then, int) and self.truths.get(then) is universal:
                    return then  # It is what the fixed point comes to, however many rounds are taken.
                loop = self.formula.add(Op.MIN + universal, self.true)
                once = self.path(node.operands[0], op, loop, values)
                body = self._junction([then, once], universal)
                if isinstance(body, Open):
                    return body
                self.formula.lefts[loop], self.formula.variables[loop] = body, FixedPoint("", node.at, inf)
                if body in self.truths:
                    self.truths[loop] = self.truths[body]
                return loop if node.operator == "repeat*" else once
        mask = self.data.mask(node, values)
        never = mask == 0 and self.knows_all_labels
        if never:
            then = self.false if universal else self.true
        elif isinstance(then, Open) or isinstance(mask, Open):
            is_settled = isinstance(then, int) and self.truths.get(then) is universal
            return then if is_settled else open_in([mask, then]) or then
        assert isinstance(mask, int)
        made = self.formula.add(op, then, kind=self._kind(mask))
        if never or self.truths.get(then) is universal:
            self.truths[made] = universal
        if not universal and (shown := self.data.shown(node, values)):
            self.formula.wanted[made] = shown
        return made

    def _state(self, node: Node, values: Values, variables: _Variables, depth: int) -> int | Open:
        formula, operator = self.formula, node.operator

        def part(operand: Node, values: Values = values) -> int | Open:
            return self.state(operand, values, variables, depth)

        if operator in ("true", "false", "val"):
            truth = self.data.value(node, values)
            return truth if isinstance(truth, Open) else self.true if truth == TRUE else self.false
        if operator == "variable":
            meant = variables[node.name]
            return meant if isinstance(meant, int) else self._instance(meant, node.operands, values)
        if node.parameters:
            around = {
                name: values[name] for name in node.operands[0].names if name in values and name not in node.binds
            }
            key = (node, *around.values(), *(variables[name] for name, _ in node.recursion))
            family = self._families.setdefault(key, Family(node, around, variables, depth))
            return open_in(around.values()) or self._instance(family, node.operands[1:], values)
        if operator in ("&&", "||"):
            return self._junction(map(part, node.operands), operator == "&&")
        if operator in QUANTIFIERS:
            return self._junction(self.data.instances(node, values, part), operator == "forall")
        if operator in MODALITIES:
            regular, op = node.operands[0], _OPS[operator]
            masks = {step: self.data.mask(step, values) for step in _unavoidable(regular)} if values else {}
            if 0 in masks.values():
                # No such path exists, so what follows it does not matter.
                blocked = self.path(regular, op, self.false if op % 2 else self.true, values)
                return (self.true if op % 2 else self.false) if isinstance(blocked, Open) else blocked
            # Labels settle an action's arguments after few splits, and until then what follows is work for nothing.
            doubt = open_in(mask for step, mask in masks.items() if step.operator == "multi")
            return doubt or self.path(regular, op, part(node.operands[1]), values)
        if operator in FIXED_POINTS:
            made = formula.add(Op.MIN + (operator == "nu"), self.true)
            body = self.state(node.operands[0], values, {**variables, node.name: made}, depth + 1)
            if isinstance(body, Open):
                return body
            formula.lefts[made], formula.variables[made] = body, FixedPoint(node.name, node.at, depth)
            if body in self.truths:
                self.truths[made] = self.truths[body]
            return made
        if isinstance(inner := part(node.operands[0]), Open):
            return inner
        made = formula.add(Op.NOT, inner)
        if inner in self.truths:
            self.truths[made] = not self.truths[inner]
        return made

    def _instance(self, family: Family, arguments: Sequence[Node], values: Values) -> int | Open:
        found = self.data.arguments(family.binder, arguments, values)
        return open_in(found) or self._instances.of(family, found)

    def _body(self, family: Family, arguments: tuple[Value, ...]) -> int:
        binder = family.binder
        values = {**family.values, **dict(zip(binder.binds, arguments, strict=True))}
        variables = {**family.variables, binder.name: family}
        return self.decided(self.state(binder.operands[0], values, variables, family.depth + 1), binder)

    def _unfold(self, reached: Sequence[int], may_grow: bool) -> None:
        root = self.formula.root
        with deep():
            self._instances.unfold(reached, may_grow=may_grow)
        self.finished(root)

    def _junction(self, answers: Iterable[int | Open], universal: bool) -> int | Open:
        parts: dict[int, None] = {}
        doubts, neutral = [], None
        for answer in answers:
            if isinstance(answer, Open):
                doubts.append(answer)
            elif answer not in self.truths:
                parts[answer] = None
            elif self.truths[answer] is not universal:
                return answer
            elif neutral is None:
                neutral = answer
        if doubt := open_in(doubts):
            return doubt
        level = list(parts) or [self.true if neutral is None else neutral]
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            level = [self.formula.add(Op.OR + universal, *pair) for pair in pairs] + level[len(level) & ~1 :]
        return level[0]

    def _kind(self, mask: int) -> int:
        if mask not in self._kinds:
            labels = self.data.labels
            chosen = None if mask == labels.everything else frozenset(labels.actions[bit] for bit in bits(mask))
            self._kinds[mask] = self.formula.modality(chosen)
        return self._kinds[mask]


def _unavoidable(regular: Node) -> Iterator[Node]:
    """The formulas of actions that every path of it passes."""
    if regular.operator in ("then", "repeat+"):
        for operand in regular.operands:
            yield from _unavoidable(operand)
    elif regular.operator not in ("choice", "repeat*"):
        yield regular
