"""A layout for a diagram whose file has none: ranks from left to right, by Graphviz, and a band for each process."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pygraphviz

from verify.model.drawing import Box, Point
from verify.notations.bpmn.elements import ACTIVITIES, Definitions, Kind, Node

_MARGIN, _HEADER, _GAP, _BLACK_BOX = 30, 30, 50, 60
_POINTS_PER_INCH = 72


class Position(NamedTuple):
    id: str
    box: Box | None = None
    points: Sequence[Point] = ()
    label: Box | None = None
    is_expanded: bool = False


def laid_out(definitions: Definitions) -> Iterator[Position]:
    """What is inside a sub-process is drawn in a frame of its own, below its process."""
    pools = {pool.process: pool.id for pool in definitions.pools}
    scopes = [n for root in definitions.own for n in root.walk() if n.body]
    ranked = [(scope, _ranked(scope)) for scope in scopes]
    width = max((_size(graph)[0] for _, graph in ranked), default=200) + 2 * _MARGIN + _HEADER
    boxes: dict[str, Box] = {}
    top = 0.0
    for scope, graph in ranked:
        height = _size(graph)[1] + 2 * _MARGIN
        frame = Position(pools.get(scope, scope.id), Box(0, top, width, height), is_expanded=True)
        inside = list(_positions(scope, graph, (_HEADER + _MARGIN, top + height - _MARGIN)))
        boxes = {one.id: one.box for one in (frame, *inside) if one.box} | boxes
        yield from (frame, *inside)
        top += height + _GAP
    for pool in (pool for pool in definitions.pools if pool.process not in scopes):
        yield Position(pool.id, boxes.setdefault(pool.id, Box(0, top, width, _BLACK_BOX)))
        top += _BLACK_BOX + _GAP
    for flow in definitions.message_flows:
        source, target = (
            boxes.get(end.id) if end.at.source is flow.at.source else None for end in (flow.source, flow.target)
        )
        if source and target:
            yield Position(flow.id, points=_between(source, target))


def _extent(node: Node) -> tuple[float, float]:
    return (100, 70) if node.kind in ACTIVITIES else (50, 50) if node.tag.endswith("Gateway") else (36, 36)


def _ranked(scope: Node) -> Any:
    """A boundary event is ranked with its activity, from which its flows then leave."""
    graph = pygraphviz.AGraph(directed=True, strict=False, rankdir="LR", nodesep=0.6, ranksep=0.6, splines="polyline")
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    numbers = {node: number for number, node in enumerate(scope.body)}
    for node in sorted(scope.body, key=lambda node: node.kind is not Kind.START):
        if not node.host:
            width, height = (side / _POINTS_PER_INCH for side in _extent(node))
            graph.add_node(numbers[node], width=width, height=height)
    for node in scope.body:
        for key, flow in enumerate(node.outgoing):
            ends = numbers[node.host or node], numbers[flow.target]
            graph.add_edge(*ends, f"{numbers[node]}-{key}", arrowhead="none", weight=0 if node.host else 1)
    graph.layout("dot")
    return graph


def _size(graph: Any) -> list[float]:
    return [float(number) for number in graph.graph_attr["bb"].split(",")[2:]]


def _positions(scope: Node, graph: Any, origin: Point) -> Iterator[Position]:
    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return origin[0] + x, origin[1] - y

    numbers = {node: number for number, node in enumerate(scope.body)}
    for node in scope.body:
        (x, y), (width, height) = point(graph.get_node(numbers[node.host or node]).attr["pos"]), _extent(node)
        if node.host:
            x, y = x + 30 - 38 * node.host.boundaries.index(node), y + _extent(node.host)[1] / 2
        yield Position(node.id, Box(x - width / 2, y - height / 2, width, height))
        for key, flow in enumerate(node.outgoing):
            edge = graph.get_edge(numbers[node.host or node], numbers[flow.target], f"{numbers[node]}-{key}")
            points = [point(text) for text in edge.attr["pos"].split()]
            corners = points if flow.target is (node.host or node) else points[::3]
            yield Position(flow.id, points=[(x + width / 2, y), *corners[1:]] if node.host else corners)


def _between(source: Box, target: Box) -> list[Point]:
    """From the edge of one to the edge of the other. A pool is met straight above or below."""
    start = source.centre[0] if source.x else target.centre[0]
    end = target.centre[0] if target.x else start
    if source.y < target.y:
        return [(start, source.y + source.height), (end, target.y)]
    return [(start, source.y), (end, target.y + target.height)]
