"""The steps of receives, invokes and replies (WS-BPEL 2.0, sections 9 and 10), with the faults that they raise."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from verify.model.approximation import Gap, Promise
from verify.model.automaton import Direction
from verify.model.guards import Operation, Sort
from verify.model.masks import union
from verify.model.source import Span
from verify.notations.bpel.semantics import answers
from verify.notations.bpel.semantics import store as s
from verify.notations.bpel.semantics.aliases import key_place
from verify.notations.bpel.semantics.basics import Basics
from verify.notations.bpel.semantics.correlation import key_of, keyed
from verify.notations.bpel.semantics.evaluation import applied
from verify.notations.bpel.semantics.facts import KEYS, STARTED
from verify.notations.bpel.semantics.logic import Truth, all_of, joined, negation
from verify.notations.bpel.semantics.rivals import AMBIGUOUS, CONFLICTING, OVERLAPPING, Rivals
from verify.notations.bpel.semantics.steps import ANY_FAULT, CONTENT, Partners, Step, crash_message, fault_message
from verify.notations.bpel.semantics.store import Computed, Content, Datum, Store
from verify.notations.bpel.semantics.symbols import Symbols
from verify.notations.bpel.semantics.terms import Term, Waiting
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.data import SAME_KEYS
from verify.notations.bpel.syntax.declarations import Declaration
from verify.notations.bpel.syntax.xpath import Call, Place, Variable, show

_ANY_CAUGHT = "The environment may answer an invoke with each fault that a handler around it catches, and with no other"
_ONLY_REPLIED = "A call to one of the given processes fails only if that process replies with a fault, or ends first"

_OWN_KEYS = "Keys that come from different messages or from foreign code match"

_RESPONSE_KEYS = "The environment answers these invokes with the keys of their correlation sets"
_UNDEFINED_KEYS = "These messages have the keys of their instance, though no WSDL of their sender defines them"
_ONE_TAKER = "No message from outside has the keys of two receives that wait at once"
_AMBIGUITY = "it is not known whether this message has the keys of two receives"
_ASTRAY = "a message for this activity may have another correlation key than its instance"


class Messages(Basics):
    def __init__(self, workflow: w.Workflow, symbols: Symbols, partners: Partners) -> None:
        super().__init__(workflow, symbols, partners)
        messaging = [a for a in self.facts.activities if isinstance(a, w.Messaging)]
        self.rivals = Rivals(
            self.facts, self.flows, lambda a: a in partners.wired or self.facts.is_caught(a, "ambiguousReceive")
        )
        self.racing |= self.rivals.leading
        self._has_start = any(isinstance(a, w.Receive) and a.creates for a in messaging)
        for node in messaging:
            if node.incoming:
                self.questions.carried(partners.message(node), node.incoming)
                self._note_senders(node)
        self._replies = cache(self._replied_within)
        self._skips: dict[str, Span] = {}
        """The branches and handlers that have led past a reply, by the name that its request then holds."""

    def _note_senders(self, node: w.Messaging) -> None:
        partners, message = self.partners, self.partners.message(node)
        faults = partners.faults.get(node, ()) if isinstance(node, w.Send) else ()
        messages = [fault_message(message, fault) for fault in (None, *faults)]
        self.questions.repeated.update([_site(node)] * (node in self.counters.repeated))
        if node in partners.wired or message in partners.described:
            self.questions.partnered.update(messages)
        if node not in partners.wired or node in partners.opened:
            self.questions.loose.add(message)
        elif self.symbols.fields.is_whole:
            self.questions.given.update(messages)

    def skipping(self, step: Step, among: w.Activity, taken: w.Activity, store: Store, at: Span) -> Step:
        """Mark each open request whose reply lies in `among` and not in `taken`, in case that no other follows."""
        for request in self._replies(among) - self._replies(taken) if self.facts.requests else ():
            if request in store:
                self._skips[name := f"{at.line}:{at.column}"] = at
                step.writes[request] = (((name,), True),)
        return step

    def unanswered_at(self, request: Variable, content: Content) -> Span:
        """The last branch or handler that led past its reply, or else its receive."""
        receives = (
            node.at for node, own in self.facts.requests.items() if own is request and isinstance(node, w.Receive)
        )
        return self._skips.get("".join(content[0][0])) or next(receives)

    def _replied_within(self, activity: w.Activity) -> frozenset[Variable]:
        own = self.facts.requests.get(activity) if isinstance(activity, w.Send) else None
        return frozenset([own] if own else ()).union(*map(self._replies, activity.children))

    def receive(self, node: w.Receive, store: Store, then: Term | None = None) -> Iterator[Step]:
        clash = self.rivals.clash_of(node, store) if node in self.rivals.receives else None
        if clash == CONFLICTING:
            why = f"another receive waits for {node.endpoint.operation} too"
            yield Step(node, None, begins=True).raising("conflictingReceive", why)
            return
        is_given = node in self.partners.wired or node in self.rivals.alike
        gap = Gap(_AMBIGUITY, node.at, promise=Promise.ONE_OF) if clash == OVERLAPPING and is_given else None
        step = Step(node, then, begins=True, direction=Direction.RECEIVE, message=self.partners.message(node))
        if clash == AMBIGUOUS or gap or (clash and self.facts.is_caught(node, "ambiguousReceive")):
            fault = Step(node, None, begins=True, direction=step.direction, message=step.message, branch=-1, added=gap)
            yield fault.raising("ambiguousReceive", "the message matches another receive too")
            if clash == AMBIGUOUS:
                return
        elif clash or node in self.rivals.apart:
            self.abstractions.add(_ONE_TAKER, node.endpoint.operation, node.at)
        step.added, step.inert = (
            gap,
            then is None and node not in self.rivals.receives and self._is_unnoticed(node, store),
        )
        if node.creates:
            step.writes[STARTED] = s.TRUE
        if (request := self.facts.requests.get(node)) and request in store:
            step.raising("conflictingRequest", f"an earlier {request.name} is still open").term = None
        elif violation := self._violation(node, store):
            step.raising("correlationViolation", violation).term = None
            # No message passes, but for one that was needed to create the instance.
            if not node.creates:
                step.direction, step.message = None, ""
        else:
            self._take(step, node, store)
        if request and step.message:
            step.writes[request] = s.TRUE
        fits = True if step.fault or self._is_kept_by_sender(node) else self._has_own_keys(step, node, store)
        if fits is not True:
            astray = replace(step, writes={}, guard=all_of([negation(fits)]), branch=-2, inert=False)
            astray.cut = Gap(_ASTRAY, node.at, "Let its sender copy the key from the message that it got.")
            astray.is_variant = fits is not False
            yield astray
        if fits is not False:
            step.guard = all_of([fits])
            yield step

    def send(self, node: w.Send, store: Store) -> Iterator[Step]:
        request = self.facts.requests.get(node)
        if request and request not in store:
            yield Step(node, None, begins=True).raising("missingRequest", f"no {request.name} is open")
            return
        if fault := self.unset(node, store, *(place for _, place in node.parts), *self.partners.needed.get(node, ())):
            yield fault
            return
        if omitted := self.partners.omitted.get(node):
            why = f"its receiver reads the part {omitted[0]}, which no toPart gives"
            yield Step(node, None, begins=True).raising("uninitializedVariable", why)
            return
        message = fault_message(self.partners.message(node), node.fault)
        # A guard of the send cannot read the message that this one replaces.
        violation, after = self._violation(node, store), s.aged(store, message, ())
        fits = not violation and self._keys_fit(node, node.parts, after)
        if fits is not True:
            fault = Step(node, None, begins=True, guard=all_of([negation(fits)]), branch=1)
            yield fault.raising("correlationViolation", violation or "the message has another key than its set")
        if fits is False:
            return
        step = Step(node, None if node.response is None else Waiting(node), direction=Direction.SEND, message=message)
        step.begins, step.inert = True, fits is True and self._is_unnoticed(node, store)
        self._initiate(step, node, node.parts, after, on_response=False)
        if request:
            step.writes[request] = ()
        if keys := self.partners.keys.get(node):
            step.writes[KEYS], step.cut = keyed(
                after, node, keys, lambda key: self.abstractions.add(SAME_KEYS, key, node.at)
            )
        step.guard = all_of([fits, *self._values(node, message, after)])
        if node in self.partners.readers and not self.symbols.fields.is_whole:
            self._name_by_message(step, node, after)
        yield step

    def responses(self, node: w.Send, store: Store) -> Iterator[Step]:
        message = self.partners.message(node)
        caught, replied = self.caught(node), self.partners.faults.get(node)
        raised = [(fault_message(message, fault), fault) for fault in (caught if replied is None else replied)]
        if (endings := self.partners.abandoned.get(node)) is not None:
            further = sorted({*self.partners.relayed.get(node, ())} - {fault.name for fault in caught})
            noticed = (*caught, *(ANY_FAULT._replace(name=name) for name in further))
            passed_on = (fault for fault in noticed if fault.name in endings or fault == ANY_FAULT)
            raised += [(crash_message(message, fault.name), fault) for fault in passed_on]
        if caught:
            self.abstractions.add(_ANY_CAUGHT if replied is None else _ONLY_REPLIED, node.endpoint.operation, node.at)
        step = Step(node, None, direction=Direction.RECEIVE, message=message)
        step.inert = not raised and self._is_unnoticed(node, store)
        if violation := self._violation(node, store, on_response=True):
            step.raising("correlationViolation", violation)
        else:
            self._take(step, node, store)
        fits = True if step.fault else self._has_own_keys(step, node, store)
        if fits is not True:
            wrong = replace(step, writes={}, guard=all_of([negation(fits)]), branch=-1)
            yield wrong.raising("correlationViolation", "the response has another key than its set")
        if fits is not False:
            step.guard = all_of([fits])
            yield step
        for branch, (name, fault) in enumerate(dict.fromkeys(raised), 1):
            step = Step(node, None, direction=Direction.RECEIVE, message=name, branch=branch, sites=(_site(node),))
            step.fault, step.note = fault, f"raises {fault.name}"
            step.fault_data = (((), Datum(name, (), _site(node))),)
            self.questions.loose.update([name] * (replied is None or fault not in replied))
            yield step

    def caught(self, node: w.Send) -> list[w.Fault]:
        """The faults that a partner might answer with, and that a handler catches."""
        caught = [fault or w.Fault("") for fault in self.facts.handlers_around(node)] if self.facts.has_catches else []
        faults = [fault._replace(name=fault.name or ANY_FAULT.name) for fault in caught]
        definitions, operation = self.facts.workflow.definitions, self.facts.workflow.operation(node)
        for name, message in operation.faults.items() if operation else ():
            # A handler that names no data still catches the fault with the data that the WSDL gives it.
            faults = [
                w.fault_with(name, one.namespace, Declaration("message", message, definitions))
                if message and one.name == name and one.data is None
                else one
                for one in faults
            ]
        return [fault for fault in dict.fromkeys(faults) if fault.name not in w.CONTROL_FAULTS]

    def _is_unnoticed(self, node: w.Messaging, store: Store) -> bool:
        """Whether it is with the environment, at a moment that neither the question nor the process can tell."""
        return (
            node in self.partners.unobserved and node not in self.racing and (STARTED in store or not self._has_start)
        )

    def _take(self, step: Step, node: w.Messaging, store: Store) -> None:
        step.sites = (_site(node),)
        for path, place in step.received:
            self.write(step, {}, place, (((), Datum(step.message, path, _site(node))),))
        if node.correlations:
            self._initiate(step, node, step.received, step.applied_to(store), on_response=isinstance(node, w.Send))

    def _violation(self, node: w.Messaging, store: Store, *, on_response: bool = False) -> str:
        """A set must be initiated once, and before any other use (9.2)."""
        for use in () if self.facts.workflow.is_sketch else node.correlations:
            if use.on_response == on_response and use.initiates == (use.set in store):
                return f"the {use.set.name} is {'already' if use.initiates else 'not yet'} initiated"
        return ""

    def _initiate(self, step: Step, node: w.Messaging, parts: w.Parts, store: Store, *, on_response: bool) -> None:
        """A set that is free takes the keys of the message, and a message that is received has the keys of its sets."""
        for use in (use for use in node.correlations if use.on_response == on_response):
            places = {name: place for _, whole in parts for name in use.properties if (place := key_place(whole, name))}
            if len(places) < len(use.properties) or not places:
                self.abstractions.add(SAME_KEYS, use.set.name.rpartition(" ")[2], node.at)
            if not use.set.bit & self.facts.tracked:
                continue
            if use.set not in store:
                keys: Content = tuple(((name,), key_of(store, place)) for name, place in sorted(places.items()))
                step.writes[use.set] = self.steady(use.set, keys) or s.TRUE
            elif step.direction is Direction.RECEIVE and node not in self.partners.wired:
                if on_response:
                    self.abstractions.add(_RESPONSE_KEYS, node.endpoint.operation, node.at)
                for name, place in places.items():
                    self.write(
                        step,
                        dict([*store.items(), *step.writes.items()]),
                        place,
                        (((), dict(store[use.set]).get((name,))),),
                    )

    def _is_kept_by_sender(self, node: w.Receive) -> bool:
        """Whether its sets get their keys from the same partner, who is then held to them where it sends."""
        sets, peers = {use.set for use in node.correlations}, self.partners.peers
        messaging = (a for a in self.facts.activities if isinstance(a, w.Messaging)) if sets else ()
        return all(
            isinstance(a, w.Receive)
            and a in self.partners.wired
            and a.endpoint.link == node.endpoint.link
            and {*peers.get(node, ())} <= {*peers.get(a, ())}
            for a in messaging
            if any(use.set in sets and use.initiates is not False for use in a.correlations)
        )

    def _has_own_keys(self, step: Step, node: w.Messaging, store: Store) -> Truth:
        """Whether the message that the step takes from a given process has the keys of the sets that it uses."""
        if not (node.correlations and node in self.partners.wired and self.symbols.fields.is_whole):
            return True
        if node.incoming not in self.partners.defined:
            self.abstractions.add(_UNDEFINED_KEYS, node.endpoint.operation, node.at)
            return True
        fresh = union(use.set.bit for use in node.correlations if use.set not in store)
        after = {key: content for key, content in step.applied_to(store).items() if not key.bit & fresh}
        return self._keys_fit(node, node.incoming, after, on_response=isinstance(node, w.Send))

    def _keys_fit(self, node: w.Messaging, parts: w.Parts, store: Store, *, on_response: bool = False) -> Truth:
        """Whether the keys in the message are those of the sets that it uses."""
        truths: list[Truth] = []
        for use in (use for use in node.correlations if use.set in store and use.on_response == on_response):
            for (name, *_), own in (entry for entry in store[use.set] if entry[0]):
                for place in filter(None, (key_place(whole, name) for _, whole in parts)):
                    truths.append(self._is_key(own, place, store, name, node.at))
        return joined("and", truths)

    def _is_key(self, own: s.Known, place: Place, store: Store, name: str, at: Span) -> Truth:
        """Only keys that both come from outside are assumed to match."""
        if (found := key_of(store, place)) == own and own is not None:
            return True
        same = applied("=", [applied("string", [one]) for one in (found, own)])
        if _begin_apart(found, own):
            return False
        data = set(s.data_in(same))
        is_outside = all(datum.message not in self.questions.partnered for datum in data)
        if not (is_outside and len(data) > 1) and (fits := self.questions.truth(same)) is not None:
            return fits
        if is_outside and (data or self.fitness.is_from_outside(place)):
            self.abstractions.add(_OWN_KEYS, name, at)
            return True
        guard = self.symbols.opaque(Call(f"key {name}", (place,)), at, volatile=True, text=f"the key {name} matches")
        self.symbols.doubt(guard, f"it is not known whether {show(place)} is the key of its correlation set")
        return guard

    def _name_by_message(self, step: Step, node: w.Send, store: Store) -> None:
        """With no local variables, the field in which a foreign function's answer is sent is what keeps it."""
        self.questions.loose.add(step.message)
        for path, (variable, _) in node.parts:
            content = store.get(variable, ())
            free = {where for where, known in content if isinstance(known, Datum) and not known.message}
            if free:
                sent = {where: Datum(step.message, path + where, f"the send at {_site(node)}") for where in free}
                step.learns[variable] = tuple((where, sent.get(where, known)) for where, known in content)

    def _values(self, node: w.Send, message: str, store: Store) -> Iterator[Truth]:
        readers = self.partners.readers.get(node, ())
        if not (readers or self.partners.tells):
            return
        content = answers.content_of(node, store)
        self.symbols.sent.update(datum.site for _, known in content for datum in s.data_in(known))
        for reader in readers:
            yield from answers.answers(node, message, content, self.questions, self.symbols.questions[reader])
        if self.partners.tells:
            yield from answers.literals(message, content, self.questions)
        if self.partners.compared and not answers.is_spelled_out(content):
            sent = Call(CONTENT, tuple(place for _, place in node.parts))
            field = self.symbols.fields.term(Computed("content", (Datum(message),)), Sort.BOOL)
            yield Operation("==", (field, self.symbols.opaque(sent, node.at, volatile=True, text=CONTENT)))


def _begin_apart(*keys: s.Known) -> bool:
    """Whether both are joined from texts, and begin with different ones."""
    firsts = [key.operands[0] for key in keys if isinstance(key, Computed) and key.function == "concat"]
    texts = sorted(first for first in firsts if isinstance(first, str))
    return len(texts) == len(keys) and not texts[-1].startswith(texts[0])


def _site(node: w.Activity) -> str:
    return f"line {node.at.line}:{node.at.column}"
