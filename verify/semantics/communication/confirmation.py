"""A run with an added step is a witness only if the notation can replay it in the user's own files.

Any other run is replayed too, and is a witness unless that shows it to be impossible.
"""

from collections.abc import Mapping, Sequence

from verify.model.approximation import Gap, Unconfirmed, Undecided
from verify.model.automaton import Claim, Ending, Finding, Firing, Replayed, System
from verify.model.errors import listing
from verify.model.guards import Value
from verify.model.verdict import Remark
from verify.semantics.communication.detours import Probe, Stall
from verify.semantics.communication.refusal import Pick, Refusal

DISOWNED = "the files themselves, when they are run, do not have it"
_REPORT = "The model should have been exact here, so please report this as a bug."


def confirmed(
    system: System, steps: Sequence[Sequence[Firing]], ending: Ending = Ending.REACHED, loop: int | None = None
) -> dict[int, Mapping[str, Value]]:
    """The steps that the replay gave other values, with those values. Raises `Unconfirmed` if it has none."""
    everything = [firing for step in steps for firing in step]
    added = [position for position, firing in enumerate(everything) if firing.transition.added]
    if not (added or system.replay):
        return {}
    owners = [number for number, step in enumerate(steps) for firing in step if _is_in_a_file(firing)]

    def ask(length: int, ending: Ending) -> Replayed:
        firings = list(filter(_is_in_a_file, everything[:length]))
        start = sum(owner < loop for owner in owners) if loop is not None and ending is Ending.LOOP else None
        claim = Claim(firings, ending, start, system.queues, is_exact=not added)
        return system.replay(claim) if system.replay else Replayed(Finding.CANNOT_TELL)

    def is_real(length: int) -> bool:
        return ask(length, Ending.REACHED).finding is Finding.CONFIRMED

    finding, values = (replayed := ask(len(everything), ending)).finding, replayed.values
    if finding is Finding.CONFIRMED or (finding is Finding.CANNOT_TELL and not added):
        return {owners[position]: own for position, own in values.items()}
    if not added:
        raise Undecided("a run against it was found in the model", [Gap(DISOWNED, None, _REPORT)])
    culprit = next((position for position in added[:-1] if not is_real(position + 1)), added[-1])
    party, gap = everything[culprit].party, everything[culprit].transition.added
    assert isinstance(gap, Gap)
    own = (f.transition for f in everything[: culprit + 1] if f.party == party)
    raise Unconfirmed(gap, party, tuple(own))


def outside_help(steps: Sequence[Sequence[Firing]]) -> list[Remark]:
    """Says so if the run needs the environment to speak where the user could silence it."""
    spoken = {firing.transition.link: firing.transition.at for step in steps for firing in step}
    spoken.pop("", None)
    if not spoken:
        return []
    options = " ".join(f"--closed {link}" for link in spoken)
    text = f"This run needs the environment to speak on {listing(spoken)}. If nobody does, say so with {options}."
    return [Remark(text, tuple(filter(None, spoken.values())))]


def _is_in_a_file(firing: Firing) -> bool:
    return not isinstance(firing.transition, Stall | Probe | Pick | Refusal)
