"""Aldebaran files: `des (initial, transitions, states)`, then a `(source, label, target)` line each."""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
import webencodings
from numpy.typing import NDArray

from verify.kernels.graph import group_by, group_starts, grouped
from verify.kernels.threads import each, each_if_large
from verify.model.actions import canonical
from verify.model.errors import InputError, counted, listing
from verify.model.lts import LTS, MOST_STATES, SILENT, TAU, Ints, Origin, Rows
from verify.model.progress import tick
from verify.model.source import Source, Span
from verify.model.steps import State, Step
from verify.model.tuning import tuning
from verify.notations.aut import scanner
from verify.notations.aut.body import Body
from verify.notations.aut.printer import Printer
from verify.text.actions import SILENT_WORDS
from verify.text.files import NOT_UTF8, UNDECODABLE, opened, plain_letters

_HEADER = re.compile(rb"\s*des\s*\(\s*(\d{1,30})\s*,\s*(\d{1,30})\s*,\s*(\d{1,30})\s*\)\s*", re.IGNORECASE)
_DISTRIBUTION = re.compile(r"\d\s+\d+\s*/\s*\d+\s+\d+\s*\)\s*$")
_PROBABILISTIC = "this transition has several targets with their chances, but probabilistic systems are not supported"
_SPACES = re.compile("[\xa0\u2000-\u200a\u202f]")
_CURLY_QUOTES = re.compile("[\u201c\u201d\u201e](.*)[\u201c\u201d]")
_INNER_QUOTE = "\uff02"
"""A full-width quotation mark. It stands for a plain one where mCRL2 would take that for the end of the label."""
_STATE = "state "
_LINES_AT_A_TIME = 1 << 16


@dataclass(frozen=True)
class Lines(Origin):
    """Finds a transition's line by counting, so that no line number is stored.

    `sources` has each line's source, unless they ascend, and `numbers` each state's number in the file.
    """

    path: str
    header_line: int
    blank_lines: Ints
    written: LTS
    sources: Ints | None
    numbers: Ints | None

    def state(self, number: int) -> State:
        return State(f"{_STATE}{self._number(number)}")

    def step(self, source: int, transition: int) -> Step:
        line = int(self._lines(np.int32(transition)))
        label = self.written.actions[self.written.labels[transition]]
        text = f'({self._number(source)}, "{label}", {self._number(self.written.targets[transition])})'
        return Step(label, State(""), (Span(Source(self.path, text, line), line, 1, len(text)),))

    def rows(self, transitions: Ints) -> Rows:
        targets = self.written.targets[transitions]
        numbers = targets if self.numbers is None else self.numbers[targets]
        return Rows(self.path, self._lines(transitions).tolist(), [f"{_STATE}{n}" for n in numbers.tolist()])

    def _lines(self, transitions: Ints | np.int32) -> NDArray[np.intp]:
        positions = transitions if self.sources is None else self._positions[transitions]
        return np.asarray(self.blank_lines.searchsorted(positions, "right") + positions + self.header_line + 1)

    @cached_property
    def _positions(self) -> Ints:
        return group_by(self.sources, self.written.states)[1]

    def _number(self, state: int) -> int:
        return int(state if self.numbers is None else self.numbers[state])


def read(path: str) -> LTS:
    """Only `tau` is silent in the result: see `with_silent`."""
    # Once it has freed a large block, glibc keeps smaller ones for reuse, and does not map new pages for each chunk.
    np.empty(16 * tuning().chunk, np.uint8)
    with opened(path) as file:
        chunks, _ = webencodings.iter_decode(iter(partial(file.read, tuning().chunk), b""), "utf-8")
        return _scan(path, chunks, os.fstat(file.fileno()).st_size)


def parse(source: Source) -> LTS:
    return _scan(source.path, [source.text], len(source.text))


def with_silent(lts: LTS, silent: Sequence[str]) -> LTS:
    """Make these labels silent. By default that is `tau` or, if the file has none, `i`."""
    has_tau = bool(lts.labels.min(initial=1) == SILENT)
    if not silent:
        if "i" not in lts.actions:
            return lts
        if has_tau:
            return lts.assuming(f"In {lts.name}, 'i' is visible, since the file also uses 'tau'.")
        return lts.hiding(["i"]).assuming(f"In {lts.name}, 'i' is silent.")
    if has_tau and TAU not in silent:
        lts = lts.relabelled([len(lts.actions), *range(1, len(lts.actions))], (*lts.actions, TAU))
    said = f"In {lts.name}, only {listing(map(repr, silent))} {'are' if len(silent) > 1 else 'is'} silent."
    return lts.hiding(silent).assuming(said)


def write(lts: LTS) -> Iterator[bytes | memoryview]:
    """`lts` should have no unused visible action."""
    visible = lts.actions[1:]
    if any(word in visible for word in SILENT_WORDS) or any("\n" in action or "\r" in action for action in visible):
        raise InputError("an .aut file cannot hold a visible action that is named 'tau' or has a line break")
    # Only a `tau` elsewhere in the file keeps `i` visible, so an unreachable state supplies one.
    marker = "i" in visible and not (lts.labels == SILENT).any()
    yield f"des ({lts.initial},{lts.transitions + marker},{lts.states + marker})\n".encode()
    printer = Printer(lts.graph, [f",{_spelling(action)},".encode() for action in lts.actions])
    transitions = range(lts.transitions)
    parts = [transitions[start : start + _LINES_AT_A_TIME] for start in transitions[::_LINES_AT_A_TIME]]
    for first in range(0, len(parts), 2):
        yield from each(printer.lines, parts[first : first + 2])
        tick("Writing transitions", parts[first].start, lts.transitions)
    if marker:
        yield f'({lts.states},"{TAU}",{lts.states})\n'.encode()


