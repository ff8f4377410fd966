"""Asks the checks about random processes, and the interpreter whether their verdicts are true.

A `holds` is *refuted* if the interpreter has a run against it. A `fails` must *replay*: the interpreter sends the
witness's messages, at its activities, and ends as it says.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from random import Random
from typing import NamedTuple

import verify
from tools.truth import generator
from tools.truth.runs import Runs
from verify.model.automaton import Action, Claim, Direction, Ending, Finding, Firing, System, Transition
from verify.model.errors import InputError
from verify.model.guards import Value
from verify.model.source import Source
from verify.model.steps import Step
from verify.model.verdict import Run
from verify.notations.bpel.interpreter.contents import Content
from verify.notations.bpel.interpreter.network import Network
from verify.notations.bpel.interpreter.replay import Replayer
from verify.notations.bpel.interpreter.routes import by_operation
from verify.notations.bpel.interpreter.world import Outside
from verify.notations.bpel.project.wsdl import Definitions
from verify.semantics.communication.confirmation import DISOWNED

MOST_STATES = 600
EFFORTS = (300, 40_000)
"""Of a replay. Most succeed at once, and one that cannot succeed uses all that it is given."""
NUMBERS = (0, 1, 2, 3, -1, 1.5)


class Answer(NamedTuple):
    """`verdict` is `holds`, `fails`, `unknown` or `refused`. A `problem` says how the interpreter contradicts it."""

    seed: int
    question: str
    verdict: str
    problem: str = ""
    summary: str = ""


class Subject:
    """The processes of one system."""

    def __init__(self, texts: Sequence[str], names: Sequence[str]) -> None:
        self.models = [verify.parse(text, "bpel", path=name) for text, name in zip(texts, names, strict=True)]
        files = [(Source(name, text), Definitions()) for text, name in zip(texts, names, strict=True)]
        self.replayer = Replayer(files, System(()), _contents, effort=EFFORTS[0])

    @cached_property
    def runs(self) -> Runs:
        processes = self.replayer.processes
        return Runs(Network(processes, by_operation(processes), Outside(NUMBERS)), MOST_STATES)

    def replays(self, run: Run, *endings: Ending, else_if: Callable[[], bool] = lambda: False) -> bool:
        """Whether the run is real, and either ends in one of these ways or `else_if` holds."""
        steps = [list(self._firings(step)) for step in run.steps]
        firings, loop = [firing for step in steps for firing in step], sum(map(len, steps[: run.loop or 0]))

        def ends(ending: Ending) -> bool:
            return self.replayer(Claim(firings, ending, loop)).finding is Finding.CONFIRMED

        for effort in EFFORTS:
            self.replayer.effort = effort
            if any(map(ends, endings)) or (else_if() and ends(Ending.REACHED)):
                return True
        return False

    def _firings(self, step: Step) -> Iterator[Firing]:
        if not (event := step.event) or event.kind == "internal":
            if event and (raised := re.search(r"\braises (?!completionConditionFailure)(\w+)", step.note)):
                yield Firing(str(event.sender), Transition("", "", None, outcome=raised[1]))
            return
        sides = [(event.sender, Direction.SEND, event.receiver), (event.receiver, Direction.RECEIVE, event.sender)]
        names = [process.name for process in self.replayer.processes]
        for (party, direction, peer), at in zip((s for s in sides if s[0] in names), step.places, strict=False):
            yield Firing(
                str(party), Transition("", "", Action(direction, event.message, peer), at=at), step.values or {}
            )


def _contents(message: str, values: Mapping[str, Value]) -> Content:
    """Of the generator's messages, `n` and `s` are parts with one value, and `p` has so many items.

    The interpreter finds the rest itself.
    """
    texts = {name: str(float(value) if isinstance(value, Fraction) else value) for name, value in values.items()}
    count = 0 if values.get("has_p_item") is False else values.get("count_p_item")
    content: dict[tuple[str, ...], Sequence[str | None]] = (
        {(".p", "/item"): [None] * count} if isinstance(count, int) else {}
    )
    return content | {(f".{name}",): [text] for name, text in texts.items() if name in ("n", "s")}


def texts_of(seed: int) -> list[str]:
    """Of five seeds, two give a lone process, two a pair, and one two versions."""
    return (generator.lone, generator.pair, generator.lone, generator.pair, generator.versions)[seed % 5](Random(seed))


def answers(seed: int) -> Iterator[Answer]:
    texts = texts_of(seed)
    names = [f"{seed}-{number}.bpel" for number in range(1, len(texts) + 1)]
    if seed % 5 == 4:
        yield from _comparisons(seed, *(Subject([text], [name]) for text, name in zip(texts, names, strict=True)))
        return
    subject = Subject(texts, names)
    ask = partial(_judged, seed, subject.models)

    def replays(result: verify.Result, *endings: Ending, else_if: Callable[[], bool] = lambda: False) -> bool:
        assert result.witness
        return subject.replays(result.witness.runs[0], *endings, else_if=else_if)

    def is_open() -> bool:
        return bool(subject.runs.open)

    def never_finishes(result: verify.Result) -> bool:
        return replays(
            result, Ending.CRASHED, Ending.STUCK, else_if=lambda: subject.runs.can_fail_to_finish or is_open()
        )

    def is_maximal(result: verify.Result) -> bool:
        assert result.witness
        run = result.witness.runs[0]
        if run.loop is None or run.loop >= len(run.steps):
            # A run may stop early if every way on from there breaks the formula.
            return replays(result, Ending.FINAL, Ending.STUCK, Ending.CRASHED, else_if=is_refuted)
        # A counter that grows for ever repeats no state, so there the interpreter can only go round once.
        return replays(result, Ending.LOOP, else_if=is_open)

    if len(texts) > 1:
        yield ask("deadlock", verify.deadlock, lambda: subject.runs.can_deadlock, lambda r: replays(r, Ending.STUCK))
    yield ask("terminates", verify.terminates, lambda: subject.runs.can_fail_to_finish, never_finishes)
    if signals := [name for name in generator.SIGNALS if any(f'operation="{name}"' in text for text in texts)]:
        random = Random(seed)
        a, b = random.choice(signals), random.choice(signals)
        formulas: list[tuple[str, Callable[[], bool]]] = [
            (f"G !{a}", lambda: a in subject.runs.sent),
            (f"F {a}", lambda: subject.runs.can_avoid(a)),
            (f"G ({a} -> X F {b})", lambda: subject.runs.can_avoid(b, subject.runs.after(a))),
            (f"!{a} W {b}", lambda: a != b and subject.runs.can_send_first(a, b)),
        ]
        formula, is_refuted = random.choice(formulas)
        yield ask(f"ltl {formula}", partial(verify.ltl, formula=formula), is_refuted, is_maximal)


def _comparisons(seed: int, first: Subject, second: Subject) -> Iterator[Answer]:
    """Bisimilar processes have the same traces. A player sends nothing that its role cannot, given the same input.

    No partner that works with the role lets it crash, so from there on the player is free.
    """

    def replays(result: verify.Result) -> bool:
        assert result.witness
        runs = result.witness.runs
        if runs[0].system == str(second.models[0]):  # A trace of the first that the second lacks is told the other way.
            runs = runs[::-1]
        return all(one.replays(run, Ending.REACHED) for one, run in zip((first, second), runs, strict=False))

    def differ() -> bool:
        return first.runs.has_trace_beyond(second.runs) or second.runs.has_trace_beyond(first.runs)

    ask = partial(_judged, seed, [*first.models, *second.models])
    yield ask("bisim", verify.bisim, differ, replays)
    yield ask("conform", verify.conform, lambda: second.runs.has_trace_beyond(first.runs, before_crash=True), replays)


def _judged(
    seed: int,
    models: Sequence[verify.Model],
    question: str,
    check: Callable[..., verify.Result],
    is_refuted: Callable[[], bool],
    replays: Callable[[verify.Result], bool],
) -> Answer:
    try:
        result = check(*models)
    except InputError as error:
        return Answer(seed, question, "refused", summary=error.message)
    except Exception as error:
        return Answer(seed, question, "refused", "the check broke down", repr(error))
    problem = "the interpreter refutes it" if result.holds and is_refuted() else ""
    if (result.verdict == "fails" and not replays(result)) or DISOWNED in result.value.summary:
        problem = "the witness does not replay"
    return Answer(seed, question, str(result.verdict), problem, result.value.summary)


def tally(found: Iterable[Answer]) -> dict[str, Counter[str]]:
    """The verdicts and problems of each command, and of `all`."""
    counts: dict[str, Counter[str]] = {}
    for answer in found:
        for name in (answer.question.split()[0], "all"):
            counts.setdefault(name, Counter()).update(filter(None, (answer.verdict, answer.problem)))
    return dict(sorted(counts.items()))
