"""The steps of assignments and tests (WS-BPEL 2.0, section 8), with the standard faults that they raise."""

from collections.abc import Container, Iterator, Sequence

from verify.model.approximation import Gap, Promise
from verify.model.notes import Notes
from verify.model.source import Span
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.counters import Counters
from verify.notations.bpel.semantics.dispatch import Cascades
from verify.notations.bpel.semantics.evaluation import value
from verify.notations.bpel.semantics.facts import Facts
from verify.notations.bpel.semantics.fitness import Fit, Fitness, is_never_fit
from verify.notations.bpel.semantics.flows import Flows
from verify.notations.bpel.semantics.functions import NO_COUNT, NO_DEADLINE, NO_DURATION, NO_TEXT, NOT_ONE
from verify.notations.bpel.semantics.initialisation import is_unset, reads, unset_part
from verify.notations.bpel.semantics.logic import Truth, all_of, joined, negation
from verify.notations.bpel.semantics.races import racing
from verify.notations.bpel.semantics.steps import Partners, Step
from verify.notations.bpel.semantics.store import Content, Datum, Store
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import Waiting
from verify.notations.bpel.semantics.times import time_flaws
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import is_text, selects_nodes, steady_part
from verify.notations.bpel.syntax.xpath import (
    Call,
    Markup,
    Place,
    Tree,
    Variable,
    is_outside,
    places,
    show,
)

MOST_OPEN = 32
"""How many undecided conditions of an `if` one step tests. Each guard negates those before it."""

_NOT_EMPTY = "What is copied from outside into these text nodes is not empty, which would remove them"
_WELL_FORMED = "What comes from outside makes these counts and times well formed"
_ERASING = "the text that is copied here may be empty, which would remove its node"
_UNFIT = {
    NO_COUNT: "negative, or no whole number",
    NO_DURATION: "no duration",
    NO_DEADLINE: "no date",
    NO_TEXT: "empty",
}


