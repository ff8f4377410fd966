"""Where the changed line of each failing mutant comes among its suspects."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from time import process_time
from typing import NamedTuple

import verify
from tools.mutations.cases import FAMILIES, Case

NOT_NAMED = 99


class Ranked(NamedTuple):
    """`rank_by_line` gives no credit for undoing the change on another line. `seconds` is the suspects' CPU time."""

    seed: int
    case: Case
    result: verify.Result
    rank: int
    rank_by_line: int
    seconds: float


def ranks(family: str, seeds: Iterable[int], folder: Path) -> Iterator[Ranked]:
    """A mutant that is refused as input, or that passes its check, is left out."""
    for seed in seeds:
        case = FAMILIES[family](Random(seed))
        other, mutant = folder / f"other.{case.extension}", folder / f"mutant.{case.extension}"
        other.write_text(case.other, "utf-8")
        mutant.write_text(case.mutant.text, "utf-8")
        try:
            result = case.check(other, mutant)
        except verify.InputError:
            continue
        if result.verdict == "fails":
            start = process_time()
            suspects, seconds = result.suspects, process_time() - start
            on_line = [s.at.source.path == str(mutant) and s.at.line in case.mutant.lines for s in suspects]
            undoing = [_lines(s.edited.get(str(mutant), "")) == _lines(case.mutant.original) for s in suspects]
            yield Ranked(seed, case, result, min(_first(on_line), _first(undoing)), _first(on_line), seconds)


def _first(hits: list[bool]) -> int:
    return hits.index(True) + 1 if True in hits else NOT_NAMED


def _lines(text: str) -> list[str]:
    return sorted(filter(None, map(str.strip, text.splitlines())))
