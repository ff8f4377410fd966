"""Soundness of a system of parties. A party is in one state at a time, so it is safe and completes properly."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from verify.checks import gate
from verify.checks.interaction import termination
from verify.checks.interaction.questions import Check, Problem, by_search, terminates_system
from verify.checks.interaction.runs import failure, run_to, undecided
from verify.checks.soundness import markings
from verify.checks.soundness.properties import COMPLETES, DELIVERED, LIVE, PROPER, SAFE, holding, overall
from verify.model.automaton import System
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.token_game import Fault, TokenGame


def check(
    system: System,
    activities: Sequence[Remark],
    games: Sequence[TokenGame],
    wanted: Collection[str],
    settings: Settings,
) -> Verdict:
    """`activities` name those of the files that would have a transition if their own party could reach them.

    The tokens of `games` are hidden in some of the parties. With any partner they are as safe as they are alone.
    """

    def searched(question: Check) -> Verdict:
        return by_search(Problem(system, settings, question))

    verdicts = {SAFE: holding(SAFE), PROPER: holding(PROPER), DELIVERED: holding(DELIVERED)}
    verdicts[COMPLETES] = finishing = terminates_system(system, settings)
    if system.queues != "none" and finishing.outcome is not Outcome.HOLDS:
        verdicts |= {COMPLETES: searched(_completes), DELIVERED: searched(_delivers)}
    if LIVE in wanted:
        verdicts[LIVE] = searched(partial(_is_live, _missing(system, activities)))
    for game in games:
        alone = markings.check(game, (SAFE, PROPER, LIVE), settings).fields["properties"]
        doubt = Verdict(Outcome.UNKNOWN, f"this is not proved of {game.name} alone; check its file by itself.")
        verdicts |= {
            own: doubt
            for own in verdicts
            if verdicts[own].outcome is Outcome.HOLDS and alone.get(own, "holds") != "holds"
        }
    name = system.parties[0].name if len(system.parties) == 1 else "the system"
    plain = {own: holding(own) if v.outcome is Outcome.HOLDS else v for own, v in verdicts.items() if own in wanted}
    return overall(name, plain, "").assuming(*finishing.assumptions)


def _missing(system: System, activities: Sequence[Remark]) -> list[Remark]:
    places = {step.at for party in system.parties for step in party.transitions} if activities else set()
    places.update(*(party.passed for party in system.parties))
    return [activity for activity in activities if places.isdisjoint(activity.places)]


def _regardless_of_mail(behaviour: Behaviour) -> Behaviour:
    view = copy(behaviour)
    view.counts_mail = False
    return view


def _completes(behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
    return replace(termination.check(_regardless_of_mail(behaviour), max_states, reduce=False), details=())


def _delivers(behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
    product, view = behaviour.product(tree=True), _regardless_of_mail(behaviour)
    for states in product.slices(max_states):
        still = (np.flatnonzero(product.stuck(states) & ~product.blocked(states)) + states.start).astype(np.int32)
        if len(lost := still[view.is_final(product, still) & ~behaviour.is_quiet(product, still)]):
            evidence = behaviour.evidence(product, *run_to(behaviour, product.lts(), int(lost[0])), stuck=True)
            summary = f"{behaviour.name} can finish with a message that nobody takes."
            return failure(summary, Fault.LOST, evidence, *evidence.standing)
    return undecided(behaviour, product, max_states, "no message was found to be lost") or holding(DELIVERED)


def _is_live(missing: Sequence[Remark], behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
    product = behaviour.product(tree=True).explore_to(max_states)
    if not (dead := (*missing, *behaviour.idle(product))):
        gaps = [*behaviour.added(product), *([] if behaviour.exact else [behaviour.coarseness])]
        return gate.proved(holding(LIVE), "each activity seems to run", gaps)
    return undecided(behaviour, product, max_states, "some activities were not seen to run") or Verdict(
        Outcome.FAILS, f"{behaviour.name} has an activity that never runs.", Witness(Fault.DEAD, findings=dead)
    )
