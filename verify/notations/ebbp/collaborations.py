"""The collaborations of an ebBP file, as graphs. One that is an activity of another is put in its place."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from verify.model.approximation import Gap
from verify.model.depth import deep
from verify.model.errors import InputError, listing, suggestion
from verify.model.source import Source
from verify.notations.ebbp import rules
from verify.notations.ebbp.choreography import Choreography, Collaboration, Guard, Kind, Link, Node, reached
from verify.notations.ebbp.references import Index, id_of, name_of, names_one
from verify.text import xml
from verify.text.xml import Document, Element

MOST_NODES, MOST_NESTED = 1_000_000, 50

_COLLABORATIONS = ("{*}BusinessCollaboration", "{*}BinaryCollaboration", "{*}MultiPartyCollaboration")
_TRANSACTIONS = (
    *("BusinessTransaction", "CommercialTransaction", "DataExchange", "InformationDistribution", "Notification"),
    *("QueryResponse", "RequestConfirm", "RequestResponse", "LegacyBusinessTransaction"),
)
_KINDS = {
    "SharedState": Kind.SHARED_STATE,
    "BusinessTransactionActivity": Kind.ACTIVITY,
    "ComplexBusinessTransactionActivity": Kind.ACTIVITY,
    "CollaborationActivity": Kind.ACTIVITY,
    "Decision": Kind.DECISION,
    "Fork": Kind.FORK,
    "Join": Kind.JOIN,
    "Success": Kind.END,
    "Failure": Kind.END,
}
_ROLES = ("Role", "InitiatingRole", "RespondingRole", "AuthorizedRole")
_REMARKS = ("Documentation", "TimeToPerform", "BeginsWhen", "EndsWhen", "PreCondition", "PostCondition", "Variable")
_WITHIN_STATES = ("FromLink", "ToLink", "Timeout", "ConditionExpression", *_REMARKS)
_OTHERWISE = Guard("else", "else")


def parse(source: Source) -> Choreography:
    document = xml.read(source)
    root = document.root
    if xml.name(root) != "ProcessSpecification":
        raise document.error(root, "this is not an ebBP file: its root must be <ProcessSpecification>")
    # A multiparty collaboration of BPSS 1.01 only assigns partners to the roles of binary ones.
    elements = [e for e in root.iter(*_COLLABORATIONS) if e.find("{*}BusinessPartnerRole") is None]
    if not elements:
        raise document.error(root, "this file has no <BusinessCollaboration> or <BinaryCollaboration>")
    file = _File(document, elements)
    collaborations: dict[str, Collaboration] = {}
    for element in elements:
        name = name_of(element) or id_of(element)
        if name in collaborations:
            raise document.error(element, f"two collaborations are named '{name}'; rename one")
        with deep():
            collaborations[name] = _Graph(file, element, ()).collaboration(name)
    outermost = [name for name, element in zip(collaborations, elements, strict=True) if element not in file.nested]
    return Choreography(collaborations, tuple(outermost))


class _File:
    def __init__(self, document: Document, collaborations: list[Element]) -> None:
        self.document, root = document, document.root
        self.collaborations = Index(document, "collaboration", collaborations)
        self.transactions = Index(document, "transaction", root.iter(*(f"{{*}}{tag}" for tag in _TRANSACTIONS)))
        self.is_whole = next(root.iter("{*}include", "{*}Include"), None) is None
        self.nested: set[Element] = set()
        self.size = 0


class _Graph:
    """One collaboration. `around` has those that it is being put into."""

    def __init__(self, file: _File, element: Element, around: tuple[Element, ...]) -> None:
        self.file, self.document, self.element, self.around = file, file.document, element, around
        self.notes: list[str] = []
        self.gaps: dict[Link, Gap] = {}
        """The links that are taken whatever their condition says."""
        children = self._own(element, (*_KINDS, "Start", "Transition", *_ROLES))
        self.nodes = {inner: self._node(inner) for inner in children if xml.name(inner) in _KINDS}
        self.index = Index(self.document, "state or activity of this collaboration", self.nodes)
        file.size += len(self.nodes)
        if file.size > MOST_NODES:
            raise self.document.error(element, f"its nested collaborations have more than {MOST_NODES:,} states")
        self._outcomes = Counter(map(_outcome, element.iterfind(".//*[@conditionGuard]")))
        self._link_all()
        self.start = self._start()
        for inner, node in self.nodes.items():
            self._normalise(node)
            if xml.name(inner) in ("CollaborationActivity", "ComplexBusinessTransactionActivity"):
                self._nest(inner, node)

    def collaboration(self, name: str) -> Collaboration:
        nodes = list(reached(self.start.target))
        rules.check(nodes, [self.document.at(inner) for inner in self.element if xml.name(inner) in _ROLES])
        inside = set(nodes)
        if unused := [f"{node.name} ({node.at})" for node in self.nodes.values() if node not in inside]:
            self.notes.append(f"The choreography never reaches {listing(unused)}.")
        taken = {self.start, *(link for node in nodes for link in node.leaving)}
        gaps = (gap for link, gap in self.gaps.items() if link in taken)
        return Collaboration(
            name, self.start, tuple(nodes), tuple(dict.fromkeys(self.notes)), tuple(dict.fromkeys(gaps))
        )

    def _own(self, element: Element, known: tuple[str, ...]) -> Iterator[Element]:
        for inner in element:
            name = xml.name(inner)
            if name in known:
                yield inner
            elif xml.namespace(inner) not in ("", xml.namespace(self.element), "urn:verify:ebbp-st"):
                self.notes.append(f"The extension {name} ({self.document.at(inner)}) is taken to change nothing.")
            elif name not in _REMARKS:
                message = f"ebBP has no element <{name}> in this place{suggestion(name, (*known, *_REMARKS))}"
                raise self.document.error(inner, message)

    def _node(self, element: Element) -> Node:
        tag = xml.name(element)
        kind = _KINDS.get(tag, Kind.ACTIVITY)
        if kind is Kind.FORK and element.get("type", "").strip().upper() == "XOR":
            kind = Kind.CHOICE
        if kind is Kind.JOIN and not self._flag(element, "waitForAll", True):
            kind = Kind.RACE
        if tag.endswith("TransactionActivity") and names_one(element, "businessTransaction") and self.file.is_whole:
            if element.get("businessTransactionRef") is not None:
                self.file.transactions.get(element, "businessTransaction")
            elif self.file.transactions.find(element, "businessTransaction") is None:
                self.notes.append(f"The transaction of the activity at {self.document.at(element)} is not in the file.")
        if any(inner is not None for inner in map(element.find, ("{*}PreCondition", "{*}BeginsWhen"))):
            self.notes.append(f"The world meets the conditions on which {self.document.at(element)} begins.")
        return Node(kind, name_of(element) or (tag if kind is Kind.END else id_of(element)), self.document.at(element))

    def _flag(self, element: Element, name: str, default: bool) -> bool:
        written = next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), None)
        if written is not None and written.strip() not in ("true", "false", "1", "0"):
            raise self.document.error(element, f"{name} is 'true' or 'false', not '{written}'")
        return default if written is None else written.strip() in ("true", "1")

    def _link(self, element: Element, guard: Guard | None = None) -> Link:
        target = self.nodes[self.index.get(element, "toBusinessState")]
        return Link(
            target, self.document.at(element), self._guard(element) or guard, self._flag(element, "resetTimer", True)
        )

    def _guard(self, element: Element) -> Guard | None:
        """In BPSS 1.01, links with the same source and conditionGuard may differ in their expression."""
        outcome = element.get("conditionGuard", "").strip()
        conditions = list(element.iterchildren("{*}ConditionExpression"))
        expression = " and ".join(filter(None, (condition.get("expression", "").strip() for condition in conditions)))
        name = next(filter(None, map(name_of, conditions)), "")
        if outcome and not name and self._outcomes[_outcome(element)] < 2:
            return Guard(outcome, outcome)
        name = name or expression or outcome
        return Guard(name, expression or outcome or name) if name else None

    def _ends(self, element: Element, side: str) -> list[Element]:
        """The elements that name where links come from, or go to: children in 2.0, and the element itself in 1.01."""
        own = [element] if names_one(element, f"{side.lower()}BusinessState") else []
        return [*own, *element.iterchildren(f"{{*}}{side}Link")]

    def _source(self, element: Element) -> Node:
        return self.nodes[self.index.get(element, "fromBusinessState")]

    def _link_all(self) -> None:
        for element, node in self.nodes.items():
            if node.kind is not Kind.ACTIVITY:
                for inner in self._own(element, _WITHIN_STATES):
                    if xml.name(inner) == "Timeout":
                        if node.timeout or node.kind is not Kind.SHARED_STATE:
                            raise self.document.error(inner, "only a shared state has a timeout, and only one")
                        node.timeout = self._link(inner)
            node.links += map(self._link, self._ends(element, "To"))
        for transition in self.element.iterchildren("{*}Transition"):
            sources, targets = self._ends(transition, "From"), self._ends(transition, "To")
            if not (sources and targets):
                raise self.document.error(transition, "a transition needs both the state that it leaves and its target")
            if self._flag(transition, "onInitiation", False):
                raise self.document.error(
                    transition, "onInitiation, which nests one transaction in another, is not supported"
                )
            for end in sources:
                self._source(end).links += [
                    self._link(to, self._guard(end) or self._guard(transition)) for to in targets
                ]
        self._link_from_links()

    def _link_from_links(self) -> None:
        """A FromLink often repeats what a ToLink says, so those of end states, which also skip gateways, come last."""
        stated: dict[tuple[Node, Node], list[Guard | None]] = defaultdict(list)
        gateways: dict[Node, list[Node]] = defaultdict(list)

        def state(source: Node, link: Link) -> None:
            stated[source, link.target].append(link.guard)
            gateways[source] += [link.target] * (link.target.kind is Kind.DECISION)

        for source in self.nodes.values():
            for link in source.links:
                state(source, link)
        for element, node in sorted(self.nodes.items(), key=lambda item: item[1].kind is Kind.END):
            for end in self._ends(element, "From"):
                source, guard = self._source(end), self._guard(end)
                before = [source, *gateways[source]] if node.kind is Kind.END else [source]
                if not any(guard in (None, other) for one in before for other in stated[one, node]):
                    source.links.append(Link(node, self.document.at(end), guard))
                    state(source, source.links[-1])
                if node.kind is Kind.DECISION and not name_of(element):
                    node.name = source.name

    def _start(self) -> Link:
        links = [self._link(end) for start in self.element.iterchildren("{*}Start") for end in self._ends(start, "To")]
        at = self.document.at(self.element)
        if not links:
            raise InputError("this collaboration has no start; add <Start> with a link to its first state", at)
        if decision := next((link for link in links if link.target.kind is Kind.DECISION), None):
            raise InputError(f"{decision.target} has no activity before it, whose outcome it could test", decision.at)
        unguarded = list(map(self._unguarded, links))
        return unguarded[0] if len(links) == 1 else Link(Node(Kind.CHOICE, "start", at, unguarded), at)

    def _normalise(self, node: Node) -> None:
        """Guards on the links of an activity are its decision, and several links with none are a choice."""
        guarded = any(link.guard for link in node.links)
        if node.kind in (Kind.ACTIVITY, Kind.JOIN, Kind.RACE) and (guarded or len(node.links) > 1):
            gateway = Node(Kind.DECISION if guarded else Kind.CHOICE, node.name, node.at, node.links)
            node.links = [Link(gateway, node.at)]
            node = gateway
        if node.kind is Kind.DECISION:
            node.links = [link._replace(guard=link.guard or _OTHERWISE) for link in node.links]
        else:
            node.links, node.timeout = (
                list(map(self._unguarded, node.links)),
                node.timeout and self._unguarded(node.timeout),
            )

    def _unguarded(self, link: Link) -> Link:
        """Only a decision has actions by which a process could show that it tests a condition."""
        plain = link._replace(guard=None)
        if link.guard and link.guard.expression.lower() not in ("true", "true()"):
            reason = f"the link to {link.target} is taken whether or not its condition '{link.guard.expression}' holds"
            self.gaps[plain] = Gap(reason, link.at, "Put the condition on a link of a Decision, or remove it.")
        return plain

    def _nest(self, element: Element, node: Node) -> None:
        """The activities within a complex one follow it. A collaboration takes the place of its activity."""
        if xml.name(element) != "CollaborationActivity":
            for inner in element.iterdescendants("{*}BusinessTransactionActivity", element.tag):
                following = self._node(inner)
                following.links, node.links = node.links, [Link(following, following.at)]
                node = following
            return
        key = "binaryCollaboration" if names_one(element, "binaryCollaboration") else "collaboration"
        inner = self.file.collaborations.get(element, key)
        if inner in (path := (*self.around, self.element)):
            raise self.document.error(element, f"the collaboration '{name_of(inner)}' contains itself")
        if len(path) >= MOST_NESTED:
            raise self.document.error(element, f"collaborations nest more than {MOST_NESTED} deep here")
        self.file.nested.add(inner)
        graph = _Graph(self.file, inner, path)
        self.notes += graph.notes
        self.gaps |= graph.gaps
        for written, end in graph.nodes.items():
            if end.kind is Kind.END:
                end.kind, end.links = Kind.PASSAGE, _after(node, end.name, xml.name(written))
        node.kind, node.links = Kind.PASSAGE, [graph.start]


def _after(activity: Node, end: str, outcome: str) -> list[Link]:
    """How a nested collaboration ended settles the decision after it, if exactly one guard speaks of that end."""
    branches = [link for first in activity.links if first.target.kind is Kind.DECISION for link in first.target.links]
    named = [link for link in branches if link.guard and end in link.guard]
    fitting = named or [link for link in branches if link.guard and link.guard.expression.endswith(outcome)]
    return [fitting[0]._replace(guard=None)] if len(fitting) == 1 else list(activity.links)


def _outcome(link: Element) -> object:
    return link.getparent(), link.get("fromBusinessState"), link.get("conditionGuard")
