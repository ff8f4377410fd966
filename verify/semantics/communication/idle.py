"""The transitions that never fire, which a `holds` lists since they may make it hollow."""

from collections.abc import Collection, Sequence

from verify.model.automaton import Transition
from verify.model.errors import listing
from verify.model.lts import LTS, TAU, Flags
from verify.model.verdict import Remark
from verify.semantics.communication.replay import Taken
from verify.semantics.party import origin_of

MOST_IDLE = 8


def unfired(components: Sequence[LTS], mediators: Collection[str], fired: Sequence[Flags]) -> Taken:
    """The user's transitions of which no copy has fired. In BPEL one activity can stand behind many."""
    idle: dict[object, tuple[int, Transition]] = {}
    for party, (component, flags) in enumerate(zip(components, fired, strict=True)):
        if flags.all() or component.name in mediators:
            continue
        transitions = list(map(origin_of(component).transition, range(len(flags))))
        keys = [(party, t.at or (t.source, t.target), t.action, t.guard) for t in transitions]
        busy = {key for key, flag in zip(keys, flags.tolist(), strict=True) if flag}
        for key, transition in zip(keys, transitions, strict=True):
            if key not in busy and type(transition) is Transition and (transition.action or transition.guard):
                idle.setdefault(key, (party, transition))
    return list(idle.values())


def never_firing(idle: Taken, why: str = "") -> list[Remark]:
    if not idle:
        return []
    actions = listing(dict.fromkeys(str(t.action) if t.action and t.action.message else TAU for _, t in idle))
    subject = "One transition never fires" if len(idle) == 1 else f"{len(idle):,} transitions never fire"
    return [Remark(f"{subject}{why}: {actions}.", tuple(t.at for _, t in idle[:MOST_IDLE] if t.at))]
