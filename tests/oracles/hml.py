"""The meaning of a formula as a set of states, with fixed points found by iteration."""

from tests.oracles.systems import on_silent_cycle, steps, weak_targets
from verify.model.modal import Op


def satisfying(lts, formula):
    moves, everything = steps(lts), frozenset(range(lts.states))
    alphabet = {"tau"} | {action for own in moves.values() for action, _ in own}
    modalities = [alphabet if m is None else {a or "tau" for a in m} for m in formula.modalities]

    def meaning(node, bound):
        op, left, right = Op(formula.ops[node]), formula.lefts[node], formula.rights[node]
        if node in bound:
            return bound[node]
        if op in (Op.MIN, Op.MAX):
            value = everything if op == Op.MAX else frozenset()
            while (following := meaning(left, bound | {node: value})) != value:
                value = following
            return value
        a, b = (meaning(operand, bound) if operand >= 0 else None for operand in (left, right))
        actions = modalities[formula.kinds[node]] if formula.kinds[node] >= 0 else None
        if op == Op.UNTIL:
            value = {s for s in a if any(x in actions and t in b for x, t in moves[s]) or ("tau" in actions and s in b)}
            while more := {s for s in a if any(x == "tau" and t in value for x, t in moves[s])} - value:
                value |= more
            return frozenset(value)
        test = {
            Op.TRUE: lambda s: True,
            Op.FALSE: lambda s: False,
            Op.FINAL: lambda s: lts.final[s],
            Op.LOOPS: lambda s: on_silent_cycle(moves, s),
            Op.NOT: lambda s: s not in a,
            Op.AND: lambda s: s in a and s in b,
            Op.OR: lambda s: s in a or s in b,
            Op.DIAMOND: lambda s: any(t in a for x, t in moves[s] if x in actions),
            Op.BOX: lambda s: all(t in a for x, t in moves[s] if x in actions),
            Op.WEAK_DIAMOND: lambda s: any(t in a for x in actions for t in weak_targets(moves, s, x)),
            Op.WEAK_BOX: lambda s: all(t in a for x in actions for t in weak_targets(moves, s, x)),
        }[op]
        return frozenset(filter(test, everything))

    return meaning(formula.root, {})


def satisfies(lts, formula):
    return lts.initial in satisfying(lts, formula)


def random_formula(random):
    """Text with two variables, of which X may use Y. Neither recurs under `not`."""

    def part(depth, variables, closed):
        if depth == 0:
            return random.choice(["tt", "ff", "final", "loops", *variables * 3, *closed])
        actions = random.choice(["a", "b", "tau", "-", "a,tau", "a,b", "c"])
        left, right = part(depth - 1, variables, closed), part(random.randrange(depth), variables, closed)
        return random.choice(
            [
                f"({left} and {right})",
                f"({left} or {right})",
                f"<{actions}>{left}",
                f"[{actions}]{left}",
                f"<<{actions}>>{left}",
                f"[[{actions}]]{left}",
                f"({left} until <{actions}> {right})",
                f"not {part(depth - 1, [], closed)}",
            ]
        )

    x, y = (random.choice(["min", "max"]) for _ in range(2))
    return f"{part(1, [], ['X', 'Y'] * 4)}; X {x}= {part(3, ['X'], ['Y'])}; Y {y}= {part(3, ['Y'], [])};"
