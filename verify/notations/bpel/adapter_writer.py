"""Writes an adapter as a WS-BPEL 2.0 process, with a partner link for each party."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise

from lxml import etree

from verify.model.adaptation import Activity, Adaptation, Flow, Machine, Slot
from verify.model.automaton import Direction
from verify.model.guards import Message, Sort
from verify.notations.bpel.adapter_contract import (
    KEY,
    NOT_IN_A_NAME,
    OWN,
    Contract,
    Side,
    add,
    document,
    identifiers,
    text_of,
)
from verify.notations.bpel.project.names import WSDL, XSD
from verify.text.xml import Element

PATIENCE = "PT30S"
"""How long an adapter listens before it takes silence for an answer."""

_BPEL = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"
_STATE, _ENDED = "state", -1
_BLANK = {Sort.INT: "0", Sort.REAL: "0", Sort.BOOL: "false", Sort.STRING: ""}


def xml_names(names: Iterable[str]) -> dict[str, str]:
    """The partner link of each party, or the operation of each message: its own name, if XML allows that."""
    return identifiers(((name, name) for name in names), NOT_IN_A_NAME)


def startable(logic: Adaptation, start: Activity) -> Adaptation:
    """Only a message can start a process. If the adapter would act first, it waits for `start`."""
    if isinstance(logic, Machine):
        if logic.offers[0] and all(activity.direction is Direction.RECEIVE for activity, _ in logic.offers[0]):
            return logic
        offers = [[(activity, target + 1) for activity, target in row] for row in logic.offers]
        return Machine([[(start, 1)], *offers], frozenset(state + 1 for state in logic.final))
    first = _unordered(logic)
    if first and all(logic.activities[number].direction is Direction.RECEIVE for number in first):
        return logic
    order = [*((0, number + 1) for number in first), *((a + 1, b + 1) for a, b in logic.order)]
    return Flow([start, *logic.activities], order)


class Process:
    """The logic must be `startable`. `links` and `operations` give the XML names of its parties and messages."""

    def __init__(
        self,
        logic: Adaptation,
        heading: Contract,
        links: Mapping[str, str],
        operations: Mapping[str, str],
        messages: Mapping[str, Message],
    ) -> None:
        self._logic, self._links, self._operations = logic, links, operations
        activities = logic.activities if isinstance(logic, Flow) else [a for row in logic.offers for a, _ in row]
        slots = [slot for a in activities for pair in ((a.slot,), *a.copies) for slot in pair]
        self._slots = identifiers((slot, f"{slot.message}_{slot.number}") for slot in slots)
        self._calls = _calls(logic) if isinstance(logic, Flow) else {}
        others = [activity for number, activity in enumerate(activities) if number not in self._calls]
        self._received = {_port(a) for a in others if a.direction is Direction.RECEIVE}
        answered = {_port(a) for a in others if self._replies(a)}
        called = {_port(activities[number]) for number in self._calls}
        offered: dict[tuple[str, str], dict[str, bool]] = {}
        for activity in (activity for activity in others if not self._replies(activity)):
            role, requests = ("party", called) if activity.direction is Direction.SEND else ("adapter", answered)
            own = offered.setdefault((links[activity.partner], role), {})
            own[operations[activity.slot.message]] = _port(activity) in requests
        parts = {operations[slot.message]: _parts(messages.get(slot.message)) for slot in slots}
        self.contract = heading._replace(sides=[Side(*key, own) for key, own in offered.items()], messages=parts)

    def text(self, documentation: str, wsdl: str) -> str:
        """`wsdl` is the name of the file with the contract."""
        contract, namespace = self.contract, self.contract.namespace
        prefixes = {None: _BPEL, "tns": namespace, "xsd": XSD} | ({"verify": OWN} if contract.suffix else {})
        process = document(_BPEL, "process", prefixes, name=contract.process, targetNamespace=namespace)
        add(process, "documentation", documentation)
        add(process, "import", namespace=namespace, location=wsdl, importType=WSDL)
        declared = add(process, "partnerLinks")
        for link, sides in contract.links.items():
            roles = {"myRole" if side.role == "adapter" else "partnerRole": side.role for side in sides}
            add(declared, "partnerLink", name=link, partnerLinkType=f"tns:{link}", **roles)
        variables = add(process, "variables")
        for slot, variable in self._slots.items():
            add(variables, "variable", name=variable, messageType=f"tns:{self._operations[slot.message]}")
        add(add(process, "correlationSets"), "correlationSet", name=KEY, properties=f"tns:{KEY}")
        if isinstance(self._logic, Machine):
            add(variables, "variable", name=_STATE, type="xsd:int")
            add(variables, "variable", name=KEY, type="xsd:string")
            self._machine(process, self._logic)
        else:
            self._flow(process, self._logic)
        return text_of(process)

    def _flow(self, process: Element, logic: Flow) -> None:
        """A branch for each partner: a sequence if its activities are in one order, or else a flow."""
        flow, activities = add(process, "flow"), logic.activities
        links, first = dict.fromkeys(logic.order), _unordered(logic)
        # Each activity takes the key from a start activity that comes before it.
        keys = {number: {"variable": self._variable(activities[number]), "part": KEY} for number in first}
        for before, after in sorted(logic.order):
            keys[after] = keys[before]
        elements: dict[int, Element] = {}
        for partner in dict.fromkeys(activity.partner for activity in activities):
            own = [number for number, activity in enumerate(activities) if activity.partner == partner]
            is_sequence = all(pair in links for pair in pairwise(own))
            branch = add(flow, "sequence" if is_sequence else "flow", name=f"mirror_{self._links[partner]}")
            for pair in pairwise(own if is_sequence else ()):
                del links[pair]
            for number in own:
                if (request := self._calls.get(number)) is not None:
                    links.pop((request, number), None)
                    elements[number] = elements[request]
                    next(elements[number].iter("{*}invoke")).set("outputVariable", self._variable(activities[number]))
                elif activities[number].direction is Direction.SEND:
                    elements[number] = self._send(branch, activities[number], keys[number])
                else:
                    initiate = "no" if number not in first else "join" if first[1:] else "yes"
                    elements[number] = self._receive(branch, "receive", activities[number], initiate)
        variables = {pair: [self._variable(activities[number]) for number in pair] for pair in links}
        declared = identifiers(
            ((elements[source], elements[target]), f"{a}_stored" if a == b else f"{a}_before_{b}")
            for (source, target), (a, b) in variables.items()
        )
        for (source, _), link in declared.items():
            add(_first_child(flow, "links"), "link", name=link)
            add(_first_child(source, "sources"), "source", linkName=link)
        for (_, target), link in declared.items():
            add(_first_child(target, "targets"), "target", linkName=link)

    def _machine(self, process: Element, logic: Machine) -> None:
        """The first state is written once before the loop, since what starts a process may not be in one."""
        body = add(process, "sequence")
        self._state(body, logic, 0, starts=True)
        states = sorted({target for offers in logic.offers for _, target in offers if logic.offers[target]})
        if not states:
            return
        loop = add(body, "while")
        add(loop, "condition", f"${_STATE} != {_ENDED}")
        choice = add(loop, "if")
        for state in states:
            branch = choice if state == states[0] else add(choice, "elseif")
            add(branch, "condition", f"${_STATE} = {state}")
            self._state(branch, logic, state)

    def _state(self, parent: Element, logic: Machine, state: int, *, starts: bool = False) -> None:
        """BPEL cannot offer a send beside a receive, so the adapter listens, and sends or ends if nothing comes."""
        offers = [(a, target if logic.offers[target] else _ENDED) for a, target in logic.offers[state]]
        receives = [offer for offer in offers if offer[0].direction is Direction.RECEIVE]
        send = next((offer for offer in offers if offer[0].direction is Direction.SEND), None)
        if receives:
            parent = add(parent, "pick", **({"createInstance": "yes"} if starts else {}))
            for activity, target in receives:
                handler = self._receive(parent, "onMessage", activity, "yes" if starts else "no")
                assign = self._assign(handler, activity.copies, target)
                if starts:
                    assign.insert(0, _copy(assign, {"variable": self._variable(activity), "part": KEY}, variable=KEY))
            if not send and (starts or state not in logic.final):
                return
            add(parent := add(parent, "onAlarm", **{f"{{{OWN}}}idle": "yes"}), "for", f"'{PATIENCE}'")
        if send:
            self._send(sequence := add(parent, "sequence"), send[0], {"variable": KEY})
            self._assign(sequence, send[0].copies, send[1])
        else:
            self._assign(parent, (), _ENDED)

    def _receive(self, parent: Element, tag: str, activity: Activity, initiate: str) -> Element:
        element = add(parent, tag, **self._address(activity), variable=self._variable(activity))
        if tag == "receive" and initiate != "no":
            element.set("createInstance", "yes")
        add(add(element, "correlations"), "correlation", set=KEY, initiate=initiate)
        return element

    def _send(self, parent: Element, activity: Activity, key: Mapping[str, str]) -> Element:
        """An invention has blank fields, and the `key` of its conversation."""
        variable, address = self._variable(activity), self._address(activity)
        tag, holder = ("reply", "variable") if self._replies(activity) else ("invoke", "inputVariable")
        if not activity.invented:
            return add(parent, tag, **address, **{holder: variable})
        (name,) = xml_names([f"{activity.invented}_{variable}"]).values()
        sequence = add(parent, "sequence", name=name)
        _copy(assign := add(sequence, "assign"), key, variable=variable, part=KEY)
        for part, sort in self.contract.messages[address["operation"]].items():
            _copy(assign, _BLANK[sort], variable=variable, part=part)
        add(sequence, tag, **address, **{holder: variable})
        return sequence

    def _assign(self, parent: Element, copies: Iterable[tuple[Slot, Slot]], state: int) -> Element:
        assign = add(parent, "assign")
        for source, target in copies:
            _copy(assign, {"variable": self._slots[source]}, variable=self._slots[target])
        _copy(assign, str(state), variable=_STATE)
        return assign

    def _replies(self, activity: Activity) -> bool:
        return activity.direction is Direction.SEND and activity.response and _port(activity) in self._received

    def _variable(self, activity: Activity) -> str:
        return self._slots[activity.slot]

    def _address(self, activity: Activity) -> dict[str, str]:
        return {"partnerLink": self._links[activity.partner], "operation": self._operations[activity.slot.message]}


def _port(activity: Activity) -> tuple[str, str]:
    return activity.partner, activity.slot.message


def _parts(message: Message | None) -> dict[str, Sort]:
    fields = {name: sort for name, sort in message.fields.items() if name != KEY} if message else {}
    return {
        part: fields[name] for name, part in identifiers((name, name) for name in [KEY, *fields]).items() if name != KEY
    }


def _unordered(logic: Flow) -> list[int]:
    """The activities that wait for no other."""
    waiting = {second for _, second in logic.order}
    return [number for number in range(len(logic.activities)) if number not in waiting]


def _calls(logic: Flow) -> dict[int, int]:
    """From each response to its request, where nothing is ordered between the two, so that one `invoke` does both.

    An operation has a response or has none, so that must be true of all its requests.
    """
    activities = logic.activities
    leaving, entering = (Counter(pair[end] for pair in logic.order) for end in (0, 1))
    calls = {
        second: first
        for first, second in logic.order
        if leaving[first] == entering[second] == 1 and _port(activities[first]) == _port(activities[second])
        if activities[first].direction is Direction.SEND
        if activities[second].direction is Direction.RECEIVE and activities[second].response
    }
    paired = {*calls, *calls.values()}
    mixed = {_port(activity) for number, activity in enumerate(activities) if number not in paired}
    return {second: first for second, first in calls.items() if _port(activities[first]) not in mixed}


def _copy(assign: Element, source: str | Mapping[str, str], **target: str) -> Element:
    """From a literal, or from a variable."""
    copy = add(assign, "copy")
    if isinstance(source, str):
        add(add(copy, "from"), "literal", source)
    else:
        add(copy, "from", **source)
    add(copy, "to", **target)
    return copy


def _first_child(parent: Element, tag: str) -> Element:
    if not len(parent) or etree.QName(parent[0]).localname != tag:
        parent.insert(0, add(parent, tag))
    return parent[0]
