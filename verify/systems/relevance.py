"""Refuses an option that would change nothing, since the answer would be to another question than was meant."""

from collections.abc import Sequence

from verify.model.errors import InputError, listing
from verify.model.lts import TAU
from verify.model.settings import Settings
from verify.notations.notation import Document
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


def require_relevant(settings: Settings, models: Sequence[Document]) -> None:
    """Each option must bear on at least one of the models."""
    bearing = {option for model in models for option in model.notation.options}
    if settings.choreography:
        bearing.add("final")
    elif not any(map(is_choreography, models)):
        bearing.discard("map")
    for option, subject in _SUBJECTS.items():
        given = getattr(settings, option)
        if models and given and given != _HARMLESS.get(option) and option not in bearing:
            flag, way = f"--{option.replace('_', '-')}", _INSTEAD.get(option, "leave it out")
            names = listing(dict.fromkeys(model.path for model in models))
            raise InputError(f"{flag} is for {subject}, so it does not apply to {names}; {way}")
    for notation in dict.fromkeys(model.notation for model in models):
        notation.validate([model for model in models if model.notation == notation], settings)
