"""`verify simulate --replay`: which run of a witness is meant, in which system, and what becomes of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from verify.checks import gate
from verify.checks.simulation import witness
from verify.checks.simulation.replay import Replay, is_same, repeats, replay
from verify.checks.simulation.walks import stepwise_space, walked
from verify.checks.simulation.witness import Recording
from verify.graphs.stepwise import Explored, Stepwise
from verify.model.errors import InputError, counted, listing
from verify.model.settings import Settings
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.notations.notation import Document
from verify.systems.parties import notation_of
from verify.systems.spaces import can_be_viewed, composed, observed_alone, token_game
from verify.text.files import read_source


def replayed(models: Sequence[Document], settings: Settings, path: str, number: int | None) -> Verdict:
    recordings = witness.parse(read_source(path))
    recording = _chosen(recordings, number, str(models[0]))
    settings = _as_checked(models, settings, recording)
    space: Stepwise
    if len(recordings) > 1 and (settings.hide or settings.final):
        space = Explored(observed_alone(composed(models, settings), settings))
    else:
        game = token_game(models, settings)
        tokens = bool(game and all(step.action in game.network().actions for step in recording.steps[:1]))
        space = stepwise_space(models, settings, opaque=recording.opaque, tokens=tokens)
    taking = getattr(space, "taking", None)
    found = replay(space, recording.steps, settings.max_states, taking=taking, mediated=recording.mediated)
    if len(found.taken) < len(recording.steps):
        return _stopped(space, recording, found).assuming(*space.assumptions)
    return _followed(space, recording, found, settings.max_states).assuming(*space.assumptions)


def _chosen(recordings: Sequence[Recording], number: int | None, system: str) -> Recording:
    if number is None:
        ending = re.compile(rf"(^|[\s/\\]){re.escape(PurePath(system).name)}$")
        same = [r for r in recordings if f" {r.system}".endswith(f" {system}")]
        fitting = same or [r for r in recordings if ending.search(r.system)] or recordings
    else:
        fitting = recordings[number - 1 : number] if number > 0 else []
    if len(fitting) != 1:
        choices = listing(f"{n} for {recording.system}" for n, recording in enumerate(recordings, 1))
        raise InputError(f"say which run of the witness to replay: --run takes {choices}")
    return fitting[0]


def _as_checked(models: Sequence[Document], settings: Settings, recording: Recording) -> Settings:
    """Some checks have defaults of their own, which the user never typed."""
    if any(model.is_whole for model in models):
        return settings
    is_view = any(not (step.event or step.silent) for step in recording.steps)
    if all(map(can_be_viewed, models)) and is_view and not settings.choreography:
        raise InputError("this run is in the actions of a choreography; name that file with --choreography")
    has_queues = settings.queues or any(notation_of(model).queues != "none" for model in models)
    if recording.kind == "conversation" and not has_queues:
        return replace(settings, queues="mailbox")
    if recording.mediated and not settings.adapter:
        return replace(settings, adapter="mockup")
    return settings


def _followed(space: Stepwise, recording: Recording, found: Replay, max_states: int) -> Verdict:
    states = [space.start, *(step.target for step in found.steps)]
    loop = None if recording.loop is None else [*found.taken, len(found.steps)][recording.loop]
    closes = loop is not None and states[loop].number == states[-1].number
    verdict, caveats = walked(space, found.steps, loop if closes else None), []
    if verdict.outcome is Outcome.UNKNOWN:
        return verdict
    if found.differing:
        caveats.append(f"{counted(found.differing, 'step leads', 'steps lead')} to another state than in the witness.")
    if recording.loop is not None and loop is not None and not closes:
        # Without values to follow, any way to take the steps before the loop will do.
        start, skipped = (states[loop], recording.loop) if any(s.values for s in recording.steps) else (states[0], 0)
        if not repeats(
            space, start, recording.steps[skipped:], recording.loop - skipped, max_states, recording.mediated
        ):
            return _open_loop(space, verdict)
        caveats.append("The witness's loop can be repeated for ever, but not from the state in which it began.")
    summary = f"{space.name} can take the witness's {counted(len(found.taken), 'step')}."
    return replace(verdict, summary=summary, caveats=(*verdict.caveats, *map(Remark, caveats)))


def _open_loop(space: Stepwise, verdict: Verdict) -> Verdict:
    assert verdict.witness
    (run,) = verdict.witness.runs
    if space.gaps:
        return gate.unknown(
            f"{space.name} can take the witness's steps, and its loop was not found to close", space.gaps
        )
    finding = Remark("The witness repeats its last steps for ever, but here they come to an end.", run.end.places)
    summary = f"{space.name} can take the witness's steps once, but its loop does not close."
    return replace(verdict, outcome=Outcome.FAILS, summary=summary, witness=Witness("replay", (run,), (finding,)))


def _stopped(space: Stepwise, recording: Recording, found: Replay) -> Verdict:
    verdict, step = walked(space, found.steps), recording.steps[len(found.taken)]
    assert verdict.witness
    (run,) = verdict.witness.runs
    if refusing := [offer for offer in run.offers or () if is_same(offer, step)]:
        values = f" ({step.note})" * bool(step.values)
        text = f"The witness goes on with {step.action}{values}, but the guards do not allow its values."
        finding, hints = Remark(text, refusing[0].places), []
    else:
        finding = Remark(f"The witness goes on with {step.action}, which is not on offer.", run.end.places)
        hints = [Remark("A replay needs the options that the check had, such as --queues and --hide.")]
    return replace(
        verdict,
        outcome=Outcome.UNKNOWN if space.gaps and not (refusing and step.values) else Outcome.FAILS,
        summary=f"{space.name} can take only {len(found.taken):,} of the {counted(len(recording.steps), 'step')}.",
        witness=Witness("replay", (run,), (finding,)),
        caveats=(*verdict.caveats, *hints),
    )
