"""A diagram in the languages of other tools: Graphviz's DOT, and Mermaid."""

import re
import textwrap

from verify.report.diagram import Diagram, Node
from verify.report.text import printable, shortened

_DOT_STYLES = {
    "plain": "",
    "run": ', color="#b3261e", fontcolor="#b3261e", penwidth=2.5',
    "offer": ", style=dashed",
    "gap": ", style=dotted",
}
_MERMAID_ARROWS = {"plain": "-->", "run": "==>", "offer": "-.->", "gap": "-.->"}


def dot(diagram: Diagram) -> str:
    names = _identifiers(diagram)
    lines = [f"digraph {_quoted(diagram.title)} {{", "  node [shape=box, style=rounded];"]
    if diagram.left_out:
        lines.append(f"  label={_quoted(diagram.left_out)};")
    lines += ["  start [shape=point];", "  start -> s0;"]
    for node, name in names.items():
        lines.append(f"  {name} [label={_quoted(_caption(node))}{', peripheries=2' * node.final}];")
    for edge in diagram.edges:
        attributes = f"label={_quoted(edge.label)}{_DOT_STYLES[edge.role]}"
        lines.append(f"  {names[edge.source]} -> {names[edge.target]} [{attributes}];")
    return "\n".join([*lines, "}", ""])


def mermaid(diagram: Diagram) -> str:
    names = _identifiers(diagram)
    lines = ["flowchart TD", '  start((" ")) --> s0']
    for node, name in names.items():
        opening, closing = ("(((", ")))") if node.final else ("(", ")")
        lines.append(f"  {name}{opening}{_coded(_caption(node))}{closing}")
    for edge in diagram.edges:
        lines.append(f"  {names[edge.source]} {_MERMAID_ARROWS[edge.role]}|{_coded(edge.label)}| {names[edge.target]}")
    if diagram.left_out:
        lines.append(f"  note[{_coded(diagram.left_out)}]")
    return "\n".join([*lines, ""])


def _identifiers(diagram: Diagram) -> dict[Node, str]:
    return {node: f"s{number}" for number, node in enumerate(diagram.nodes)}


def _caption(node: Node) -> str:
    return f"{shortened(node.state.name, 200)} {node.hidden}".rstrip()


def _quoted(text: str) -> str:
    """Graphviz expands backslashes and HTML entities even in a quoted label, and refuses very long ones."""
    lines = textwrap.wrap(printable(text), 120, drop_whitespace=False, max_lines=10, placeholder="…")
    return '"' + r"\n".join(re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines) + '"'


def _coded(text: str) -> str:
    """Even in quotes, Mermaid reads HTML, Markdown, icons and directives. Its entity codes stay text."""
    markup = r"[^\w !?',./+-]|(?<![^\W_])_|_(?![^\W_])|^[+-]|(?<=\d)\.(?= )|(?<=www)\."
    return '"' + (re.sub(markup, lambda found: f"#{ord(found[0])};", printable(text)) or " ") + '"'