class Basics:
    """Assignments and tests. `abstractions` collects what is assumed of the world outside the files."""

    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners) -> None:
        self.symbols, self.partners = symbols, partners
        self.questions = symbols.questions[workflow.name]
        self.facts = Facts(workflow, _exported(workflow, partners), partners.awaited, partners.misfits, partners.needed)
        self.racing, self.counters = racing(self.facts), Counters(self.facts)
        self.abstractions = Notes()
        self.flows = partners.flows or Flows([workflow])
        self.fitness = Fitness(self.flows)
        self.watched: Container[w.Activity] = ()
        """The activities whose beginning an observer must see."""
        self.cascades = Cascades(lambda a: not (a in self.racing or a in self.watched or self.facts.outgoing.get(a)))

    def assign(self, node: w.Assign, store: Store) -> Iterator[Step]:
        """An assign that faults changes nothing."""
        if node.risks:
            yield from _risking(node)
            return
        step = Step(node, None, node not in self.racing, True)
        fault = None
        doubts: dict[str, Gap | None] = {}
        erasing: list[Truth] = []
        for copy in node.copies:
            if fault or not (
                copy.target.variable.bit & self.facts.tracked or node in self.facts.reads or _is_misfit(copy)
            ):
                continue
            now = step.applied_to(store)
            fault = self.unset(node, now, None if copy.optional else copy.source) or self._unselected(
                node, copy, now, doubts
            )
            if not fault:
                erasing.append(self._erases(copy, now))
                self.copy(step, node, copy, store)
        if fault := fault or self.unset(node, step.applied_to(store), *map(Place, node.validates)):
            yield fault
            return
        if sources := [source for source in self.partners.misfits.get(node, ()) if self._may_miss(source, store)]:
            counts = tuple(Call(NOT_ONE, (source,)) for source in sources)
            misses = self.symbols.test(Call("or", counts), store, node.at, self.questions, self.facts.unsteady)
            if misses is not False:
                why = f"{' or '.join(map(show, sources))} selects no node, or several"
                yield Step(node, None, begins=True, guard=all_of([misses]), branch=-1).raising("selectionFailure", why)
                if misses is True:
                    return
                step.guard, step.note = all_of([negation(misses)]), "each copy selects one node"
                step.inert = False
        doubts |= {"invalidVariables": None} if node.validates else {}
        if (erases := joined("or", erasing)) is not False:
            yield Step(node, None, begins=True, guard=all_of([erases]), branch=-2, cut=Gap(_ERASING, node.at))
            step.guard, step.inert = all_of([step.guard, negation(erases)]), False
        possible = [(name, gap) for name, gap in doubts.items() if self.facts.is_caught(node, name)]
        step.inert &= not possible
        yield from self.timed(step, store) if node.time else [step]
        for branch, (name, gap) in enumerate(possible, 1):
            yield Step(node, None, begins=True, branch=branch, added=gap).raising(name)

    def _may_miss(self, source: Place, store: Store) -> bool:
        """What is copied from outside is assumed to be one node."""
        content = store.get(source.variable, ())
        outer = s.around(content, source.path)[0]
        is_outside = isinstance(outer, Datum) and outer.message not in self.questions.partnered
        return not (is_outside or s.is_written(content, source.path))

    def copy(self, step: Step, node: w.Activity, copy: w.Copy, store: Store) -> None:
        """Add one copy to those that the step has made."""
        source, target = copy.source, copy.target
        if not target.variable.bit & self.facts.data:
            self.write(step, step.applied_to(store), target, s.LOST)
            return
        if is_free := source is None or _is_answer(source):
            site = f"line {copy.at.line}:{copy.at.column}" + "".join(target.path) * isinstance(node, w.ForEach)
            site += f" ${target.variable.name}" * copy.guessed
            step.sites += (site,)
        now = step.applied_to(store)
        new: Content
        if is_free:
            new = (((), Datum("", (), site, latest=False)),)
        elif isinstance(source, Place):
            content = now.get(source.variable, ())
            if copy.optional and s.selection(content, source.path) == ():
                return
            # Whether a copy takes place at all may depend on the message.
            new = (
                s.LOST
                if copy.optional and selects_nodes(source.path) and not _is_there(source, now)
                else s.extract(content, source.path)
            )
        else:
            known = value(source, now)
            if isinstance(source, Call):
                step.data += _data_in(source, now) if known is None else ()
                known = self.counters.kept(node, copy, known)
            new = (((), known),)
        self.write(step, now, target, new)

    def write(self, step: Step, store: Store, place: Place, new: Content) -> None:
        variable, path = place
        if not variable.bit & self.facts.data:
            path, new = tuple(part for part in path[:1] if part.startswith(".")), s.LOST
        elif (steady := steady_part(path)) != path:
            path, new = steady, s.LOST
        if variable.bit & self.facts.tracked:
            step.writes[variable] = self.steady(variable, s.written(store.get(variable, ()), path, new))

    def steady(self, variable: Variable, content: Content) -> Content:
        """Data from outside is followed only in variables that have one value at a time."""
        return s.changed(content, lambda _: None) if variable.bit & self.facts.unsteady else content

    def unset(self, node: w.Activity, store: Store, *trees: Tree | None) -> Step | None:
        """The step that raises the fault, if one of these reads a variable that nothing has written."""
        if doubtful := self.facts.doubtful.get(node):
            for place in (place for tree in trees for place in reads(tree)):
                if place in doubtful and is_unset(place, store):
                    name = show(unset_part(place, store))
                    return Step(node, None, begins=True).raising("uninitializedVariable", f"{name} has no value yet")
        return None

    def tests(
        self, node: w.Activity, conditions: Sequence[w.Condition], store: Store, start: int = 0
    ) -> Iterator[Step]:
        """A step for each condition that can be the first to hold, and a last one if none need hold.

        The last one has a term if conditions remain to be tested, and a fault if one cannot be evaluated.
        """
        if isinstance(node, w.If) and (branch := self.cascades.branch(node, store, start)) is not None:
            yield Step(node, None, at=conditions[branch].at if branch < len(conditions) else None, branch=branch)
            return
        failed: list[Truth] = []
        data: tuple[Datum, ...] = ()
        is_open = False
        for branch in range(start, len(conditions)):
            tree, at, name = conditions[branch]
            if len(failed) >= MOST_OPEN and isinstance(node, w.If):
                yield Step(
                    node, Waiting(node, branch), note="none so far", guard=all_of(failed), branch=branch, data=data
                )
                return
            if tree is None:
                is_open = True
                yield Step(node, None, at=at, note="an open condition", guard=all_of(failed), branch=branch)
                continue
            for reached, fault in self._unset_operands(node, tree, store, at):
                fault.at, fault.guard, fault.branch = at, all_of([*failed, reached]), branch
                yield fault
                if reached is True:
                    return
                failed, is_open = [*failed, negation(reached)], True
            holds = self.symbols.test(tree, store, at, self.questions, self.facts.unsteady)
            if holds is False:
                continue
            if holds is not True:
                holds, is_open, data = self.symbols.named(name, holds, at), True, data + _data_in(tree, store)
            step = Step(node, None, at=at, branch=branch, condition=tree, data=data)
            if is_open:
                step.guard, step.note = all_of([*failed, holds]), show(tree)
            yield step
            if holds is True:
                return
            failed.append(negation(holds))
        step = Step(node, None, branch=len(conditions), data=data)
        if is_open:
            step.guard = all_of(failed)
            only = conditions[0].tree if len(conditions) == 1 else None
            step.note = f"not({show(only)})" if only else "none of the conditions holds"
        yield step

    def _unset_operands(self, node: w.Activity, tree: Tree, store: Store, at: Span) -> Iterator[tuple[Truth, Step]]:
        """Each fault of a condition, after the truth under which `and` and `or` get as far as its operand."""
        if not (fault := self.unset(node, store, tree)):
            return
        if not (isinstance(tree, Call) and tree.function in ("and", "or", "not", "boolean")):
            yield True, fault
            return
        reached: Truth = True
        for position, operand in enumerate(tree.operands, 1):
            for within, fault in self._unset_operands(node, operand, store, at):
                yield joined("and", [reached, within]), fault
                if within is True:
                    return
            if not self.unset(node, store, *tree.operands[position:]):
                return
            holds = self.symbols.test(operand, store, at, self.questions, self.facts.unsteady)
            if (reached := joined("and", [reached, holds if tree.function == "and" else negation(holds)])) is False:
                return

    def timed(self, step: Step, store: Store) -> Iterator[Step]:
        """The step of an activity that evaluates times, and the fault that it may raise instead."""
        flaws = [] if self.facts.workflow.is_sketch else time_flaws(step.activity)
        if fault := self.unset(step.activity, store, *(flaw.operands[0] for flaw in flaws)):
            yield fault
        else:
            yield from self.unless(flaws, step, store)

    def unless(self, flaws: Sequence[Call], step: Step, store: Store) -> Iterator[Step]:
        """The step where no value has its flaw, and the fault where one has."""
        node = step.activity
        truths = {flaw: self._has(flaw, store, node.at) for flaw in flaws}
        if assumed := [flaw.operands[0] for flaw in flaws if self._is_assumed(flaw, store)]:
            if isinstance(node, w.Assign | w.ForEach) and self.facts.is_caught(node, "invalidExpressionValue"):
                step.inert = False
                yield Step(node, None, begins=True, branch=-2).raising("invalidExpressionValue")
            else:
                self.abstractions.add(_WELL_FORMED, ", ".join(map(show, assumed)), node.at)
        if not (found := {flaw: truth for flaw, truth in truths.items() if truth is not False}):
            yield step
            return
        is_flawed = joined("or", list(found.values()))
        why = " or ".join(map(_described, found))
        yield Step(node, None, begins=True, guard=all_of([is_flawed]), branch=-1).raising("invalidExpressionValue", why)
        if is_flawed is not True:
            step.guard, step.inert = all_of([negation(is_flawed)]), False
            yield step

    def _has(self, flaw: Call, store: Store, at: Span) -> Truth:
        """What comes from outside is fit. Where no guard can tell, all that can flow into the value must be."""
        if isinstance(known := value(flaw, store), bool):
            return known
        if not is_never_fit(flaw, store):
            if (truth := self.questions.truth(known)) is not None:
                return truth
            if self.fitness.of(flaw.function, flaw.operands[0]) is not Fit.DOUBTFUL:
                return False
        guard = self.symbols.opaque(flaw, at, volatile=True, text=_described(flaw))
        self.symbols.doubt(guard, f"it is not known whether {_described(flaw)}")
        return guard

    def _is_assumed(self, flaw: Call, store: Store) -> bool:
        """Whether the world outside the files can give the value this flaw."""
        if isinstance(known := value(flaw, store), bool):
            return False
        is_outside = any(datum.message not in self.questions.partnered for datum in s.data_in(known))
        return is_outside or self.fitness.of(flaw.function, flaw.operands[0]) is Fit.ASSUMED

    def _erases(self, copy: w.Copy, store: Store) -> Truth:
        """Whether it empties a text node with a value that is not known. The store follows one that is."""
        if not (copy.source and is_text(copy.target.path) and copy.target.variable.bit & self.facts.data):
            return False
        if isinstance(value(flaw := Call(NO_TEXT, (copy.source,)), store), bool) or isinstance(copy.source, Markup):
            return False
        if self._is_assumed(flaw, store):
            self.abstractions.add(_NOT_EMPTY, show(copy.target), copy.at)
        return self._has(flaw, store, copy.at)

    def _unselected(self, node: w.Assign, copy: w.Copy, store: Store, doubts: dict[str, Gap | None]) -> Step | None:
        """Each end of a copy must select one node. Adds to `doubts` if that depends on a message."""
        if self.facts.workflow.is_sketch:
            return None
        if _is_misfit(copy):
            why = "the two variables have different message types"
            return Step(node, None, begins=True, at=copy.at).raising("mismatchedAssignmentFailure", why)
        for end in (copy.source, copy.target):
            if not (isinstance(end, Place) and selects_nodes(end.path) and end.variable.bit & self.facts.data):
                continue
            content = store.get(end.variable, ())
            found, outer = s.selection(content, end.path), s.around(content, end.path)[0]
            if copy.optional and end is copy.source and not found:
                return None
            if found is not None and len(found) != 1:
                why = f"{show(end)} selects {len(found) or 'no'} nodes"
                return Step(node, None, begins=True, at=copy.at).raising("selectionFailure", why)
            if found is None and not _is_there(end, store) and (end is copy.source or outer):
                gap = Gap(f"what {show(end)} selects is not known", copy.at)
                doubts["selectionFailure"] = None if isinstance(outer, Datum) else doubts.get("selectionFailure", gap)
        return None


