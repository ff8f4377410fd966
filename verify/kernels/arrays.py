"""Room for kernels that cannot know their output's size in advance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.model.errors import LimitReached
from verify.model.lts import MOST_STATES


def grown(view: Any, size: int, used: int) -> NDArray[Any]:
    """A longer array that begins with the `used` items of `view`. The rest costs no memory until written."""
    old = np.asarray(view)
    new = np.empty(size, old.dtype)
    new[:used] = old[:used]
    return new


def doubled(view: Any) -> NDArray[Any]:
    """A full list of items or rows, with room for as many again."""
    old = np.asarray(view)
    if len(old) == MOST_STATES:
        raise LimitReached("the search needs more than two billion entries, which is the most.")
    return grown(old.ravel(), min(2 * len(old), MOST_STATES) * old[0].size, old.size).reshape(-1, *old.shape[1:])
