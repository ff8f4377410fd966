"""One-step edits by brute force: each word in the place of each other of its kind, and each step's line dropped."""

import re

_WORDS = {
    "ccs": [r"\.(S\d+)$", r" (\w)\."],
    "fsa": [r"-> (s\d+)", r"[!?](m\d+)"],
    "bpel": [r'operation="(\w+)"'],
    "bpmn": [r'targetRef="(\w+)"', r'sourceRef="(\w+)"', r"<(exclusive|parallel)Gateway"],
}
_STEPS = {"ccs": r"   \+ ", "fsa": r"  s\d+ -> ", "bpel": r"<(invoke|reply|receive) ", "bpmn": r"<sequenceFlow "}


def one_step_edits(text, other, extension):
    """Each edited text, with the number of the line that differs. Words may also come from the `other` file."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        versions = [""] * bool(re.match(_STEPS[extension], line))
        for pattern in _WORDS[extension]:
            for found in re.finditer(pattern, line):
                words = sorted(set(re.findall(pattern, text + other, re.MULTILINE)) - {found[1]})
                versions += [line[: found.start(1)] + word + line[found.end(1) :] for word in words]
        for version in versions:
            yield index + 1, "\n".join([*lines[:index], version, *lines[index + 1 :]])


def distances(seen, gaps):
    """Bellman and Ford's relaxation of the `gaps` between pairs of nodes."""
    nearest = dict(seen)
    for _ in gaps:
        for (source, target), gap in gaps.items():
            if source in nearest:
                nearest[target] = min(nearest.get(target, float("inf")), nearest[source] + gap)
    return nearest
