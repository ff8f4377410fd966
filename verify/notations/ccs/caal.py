"""CAAL's project files: JSON, with the source under `ccs` and the checks under `properties`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from verify.model.errors import InputError
from verify.model.source import Source
from verify.model.suite import Check
from verify.notations.ccs import reader as ccs
from verify.notations.ccs.terms import Specification
from verify.text.files import source_of

_RECORDED = {"0": "holds", "1": "fails"}
_RELATIONS = {
    "Bisimulation": ("bisim", "strong", "weak"),
    "SimulationEquivalence": ("bisim", "simulation", "weak-simulation"),
    "TraceEquivalence": ("bisim", "trace", "weak-trace"),
    "Simulation": ("refines", "simulation", "weak-simulation"),
    "TraceInclusion": ("refines", "trace", "weak-trace"),
}
"""For each kind of property, its command and its strong and weak relation."""


def project(source: Source) -> dict[str, Any]:
    try:
        content = json.loads(source.text)
    except json.JSONDecodeError as error:
        raise InputError(f"a .caal project must be JSON: {error.msg}", source.span(error.pos)) from None
    except (RecursionError, ValueError):
        raise InputError("this JSON is too deep, or has too long a number, to be a project", source.span(0)) from None
    if not isinstance(content, dict) or not isinstance(content.get("ccs"), str):
        raise InputError('a .caal project needs its source as text under "ccs"', source.span(0))
    if content.get("inputMode") == "TCCS":
        raise InputError("this project is in timed CCS, which is not supported", source.span(0))
    return content


def parse(source: Source) -> Specification:
    """Places count lines in the CCS source, as CAAL's editor shows it."""
    embedded = source_of(f"{source.path}#ccs", project(source)["ccs"])
    return replace(ccs.parse(embedded), path=source.path)


def checks(source: Source) -> Iterator[Check]:
    """Each property as a command line, with the status that CAAL recorded as its expected outcome."""
    properties = project(source).get("properties") or []
    if not isinstance(properties, list):
        raise InputError('a .caal project needs a list under "properties"', source.span(0))
    starts = [source.span(key.start()) for key in re.finditer(r'(?<!\\)"className"', source.text)]
    for index, found in enumerate(properties):
        line = starts[index].line if len(starts) == len(properties) else 1
        check = Check(source.path, line, f"property {index + 1}")
        try:
            yield _check(check, found)
        except InputError as error:
            yield replace(check, error=error)


def _check(check: Check, found: object) -> Check:
    if not (isinstance(found, dict) and isinstance(options := found.get("options"), dict)):
        raise InputError('a property needs a "className" and "options"')

    def option(name: str) -> str:
        if not (isinstance(value := options.get(name), str) and value.strip()):
            raise InputError(f'this property needs text under "{name}"')
        return value.strip()

    kind, file = str(found.get("className")), Path(check.file).name
    file = f"./{file}" if file.startswith("-") else file
    check = replace(check, expected=_RECORDED.get(str(found.get("status"))), comment=str(options.get("comment") or ""))
    if kind == "HML":
        formula = f"{option('topFormula')}\n;{options.get('definitions') or ''}"
        text = f"{option('process')} satisfies {' '.join(option('topFormula').rstrip(';').split())}"
        words: tuple[str, ...] = ("hml", f"{file}:{option('process')}", f"--formula={formula}")
    elif kind in _RELATIONS:
        command, *relations = _RELATIONS[kind]
        if option("type") not in ("strong", "weak"):
            raise InputError(f'the "type" of a property is strong or weak, not {option("type")}')
        relation = relations[option("type") == "weak"]
        first, second = option("firstProcess"), option("secondProcess")
        text = f"{option('type')} {kind} of {first} and {second}"
        if command == "bisim":
            words = (command, f"{file}:{first}", f"{file}:{second}", "--equivalence", relation)
        else:
            words = (command, f"{file}:{second}", f"{file}:{first}", "--preorder", relation)
    elif check.expected:
        raise InputError(f"this property has a recorded status, but its kind '{kind}' is not known")
    else:
        return replace(check, unsupported=f"its kind '{kind}' is not known")
    return replace(check, text=f"{check.text}: {text}", words=words)
