"""Puts the exact answer, the measures and the mismatches together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from verify.checks import gate
from verify.checks.compatibility import labels
from verify.checks.compatibility.decision import decide, within_bounds
from verify.checks.compatibility.flooding import Matrix, flood
from verify.checks.compatibility.measure import Measure
from verify.checks.compatibility.mismatches import mismatches
from verify.checks.compatibility.notions import NOTIONS
from verify.checks.compatibility.pairs import Pairs
from verify.checks.compatibility.projection import Side, face_to_face
from verify.checks.compatibility.service import Service
from verify.checks.compatibility.wording import Mismatch
from verify.model.errors import InputError, counted
from verify.model.similarity import HeatMap
from verify.model.verdict import Detail, Outcome, Remark, Table, Verdict

MOST_CELLS = 25_000_000
"""Of the matrix of states, and of the tables of labels."""
MOST_TRANSITION_PAIRS = 1_000_000_000
MISMATCHES_SHOWN = 10


def check(first: Side, second: Side, question: Measure) -> Verdict:
    """The verdict's first detail is a `HeatMap`."""
    (one, other), assumptions = face_to_face(first, second, question.thesaurus)
    notion, max_states = NOTIONS[question.notion], question.settings.max_states
    services = Service(one, other.name), Service(other, one.name)
    _refuse_if_too_large(*services)
    likeness = labels.compare(services[0].labels, services[1].labels, question.thesaurus)
    pairs = Pairs(*services, likeness, max_states)
    found: Sequence[Mismatch]
    found, dropped = within_bounds(pairs, mismatches(pairs, notion))
    if dropped and not any(fault.reachable for fault in found):
        answer, found = gate.unknown("No mismatch was found", dropped), []
    else:
        answer, found = decide(pairs, notion, found, max_states, question.replay)
    answer = gate.proved(answer, "No mismatch was found", dropped)
    if answer.outcome is Outcome.HOLDS and question.doubt:
        answer = Verdict(Outcome.UNKNOWN, question.doubt)
    if likeness.synonyms:
        assumptions.append(f"Synonyms: {', '.join(f'{ours} = {theirs}' for ours, theirs in likeness.synonyms)}.")
    matrix = flood(pairs, notion, question.iterations, question.round)
    return _measured(answer, pairs, matrix, found, question).assuming(*assumptions)


def _refuse_if_too_large(first: Service, second: Service) -> None:
    for noun, sizes, most in (
        ("states", [service.lts.states for service in (first, second)], MOST_CELLS),
        ("states or labels", [max(s.lts.states, len(s.labels)) for s in (first, second)], MOST_CELLS),
        ("transitions", [service.lts.transitions for service in (first, second)], MOST_TRANSITION_PAIRS),
    ):
        if sizes[0] * sizes[1] > most:
            raise InputError(
                f"{first.name} and {second.name} have {sizes[0]:,} by {sizes[1]:,} {noun}, and at most {most:,} pairs "
                "can be measured; shrink each with 'verify convert --minimize', or ask 'verify terminates' instead"
            )


def _measured(answer: Verdict, pairs: Pairs, matrix: Matrix, found: Sequence[Mismatch], question: Measure) -> Verdict:
    first, second = pairs.services
    degree = 1.0 if answer.outcome is Outcome.HOLDS else matrix.global_degree(question.threshold)
    values = matrix.degrees[np.ix_(first.block, second.block)]
    shown = found[:MISMATCHES_SHOWN]
    heat = HeatMap(
        "Mismatches"
        if len(shown) == len(found)
        else f"Mismatches (the first {len(shown)} of {len(found):,}; --json has all)",
        [_remark(pairs, mismatch) for mismatch in shown],
        (first.name, second.name),
        first.states,
        second.states,
        values,
        [mismatch.pair for mismatch in shown],
    )
    fields: dict[str, Any] = {
        "global": degree,
        "average": matrix.average(),
        "iterations": matrix.rounds,
        "mismatches": [_as_data(pairs, mismatch) for mismatch in found],
        "synonyms": [list(pair) for pair in pairs.likeness.synonyms],
    }
    details: list[Detail] = [heat, *answer.details]
    if question.matrix:
        rows = list(zip(first.states, values.tolist(), strict=True))
        digits = 2 if question.round is None else question.round
        cells = [[name, *(f"{value:.{digits}f}" for value in row)] for name, row in rows]
        details.append(Table("Matrix", ["", *second.states], cells))
        fields["matrix"] = {name: dict(zip(second.states, row, strict=True)) for name, row in rows}
    be = {Outcome.HOLDS: "are", Outcome.FAILS: "are not", Outcome.UNKNOWN: "may or may not be"}[answer.outcome]
    summary = (
        f"{first.name} and {second.name} {be} compatible under {matrix.notion.title}. "
        f"Global degree {degree:.2f}, average {fields['average']:.2f}, after {counted(matrix.rounds, 'round')}."
    )
    return replace(
        answer,
        summary=f"{summary} {answer.summary}".rstrip(),
        details=tuple(details),
        fields={**answer.fields, **fields},
    )


def _state_names(pairs: Pairs, mismatch: Mismatch) -> list[str]:
    return [service.states[state] for service, state in zip(pairs.services, mismatch.pair, strict=True)]


def _remark(pairs: Pairs, mismatch: Mismatch) -> Remark:
    first, second = _state_names(pairs, mismatch)
    later = "" if mismatch.reachable else ", once the above is mended"
    return Remark(f"{mismatch.kind} at ({first}, {second}){later}: {mismatch.text}", mismatch.places)


def _as_data(pairs: Pairs, mismatch: Mismatch) -> Mapping[str, Any]:
    return {
        "kind": str(mismatch.kind),
        "states": _state_names(pairs, mismatch),
        "text": mismatch.text,
        "places": [{"file": at.source.path, "line": at.line, "column": at.column} for at in mismatch.places],
        "reachable": mismatch.reachable,
    }
