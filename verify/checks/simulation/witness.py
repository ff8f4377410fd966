"""Reads the runs back from what `--json` printed."""

import json
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from verify.model.errors import InputError
from verify.model.guards import Value
from verify.model.source import Source
from verify.model.steps import Event

_NUMBER = r"\(?(-?\d{1,999}(?:\.\d{1,999})?)(?: / ([1-9]\d{0,999})\))?"
_ASSIGNMENT = re.compile(rf'(?:^|[;,] )([^;,]+?) = (?:(true|false)|"((?:[^"\\]|\\.)*)"|{_NUMBER})(?=$|[;,] )')
_FINEST = 10**18
"""A real with a larger denominator stands for an irrational number, so it is not the value itself."""


class Recorded(NamedTuple):
    """One step. `positions` are the lines and columns of its places, and `target` the name of its state."""

    action: str
    silent: bool
    target: str
    positions: frozenset[tuple[int, int]]
    event: Event | None = None
    note: str = ""
    values: Mapping[str, Value] = {}


class Recording(NamedTuple):
    """One run of a witness of this `kind`. It is `mediated` if `mediate` made it."""

    system: str
    steps: list[Recorded]
    loop: int | None
    kind: str
    opaque: Mapping[str, bool]
    mediated: bool


def parse(source: Source) -> list[Recording]:
    """The text is a whole result, or its `witness` alone."""
    try:
        data = json.loads(source.text)
        witness = data.get("witness", data)
        runs = [_recording(run, str(witness.get("kind")), data) for run in witness.get("runs", ())]
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON ({error.msg}); save a result with --json", source.span(error.pos)) from None
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{source.path} is not a witness as --json prints it") from None
    if not runs:
        raise InputError(f"{source.path} has no run; save the --json output of a check that fails")
    return runs


def _recording(run: Any, kind: str, result: Any) -> Recording:
    steps = [
        Recorded(
            str(step["action"]),
            bool(step["silent"]),
            str(step["target"]["name"]),
            frozenset((place["line"], place["column"]) for place in step["places"]),
            Event(**step["event"]) if "event" in step else None,
            step.get("note", ""),
            _values(step.get("note", "")),
        )
        for step in run["steps"]
    ]
    loop = None if run.get("loop") is None else range(len(steps) + 1).index(run["loop"])
    return Recording(str(run["system"]), steps, loop, kind, dict(result.get("opaque", {})), "interactions" in result)


def _values(note: str) -> dict[str, Value]:
    """Those in a note such as `Client to Shop; amount = 100, member = true`."""
    values: dict[str, Value] = {}
    for name, truth, text, numerator, denominator in _ASSIGNMENT.findall(note):
        if truth:
            values[name] = truth == "true"
        elif not numerator:
            values[name] = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)
        elif (number := Fraction(numerator) / int(denominator or 1)).denominator < _FINEST:
            values[name] = number.numerator if number.denominator == 1 else number
    return values
