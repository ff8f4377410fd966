"""Pictures of models and runs: for `convert`, for reports and for notebooks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from verify.graphs.stepwise import Explored, Stepwise
from verify.model.automaton import Party, Transition
from verify.model.errors import InputError, LimitReached, listing
from verify.model.hiding import matches
from verify.model.lts import LTS, TAU
from verify.model.settings import Settings
from verify.model.source import Source
from verify.model.verdict import Run
from verify.notations.loading import files_of
from verify.notations.notation import Document, PartyNotation
from verify.report import diagram, graph_languages, html, stage
from verify.report.canvas import Canvas
from verify.report.diagram import Budget, Diagram
from verify.report.timeline import tracks
from verify.semantics.party import party_lts
from verify.systems.conversion import Conversion
from verify.systems.spaces import can_be_viewed, composed, exploration, is_choreography, observed_alone
from verify.text.files import read_source

_AS_WRITTEN = Settings(max_states=100_000)
_DRAWN_OPTIONS = ("hide", "final", "silent", "replace", "bound", "choreography", "map")
_FIRST_STATES = 2_000
_LARGEST_FILE_SHOWN = 5_000_000


class Language(NamedTuple):
    write: Callable[[Diagram], str]
    budget: Budget


LANGUAGES = {
    ".dot": Language(graph_languages.dot, Budget(10_000, 50_000)),
    ".mmd": Language(graph_languages.mermaid, Budget(150, 400)),  # Mermaid refuses more than 500 edges.
    ".svg": Language(html.svg, Budget(150, 300)),
}


def write_picture(conversion: Conversion) -> str:
    """The state space; or of a lone party, its own automaton with its guards; or of a diagram, that."""
    language = LANGUAGES[conversion.extension]
    as_written = len(conversion.documents) == 1 and not conversion.changes_behaviour and not conversion.settings.replace
    first = conversion.documents[0]
    if as_written and conversion.extension == ".svg" and not first.pick and (drawing := first.notation.drawing(first)):
        return html.canvas(Canvas(drawing))
    parties = list(_parties(conversion.documents)) if as_written else []
    drawn = diagram.of_system(parties[0] if len(parties) == 1 else Explored(conversion.lts), language.budget)
    conversion.notes += (drawn.left_out,) if drawn.left_out else ()
    return language.write(drawn)


def language_of(path: str) -> Language:
    if (extension := Path(path).suffix.lower()) not in LANGUAGES:
        raise InputError(f"cannot tell what to draw in {path}; the extensions are {listing(LANGUAGES)}")
    return LANGUAGES[extension]


def picture_of(run: Run, language: Language) -> str:
    (track,) = tracks([run])
    return language.write(diagram.of_run(track, language.budget))


def portrait(model: Document) -> str | None:
    """An SVG of the process or of each party; None if the file does not say which process it means."""
    if not model.pick and (drawing := model.notation.drawing(model)):
        return html.canvas(Canvas(drawing))
    diagrams = [diagram.of_system(space) for space in (*_parties([model]), *_systems([model]))]
    return html.svg(*diagrams) if diagrams else None


def exhibits(models: Sequence[Document], options: Mapping[str, Any]) -> stage.Exhibits:
    """`options` are the keyword arguments of the check that loaded the models."""
    settings = replace(_AS_WRITTEN, **{name: options[name] for name in _DRAWN_OPTIONS if options.get(name)})
    models = files_of(models)
    distinct = list({str(model): model for model in models}.values())
    files = list({model.path: model for model in models}.values())
    sources = list(_sources(files[: stage.MOST_FILES]))
    more = {model.path for model in files if model.notation.has_text} - {source.path for source in sources}
    formula = str(options.get("formula", ""))
    drawings = filter(None, (model.notation.drawing(model) for model in files))
    return stage.Exhibits(sources, _systems(distinct, settings), _parties(distinct, settings), formula, more, drawings)


def _sources(models: Sequence[Document]) -> Iterator[Source]:
    for model in models:
        file = Path(model.path)
        if model.source:
            yield model.source
        elif model.notation.has_text and file.is_file() and file.stat().st_size <= _LARGEST_FILE_SHOWN:
            yield read_source(model.path)


def _parties(models: Sequence[Document], settings: Settings = _AS_WRITTEN) -> Iterator[Stepwise]:
    for model in models:
        for party in model.written_parties:
            yield from _cast(party, model, settings) if model.pick in (None, party.name) else ()


def _systems(models: Sequence[Document], settings: Settings = _AS_WRITTEN) -> Iterator[Stepwise]:
    """Each process alone, unless it cannot stand alone or is too large."""
    choreography = settings.choreography or next((model.path for model in models if is_choreography(model)), None)
    alone = replace(settings, replace={}, choreography=choreography)
    for model in models:
        with suppress(InputError, LimitReached):
            if model.is_whole:
                space = exploration(model, alone, merge=True)
                yield Explored(
                    observed_alone(space if isinstance(space, LTS) else space.explored(_FIRST_STATES), alone)
                )
            elif can_be_viewed(model) and choreography:
                yield Explored(observed_alone(composed([model], alone), alone))
            elif isinstance(model.notation, PartyNotation) and not model.written_parties:
                for party in model.notation.systems([model], alone)[0].parties:
                    yield from _cast(party, model, settings)


def _cast(party: Party, model: Document, settings: Settings) -> Iterator[Stepwise]:
    """The party under the name of each role that it plays. One that is replaced plays none."""
    roles = [role for role, player in settings.replace.items() if str(model) == str(player)]
    if len(model.written_parties) > 1 and not model.pick:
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
        from verify.data import syntax as guards

        text = f"{text or TAU} [{guards.write(transition.guard)}]"
    return text
