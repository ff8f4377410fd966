"""The data of a mediation: what each move requires of it. Z3 is loaded only if there is a guard."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from verify.data.sorts import same_instance
from verify.semantics.mediation.configurations import Configuration, Invention, LocalStep, Mediation
from verify.semantics.mediation.requirements import Requirement, consulted, requirements

if TYPE_CHECKING:
    from verify.semantics.mediation.conditions import Condition, Conditions
    from verify.semantics.mediation.effects import Effects, Meaning
    from verify.semantics.mediation.replays import Replays
    from verify.semantics.symbolic.paths import Knowledge

NOTHING_KNOWN: "Knowledge" = (frozenset(), frozenset())


class Data:
    def __init__(self, mediation: Mediation) -> None:
        self.mediation = mediation
        self._requirements = cache(self._required)
        self._consulted = cache(self._consulted_in)
        self._is_guarded = mediation.system.guarded

    def requirements(self, source: Configuration, move: LocalStep) -> tuple[Requirement, ...]:
        if not self.mediation.transition(move).guard:
            return ()
        relevant = self._consulted(move.party, self.mediation.transition(move).source)
        return self._requirements(move, frozenset(m for p, m in source.mocked if p == move.party and m in relevant))

    def after(
        self, known: "Knowledge", source: Configuration, move: LocalStep, target: Configuration
    ) -> "Knowledge | None":
        """None if the move's guard contradicts what is known. Raises `LimitReached` if that cannot be told."""
        return self._effects.after(known, self._meaning(source, move), target) if self._is_guarded else known

    def condition(self, moves: Sequence[LocalStep]) -> "Condition | None":
        """That of a run, unless it has no guard."""
        if not any(self.mediation.transition(move).guard for move in moves):
            return None
        configuration, meanings = self.mediation.initial, []
        for move in moves:
            meanings.append((move.party, self._meaning(configuration, move)))
            configuration = self.mediation.after(configuration, move)
        return self.conditions.of(meanings)

    @cached_property
    def replays(self) -> "Replays":
        from verify.semantics.mediation.replays import Replays

        return Replays(self.mediation, self.condition)

    @cached_property
    def conditions(self) -> "Conditions":
        from verify.semantics.mediation.conditions import Conditions

        return Conditions(self._effects)

    @cached_property
    def _effects(self) -> "Effects":
        from verify.semantics.mediation.effects import Effects

        return Effects(self.mediation)

    def _meaning(self, source: Configuration, move: LocalStep) -> "Meaning":
        return self._effects.of(source, move, self.requirements(source, move))

    def _consulted_in(self, party: int, state: str) -> set[str]:
        owner = self.mediation.protocols[party].party
        return {subject for step in owner.leaving[state] for subject in consulted(owner, step)}

    def _required(self, move: LocalStep, mocked: frozenset[str]) -> tuple[Requirement, ...]:
        protocol, step = self.mediation.protocols[move.party], self.mediation.transition(move)
        reads = self.mediation.dependencies(move.party).reads

        def has_failed(rival: int) -> bool:
            own = self.mediation.message(LocalStep(move.party, rival))
            is_mockup = move.invented is Invention.MOCKUP and same_instance(step, protocol.steps[rival])
            return any(is_mockup if message == own else message in mocked for message in reads[rival])

        rivals = protocol.alternatives(move.step) if mocked or move.invented else ()
        failed = [protocol.steps[rival] for rival in rivals if has_failed(rival)]
        return tuple(requirements(protocol.party, step, mocked, failed))
