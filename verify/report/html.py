"""A verdict as HTML, and a diagram as SVG. The templates escape all text, and nothing is ever fetched."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from verify.model.errors import counted
from verify.model.similarity import HeatMap
from verify.model.verdict import Section, Table, Verdict
from verify.report import stage
from verify.report.canvas import Canvas
from verify.report.diagram import Diagram
from verify.report.heat import Window
from verify.report.layout import laid_out
from verify.report.stage import Exhibits, Stage
from verify.report.text import printable, shortened


def page(verdict: Verdict, exhibits: Exhibits) -> str:
    """One file with everything in it."""
    return _render("page.html", verdict=verdict, stage=Stage(verdict, exhibits))


def framed(document: str) -> str:
    """A page in a frame, which keeps its styles apart from those of a notebook."""
    return _render("frame.html", page=document)


def view(verdict: Verdict, exhibits: Exhibits) -> str:
    """The body of the page, for one that has loaded the files in static/."""
    return _render("view.html", verdict=verdict, stage=Stage(verdict, exhibits))


def board(verdict: Verdict, exhibits: Exhibits) -> str:
    """Only the findings, runs, graphs and files. Each state says which choices lead to it."""
    return _render("board.html", verdict=verdict, stage=Stage(verdict, exhibits, clickable=True))


def svg(*diagrams: Diagram) -> str:
    """A file with the diagrams side by side."""
    return _render("picture.svg", layouts=[laid_out(diagram) for diagram in diagrams])


def canvas(drawn: Canvas) -> str:
    """A file with the user's own diagram."""
    return _render("canvas-alone.svg", canvas=drawn)


def _render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def _static(name: str) -> Markup:
    return Markup((files("verify.report") / "static" / name).read_text("utf-8"))


def _finalized(value: object) -> object:
    return printable(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader("verify.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=_finalized,
)
_TEMPLATES.filters.update(shortened=shortened, counted=counted, quoted=stage.quoted)
_TEMPLATES.globals.update(
    static=_static,
    laid_out=laid_out,
    Window=Window,
    MOST_OFFERS=stage.MOST_OFFERS,
    MOST_REMARKS=stage.MOST_REMARKS,
)
_TEMPLATES.tests.update(
    heat_map=lambda detail: isinstance(detail, HeatMap),
    section=lambda detail: isinstance(detail, Section),
    table=lambda detail: isinstance(detail, Table),
)
