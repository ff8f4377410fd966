"""Rewrites one party in the text of its file, and leaves every other line and every comment as it is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import webencodings

from verify.model.automaton import Action, Direction, Mark, Party, Transition
from verify.model.source import Source
from verify.notations.automata import writer
from verify.text.files import source_of


def rewritten(source: Source, old: Party, new: Party, spelled: Callable[[Action], Action]) -> str:
    """`old` was read from `source`, and all its states are in `new`. `spelled` gives an action as the file would."""
    lines = {number: [line] for number, line in enumerate(source.lines, 1)}
    placed = [(step, step.at) for step in old.transitions if step.at]
    declarations = [at.line for at in old.states.values() if at]
    end = max([at.line for _, at in placed] or declarations)
    indent = re.split(r"\S", source.line(end))[0]
    kept, known = set(new.transitions), set(old.transitions)
    for step, at in placed:
        if step not in kept:
            comment = _COMMENT.match(at.text)
            lines[at.line] = [indent + comment[1]] if comment else []
    last = {step.source: at.line for step, at in placed}
    added = [step for step in dict.fromkeys(new.transitions) if step not in known]
    for step in sorted(added, key=lambda step: step.source not in last):
        lines[last.get(step.source, end)].append(indent + writer.transition(_respelled(step, spelled)))
    first = min([at.line for _, at in placed] or [end + 1]) - 1
    while first and source.line(first).lstrip().startswith("#"):
        first -= 1  # A comment stays with the transition below it.
    lines.setdefault(first, []).extend(indent + line for line in _declarations(old, new))
    return "\n".join(line for number in sorted(lines) for line in lines[number])


def saved_like(original: bytes, text: str) -> bytes:
    """The text with the encoding and line ends of the original. A line that both have keeps its very bytes."""
    encoding = webencodings.decode(original[:3], "utf-8")[1].name
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    saved = original.decode(encoding, errors)
    mark = saved[: saved.startswith("\ufeff")]
    lines = re.findall(r"([^\r\n]*)(\r\n|\r|\n|\Z)", saved.removeprefix(mark))
    usual = next((end for end, _ in Counter(end for _, end in lines).most_common() if end), "\n")
    known = {
        source_of("", line.encode(encoding, errors).decode(encoding, "replace")).text: line + (end or usual)
        for line, end in reversed(lines)
    }
    written = "".join(known.get(line, line + usual) for line in text.removesuffix("\n").split("\n"))
    return (mark + (written if saved.endswith(("\r", "\n")) else written.rstrip("\r\n"))).encode(encoding, errors)


_COMMENT = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^"#])*(#.*)')


def _respelled(step: Transition, spelled: Callable[[Action], Action]) -> Transition:
    return replace(step, action=step.action and spelled(step.action))


def _declarations(old: Party, new: Party) -> Iterator[str]:
    """The final marks of new states, and the marks that can no longer be inferred."""
    lists: dict[str, list[str]] = {"final": [s for s in new.states if s in new.final and s not in old.final]}
    for state, steps in new.leaving.items():
        directions = {step.action.direction for step in steps if step.action}
        inferred = {Mark.LEAD if way is Direction.SEND else Mark.FOLLOW for way in directions} or {Mark.FOLLOW}
        if state in new.marks and state not in old.marks and inferred != {new.marks[state]}:
            lists.setdefault(new.marks[state], []).append(state)
    return (f"{keyword} {writer.names(states)}" for keyword, states in lists.items() if states)
