"""From models of any notation to transition systems."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from verify.graphs.quotient import Bisimilarity, minimized
from verify.model.approximation import Gap
from verify.model.automaton import System
from verify.model.errors import InputError, listing, suggestion
from verify.model.guards import opaque_names
from verify.model.hiding import matches, remainder
from verify.model.lts import LTS, among
from verify.model.progress import spend
from verify.model.settings import Settings
from verify.notations.loading import load
from verify.notations.notation import ChoreographyNotation, Document, Exploration, ProcessNotation

if TYPE_CHECKING:
    from verify.semantics.token_game import TokenGame


def state_space(models: Sequence[Document], settings: Settings, *, merge: bool = False, faithful: bool = False) -> LTS:
    """The system that the models form together. `merge` makes equal terms one state, wherever they stand.

    Unless it is to be `faithful` to the branching, an opaque condition gets its value only when a guard needs it.
    """
    return observed([composed(models, settings, merge=merge, faithful=faithful)], settings)[0]


def token_game(models: Sequence[Document], settings: Settings) -> "TokenGame | None":
    """The models as one token game, if they and the players are all workflows, and no option needs more."""
    if settings.adapter or settings.hide or settings.final or settings.choreography:
        return None
    notations = {model.notation for model in (*models, *map(load, settings.replace.values()))}
    return notations.pop().token_game(models, settings) if len(notations) == 1 else None


def has_parties(models: Sequence[Document], settings: Settings) -> bool:
    """Whether the models form a system of parties, and not just a state space."""
    return not (settings.choreography or any(model.is_whole for model in models))


def composed(models: Sequence[Document], settings: Settings, *, merge: bool = False, faithful: bool = False) -> LTS:
    """The state space before `--hide` and `--final`."""
    if settings.choreography and any(map(can_be_viewed, models)):
        if len(models) > 1:
            raise InputError("--choreography views one process at a time; give a single BPEL file")
        return viewed(models[0], load(settings.choreography), settings)
    whole = next((model for model in models if model.is_whole), None)
    if whole is None:
        return _of_parties(models, settings, faithful=faithful)
    if len(models) > 1:
        raise InputError(f"{whole} is a whole system, so it cannot be combined with other files; give it alone")
    space = exploration(whole, settings, merge=merge)
    return space if isinstance(space, LTS) else space.explored()


def exploration(model: Document, settings: Settings, *, merge: bool = False) -> Exploration | LTS:
    """The state space of a file that is a whole system, or the search that will find it."""
    assert isinstance(model.notation, ProcessNotation)
    return model.notation.exploration(model, settings, merge=merge)


def can_be_viewed(model: Document) -> bool:
    return "choreography" in model.notation.options


def is_choreography(model: Document) -> bool:
    return isinstance(model.notation, ChoreographyNotation)


def viewed(process: Document, choreography: Document, settings: Settings) -> LTS:
    """The process in the actions of the choreography."""
    if not isinstance(choreography.notation, ChoreographyNotation):
        raise InputError(f"{choreography} is not an ebBP choreography")
    return choreography.notation.view(choreography, process, settings)


def _of_parties(models: Sequence[Document], settings: Settings, *, faithful: bool) -> LTS:
    """With guards, a configuration is one state for each case of its data that the guards can tell apart."""
    from verify.semantics import behaviours
    from verify.semantics.peers import described
    from verify.systems.parties import system_of

    system = described(system_of(models, settings), settings.bound)
    views = behaviours.behaviours(system, settings.bound, settings.max_states, opaque={} if faithful else None)
    lts = behaviours.state_space(behaviour := behaviours.finest(views), settings.max_states)
    return _from_one_start(lts, system) if faithful and len(behaviour.starts) > 1 else lts


def _from_one_start(lts: LTS, system: System) -> LTS:
    """The first step picks what is given before the system starts. That is no choice of the system's own.

    A formula is asked of each start, so no one state stands for several, unless they are all alike.
    """
    quotient = minimized(lts, Bisimilarity.STRONG)
    if len(set(quotient.targets[quotient.leaving(quotient.initial)].tolist())) == 1:
        return replace(lts, initial=0)
    steps = ((party, step) for party in system.parties for step in party.guarded)
    readers = {n: t.at for party, t in steps for part in t.expressions for n in opaque_names(part, party.vocabulary)}
    given = f"the opaque conditions ({listing(readers)})" if readers else "the variables"
    gap = Gap(
        f"what the system does depends on the first values of {given}, which a state space would leave it to choose",
        next(iter(readers.values()), None),
        "Write a .gfsa file, say what the values are, or give --ignore-guards.",
    )
    return replace(lts, added=(*lts.added, gap))


def observed_alone(lts: LTS, settings: Settings) -> LTS:
    """One of the systems of a check, after `--hide` and `--final`. A name may be meant for another of them."""

    def own(names: Sequence[str]) -> list[str]:
        return [name for name in names if _named(name, lts.actions[1:])]

    return observed([lts], replace(settings, hide=own(settings.hide), final=own(settings.final)))[0]


def observed(systems: Sequence[LTS], settings: Settings) -> list[LTS]:
    """Apply `--final` and `--hide`. Each name must match an action of at least one of the systems."""
    spend(sum(lts.transitions for lts in systems))  # For the check that is about to look at them.
    if not (settings.hide or settings.final):
        return list(systems)
    known = [action for lts in systems for action in lts.actions[1:]]
    entering = {action for name in settings.final for action in _matching("--final", name, known)}
    affected = {action for name in settings.hide for action in _matching("--hide", name, known)}
    patterns = [name for name in settings.hide if not any(matches(name, action) for action in affected)]
    left = {action: remainder(action, settings.hide, patterns) for action in affected}
    results = []
    for lts in systems:
        if settings.final and lts.final is None:
            lts = _with_final(lts, entering)
        if not affected.isdisjoint(lts.actions[1:]):
            lts = lts.renamed([left.get(action, action) for action in lts.actions])
        results.append(lts.assuming(f"Hidden: {listing(settings.hide)}.") if affected else lts)
    return results


def _with_final(lts: LTS, actions: Collection[str]) -> LTS:
    named = np.array([False, *(action in actions for action in lts.actions[1:])])
    final = among(lts.states, lts.targets[named[lts.labels]])
    entering = among(len(named), lts.labels[final[lts.targets]])
    others = list(compress(lts.actions, entering & ~named))
    sentence = f"In {lts.name}, a state is final if {listing(sorted(actions))} can enter it."
    if others:
        sentence += f" Such a state is final too when it is entered by {listing(sorted(others))}."
    return replace(lts, final=final).assuming(sentence)


def _named(name: str, known: Sequence[str]) -> list[str]:
    """The name is a pattern only if it is no action's."""
    return [action for action in known if matches(name, action)] or [
        action for action in known if matches(name, action, as_pattern=True)
    ]


def _matching(option: str, name: str, known: Sequence[str]) -> list[str]:
    found = _named(name, known)
    if not found:
        raise InputError(f"{option} names '{name}', which is not a visible action{suggestion(name, known)}")
    return found
