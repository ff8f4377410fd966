"""What can be told of a process before it runs: which variables matter where, and which links leave what.

A value is kept only while a condition can still come to read it, so that states which differ in nothing
else are one state.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cached_property, reduce

from verify.graphs.search import closure, multimap
from verify.model.masks import union
from verify.notations.bpel.semantics import terms as t
from verify.notations.bpel.semantics.aliases import key_places
from verify.notations.bpel.semantics.initialisation import Initialisation, reads
from verify.notations.bpel.semantics.times import time_flaws
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.paths import is_text, selects_nodes
from verify.notations.bpel.syntax.xpath import Constant, Markup, Place, Tree, Variable, variables

STARTED = Variable("started", 1)
"""Set by the receive that creates the instance."""
KEYS = Variable("keys", 2)
"""What the process has sent to the correlation sets of others."""
CRASH = Variable("crash", 4)
"""Once the instance is over, the fault that ended it."""
FIRST, LAST, ENOUGH = ".first", ".last", ".enough"
"""The parts of a forEach's `bounds`."""

Usage = tuple[int, int]
"""The variables that may be read before they are written, and those that are sure to be overwritten."""


def then(first: Usage, second: Usage) -> Usage:
    if not (first[0] or first[1]):
        return second
    return first[0] | (second[0] & ~first[1]), first[1] | second[1]


def tested_by(activity: w.Activity) -> list[Tree | None]:
    match activity:
        case w.If():
            return [condition.tree for condition in activity.conditions]
        case w.Loop():
            return [activity.condition.tree]
        case w.Linked():
            return [activity.join.tree, *(condition.tree for _, condition in activity.sources)]
        case w.ForEach():
            counts = [
                activity.first,
                activity.last,
                *[activity.enough and activity.enough.tree] * bool(activity.enough),
            ]
            return counts if all(isinstance(count, Constant) for count in counts) else [*counts, Place(activity.bounds)]
    return []


