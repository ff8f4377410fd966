"""The queries between the definitions of an Edinburgh Workbench file, as checks with no expected answer."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from verify.model.errors import InputError
from verify.model.source import Excerpt, Source, Span
from verify.model.suite import Check, Query, Relation
from verify.notations.ccs import reader as ccs
from verify.notations.ccs.terms import Command, Definition, Era, Reference, Specification

_MAY, _MUST = Relation("refines", "weak-trace"), Relation("refined by", "failures-divergences")
_MAY_BOTH, _MUST_BOTH = Relation("equivalence", "weak-trace"), (_MUST, Relation("refines", "failures-divergences"))
_QUERIES = {
    **dict.fromkeys(("eq", "dfweak"), (Relation("equivalence", "weak"),)),
    # The strong preorder differs from the equivalence only on the undefined agent `@`, which cannot be read.
    **dict.fromkeys(("strongeq", "dfstrong", "df", "strongpre"), (Relation("equivalence", "strong"),)),
    **dict.fromkeys(("mayeq", "dftrace"), (_MAY_BOTH,)),
    "cong": (Relation("equivalence", "congruence"),),
    "branchingeq": (Relation("equivalence", "branching"),),
    "diveq": (Relation("divergence"),),
    "maypre": (_MAY,),
    "mustpre": (_MUST,),
    "musteq": _MUST_BOTH,
    "testpre": (_MAY, _MUST),
    "testeq": (_MAY_BOTH, *_MUST_BOTH),
}
_CHECKPROP = ("checkprop", "checkpropold", "cp")
_PROPERTIES = {
    "stable": "[tau]F",
    # The Workbench counts a state as deadlocked if nothing observable can follow, though it may go on silently.
    **dict.fromkeys(("deadlocks", "deadlocksobs", "fd", "fdobs"), "max(Alive. <<-eps>>T & [-]Alive)"),
}
_NO_QUERIES = (
    "bye",
    "ccs",
    "clear",
    "cwb",
    "echo",
    "exit",
    "help",
    "output",
    "print",
    "prop",
    "quit",
    "save",
    "toggle",
)


def checks(source: Source) -> Iterator[Check]:
    try:
        specification = ccs.parse(source)
    except InputError:
        names = "|".join([*_QUERIES, *_CHECKPROP, *_PROPERTIES, "size"])
        if re.search(rf"(?m)(?:^|;)\s*(?:{names})(?:\s*\(|[ \t]+[A-Z])", _uncommented(source.text)):
            raise
        return  # It is only a model, and some check may well expect its error.
    inputs = tuple(os.path.relpath(path, Path(source.path).parent) for path in specification.inputs)
    plain = [_uncommented(command.text) for command in specification.commands]
    defining = [re.match(r"prop\s+([^\s(=;]+)[^=]*=", text) for text in plain]
    texts = [(c, found[1]) for c, found in zip(specification.commands, defining, strict=True) if found]
    propositions = {name: _excerpt(_part(command, 0)) for command, name in reversed(texts)}
    for command, text, defined in zip(specification.commands, plain, defining, strict=True):
        name = re.split(r"\W", text, maxsplit=1)[0]
        check = Check(source.path, command.line, " ".join(text.rstrip(";").split()))
        if defined:
            propositions[defined[1]] = _excerpt(_part(command, 0))
        elif name not in _NO_QUERIES:
            try:
                query = _query(command, name, propositions, specification.eras[command.era])
            except InputError as error:
                yield replace(check, error=error)
            else:
                skipped = replace(check, unsupported=f"verify does not run the Workbench's '{name}'")
                yield replace(check, query=replace(query, inputs=inputs)) if query else skipped


def with_term(specification: Specification, term: Span, era: int) -> tuple[Specification, str]:
    """The specification in which an argument of a query has a name, and that name."""
    definitions, sets, _ = specification.eras[era]
    excerpt = _excerpt(term, "Q=")
    (definition,) = ccs.parse(excerpt).definitions.values()
    name = " ".join(_uncommented(excerpt.text).replace("Q=", "", 1).split())
    if isinstance(definition.body, Reference):
        name = definition.body.name
    else:
        definitions = {**definitions, name: Definition(name, definition.body, definition.at)}
    return replace(specification, definitions=definitions, sets=sets, commands=()), name


def _excerpt(place: Span, before: str = "") -> Source:
    """The text of a place, which may run on into the next lines, at its own line and column."""
    text = "\n".join(place.source.lines[place.line - 1 :])[place.column - 1 :][: place.length]
    in_place = "\n" * (place.line - 1) + before.ljust(place.column - 1) + text
    return Excerpt(place.source.path, in_place, original=place.source)


def _part(command: Command, start: int) -> Span:
    """The command from this offset in its first line, without its semicolon."""
    return replace(command.at, column=command.at.column + start, length=len(command.text.removesuffix(";")) - start)


def _uncommented(text: str) -> str:
    return re.sub(r"\*.*", lambda comment: " " * len(comment[0]), text)


def _query(command: Command, name: str, propositions: Mapping[str, Source], era: Era) -> Query | None:
    if name in _QUERIES:
        if len(terms := _arguments(command, _uncommented(command.text))) != 2:
            raise InputError(f"'{name}' compares two processes, as in {name}(A, B);", command.at)
        return Query(tuple(terms), command.era, _QUERIES[name])
    if name == "size":
        return Query((_part(command, len(name)),), command.era)
    if name in _PROPERTIES:
        term, text = _part(command, len(name)), Source("formula", _PROPERTIES[name])
    elif name in _CHECKPROP:
        if len(terms := _arguments(command, _uncommented(command.text))) < 2:
            raise InputError(f"'{name}' takes a process and a proposition, as in {name}(A, <a>T);", command.at)
        # The commas of a modality such as <a,b> do not end the proposition.
        term, text = terms[0], _excerpt(replace(terms[1], length=sum(t.length + 1 for t in terms[1:]) - 1))
    else:
        return None
    from verify.logics.mu.propositions import formula

    return Query((term,), command.era, formula=formula(text, propositions, era.listed))


def _arguments(command: Command, plain: str) -> list[Span]:
    """Each argument's place in the file. Its length may run on into the next lines."""
    depth, bounds = 0, []
    for sign in re.finditer(r"[(\[{,)\]}]", plain):
        before, depth = depth, depth + (sign[0] in "([{") - (sign[0] in ")]}")
        if min(before, depth) == 0 or (depth == 1 and sign[0] == ","):
            bounds.append(sign.start())
    if depth or not bounds or plain[bounds[-1] + 1 :].strip() not in (";", ""):
        return []
    at = command.at
    indented = Source(at.source.path, " " * (at.column - 1) + plain, at.line)
    places = (indented.span(at.column + start, end - start - 1) for start, end in pairwise(bounds))
    return [replace(place, source=at.source) for place in places]
