"""The mu-calculus by its definition, on tuples: sets of states, relations for paths, and iterated fixed points."""

from tests.oracles.systems import steps

NUMBERS = range(3)
LABELS = ("tau", "a", "b", *(f"c({n})" for n in NUMBERS))
_TRIED = range(6)
"""No label or formula has a number above 3, so these stand for all the natural numbers."""


def satisfying(lts, formula, bound=None):
    bound, moves, everything = bound or {}, steps(lts), set(range(lts.states))

    def part(operand, **more):
        return satisfying(lts, operand, bound | more)

    match formula:
        case ("true" | "false" | "val", *_):
            return everything if _allows(formula, "", bound) else set()
        case ("variable", name):
            return bound[name]
        case ("call", name, argument):
            return bound[name][_number(argument, bound)]
        case ("family", kind, name, parameter, size, first, body):
            table = dict.fromkeys(range(size), everything if kind == "nu" else set())
            while (following := {n: part(body, **{name: table, parameter: n}) for n in range(size)}) != table:
                table = following
            return table[_number(first, bound)]
        case ("!", operand):
            return everything - part(operand)
        case ("&&", left, right):
            return part(left) & part(right)
        case ("||", left, right):
            return part(left) | part(right)
        case ("forall", name, body):
            return set.intersection(*(part(body, **{name: n}) for n in _TRIED))
        case ("exists", name, body):
            return set.union(*(part(body, **{name: n}) for n in _TRIED))
        case ("<>", regular, body):
            goal = part(body)
            return {s for s, t in _paths(moves, everything, regular, bound) if t in goal}
        case ("[]", regular, body):
            return everything - part(("<>", regular, ("!", body)))
    kind, name, body = formula
    value = everything if kind == "nu" else set()
    while (following := part(body, **{name: value})) != value:
        value = following
    return value


def _number(argument, bound):
    name, step, size = argument
    return (bound.get(name, name) + step) % size


def _paths(moves, states, regular, bound):
    operator, *operands = regular
    if operator not in (".", "+", "*", "+*"):
        return {(s, t) for s in states for action, t in moves[s] if _allows(regular, action, bound)}
    first, second = (_paths(moves, states, operand, bound) for operand in (operands[0], operands[-1]))
    if operator == "+":
        return first | second
    if operator == ".":
        return {(s, u) for s, t in first for via, u in second if via == t}
    while more := {(s, u) for s, t in first for via, u in second if via == t} - first:
        first |= more
    return first | {(s, s) for s in states if operator == "*"}


def _allows(formula, action, bound):
    match formula:
        case ("val", name, limit):
            return bound[name] < limit
        case ("action", name):
            return action == name
        case ("c", argument):
            return action == f"c({bound.get(argument, argument)})"
        case ("!", operand):
            return not _allows(operand, action, bound)
        case ("&&" | "||" as sign, *operands):
            return (all if sign == "&&" else any)(_allows(operand, action, bound) for operand in operands)
        case ("forall" | "exists" as kind, name, body):
            return (all if kind == "forall" else any)(_allows(body, action, bound | {name: n}) for n in _TRIED)
    return formula == ("true",)


def written(formula):
    match formula:
        case ("variable" | "action", name):
            return name
        case ("c", argument):
            return f"c({argument})"
        case ("call", name, (number, step, size)):
            return f"{name}(({number} + {step}) mod {size})"
        case ("family", kind, name, parameter, _, (number, step, size), body):
            return f"({kind} {name}({parameter}:Nat = ({number} + {step}) mod {size}). {written(body)})"
        case ("val", name, limit):
            return f"val({name} < {limit})"
        case ("!", operand):
            return f"!{written(operand)}"
        case ("*" | "+*" as sign, operand):
            return f"({written(operand)}{sign[0]})"
        case ("<>" | "[]" as brackets, regular, body):
            return f"{brackets[0]}{written(regular)}{brackets[1]}{written(body)}"
        case ("forall" | "exists" as kind, name, body):
            return f"({kind} {name}:Nat. {written(body)})"
        case ("mu" | "nu" as kind, name, body):
            return f"({kind} {name}. {written(body)})"
        case (sign, left, right):
            return f"({written(left)} {sign} {written(right)})"
    return formula[0]