def _scan(path: str, chunks: Iterable[str], size: int) -> LTS:
    blocks = _whole_lines(chunks)
    header, first_block = _header(path, blocks)
    initial, transitions, states = _counts(header)
    body = Body(chain([first_block], blocks), states, min(transitions, size // scanner.SHORTEST_LINE), transitions)
    if body.problem:
        kind, block, position = body.problem
        problem = scanner.PROBLEMS[kind]
        if "range" in problem:
            problem += f": the header gives {counted(states, 'state')}, numbered from 0"
        at = _place(path, block, position, header.line + 1 + body.transitions + len(body.blank_lines))
        raise InputError(_PROBABILISTIC if _DISTRIBUTION.search(at.text) else problem, at)
    if body.transitions != transitions:
        way = "the file may be cut short" if body.transitions < transitions else "correct the header"
        found = f"the header promises {counted(transitions, 'transition')}, but the file has {body.transitions:,}"
        raise InputError(f"{found}; {way}", header)

    names, (sources, labels, targets), blank_lines = tuple(body.actions), body.columns, body.blank_lines
    del body  # So that each column is freed as soon as it has been replaced.
    numbers = None
    states = max(initial, int(sources.max(initial=0)), int(targets.max(initial=0))) + 1
    if states > 2 * transitions + 1:  # Memory follows what the file holds, and not how high it counts.
        numbers = np.unique(np.concatenate([sources, targets, [initial]]))
        sources, targets = (numbers.searchsorted(ends).astype(np.int32) for ends in (sources, targets))
        initial, states = int(numbers.searchsorted(initial)), len(numbers)
    offsets, is_grouped = group_starts(sources, states), bool((sources[:-1] <= sources[1:]).all())
    if not is_grouped:
        labels, targets = each_if_large(partial(grouped, keys=sources, starts=offsets), [labels, targets], transitions)
    written = LTS(offsets, labels, targets, names, initial, name=path)
    lines = Lines(path, header.line, np.array(blank_lines, np.int32), written, None if is_grouped else sources, numbers)
    lts = replace(written, origin=lines)
    spelled = "\n".join(["", *names, ""])
    is_plain = spelled.isascii() and not any(sign in spelled for sign in ("|", " \n", "\n "))
    return lts if is_plain else _normalised(lts)


def _whole_lines(chunks: Iterable[str]) -> Iterator[bytearray]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    pending = bytearray()
    for chunk in chunks:
        text = newlines.decode(chunk if chunk.isascii() else _SPACES.sub(" ", chunk)).encode(errors="replace")
        end = text.rfind(b"\n") + 1
        pending += memoryview(text)[:end]
        if end:
            yield pending
            pending = bytearray()
        pending += text[end:]
    yield pending + b"\n"


def _header(path: str, blocks: Iterator[bytearray]) -> tuple[Span, bytearray]:
    """The first line that is not blank, and the rest of its block."""
    line = 1
    for block in blocks:
        start = len(block) - len(block.lstrip())
        line += block.count(b"\n", 0, start)
        if start < len(block):
            return _place(path, block, start, line), block[block.index(b"\n", start) + 1 :]
    return Span(Source(path, ""), 1), bytearray()


def _counts(header: Span) -> tuple[int, int, int]:
    match = _HEADER.fullmatch(header.text.encode())
    if not match:
        cause = "; probabilistic systems are not supported" if "/" in header.text else ""
        raise InputError(f"expected the header 'des (initial state, transitions, states)'{cause}", header)
    initial, transitions, states = map(int, match.groups())
    if max(transitions, states) > MOST_STATES:
        raise InputError(f"the limit is {MOST_STATES:,} states and as many transitions; check the header", header)
    if initial >= states:
        raise InputError(f"the initial state is out of range: there are {states:,}, numbered from 0", header)
    return initial, transitions, states


def _place(path: str, block: bytearray, position: int, line: int) -> Span:
    start = block.rfind(b"\n", 0, position) + 1
    text = block[start : block.index(b"\n", position)].decode()
    return Span(Source(path, text, line), line, len(block[start:position].decode(errors="ignore")) + 1)


def _normalised(lts: LTS) -> LTS:
    """Give each label one spelling, however it was typed or pasted."""
    for label, action in enumerate(lts.actions):
        if UNDECODABLE in action:
            raise InputError(NOT_UTF8, lts.step(int(np.argmax(lts.labels == label))).places[0])
    return lts.renamed(list(map(_meaning, lts.actions)))


def _meaning(label: str) -> str | None:
    label = plain_letters(unicodedata.normalize("NFC", label)).replace(_INNER_QUOTE, '"')
    label = label.strip() or label
    if quoted := _CURLY_QUOTES.fullmatch(label):
        label = quoted[1]
    return None if label in SILENT_WORDS else canonical(label)


def _spelling(action: str) -> str:
    """mCRL2 reads a quoted label up to its next quote, and a bare one up to its next comma, without its blanks."""
    if '"' in action and not re.search(r'\A"|[\s,]', action):
        return action
    return '"' + action.replace('"', _INNER_QUOTE) + '"'
