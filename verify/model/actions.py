"""Multi-actions, such as mCRL2's `a(1)|b`, whose parts happen at once and so have no order."""

import re


def parts_of(action: str) -> list[str]:
    """An action that is not a well-formed multi-action is its own only part."""
    if "|" not in action:
        return [action]
    depth, bars = 0, [-1]
    for sign in re.finditer(r"[()|]", action):
        depth += {"(": 1, ")": -1, "|": 0}[sign[0]]
        bars += [sign.start()] if sign[0] == "|" and not depth else []
    parts = [action[start + 1 : end].strip() for start, end in zip(bars, [*bars[1:], len(action)], strict=True)]
    return parts if all(parts) and len(parts) > 1 else [action]


def canonical(action: str) -> str:
    return "|".join(sorted(parts_of(action)))
