"""Do unbounded queues allow just the conversations of rendezvous, and let the same ones finish?

The question is undecidable, and agreement at bound 1 does not settle it (Finkel and Lozes, 2017). So this tries
the sufficient conditions, and then looks for a difference within the bound.
"""

from dataclasses import replace

from verify.checks.interaction.sufficient import unmet
from verify.model.automaton import System
from verify.model.verdict import Outcome, Section, Verdict
from verify.semantics.behaviours import behaviours


def check(system: System, bound: int, max_states: int) -> Verdict:
    reasons = unmet(system, max_states)
    if not reasons:
        summary = (
            "the system is synchronizable: each message that can be sent can be received, "
            "and no party has to choose between sending and receiving."
        )
        rendezvous = next(behaviours(replace(system, queues="none"), 1, max_states))
        caveats = rendezvous.idle(rendezvous.product(tree=True).explore(max_states))
        return Verdict(Outcome.HOLDS, summary, caveats=tuple(caveats), fields={"method": "conditions"})
    from verify.checks.interaction.conversations import compare

    verdict = compare(system, bound, max_states)
    return replace(verdict, details=(Section("The sufficient conditions do not hold", reasons),))