def _described(flaw: Call) -> str:
    return f"{show(flaw.operands[0])} is {_UNFIT[flaw.function]}"


def _risking(node: w.Assign) -> Iterator[Step]:
    """Whether the fault is raised is left to the replay."""
    reasons = "; and ".join(f"{risk.reason}, which would raise {risk.fault}" for risk in node.risks)
    gap = Gap(reasons, node.at, promise=Promise.ONE_OF)
    yield Step(node, None, begins=True, added=gap)
    for branch, risk in enumerate(node.risks, 1):
        yield Step(node, None, begins=True, branch=branch, added=gap).raising(risk.fault, risk.reason)


def _exported(workflow: w.Workflow, partners: Partners) -> list[w.Send]:
    """The messages whose content counts. Of one that is only passed on there is nothing to tell, but to a rival."""
    activities = list(w.walk(workflow.root))
    made = {copy.target.variable for a in activities if isinstance(a, w.Assign) for copy in a.copies}
    return [
        send
        for send in activities
        if isinstance(send, w.Send)
        if partners.compared
        or send in partners.readers
        or send in partners.keys
        or (partners.tells and any(place.variable in made for _, place in send.parts))
    ]


def _is_there(place: Place, store: Store) -> bool:
    """Whether it is known to select one node."""
    content, declaration = store.get(place.variable, ()), place.variable.declaration
    shape = declaration and declaration.shape(place.path)
    is_required = shape and shape.least == shape.most == 1 and isinstance(s.around(content, place.path)[0], Datum)
    return bool(is_required or s.selection(content, place.path)) or any(where == place.path for where, _ in content)


def _is_misfit(copy: w.Copy) -> bool:
    """Whether it copies a whole message into a variable of another message type, as the WSDL defines both."""
    if not isinstance(copy.source, Place) or copy.source.path or copy.target.path or copy.optional:
        return False
    one, other = copy.source.variable.declaration, copy.target.variable.declaration
    return bool(one and other and one.name != other.name and None not in (one.parts, other.parts))


def _is_answer(source: Tree) -> bool:
    """Whether it is just what the clock or foreign code gives, perhaps converted."""
    if isinstance(source, Call) and source.function in ("string", "number") and len(source.operands) == 1:
        return _is_answer(source.operands[0])
    return is_outside(source)


def _data_in(tree: Tree, store: Store) -> tuple[Datum, ...]:
    return tuple(datum for place in places(tree) for datum in s.data_in(s.read(store, place)) if datum.message)
