"""One-step edits of a BPEL process: another operation, value or condition, and an activity moved, dropped or added."""

from collections.abc import Iterator
from itertools import islice

from verify.model.repairs import FAR, Change, Clues, Repair
from verify.model.source import Source
from verify.text.near_misses import constants_in, near_misses
from verify.text.xml import Element, name
from verify.text.xml_editing import Editor

_MESSAGES = ("receive", "reply", "invoke", "onMessage", "onEvent")
_DROPPABLE = ("receive", "reply", "invoke", "assign", "throw", "exit", "terminate", "wait")
_ACTIVITIES = (*_DROPPABLE, "empty", "compensate", "if", "switch", "while", "pick", "flow", "scope")
_OPTIONAL = ("copy", "onMessage", "onAlarm", "elseif", "case")
_CONDITIONS = ("condition", "transitionCondition", "joinCondition")
_TRUTHS = {"true()": "false()", "false()": "true()"}
_WIDENING_FIRST = 0.5
"""A test that is tried in silence is no place of the witness, and so seems further off than it is."""
_REACH = 3
"""How many activities before and after one of the witness's are near it."""


def repairs(source: Source, clues: Clues) -> Iterator[Repair]:
    return _Edits(Editor(source), clues).all()


class _Edits:
    def __init__(self, editor: Editor, clues: Clues) -> None:
        self.editor, self.clues = editor, clues
        self.elements = list(editor.root.iter("*"))
        self.messages = [e for e in self.elements if name(e) in _MESSAGES and e.get("operation")]
        self.constants = [
            constant for e in self.elements for text in _expressions(e) for constant in constants_in(text)
        ]
        self.wanted = {text.rpartition("!" if "!" in text else "?")[2]: rank for rank, text in enumerate(clues.wanted)}

    def all(self) -> Iterator[Repair]:
        for element, distance in self._distances().items():
            for doing, cost, *changes in self._of(element):
                yield Repair(self.editor.at(element), doing, distance + cost, tuple(changes))

    def _distances(self) -> dict[Element, float]:
        """A witness leaves out most silent steps, so what stands beside one of its places is near too."""
        nearest: dict[Element, float] = {}

        def reach(element: Element, distance: float) -> None:
            if distance < nearest.get(element, FAR):
                nearest[element] = distance
                for position, child in enumerate(element.iterchildren("*")):
                    reach(child, distance + (0.1 if len(child) == 0 or name(child) == "copy" else 0.5) + position / 50)

        for element in self.elements:
            if (distance := self.clues.of_line(self.editor.at(element))) < FAR:
                reach(element, distance)
                for level, outer in enumerate([element, *islice(element.iterancestors(), 2)]):
                    nearest[outer] = min(nearest.get(outer, FAR), distance + level)
                    for preceding in (False, True):
                        for gap, other in enumerate(islice(outer.itersiblings("*", preceding=preceding), _REACH)):
                            reach(other, distance + level + 0.4 * (gap + 1))
        return nearest

    def _of(self, element: Element) -> Iterator[tuple[str, float, *tuple[Change, ...]]]:
        editor, tag, parent = self.editor, name(element), element.getparent()
        if tag in _MESSAGES:
            yield from self._renamed(element)
        if tag in _DROPPABLE and element.get("createInstance") != "yes":
            cost = 1.3 if tag in _MESSAGES else 0.7
            yield f"dropping this {tag}", cost, editor.replacing(element, editor.tag("empty", element))
        if tag in _OPTIONAL:
            yield f"dropping this {tag}", 1.5, editor.replacing(element, "")
        if tag in ("sequence", "flow"):
            other = "flow" if tag == "sequence" else "sequence"
            yield f"making this {tag} a {other}", 2.0, *editor.renaming(element, other)
        yield from self._recomputed(element)
        if parent is not None and name(parent) == "sequence" and tag in _ACTIVITIES:
            if (following := next(element.itersiblings("*"), None)) is not None:
                first, second = editor.text_of(element), editor.text_of(following)
                doing = f"swapping this {tag} with the {name(following)} after it"
                yield doing, 1.1, editor.replacing(element, second), editor.replacing(following, first)
            yield from self._as_elsewhere(element)
            for text, told, cost in self._missing(element):
                yield f"adding {told} after this {tag}", cost, editor.after(element, text)
                if element.getprevious() is None:
                    yield f"adding {told} before this {tag}", cost + 0.1, editor.before(element, text)
        if tag == "onMessage":
            yield from self._branches(element)

    def _renamed(self, element: Element) -> Iterator[tuple[str, float, Change]]:
        old, link = element.get("operation", ""), element.get("partnerLink")
        costs = {str(e.get("operation")): 2.5 for e in self.messages if e.get("partnerLink") == link}
        for new, cost in (costs | self._wanted_operations()).items():
            if new != old:
                cost += 4.0 if old in self.clues.delivered else 0.0
                yield f"the operation {new} instead of {old}", cost, self.editor.attribute(element, "operation", new)
        for new in dict.fromkeys(e.get("partnerLink", "") for e in self.messages):
            if new and new != link:
                yield (
                    f"the partner link {new} instead of {link}",
                    2.5,
                    self.editor.attribute(element, "partnerLink", new),
                )

    def _wanted_operations(self) -> dict[str, float]:
        """A choreography names an operation with a prefix, as in `bta_order`."""
        known = {text.rpartition("!" if "!" in text else "?")[2]: 2.0 for text in self.clues.known}
        costs = known | {operation: 0.3 + rank / 10 for operation, rank in self.wanted.items()}
        return {operation.removeprefix("bta_"): cost for operation, cost in costs.items() if "dec_" not in operation}

    def _recomputed(self, element: Element) -> Iterator[tuple[str, float, Change]]:
        """Another condition, or another value in an assignment."""
        editor, tag, text = self.editor, name(element), (element.text or "").strip()
        if text and (tag in _CONDITIONS or tag in ("from", "literal")):
            what = "the condition" if tag in _CONDITIONS else "the value"
            # Of the tests that let a case slip through, the last is the likeliest to be wrong.
            early = 0.7 if any(name(other) == "elseif" for other in element.itersiblings("*")) else 0.0
            for new, cost in self._variants(text):
                cost -= 0.0 if cost else _WIDENING_FIRST
                yield f"{what} {new} instead of {text}", cost + early, editor.content(element, new)
        for attribute in (*_CONDITIONS, "expression"):
            for new, cost in self._variants(old := element.get(attribute, "")):
                yield f"the {attribute} {new} instead of {old}", cost, editor.attribute(element, attribute, new)

    def _variants(self, text: str) -> Iterator[tuple[str, float]]:
        if text in _TRUTHS:
            yield _TRUTHS[text], 0.6
        for new, cost in near_misses(text, self.constants, equals="="):
            yield new, cost * (0.8 if new in self.constants or not cost else 1.3)

    def _as_elsewhere(self, element: Element) -> Iterator[tuple[str, float, Change]]:
        """The neighbours that similar activities have in other places, about the message that is handled here."""
        editor, tried = self.editor, set()
        for twin in (
            e for e in self.elements if e is not element and _likeness(e) == _likeness(element) and len(e) == 0
        ):
            for preceding, side, insert in ((False, "after", editor.after), (True, "before", editor.before)):
                own, model = (next(e.itersiblings("*", preceding=preceding), None) for e in (element, twin))
                if (
                    model is not None
                    and name(model) in _MESSAGES
                    and (own is None or _likeness(own) != _likeness(model))
                ):
                    text = editor.text_of(model).replace(f'"{_handled(twin)}"', f'"{_handled(element)}"')
                    if (side, text) not in tried:
                        tried.add((side, text))
                        doing = f"adding {side} this {name(element)} what line {editor.at(model).line} has"
                        yield doing, 0.4, insert(element, text)

    def _missing(self, beside: Element) -> Iterator[tuple[str, str, float]]:
        """Activities for the operations that others wait for or offer, or that are received just before."""
        operations = dict.fromkeys(filter(None, [_handled(beside)]), 1.0) | self._wanted_operations()
        links = dict.fromkeys(str(e.get("partnerLink")) for e in self.messages)
        for operation, cost in operations.items():
            for link in links if cost < 2 else ():
                for kind in ("invoke", "reply", "receive"):
                    uses = [e for e in self.messages if (e.get("operation"), e.get("partnerLink")) == (operation, link)]
                    is_served = any(name(e) in ("receive", "onMessage", "onEvent") for e in uses)
                    if kind == "reply" and not is_served:
                        continue
                    text = self.editor.tag(kind, beside, partnerLink=link, operation=operation)
                    more = 0.8 if kind == "reply" else 1.2 if bool(uses) != is_served or not uses else 2.0
                    yield text, f"{'an' if kind == 'invoke' else 'a'} {kind} of {operation} on {link}", cost + more

    def _branches(self, branch: Element) -> Iterator[tuple[str, float, Change]]:
        """One more branch of a pick: as another pick has it, or else like this one."""
        editor = self.editor
        present = {other.get("operation") for other in self.messages if other.getparent() is branch.getparent()}
        for operation, cost in self._wanted_operations().items():
            if operation in present or cost >= 2:
                continue
            models = [e for e in self.messages if name(e) == "onMessage" and e.get("operation") == operation]
            for model in models:
                doing = f"adding an onMessage for {operation} like that on line {editor.at(model).line}"
                yield doing, cost + 0.3, editor.after(branch, editor.text_of(model))
            text = editor.text_of(branch).replace(f'"{branch.get("operation")}"', f'"{operation}"')
            yield f"adding an onMessage for {operation} like this one", cost + 0.6, editor.after(branch, text)


def _handled(element: Element) -> str | None:
    """The operation that the element receives, or in whose branch it stands."""
    around = (e for e in (element, *element.iterancestors()) if name(e) in ("receive", "onMessage", "onEvent"))
    return next((e.get("operation") for e in around), None)


def _likeness(element: Element) -> tuple[str | None, ...]:
    operation = element.get("operation")
    return name(element), element.get("partnerLink"), None if operation == _handled(element) else operation


def _expressions(element: Element) -> list[str]:
    own = [element.text or ""] if name(element) in (*_CONDITIONS, "from") else []
    return [*own, *(element.get(attribute, "") for attribute in (*_CONDITIONS, "expression"))]
