"""`verify.deadlock`, `verify.terminates`, `verify.ltl` and `verify.sync`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Protocol, Unpack

from verify.api.models import Given, Model, load
from verify.api.options import Options, Settings
from verify.api.parties import described, system_of
from verify.api.relevance import require_relevant
from verify.api.result import question
from verify.api.spaces import PROCESS_FORMATS, composed, exploration, observed
from verify.model.automaton import System
from verify.model.errors import InputError, LimitReached
from verify.model.lts import LTS, TAU
from verify.model.verdict import Outcome, Verdict
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.communication.behaviours import behaviours, refining
from verify.semantics.product import Network


class Check(Protocol):
    def __call__(self, behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict: ...


_CARRIED_OVER = (
    "The queues outgrow the search. But the system is synchronous compatible and autonomous, so the answer "
    "under rendezvous is also the answer for queues of any length."
)


@question
def deadlock(*system: Given, **options: Unpack[Options]) -> Verdict:
    """Is every reachable configuration final, or able to take a step?"""
    from verify.checks.interaction.deadlock import check

    models, settings = [load(model) for model in system], replace(Settings.of(options), observed=frozenset())
    if models and models[0].format == "bpel":
        from verify.api.workflows import never_blocks, unblocked

        if never_blocks(models, settings):
            require_relevant(settings, models)
            return _ask_parties(unblocked(system_of(models, settings)), settings, check, carries_over=True)
    return _ask(models, settings, check, carries_over=True, deadlocks=True)


@question
def terminates(*system: Given, every_run: bool = False, **options: Unpack[Options]) -> Verdict:
    """Can the system always still finish? With `every_run`, must it? `can_finish` says whether some run does."""
    from verify.checks.interaction.termination import check

    settings = replace(Settings.of(options), observed=frozenset())
    return _ask(system, settings, partial(check, every_run=every_run), carries_over=True)


@question
def ltl(*system: Given, formula: str, fair: bool = False, **options: Unpack[Options]) -> Verdict:
    """Does every run satisfy the formula? With `fair`, only runs that are weakly fair to each party count."""
    from verify.checks.interaction.ltl import check
    from verify.formats.ltl import parse
    from verify.semantics.ltl.idling import observed_messages

    parsed = parse(formula)

    def decide(behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
        verdict = check(behaviour, parsed, max_states, reduce=reduce, fair=fair)
        if fair and len(behaviour.agents) < 2:
            return verdict.assuming(f"{behaviour.name} has no fixed parallel parts, so every run counts as fair.")
        return verdict.assuming("Each parallel part that can move from some point on does move.") if fair else verdict

    settings = replace(Settings.of(options), observed=observed_messages(parsed))
    return _ask(system, settings, decide, carries_over=False, fair=fair)


@question
def sync(*system: Given, **options: Unpack[Options]) -> Verdict:
    """Do queues leave the conversations as they are under rendezvous? A failure has a shortest `conversation`."""
    models, settings = [load(model) for model in system], Settings.of(options)
    if settings.queues == "none":
        raise InputError("sync compares queues with rendezvous, so --queues must be mailbox or pairwise")
    if settings.hide or settings.final:
        raise InputError("sync compares whole conversations, so it takes neither --hide nor --final")
    if settings.adapter or settings.evidence:
        raise InputError("the adapter works by rendezvous; 'verify mediate --emit' checks the one that it writes")
    if not models or _is_process(models, settings):
        raise InputError("sync needs parties that send each other messages: automata, machines or BPEL processes")
    require_relevant(settings, models)
    return sync_system(system_of(models, settings), settings)


def sync_system(system: System, settings: Settings) -> Verdict:
    from verify.checks.interaction.synchronizability import check

    if system.queues == "none":
        system = replace(system, queues="mailbox")
    if len(system.parties) == 1:
        said = f"{system.parties[0].name} is alone, so no message ever waits in a queue."
    else:
        said = (
            "Each party has one queue." if system.queues == "mailbox" else "Each ordered pair of parties has a queue."
        )
    return check(system, settings.bound, settings.max_states).assuming(*system.assumptions, said)


def terminates_system(system: System, settings: Settings, *, every_run: bool = False) -> Verdict:
    from verify.checks.interaction.termination import check

    return _ask_parties(system, settings, partial(check, every_run=every_run), carries_over=True)


def _ask(
    given: Sequence[Given],
    settings: Settings,
    check: Check,
    *,
    carries_over: bool,
    fair: bool = False,
    deadlocks: bool = False,
) -> Verdict:
    models = [load(model) for model in given]
    require_relevant(settings, models)
    if models and not _is_process(models, settings):
        return _ask_parties(system_of(models, settings), settings, check, carries_over=carries_over)
    return _ask_process(models, settings, check, fair=fair, deadlocks=deadlocks)


def _ask_process(models: Sequence[Model], settings: Settings, check: Check, *, fair: bool, deadlocks: bool) -> Verdict:
    from verify.api.shortcuts import Shortcuts, decided
    from verify.semantics.communication.process import Process

    def decide(whole: LTS, parts: Network | None = None, forks: bool = False) -> Verdict:
        (lts,) = observed([whole], settings)
        return check(Process(lts, parts, forks), settings.max_states, reduce=False).assuming(*lts.assumptions)

    if len(models) != 1 or models[0].format not in PROCESS_FORMATS:
        return decide(composed(models, settings))
    if not fair:
        return decided(models, decide, settings, Shortcuts(local=True, deadlocks=deadlocks))
    space = exploration(models[0], settings)
    if isinstance(space, LTS):
        return decide(space)
    return decide(
        space.explored(), space.first.network if space.is_static else None, space.forks or not space.is_static
    )


def _is_process(models: Sequence[Model], settings: Settings) -> bool:
    return bool(settings.choreography) or any(model.format in PROCESS_FORMATS for model in models)


def _ask_parties(system: System, settings: Settings, check: Check, *, carries_over: bool) -> Verdict:
    ask = partial(check, max_states=settings.max_states, reduce=settings.reduce)

    def decide(system: System) -> Verdict:
        views = _observed(behaviours(system, settings.bound, settings.max_states), settings)
        try:
            return refining(views, lambda view: ask(view).assuming(*view.assumptions))
        except LimitReached as limit:
            return Verdict(Outcome.UNKNOWN, str(limit)).assuming(*system.assumptions)

    verdict = decide(described(system, settings))
    if verdict.outcome is Outcome.UNKNOWN and carries_over and system.queues != "none":
        from verify.checks.interaction.sufficient import unmet

        with suppress(LimitReached):
            if not unmet(system, settings.max_states):
                return decide(replace(system, queues="none", assumptions=(*system.assumptions, _CARRIED_OVER)))
    return verdict


def _observed(views: Iterator[Behaviour], settings: Settings) -> Iterator[Behaviour]:
    """Apply `--hide`. Parties have final states of their own."""
    if settings.final:
        raise InputError("--final is for CCS and .aut files; parties have their final states in their own files")
    for view in views:
        if settings.hide:
            (kinds,) = observed([LTS.of((0, link.action or TAU, 0) for link in view.links)], settings)
            view.links = [
                link if label or not link.action else replace(link, action=None, atoms=frozenset([TAU]))
                for link, label in zip(view.links, kinds.labels, strict=True)
            ]
            view.assumptions += kinds.assumptions
        yield view
