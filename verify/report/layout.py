"""Places a diagram's states and transitions with Graphviz's `dot`, as built into the pygraphviz wheel.

Graphviz is told only the sizes of boxes. So no name is ever read as markup, and since our text is of fixed
width, the layout does not depend on the fonts that are installed.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pygraphviz
from rich.cells import cell_len

from verify.graphs.search import grouped
from verify.report.diagram import Diagram, Edge, Node

CHARACTER, LINE = 7.3, 14
"""The size of a character of the 12px monospace font in static/picture.css."""
_INCH, _MARGIN, _START_ARROW = 72, 10, 16
_WEIGHTS = {"run": 8, "gap": 7, "offer": 2, "plain": 1}
_EMPTY = 'border="0" cellpadding="0" cellspacing="0"><tr><td></td></tr>'


class Point(NamedTuple):
    x: float
    y: float

    def __str__(self) -> str:
        return f"{self.x:.1f},{self.y:.1f}"


@dataclass(frozen=True)
class Text:
    lines: list[str]

    @classmethod
    def of(cls, text: str, columns: int = 26, most_lines: int = 3) -> "Text":
        """Lines end at a blank, or else after the dot of a prefix, or else where they are full."""
        some = f".{{{columns // 3},{columns}}}"
        line = rf" ?(.{{1,{columns}}}$|{some}(?= )|{some}\.|.{{{columns}}})"
        lines = re.findall(line, " ".join(text[: 2 * columns * most_lines].split()))
        if len(lines) > most_lines:
            lines[most_lines - 1 :] = [f"{lines[most_lines - 1].rstrip('…')}…"]
        return cls(lines)

    @property
    def width(self) -> int:
        return math.ceil(CHARACTER * max(map(cell_len, self.lines), default=1))

    @property
    def height(self) -> int:
        return LINE * max(1, len(self.lines))


class Box(NamedTuple):
    node: Node
    text: Text
    centre: Point
    width: int
    height: int


class Arrow(NamedTuple):
    """`curve` is a cubic spline, or empty if a weightier transition draws it. `head` is a triangle."""

    edge: Edge
    text: Text
    centre: Point
    curve: list[Point]
    head: list[Point]


class Layout(NamedTuple):
    diagram: Diagram
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


class _Bundle:
    """The transitions from one state to another share a line, with their labels one above the other.

    The line runs from the state that was found first. Left to break cycles itself, depth first, `dot` makes a
    far taller picture and can take a hundred times as long.
    """

    def __init__(self, graph: pygraphviz.AGraph, source: int, target: int, edges: list[Edge], steady: bool) -> None:
        self.labels = {edge: Text.of(edge.step.caption if steady else edge.label, 34) for edge in edges}
        self.weight = max(_WEIGHTS[edge.role] for edge in edges)
        self.height = sum(text.height + 2 for text in self.labels.values())
        width = max(text.width for text in self.labels.values()) + 10
        room = f'<<table fixedsize="true" width="{width}" height="{self.height}" {_EMPTY}</table>>'
        ends, direction = sorted((source, target)), "back" if source > target else "forward"
        graph.add_edge(*ends, key=direction, label=room, weight=1 if steady else self.weight, dir=direction)
        self.line = graph.get_edge(*ends, direction).attr

    def arrows(self, point: Callable[[str], Point]) -> Iterator[Arrow]:
        tip, *curve = map(point, self.line["pos"].split())
        head = arrowhead(curve[0 if self.line["dir"] == "back" else -1], tip)
        x, y = point(self.line["lp"])
        y -= self.height / 2
        for edge, text in self.labels.items():
            centre = Point(x, y + text.height / 2 + 1)
            yield Arrow(edge, text, centre, curve if _WEIGHTS[edge.role] == self.weight else [], head)
            y += text.height + 2


def laid_out(diagram: Diagram, *, steady: bool = False) -> Layout:
    """If `steady`, the run has no bearing on the layout, so that the picture stays put while a user walks it."""
    # The limits on iterations keep a tangled graph from taking minutes.
    graph = pygraphviz.AGraph(strict=False, directed=True, nodesep=0.3, ranksep=0.25, nslimit=4, mclimit=0.5)
    numbers = {node: number for number, node in enumerate(diagram.nodes)}
    names = [_name(node) for node in numbers]
    sizes = [(name.width + 22, name.height + 14) for name in names]
    for number, (width, height) in enumerate(sizes):
        graph.add_node(number, label="", shape="box", fixedsize=True, width=width / _INCH, height=height / _INCH)
    between = grouped(diagram.edges, lambda edge: (numbers[edge.source], numbers[edge.target]))
    bundles = [_Bundle(graph, *ends, edges, steady) for ends, edges in between.items()]
    graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(written: str) -> Point:
        x, y = map(float, written.split(",")[-2:])
        return Point(round(x - left + _MARGIN, 1), round(top - y + _MARGIN + _START_ARROW, 1))

    boxes = [Box(node, names[i], point(graph.get_node(i).attr["pos"]), *sizes[i]) for node, i in numbers.items()]
    arrows = [arrow for bundle in bundles for arrow in bundle.arrows(point)]
    width, height = math.ceil(right - left) + 2 * _MARGIN, math.ceil(top - bottom) + 2 * _MARGIN + _START_ARROW
    return Layout(diagram, width, height, boxes, arrows)


def arrowhead(tail: Point, tip: Point) -> list[Point]:
    """The tip, and then the two corners behind it."""
    angle = math.atan2(tail.y - tip.y, tail.x - tip.x)
    return [tip, *(Point(tip.x + 11 * math.cos(angle + a), tip.y + 11 * math.sin(angle + a)) for a in (-0.35, 0.35))]


def _name(node: Node) -> Text:
    return Text([*Text.of(node.state.name).lines, *[node.hidden] * bool(node.hidden)])
