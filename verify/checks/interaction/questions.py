"""`deadlock`, `progress`, `terminates`, `ltl` and `sync` from the user's files, and the methods that can prove them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from verify.checks import gate
from verify.checks.first_look import near_first
from verify.checks.interaction import termination
from verify.checks.interaction.deadlock import check as free_of_deadlock
from verify.checks.interaction.runs import roundabout
from verify.checks.methods import Method, first_decisive, within_limits
from verify.graphs.product import Network
from verify.model.automaton import System
from verify.model.errors import InputError, LimitReached
from verify.model.lts import LTS, TAU
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Verdict
from verify.notations.notation import Document, Exploration
from verify.semantics.behaviours import behaviours, refining
from verify.semantics.communication.behaviour import Behaviour
from verify.semantics.communication.process import Process
from verify.semantics.peers import described
from verify.systems.parties import system_of
from verify.systems.relevance import require_relevant
from verify.systems.spaces import composed, exploration, has_parties, observed

if TYPE_CHECKING:
    from verify.logics.ltl.formula import Formula


class Check(Protocol):
    def __call__(self, behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict: ...


class Problem(NamedTuple):
    """A check of a system of parties."""

    system: System
    settings: Settings
    check: Check
    sketching: bool = False
    """Whether it is about runs and stuck states alone, and not about which steps are on offer."""


def by_search(problem: Problem) -> Verdict:
    """Explore the system within its bounds."""
    return _searched(problem, described(problem.system, problem.settings.bound))


def by_synchronizability(problem: Problem) -> Verdict | None:
    """Under the sufficient conditions, a system with queues of any length behaves as it does by rendezvous."""
    from verify.checks.interaction.sufficient import unmet

    system = problem.system
    with suppress(LimitReached):
        if system.queues != "none" and not unmet(system, problem.settings.max_states):
            theorem = (
                "The queues outgrow the search. But each message that can be sent can be received, and no party "
                "has to choose between sending and receiving. So the answer under rendezvous, without queues, is "
                "also the answer for queues of any length."
            )
            return _searched(problem, replace(system, queues="none", assumptions=(*system.assumptions, theorem)))
    return None


def by_multiparty_compatibility(question: Literal["deadlock", "progress"], problem: Problem) -> Verdict | None:
    """A search within some bound that is exhaustive stands for queues of any length."""
    from verify.checks.interaction.multiparty import Compatibility

    system = problem.system
    with suppress(LimitReached):
        if system.queues != "none" and len(system.parties) > 1:
            theorem = Compatibility(system, problem.settings)
            return theorem.deadlock() if question == "deadlock" else theorem.progress()
    return None


DEADLOCK = (by_search, by_synchronizability, partial(by_multiparty_compatibility, "deadlock"))
PROGRESS = (partial(by_multiparty_compatibility, "progress"), by_search)
TERMINATION = (by_search, by_synchronizability)
LTL = (by_search,)


def deadlock(models: Sequence[Document], settings: Settings) -> Verdict:
    require_relevant(settings := replace(settings, observed=frozenset()), models)
    if not has_parties(models, settings):
        return _of_process(models, settings, free_of_deadlock, by_parts=_by_dead_end)
    system, notation = system_of(models, settings), models[0].orchestration
    is_alone = len(models) == 1 and not (settings.adapter or settings.replace or settings.closed)
    if is_alone and notation and notation.never_blocks(models):
        system = _unblocked(notation.within_bound(system))
    return deadlock_of_system(system, settings)


def deadlock_of_system(system: System, settings: Settings) -> Verdict:
    return first_decisive(DEADLOCK, Problem(system, settings, free_of_deadlock, sketching=True))


def progress(models: Sequence[Document], settings: Settings) -> Verdict:
    from verify.checks.interaction.progress import check

    if not has_parties(models, settings):
        raise InputError(
            "progress is about parties that send each other messages; of a CCS or .aut file ask 'deadlock'"
        )
    return _ask(models, replace(settings, peers=frozenset()), check, PROGRESS)


def terminates(models: Sequence[Document], settings: Settings, *, every_run: bool = False) -> Verdict:
    settings = replace(settings, observed=frozenset())
    ask = partial(_ask, models, check=partial(termination.check, every_run=every_run), methods=TERMINATION)
    return near_first(ask, models, settings)


def terminates_system(system: System, settings: Settings) -> Verdict:
    return first_decisive(TERMINATION, Problem(system, settings, termination.check, sketching=True))


def ltl(models: Sequence[Document], settings: Settings, formula: "Formula", *, fair: bool) -> Verdict:
    from verify.checks.interaction.ltl import check
    from verify.logics.ltl.stuttering import observed_messages

    def decide(behaviour: Behaviour, max_states: int, *, reduce: bool) -> Verdict:
        verdict = check(behaviour, formula, max_states, reduce=reduce, fair=fair)
        if fair and len(behaviour.agents) < 2:
            return verdict.assuming(f"{behaviour.name} has no fixed parallel parts, so every run counts as fair.")
        return verdict.assuming("Each parallel part that can move from some point on does move.") if fair else verdict

    ask = partial(_ask, models, check=decide, methods=LTL, fair=fair)
    messages = observed_messages(formula)
    return near_first(ask, models, replace(settings, observed=messages, counts_steps=messages is None))


def sync(models: Sequence[Document], settings: Settings) -> Verdict:
    from verify.checks.interaction.synchronizability import check

    if settings.queues == "none":
        raise InputError("sync compares queues with rendezvous, so --queues must be mailbox, pairwise or unordered")
    if not has_parties(models, settings):
        raise InputError("sync needs parties that send each other messages: automata, machines or BPEL processes")
    require_relevant(settings, models, queued=True)
    system = system_of(models, settings)
    if system.queues == "none":
        system = replace(system, queues="mailbox")
    if len(system.parties) == 1:
        said = f"{system.parties[0].name} is alone, so no message ever waits in a queue."
    else:
        said = {
            "mailbox": "Each party has one queue.",
            "pairwise": "Each ordered pair of parties has a queue.",
            "unordered": "Messages of different names are taken in any order.",
        }[system.queues]
    search = partial(check, bound=settings.bound, max_states=settings.max_states)
    return gate.witnessed(system, search).assuming(*system.assumptions, said)


def explored(subject: System | Sequence[Document], settings: Settings, check: Check) -> Verdict:
    """The check of the whole behaviour, with no shortcut and no theorem."""
    if isinstance(subject, System):
        return by_search(Problem(subject, settings, check))
    return check(Process(observed([composed(subject, settings)], settings)[0]), settings.max_states, reduce=False)


def _ask(
    models: Sequence[Document],
    settings: Settings,
    check: Check,
    methods: Sequence[Method[Problem]],
    *,
    fair: bool = False,
) -> Verdict:
    require_relevant(settings, models)
    if has_parties(models, settings):
        return first_decisive(methods, Problem(system_of(models, settings), settings, check, sketching=not fair))
    return _of_process(models, settings, check, fair=fair)


def _of_process(
    models: Sequence[Document],
    settings: Settings,
    check: Check,
    *,
    fair: bool = False,
    by_parts: Callable[[Callable[[LTS], Verdict], Exploration], Verdict] | None = None,
) -> Verdict:
    from verify.checks.on_the_fly import Reductions, decided

    def decide(whole: LTS, parts: Network | None = None, forks: bool = False) -> Verdict:
        (lts,) = observed([whole], settings)
        return check(Process(lts, parts, forks), settings.max_states, reduce=False).assuming(*lts.assumptions)

    if len(models) != 1 or not models[0].is_whole:
        return decide(composed(models, settings))
    if not fair:
        reductions = Reductions(local=True, by_parts=partial(by_parts, decide) if by_parts else None)
        return decided(models, decide, settings, reductions)
    space = exploration(models[0], settings)
    return decide(space) if isinstance(space, LTS) else decide(space.explored(), *space.parallel_parts)


def _by_dead_end(decide: Callable[[LTS], Verdict], space: Exploration) -> Verdict:
    lts, is_run = space.dead_end()
    verdict = decide(lts)
    if verdict.outcome is Outcome.UNKNOWN:
        return verdict
    if is_run:
        return roundabout(verdict)
    summary = f"{lts.name} is free of deadlock, by a search of its parts, each minimised with its actions hidden."
    return replace(verdict, summary=summary)


def _unblocked(bounded: System) -> System:
    """For a party that `never_blocks`: what is not explored of it holds no deadlock either."""
    (party,) = bounded.parties
    return replace(bounded, parties=(replace(party, final=party.final.union(party.dropped), dropped={}),))


def _searched(problem: Problem, system: System) -> Verdict:
    settings = problem.settings

    def ask(view: Behaviour) -> Verdict:
        return problem.check(view, settings.max_states, reduce=settings.reduce).assuming(*view.assumptions)

    def search(system: System) -> Verdict:
        views = behaviours(system, settings.bound, settings.max_states, linear=True, sketching=problem.sketching)
        return refining(_observed(views, settings), ask)

    return within_limits(partial(gate.witnessed, system, search), *system.assumptions)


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
