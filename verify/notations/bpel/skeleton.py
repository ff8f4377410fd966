"""Writes a party as an abstract WS-BPEL 2.0 process, in the standard's profile for templates.

Each message is a one-way operation on a partner link that is named after the peer, and each decision is opaque. States
that only one transition enters are nested, so a party without loops or joins needs no variable. The others are the
cases of one loop.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from verify.graphs.search import closure
from verify.model.automaton import Direction, Party, Transition
from verify.notations.bpel.adapter_contract import NOT_IN_A_NAME, OWN, add, document, identifiers, text_of
from verify.text.xml import Element

_ABSTRACT = "http://docs.oasis-open.org/wsbpel/2.0/process/abstract"
_TEMPLATE = f"{_ABSTRACT}/simple-template/2006/08"
_OPAQUE = "##opaque"
_STATE, _ENDED = "state", 0
_PARTNER = "partner"
"""The link for messages whose peer is not named."""
_DEEPEST = 30
"""XML parsers limit the nesting, so a choice inside this many others becomes a case of the loop."""


class Skeleton:
    def __init__(self, party: Party) -> None:
        self.party = party
        states = closure([party.initial], lambda state: (step.target for step in party.leaving[state]))
        self._steps = [step for state in states for step in party.leaving[state]]
        actions = [step.action for step in self._steps if step.action]
        self._links = identifiers(((a.peer, a.peer or _PARTNER) for a in actions), NOT_IN_A_NAME)
        self._operations = identifiers(((a.message, a.message) for a in actions), NOT_IN_A_NAME)
        entries = Counter([party.initial, *(step.target for step in self._steps)])
        self._joins = {state for state in states if entries[state] > 1 and party.leaving[state]}
        self._cases: list[str] = []
        """The states for which the variable is 1, 2 and so on."""
        self._ends: list[Element] = []

    def notes(self) -> Iterator[str]:
        yield "The process is abstract: fill in its opaque conditions, variables and partner link types."
        names = (*self._links.items(), *self._operations.items())
        yield from (f"XML does not allow the name {old}, so it is {new}." for old, new in names if old and old != new)
        if any(step.guard for step in self._steps):
            yield f"The guards of {self.party.name} are left out."
        if any(not self.party.leaving[step.target] and step.target not in self.party.final for step in self._steps):
            yield f"The process ends at the dead ends of {self.party.name} too."

    def text(self) -> str:
        (name,) = identifiers([(None, self.party.name)], NOT_IN_A_NAME).values()
        prefixes = {None: _ABSTRACT, "xsd": "http://www.w3.org/2001/XMLSchema", "verify": OWN}
        heading = {"name": name, "targetNamespace": _OPAQUE, "abstractProcessProfile": _TEMPLATE}
        process = document(_ABSTRACT, "process", prefixes, **heading)
        self._declare_links(process)
        body = add(process, "sequence")
        self._go_on(body, self.party.initial, 0)
        if self._cases:
            body.addprevious(variables := add(process, "variables"))
            add(variables, "variable", name=_STATE, type="xsd:int")
            self._loop(body)
        for end in self._ends:
            if self._cases:
                _assign(end, _ENDED)
            elif not len(end):
                add(end, "empty")
        return text_of(process)

    def _declare_links(self, process: Element) -> None:
        roles: dict[str, dict[str, str]] = {}
        for action in (step.action for step in self._steps if step.action):
            role = "partnerRole" if action.direction is Direction.SEND else "myRole"
            roles.setdefault(self._links[action.peer], {})[role] = _OPAQUE
        if roles:
            declared = add(process, "partnerLinks")
            for link, own in roles.items():
                add(declared, "partnerLink", name=link, partnerLinkType=_OPAQUE, **own)

    def _loop(self, body: Element) -> None:
        loop = add(body, "while")
        add(loop, "condition", f"${_STATE} != {_ENDED}")
        choice = add(loop, "if")
        for number, state in enumerate(self._cases, 1):  # Writing a case may add more.
            case = choice if number == 1 else add(choice, "elseif")
            add(case, "condition", f"${_STATE} = {number}")
            self._go_on(add(case, "sequence"), state, 0, is_case=True)

    def _go_on(self, sequence: Element, state: str, depth: int, *, is_case: bool = False) -> None:
        """Write what the party does from this state, until it ends or comes to a case of the loop."""
        while steps := self.party.leaving[state]:
            if not is_case and (state in self._joins or depth > _DEEPEST):
                if state not in self._cases:
                    self._cases.append(state)
                return _assign(sequence, self._cases.index(state) + 1)
            if steps[1:] or state in self.party.final:
                return self._choice(sequence, steps, depth + 1, may_end=state in self.party.final)
            self._activity(sequence, steps[0])
            state, is_case = steps[0].target, False
        return self._ends.append(sequence)

    def _choice(self, parent: Element, steps: Sequence[Transition], depth: int, *, may_end: bool) -> None:
        """BPEL cannot offer a send beside a receive, so the process listens, and decides if nothing comes."""
        receives = [step for step in steps if step.action and step.action.direction is Direction.RECEIVE]
        own: list[Transition | None] = [*(step for step in steps if step not in receives), *[None] * may_end]
        if receives:
            pick = add(parent, "pick")
            for step in receives:
                self._go_on(add(add(pick, "onMessage", **self._address(step)), "sequence"), step.target, depth)
            if own:
                add(parent := add(pick, "onAlarm", **{f"{{{OWN}}}idle": "yes"}), "for", opaque="yes")
        for sequence, taken in zip(_branches(parent, len(own)), own, strict=True):
            if taken:
                self._activity(sequence, taken)
                self._go_on(sequence, taken.target, depth)
            else:
                self._ends.append(sequence)

    def _activity(self, sequence: Element, step: Transition) -> None:
        if not step.action:
            add(sequence, "opaqueActivity")
        elif step.action.direction is Direction.SEND:
            add(sequence, "invoke", **self._address(step))
        else:
            add(sequence, "receive", **self._address(step))

    def _address(self, step: Transition) -> dict[str, str]:
        assert step.action
        return {"partnerLink": self._links[step.action.peer], "operation": self._operations[step.action.message]}


def _branches(parent: Element, count: int) -> list[Element]:
    """So many sequences, of which the process takes one by an opaque decision."""
    if count < 2:
        return [add(parent, "sequence") for _ in range(count)]
    choice, sequences = add(parent, "if"), []
    for number in range(1, count + 1):
        branch = choice if number == 1 else add(choice, "else" if number == count else "elseif")
        if number < count:
            add(branch, "condition", opaque="yes")
        sequences.append(add(branch, "sequence"))
    return sequences


def _assign(sequence: Element, case: int) -> None:
    copy = add(add(sequence, "assign"), "copy")
    add(copy, "from", str(case))
    add(copy, "to", variable=_STATE)