class Facts:
    """`exported` are the messages that carry data which another process tests."""

    def __init__(
        self,
        workflow: w.Workflow,
        exported: Collection[w.Send] = (),
        awaited: Container[w.Receive] = (),
        misfits: Container[w.Assign] = (),
        needed: Mapping[w.Send, Collection[Place]] | None = None,
    ) -> None:
        self.workflow = workflow
        self.activities = list(w.walk(workflow.root))
        self.parents = {child: parent for parent in self.activities for child in parent.children}
        self.copies_of = {a: copies for a in self.activities if (copies := self._copies(a))}
        self.copies = [copy for copies in self.copies_of.values() for copy in copies]
        self.reads = {a: union(map(variables, trees)) for a in self.activities if (trees := tested_by(a))}
        self.reads.update((send, union(place.variable.bit for _, place in send.parts)) for send in exported)
        self.requests = {} if workflow.is_sketch else self._requests(awaited)
        """For each receive that needs a reply, and each reply, the variable that is set in between."""
        for node in self.activities:
            if read := self._read_for_faults(node, misfits):
                self.reads[node] = self.reads.get(node, 0) | read
        initialisation = Initialisation(workflow, needed or {})
        for node, read in initialisation.copied.items():
            self.reads[node] = self.reads.get(node, 0) | read
        links = union(link.bit for a in self.activities if isinstance(a, w.Flow) for link in a.links)
        self.data = self._feeding(union(self.reads.values())) & ~links
        """The variables on whose values control flow can depend."""
        self.doubtful = dict(initialisation.doubtful)
        for node, read_early in self.doubtful.items():
            self.reads[node] = self.reads.get(node, 0) | union(place.variable.bit for place in read_early)
        self.shared = self.data | initialisation.variables
        """Those, and the ones of which it matters only whether they are written. With the links, they are `tracked`."""
        self.tracked = self.shared | links
        self.awaited = {
            node: [*node.targets, *(other for link in node.targets for other in workflow.awaits.get(link, ()))]
            for node in self.activities
            if isinstance(node, w.Linked)
        }
        self.outgoing: dict[w.Activity, frozenset[Variable]] = {}
        """The links that leave an activity, if any do."""
        self.escaping: set[Variable] = set()
        """The links that leave a scope."""
        self._usage: dict[w.Activity, Usage] = {}
        self._rest: dict[w.Sequence, list[Usage]] = {}
        self._handlers: dict[w.Scope, int] = {}
        self.snapshots: dict[w.Activity, int] = {}
        """The variables that the compensation handlers within an activity read."""
        self.unsteady = 0
        """The variables that have a value in each of several instances or snapshots."""
        for activity in reversed(self.activities):
            self._summarise(activity)
        self.always = self.snapshots.get(workflow.root, 0) | STARTED.bit | KEYS.bit
        self.always |= union(request.bit for request in self.requests.values())

    def handlers_around(self, node: w.Activity) -> list[w.Fault | None]:
        """The faults that are caught if this activity raises them. None stands for all."""
        found: list[w.Fault | None] = []
        compensates = False  # A compensation handler is called from a handler of the next scope out.
        for scope in w.ancestors(node, self.parents):
            if isinstance(scope, w.Scope):
                if scope.catches and not (compensates or node in scope.handlers):
                    found += [catch.fault for catch in scope.catches]
                compensates = node is scope.compensation
            node = scope
        return found

    def is_caught(self, node: w.Activity, name: str) -> bool:
        """Whether a standard fault that depends on a schema or on the environment is to be raised here."""
        if self.workflow.is_sketch or not self.has_catches:
            return False
        return any(fault is None or fault[:3] == (name, w.STANDARD, None) for fault in self.handlers_around(node))

    @cached_property
    def links_of(self) -> dict[str, set[str]]:
        """The links on which each operation is received."""
        links = defaultdict(set)
        for node in self.activities:
            if isinstance(node, w.Messaging) and node.incoming:
                links[node.endpoint.operation].add(node.endpoint.link)
        return links

    @cached_property
    def has_catches(self) -> bool:
        return any(isinstance(a, w.Scope) and a.catches for a in self.activities)

    def _copies(self, activity: w.Activity) -> tuple[w.Copy, ...]:
        """All the ways in which it moves values between variables."""
        match activity:
            case w.Assign():
                return activity.copies
            case w.ForEach():
                counts = {FIRST: activity.first, LAST: activity.last}
                counts |= {ENOUGH: activity.enough.tree} if activity.enough else {}
                return tuple(
                    w.Copy(tree, Place(activity.bounds, (part,)), activity.at) for part, tree in counts.items()
                )
            case w.Throw(data=Place() as data):
                # From within a handler the fault goes on to the next scope.
                scopes = [outer for outer in w.ancestors(activity, self.parents) if isinstance(outer, w.Scope)][:2]
                return tuple(w.Copy(data, Place(s.held), activity.at, guessed=True) for s in scopes if s.held)
        return ()

    def _requests(self, awaited: Container[w.Receive]) -> dict[w.Activity, Variable]:
        paired = [(a, a.request) for a in self.activities if isinstance(a, w.Messaging) and a.request]
        replied = {node.endpoint[:2] for node, _ in paired if isinstance(node, w.Send)}

        def is_request(node: w.Messaging) -> bool:
            operation = self.workflow.operation(node)
            return node.endpoint[:2] in replied or node in awaited or bool(operation and operation.output)

        return {node: request for node, request in paired if is_request(node)}

    def _read_for_faults(self, node: w.Activity, misfits: Container[w.Assign]) -> int:
        """The variables whose values say whether it raises a standard fault."""
        if self.workflow.is_sketch:
            return 0
        if isinstance(node, w.Messaging):
            keyed = [place.variable for _, place in (*node.parts, *node.incoming) if key_places(node, place)]
            request = [self.requests[node]] if node in self.requests else []
            return union(variable.bit for variable in (*(use.set for use in node.correlations), *keyed, *request))
        if flaws := time_flaws(node):
            return union(place.variable.bit for flaw in flaws for place in reads(flaw))
        if not isinstance(node, w.Assign):
            return 0
        ends = [end for copy in node.copies for end in copy[:2] if isinstance(end, Place) and selects_nodes(end.path)]
        selected = union(end.variable.bit for end in ends)
        is_caught = selected and self.is_caught(node, "selectionFailure")
        return selected & (-1 if is_caught or node in misfits else self._literals)

    @cached_property
    def _literals(self) -> int:
        known = (
            c
            for c in self.copies
            if isinstance(c.source, Markup) or (is_text(c.target.path) and c.source == Constant(""))
        )
        copied = multimap((c.source.variable, c.target.variable) for c in self.copies if isinstance(c.source, Place))
        holders = closure([copy.target.variable for copy in known], lambda variable: copied.get(variable, ()))
        return union(variable.bit for variable in holders)

    def live(self, term: t.Term | None) -> int:
        return 0 if term is None else self.usage(term)[0] | self.always

    def usage(self, term: t.Term | None) -> Usage:
        if term is None:
            return 0, 0
        if isinstance(term, w.Activity):
            return self._usage[term]
        if isinstance(term, t.InSequence):
            return then(self.usage(term.inner), self._rest[term.node][term.position])
        inside = list(map(self.usage, t.parts_of(term)))
        read = union([use for use, _ in inside])
        match term:
            case t.InScope():
                sure = term.phase is t.Phase.RUNNING and term.inner is not None and not term.node.catches
                return read | self._handlers[term.node], inside[0][1] if sure else 0
            case t.Looping():
                again = self.reads[term.node] | self._usage[term.node.body][0]
                return then(inside[0] if inside else (0, 0), (again, 0))
            case t.InLinks():
                return then(inside[0] if inside else (0, 0), (self.reads[term.node], 0))
            case t.Waiting(w.Send() as send):
                return 0, _overwritten(send.incoming)
            case t.Waiting() | t.Iterating():
                return read | self._usage[term.node][0], 0
            case t.Replica():
                return read & ~term.owned, 0
        return read, 0

    def sources(self, tree: Tree) -> int:
        """The variables from which its value can come."""
        return self._feeding(variables(tree))

    def _feeding(self, tracked: int) -> int:
        """These variables, and all from which a value can be copied into them."""
        sources: dict[int, int] = defaultdict(int)
        for copy in self.copies:
            if not isinstance(copy.source, Constant):
                sources[copy.target.variable.bit] |= variables(copy.source)
        fresh = tracked & union(sources)
        while fresh:
            bit = fresh & -fresh
            fresh ^= bit | (sources[bit] & ~tracked)
            tracked |= sources[bit]
        return tracked

    def _summarise(self, activity: w.Activity) -> None:
        children = activity.children
        leaving = [link for child in children for link in self.outgoing.get(child, ())] if self.outgoing else []
        if isinstance(activity, w.Linked):
            leaving += [link for link, _ in activity.sources]
        if leaving:
            self.outgoing[activity] = frozenset(leaving).difference(getattr(activity, "links", ()))
        inside = [self._usage[child] for child in children]
        self._usage[activity] = self._own_usage(activity, inside)
        snapshot = union([self.snapshots.get(child, 0) for child in children]) if self.snapshots else 0
        if isinstance(activity, w.Scope):
            snapshot |= self._usage[activity.compensation][0]
            self.escaping.update(self.outgoing.get(activity, ()))
            self.unsteady |= union(handler.owned for handler in activity.events)
            self.unsteady |= snapshot & activity.owned if activity is not self.workflow.root else 0
        elif isinstance(activity, w.ForEach) and activity.parallel:
            self.unsteady |= activity.owned
        if snapshot:
            self.snapshots[activity] = snapshot

    def _own_usage(self, activity: w.Activity, inside: list[Usage]) -> Usage:
        read = self.reads.get(activity, 0)
        match activity:
            case w.Assign() | w.Throw():
                copies = [copy for copy in self.copies_of.get(activity, ()) if copy.target.variable.bit & self.tracked]
                return reduce(then, [(variables(copy.source), _replaced(copy)) for copy in copies], (read, 0))
            case w.Messaging():
                return read, _overwritten(activity.incoming)
            case w.Sequence() | w.Handler():
                rest = [(0, 0)]
                for usage in reversed(inside):
                    rest.append(then(usage, rest[-1]))
                if isinstance(activity, w.Sequence):
                    self._rest[activity] = rest[::-1]
                return rest[-1]
            case w.Scope():
                self._handlers[activity] = union(use for use, _ in inside[1:])
                overwritten = activity.owned | (0 if activity.catches else inside[0][1])
                return (inside[0][0] | self._handlers[activity]) & ~activity.owned, overwritten
            case w.Linked():
                read |= union(link.bit for link in self.awaited[activity])
        read |= union(use for use, _ in inside)
        if isinstance(activity, w.If | w.Pick):
            return read, reduce(int.__and__, (overwritten for _, overwritten in inside))
        return (read & ~sum(link.bit for link in activity.links), 0) if isinstance(activity, w.Flow) else (read, 0)


def _replaced(copy: w.Copy) -> int:
    return 0 if copy.optional or copy.guessed or copy.target.path else copy.target.variable.bit


def _overwritten(parts: Iterable[tuple[object, Place]]) -> int:
    return union(place.variable.bit for _, place in parts if not place.path)