def alternation(formula):
    """The longest chain of fixed points of alternating kinds, each of which uses the one before."""

    def inner(part, negated):
        if part[0] in ("mu", "nu"):
            yield part, (part[0] == "mu") != negated
        for operand in part[1:]:
            if isinstance(operand, tuple):
                yield from inner(operand, negated != (part[0] == "!"))

    def depth(binder, least):
        below = inner(binder[2], least != (binder[0] == "mu"))
        used = repr(("variable", binder[1]))
        return max((depth(b, own) + (own != least) for b, own in below if used in repr(b)), default=1)

    return max((depth(*found) for found in inner(formula, False)), default=0)


def random_formula(random):
    def step(depth, numbers):
        if not depth or random.random() < 0.5:
            plain = [("true",), ("true",), *(("action", name) for name in LABELS[:3]), ("c", random.choice(NUMBERS))]
            return random.choice(plain + [("c", name) for name in numbers] * 3)
        match operator := random.choice(["!", "!", "&&", "||", "exists", "forall"]):
            case "!":
                return "!", step(depth - 1, numbers)
            case "&&" | "||":
                return operator, step(depth - 1, numbers), step(depth - 1, numbers)
        return operator, "k", step(depth - 1, [*numbers, "k"])

    def path(depth, numbers):
        if not depth or random.random() < 0.6:
            return step(2, numbers)
        operator = random.choice([".", "+", "*", "+*"])
        return operator, *(path(depth - 1, numbers) for _ in range(1 if "*" in operator else 2))

    def state(depth, variables, numbers, negated):
        if not depth:
            usable = [("variable", name) for name, own in variables.items() if own == negated]
            tests = [("val", name, random.randrange(4)) for name in numbers]
            return random.choice([("true",), ("false",), *usable * 4, *tests])
        operator = random.choice([*["&&", "||", "<>", "[]"] * 3, "!", "forall", "exists", "mu", "nu"])
        if operator in ("&&", "||"):
            return operator, *(state(depth - 1, variables, numbers, negated) for _ in range(2))
        if operator in ("<>", "[]"):
            return operator, path(2, numbers), state(depth - 1, variables, numbers, negated)
        if operator == "!":
            return "!", state(depth - 1, variables, numbers, not negated)
        if operator in ("mu", "nu"):
            return operator, "W", state(depth - 1, variables | {"W": negated}, numbers, negated)
        name = random.choice("nm")
        return operator, name, state(depth - 1, variables, [*numbers, name], negated)

    names, first = "XYZ"[: random.randrange(4)], random.randrange(2)
    formula = state(random.randrange(1, 4), dict.fromkeys(names, False), [], False)
    for name in names:
        guarded = random.choice(["<>", "[]"]), step(1, []), ("variable", name)
        formula = random.choice(["&&", "||"]), guarded, formula
    for index, name in enumerate(names):
        formula = ("mu", "nu")[(first + index) % 2], name, formula
    return formula


def random_formula_with_parameters(random):
    """Each parameter counts modulo a size of its own, so that a table holds all values of its fixed point."""

    def argument(numbers, size):
        return random.choice([*numbers, *numbers, 0]), random.randrange(3), size

    def family(depth, sizes, numbers):
        name, parameter, size = "XYZ"[len(sizes)], random.choice("nm"), random.choice([2, 3] if sizes else [3, 23])
        body = state(depth, sizes | {name: size}, [*numbers, parameter])
        return "family", random.choice(["mu", "nu"]), name, parameter, size, argument(numbers, size), body

    def state(depth, sizes, numbers):
        if not depth:
            calls = [("call", name, argument(numbers, size)) for name, size in sizes.items()]
            return random.choice([*calls * 3, ("val", random.choice(numbers), random.choice([1, 2, 22]))])
        operator = random.choice(["&&", "||", "<>", "[]", "family"][: 4 + (len(sizes) < 3)])
        if operator == "family":
            return family(depth - 1, sizes, numbers)
        if operator in ("&&", "||"):
            return operator, state(depth - 1, sizes, numbers), state(random.randrange(depth), sizes, numbers)
        step = random.choice([("true",), ("action", "a"), ("!", ("action", "b")), ("c", random.choice(numbers))])
        return operator, random.choice([step, step, step, ("*", step)]), state(depth - 1, sizes, numbers)

    formula = family(random.randint(2, 4), {}, [])
    return random.choice([formula, ("!", formula)])
