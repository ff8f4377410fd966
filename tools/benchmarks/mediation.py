"""`mediate` on two protocols with many binary choices each, and on long ones.

There are 65,536 combinations at the large scale, and 1,048,576 at the huge one.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from tools.benchmarks.harness import Case, Scale

Guard = Callable[[str, int], str]
"""The condition of a party's choice in a round."""


def alternating(rounds: int, condition: Guard, *, last: str = "") -> str:
    """The parties take turns to send an offer, and each chooses between two guarded ways to send it."""
    lines = [f"message {party}{n}(amount: int)" for party in "AB" for n in range(rounds)]
    lines += [f"condition {party}{n}_holds = {condition(party, n)}" for party in "AB" for n in range(rounds)]
    for party in "AB":
        lines += [f"party {party}", "initial 0", f"final {2 * rounds + 1}"]
        for state in range(2 * rounds):
            message, step = f"{'AB'[state % 2]}{state // 2}", f"{state} -> {state + 1} :"
            if message[0] == party:
                lines += [f"{step} !{message} [{message}_holds]", f"{step} !{message} [not {message}_holds]"]
            else:
                lines.append(f"{step} ?{message}")
        lines.append(f"{2 * rounds} -> {2 * rounds + 1} : " + ("?done" if party == "A" else f"!done {last}"))
    return "\n".join(lines) + "\n"


def mismatched(rounds: int, *, last: str = "!done") -> str:
    """A sends one of two messages in each round and B waits for one of two, so mock-ups bridge the difference."""
    lines = ["party A", "initial start", "final end", "start -> 0 : !begin", f"{rounds} -> end : ?done"]
    for n in range(rounds):
        lines += [f"{n} -> {n}a : !left{n}", f"{n} -> {n}a : !right{n}", f"{n}a -> {n + 1} : ?next{n}"]
    lines += ["party B", "initial start", "final end", "start -> 0 : ?begin", f"{rounds} -> end : {last}"]
    for n in range(rounds):
        lines += [f"{n} -> {n}a : ?left{n}", f"{n} -> {n}a : ?right{n}", f"{n}a -> {n + 1} : !next{n}"]
    return "\n".join(lines) + "\n"


def reordered(blocks: int, width: int, *, last: str = "?done") -> str:
    """B reads each block of A's messages backwards, and then answers it."""
    order = [f"item{n}" for n in range(width)]
    scripts = {
        "A": [*(f"!{item}" for item in order), "?next"] * blocks + ["!done"],
        "B": [*(f"?{item}" for item in reversed(order)), "!next"] * blocks + [last],
    }
    lines = []
    for party, actions in scripts.items():
        lines += [f"party {party}", "initial 0", f"final {len(actions)}"]
        lines += [f"{n} -> {n + 1} : {action}" for n, action in enumerate(actions)]
    return "\n".join(lines) + "\n"


def independent(party: str, n: int) -> str:
    return f"{party}{n}.amount > {n}"


def chained(party: str, n: int) -> str:
    """Each offer is compared with the one before, so no two combinations have the same constraints."""
    before = f"A{n}.amount" if party == "B" else f"B{n - 1}.amount" if n else "0"
    return f"{party}{n}.amount > {before}"


def thresholds(party: str, n: int) -> str:
    """All choices test one field, so most combinations contradict themselves."""
    return f"A0.amount > {2 * n + (party == 'B')}"


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    rounds = {"small": 2, "large": 8, "huge": 10}[scale]
    blocks = {"small": 1, "large": 100, "huge": 1000}[scale]
    families = {
        "independent": (alternating(rounds, independent), "holds"),
        "chained": (alternating(rounds, chained), "holds"),
        "thresholds": (alternating(rounds, thresholds), "holds"),
        "mismatched": (mismatched(rounds), "holds"),
        "contradictory": (alternating(rounds, independent, last="[A0.amount > 5 and A0.amount < 5]"), "fails"),
        "stuck": (mismatched(rounds, last="!other"), "fails"),
        "reordered": (reordered(blocks, 100), "holds"),
        "unfinished": (reordered(blocks, 100, last="?other"), "fails"),
    }
    for name, (text, expected) in families.items():
        (folder / f"{name}.gfsa").write_text(text)
        yield Case(f"{name} {expected}", ["mediate", f"{name}.gfsa", "--max-interactions", str(4**rounds)], expected)
