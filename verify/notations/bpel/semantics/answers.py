"""The values that a process sends, as equations in the guard of the send.

A sender answers each question of a receiver by evaluating it on what it sends. Where it cannot, the field stays open
and is marked as inexact, so that the receiver's tests of it are added steps.
"""

from collections.abc import Iterator

from verify.model.guards import Operation, Sort
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.evaluation import nodes, size, substituted, type_of
from verify.notations.bpel.semantics.fields import Term, is_basic
from verify.notations.bpel.semantics.functions import FLAWS, NOT_ONE
from verify.notations.bpel.semantics.logic import Truth, negation
from verify.notations.bpel.semantics.questions import Questions, literal, spot_of
from verify.notations.bpel.semantics.ranking import MOST_STEPS
from verify.notations.bpel.semantics.store import Computed, Content, Datum, Known, Nodes, Store, data_in
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import selects_nodes
from verify.notations.bpel.syntax.xpath import Atom

MOST_SIZE = 20
"""Of a question that is passed back to an earlier message. Partners in a loop would make it grow for ever."""
_FINEST = 2**10
"""Sums of multiples of one part in so many are not rounded."""


def content_of(send: w.Send, store: Store) -> Content:
    content: Content = ()
    for path, place in send.parts:
        content = s.written(content, path, store.get(place.variable, s.LOST))
    return content


def answers(send: w.Send, message: str, content: Content, own: Questions, theirs: Questions) -> Iterator[Truth]:
    """A send that names no variable leaves its message open."""
    fields = own.fields
    for question, term in list(theirs.asked.get(message, {}).items()):
        known = substituted(question, lambda d: s.at(content, d.path), lambda d: nodes(content, d.path))
        if question.function == NOT_ONE and s.is_written(content, spot_of(question).path):
            known = False
        if not (isinstance(known, Atom) or question.function in FLAWS):
            theirs.loose.add(message)
        # What comes from outside is taken to fit the receiver's schema.
        is_narrowed = fields.sort(term) is Sort.INT or any(theirs.domain(question, term))
        if not send.parts or (_is_free(known) and (is_narrowed or not fields.is_whole)):
            yield from theirs.domain(question, term) if fields.is_whole else ()
            continue
        answer = _answer(question, term, known, content, own, theirs)
        if answer is None:
            fields.inexact.setdefault(
                term, f"the value that is sent for {term.name} at {send.at} is not followed exactly"
            )
        elif isinstance(answer, bool):
            yield term if answer else negation(term)
        else:
            fields.flows(answer, term)
            yield Operation("==", (term, answer))


def literals(message: str, content: Content, own: Questions) -> Iterator[Truth]:
    """What is known of a message, for a partner that is not given."""
    for path, known in content:
        datum, kind = Datum(message, path), type_of(known)
        if kind is bool and (truth := own.truth(known)) is not None:
            term = own.fields.term(Computed("boolean", (datum,)), Sort.BOOL)
            yield (term if truth else negation(term)) if isinstance(truth, bool) else Operation("==", (term, truth))
        elif kind in (float, str) and (value := own.term(known, kind)):
            question = Computed("number" if kind is float else "string", (datum,))
            yield Operation("==", (own.fields.term(question, Sort.REAL if kind is float else Sort.STRING), value))


def is_spelled_out(content: Content) -> bool:
    """Whether `literals` says all that the process itself has put into a message."""
    return all(
        (isinstance(known, Atom) and literal(known)) or (isinstance(known, Datum) and known.site.startswith("$"))
        for _, known in content
    )


def _is_free(known: Known) -> bool:
    """Whether it is just what a foreign function or an unwritten variable gives."""
    return isinstance(known, Computed) and not any(datum.message for datum in data_in(known)) and is_basic(known)


def _answer(
    question: Computed, term: Term, known: Known, content: Content, own: Questions, theirs: Questions
) -> Truth | None:
    kind, spot = type_of(question), spot_of(question)
    if size(known) > max(size(question), MOST_SIZE):
        return None
    if known is None and kind is float and is_basic(question):
        theirs.irregular.add(spot)  # A value that is lost may be NaN.
    if kind is bool or known is None:
        return own.truth(known)
    assert kind
    answer = own.term(known, kind, summed=spot in theirs.summed)
    if not is_basic(question):
        return answer
    raw = s.at(content, spot.path)
    if kind is str and (type_of(raw) is float or (isinstance(raw, Datum) and spot_of(raw) in own.numbers)):
        theirs.numbers.add(spot)
    sent = nodes(content, spot.path) if selects_nodes(spot.path) else None
    if isinstance(sent, Computed) and isinstance(question.operands[0], Computed):
        own.passes_on(sent, theirs, spot)
    is_rounded = isinstance(known, float) and spot in theirs.summed and not (known * _FINEST).is_integer()
    is_misfit = answer is not None and own.fields.sort(term) is Sort.INT and not own.is_whole_number(answer)
    is_wide = isinstance(sent, Nodes) and len(sent.texts) != 1
    is_beyond = answer is None and isinstance(known, Atom | Computed) and own.can_ask(known)
    is_huge = isinstance(known, float) and abs(known) >= MOST_STEPS
    if is_rounded or is_huge or is_misfit or is_wide or is_beyond:
        theirs.irregular.add(spot)
        return None
    return answer
