"""From models of any notation to transition systems."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np

from verify.api.models import Model
from verify.api.options import Settings
from verify.model.errors import InputError, listing, suggestion
from verify.model.lts import LTS

if TYPE_CHECKING:
    from verify.semantics.ccs.program import Program
    from verify.semantics.ccs.space import Space

PROCESS_FORMATS = ("aut", "lts", "ccs", "caal", "ebbp")
"""The formats in which a file is a whole system. In the others, files hold parties."""


def state_space(models: Sequence[Model], settings: Settings, *, merge: bool = False) -> LTS:
    """The system that the models form together. `merge` makes equal CCS terms one state, wherever they stand."""
    return observed([composed(models, settings, merge=merge)], settings)[0]


def composed(models: Sequence[Model], settings: Settings, *, merge: bool = False) -> LTS:
    """The state space before `--hide` and `--final`."""
    if not models:
        raise InputError("give at least one model")
    if settings.choreography and any(model.format == "bpel" for model in models):
        from verify.api import choreographies

        return choreographies.state_space(models, settings)
    if not any(model.format in PROCESS_FORMATS for model in models):
        from verify.api import parties

        return parties.state_space(models, settings)
    if len(models) > 1:
        process = next(model for model in models if model.format in PROCESS_FORMATS)
        raise InputError(f"{process} is a whole system, so it cannot be combined with other files; give it alone")
    space = exploration(models[0], settings, merge=merge)
    return space if isinstance(space, LTS) else space.explored()


def exploration(model: Model, settings: Settings, *, merge: bool = False) -> "Space | LTS":
    """The state space of a file that is a whole system, or the search that will find it."""
    if isinstance(model.content, LTS):
        from verify.formats import aut

        return aut.with_silent(model.content, settings.silent) if model.format == "aut" else model.content
    from verify.semantics.ccs.space import Space

    # Which states are final must not depend on how the terms are spread over lines.
    merge = merge or bool(settings.final)
    return Space(program_of(model), name=str(model), merge=merge, max_states=settings.max_states)


def program_of(model: Model) -> "Program":
    """The CCS process behind a CCS or ebBP file."""
    from verify.model.ccs import Specification
    from verify.semantics.ccs.program import program

    if isinstance(model.content, Specification):
        return program(model.content, model.pick and normalize("NFC", model.pick))
    from verify.api import choreographies

    return replace(
        program(choreographies.specification_of(model), None), assumptions=choreographies.assumptions_of(model)
    )


def observed(systems: Sequence[LTS], settings: Settings) -> list[LTS]:
    """Apply `--final` and `--hide`. Each name must match an action of at least one of the systems."""
    if not (settings.hide or settings.final):
        return list(systems)
    known = [action for lts in systems for action in lts.actions[1:]]
    entering = {action for name in settings.final for action in _matching("--final", name, known)}
    hidden = {action for name in settings.hide for action in _matching("--hide", name, known)}
    results = []
    for lts in systems:
        if settings.final and lts.final is None:
            lts = _with_final(lts, entering)
        results.append(lts.hiding(hidden).assuming(f"Hidden: {listing(settings.hide)}.") if hidden else lts)
    return results


def _with_final(lts: LTS, actions: Collection[str]) -> LTS:
    named = np.array([False, *(action in actions for action in lts.actions[1:])])
    final = np.zeros(lts.states, np.bool_)
    final[lts.targets[named[lts.labels]]] = True
    entering = np.bincount(lts.labels[final[lts.targets]], minlength=len(named)) > 0
    others = list(compress(lts.actions, entering & ~named))
    sentence = f"In {lts.name}, a state is final if {listing(sorted(actions))} can enter it."
    if others:
        sentence += f" Such a state is final too when it is entered by {listing(sorted(others))}."
    return replace(lts, final=final).assuming(sentence)


def matches(name: str, action: str) -> bool:
    """`a` also matches `'a`, and between parties `Peer!a` and `Peer?a`."""
    name = normalize("NFC", name)
    return action.removeprefix("'") == name.removeprefix("'") or action.endswith((f"!{name}", f"?{name}"))


def _matching(option: str, name: str, known: Sequence[str]) -> list[str]:
    found = [action for action in known if matches(name, action)]
    if not found:
        raise InputError(f"{option} names '{name}', which is not a visible action{suggestion(name, known)}")
    return found
