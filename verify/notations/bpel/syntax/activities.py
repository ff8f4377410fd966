"""The activities of a BPEL file. An element that BPEL does not have is an error, and a vendor's is listed."""

from collections.abc import Callable, Collection
from pathlib import Path

from verify.model.depth import deep
from verify.model.errors import suggestion
from verify.model.source import Source, Span
from verify.notations.bpel.project.empty_messages import maybe_empty
from verify.notations.bpel.project.folder import Folder, around
from verify.notations.bpel.project.imports import definitions_of
from verify.notations.bpel.project.names import XSD, Name, reference
from verify.notations.bpel.project.subprocesses import calls_another_file, with_called
from verify.notations.bpel.project.wsdl import Definitions
from verify.notations.bpel.syntax import link_rules, requests
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.data import (
    Data,
    attribute,
    child,
    flag,
    inherited,
    is_bpel,
    local,
    members,
    name_of,
)
from verify.notations.bpel.syntax.declarations import Declaration
from verify.notations.bpel.syntax.links import Links
from verify.notations.bpel.syntax.risks import Risks
from verify.notations.bpel.syntax.xpath import Place, Variable
from verify.text import xml
from verify.text.xml import Document, Element

Head = tuple[str, str, Span]

_STANDARD = {"documentation", "targets", "target", "sources", "source", "joinCondition"}
_COMMENTS = {"annotation", "documentation", "description", "displayName"}
_MESSAGE = {"correlations", "fromParts", "toParts", "fromPart", "toPart"}
_TIMES = {"for", "until", "repeatEvery"}
_INLINE = {"catch", "catchAll", "compensationHandler"}
_SCOPE = {
    *("import", "extensions", "partners", "partnerLinks", "variables", "containers", "correlationSets"),
    *("messageExchanges", "faultHandlers", "eventHandlers", "compensationHandler", "terminationHandler"),
}
_SCOPES = ("{*}process", "{*}scope", "{*}invoke")
_NOTICEABLE = [f"{{*}}{tag}" for tag in ("invoke", "receive", "reply", "onMessage", "throw", "exit", "terminate")]
_EMPTY = "Nothing writes these messages before they are sent and no WSDL defines them, so they have no parts"
_OPAQUE = "These activities are opaque: each is one silent step, and may write the variables that it mentions"


def parse(source: Source, folder: Folder | None = None) -> w.Workflow:
    document = xml.read(source)
    root = document.root
    if xml.name(root) != "process" or not is_bpel(xml.namespace(root)):
        raise document.error(root, "this is not BPEL: its root must be <process>, in a BPEL namespace or none")
    definitions = definitions_of(document, folder)
    reader = _Reader(document, definitions, folder or around(source.path))
    with deep():
        scope = reader.scope(root, reader.head(root))
    awaits = link_rules.checked(scope, reader.links.declared) if reader.links.declared else {}
    requests.pair(scope, reader.data.fresh_bit)
    name, data, namespace = scope.name or Path(source.path).stem, reader.data, xml.namespace(root)
    is_sketch = not namespace or namespace.endswith("/abstract") or flag(root, "abstractProcess")
    undeclared, words = tuple(data.undeclared.values()), _vendors_words(root)
    empty = [] if is_sketch else list(maybe_empty(root, definitions))
    for variable in empty:
        data.note(_EMPTY, variable, variable.get("name", ""))
    partless = frozenset(variable.get("name", "") for variable in empty)
    return w.Workflow(
        name, scope, reader.partner_links, awaits, data.notes, definitions, is_sketch, undeclared, words, partless
    )


def _vendors_words(root: Element) -> frozenset[str]:
    values = root.xpath("//@*[namespace-uri() or namespace-uri(..) != namespace-uri(/*)]")
    return frozenset(word for value in values for word in str(value).split())  # type: ignore[union-attr]


def _hides_activities(vendors: Element) -> bool:
    found = (inner for piece in with_called(vendors) for inner in piece.iterdescendants(*_NOTICEABLE))
    return any(is_bpel(xml.namespace(inner)) for inner in found) or calls_another_file(vendors)


