"""Reads the runs back from what `--json` printed."""

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from verify.checks.simulation.released import values_in
from verify.model.errors import InputError
from verify.model.guards import Value
from verify.model.source import Source
from verify.model.steps import Event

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
    parties: Mapping[str, str] = {}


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
    except (AttributeError, KeyError, TypeError, ValueError, ArithmeticError, RecursionError):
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
            _values(step),
            dict(step["target"].get("parties", {})),
        )
        for step in run["steps"]
    ]
    loop = None if run.get("loop") is None else range(len(steps) + 1).index(run["loop"])
    return Recording(str(run["system"]), steps, loop, kind, dict(result.get("opaque", {})), "interactions" in result)


def _values(step: Any) -> dict[str, Value]:
    values = dict(step["values"]) if "values" in step else values_in(step.get("note", ""))
    values |= {name: Fraction(str(value)) for name, value in values.items() if isinstance(value, float)}
    values |= {name: Fraction(*map(int, text.split("/"))) for name, text in step.get("fractions", {}).items()}
    return {
        name: value.numerator if isinstance(value, Fraction) and value.denominator == 1 else value
        for name, value in values.items()
        if not isinstance(value, Fraction) or value.denominator < _FINEST
    }
