"""Writes an adapter as a WS-BPEL 2.0 process, with a partner link for each party.

Port and message types are named after the parties and messages, in a namespace that the user's WSDL must supply.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import TypeVar

from lxml import etree

from verify.model.adaptation import Activity, Adaptation, Flow, Machine, Slot
from verify.model.automaton import Direction

PATIENCE = "PT30S"
"""How long an adapter listens before it takes silence for an answer."""

_BPEL = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"
_OWN = "urn:verify:adapter"
_NAMESPACES = {None: _BPEL, "tns": _OWN, "xsd": "http://www.w3.org/2001/XMLSchema"}
_ILLEGAL = r"\W|^(?=\d)|^$"
"""In the name of a variable."""
_STATE, _ENDED = "state", -1

Element = etree._Element
Key = TypeVar("Key")


def write(name: str, parties: Sequence[str], logic: Adaptation, documentation: str) -> str:
    offered = logic.activities if isinstance(logic, Flow) else [a for offers in logic.offers for a, _ in offers]
    return _Writer(name, parties, offered, documentation).text(logic)


def links(parties: Sequence[str]) -> dict[str, str]:
    """The partner link of each party: its own name, if XML allows that."""
    return _identifiers(((party, party) for party in parties), r"[^\w.-]|^(?=[\d.-])")


class _Writer:
    def __init__(self, name: str, parties: Sequence[str], activities: Sequence[Activity], documentation: str) -> None:
        slots = [slot for a in activities for pair in ((a.slot,), *a.copies) for slot in pair]
        names = links(parties)
        self._links = {activity.partner: names[activity.partner] for activity in activities}
        self._slots = _identifiers((slot, f"{slot.message}_{slot.number}") for slot in slots)
        self._process = etree.Element(f"{{{_BPEL}}}process", name=name, targetNamespace=_OWN, nsmap=_NAMESPACES)  # type: ignore[arg-type]
        _add(self._process, "documentation", documentation)
        declared = _add(self._process, "partnerLinks") if activities else self._process
        for link in self._links.values():
            _add(
                declared, "partnerLink", name=link, partnerLinkType=f"tns:{link}", myRole="adapter", partnerRole="party"
            )

    def text(self, logic: Adaptation) -> str:
        variables = _add(self._process, "variables")
        for slot, variable in self._slots.items():
            _add(variables, "variable", name=variable, messageType=f"tns:{_identifier(slot.message)}")
        if isinstance(logic, Machine):
            _add(variables, "variable", name=_STATE, type="xsd:int")
            self._machine(logic)
        elif logic.activities:
            self._flow(logic)
        else:
            self._process.replace(variables, _add(self._process, "empty"))
        return etree.tostring(self._process, encoding="UTF-8", xml_declaration=True, pretty_print=True).decode()

    def _flow(self, logic: Flow) -> None:
        """A branch for each partner: a sequence if its activities are in one order, or else a flow."""
        flow, activities = _add(self._process, "flow"), logic.activities
        links, waiting, calls = dict.fromkeys(logic.order), {second for _, second in logic.order}, _calls(logic)
        elements: dict[int, Element] = {}
        for partner, link in self._links.items():
            own = [number for number, activity in enumerate(activities) if activity.partner == partner]
            is_sequence = all(pair in links for pair in pairwise(own))
            branch = _add(flow, "sequence" if is_sequence else "flow", name=f"mirror_{link}")
            for pair in pairwise(own if is_sequence else ()):
                del links[pair]
            for number in own:
                if (request := calls.get(number)) is None:
                    elements[number] = self._activity(branch, activities[number], starts=number not in waiting)
                    continue
                links.pop((request, number), None)
                elements[number] = elements[request]
                next(elements[number].iter(f"{{{_BPEL}}}invoke")).set(
                    "outputVariable", self._variable(activities[number])
                )
        variables = {pair: [self._variable(activities[number]) for number in pair] for pair in links}
        declared = _identifiers(
            (pair, f"{a}_stored" if a == b else f"{a}_before_{b}") for pair, (a, b) in variables.items()
        )
        for (source, _), link in declared.items():
            _add(_first_child(flow, "links"), "link", name=link)
            _add(_first_child(elements[source], "sources"), "source", linkName=link)
        for (_, target), link in declared.items():
            _add(_first_child(elements[target], "targets"), "target", linkName=link)

    def _machine(self, logic: Machine) -> None:
        """The first state is written once before the loop, since what starts a process may not be in one."""
        body = _add(self._process, "sequence")
        self._state(body, logic, 0, starts=True)
        states = sorted({target for offers in logic.offers for _, target in offers if logic.offers[target]})
        if not states:
            return
        loop = _add(body, "while")
        _add(loop, "condition", f"${_STATE} != {_ENDED}")
        choice = _add(loop, "if")
        for state in states:
            branch = choice if state == states[0] else _add(choice, "elseif")
            _add(branch, "condition", f"${_STATE} = {state}")
            self._state(branch, logic, state)

    def _state(self, parent: Element, logic: Machine, state: int, *, starts: bool = False) -> None:
        """BPEL cannot offer a send beside a receive, so the adapter listens, and sends or ends if nothing comes."""
        offers = [(a, target if logic.offers[target] else _ENDED) for a, target in logic.offers[state]]
        receives = [offer for offer in offers if offer[0].direction is Direction.RECEIVE]
        send = next((offer for offer in offers if offer[0].direction is Direction.SEND), None)
        if receives:
            parent = _add(parent, "pick", **({"createInstance": "yes"} if starts and not send else {}))
            for activity, target in receives:
                handler = _add(parent, "onMessage", **self._address(activity), variable=self._variable(activity))
                self._assign(handler, activity.copies, target)
            if not send and (starts or state not in logic.final):
                return
            _add(parent := _add(parent, "onAlarm", **{f"{{{_OWN}}}idle": "yes"}), "for", f"'{PATIENCE}'")
        if send:
            self._activity(sequence := _add(parent, "sequence"), send[0])
            self._assign(sequence, send[0].copies, send[1])
        else:
            self._assign(parent, (), _ENDED)

    def _activity(self, parent: Element, activity: Activity, *, starts: bool = False) -> Element:
        variable, address = self._variable(activity), self._address(activity)
        if activity.direction is Direction.RECEIVE:
            return _add(
                parent, "receive", **address, variable=variable, **({"createInstance": "yes"} if starts else {})
            )
        tag, holder = ("reply", "variable") if activity.response else ("invoke", "inputVariable")
        if not activity.invented:
            return _add(parent, tag, **address, **{holder: variable})
        sequence = _add(parent, "sequence", name=f"{_identifier(activity.invented)}_{variable}")
        _set(_add(sequence, "assign"), variable, "")
        _add(sequence, tag, **address, **{holder: variable})
        return sequence

    def _assign(self, parent: Element, copies: Iterable[tuple[Slot, Slot]], state: int) -> None:
        assign = _add(parent, "assign")
        for source, target in copies:
            _add(copy := _add(assign, "copy"), "from", variable=self._slots[source])
            _add(copy, "to", variable=self._slots[target])
        _set(assign, _STATE, str(state))

    def _variable(self, activity: Activity) -> str:
        return self._slots[activity.slot]

    def _address(self, activity: Activity) -> dict[str, str]:
        return {"partnerLink": self._links[activity.partner], "operation": activity.slot.message}


def _calls(logic: Flow) -> dict[int, int]:
    """From each response to its request, where nothing is ordered between the two, so that one `invoke` does both."""
    leaving, entering = (Counter(pair[end] for pair in logic.order) for end in (0, 1))
    return {
        second: first
        for first, second in logic.order
        if leaving[first] == entering[second] == 1
        if (request := logic.activities[first]).direction is Direction.SEND
        if (response := logic.activities[second]).direction is Direction.RECEIVE and response.response
        if (request.partner, request.slot.message) == (response.partner, response.slot.message)
    }


def _add(parent: Element, tag: str, text: str | None = None, /, **attributes: str) -> Element:
    element = etree.SubElement(parent, f"{{{_BPEL}}}{tag}", {key: _printable(v) for key, v in attributes.items()})
    element.text = text and _printable(text)
    return element


def _set(assign: Element, variable: str, literal: str) -> None:
    copy = _add(assign, "copy")
    _add(_add(copy, "from"), "literal", literal)
    _add(copy, "to", variable=variable)


def _first_child(parent: Element, tag: str) -> Element:
    if not len(parent) or etree.QName(parent[0]).localname != tag:
        parent.insert(0, _add(parent, tag))
    return parent[0]


def _printable(text: str) -> str:
    """XML has no way to write control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text)


def _identifier(text: str, illegal: str = _ILLEGAL) -> str:
    return re.sub(illegal, "_", text)


def _identifiers(wishes: Iterable[tuple[Key, str]], illegal: str = _ILLEGAL) -> dict[Key, str]:
    """Distinct XML names, as near to the wishes as can be."""
    names: dict[Key, str] = {}
    taken = set()
    for key, wish in dict(wishes).items():
        name = next(name for n in count(1) if (name := _identifier(wish, illegal) + f"_{n}" * (n > 1)) not in taken)
        names[key] = name
        taken.add(name)
    return names
