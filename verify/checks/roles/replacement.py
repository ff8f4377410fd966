"""`conform` from the user's files: two versions of a party or of a project, towards all partners or on some links."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from verify.checks import gate
from verify.checks.first_look import HORIZONS, near_first
from verify.checks.methods import first_decisive
from verify.checks.roles import conformance, questions
from verify.checks.roles.audience import links_by_process, require_links
from verify.checks.separately import each_pair, name_of
from verify.model.automaton import Party
from verify.model.errors import InputError, LimitReached, listing
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Verdict
from verify.notations.notation import Document, Lineage
from verify.semantics.polarity import Marked
from verify.systems.roles import marked, versions_of
from verify.systems.versions import lineage_of

_HORIZONS = (60, *HORIZONS)
"""Two versions that differ often do so on the first run through them."""


class _Problem(NamedTuple):
    role: Document
    player: Document
    lineage: Lineage | None
    settings: Settings
    fair: bool
    links: Sequence[str]

    @property
    def needs_marks(self) -> bool:
        return not (self.links or self.role.orchestration or self.player.orchestration)


def conform(role: Document, player: Document, settings: Settings, *, fair: bool, links: Sequence[str] = ()) -> Verdict:
    asked = links_by_process(role, links, settings) if links and role.notation.members(role)[1:] else None

    def ask(old: Document, new: Document) -> Verdict:
        lineage, own = lineage_of(old, new), links if asked is None else asked[name_of(old)]
        verdict = first_decisive(METHODS, _Problem(old, new, lineage, settings, fair, own))
        if not lineage:
            return verdict
        verdict = gate.proved(verdict, "the control flow conforms", () if settings.ignore_guards else lineage.gaps)
        return replace(verdict, caveats=(*lineage.caveats(), *verdict.caveats))

    return each_pair(ask, role, player, only=asked)


def _by_identity(problem: _Problem) -> Verdict | None:
    if not (problem.lineage and problem.lineage.is_same):
        return None
    require_links(problem.role, problem.links, problem.lineage.old_peers)
    summary = f"{problem.player} conforms to {problem.role}: they are the same, but for layout and private names."
    return Verdict(Outcome.HOLDS, summary, fields={"termination": "kept"})


def _without_new_handlers(problem: _Problem) -> Verdict | None:
    """What follows a receive that the role lacks is free, so it need not be translated."""
    if not (problem.lineage and (trimmed := problem.lineage.trimmed(problem.links))):
        return None
    problem, unsent = problem._replace(player=trimmed.version, lineage=trimmed.lineage), listing(trimmed.unsent)
    if verdict := _by_identity(problem):
        summary = f"{problem.player} conforms to {problem.role}: it only adds the handling of {unsent}."
        verdict = replace(verdict, summary=summary)
    note = f"No partner of the role sends {unsent}, so what the player does on that is not checked."
    return (verdict or _near_first(problem)).assuming(note)


def _by_their_states(problem: _Problem) -> Verdict:
    role, player, lineage, settings, fair, asked = problem
    if lineage and asked:
        settings = replace(settings, peers=frozenset(asked))
    versions = versions_of(role, player, settings, lineage, may_be_cut=not problem.needs_marks)
    peers = [action.peer for party in versions.parties for action in party.actions if action.peer]
    require_links(role, asked, [action.peer for action in versions.parties[0].actions if action.peer])
    hidden = [peer for peer in dict.fromkeys(peers) if asked and peer not in asked]
    for model, party in zip((role, player), versions.parties, strict=True):
        for step in (step for step in party.guarded if step.peer in hidden and not model.orchestration):
            raise LimitReached(f"--link cannot leave out {step.action}, since it has a guard ({step.at}).")

    def decide(*parties: Party) -> Verdict:
        first, second = map(partial(_without, hidden), parties)
        names = str(role), str(player)
        if both := (marked(first), marked(second)) if problem.needs_marks else marks_of(first, second):
            return conformance.check(*both, fair=fair, max_states=settings.max_states, names=names)
        from verify.checks.roles import unmarked

        return unmarked.check(first, second, fair=fair, max_states=settings.max_states, names=names)

    verdict = questions.conforms(versions, decide, settings.max_states, hidden)
    known = {action.peer for action in versions.parties[0].actions}
    if lineage and verdict.witness and not asked and len(set(peers)) > 1:
        added = listing(peer for peer in dict.fromkeys(peers) if peer not in known)
        news = f"Only the player uses {added}. " * bool(added)
        advice = Remark(f"{news}To ask what one partner can see, name its link, as in --link {peers[0]}.")
        return replace(verdict, caveats=(*verdict.caveats, advice))
    if hidden:
        seen = (
            f"Only {listing(asked)} is looked at. Whoever is on {listing(hidden)} takes and sends each message in time."
        )
        return verdict.assuming(seen)
    return verdict


def _near_first(problem: _Problem) -> Verdict:
    def ask(settings: Settings) -> Verdict:
        return _by_their_states(problem._replace(settings=settings))

    return near_first(ask, (problem.role, problem.player), problem.settings, _HORIZONS)


METHODS = (_by_identity, _without_new_handlers, _near_first)


def marks_of(role: Party, player: Party) -> tuple[Marked, Marked] | None:
    """The two as lead and follow sees them, if each of their states is plainly one or the other. A crash is neither."""
    with suppress(InputError):
        if not (role.dropped or player.dropped or role.crashed):
            both = marked(role), marked(player)
            return None if any((party.ill_formed & party.reachable).any() for party in both) else both
    return None


def _without(peers: Sequence[str], party: Party) -> Party:
    """The party, whose steps with these peers are silent."""
    if not peers:
        return party
    quiet = {state for state in party.marks if any(step.peer in peers for step in party.leaving[state])}
    transitions = [
        replace(step, action=None, guard=None, note=str(step.action)) if step.peer in peers else step
        for step in party.transitions
    ]
    return replace(party, transitions=transitions, marks={s: mark for s, mark in party.marks.items() if s not in quiet})
