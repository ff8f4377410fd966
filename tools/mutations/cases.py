"""Each family gives a model that passes a check, and the same with one line changed. None knows of the repairs.

The *changed line* is the one that was rewritten or put in. A dropped line is no longer there, so the two lines on
either side of the gap stand for it. A diagram's flows have no order, so for a dropped flow the two nodes that it
joined stand for it instead. A suspect on another line counts only if its repair undoes the change exactly, as when it
puts a dropped transition back in another place, or takes away the other of two equal lines.
"""

import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

import verify
from tools.workflows import process

SPECS = Path(__file__).resolve().parents[2] / "specs"
_COMPARISONS: list[Callable[[Path, Path], verify.Result]] = [verify.bisim, verify.conform]


class Mutant(NamedTuple):
    """`lines` are those of `text` that count as the changed one."""

    text: str
    lines: Sequence[int]
    kind: str
    original: str


class Case(NamedTuple):
    """`other` is the text of the second file, and `against` says what that is to the mutant.

    Only against "its old text" can the suspects be found by comparing lines.
    """

    extension: str
    other: str
    mutant: Mutant
    against: str
    check: Callable[[Path, Path], verify.Result]
    """Of the other file and the mutant's."""


def _graph(random: Random, states: int) -> list[tuple[int, int]]:
    """Every state is reachable, and can reach the last."""
    edges = [(random.randrange(max(0, state - 3), state), state) for state in range(1, states)]
    edges += [(state, random.randrange(state + 1, states)) for state in range(states - 1) if state not in dict(edges)]
    return sorted(edges + [(random.randrange(states - 1), random.randrange(states)) for _ in range(states // 3)])


def _changed(random: Random, text: str, choices: dict[str, Sequence[str]], drops: str) -> Mutant:
    """One match of a pattern becomes another word of its list, or a line that matches `drops` goes or is doubled."""
    pattern = random.choice([*choices, *filter(None, [drops])])
    found = random.choice(list(re.finditer(pattern, text, re.MULTILINE)))
    line = text.count("\n", 0, found.start(1)) + 1
    if pattern == drops:
        if random.random() < 0.7:
            return Mutant(text[: found.start()] + text[found.end() + 1 :], [line - 1, line], "dropped", text)
        other = random.choice(re.findall(drops, text, re.MULTILINE))
        return Mutant(f"{text[: found.start()]}{other}\n{text[found.start() :]}", [line], "added", text)
    words = [word for word in dict.fromkeys(choices[pattern]) if word != found[1]] or [found[1]]
    return Mutant(text[: found.start(1)] + random.choice(words) + text[found.end(1) :], [line], "rewritten", text)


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
    mutant = _changed(random, text, _own(text, r"\.(S\d+)$", r" (\w)\."), r"^(   \+ .*)$")
    return Case("ccs", text, mutant, "its state space", _by_behaviour)


def automata(random: Random) -> Case:
    """A party against its old version, or beside its partner."""
    states = random.randint(6, 14)
    signs = [random.choice("!?") for _ in range(states)]
    steps = [f"  s{s} -> s{t} : {signs[s]}m{n}" for n, (s, t) in enumerate(_graph(random, states))]
    text = "\n".join(["party P", "  initial s0", f"  final s{states - 1}", *steps, ""])
    mutant = _changed(random, text, _own(text, r"-> (s\d+)", r"[!?](m\d+)"), r"^(  s\d+ -> .*)$")
    if random.random() < 0.5:
        if random.random() < 0.5:
            return Case("fsa", text, mutant, "its state space", _by_behaviour)
        return Case("fsa", text, mutant, "its old text", verify.conform)
    partner = text.replace("party P", "party Q").translate(str.maketrans("!?", "?!"))
    return Case(
        "fsa", partner, mutant, "a partner", random.choice([verify.interop, verify.deadlock, verify.terminates])
    )


def _changed_process(random: Random, text: str) -> Mutant:
    words = _own(text, r'operation="(\w+)"', r"<from>('\w+')<", r"<from>(true|false)\(", r"<condition>.*= ('\w+')")
    return _changed(random, text, words, r"^( *<(?:invoke|reply|receive) [^>\n]*/>)$")


def bpel(random: Random) -> Case:
    """One of two processes that notify, call and choose for each other, beside the other or against its old version."""
    numbers = count()

    def block(depth: int) -> tuple[list[str], list[str]]:
        """The lines of both processes."""
        sides: tuple[list[str], list[str]] = ([], [])
        for _ in range(random.randint(1, 2) + (depth == 2)):
            first = random.randrange(2)
            leader, follower, shape = sides[first], sides[1 - first], random.randrange(3 if depth else 2)
            if shape < 2:
                own = f'partnerLink="peer" operation="op{next(numbers)}"'
                leader.append(f'<invoke {own} inputVariable="data"' + ' outputVariable="answer"' * shape + "/>")
                follower += [f'<receive {own} variable="got"/>', *[f'<reply {own} variable="data"/>'] * shape]
                continue
            follower.append("<pick>")
            test = f"<if>\n<condition>$data.field{next(numbers)} = '{random.choice('abc')}'</condition>"
            for opening, closing in ((test, "</sequence>"), ("<else>", "</sequence></else></if>")):
                own, inner = f'partnerLink="peer" operation="op{next(numbers)}"', block(depth - 1)
                leader += [opening, "<sequence>", f'<invoke {own} inputVariable="data"/>', *inner[first], closing]
                follower += [f'<onMessage {own} variable="got">', "<sequence>", *inner[1 - first]]
                follower.append("</sequence></onMessage>")
            follower.append("</pick>")
        return sides

    start = '<receive partnerLink="{}" operation="{}" variable="data" createInstance="yes"/>'
    client, server = block(2)
    client[:0] = [start.format("user", "start"), '<invoke partnerLink="peer" operation="open" inputVariable="data"/>']
    server[:0] = [start.format("peer", "open")]
    texts = [
        process(name, "<sequence>", *lines, "</sequence>") for name, lines in (("Client", client), ("Server", server))
    ]
    text, partner = random.sample(texts, 2)
    mutant = _changed_process(random, text)
    if random.random() < 0.3:
        return Case("bpel", text, mutant, "its old text", random.choice(_COMPARISONS))
    return Case("bpel", partner, mutant, "a partner", random.choice([verify.terminates, verify.deadlock]))


def examples(random: Random) -> Case:
    """A BPEL process of the examples. These have few mutants, so fresh seeds give no fresh cases."""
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
    check = verify.terminates if beside.endswith(".bpel") else verify.bisim
    against = "a partner" if beside.endswith(".bpel") else "a choreography" if beside else "its old text"
    mutant = _changed_process(random, text)
    return Case("bpel", text, mutant, against, lambda old, new: check(SPECS / beside if beside else old, new))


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
    mutant = _changed(random, text, words, "")
    if random.random() < 0.2:
        lost = random.randrange(len(flows))
        ends = [int(end[1:]) + 2 for end in flows[lost]]
        mutant = Mutant(text.replace(f"{lines[lost]}\n", ""), ends, "dropped", text)
    return Case("bpmn", text, mutant, "nothing", lambda _, changed: verify.sound(changed))


FAMILIES: dict[str, Callable[[Random], Case]] = {f.__name__: f for f in (ccs, automata, bpel, examples, bpmn)}
