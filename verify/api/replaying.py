"""`verify simulate --replay`: which run of a witness is meant, in which system, and what becomes of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from verify.api.models import Model
from verify.api.options import Settings
from verify.api.spaces import PROCESS_FORMATS, composed
from verify.api.walks import observed_alone, stepwise_space, walked
from verify.checks.replay import Replay, is_same, replay
from verify.formats import witness
from verify.formats.files import read_source
from verify.formats.witness import Recording
from verify.model.errors import InputError, counted, listing
from verify.model.verdict import Outcome, Remark, Verdict, Witness
from verify.semantics.stepwise import Explored, Stepwise


def replayed(models: Sequence[Model], settings: Settings, path: str, number: int | None) -> Verdict:
    recordings = witness.parse(read_source(path))
    recording = _chosen(recordings, number, str(models[0]))
    settings = _as_checked(models, settings, recording)
    space: Stepwise
    if len(recordings) > 1 and (settings.hide or settings.final):
        space = Explored(observed_alone(composed(models, settings), settings))
    else:
        space = stepwise_space(models, settings)
    pinning = None
    if isinstance(space, Explored) and (recording.opaque or any(step.values for step in recording.steps)):
        from verify.semantics.data.pinning import Pinning

        pinning = Pinning.of(space.lts, recording.opaque)
    found = replay(space, recording.steps, settings.max_states, pinning=pinning, mediated=recording.mediated)
    tell = _followed if len(found.taken) == len(recording.steps) else _stopped
    return tell(space, recording, found).assuming(*space.assumptions)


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


def _as_checked(models: Sequence[Model], settings: Settings, recording: Recording) -> Settings:
    """Some checks have defaults of their own, which the user never typed."""
    formats = {model.format for model in models}
    if not formats.isdisjoint(PROCESS_FORMATS):
        return settings
    is_view = any(not (step.event or step.silent) for step in recording.steps)
    if formats == {"bpel"} and is_view and not settings.choreography:
        raise InputError("this run is in the actions of a choreography; name that file with --choreography")
    if recording.kind == "conversation" and not settings.queues and "cfsm" not in formats:
        return replace(settings, queues="mailbox")
    if recording.mediated and not (settings.adapter or settings.evidence):
        return replace(settings, adapter="mockup")
    return settings


def _followed(space: Stepwise, recording: Recording, found: Replay) -> Verdict:
    states = [space.start, *(step.target for step in found.steps)]
    loop = None if recording.loop is None else [*found.taken, len(found.steps)][recording.loop]
    closes = loop is not None and states[loop].number == states[-1].number
    verdict, caveats = walked(space, found.steps, loop if closes else None), []
    if verdict.outcome is Outcome.UNKNOWN:
        return verdict
    if found.differing:
        caveats.append(f"{counted(found.differing, 'step leads', 'steps lead')} to another state than in the witness.")
    if loop is not None and not closes:
        caveats.append("The witness's loop does not come back to the same state.")
    summary = f"{space.name} can take the witness's {counted(len(found.taken), 'step')}."
    return replace(verdict, summary=summary, caveats=(*verdict.caveats, *map(Remark, caveats)))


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
        outcome=Outcome.UNKNOWN if space.incomplete and not refusing else Outcome.FAILS,
        summary=f"{space.name} can take only {len(found.taken):,} of the {counted(len(recording.steps), 'step')}.",
        witness=Witness("replay", (run,), (finding,)),
        caveats=(*verdict.caveats, *hints),
    )
