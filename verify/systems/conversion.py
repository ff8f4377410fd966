"""A system in the forms in which `convert` and `info` ask for it."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from verify.graphs.quotient import Bisimilarity, minimized, reachable, tidied
from verify.model.approximation import FullQueue, Gap, Undecided
from verify.model.errors import listing
from verify.model.lts import LTS, SILENT
from verify.model.settings import Settings
from verify.notations.loading import file_and_pick
from verify.notations.notation import Document
from verify.systems.spaces import has_parties, state_space

if TYPE_CHECKING:
    from verify.model.automaton import Action, System


@dataclass
class Conversion:
    """The `Export` that a notation's writer is given."""

    documents: Sequence[Document]
    settings: Settings
    minimize: str | None
    extension: str = ""
    faithful: bool = False
    """Whether checks can read what is written, so that it has to give them the same answers."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.faithful and (not self.minimize or Bisimilarity(self.minimize).strong):
            self.settings = replace(self.settings, counts_steps=True)

    @property
    def changes_behaviour(self) -> bool:
        return bool(self.minimize or self.settings.hide or self.settings.final)

    @property
    def inputs(self) -> list[str]:
        """Every file that is read, those that options name included."""
        named = filter(None, [*self.settings.replace.values(), self.settings.choreography, self.settings.map])
        return [*(model.path for model in self.documents), *(file_and_pick(os.fspath(file))[0] for file in named)]

    @cached_property
    def untidy(self) -> LTS:
        """The `lts`, but transitions may repeat, and actions may be unused."""
        lts = reachable(state_space(self.documents, self.settings, merge=True, faithful=self.faithful))
        self.notes += lts.assumptions
        self.notes += tuple(f"This is the bounded system: {gap}" for gap in lts.dropped)
        self.notes += tuple(f"Some steps may not be real: {gap}" for gap in lts.added)
        return reachable(minimized(lts, Bisimilarity(self.minimize))) if self.minimize else lts

    @cached_property
    def lts(self) -> LTS:
        return tidied(self.untidy)

    def without_final(self) -> LTS:
        self._require_exact(self.lts.gaps)
        if self.lts.final is not None:
            self.notes += (f"A {self.extension} file has no final states, so they are left out.",)
        return self.lts

    def parties(self, *, exact: bool = True) -> "System | None":
        from verify.systems.parties import system_of

        if self.changes_behaviour or self.settings.adapter or not has_parties(self.documents, self.settings):
            return None
        system = system_of(self.documents, self.settings)
        self.notes += system.assumptions
        if exact:
            self._require_exact(gap for party in system.parties for gap in party.gaps)
        return system

    def _require_exact(self, gaps: Iterable[Gap]) -> None:
        """Checks of the file would take what is missing for impossible, and what was added for real."""
        if doubts := [gap for gap in gaps if not isinstance(gap, FullQueue)]:
            finding = (
                "nothing was written, since only a .gfsa file of the parties can mark gaps. This one would look exact"
            )
            raise Undecided(finding, doubts)

    def single_party(self) -> "System":
        from verify.model.automaton import Party, System, Transition

        lts, first = self.lts, self.documents[0]
        self._require_exact(lts.gaps)
        is_ccs = first.notation.has_complements
        actions = [None if label == SILENT else action_of(text, is_ccs) for label, text in enumerate(lts.actions)]
        if any(action and str(action) != text for action, text in zip(actions, lts.actions, strict=True)):
            rule = (
                "'a is written as !a, and a as ?a" if is_ccs else "An action without a direction is written as a send"
            )
            self.notes += (f"{rule}.",)
        party = Party(
            first.pick or Path(first.path).stem,
            dict.fromkeys(map(str, range(lts.states))),
            str(lts.initial),
            frozenset(() if lts.final is None else map(str, lts.final.nonzero()[0].tolist())),
            [Transition(str(source), str(target), actions[label]) for source, label, target in lts.triples()],
        )
        return System((party,))


def spelled_as(lts: LTS, system: "System", is_ccs: bool) -> LTS:
    """The state space, with each label as `convert` would write it for a party, if a lone party has it so."""
    theirs = {str(action) for action in system.parties[0].actions} if len(system.parties) == 1 else set()
    spellings = {label: str(action_of(label, is_ccs)) for label in lts.actions[1:] if label not in theirs}
    changes = {label: new for label, new in spellings.items() if new in theirs and new not in lts.actions}
    if not changes:
        return lts
    told = listing(f"{label} is {new}" for label, new in changes.items())
    return lts.renamed([changes.get(label, label) for label in lts.actions]).assuming(f"In {lts.name}, {told}.")


def action_of(text: str, is_ccs: bool) -> "Action":
    """The action of a party that a label of a state space becomes."""
    from verify.model.automaton import Action, Direction

    if is_ccs:
        return Action(Direction.SEND if text.startswith("'") else Direction.RECEIVE, text.removeprefix("'"))
    if parts := re.fullmatch(r"(\w*)([!?])(.+)", text):
        return Action(Direction(parts[2]), parts[3], parts[1] or None)
    return Action(Direction.SEND, text)
