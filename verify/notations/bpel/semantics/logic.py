"""Guards that may turn out to be constants."""

from collections.abc import Iterable

from verify.model.guards import Expression, Operation

Truth = bool | Expression


def negation(truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else Operation("not", (truth,))


def joined(connective: str, truths: Iterable[Truth]) -> Truth:
    decisive, open_ones = connective == "or", []
    for truth in truths:
        if truth is decisive:
            return decisive
        if not isinstance(truth, bool):
            open_ones.append(truth)
    if len(open_ones) > 1:
        return Operation(connective, tuple(open_ones))
    return open_ones[0] if open_ones else not decisive


def all_of(truths: Iterable[Truth | None]) -> Expression | None:
    """The guard of a step that is possible, or None if it needs none."""
    truth = joined("and", (one for one in truths if one is not None))
    return None if isinstance(truth, bool) else truth