class _Reader:
    def __init__(self, document: Document, definitions: Definitions, folder: Folder) -> None:
        self.document, self.data = document, Data(document, definitions)
        self.risks = Risks(document, definitions, folder)
        self._reads_faults = any(catch.get("faultVariable") for catch in document.root.iter("{*}catch"))
        self._held: Variable | None = None
        """Has the data of the fault whose handler is being read."""
        self.partner_links: dict[str, w.PartnerLink] = {}
        self.links = Links(self.data)
        self.readers: dict[str, Callable[[Element, Head], w.Activity]] = {
            **dict.fromkeys(("empty", "wait", "validate"), self.silent),
            **dict.fromkeys(("throw", "rethrow", "exit", "terminate", "compensate", "compensateScope"), self.signal),
            **dict.fromkeys(("while", "repeatUntil"), self.loop),
            **dict.fromkeys(("if", "switch"), self.choice),
            **dict.fromkeys(("invoke", "reply"), self.send),
            **dict.fromkeys(("opaqueActivity", "extensionActivity"), self.opaque),
            "assign": self.assign,
            "receive": self.receive,
            "sequence": self.sequence,
            "flow": self.flow,
            "pick": self.pick,
            "forEach": self.for_each,
            "scope": self.scope,
        }

    def head(self, element: Element) -> Head:
        return xml.name(element), name_of(element), self.document.at(element)

    def split(self, element: Element, others: Collection[str]) -> tuple[list[Element], list[Element]]:
        """The children that stand where activities do, and those of them that are a vendor's."""
        found, foreign = [], []
        for inner in element:
            name = xml.name(inner)
            if not is_bpel(xml.namespace(inner)):
                if name not in _COMMENTS:
                    found.append(inner)
                    foreign += [inner] * (not _hides_activities(inner))
            elif name in self.readers:
                found.append(inner)
            elif name not in others and name not in _STANDARD:
                ending = suggestion(name, [*self.readers, *others])
                raise self.document.error(inner, f"BPEL has no activity or element <{name}> in this place{ending}")
        return found, foreign

    def activities(self, element: Element, others: Collection[str] = ()) -> tuple[w.Activity, ...]:
        return tuple([self.activity(inner) for inner in self.split(element, others)[0]])

    def body(self, element: Element, others: Collection[str] = ()) -> w.Activity:
        found, foreign = self.split(element, others)
        if len(found) > len(foreign):
            self.pass_over(foreign)
            found = [inner for inner in found if inner not in foreign]
        body = tuple([self.activity(inner) for inner in found])
        if len(body) > 1:
            self.data.note("Several activities stand where one belongs, and run in sequence", element)
        return body[0] if len(body) == 1 else w.Sequence(xml.name(element), "", self.document.at(element), body)

    def no_body(self, element: Element, others: Collection[str] = ()) -> None:
        found, foreign = self.split(element, others)
        for inner in found:
            if inner not in foreign and xml.name(inner) != "empty":
                raise self.document.error(inner, f"an activity cannot stand directly inside <{xml.name(element)}>")
        self.pass_over(foreign)

    def pass_over(self, foreign: list[Element]) -> None:
        for element in foreign:
            self.data.note("These vendor extensions are taken to change nothing", element, xml.name(element))

    def activity(self, element: Element) -> w.Activity:
        own = is_bpel(xml.namespace(element))
        if own and xml.name(element) == "extensionActivity":
            element, own = next((e for e in element if xml.name(e) != "documentation"), element), False
        head = self.head(element)
        body = self.readers[head[0]](element, head) if own else self.opaque(element, head)
        if risks := self.risks.of(element):
            body = w.Sequence(head[0], "", head[2], (w.Assign(head[0], "", head[2], risks=risks), body))
        return self.links.around(element, body)

    def silent(self, element: Element, head: Head) -> w.Activity:
        self.no_body(element, _TIMES)
        validated = tuple(map(self.data.variable, attribute(element, "variables").split()))
        duration, deadline = (self.data.condition(element, time).tree for time in ("for", "until"))
        return w.Assign(*head, (), validated, duration or deadline, relative=duration is not None)

    def opaque(self, element: Element, head: Head) -> w.Activity:
        if _hides_activities(element):
            return w.Unexplored(*head)
        self.data.note(_OPAQUE, element, f"{head[0]} {head[1]}".strip())
        return w.Assign(*head, self.data.unknown(element))

    def signal(self, element: Element, head: Head) -> w.Activity:
        self.no_body(element)
        if head[0] in ("exit", "terminate"):
            return w.Exit(*head)
        if head[0] == "throw":
            variable = attribute(element, "faultVariable")
            fault = self.data.fault(element, variable=variable)
            return w.Throw(*head, fault._replace(name=fault.name or "fault"), self.data.declared(variable))
        handlers = ("catch", "catchAll") if head[0] == "rethrow" else (*_INLINE, "terminationHandler")
        handler = next((outer for outer in element.iterancestors() if xml.name(outer) in handlers), None)
        if handler is None:
            raise self.document.error(element, f"<{head[0]}> may stand only inside <{'>, <'.join(sorted(handlers))}>")
        if head[0] == "rethrow":
            return w.Throw(*head, None, Place(self._held) if self._held else None)
        owner = next(handler.iterancestors(*_SCOPES))
        inside = [name_of(e) for e in owner.iterdescendants(*_SCOPES) if next(e.iterancestors(*_SCOPES)) is owner]
        target = attribute(element, "target", "scope")
        if target not in (*inside, "", name_of(owner)):
            ending = suggestion(target, filter(None, inside))
            raise self.document.error(element, f"no scope named '{target}' stands directly within this one{ending}")
        return w.Compensate(*head, target if target and target in inside else None)

    def assign(self, element: Element, head: Head) -> w.Activity:
        copies: list[w.Copy] = []
        for inner in element:
            name, own = xml.name(inner), is_bpel(xml.namespace(inner))
            if own and name == "copy":
                copies += self.data.copies(inner)
            elif name not in _COMMENTS and (not own or name.startswith("extensi")):
                self.data.note(_OPAQUE, inner, name)
                copies += self.data.unknown(inner)
        self.split(element, ("copy", "extensionAssignOperation", "extensibleAssign"))
        validated = [copy.target.variable for copy in copies] if flag(element, "validate") else []
        return w.Assign(*head, tuple(copies), tuple(dict.fromkeys(validated)))

    def receive(self, element: Element, head: Head) -> w.Receive:
        self.no_body(element, _MESSAGE)
        return self.reception(element, head, flag(element, "createInstance"))

    def reception(self, element: Element, head: Head, creates: bool) -> w.Receive:
        parts = self.data.parts(element, "from", "variable", "container", declare=head[0] == "onEvent")
        correlations = self.data.correlations(element, creates=creates)
        exchange = attribute(element, "messageExchange")
        return w.Receive(*head, self.data.endpoint(element), parts, correlations, creates, exchange=exchange)

    def send(self, element: Element, head: Head) -> w.Activity:
        self.no_body(element, _MESSAGE | _INLINE)
        data = self.data
        parts = data.parts(element, "to", "inputVariable", "variable")
        send = w.Send(*head, data.endpoint(element), parts, data.correlations(element))
        if head[0] == "reply":
            send.exchange = attribute(element, "messageExchange")
            if attribute(element, "faultName"):
                send.fault = data.fault(element, variable=attribute(element, "variable"))
            return send
        response = data.parts(element, "from", "outputVariable", "outputContainer")
        if response or element.get("outputVariable") or child(element, "output") is not None:
            send.response = response
        if not any(xml.name(inner) in _INLINE for inner in element):
            return send
        return self.handled(element, head, send, data.declared_bits)

    def sequence(self, element: Element, head: Head) -> w.Activity:
        """One with no name within another is spliced in, since each step costs the depth at which it is taken."""
        body: list[w.Activity] = []
        for inner in self.activities(element):
            body += inner.body if isinstance(inner, w.Sequence) and not inner.name else [inner]
        return w.Sequence(*head, tuple(body))

    def flow(self, element: Element, head: Head) -> w.Activity:
        with self.links.of_flow(element) as links:
            return w.Flow(*head, self.activities(element, ("links",)), links)

    def choice(self, element: Element, head: Head) -> w.Activity:
        conditions, bodies = [], []
        if head[0] == "if":
            conditions.append(self.data.condition(element))
            then = child(element, "then")
            bodies.append(self.body(element if then is None else then, ("condition", "elseif", "else")))
        else:
            self.no_body(element, ("case", "otherwise"))
        for branch in element.iterchildren("{*}elseif", "{*}case"):
            condition = self.data.condition(branch)
            conditions.append(condition._replace(name=condition.name or attribute(branch, "name")))
            then = child(branch, "then")
            bodies.append(self.body(branch if then is None else then, ("condition",)))
        rest = list(element.iterchildren("{*}else", "{*}otherwise"))
        if len(rest) > 1:
            raise self.document.error(rest[1], f"this <{head[0]}> already has an <{xml.name(rest[0])}>")
        otherwise = self.body(rest[0]) if rest else w.Assign("else", "", head[2])
        return w.If(*head, (*bodies, otherwise), tuple(conditions))

    def loop(self, element: Element, head: Head) -> w.Activity:
        return w.Loop(*head, self.body(element, ("condition",)), self.data.condition(element), head[0] != "while")

    def pick(self, element: Element, head: Head) -> w.Activity:
        self.no_body(element, ("onMessage", "onAlarm"))
        handlers = self.handlers(element)
        if not handlers:
            raise self.document.error(element, "this <pick> waits for nothing; give it an <onMessage>")
        return w.Pick(*head, handlers)

    def handlers(self, parent: Element) -> tuple[w.Handler, ...]:
        found = []
        for element in parent.iterchildren("{*}onMessage", "{*}onEvent", "{*}onAlarm"):
            head, before = self.head(element), self.data.declared_bits
            with self.data.scope():
                trigger: w.Receive | w.Alarm
                if head[0] == "onAlarm":
                    has = {time for time in _TIMES if element.get(time) or child(element, time) is not None}
                    deadline = self.data.condition(element, "until").tree
                    idle = element.get("{urn:verify:adapter}idle") == "yes"
                    times = tuple(self.data.condition(element, time).tree for time in sorted(has - {"until"}))
                    trigger = w.Alarm(*head, deadline, "until" not in has, "repeatEvery" in has, idle, times)
                else:
                    trigger = self.reception(element, head, flag(parent, "createInstance"))
                body = self.body(element, _MESSAGE | _TIMES)
            found.append(w.Handler(head[0], "", head[2], body, trigger, self.data.declared_bits & ~before))
        return tuple(found)

    def for_each(self, element: Element, head: Head) -> w.Activity:
        data, kept, before = self.data, self.data.hidden("bounds"), self.data.declared_bits
        iterator = child(element, "iterator")
        bounds = element if iterator is None else iterator
        first, last = (data.condition(bounds, name).tree for name in ("startCounterValue", "finalCounterValue"))
        enough, successful = None, False
        for branches in members(element, "completionCondition", "branches"):
            enough = w.Condition(
                data.tree("".join(map(str, branches.itertext())).strip(), branches), self.document.at(branches)
            )
            successful = flag(branches, "successfulBranchesOnly") or flag(branches, "countCompletedBranchesOnly")
        with data.scope():
            counter = data.declare(
                attribute(element, "counterName"), Declaration("type", Name(XSD, "unsignedInt"), data.definitions)
            )
            body = self.body(element, ("startCounterValue", "finalCounterValue", "completionCondition", "iterator"))
        owned = data.declared_bits & ~before
        return w.ForEach(*head, body, counter, first, last, flag(element, "parallel"), enough, successful, owned, kept)

    def scope(self, element: Element, head: Head) -> w.Scope:
        data, before = self.data, self.data.declared_bits
        for link in members(element, "partnerLinks", "partnerLink"):
            roles = attribute(link, "myRole"), attribute(link, "partnerRole")
            self.partner_links[attribute(link, "name")] = w.PartnerLink(
                local(link.get("partnerLinkType")), *roles, reference(link, "partnerLinkType")
            )
        if head[0] == "process" and (handler := child(element, "compensationHandler")) is not None:
            data.note("The compensation handler of a process never runs", handler)
        with data.scope():
            data.declare_sets(element)
            initial, variables = [], []
            for declaration in members(element, "variables", "variable"):
                variable = data.declare(attribute(declaration, "name"), data.declaration(declaration))
                # An attribute of a vendor's may say that the variable is stored elsewhere, and has a value there.
                variables += [variable] * all("}" not in str(key) for key in declaration.attrib)
                if (source := child(declaration, "from")) is not None:
                    initial.append(w.Copy(data.source(source), Place(variable), self.document.at(declaration)))
            scope = self.handled(element, head, self.after(initial, self.body(element, _SCOPE)), before)
        scope.variables = tuple(variables)
        scope.exchanges = tuple(map(name_of, members(element, "messageExchanges", "messageExchange")))
        scope.isolated = head[0] == "scope" and (
            flag(element, "isolated") or flag(element, "variableAccessSerializable")
        )
        return scope

    def after(self, copies: list[w.Copy], body: w.Activity) -> w.Activity:
        return (
            w.Sequence(body.tag, "", body.at, (w.Assign("variable", "", copies[0].at, tuple(copies)), body))
            if copies
            else body
        )

    def handled(self, element: Element, head: Head, body: w.Activity, before: int) -> w.Scope:
        """The scope around `body` with the handlers of `element`, which may be an invoke."""
        default = (w.DEFAULT, "", head[2])

        def handler(name: str) -> w.Activity:
            inner = child(element, name)
            return w.Compensate(*default) if inner is None else self.body(inner)

        events: tuple[w.Handler, ...] = ()
        for group in element.iterchildren("{*}faultHandlers"):
            self.no_body(group, ("catch", "catchAll"))
        for group in element.iterchildren("{*}eventHandlers"):
            self.no_body(group, ("onEvent", "onMessage", "onAlarm"))
            events += self.handlers(group)
        outer, self._held = self._held, self.data.hidden("fault data") if self._reads_faults else None
        catches = [self.catch(inner) for inner in members(element, "faultHandlers", "catch")]
        catches += [
            w.Catch(None, self.body(e), self.document.at(e)) for e in members(element, "faultHandlers", "catchAll")
        ]
        held, self._held = self._held, outer
        termination = handler("terminationHandler")
        if self.data.old and termination.tag == w.DEFAULT:
            forced = (c.body for c in catches if c.fault is None or c.fault.name == "forcedTermination")
            termination = next(forced, termination)
        uncaught = w.Sequence(
            *default, (w.Compensate(*default), w.Throw(*default, None, Place(held) if held else None))
        )
        compensation, exits = handler("compensationHandler"), inherited(element, "exitOnStandardFault")
        owned = self.data.declared_bits & ~before
        return w.Scope(*head, body, tuple(catches), uncaught, events, compensation, termination, exits, owned, held)

    def catch(self, element: Element) -> w.Catch:
        data, name = self.data, attribute(element, "faultVariable")
        with data.scope():
            if declaration := data.declaration(element, "fault"):
                data.declare(name, declaration)
            # A catch that names its fault and no type for its variable takes the fault with any data, or none.
            fault = data.fault(element, declaration, "" if attribute(element, "faultName") else name)
            source, at = (Place(self._held) if self._held else None), self.document.at(element)
            written = [w.Copy(source, Place(data.variable(name)), at, optional=True)] if name else []
            body, variable = self.after(written, self.body(element)), data.variable(name) if name else None
            return w.Catch(fault if fault.name or name else None, body, at, variable)
