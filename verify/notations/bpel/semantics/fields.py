"""The fields and local variables that stand for the questions of a system's processes, and which of them are exact."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from hashlib import blake2b
from itertools import combinations, product

from verify.model.guards import Expression, Field, Literal, Local, Message, Sort, Value, parts
from verify.notations.bpel.semantics.evaluation import NTH, SET, is_call, spelled, substituted
from verify.notations.bpel.semantics.functions import FLAG, FLAWS, number, string
from verify.notations.bpel.semantics.store import Computed, Datum, Known, Nodes, data_in
from verify.notations.bpel.syntax import paths
from verify.notations.bpel.syntax.xpath import Atom

Term = Field | Local

_MOST_NODES_SHOWN = 1_000
_PLAIN_STEP = re.compile(r"(?:[.#]|/@?)[\w.-]+|\[\d+\]")
_NAMED_STEP = re.compile(r"/@?(\{[^}]*\}|[\w.-]+:)[\w.-]+")


def digest(content: object) -> str:
    return blake2b(repr(content).encode(), digest_size=6).hexdigest()


def is_basic(question: Computed) -> bool:
    """Whether it asks for the value at one place, or for whether there is a node."""
    (operand, *_) = question.operands
    if question.function == "boolean" and is_call(operand, SET):
        return True
    return question.function in ("number", "string", "boolean", FLAG) and (
        type(operand) is Datum or is_call(operand, NTH)
    )


class Fields:
    """A system `is_whole` if no party but the environment is missing, and it is not matched against another.

    Only then may its processes have local variables, and may a guard hold the environment to a schema.
    """

    def __init__(self, *, is_whole: bool = False) -> None:
        self.is_whole = is_whole
        self.questions: dict[Term, Computed] = {}
        self.inexact: dict[Term, str] = {}
        """The terms that may take values which they cannot really have, each with the reason."""
        self._terms: dict[tuple[Computed, Sort], Term] = {}
        self._sorts: dict[Term, Sort] = {}
        self._feeds: dict[Term, set[Term]] = defaultdict(set)

    @property
    def messages(self) -> dict[str, Message]:
        fields: dict[str, dict[str, Sort]] = defaultdict(dict)
        for term, sort in self._sorts.items():
            if isinstance(term, Field):
                fields[term.message][term.name] = sort
        return {name: Message(name, sorts) for name, sorts in fields.items()}

    @property
    def locals(self) -> dict[str, Sort]:
        return {term.name: sort for term, sort in self._sorts.items() if isinstance(term, Local)}

    def sort(self, term: Term | Literal) -> Sort:
        return term.sort if isinstance(term, Literal) else self._sorts[term]

    def term(self, question: Computed, sort: Sort) -> Term:
        if (question, sort) not in self._terms:
            datum, name = next(data_in(question)), self._name(question)
            term: Term = Field(datum.message, name) if datum.message else Local(f"{datum.site} {name}")
            if term in self._sorts:
                name = f"{term.name}_{digest((question, str(sort)))}"
                term = Field(datum.message, name) if datum.message else Local(name)
            self._terms[question, sort], self._sorts[term], self.questions[term] = term, sort, question
        return self._terms[question, sort]

    def saved(self, term: Term, site: str) -> Local:
        """The local variable that keeps a field of the message which was received at this site."""
        if isinstance(term, Local):
            return term
        local = Local(f"{term.message}.{term.name} from {site}")
        self._sorts[local] = self._sorts[term]
        self.flows(term, local)
        return local

    def flows(self, source: Expression, target: Term) -> None:
        for part in parts(source):
            if isinstance(part, Field | Local):
                self._feeds[part].add(target)

    def spread(self) -> None:
        """What takes its value from an inexact term is inexact."""
        for term in (todo := list(self.inexact)):
            for fed in self._feeds[term] - self.inexact.keys():
                self.inexact[fed] = self.inexact[term]
                todo.append(fed)

    def mark_narrow(self, question: Computed, term: Term) -> None:
        self.inexact.setdefault(term, f"not every value of {_shown(question)} is possible")

    def mark_related(self, asked: Mapping[Computed, Term]) -> None:
        """Z3 gives each field any value. That is too much if one answer bears on another, or is never given."""
        asked = {question: term for question, term in asked.items() if question.function not in FLAWS}
        for question, term in asked.items():
            if not (is_basic(question) or self._sorts[term] is Sort.INT or _has_both_answers(question)):
                self.inexact.setdefault(term, f"{_shown(question)} is not interpreted")
        for one, other in _related(asked):
            for question in (one, other):
                self.inexact.setdefault(asked[question], f"how {_shown(one)} bears on {_shown(other)} is not known")

    def content(self, message: str, values: Mapping[str, Value]) -> dict[paths.Path, list[str]]:
        """The text of each node of a message that has these fields, as far as they say."""
        found: dict[paths.Path, list[str]] = defaultdict(list)
        counts: dict[paths.Path, int] = {}
        for name, value in values.items():
            if question := self.questions.get(Field(message, name)):
                path, is_set = next(data_in(question)).path, is_call(question.operands[0], SET)
                text = string(value if isinstance(value, bool | str) else float(value))
                if is_set and question.function in ("boolean", "count"):
                    counts[path] = min(int(value), _MOST_NODES_SHOWN)
                elif question.function == "string-length" and is_basic(Computed("string", question.operands)):
                    found[path] = found[path] or ["x" * min(int(value), _MOST_NODES_SHOWN)]
                elif is_basic(question) and text not in found[path]:
                    found[path] += [text] * (is_call(question.operands[0], NTH) or not found[path])
        for path, count in counts.items():
            found[path] += ["1"] * (count - len(found[path]))
        return {path: [] if counts.get(path) == 0 else texts for path, texts in found.items()}

    def _name(self, question: Computed) -> str:
        """Processes that are translated apart match their fields by name, so then no two places may share one."""
        path = next(data_in(question)).path
        words = ["at_" * step.startswith("/@") + paths.local_name(step) for step in path]
        name = re.sub(r"[\W_]*\W[\W_]*", "_", "/".join(words)).strip("_") or "value"
        is_plain = all(_PLAIN_STEP.fullmatch(step) or (self.is_whole and _NAMED_STEP.fullmatch(step)) for step in path)
        name += "" if is_plain else f"_{digest(path)}"
        (operand, *_) = question.operands
        if is_call(operand, SET) and question.function in ("boolean", "count"):
            return f"{'has' if question.function == 'boolean' else 'count'}_{name}"
        if not is_basic(question):
            return _shown(question) if self.is_whole or is_plain else f"{_shown(question)} {digest(question)}"
        position = int(number(operand.operands[1])) if isinstance(operand, Computed) else 0  # type: ignore[arg-type]
        return f"{name}_node{position + 1}" if position else name


def unfree(conditions: Collection[Computed]) -> Iterator[Computed]:
    """Those that may have only one answer, or whose answers bear on each other."""
    yield from (one for one in conditions if not (is_basic(one) or _has_both_answers(one)))
    yield from (one for pair in _related(conditions) for one in pair)


def _shown(question: Computed) -> str:
    text = paths.without_namespaces(spelled(question))
    return text[1:-1] if text.startswith("(") else text


def _related(questions: Iterable[Computed]) -> Iterator[tuple[Computed, Computed]]:
    places: dict[paths.Path, list[Computed]] = defaultdict(list)
    for question in questions:
        for path in dict.fromkeys(datum.path for datum in data_in(question)):
            places[path].append(question)
    for own in places.values():
        values = {one.function for one in own if not (is_basic(one) and is_call(one.operands[0], SET))}
        if len(own) > 1 and (len(values) > 1 or not all(map(is_basic, own))):
            yield from ((one, own[0] if one is not own[0] else own[1]) for one in own)
    for one, other in combinations(places, 2):
        if paths.overlap(one, other):
            yield from product(places[one], places[other])
        for first, later in ((one, other), (other, one)):
            if paths.precedes(first, later):
                yield from product((q for q in places[first] if is_call(q.operands[0], SET)), places[later])


@cache
def _has_both_answers(question: Computed) -> bool:
    """Tries a few values at each of the places that it reads."""
    data = list(dict.fromkeys(data_in(question)))
    if len(data) > 2 or any(paths.overlap(one.path, other.path) for one, other in combinations(data, 2)):
        return False
    constants = list(_constants(question))
    near = [value + step for value in constants if isinstance(value, float) for step in (0, 1, -1)]
    texts = dict.fromkeys(map(string, [0.0, 1.0, 1000.0, -1000.0, *near, *constants, "", "x"]))
    answers = {_answer(question, dict(zip(data, values, strict=True))) for values in product(texts, repeat=len(data))}
    return {True, False} <= answers


def _answer(question: Computed, texts: Mapping[Datum, str]) -> Known:
    return substituted(question, texts.__getitem__, lambda datum: Nodes((texts[datum],) * bool(texts[datum])))


def _constants(known: Known) -> Iterator[Atom]:
    if isinstance(known, Atom):
        yield known
    elif isinstance(known, Computed):
        for operand in known.operands:
            yield from _constants(operand)
