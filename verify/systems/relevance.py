"""Refuses an option that would change nothing, since the answer would be to another question than was meant."""

from collections.abc import Sequence

from verify.model.errors import InputError, listing
from verify.model.lts import TAU
from verify.model.settings import Settings
from verify.notations.notation import Document, PartyNotation
from verify.systems.spaces import is_choreography

_SUBJECTS = {
    "queues": "parties",
    "bound": "queues and BPEL processes",
    "ignore_guards": "parties",
    "replace": "parties",
    "evidence": "parties",
    "adapter": "parties",
    "open": "BPEL processes",
    "closed": "BPEL processes",
    "allow_fault": "BPEL and BPMN processes",
    "wire": "BPEL processes",
    "choreography": "BPEL processes",
    "map": "a BPEL process with a choreography",
    "final": "models with no final states of their own",
    "silent": ".aut files",
}
_HARMLESS: dict[str, object] = {"queues": "none", "bound": Settings.bound, "silent": (TAU,)}
_INSTEAD = {"silent": "use --hide", "bound": "to limit the search, use --max-states"}


def require_relevant(settings: Settings, models: Sequence[Document], *, queued: bool = False) -> None:
    """Each option must bear on at least one of the models. A `queued` check has queues even if the models have none."""
    bearing = {option for model in models for option in model.notation.options}
    if settings.choreography:
        bearing.add("final")
    elif not any(map(is_choreography, models)):
        bearing.discard("map")
    for option, subject in _SUBJECTS.items():
        given = getattr(settings, option)
        if given and given != _HARMLESS.get(option) and option not in bearing:
            flag, way = f"--{option.replace('_', '-')}", _INSTEAD.get(option, "leave it out")
            names = listing(dict.fromkeys(model.path for model in models))
            raise InputError(f"{flag} is for {subject}, so it does not apply to {names}; {way}")
    is_bounded = queued or settings.adapter or settings.queues not in (None, "none")
    if settings.bound != Settings.bound and not is_bounded and all(_is_rendezvous(m, settings) for m in models):
        problem = "--bound is the length of queues, but these parties meet by rendezvous"
        raise InputError(f"{problem}; add --queues mailbox or --queues pairwise, or leave it out")
    for notation in dict.fromkeys(model.notation for model in models):
        notation.validate([model for model in models if model.notation == notation], settings)


def _is_rendezvous(model: Document, settings: Settings) -> bool:
    """A process that is translated into a party may have instances, which `--bound` limits too."""
    if not isinstance(notation := model.notation, PartyNotation):
        return True
    return bool(model.written_parties) and (settings.queues or notation.queues) == "none"
