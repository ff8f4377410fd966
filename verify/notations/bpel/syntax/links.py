"""The links of a BPEL file: their declarations, and the activities that they join."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from verify.model.errors import suggestion
from verify.model.source import Span
from verify.notations.bpel.syntax import expressions
from verify.notations.bpel.syntax.data import Data, attribute, child, flag, inherited, is_bpel, members
from verify.notations.bpel.syntax.workflow import Activity, Condition, Linked
from verify.notations.bpel.syntax.xpath import Call, Constant, Place, Tree, Variable
from verify.text import xml
from verify.text.xml import Element

_CONCURRENT = ("{*}flow", "{*}eventHandlers", "{*}forEach", "{*}compensationHandler")
_ENDS = {"targets", "target", "sources", "source"}


class Links:
    def __init__(self, data: Data) -> None:
        self.data, self.document = data, data.document
        self.declared: dict[Variable, Span] = {}
        self._shared: dict[int, int] = defaultdict(data.fresh_bit)
        self._visible: ChainMap[str, Variable] = ChainMap()

    @contextmanager
    def of_flow(self, flow: Element) -> Iterator[tuple[Variable, ...]]:
        """Flows that never run at once share their bits, or sets of variables would grow with the file."""
        own: dict[str, Variable] = {}
        is_alone = next(flow.iterancestors(*_CONCURRENT), None) is None
        for index, declaration in enumerate(members(flow, "links", "link")):
            name = attribute(declaration, "name")
            if name in own:
                raise self.document.error(declaration, f"this flow declares the link '{name}' twice")
            own[name] = link = Variable(name, self._shared[index] if is_alone else self.data.fresh_bit())
            self.data.declared_bits |= 0 if is_alone else link.bit
            self.declared[link] = self.document.at(declaration)
        self._visible = self._visible.new_child(own)
        yield tuple(own.values())
        self._visible = self._visible.parents

    def around(self, element: Element, body: Activity) -> Activity:
        """The activity with the links that its element names, if it names any."""
        if _ENDS.isdisjoint(map(xml.name, element)):
            return body
        targets = tuple(map(self._link, _ends(element, "target")))
        sources = tuple((self._link(source), self._transition(source)) for source in _ends(element, "source"))
        if not (targets or sources):
            return body
        suppress = inherited(element, "suppressJoinFailure")
        return Linked(body.tag, "", body.at, body, targets, self._join(element, targets), suppress, sources)

    def _link(self, end: Element) -> Variable:
        name = attribute(end, "linkName")
        if name not in self._visible:
            message = f"no enclosing flow declares the link '{name}'{suggestion(name, self._visible)}"
            raise self.document.error(end, message)
        return self._visible[name]

    def _transition(self, source: Element) -> Condition:
        if child(source, "transitionCondition") is None and source.get("transitionCondition") is None:
            return Condition(Constant(True), self.document.at(source))
        return self.data.condition(source, "transitionCondition")

    def _join(self, element: Element, targets: tuple[Variable, ...]) -> Condition:
        group = child(element, "targets")
        text, holder = self.data.written(element if group is None else group, "joinCondition")
        incoming = {link.name: Place(link) for link in targets}

        def status(name: str) -> Place:
            if name not in incoming:
                message = f"the join condition reads '{name}', which is no link into this activity"
                raise self.document.error(holder, message + suggestion(name, incoming))
            return incoming[name]

        ends: tuple[Tree, ...] = tuple(incoming.values()) or (Constant(True),)
        tree = Call("or", ends) if len(ends) > 1 else ends[0]
        if text := text or attribute(element, "joinCondition"):
            tree = expressions.parse(text, expressions.Names(status, incoming.get, {}))
        return Condition(None if flag(holder, "opaque") else tree, self.document.at(holder))


def _ends(element: Element, name: str) -> list[Element]:
    return [end for end in members(element, f"{name}s", name) if is_bpel(xml.namespace(end))]
