"""Refuses an option that would change nothing, since the answer would be to another question than was meant."""

from collections.abc import Sequence

from verify.api.models import Model
from verify.api.options import Settings
from verify.api.spaces import PROCESS_FORMATS
from verify.model.errors import InputError, listing, suggestion
from verify.model.lts import LTS, TAU

_INSTEAD = {"--silent": "use --hide", "--bound": "to limit the search, use --max-states"}


def require_relevant(settings: Settings, models: Sequence[Model]) -> None:
    """Each option must bear on at least one of the models."""
    formats = {model.format for model in models}
    silent = [label for label in settings.silent if label != TAU]
    has_parties, has_bpel = not formats <= set(PROCESS_FORMATS), "bpel" in formats
    has_processes = bool(settings.choreography) or not formats.isdisjoint(PROCESS_FORMATS)
    has_choreography = bool(settings.choreography) or "ebbp" in formats
    for option, given, subject, applies in (
        ("--queues", settings.queues not in (None, "none"), "parties", has_parties),
        ("--bound", settings.bound != Settings.bound, "queues and BPEL processes", has_parties),
        ("--ignore-guards", settings.ignore_guards, "parties", has_parties),
        ("--replace", settings.replace, "parties", has_parties),
        ("--adapter", settings.adapter, "parties", has_parties),
        ("--evidence", settings.evidence, "parties", has_parties),
        ("--open", settings.open, "BPEL processes", has_parties),
        ("--wire", settings.wire, "BPEL processes", has_parties),
        ("--choreography", settings.choreography, "BPEL processes", has_bpel),
        ("--map", settings.map, "a BPEL process with a choreography", has_bpel and has_choreography),
        ("--final", settings.final, "models with no final states of their own", has_processes),
        ("--silent", silent, ".aut files", "aut" in formats),
    ):
        if given and models and not applies:
            way = _INSTEAD.get(option, "leave it out")
            names = listing(dict.fromkeys(model.path for model in models))
            raise InputError(f"{option} is for {subject}, so it does not apply to {names}; {way}")
    if silent:
        files = [model.content for model in models if model.format == "aut" and isinstance(model.content, LTS)]
        labels = {label for lts in files for label in lts.actions}
        for label in silent:
            if label not in labels:
                raise InputError(f"--silent names '{label}', which labels no transition{suggestion(label, labels)}")
