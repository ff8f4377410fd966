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
    """`seconds` is the CPU time that the suspects took."""

    seed: int
    case: Case
    result: verify.Result
    rank: int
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
            hits = [s.at.source.path == str(mutant) and s.at.line in case.mutant.lines for s in result.suspects]
            yield Ranked(seed, case, result, hits.index(True) + 1 if True in hits else NOT_NAMED, process_time() - start)
