"""A verdict, or an error, as the JSON object of `--json`."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

import numpy as np

from verify.model.errors import InputError
from verify.model.lazy import Mapped
from verify.model.lts import SILENT, Path
from verify.model.source import Source, Span
from verify.model.steps import State, Step
from verify.model.verdict import Outcome, Remark, Run, Verdict
from verify.report import text

Json = dict[str, Any]
_STEPS_AT_A_TIME = 1000


def render(verdict: Verdict) -> Json:
    result = outline(verdict)
    for run in result["witness"]["runs"] if verdict.witness else ():
        run["steps"] = list(run["steps"])
    return result


def outline(verdict: Verdict) -> Json:
    """The object, in which a step is described only when it is looked at: a run can be millions of steps long."""
    result: Json = {"verdict": str(verdict.outcome), "message": text.render(verdict)}
    if witness := verdict.witness:
        result["witness"] = {
            "kind": witness.kind,
            "runs": [_run(run) for run in witness.runs],
            "findings": [_remark(finding) for finding in witness.findings],
        }
    if verdict.outcome is Outcome.FAILS:
        result["suspects"] = [
            {**place(suspect.at), "reason": suspect.reason, "repair": suspect.is_repair} for suspect in verdict.suspects
        ]
    result["assumptions"] = list(verdict.assumptions)
    result["caveats"] = [_remark(caveat) for caveat in verdict.caveats]
    return result | dict(verdict.fields)


def pieces(data: Json) -> Iterator[str]:
    """The JSON text of an outline, which is never in memory as a whole."""
    gap, runs = os.urandom(16).hex(), list[Mapped[Json]]()

    def stand_in(value: object) -> str:
        if not isinstance(value, Mapped):
            return str(value)
        runs.append(value)
        return gap

    first, *rest = json.dumps(data, default=stand_in).split(f'"{gap}"')
    yield first
    for steps, after in zip(runs, rest, strict=True):
        yield "["
        for start in range(0, len(steps), _STEPS_AT_A_TIME):
            yield ", " * bool(start) + _listed(steps.seeds[start : start + _STEPS_AT_A_TIME])
        yield f"]{after}"


def _listed(steps: Sequence[Step]) -> str:
    """The JSON text of the steps, without the brackets. Plain rows are joined by columns, which is much faster."""
    if not isinstance(steps, Path) or not (rows := steps.lts.origin.rows(np.asarray(steps.transitions, np.int32))):
        return json.dumps(list(map(_step, steps)))[1:-1]
    labels, actions = steps.lts.labels[steps.transitions].tolist(), steps.lts.actions
    heads, at = {}, Span(Source(rows.path, ""), -1)
    for label in set(labels):
        text = json.dumps(_step(Step(actions[label], State(""), (at,), silent=label == SILENT)))
        head, _, rest = text.rpartition("-1")
        middle, _, tail = rest.rpartition('""')
        heads[label] = f"{tail}, {head}"
    parts = [middle] * (4 * len(labels))
    parts[0::4], parts[1::4] = map(heads.__getitem__, labels), map(repr, rows.lines)
    parts[3::4] = map(quoted, rows.names)
    parts[0] = parts[0].removeprefix(f"{tail}, ")
    return "".join(parts) + tail


def render_error(error: InputError) -> Json:
    return {"verdict": "error", "message": str(error), **({"place": place(error.at)} if error.at else {})}


def place(span: Span) -> Json:
    return {"file": span.source.path, "line": span.line, "column": span.column}


def _run(run: Run) -> Json:
    result: Json = {"system": run.system, "start": _state(run.start), "steps": Mapped(_step, run.steps)}
    if run.loop is not None:
        result["loop"] = run.loop
    if run.offers is not None:
        result["offers"] = [_step(offer) for offer in run.offers]
    return result


def _step(step: Step) -> Json:
    result = {
        "action": step.action,
        "silent": step.silent,
        "places": [place(span) for span in step.places],
        "target": _state(step.target),
    }
    if step.note:
        result["note"] = step.note
    if step.outside:
        result["environment"] = True
    if step.values is not None:
        result |= _values(step.values)
    if event := step.event:
        result["event"] = {name: getattr(event, name) for name in event.__match_args__}
    return result


def _values(values: Mapping[str, Any]) -> Json:
    """A number that JSON would round is also given as a fraction."""
    from fractions import Fraction

    from verify.data.evaluation import as_json

    shown = {name: as_json(value) for name, value in values.items()}
    reals = {name: value for name, value in values.items() if isinstance(value, Fraction)}
    fractions = {n: str(v) for n, v in reals.items() if isinstance(shown[n], str) or Fraction(str(shown[n])) != v}
    return {"values": shown, **({"fractions": fractions} if fractions else {})}


def _state(state: State) -> Json:
    result = {"name": state.name, "places": [place(span) for span in state.places]}
    return result | ({"parties": dict(state.parties)} if state.parties else {})


def _remark(remark: Remark) -> Json:
    result = {"text": remark.text, "places": [place(span) for span in remark.places]}
    return result | ({"under": [_remark(inner) for inner in remark.under]} if remark.under else {})
