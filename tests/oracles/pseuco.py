"""CCS with values by its rules, on tuples, with substitution for variables. Also random programs and their text."""

from verify import LTS

EXIT = "\u03b4"


class Wrong(Exception):
    """A run meets a division by zero, or an input from outside that has no range."""


def value(expression):
    if not isinstance(expression, tuple):
        return expression
    sign, left, right = expression[0], value(expression[1]), value(expression[2])
    if sign in "/%" and not right:
        raise Wrong
    return {"+": left + right, "/": left // (right or 1), "%": left % (right or 1), "<": left < right}[sign]


def substituted(term, name, number):
    if not isinstance(term, tuple):
        return number if term == name else term
    if term[0] == "bind" and term[2] == name:
        return ("bind", substituted(term[1], name, number), *term[2:])
    return tuple(substituted(part, name, number) for part in term)


def _port(channel):
    return f"{channel[0]}({value(channel[1])})" if channel[1:] else channel[0]


def steps(term, definitions):
    """Each is a port, a direction, a value or a test for one, and a function from the value to the target."""

    def inner(part, around, *, ending=False):
        for port, direction, passed, after in steps(part, definitions):
            if ending or port != EXIT:
                yield port, direction, passed, lambda v, after=after: around(after(v))

    match term:
        case ("1",):
            yield EXIT, "", None, lambda _: ("0",)
        case ("plain", name, then):
            yield name, "", None, lambda _: then
        case ("send" | "match" as kind, channel, passed, then):
            yield _port(channel), "!" if kind == "send" else "?", value(passed), lambda _: then
        case ("bind", channel, name, top, then):
            yield _port(channel), "?", range(top + 1) if top else all, lambda v: substituted(then, name, v)
        case ("when", test, then) if value(test):
            yield from steps(then, definitions)
        case ("call", name, argument):
            yield from steps(substituted(definitions[name], "n", value(argument)), definitions)
        case ("choice", left, right):
            yield from (*steps(left, definitions), *steps(right, definitions))
        case ("hide", part, names):
            for step in inner(part, lambda after: ("hide", after, names), ending=True):
                if step[0] in ("i", EXIT) or (step[0][0] in names) == ("*" in names):
                    yield step
        case ("then", first, then):
            yield from inner(first, lambda after: ("then", after, then))
            yield from (("i", "", None, lambda _: then) for step in steps(first, definitions) if step[0] == EXIT)
        case ("both", left, right):
            yield from inner(left, lambda after: ("both", after, right))
            yield from inner(right, lambda after: ("both", left, after))
            others = list(steps(right, definitions))
            for one in steps(left, definitions):
                for other in others:
                    sent, taken = (one, other) if one[1] == "!" else (other, one)
                    meet = (sent[1], taken[1]) == ("!", "?") and (
                        sent[2] in taken[2] if isinstance(taken[2], range) else taken[2] in (all, sent[2])
                    )
                    if one[0] == other[0] and (meet or one[0] == EXIT):
                        after = ("both", one[3](sent[2]), other[3](sent[2]))
                        yield "i" if meet else EXIT, "", None, lambda _, after=after: after


def state_space(main, definitions, most=150):
    """None if it has more states than `most`."""
    numbers, terms, rows = {main: 0}, [main], []
    for source, term in enumerate(terms):
        if len(terms) > most or len(repr(term)) > 1000:
            return None
        for port, direction, passed, after in steps(term, definitions):
            if passed is all:
                raise Wrong
            for one in passed if isinstance(passed, range) else [passed]:
                if numbers.setdefault(target := after(one), len(terms)) == len(terms):
                    terms.append(target)
                label = "tau" if port == "i" else f"{port}{direction}{one if direction else ''}"
                rows.append((source, label, numbers[target]))
    return LTS.of(rows)


def written(main, definitions):
    def data(e):
        return f"({data(e[1])} {e[0]} {data(e[2])})" if isinstance(e, tuple) else str(e)

    def port(channel):
        return f"{channel[0]}({data(channel[1])})" if channel[1:] else channel[0]

    def text(term):
        match term:
            case ("plain", name, then):
                return f"{name}.{text(then)}"
            case ("send" | "match" as kind, channel, passed, then):
                return f"{port(channel)}{'!' if kind == 'send' else '?'}({data(passed)}).{text(then)}"
            case ("bind", channel, name, top, then):
                return f"{port(channel)}?{name}{f':0..{top}' if top else ''}.{text(then)}"
            case ("when", test, then):
                return f"when ({data(test)}) {text(then)}"
            case ("call", name, argument):
                return f"{name}[{data(argument)}]"
            case ("hide", part, names):
                return f"({text(part)} \\ {{{', '.join(names)}}})"
            case (kind, left, right):
                return f"({text(left)} { {'choice': '+', 'both': '|', 'then': ';'}[kind] } {text(right)})"
        return term[0]

    return "".join(f"{name}[n] := {text(body)}\n" for name, body in definitions.items()) + text(main)


def random_program(random):
    def number(names):
        one = random.choice([0, 1, 2, *names * 3])
        more = ("+", one, 1)
        return random.choice(
            [one, one, one, more, ("%", more, 3), ("%", more, 2), ("/", 2, random.choice([one, more]))]
        )

    def process(depth, names, guarded, recurs=True):
        kinds = ["plain", "send", "send", "bind", "bind", "match", "choice", "choice", "when"]
        kind = random.choice(kinds * 2 + ["both", "then", "hide"]) if depth else "end"
        channel = random.choice([("a",), ("a",), ("b",), ("b", ("%", number(names), 2))])
        if kind == "end":
            return random.choice(
                [("0",), ("1",), *[("call", random.choice("PQ"), number(names))] * 3 * guarded * recurs]
            )
        if kind == "plain":
            return kind, random.choice("ic"), process(depth - 1, names, True, recurs)
        if kind in ("send", "match"):
            return kind, channel, number(names), process(depth - 1, names, True, recurs)
        if kind == "bind":
            name = random.choice("xy")
            return kind, channel, name, random.choice([0, 0, 1, 2]), process(depth - 1, [*names, name], True, recurs)
        if kind == "when":
            return kind, ("<", number(names), number(names)), process(depth - 1, names, guarded, recurs)
        if kind == "hide":
            return kind, process(depth - 1, names, guarded, recurs), (random.choice("ab"),)
        first = process(depth - 1, names, guarded, recurs and kind == "choice")
        return kind, first, process(depth - 1, names, guarded, recurs and kind != "both")

    definitions = {name: ("choice", process(2, ["n"], False), process(3, ["n"], False)) for name in "PQ"}
    whole = ("both", ("call", "P", 0), ("call", "Q", 1))
    whole = random.choice([whole, whole, ("then", whole, process(2, [], True))])
    return ("hide", whole, random.choice([("a",), ("a", "b"), ("*", "c"), ("*", "b", "c")])), definitions
