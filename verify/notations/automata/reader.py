"""Reads parties from `.fsa`, `.gfsa` and `.sts` files, which share one grammar and one model.

An `.fsa` file is held to what lead and follow can mean: no silent steps, no data, and a mark on every
state that both sends and receives. Guards go to their own parser, which is imported only if there is one.
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import ClassVar, TypeVar

from lark import Token

from verify.model.approximation import Crash, Gap, Promise
from verify.model.automaton import Action, Direction, Parameter, System, Transition
from verify.model.errors import InputError, suggestion
from verify.model.guards import Condition, Expression, Message, Sort, Update, Vocabulary
from verify.model.source import Source, Span
from verify.notations.automata.draft import Draft
from verify.text.files import model_name
from verify.text.grammar import Builder

KEYWORDS = (
    "party",
    "initial",
    "final",
    "lead",
    "follow",
    "message",
    "condition",
    "ack",
    "variable",
    "crashed",
    "dropped",
)
PROMISES = {"test": Promise.ONE_OF, "exit": Promise.EVENTUALLY}
UNINTERPRETED = "uninterpreted"
_PARAMETERS, _SILENCE = ("parameters", ".sts"), ("silent steps", ".gfsa")
_TRANSITION = "a transition is written 'from -> to : Peer!message' or 'from -> to : Peer?message'"

_PLAIN_LINE = re.compile(r"[^\S\n]*+(?:([\w.-]+)\s*+->\s*+([^\s:]++)\s*+:\s*+)?([^#\n]*+).*+\n")
"""A source and a target, if it is a transition, and the rest up to a comment."""

Declared = TypeVar("Declared")
Field = tuple[Token, Token | None]


def parse(source: Source) -> System:
    if not source.text.endswith("\n"):
        source = Source(source.path, source.text + "\n", source.first_line)
    system: System = _Automata(source).parse()
    return system


class _Automata(Builder):
    grammar = "automata"
    words: ClassVar[Mapping[str, str]] = {
        "NAME": "a name",
        "DIRECTION": "'!' or '?'",
        "GUARD": "a guard in '[ ]'",
        "EXPRESSION": "an expression",
        "PARTY": "a declaration",
        "PLAIN": "a transition",
        "_END": "the end of the line",
    }

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.is_fsa = Path(model_name(source.path)).suffix.lower() == ".fsa"
        self.draft = Draft(self.source, Path(model_name(source.path)).stem, None)
        self.drafts: dict[str, Draft] = {}
        self.labels: dict[str, Action | None] = {}
        self.messages: dict[str, Message] = {}
        self.conditions: dict[str, Condition] = {}
        self.acknowledgements: dict[str, str] = {}
        self.locals: dict[str, Sort] = {}
        self.reasons: dict[str, Span] = {}
        """Where each reason for an added step is first given."""

    def start(self, _: None) -> System:
        if not self.draft.first_place:
            problem = "this file has no party; write 'initial STATE' and transitions such as 'a -> b : !message'"
            raise InputError(problem, Span(self.source, 1))
        vocabulary = Vocabulary(self.messages, self.conditions, self.acknowledgements, self.locals)
        parties = tuple(draft.finished(vocabulary) for draft in self.drafts.values() or [self.draft])
        if self.is_fsa:
            for party in parties:
                party.require_marks()
        return System(parties)

    def statements(self, *_: None) -> None:
        """Each statement has already been recorded."""

    def party(self, keyword: Token, token: Token) -> None:
        name = _text(token)
        if not self.drafts and (stray := self.draft.first_place):
            raise InputError(f"this line belongs to no party; move it below 'party' on line {keyword.line}", stray)
        if name in self.drafts and (first := self.drafts[name].at):
            raise InputError(f"the party {name} is given twice, first on line {first.line}; rename one", self.at(token))
        self.draft = self.drafts[name] = Draft(self.source, name, self.at(token))

    def initial(self, *tokens: Token) -> None:
        self._states("initial", tokens)

    def final(self, *tokens: Token) -> None:
        self._states("final", tokens)

    def lead(self, *tokens: Token) -> None:
        self._states("lead", tokens)

    def follow(self, *tokens: Token) -> None:
        self._states("follow", tokens)

    def plain_lines(self, _: None, token: Token) -> None:
        """The grammar has checked these lines, so they only need to be cut at their separators."""
        sources, targets, labels = zip(*_PLAIN_LINE.findall(token.rstrip() + "\n"), strict=True)
        first = token.line or 1
        lines: Sequence[int] = range(first, first + len(labels))
        if "" in sources:
            for line, source, text in zip(lines, sources, labels, strict=True):
                if text and not source:
                    keyword, *states = text.replace(",", " ").split()
                    self.draft.declare(keyword, states, line)
            lines = list(compress(lines, sources))
            sources, targets, labels = (tuple(compress(column, sources)) for column in [sources, targets, labels])
        for label in dict.fromkeys(labels):
            if label not in self.labels:
                action = self.labels[label] = _plain_action(label)
                if self.is_fsa and (not action or action.parameters):
                    line, word = lines[labels.index(label)], action.parameters[0].name if action else "tau"
                    text = self.source.line(line)
                    at = Span(self.source, line, text.index(word, text.index("(" if action else ":")) + 1, len(word))
                    self._refuse_in_fsa(*(_PARAMETERS if action else _SILENCE), at)
        self.draft.add_plain(sources, targets, labels, self.labels, lines)

    def transition(
        self,
        source: Token,
        target: Token,
        action: Action | None,
        guard: Expression | None,
        needs: tuple[str, ...] | None,
        forgets: tuple[str, ...] | None,
        updates: tuple[Update, ...] | None,
        added: Gap | None,
    ) -> None:
        at = self.at(source)
        at = Span(self.source, at.line, at.column, len(at.text.rstrip()) - at.column + 1)
        transition = Transition(_text(source), _text(target), action, guard, needs or (), forgets or (), at=at)
        self.draft.add(replace(transition, updates=updates or (), added=added) if updates or added else transition)

    def action(self, peer: Token | None, direction: Token, message: Token, fields: list[Field] | None) -> Action:
        if fields:
            self._refuse_in_fsa(*_PARAMETERS, self.at(fields[0][0]))
        parameters = tuple(Parameter(_text(name), kind and _text(kind)) for name, kind in fields or ())
        return Action(Direction(direction), _text(message), peer and _text(peer), parameters)

    def silent(self, word: Token) -> None:
        if word != "tau":
            raise InputError(f"'{word}' has no direction; write !{word} to send or ?{word} to receive", self.at(word))
        self._refuse_in_fsa(*_SILENCE, self.at(word))

    def parameters(self, *fields: Field) -> list[Field]:
        return list(fields)

    def parameter(self, name: Token, kind: Token | None) -> Field:
        return name, kind

    def guard(self, token: Token) -> Expression:
        at = self.at(token)
        self._refuse_in_fsa("guards", ".gfsa", at)
        return _expression(Span(self.source, at.line, at.column + 1, at.length - 2), self.conditions)

    def needs(self, *messages: Token) -> tuple[str, ...]:
        self._refuse_in_fsa("'needs'", ".gfsa", self.at(messages[0]))
        return tuple(map(_text, messages))

    def forgets(self, *conditions: Token) -> tuple[str, ...]:
        self._refuse_in_fsa("'forgets'", ".gfsa", self.at(conditions[0]))
        return tuple(map(_text, conditions))

    def sets(self, *updates: Update) -> tuple[Update, ...]:
        return updates

    def update(self, name: Token, value: Expression | None) -> Update:
        if _text(name) not in self.locals:
            way = suggestion(_text(name), self.locals) or f"; add 'variable {name}: int' above"
            raise InputError(f"no variable '{name}' is declared{way}", self.at(name))
        return Update(_text(name), value)

    def added(self, reason: Token, *words: Token) -> Gap:
        self._refuse_in_fsa("'added'", ".gfsa", self.at(reason))
        for word in words:
            if word not in (*PROMISES, UNINTERPRETED):
                raise InputError(
                    f"'{word}' is no kind of added step{suggestion(word, [*PROMISES, UNINTERPRETED])}", self.at(word)
                )
        promise = next((PROMISES[word] for word in words if word in PROMISES), Promise.NOTHING)
        at = self.reasons.setdefault(_text(reason), self.at(reason))
        return Gap(_text(reason), at, promise=promise, uninterpreted=UNINTERPRETED in words)

    def variable(self, name: Token, kind: Token) -> None:
        if kind not in tuple(Sort):
            raise InputError(f"no type is named '{kind}'{suggestion(kind, Sort)}", self.at(kind))
        self._declare("variable", self.locals, name, Sort(kind))

    def crashed(self, state: Token, fault: Token) -> None:
        self._refuse_in_fsa("'crashed'", ".gfsa", self.at(state))
        self._states("crashed", [state])
        self.draft.crashed[_text(state)] = Crash(_text(fault), self.at(fault))

    def dropped(self, state: Token, reason: Token) -> None:
        self._refuse_in_fsa("'dropped'", ".gfsa", self.at(state))
        self._states("dropped", [state])
        self.draft.dropped[_text(state)] = Gap(_text(reason), self.at(reason))

    def message(self, name: Token, fields: list[Field] | None) -> None:
        sorts: dict[str, Sort] = {}
        for token, kind in fields or ():
            if kind is None:
                raise InputError(f"the field {token} needs a type, as in '{token}: int'", self.at(token))
            if kind not in tuple(Sort):
                raise InputError(f"no type is named '{kind}'{suggestion(kind, Sort)}", self.at(kind))
            self._declare("field", sorts, token, Sort(kind))
        self._declare("message", self.messages, name, Message(_text(name), sorts, self.at(name)))

    def condition(self, name: Token, text: Token | None) -> None:
        definition = None if text is None else _expression(self.at(text), self.conditions)
        self._declare("condition", self.conditions, name, Condition(_text(name), definition, self.at(name)))

    def acknowledgement(self, name: Token, message: Token) -> None:
        self._declare("acknowledgement", self.acknowledgements, name, _text(message))

    def explain(self, message: str, at: Span) -> str:
        before, rest = at.text[: at.column - 1].split(), at.text[at.column - 1 :]
        if rest.startswith(("//", "--", "/*", ";", "%")) and not rest.startswith("-->"):
            return f"{message}; a comment starts with '#', and a line needs no ending"
        if rest.startswith("[") and "]" not in rest:
            return "this guard has no closing ']' on its line"
        if len(before) == 1 and before[0] in KEYWORDS and rest.startswith((":", "=")):
            return f"leave out the '{rest[0]}', and put a space after '{before[0]}'"
        if len(before) == 1 and before[0] not in KEYWORDS and re.match(r"\w[^:]*$", rest):
            return f"no declaration is named '{before[0]}'{suggestion(before[0], KEYWORDS)}"
        if before and before[0] in ("final", "lead", "follow") and before[1:] and re.match(r"\w", rest):
            return f"{message}; put commas between the states"
        if before and before[0] not in KEYWORDS and not re.search(r"[!?]\s*\w", " ".join(before)):
            return f"{message}; {_TRANSITION}"
        return message

    def _states(self, keyword: str, tokens: Sequence[Token]) -> None:
        self.draft.declare(keyword, map(_text, tokens), tokens[0].line or 1)

    def _declare(self, kind: str, table: dict[str, Declared], name: Token, value: Declared) -> None:
        self._refuse_in_fsa(f"{kind} declarations" if kind != "field" else "data", ".gfsa", self.at(name))
        if table.setdefault(_text(name), value) != value:
            raise InputError(f"the {kind} {name} is already declared otherwise; keep one declaration", self.at(name))

    def _refuse_in_fsa(self, feature: str, extension: str, at: Span) -> None:
        if self.is_fsa:
            raise InputError(f"an .fsa file has no {feature}; remove this, or name the file {extension}", at)


def _plain_action(label: str) -> Action | None:
    head, _, fields = "".join(label.split()).removesuffix(")").partition("(")
    if head == "tau":
        return None
    peer, direction, message = head.partition("!" if "!" in head else "?")
    parameters = tuple(Parameter(*each.split(":")) for each in fields.split(",") if each)
    return Action(Direction(direction), message, peer or None, parameters)


def _text(name: Token) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] == '"' else str(name)


def _expression(at: Span, conditions: Container[str]) -> Expression:
    from verify.data import syntax

    return syntax.parse(at, conditions)
