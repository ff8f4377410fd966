"""Refutes a comparison of models that are not exact, by a real run of one that the other lacks."""

from collections.abc import Iterator, Sequence

import numpy as np

from verify.checks.refinement.search import Preorder
from verify.checks.refinement.verdicts import check_refinement
from verify.graphs.search import closure
from verify.kernels.steps import Steps
from verify.model.lts import LTS, SILENT, Path
from verify.model.verdict import Verdict
from verify.semantics.communication.behaviour import Described


def refuted_by_a_run(spec: LTS, impl: LTS, max_states: int) -> Verdict | None:
    """Every relation requires that the one side has each real run of the other, and added steps only give it more."""
    if spec.dropped:
        return None
    verdict = check_refinement(spec, impl, Preorder("weak-trace"), max_states=max_states)
    if not verdict.witness or not impl.added:
        return verdict if verdict.witness else None
    run = verdict.witness.runs[-1]
    if not isinstance(run.steps, Path):
        return None
    # The witness stops before the step that has no match, so that step is confirmed with it.
    path = [int(transition) for transition in run.steps.transitions]
    for way in _ways_on(spec, impl, path):
        if isinstance(impl.origin, Described) and impl.initial == 0:
            impl.origin.behaviour.evidence(impl.origin.product, 0, [*path, *way])
            return verdict
        if all(map(impl.origin.is_exact, [*path, *way])):
            return verdict
    return None


def _ways_on(spec: LTS, impl: LTS, path: Sequence[int]) -> Iterator[list[int]]:
    """Silent steps from the end of a run, and then an action that `spec` cannot follow."""
    steps, numbers = Steps(*spec.graph), {action: number for number, action in enumerate(spec.actions)}

    def silent(state: int) -> list[int]:
        return [t for t in impl.leaving(state) if impl.labels[t] == SILENT]

    start = int(impl.targets[path[-1]]) if path else impl.initial
    before = closure([start], lambda state: impl.targets[silent(state)].tolist())
    ways: dict[int, list[int]] = {}
    for state, source in before.items():
        ways[state] = (
            [] if source is None else [*ways[source], next(t for t in silent(source) if impl.targets[t] == state)]
        )
        for way in ([*ways[state], t] for t in impl.leaving(state) if impl.labels[t] != SILENT):
            trace = [numbers.get(impl.actions[label], -1) for label in impl.labels[[*path, *way]].tolist() if label]
            if -1 in trace or not steps.can_follow(spec.initial, np.array(trace, np.int32), True):
                yield way
