"""Ever finer abstractions of a system with guards, until one is exact or the time is up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic

from verify.data.predicates import Predicates
from verify.data.solver import MOST_QUESTIONS, too_many_comparisons
from verify.model.automaton import Party
from verify.model.errors import LimitReached
from verify.model.guards import Expression, Field, Local, Operation, parts
from verify.model.tuning import tuning
from verify.semantics.communication.wiring import Wiring
from verify.semantics.symbolic.abstraction import Abstraction, Deferring
from verify.semantics.symbolic.control import Control
from verify.semantics.symbolic.effects import Effects
from verify.semantics.symbolic.guarded import Guarded
from verify.semantics.symbolic.relevance import OutOfTime, OverBudget, Relevance
from verify.semantics.symbolic.sketch import Sketch

SECONDS = 10
"""How long an abstraction of guards on cycles is made finer."""
MOST_EAGER = 20_000
MOST_TANGLED = 24
_SPARE_CONFIGURATIONS = 250


def refinements(
    wiring: Wiring,
    max_states: int,
    *,
    opaque: Mapping[str, bool] | None = None,
    telling: bool = False,
    linear: bool = False,
    sketching: bool = False,
) -> Iterator[Guarded]:
    """With `sketching`, a `Sketch` comes before the views that would be large."""
    parties = wiring.system.parties
    if (is_overloaded := any(map(_is_overloaded, parties))) and not sketching:
        raise too_many_comparisons()
    control = Control(wiring, Effects(wiring, Predicates(), telling=telling), max_states)
    views, limit = partial(_views, control, max_states, opaque, linear=linear), None
    if sketching:
        if is_overloaded:
            limit = too_many_comparisons()
        elif not any(map(_is_tangled, parties)):
            try:
                yield from views(tuning().data_budget * (len(control.steps) + _SPARE_CONFIGURATIONS))
                return
            except OverBudget:
                pass
            except LimitReached as met:
                limit = met
        with suppress(LimitReached):
            yield Guarded(Abstraction(Sketch(control, max_states), 0, Deferring.NOTHING, {}))
    if limit:
        raise limit
    yield from views(inf)


def _views(
    control: Control, max_states: int, opaque: Mapping[str, bool] | None, budget: float, *, linear: bool
) -> Iterator[Guarded]:
    # A question about runs is often settled without knowing early how many values compare with each other.
    relevance = Relevance(control, max_states, hasty=linear)
    relevance.budget = budget
    relevance.masks(tuning().depths[0])
    if relevance.has_skipped:
        yield Guarded(Abstraction(relevance, tuning().depths[0], Deferring.EVERYTHING, {}))
        relevance = Relevance(control, max_states)
        relevance.budget = budget
    relevance.hasty = False
    deferring = Deferring.EVERYTHING if linear else Deferring.CONDITIONS if opaque is None else Deferring.NOTHING
    with suppress(OutOfTime):
        for depth in tuning().depths if control.cyclic else (tuning().depths[1], inf):
            abstraction = Abstraction(relevance, depth, deferring, opaque or {})
            yield Guarded(abstraction)
            if abstraction.exact:
                break
            if control.cyclic:
                relevance.deadline = min(relevance.deadline, monotonic() + SECONDS)
        # Against an approximation, a value that is picked early is the system's choice, and one picked late is not.
        if linear and abstraction.exact and control.wiring.has_added_steps:
            relevance.max_states, relevance.budget = min(max_states, MOST_EAGER), inf
            with suppress(LimitReached):
                yield Guarded(Abstraction(relevance, depth, Deferring.NOTHING, {}))


def _is_tangled(party: Party) -> bool:
    """Whether the guards of some state compare many values with each other, and may hold in any combination."""
    relations: defaultdict[str, set[Expression]] = defaultdict(set)
    for t in party.guarded:
        for part in parts(t.guard, party.vocabulary) if t.guard else ():
            is_comparison = isinstance(part, Operation) and part.operator[0] in "<>=!"
            if is_comparison and sum(isinstance(leaf, Field | Local) for leaf in parts(part)) > 1:
                relations[t.source].add(part)
    return any(len(own) > MOST_TANGLED for own in relations.values())


def _is_overloaded(party: Party) -> bool:
    """Whether one instance of a field must bear too many comparisons. Z3 would take long just to read them."""
    comparisons: defaultdict[Field, set[Expression]] = defaultdict(set)
    for t in party.guarded:
        for part in parts(t.guard, party.vocabulary) if t.guard else ():
            for field in part.operands if isinstance(part, Operation) and part.operator[0] in "<>=!" else ():
                if isinstance(field, Field) and not (t.action and t.action.message == field.message):
                    comparisons[field].add(part)
    instances = Counter(t.action.message for t in party.transitions if t.action)
    # Z3 takes `x < 1` and `x >= 1` for one comparison.
    return any(len(own) > 2 * MOST_QUESTIONS * max(instances[f.message], 1) for f, own in comparisons.items())
