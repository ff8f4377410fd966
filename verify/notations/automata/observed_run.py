"""Reads an observed run: one party's actions, one a line, spelled as in its automaton."""

from verify.model.automaton import Transition
from verify.model.errors import InputError
from verify.model.source import Source, Span
from verify.notations.automata import reader as automata

_BEFORE = "0 -> 0 : "


def parse(source: Source) -> list[Transition]:
    """Each distinct line is read as the label of a transition, so that actions have one grammar."""
    places = [
        Span(source, number, len(line) - len(line.lstrip()) + 1, len(line.strip()))
        for number, line in enumerate(source.lines, 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if not places:
        raise InputError("this run is empty; write one action a line, such as ?order or Shop!pay", Span(source, 1))
    firsts = sorted({at.text: at for at in reversed(places)}.values(), key=lambda at: at.line)
    text = "".join(f"{_BEFORE}{at.text}\n" for at in firsts)
    try:
        (party,) = automata.parse(Source("run.sts", f"{text}initial 0\n")).parties
    except InputError as error:
        raise _not_an_action(firsts[error.at.line - 1 if error.at else 0]) from None
    for step, at in zip(party.transitions, firsts, strict=True):
        if not step.action or step.guard or step.needs or step.forgets:
            raise _not_an_action(at)
    actions = {at.text: step.action for step, at in zip(party.transitions, firsts, strict=True)}
    return [Transition("0", "0", actions[at.text], at=at) for at in places]


def _not_an_action(at: Span) -> InputError:
    return InputError("a line of a run is one action of the party, such as ?order or Shop!pay", at)
