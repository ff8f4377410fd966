"""Reads the XML interfaces of the ITACA toolbox as one party, named after its file.

A label's data items are variables. Their types stand at the same positions in the signature of the label's
name: in its inputs for a reception, and in its outputs for an emission.
"""

from collections.abc import Mapping
from pathlib import Path

from verify.model.automaton import Action, Direction, Parameter, Party, System, Transition
from verify.model.errors import counted, suggestion
from verify.model.source import Source
from verify.text import xml
from verify.text.xml import Element

SILENT_LABEL = "TAU"
_DIRECTIONS = {"IN": (Direction.RECEIVE, "inputs"), "OUT": (Direction.SEND, "outputs")}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_CHILDREN = {
    "interface": ("signatures", "protocol"),
    "signatures": ("signature",),
    "signature": ("inputs", "outputs"),
    "inputs": ("dataItem",),
    "outputs": ("dataItem",),
    "protocol": ("labels", "states", "transitions"),
    "labels": ("label",),
    "label": ("dataItem",),
    "states": ("state",),
    "transitions": ("transition",),
}
_ANNOTATIONS = ("documentation", "description")


def parse(source: Source) -> System:
    return System((_Reader(xml.read(source)).party(Path(source.path).stem),))


class _Reader:
    def __init__(self, document: xml.Document) -> None:
        self.document, self.root = document, document.root

    def party(self, name: str) -> Party:
        self._check_shape(self.root)
        signatures = self._indexed("signature", "name")
        actions = {key: self._action(label, signatures) for key, label in self._indexed("label", "id").items()}
        actions.setdefault(SILENT_LABEL, None)
        states = self._indexed("state", "id")
        initial = [key for key, state in states.items() if self._flag(state, "initial")]
        if not initial:
            raise self.document.error(self.root, 'this interface has no initial state; give a <state> initial="True"')
        if len(initial) > 1:
            problem = f"the state '{initial[0]}' is already initial, and an interface has one initial state"
            raise self.document.error(states[initial[1]], problem)
        transitions = [
            Transition(
                self._reference(element, "source", "state", states),
                self._reference(element, "target", "state", states),
                actions[self._reference(element, "label", "label", actions)],
                at=self.document.at(element),
            )
            for element in self.root.iter("{*}transition")
        ]
        final = frozenset(key for key, state in states.items() if self._flag(state, "final"))
        places = {key: self.document.at(state) for key, state in states.items()}
        return Party(name, places, initial[0], final, transitions, at=self.document.at(self.root))

    def _check_shape(self, parent: Element) -> None:
        """A misspelled or misplaced element would otherwise drop behaviour without a word."""
        allowed = _CHILDREN.get(xml.name(parent), ())
        for child in parent.iterchildren("*"):
            if (tag := xml.name(child)) in allowed:
                self._check_shape(child)
            elif tag not in _ANNOTATIONS or len(child):
                problem = f"<{xml.name(parent)}> cannot contain <{tag}>{suggestion(tag, allowed)}"
                raise self.document.error(child, problem)

    def _action(self, label: Element, signatures: Mapping[str, Element]) -> Action | None:
        if self._attribute(label, "id") == SILENT_LABEL:
            return None
        message, kind = self._attribute(label, "name"), self._attribute(label, "type")
        if kind.upper() not in _DIRECTIONS:
            raise self.document.error(label, f"a label's type is IN or OUT, not '{kind}'")
        direction, part = _DIRECTIONS[kind.upper()]
        variables = self._items(label, "{*}dataItem")
        if message not in signatures:
            return Action(direction, message, None, tuple(map(Parameter, variables)))
        types = self._items(signatures[message], f"{{*}}{part}/{{*}}dataItem")
        if len(types) != len(variables):
            raise self.document.error(
                label,
                f"this label has {counted(len(variables), 'data item')}, but the <{part}> of its signature on line "
                f"{self.document.at(signatures[message]).line} have {len(types)}; give each variable one type",
            )
        return Action(direction, message, None, tuple(map(Parameter, variables, types)))

    def _items(self, parent: Element, path: str) -> list[str]:
        return [self._attribute(item, "name") for item in parent.iterfind(path)]

    def _indexed(self, tag: str, attribute: str) -> dict[str, Element]:
        elements: dict[str, Element] = {}
        for element in self.root.iter(f"{{*}}{tag}"):
            key = self._attribute(element, attribute)
            if elements.setdefault(key, element) is not element:
                line = self.document.at(elements[key]).line
                raise self.document.error(element, f"the {tag} '{key}' is already declared on line {line}; keep one")
        return elements

    def _reference(self, element: Element, attribute: str, tag: str, declared: Mapping[str, object]) -> str:
        key = self._attribute(element, attribute)
        if key not in declared:
            raise self.document.error(element, f"no <{tag}> has the id '{key}'{suggestion(key, declared)}")
        return key

    def _attribute(self, element: Element, attribute: str) -> str:
        if not (value := element.get(attribute, "").strip()):
            raise self.document.error(element, f"this <{xml.name(element)}> needs the attribute '{attribute}'")
        return value

    def _flag(self, state: Element, attribute: str) -> bool:
        value = state.get(attribute, "False")
        if (truth := _TRUTHS.get(value.strip().lower())) is None:
            raise self.document.error(state, f"'{attribute}' is True or False, not '{value}'")
        return truth
