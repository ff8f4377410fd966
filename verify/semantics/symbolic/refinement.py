"""Ever finer abstractions of a system with guards, until one is exact or the time is up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import inf
from time import monotonic

from verify.data.predicates import Predicates
from verify.data.solver import MOST_QUESTIONS, too_many_comparisons
from verify.model.automaton import Party
from verify.model.errors import LimitReached
from verify.model.guards import Expression, Field, Operation, parts
from verify.model.tuning import tuning
from verify.semantics.communication.wiring import Wiring
from verify.semantics.symbolic.abstraction import Abstraction, Deferring
from verify.semantics.symbolic.control import Control
from verify.semantics.symbolic.effects import Effects
from verify.semantics.symbolic.guarded import Guarded
from verify.semantics.symbolic.relevance import OutOfTime, Relevance

SECONDS = 10
"""How long an abstraction of guards on cycles is made finer."""
MOST_EAGER = 20_000


def refinements(
    wiring: Wiring,
    max_states: int,
    *,
    opaque: Mapping[str, bool] | None = None,
    telling: bool = False,
    linear: bool = False,
) -> Iterator[Guarded]:
    if any(map(_is_overloaded, wiring.system.parties)):
        raise too_many_comparisons()
    control = Control(wiring, Effects(wiring, Predicates(), telling=telling), max_states)
    # A question about runs is often settled without knowing early how many values compare with each other.
    relevance = Relevance(control, max_states, hasty=linear)
    relevance.masks(tuning().depths[0])
    if relevance.has_skipped:
        yield Guarded(Abstraction(relevance, tuning().depths[0], Deferring.EVERYTHING, {}))
        relevance = Relevance(control, max_states)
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
        if linear and abstraction.exact and wiring.has_added_steps:
            relevance.max_states = min(max_states, MOST_EAGER)
            with suppress(LimitReached):
                yield Guarded(Abstraction(relevance, depth, Deferring.NOTHING, {}))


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
