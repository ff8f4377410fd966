"""Refusal and progress, for whole arrays of tuples at once. Neither needs a tuple's successors."""

import numpy as np
from numpy.typing import NDArray

from verify.graphs.product import Product
from verify.model.lts import LTS, Flags, Ints, among
from verify.semantics.polarity import NOBODY
from verify.semantics.synchronous_product import SynchronousProduct


class Tuples:
    """For each tuple that the product has found:

    `broken`: a party is ill-formed or refuses a leader. `ready[h]`: `h` leads, and all its peers go along.
    `finished`: all are final. `led`: someone leads.
    """

    def __init__(self, joint: SynchronousProduct, product: Product) -> None:
        self.joint = joint
        self.local = [product.local(number) for number in range(len(joint.parties))]
        self.finished: Flags = np.ones(product.states, np.bool_)
        self.broken, self.led = ~self.finished, ~self.finished
        self.ready: list[Flags] = []
        for h, (party, local) in enumerate(zip(joint.parties, self.local, strict=True)):
            self.finished &= party.final[local]
            self.broken |= party.ill_formed[local]
            ready = party.leads[local]
            self.led |= ready
            for k in joint.followers(h):
                ready &= ~self._confront(h, k)
            self.ready.append(ready)

    @property
    def stuck(self) -> Flags:
        """Where no leader can go on, not even the environment, and yet the parties have not come to rest."""
        moving = self.finished & ~self.led
        for h, (party, local) in enumerate(zip(self.joint.parties, self.local, strict=True)):
            follows_environment = ~party.leads & among(party.lts.states, party.lts.sources()[self.joint.alone(h)])
            moving |= self.ready[h] | follows_environment[local]
        return ~moving

    def _confront(self, h: int, k: int) -> Flags:
        """Note where `k` refuses the leader `h`. Returns where `h` must wait for `k`."""
        follower = self.joint.parties[k]
        offsets, demands = self.joint.demands(h, k)
        demanding = (np.diff(offsets) > 0)[self.local[h]]
        listening = (self.joint.follows(k, h) | (follower.peer == NOBODY))[self.local[k]]
        met = np.flatnonzero(demanding & listening)
        keys = self.local[h][met].astype(np.int64) * follower.lts.states + self.local[k][met]
        if len(refusing := _refusing(np.sort(keys), offsets, demands, follower.lts)):
            self.broken[met[np.isin(keys, refusing)]] = True
        waiting: Flags = demanding & ~listening
        return waiting


def _refusing(keys: NDArray[np.int64], offsets: Ints, demands: Ints, follower: LTS) -> NDArray[np.int64]:
    """Those of the ordered keys, each a leader's state and a follower's, in which a demand is not on offer."""
    keys = keys[np.diff(keys, prepend=-1) != 0]
    leaders, followers = np.divmod(keys, follower.states)
    counts, width = np.diff(offsets)[leaders], len(follower.actions)
    owners = np.repeat(np.arange(len(keys)), counts)
    demanded = demands[np.arange(len(owners)) + (offsets[leaders + 1] - np.cumsum(counts))[owners]]
    wanted = np.where(demanded < 0, -1, followers[owners] * width + demanded)
    offered = np.append(np.sort(follower.sources().astype(np.int64) * width + follower.labels), np.iinfo(np.int64).max)
    refusing: NDArray[np.int64] = keys[owners[offered[offered.searchsorted(wanted)] != wanted]]
    return refusing
