"""Small models that explode unless a check is careful. There is no peer.

At the small scale each should take about a second. The large scale is ten times the size, and each should take under
20 s. There is no huge scale.
"""

from collections.abc import Iterator
from pathlib import Path

import verify
from tools import small_models, systems
from tools.benchmarks.harness import Case, Scale

_MODELS = [
    ("one if on {} fields", small_models.wide_condition, 25, "bpel", ["terminates"]),
    ("{} ifs in a row", small_models.ifs_in_a_row, 24, "bpel", ["deadlock"]),
    ("a flow with {} exclusive links", small_models.exclusive_links, 10, "bpel", ["terminates"]),
    ("a flow of {} branches", small_models.parallel_calls, 5, "bpel", ["deadlock"]),
    ("a flow of {} single calls", small_models.single_calls, 100, "bpel", ["terminates"]),
    ("{} event handlers", small_models.event_handlers, 6, "bpel", ["terminates"]),
    ("one guard on {} fields", small_models.wide_guard, 20, "gfsa", ["deadlock"]),
    ("{} fields tested twice", small_models.checked_twice, 20, "gfsa", ["terminates"]),
    ("any of {} complaints", small_models.any_complaint, 20, "gfsa", ["deadlock"]),
    ("the total of {} rising prices", small_models.total, 10, "gfsa", ["terminates"]),
    ("mediating {} notices", small_models.notices, 7, "gfsa", ["mediate"]),
    ("an adapter for a hub of {}", small_models.hub, 10, "gfsa", ["mediate", "--emit", "adapter"]),
    ("the highest of {} bids", small_models.auction, 6, "gfsa", ["deadlock"]),
    (
        "the highest of {} bids, by a formula",
        small_models.auction,
        6,
        "gfsa",
        ["hml", "--formula", "[true*]<true*>final"],
    ),
]


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    if scale == "huge":
        return
    factor = 10 if scale == "large" else 1
    for title, text, size, extension, (command, *options) in _MODELS:
        path = folder / f"{text.__name__}.{extension}"
        path.write_text(text(size * factor))
        yield Case(title.format(size * factor), [command, path.name, *options], "holds")
    chain, other = folder / "chain.aut", folder / "chain-other.aut"
    if not other.exists():
        verify.convert(lts := systems.chain(10**6 * factor), output=chain)
        verify.convert(systems.mutated(lts), output=other)
    yield Case(f"two runs of {10**6 * factor:,} steps as JSON", ["bisim", chain.name, other.name, "--json"], "fails")
