"""Pictures of models and runs: for `convert`, for reports and for notebooks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from verify.api.description import Conversion
from verify.api.models import Model
from verify.api.options import Settings
from verify.api.spaces import PROCESS_FORMATS, composed, exploration, matches
from verify.api.walks import observed_alone
from verify.formats.files import read_source, require_writable
from verify.model.automaton import Party, System, Transition
from verify.model.errors import InputError, LimitReached, listing
from verify.model.lts import LTS, TAU
from verify.model.source import Source
from verify.model.verdict import Run
from verify.report import diagram, html, notations, stage
from verify.report.diagram import Budget, Diagram
from verify.report.timeline import tracks
from verify.semantics.party import party_lts
from verify.semantics.stepwise import Explored, Stepwise

_AS_WRITTEN = Settings(max_states=100_000)
_DRAWN_OPTIONS = ("hide", "final", "silent", "replace", "bound", "choreography", "map")
_FIRST_STATES = 2_000
_LARGEST_FILE_SHOWN = 5_000_000


class Notation(NamedTuple):
    write: Callable[[Diagram], str]
    budget: Budget


NOTATIONS = {
    ".dot": Notation(notations.dot, Budget(10_000, 50_000)),
    ".mmd": Notation(notations.mermaid, Budget(150, 400)),  # Mermaid refuses more than 500 edges.
    ".svg": Notation(html.svg, Budget(150, 300)),
}


def write_picture(conversion: Conversion) -> str:
    """The state space; or of a lone party, its own automaton with its guards."""
    notation = NOTATIONS[conversion.extension]
    as_written = len(conversion.models) == 1 and not conversion.changes_behaviour and not conversion.settings.replace
    parties = list(_parties(conversion.models)) if as_written else []
    drawn = diagram.of_system(parties[0] if len(parties) == 1 else Explored(conversion.lts), notation.budget)
    conversion.notes += (drawn.left_out,) if drawn.left_out else ()
    return notation.write(drawn)


def notation_of(path: str) -> Notation:
    if (extension := Path(path).suffix.lower()) not in NOTATIONS:
        raise InputError(f"cannot tell what to draw in {path}; the extensions are {listing(NOTATIONS)}")
    return NOTATIONS[extension]


def picture_of(run: Run, notation: Notation) -> str:
    (track,) = tracks([run])
    return notation.write(diagram.of_run(track, notation.budget))


def portrait(model: Model) -> str | None:
    """An SVG of the process or of each party; None if the file does not say which process it means."""
    diagrams = [diagram.of_system(space) for space in (*_parties([model]), *_systems([model]))]
    return html.svg(*diagrams) if diagrams else None


def exhibits(models: Sequence[Model], options: Mapping[str, Any]) -> stage.Exhibits:
    """`options` are the keyword arguments of the check that loaded the models."""
    settings = replace(_AS_WRITTEN, **{name: options[name] for name in _DRAWN_OPTIONS if options.get(name)})
    distinct = list({str(model): model for model in models}.values())
    files = list({model.path: model for model in models}.values())
    sources = list(_sources(files[: stage.MOST_FILES]))
    more = {model.path for model in files if model.format != "lts"} - {source.path for source in sources}
    formula = str(options.get("formula", ""))
    return stage.Exhibits(sources, _systems(distinct, settings), _parties(distinct, settings), formula, more)


def require_page(path: str) -> None:
    """A forgotten name, as in `--report a.ccs`, must not cost the user a file."""
    require_writable(path)
    target = Path(path).resolve()
    if target.is_file() and target.stat().st_size and target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report would overwrite {path}; give it a name that ends in .html")


def _sources(models: Sequence[Model]) -> Iterator[Source]:
    for model in models:
        file = Path(model.path)
        if model.source:
            yield model.source
        elif model.format != "lts" and file.is_file() and file.stat().st_size <= _LARGEST_FILE_SHOWN:
            yield read_source(model.path)


def _parties(models: Sequence[Model], settings: Settings = _AS_WRITTEN) -> Iterator[Stepwise]:
    for model in models:
        if isinstance(model.content, System):
            for party in model.content.parties:
                yield from _cast(party, model, settings) if model.pick in (None, party.name) else ()


def _systems(models: Sequence[Model], settings: Settings = _AS_WRITTEN) -> Iterator[Stepwise]:
    """Each process alone, unless it cannot stand alone or is too large."""
    choreography = settings.choreography or next((model.path for model in models if model.format == "ebbp"), None)
    alone = replace(settings, replace={}, choreography=choreography)
    for model in models:
        with suppress(InputError, LimitReached):
            if model.format in PROCESS_FORMATS:
                space = exploration(model, alone, merge=True)
                yield Explored(
                    observed_alone(space if isinstance(space, LTS) else space.explored(_FIRST_STATES), alone)
                )
            elif model.format == "bpel" and choreography:
                yield Explored(observed_alone(composed([model], alone), alone))
            elif model.format == "bpel":
                from verify.api.workflows import system_of

                yield from _cast(system_of([model], alone).parties[0], model, settings)


def _cast(party: Party, model: Model, settings: Settings) -> Iterator[Stepwise]:
    """The party under the name of each role that it plays. One that is replaced plays none."""
    roles = [role for role, player in settings.replace.items() if str(model) == str(player)]
    if isinstance(model.content, System) and len(model.content.parties) > 1 and not model.pick:
        roles = [role for role in roles if role == party.name]
    if roles or party.name not in settings.replace:
        lts = party_lts(party, partial(_label, hide=settings.hide))
        others = [role for role in roles if role != party.name]
        yield Explored(replace(lts, name=f"{party.name} as {listing(others)}") if others else lts)


def _label(transition: Transition, hide: Sequence[str]) -> str | None:
    action = transition.action
    text = str(action) if action else None
    if action and action.parameters:
        text = f"{text}({', '.join(parameter.type or parameter.name for parameter in action.parameters)})"
    if action and any(matches(name, str(action)) for name in hide):
        text = f"{text} (hidden)"
    if transition.guard is not None:
        from verify.formats import guards

        text = f"{text or TAU} [{guards.write(transition.guard)}]"
    return text
