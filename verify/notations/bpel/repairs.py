"""One-step edits of a BPEL process: another operation, value or condition, and an activity moved, dropped or added."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from verify.graphs.search import multimap
from verify.model.automaton import Action, Direction
from verify.model.repairs import DOUBT, Change, Clues, Repair, Slip, use_of
from verify.model.source import Source, Span
from verify.notations.repairing import missing, near_the_fault, new_names
from verify.text.near_misses import constants_in, near_misses
from verify.text.xml import Element, name
from verify.text.xml_editing import Edit, Editor

_RECEIVES = ("receive", "onMessage", "onEvent")
_MESSAGES = (*_RECEIVES, "reply", "invoke")
_DROPPABLE = ("receive", "reply", "invoke", "assign", "throw", "exit", "terminate", "wait")
_ACTIVITIES = (*_DROPPABLE, "empty", "compensate", "if", "switch", "while", "pick", "flow", "scope")
_OPTIONAL = ("copy", "onMessage", "onAlarm", "elseif", "case")
_CONDITIONS = ("condition", "transitionCondition", "joinCondition")
_MOST_ELEMENTS = 200
_TRUTHS = {"true()": "false()", "false()": "true()"}


def repairs(source: Source, clues: Clues) -> Iterator[Repair]:
    return _Edits(Editor(source), clues).all()


class _Edits:
    def __init__(self, editor: Editor, clues: Clues) -> None:
        # A choreography names an operation with a prefix, as in `bta_order`, and its decisions are no messages.
        meant = {replace(a, message=a.message.removeprefix("bta_")): doubt for a, doubt in clues.meant.items()}
        self.clues = replace(clues, meant={a: doubt for a, doubt in meant.items() if not a.message.startswith("dec_")})
        self.editor, self.elements = editor, list(editor.root.iter("*"))
        self.messages = [e for e in self.elements if name(e) in _MESSAGES and e.get("operation")]
        self.own = list(dict.fromkeys(map(_action, self.messages)))
        self.constants = [c for e in self.elements for text in _expressions(e) for c in constants_in(text)]
        self.values = multimap(((e.text or "").strip(), e) for e in self.elements if name(e) == "from")
        tests = (e for e in self.elements if name(e) == "condition" and not _is_in(e, "while"))
        self.selectors = {next(test.itersiblings("*"), test): constants_in(test.text or "") for test in tests}
        """Each branch with the constants in its condition."""
        wanted = {action.message for action, doubt in missing(self.clues) if doubt < DOUBT}
        self.awaited = {
            constant: editor.at(branch).line
            for branch, constants in self.selectors.items()
            if any(action in wanted for element in branch.iter("*") for action in _shown(element))
            for constant in constants
        }
        """The constants that select a branch with something that others wait for, each with its line."""

    def all(self) -> Iterator[Repair]:
        seen = ((element, self.clues.of_line(self.editor.at(element))) for element in self.elements)
        for element, distance in near_the_fault(seen, self._neighbours, _MOST_ELEMENTS).items():
            at = self.editor.at(element)
            for place, (slip, doing, doubt, *changes) in (*((at, e) for e in self._of(element)), *self._added(element)):
                yield Repair(place, slip, doing, distance + doubt, changes)

    def _of(self, element: Element) -> Iterator[Edit]:
        editor, tag = self.editor, name(element)
        trust = self.clues.trust(use_of(_action(element))) if tag in _MESSAGES else 0.0
        if tag in _MESSAGES:
            yield from self._renamed(element)
        if tag in _DROPPABLE and not (_starts(element) and sum(map(_starts, self.messages)) == 1):
            is_needed = not (_is_in(element, "sequence") and _has_siblings(element))
            doing = f"an empty instead of this {tag}" if is_needed else f"dropping this {tag}"
            yield Slip.EXCESS, doing, trust, editor.replacing(element, editor.tag("empty", element))
        if element.get("faultName"):
            yield from self._other_faults(element)
        if tag in _OPTIONAL:
            yield Slip.EXCESS, f"dropping this {tag}", trust + DOUBT / 2, editor.replacing(element, "")
        if tag in ("sequence", "flow") and len(element) > 1 and not any(map(_starts, element.iterchildren("*"))):
            other = "flow" if tag == "sequence" else "sequence"
            yield Slip.KIND, f"making this {tag} a {other}", DOUBT, *editor.renaming(element, other)
        yield from self._recomputed(element)
        following = next(element.itersiblings("*"), None)
        if _is_in_a_sequence(element) and following is not None and not _starts(element):
            first, second = editor.text_of(element), editor.text_of(following)
            doing = f"swapping this {tag} with the {name(following)} after it"
            yield Slip.ORDER, doing, 0.0, editor.replacing(element, second), editor.replacing(following, first)
        if tag == "onMessage":
            yield from self._branches(element)

    def _renamed(self, element: Element) -> Iterator[Edit]:
        editor, old = self.editor, _action(element)
        for action, doubt in new_names(old, (one for one in self.own if one.peer == old.peer), self.clues):
            if action.direction is old.direction:
                doing = f"the operation {action.message} instead of {old.message}"
                yield Slip.NAME, doing, doubt, editor.attribute(element, "operation", action.message)
        if name(element) == "reply":
            served = (_action(e) for e in self.messages if name(e) in _RECEIVES)
            operations = [one.message for one in served if one.peer == old.peer]
            for new in dict.fromkeys(operations) if old.message not in operations else ():
                doing = f"the operation {new} instead of {old.message}"
                yield Slip.NAME, doing, -DOUBT, editor.attribute(element, "operation", new)
        for link in dict.fromkeys(one.peer for one in self.own):
            if link and link != old.peer:
                doing = f"the partner link {link} instead of {old.peer}"
                doubt = DOUBT * (1 if old.towards(link) in self.own else 3)
                yield Slip.NAME, doing, doubt, editor.attribute(element, "partnerLink", link)

    def _other_faults(self, element: Element) -> Iterator[Edit]:
        """Those that partners raise or catch, whose messages are called `operation_fault`, and those of this file."""
        old = element.get("faultName", "")
        prefix, colon, _ = old.rpartition(":")
        operations = [element.get("operation")] if name(element) == "reply" else [one.message for one in self.own]
        doubts = {fault: DOUBT for other in self.elements if (fault := other.get("faultName"))}
        for (_, message), operation in product(self.clues.surplus, dict.fromkeys(operations)):
            if message.startswith(f"{operation}_"):
                doubts[prefix + colon + message.removeprefix(f"{operation}_")] = -DOUBT / 2
        for new, doubt in doubts.items():
            if new != old:
                doing = f"the fault {new} instead of {old}"
                yield Slip.NAME, doing, doubt, self.editor.attribute(element, "faultName", new)

    def _recomputed(self, element: Element) -> Iterator[Edit]:
        """Another condition, or another value in an assignment."""
        editor, tag, text = self.editor, name(element), (element.text or "").strip()
        if text and (tag in _CONDITIONS or tag in ("from", "literal")):
            what = "the condition" if tag in _CONDITIONS else "the value"
            # Of the tests that let a case slip through, the last is the likeliest to be wrong.
            early = DOUBT / 2 * any(name(other) == "elseif" for other in element.itersiblings("*"))
            for new, doubt in self._variants(text, element):
                doubt += 3 * DOUBT * (tag == "condition" and new in _rival_tests(element))
                yield Slip.CONDITION, f"{what} {new} instead of {text}", doubt + early, editor.content(element, new)
        for attribute in (*_CONDITIONS, "expression"):
            for new, doubt in self._variants(old := element.get(attribute, ""), element):
                doing = f"the {attribute} {new} instead of {old}"
                yield Slip.CONDITION, doing, doubt, editor.attribute(element, attribute, new)

    def _variants(self, text: str, element: Element) -> Iterator[tuple[str, float]]:
        if text in _TRUTHS:
            yield _TRUTHS[text], DOUBT / 5
        for new, doubt in near_misses(text, self.constants, equals="=") if text else ():
            brought = set(constants_in(new)) - set(constants_in(text))
            yield new, doubt * min((self._doubt_of(one, element) for one in brought), default=1.5 * DOUBT)

    def _doubt_of(self, constant: str, element: Element) -> float:
        """To assign an awaited one is likely, above all if its branch is yet to come. So is one with a single use."""
        if constant in self.awaited and name(element) not in _CONDITIONS:
            return DOUBT * (0.2 if self.awaited[constant] > self.editor.at(element).line else 0.5)
        return DOUBT * (0.7 if self.constants.count(constant) == 1 else 1.5)

    def _neighbours(self, element: Element) -> Iterator[tuple[Element, float]]:
        """A condition or a copy belongs to its activity, where a branch of it may not have been taken."""
        for position, child in enumerate(element.iterchildren("*")):
            yield child, (0.1 if len(child) == 0 or name(child) == "copy" else 0.4) + position / 50
        for other in (next(element.itersiblings("*", preceding=preceding), None) for preceding in (False, True)):
            if other is not None:
                yield other, 0.4
        if (parent := element.getparent()) is not None:
            yield parent, 0.6
        # What brought a run into a branch is an assignment of the value that the branch is for.
        for branch in (element, *element.iterancestors()) if name(element) in _MESSAGES else ():
            yield from (
                (value, 0.3) for constant in self.selectors.get(branch, ()) for value in self.values.get(constant, ())
            )

    def _added(self, element: Element) -> Iterator[tuple[Span, Edit]]:
        """A message in place of an `empty`, or beside an activity. Each edit comes with the line where it is made."""
        editor, tag, at = self.editor, name(element), self.editor.at(element)
        if tag not in _ACTIVITIES:
            return
        if tag == "receive":
            yield from self._answered(element)
        for text, told, doubt in self._missing(element):
            if tag == "empty":
                yield at, (Slip.OMISSION, f"{told} instead of this empty", doubt, editor.replacing(element, text))
                continue
            if tag == "if" and element.find("{*}else") is None and (inner := list(element.iterchildren("*"))):
                change = editor.after(inner[-1], editor.tag("else", element, text))
                yield at, (Slip.OMISSION, f"adding an else with {told}", doubt + DOUBT / 4, change)
            for side, (place, change) in self._beside(element, text).items():
                if side == "after" or next(element.itersiblings("*", preceding=True), None) is None:
                    yield place, (Slip.OMISSION, f"adding {told} {side} this {tag}", doubt + DOUBT / 4, change)
        if _is_in_a_sequence(element):
            yield from self._as_elsewhere(element)

    def _answered(self, receive: Element) -> Iterator[tuple[Span, Edit]]:
        """A request that nothing in the file replies to gets its reply when the work that follows it is done."""
        editor, operation, link = self.editor, receive.get("operation", ""), receive.get("partnerLink", "")
        if Action(Direction.SEND, operation, link) in self.own:
            return
        last = [receive, *receive.itersiblings("*")][-1] if _is_in_a_sequence(receive) else receive
        text, told = editor.tag("reply", last, partnerLink=link, operation=operation), _told("reply", operation, link)
        if name(last) == "empty":
            doing, place, change = f"{told} instead of this empty", editor.at(last), editor.replacing(last, text)
        else:
            doing, (place, change) = f"adding {told} after this {name(last)}", self._beside(last, text)["after"]
        yield place, (Slip.OMISSION, doing, 0.0, change)

    def _beside(self, element: Element, text: str) -> dict[str, tuple[Span, Change]]:
        """The ways to put an activity after and before another. One that stands alone gets a sequence for that."""
        editor = self.editor
        if _is_in_a_sequence(element):
            after, before = editor.after(element, text), editor.before(element, text)
        else:
            own = editor.text_of(element)
            after, before = (
                editor.replacing(element, editor.tag("sequence", element, content))
                for content in (own + text, text + own)
            )
        ways = {"after": (editor.end(element), after), "before": (editor.at(element), before)}
        return {"after": ways["after"]} if _starts(element) else ways

    def _as_elsewhere(self, element: Element) -> Iterator[tuple[Span, Edit]]:
        """The neighbours that similar activities have in other places, about the message that is handled here."""
        editor, tried, likeness = self.editor, set(), _likeness(element)
        for twin in (e for e in self.messages if e is not element and len(e) == 0 and _likeness(e) == likeness):
            for side in ("after", "before"):
                own, model = (next(e.itersiblings("*", preceding=side == "before"), None) for e in (element, twin))
                if model is None or name(model) not in _MESSAGES or _starts(model):
                    continue
                text = editor.text_of(model).replace(f'"{_handled(twin)}"', f'"{_handled(element)}"')
                if (own is None or _likeness(own) != _likeness(model)) and (side, text) not in tried:
                    tried.add((side, text))
                    operation = _likeness(model)[2] or _handled(element)
                    told = _told(name(model), str(operation), model.get("partnerLink", ""))
                    told += f", like that on line {editor.at(model).line},"
                    if way := self._beside(element, text).get(side):
                        yield way[0], (Slip.COPY, f"adding {told} {side} this {name(element)}", 0.0, way[1])

    def _missing(self, beside: Element) -> Iterator[tuple[str, str, float]]:
        """Activities for the operations that others wait for or offer, or that are being handled here."""
        served = {(e.get("operation"), e.get("partnerLink")) for e in self.messages if name(e) in _RECEIVES}
        replied = {(e.get("operation"), e.get("partnerLink")) for e in self.messages if name(e) == "reply"}
        busiest = max(self.own, key=lambda one: sum(one.peer == other.peer for other in self.own), default=None)
        unasked = DOUBT / 2 if name(beside) == "empty" else 1.5 * DOUBT
        wanted = {Action(Direction.SEND, str(operation)): unasked for operation, _ in sorted(replied, key=str)}
        for action, doubt in (wanted | dict(missing(self.clues))).items():
            operation, sends = action.message, action.direction is Direction.SEND
            links = [one.peer for one in self.own if one.message == operation] or [one.peer for one in self.own]
            for link in map(str, dict.fromkeys(links)):
                kind = "receive" if not sends else "reply" if (operation, link) in served else "invoke"
                attributes = {"partnerLink": link, "operation": operation}
                is_answered = any(operation in menu for menu in self.clues.sequels(use_of(action)))
                if kind == "invoke" and is_answered and (variable := self._any_variable()):
                    attributes["outputVariable"] = variable
                more = DOUBT / 4 * (busiest is not None and link != busiest.peer and len(set(links)) > 1)
                told = _told(kind, operation, link) + " with an outputVariable" * ("outputVariable" in attributes)
                yield self.editor.tag(kind, beside, **attributes), told, doubt + more

    def _any_variable(self) -> str | None:
        written = (e.get(key) for key in ("outputVariable", "variable") for e in reversed(self.messages))
        return next(filter(None, written), None)

    def _branches(self, branch: Element) -> Iterator[Edit]:
        """One more branch of a pick: as another pick has it, or else like this one."""
        editor = self.editor
        present = {other.get("operation") for other in self.messages if other.getparent() is branch.getparent()}
        for action, doubt in missing(self.clues):
            if (operation := action.message) in present or action.direction is Direction.SEND:
                continue
            for model in (e for e in self.messages if name(e) == "onMessage" and e.get("operation") == operation):
                doing = f"adding an onMessage for {operation} like that on line {editor.at(model).line}"
                yield Slip.COPY, doing, doubt, editor.after(branch, editor.text_of(model))
            text = editor.text_of(branch).replace(f'"{branch.get("operation")}"', f'"{operation}"')
            doing = f"adding an onMessage for {operation} like this one"
            yield Slip.OMISSION, doing, doubt + DOUBT / 4, editor.after(branch, text)


def _shown(element: Element) -> list[str | None]:
    """The actions as which it may appear to a partner or in a choreography."""
    return [
        element.get("operation"),
        f"end_{element.get('name')}",
        "start_timer" if name(element) == "onAlarm" else None,
    ]


def _rival_tests(condition: Element) -> list[str]:
    """The conditions of all branches of its `if`. To repeat one leaves a branch dead, and its fault unseen."""
    choice = next((e for e in condition.iterancestors() if name(e) != "elseif"), condition)
    return [
        (e.text or "").strip() for path in ("{*}condition", "{*}elseif/{*}condition") for e in choice.iterfind(path)
    ]


def _action(element: Element) -> Action:
    direction = Direction.RECEIVE if name(element) in _RECEIVES else Direction.SEND
    return Action(direction, element.get("operation", ""), element.get("partnerLink"))


def _told(kind: str, operation: str, link: str) -> str:
    return f"{'an' if kind == 'invoke' else 'a'} {kind} of {operation} on {link}"


def _starts(element: Element) -> bool:
    """An edit that keeps a process from starting ends all its faults, and mends none."""
    return element.get("createInstance") == "yes"


def _is_in_a_sequence(element: Element) -> bool:
    return name(element) in _ACTIVITIES and _is_in(element, "sequence")


def _is_in(element: Element, tag: str) -> bool:
    return (parent := element.getparent()) is not None and name(parent) == tag


def _has_siblings(element: Element) -> bool:
    return any(True for preceding in (False, True) for _ in element.itersiblings("*", preceding=preceding))


def _handled(element: Element) -> str | None:
    """The operation that the element receives, or in whose branch it stands."""
    return next((e.get("operation") for e in (element, *element.iterancestors()) if name(e) in _RECEIVES), None)


def _likeness(element: Element) -> tuple[str | None, ...]:
    operation = element.get("operation")
    return name(element), element.get("partnerLink"), None if operation == _handled(element) else operation


def _expressions(element: Element) -> list[str]:
    own = [element.text or ""] if name(element) in (*_CONDITIONS, "from") else []
    return [*own, *filter(None, (element.get(attribute) for attribute in (*_CONDITIONS, "expression")))]
