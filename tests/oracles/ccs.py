"""Milner's rules by rewriting terms."""

import re

from verify import LTS
from verify.notations.ccs import terms as ccs


def flipped(action):
    return action[1:] if action[0] == "'" else "'" + action


def derivatives(term, specification):
    match term:
        case ccs.Reference(name=name):
            yield from derivatives(specification.definitions[name].body, specification)
        case ccs.Prefix(action=action, then=then):
            yield action, then
        case ccs.Choice(options=options):
            for option in options:
                yield from derivatives(option, specification)
        case ccs.Parallel(parts=parts):
            moves = [(i, a, after) for i, part in enumerate(parts) for a, after in derivatives(part, specification)]
            for i, a, after in moves:
                yield a, ccs.Parallel((*parts[:i], after, *parts[i + 1 :]))
                for j, b, other in moves:
                    if i < j and a is not None and b == flipped(a):
                        yield (
                            None,
                            ccs.Parallel((*parts[:i], after, *parts[i + 1 : j], other, *parts[j + 1 :])),
                        )
        case ccs.Restriction(term=inner, channels=channels):
            for a, after in derivatives(inner, specification):
                if a is None or a.lstrip("'") not in channels:
                    yield a, ccs.Restriction(after, channels)
        case ccs.Relabelling(term=inner, renames=renames):
            table = dict(renames) | {flipped(old): new and flipped(new) for old, new in renames}
            for a, after in derivatives(inner, specification):
                yield table.get(a, a), ccs.Relabelling(after, renames)


def explore(specification, name="Start", most=300, depth=None):
    """The state space, or None past `most` states. With `depth`, the tree of runs up to that length."""
    states, rows = [(ccs.Reference(name), 0)], []
    numbers = {states[0]: 0}
    for source, (term, level) in enumerate(states):
        if len(states) > most or len(repr(term)) > 6000:
            return None
        for action, after in derivatives(term, specification) if level != depth else ():
            state = (after, 0 if depth is None else level + 1)
            if numbers.setdefault(state, len(states)) == len(states):
                states.append(state)
            rows.append((source, action or "tau", numbers[state]))
    return LTS.of(rows)


def random_term(random, depth, names, guarded=False):
    """Only a guarded term may be a name."""
    if depth == 0:
        return random.choice(["0", *names, *names]) if guarded else "0"
    a, b = random.choice("abc"), random.choice(["a", "b", "c", "'a", "tau"])
    action = random.choice([a, a, f"'{a}", f"'{a}", "tau"])
    kind = random.choice(["prefix"] * 5 + ["+", "+", "|", "|", "restrict", "relabel"])
    if kind == "prefix":
        return f"{action}.{random_term(random, depth - 1, names, True)}"
    if kind in "+|":
        return "(" + f" {kind} ".join(random_term(random, depth - 1, names, guarded) for _ in range(2)) + ")"
    return f"({random_term(random, depth - 1, names, guarded)})" + (
        f" \\ {{{a}}}" if kind == "restrict" else f"[{b}/{a}]"
    )


def random_specification(random):
    top = random.choice(["P", "P | Q", "(P | Q) \\ {a}", "(P[b/a] | Q | P) \\ {b, c}", "tau.(P | Q) + Q"])
    p = random_term(random, random.randint(2, 4), random.choice([[], ["P"], ["P", "Q"]]))
    q = random_term(random, random.randint(2, 3), random.choice([[], ["Q"]]))
    return f"Start = {top};\nP = {p};\nQ = {q};\n"


def random_twins(random):
    """`L` is a nested network over shared definitions that may fork, and `R` is a copy with one small change."""

    def action():
        return random.choice(["a", "b", "tau", "x", "'x", "y", "'y", "'a", "x", "'x"])

    def name():
        return random.choice(["P0", "P1", "P2"])

    def wrapped(term):
        if random.random() < 0.5:
            return f"({term}) \\ {{{', '.join(random.sample('xya', random.randint(1, 2)))}}}"
        new = ["a", "b", "x", "y", "tau", "'x"]
        return f"({term})[{', '.join(f'{random.choice(new)}/{old}' for old in random.sample('abxy', 2))}]"

    def sequential(depth):
        if depth == 0:
            return name() if random.random() < 0.9 else "0"
        kind = random.random()
        if kind < 0.62:
            return f"{action()}.{sequential(random.choice([0, 0, depth - 1]))}"
        if kind < 0.85:
            return f"({action()}.{sequential(depth - 1)} + {action()}.{sequential(0)})"
        return f"{action()}." + (wrapped(name()) if kind < 0.92 else f"({action()}.0 | {action()}.0)")

    def network(width):
        left = random.randint(1, max(1, width - 1))
        term = name() if width == 1 else f"({network(left)} | {network(width - left)})"
        return wrapped(term) if random.random() < 0.35 else term

    text = f"L = ({network(random.randint(2, 4))}) \\ {{x, y}};\n" + "".join(
        f"P{i} = {sequential(2)};\n" for i in range(3)
    )
    twin = text.replace("L", "R").replace("P", "Q")
    old, new = random.choice(
        [(r"\.", ".tau."), (r"Q0(?! =)", "Q1"), (r"(?<!});", f" + {action()}.Q2;"), ("Q1 = ", "Q1 = tau.Q1 + ")]
    )
    if places := list(re.finditer(old, twin)):
        start, end = random.choice(places).span()
        twin = twin[:start] + new + twin[end:]
    return text + twin
