"""Each family gives a model that passes a check, and the same with one line changed. None knows of the repairs."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import verify

SPECS = Path(__file__).resolve().parents[2] / "specs"
NOT_NAMED = 99


class Case(NamedTuple):
    """`lines` are those of `mutant` that count as the changed one: for a dropped line, those on either side."""

    extension: str
    original: str
    mutant: str
    lines: Sequence[int]
    check: Callable[[Path, Path], verify.Result]
    """Of the original's file and the mutant's."""


def ranks(family: str, seeds: Iterable[int], folder: Path) -> dict[int, int]:
    """For each seed whose mutant fails, the position of the changed line among the suspects."""
    found = {}
    for seed in seeds:
        case = FAMILIES[family](Random(seed))
        original, mutant = folder / f"original.{case.extension}", folder / f"mutant.{case.extension}"
        original.write_text(case.original, "utf-8")
        mutant.write_text(case.mutant, "utf-8")
        try:
            result = case.check(original, mutant)
        except verify.InputError:
            continue
        if result.verdict == "fails":
            hits = [s.at.source.path == str(mutant) and s.at.line in case.lines for s in result.suspects]
            found[seed] = hits.index(True) + 1 if True in hits else NOT_NAMED
    return found


def _graph(random: Random, states: int) -> list[tuple[int, int]]:
    """Every state is reachable, and can reach the last."""
    edges = [(random.randrange(max(0, state - 3), state), state) for state in range(1, states)]
    edges += [(state, random.randrange(state + 1, states)) for state in range(states - 1) if state not in dict(edges)]
    return sorted(edges + [(random.randrange(states - 1), random.randrange(states)) for _ in range(states // 3)])


def _changed(random: Random, text: str, choices: dict[str, Sequence[str]], drops: str) -> tuple[str, list[int]]:
    """One match of a pattern becomes another word of its list, or a line that matches `drops` goes or is doubled."""
    pattern = random.choice([*choices, *filter(None, [drops])])
    found = random.choice(list(re.finditer(pattern, text, re.MULTILINE)))
    line = text.count("\n", 0, found.start(1)) + 1
    if pattern == drops:
        if random.random() < 0.7:
            return text[: found.start()] + text[found.end() + 1 :], [line - 1, line]
        other = random.choice(re.findall(drops, text, re.MULTILINE))
        return f"{text[: found.start()]}{other}\n{text[found.start() :]}", [line]
    words = [word for word in dict.fromkeys(choices[pattern]) if word != found[1]] or [found[1]]
    return text[: found.start(1)] + random.choice(words) + text[found.end(1) :], [line]


def _own(text: str, *patterns: str) -> dict[str, Sequence[str]]:
    """For each pattern that occurs, the words that it matches."""
    return {pattern: words for pattern in patterns if (words := re.findall(pattern, text, re.MULTILINE))}


def _by_behaviour(original: Path, mutant: Path) -> verify.Result:
    """The reference is a state space, so that its text gives nothing away."""
    return verify.bisim(verify.load(original).lts(), mutant)


def ccs(random: Random) -> Case:
    states = random.randint(6, 14)
    edges, lines = _graph(random, states), ["Start = S0;"]
    for state in range(states):
        targets = [target for source, target in edges if source == state] or [0]
        actions = random.sample("abcdefgh", len(targets))
        steps = (f"{a}.{random.choice(['', 'tau.', 'log.'])}S{t}" for a, t in zip(actions, targets, strict=True))
        lines.append(f"S{state} = " + "\n   + ".join(steps) + "\n   ;")
    text = "\n".join(lines) + "\n"
    return Case(
        "ccs", text, *_changed(random, text, _own(text, r"\.(S\d+)$", r" (\w)\."), r"^(   \+ .*)$"), _by_behaviour
    )


def automata(random: Random) -> Case:
    """A party against its old version, or beside its partner."""
    states = random.randint(6, 14)
    signs = [random.choice("!?") for _ in range(states)]
    steps = [f"  s{s} -> s{t} : {signs[s]}m{n}" for n, (s, t) in enumerate(_graph(random, states))]
    text = "\n".join(["party P", "  initial s0", f"  final s{states - 1}", *steps, ""])
    mutant, lines = _changed(random, text, _own(text, r"-> (s\d+)", r"[!?](m\d+)"), r"^(  s\d+ -> .*)$")
    if random.random() < 0.5:
        return Case("fsa", text, mutant, lines, _by_behaviour if random.random() < 0.5 else verify.conform)
    partner = text.replace("party P", "party Q").translate(str.maketrans("!?", "?!"))
    return Case("fsa", partner, mutant, lines, random.choice([verify.interop, verify.deadlock, verify.terminates]))


def bpel(random: Random) -> Case:
    """A process of the examples, against its choreography, against its old version or beside its partner."""
    file, beside = random.choice(
        [
            ("b2b/seller.bpel", "b2b/purchase.ebbp"),
            ("b2b/buyer.bpel", "b2b/purchase.ebbp"),
            ("bpel/agency.bpel", "bpel/hotel.bpel"),
            ("bpel/agency.bpel", ""),
            ("toyshop/shop1.bpel", ""),
            ("toyshop/requestor.bpel", ""),
        ]
    )
    text = (SPECS / file).read_text("utf-8")
    words = _own(text, r'operation="(\w+)"', r"<from>('\w+')<", r"<from>(true|false)\(", r"<condition>.*= ('\w+')")
    mutant, lines = _changed(random, text, words, r"^( *<(?:invoke|reply|receive) [^>\n]*/>)$")
    check = verify.terminates if beside.endswith(".bpel") else verify.bisim
    return Case("bpel", text, mutant, lines, lambda old, new: check(SPECS / beside if beside else old, new))


def bpmn(random: Random) -> Case:
    """A sound process of nested choices and forks."""
    nodes, flows = list[str](), list[tuple[str, str]]()

    def node(tag: str) -> str:
        nodes.append(f'<{tag} id="n{len(nodes)}"/>')
        return f"n{len(nodes) - 1}"

    def block(before: str, depth: int) -> str:
        for _ in range(random.randint(1, 2)):
            kind = random.choice(["task", "exclusiveGateway", "parallelGateway"]) if depth else "task"
            flows.append((before, before := node(kind)))
            if kind != "task":
                ends, before = [block(before, depth - 1) for _ in range(2)], node(kind)
                flows.extend((end, before) for end in ends)
        return before

    flows.append((block(block(node("startEvent"), 2), 1), node("endEvent")))
    lines = [f'<sequenceFlow id="f{n}" sourceRef="{a}" targetRef="{b}"/>' for n, (a, b) in enumerate(flows)]
    heading = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="P">'
    text = "\n".join([heading, *nodes, *lines, "</process></definitions>\n"])
    words = _own(text, r'targetRef="(\w+)"', r'sourceRef="(\w+)"')
    words |= {pattern: ["exclusive", "parallel"] for pattern in _own(text, r"<(\w+)Gateway")}
    return Case("bpmn", text, *_changed(random, text, words, ""), lambda _, mutant: verify.sound(mutant))


FAMILIES: dict[str, Callable[[Random], Case]] = {"ccs": ccs, "automata": automata, "bpel": bpel, "bpmn": bpmn}
