"""Reads CCS, in the main notation or in CWB-NC's. The same text means different things in the two."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from lark import Token

from verify.model.errors import InputError, suggestion
from verify.model.notes import Doubt
from verify.model.source import Source, Span
from verify.notations.ccs import slips
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.terms import Term
from verify.text.actions import SILENT_WORDS, unbarred, unquoted
from verify.text.files import plain_letters, read_source
from verify.text.grammar import Builder

_CWB_NC = re.compile(r"^\s*proc\s+[^\s=]+\s*=", re.MULTILINE)
_Renames = tuple[tuple[str, str | None], ...]

_HINTS = {
    r"[\u2018\u2019`\u00b4]": "write an output with the plain apostrophe, as in 'a",
    r"//|/\*|#|%|--|(?<!\S)\(\*": "a comment starts with '*', and runs to the end of the line",
    r"(?<=\|)\|": "parallel composition is a single '|'",
    r"@": "the Workbench's divergent agent is not supported; 'Div = tau.Div' does silent steps for ever",
    r"\$": "the Workbench's delay belongs to timed CCS, which is not supported",
}
"""What a syntax error means, by the text at which it is met."""


def parse(source: Source) -> ccs.Specification:
    builder = (_CwbNc if _CWB_NC.search(source.text) else _Main)(source)
    builder.parse()
    return builder.specification()


def _input_path(name: str, inputs: Sequence[Span]) -> str:
    """The file for the last of these `input` commands, each of which was read for the one before."""
    at = inputs[-1]
    path, top = Path(at.source.path).parent / name, Path(inputs[0].source.path).parent.resolve()
    real = Path(os.path.realpath(path)) if name.isprintable() else top
    if any(real == Path(earlier.source.path).resolve() for earlier in inputs):
        raise InputError(f"{name} is being read already, so this 'input' would never end", at)
    # An error quotes the line that it is on, so a model from a stranger must not be able to name any file at all.
    if real.suffix.lower() not in (".cwb", ".ccs") and top not in real.parents:
        raise InputError("'input' reads files in the model's own folder, and .cwb and .ccs files elsewhere", at)
    return str(path)


class _Main(Builder):
    grammar = "ccs"
    words: ClassVar[Mapping[str, str]] = {"NAME": "a name", "AGENT": "", "SET": "", "RELABEL": ""}
    silent: ClassVar[tuple[str, ...]] = SILENT_WORDS

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.definitions: dict[str, ccs.Definition] = {}
        self.sets: dict[str, frozenset[str]] = {}
        self.relabellings: dict[str, _Renames] = {}
        self.commands: list[ccs.Command] = []
        self.actions: dict[str, Token] = {}
        self.set_uses: list[str] = []
        self.spelt: dict[str, Span] = {}
        self.used: set[str] = set()
        self.restricted: dict[str, Span] = {}
        self.listed: dict[str, frozenset[str]] = {}
        self.eras: list[ccs.Era] = []
        self.fresh: set[tuple[str, str]] = set()
        """What has been defined since the last command. To define it again is a slip: nothing saw the first."""
        self.inputs: list[Span] = []
        self.files: list[str] = []
        self.last_listed: frozenset[str] = frozenset()

    def start(self, *_: None) -> None:
        pass

    def specification(self) -> ccs.Specification:
        for action in self.actions.values():
            if action[0].isupper() and action in self.definitions:
                problem = f"'{action}' is a process, but only an action can stand before '.'"
                raise InputError(f"{problem}; CCS cannot run one process after another", self.at(action))
        for name in self.set_uses:
            if name[0].islower() and (name in self.actions or ccs.complement(name) in self.actions):
                self.sets.setdefault(name, frozenset([name]))  # `P \ a` is short for `P \ {a}`.
        slips.refuse_other_complements(self.spelt, self.used, {*self.restricted, *self.set_uses})
        doubts = tuple(map(Doubt, slips.doubts(self.used, self.restricted)))
        eras = [ccs.Era(self.definitions, self.sets, self.listed)]
        for era in reversed(self.eras):  # A query may come before a definition that it needs.
            eras.append(ccs.Era(eras[-1][0] | era[0], eras[-1][1] | era[1], eras[-1][2] | era[2]))
        path, commands = self.source.path, tuple(self.commands)
        return ccs.Specification(
            path, self.definitions, self.sets, commands, eras=tuple(eras[::-1]), doubts=doubts, inputs=tuple(self.files)
        )

    def definition(self, name: Token, body: Term) -> None:
        if name.startswith("'") or name in self.silent:
            raise InputError(f"{name} is an action, and cannot name a process", self.at(name))
        if (first := self.definitions.get(name)) and first.at and not self._may_change("agent", name):
            problem = f"'{name}' is already defined on line {first.at.line}"
            raise InputError(f"{problem}; rename one, or join the two with '+'", self.at(name))
        self.fresh.add(("agent", str(name)))
        self.definitions[str(name)] = ccs.Definition(str(name), body, self.at(name))

    def set_definition(self, name: Token, channels: frozenset[str]) -> None:
        if name in self.sets and not self._may_change("set", name):
            raise InputError(f"the set '{name}' is already defined; rename one of the two", self.at(name))
        self.fresh.add(("set", str(name)))
        self.sets[str(name)], self.listed[str(name)] = channels, self.last_listed

    def relabel_definition(self, name: Token, renames: _Renames) -> None:
        if name in self.relabellings:
            raise InputError(f"the relabelling '{name}' is already defined; rename one of the two", self.at(name))
        self.relabellings[str(name)] = renames

    def command(self, text: Token) -> None:
        self.fresh.clear()
        at = self.at(text)
        if not (named := re.match(r'input\s*"([^"]*)"', text)):
            self.commands.append(ccs.Command(str(text), at, (*self.inputs, at)[0].line, len(self.eras)))
            return
        own, path = self.source, _input_path(named[1], [*self.inputs, at])
        try:
            source = read_source(path)
        except InputError as error:
            raise InputError(error.message, at) from None
        self.source = replace(source, text=plain_letters(source.text))
        self.inputs.append(at)
        self.files.append(path)
        self.parse()
        self.source = own
        self.inputs.pop()
        self.fresh.clear()

    def choice(self, *options: Term) -> Term:
        return ccs.Choice(options)

    def parallel(self, *parts: Term) -> Term:
        return ccs.Parallel(parts)

    def prefix(self, action: Token, then: Term) -> Term:
        self.actions.setdefault(str(action), action)
        if (name := self._action(action)) is not None:
            self.used.add(ccs.channel(name))
        return ccs.Prefix(name, then, self.at(action))

    def restriction(self, term: Term, channels: frozenset[str] | ccs.Reference) -> Term:
        if isinstance(channels, ccs.Reference):
            self.set_uses.append(channels.name)
        return ccs.Restriction(term, channels)

    def relabelling(self, term: Term, renames: _Renames) -> Term:
        return ccs.Relabelling(term, renames)

    def named_renames(self, name: Token) -> _Renames:
        if name not in self.relabellings:
            way = suggestion(name, self.relabellings) or f"; write [new/old], or first 'relabel {name} = [new/old];'"
            raise InputError(f"no relabelling named '{name}' is defined above{way}", self.at(name))
        return self.relabellings[name]

    def renames(self, *renames: tuple[Token, Token]) -> _Renames:
        table: dict[str, str | None] = {}
        for new, old in renames:
            source, target = self._visible(old, "renamed"), self._action(new)
            if target is not None and source != ccs.channel(source):
                target = ccs.complement(target)
            self.used.add(ccs.channel(target or source))
            if table.setdefault(ccs.channel(source), target) != target:
                raise InputError(f"'{old}' is renamed twice; the order is [new/old]", self.at(old))
        return tuple(table.items())

    def rename(self, new: Token, old: Token) -> tuple[Token, Token]:
        return new, old

    def channels(self, *actions: Token) -> frozenset[str]:
        listed = {ccs.channel(self._visible(action, "restricted")): self.at(action) for action in actions}
        self.restricted.update(listed)
        self.last_listed = frozenset(self._visible(action, "restricted") for action in actions)
        return frozenset(listed)

    def nil(self, token: Token) -> Term:
        return ccs.Nil(self.at(token))

    def reference(self, name: Token) -> Term:
        return ccs.Reference(str(name), self.at(name))

    def explain(self, message: str, at: Span) -> str:
        rest = at.text[at.column - 1 :]
        if re.match(r"\d+\s*\.", rest) or (re.search(r"\b0\s*$", at.text[: at.column - 1]) and rest[:1] == "."):
            return "a delay belongs to timed CCS, which is not supported; an action cannot start with a digit"
        for pattern, hint in _HINTS.items():
            if re.compile(pattern).match(at.text, at.column - 1):
                return f"{message}; {hint}"
        if re.fullmatch(r"\s*bi\s+", at.text[: at.column - 1]):
            return f"{message}; in place of the old Workbench's 'bi Name', write 'agent Name = ...;'"
        if re.fullmatch(r"\s*[a-z]+\s*", at.text[: at.column - 1]) and "=" not in rest:
            return f"{message}; if this is a Workbench command, check its name and end it with ';'"
        if rest[:1] == "(" and re.search(r"\w$", at.text[: at.column - 1]):
            return f"{message}; parameters need pseuCo's CCS, as in 'Cell[x] := out!x.0'"
        return message

    def _may_change(self, kind: str, name: str) -> bool:
        """If so, the commands so far keep the old meaning."""
        if (kind, name) in self.fresh:
            return False
        if self.commands and self.commands[-1].era == len(self.eras):
            self.eras.append(ccs.Era(dict(self.definitions), dict(self.sets), dict(self.listed)))
        return True

    def _action(self, token: Token) -> str | None:
        if token[0] == '"':
            return unquoted(token)
        if (action := unbarred(token)).removeprefix("'") in self.silent and action[0] == "'":
            raise InputError(f"the silent action has no complement; write {action[1:]}", self.at(token))
        if action not in self.silent:
            self.spelt.setdefault(action, self.at(token))
        return None if action in self.silent else action

    def _visible(self, token: Token, use: str) -> str:
        action = self._action(token)
        if action is None:
            raise InputError(f"the silent action cannot be {use}", self.at(token))
        return action


class _CwbNc(_Main):
    grammar = "cwb_nc"
    words: ClassVar[Mapping[str, str]] = {"NAME": "a name"}
    silent = ("t", "\u03c4")

    def explain(self, message: str, at: Span) -> str:
        return f"{super().explain(message, at)} (the file is read as CWB-NC, since it uses 'proc')"
