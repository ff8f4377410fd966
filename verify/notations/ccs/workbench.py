"""The queries between the definitions of an Edinburgh Workbench file, as checks with no expected answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from verify.model.errors import InputError
from verify.model.source import Source, Span
from verify.model.suite import Check, Query, Relation
from verify.notations.ccs import reader as ccs
from verify.notations.ccs.terms import Command, Definition, Reference, Specification

_MAY, _MUST = Relation("refines", "weak-trace"), Relation("refined by", "failures-divergences")
_MAY_BOTH, _MUST_BOTH = Relation("equivalence", "weak-trace"), (_MUST, Relation("refines", "failures-divergences"))
_QUERIES = {
    **dict.fromkeys(("eq", "dfweak"), (Relation("equivalence", "weak"),)),
    # The strong preorder differs from the equivalence only on the undefined agent `@`, which cannot be read.
    **dict.fromkeys(("strongeq", "dfstrong", "strongpre"), (Relation("equivalence", "strong"),)),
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
        commands = ccs.parse(source).commands
    except InputError:
        if re.search(rf"(?m)(?:^|;)\s*(?:{'|'.join(_QUERIES)})\s*\(", _uncommented(source.text)):
            raise
        return  # It is only a model, and some check may well expect its error.
    for command in commands:
        plain = _uncommented(command.text)
        name = re.split(r"\W", plain, maxsplit=1)[0]
        check = Check(source.path, command.at.line, " ".join(plain.rstrip(";").split()))
        if name in _QUERIES:
            yield _query(check, name, _arguments(command, plain))
        elif name not in _NO_QUERIES:
            yield replace(check, unsupported=f"verify does not run the Workbench's '{name}'")


@dataclass(frozen=True, eq=False, kw_only=True)
class _Rewritten(Source):
    """Text made up for the parser, whose places show the lines of the `original`."""

    original: Source

    def line(self, number: int) -> str:
        return self.original.line(number)


def with_term(specification: Specification, term: Span) -> tuple[Specification, str]:
    """The specification in which an argument of a query has a name, and that name."""
    text = "\n".join(term.source.lines[term.line - 1 :])[term.column - 1 :][: term.length]
    in_place = "\n" * (term.line - 1) + "Q=".ljust(term.column - 1) + text
    (definition,) = ccs.parse(_Rewritten(specification.path, in_place, original=term.source)).definitions.values()
    if isinstance(definition.body, Reference):
        return specification, definition.body.name
    name = " ".join(_uncommented(text).split())
    definitions = {**specification.definitions, name: Definition(name, definition.body, definition.at)}
    return replace(specification, definitions=definitions), name


def _uncommented(text: str) -> str:
    return re.sub(r"\*.*", lambda comment: " " * len(comment[0]), text)


def _query(check: Check, name: str, terms: Sequence[Span]) -> Check:
    if len(terms) != 2:
        return replace(check, error=InputError(f"'{name}' compares two processes, as in {name}(A, B);"))
    return replace(check, query=Query(tuple(terms), _QUERIES[name]))


def _arguments(command: Command, plain: str) -> list[Span]:
    """Each argument's place in the file. Its length may run on into the next lines."""
    depth, bounds = 0, []
    for sign in re.finditer(r"[(\[{,)\]}]", plain):
        before, depth = depth, depth + (sign[0] in "([{") - (sign[0] in ")]}")
        if min(before, depth) == 0 or (depth == 1 and sign[0] == ","):
            bounds.append(sign.start())
    if depth or not bounds or plain[bounds[-1] + 1 :].strip() != ";":
        return []
    at = command.at
    indented = Source(at.source.path, " " * (at.column - 1) + plain, at.line)
    places = (indented.span(at.column + start, end - start - 1) for start, end in pairwise(bounds))
    return [replace(place, source=at.source) for place in places]
