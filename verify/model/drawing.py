"""A diagram as its author drew it. Each figure has the place of its element, by which steps and findings name it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from verify.model.source import Span

Point = tuple[float, float]
Outline = Literal["band", "box", "circle", "diamond", "note", "sheet", "store", "frame"]
Border = Literal["plain", "thick", "double", "dashed", "dashed double"]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2


class Label(NamedTuple):
    """Text that is wrapped in a box, and centred or `flush` left. If `upright`, it reads from bottom to top."""

    text: str
    box: Box
    upright: bool = False
    flush: bool = False


@dataclass(frozen=True)
class Shape:
    """A `band` is a pool or a lane. `icon` names a symbol, which is `filled` for what is thrown. `marks` go below.

    A `header` is a strip that is ruled off for the name.
    """

    outline: Outline
    box: Box
    at: Span
    title: str
    labels: Sequence[Label] = ()
    border: Border = "plain"
    icon: str = ""
    filled: bool = False
    marks: Sequence[str] = ()
    header: Box | None = None


@dataclass(frozen=True)
class Line:
    """`tail` is the symbol at which it starts."""

    style: Literal["flow", "message", "link", "directed link"]
    points: Sequence[Point]
    at: Span
    title: str
    labels: Sequence[Label] = ()
    tail: Literal["", "default", "conditional"] = ""


@dataclass(frozen=True)
class Drawing:
    """Shapes are listed from the back to the front. `note` says if the layout is not the author's."""

    title: str
    shapes: Sequence[Shape]
    lines: Sequence[Line]
    note: str = ""
