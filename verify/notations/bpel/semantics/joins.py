"""Links into one activity that differ in nothing that its join condition can tell, so that states need not either."""

from verify.notations.bpel.semantics.facts import Facts
from verify.notations.bpel.semantics.store import FALSE, TRUE, Content, Doubt
from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Call, Place, Variable


class Joins:
    def __init__(self, facts: Facts) -> None:
        self._decisive: dict[Variable | Doubt, tuple[w.Linked, Content]] = {}
        for node in facts.awaited:
            match node.join.tree:
                case Call("and" | "or" as connective, ends) if set(ends) == set(map(Place, node.targets)):
                    self._decisive.update(dict.fromkeys(node.targets, (node, TRUE if connective == "or" else FALSE)))

    def merged(self, store: dict[Variable | Doubt, Content]) -> dict[Variable | Doubt, Content]:
        """Once one link decides an `or` or an `and`, each of the others that has a status gets the same."""
        if self._decisive:
            own = [(link, self._decisive[link]) for link in store if link in self._decisive]
            decided = {node for link, (node, status) in own if store[link] == status}
            store.update((link, status) for link, (node, status) in own if node in decided)
        return store
