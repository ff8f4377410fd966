"""Families of explicit transition systems, with the worst cases of partition refinement among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from verify import LTS
from verify.kernels.graph import breadth_first, group_starts


def from_columns(sources: ArrayLike, labels: ArrayLike, targets: ArrayLike, visible: Sequence[str]) -> LTS:
    """Label 0 is silent, and label `i` is `visible[i - 1]`."""
    columns = np.array(np.broadcast_arrays(sources, labels, targets), np.int32)
    columns = np.ascontiguousarray(columns[:, np.argsort(columns[0], kind="stable")])
    return LTS(group_starts(columns[0], int(columns[::2].max()) + 1), columns[1], columns[2], ("tau", *visible))


def chain(length: int) -> LTS:
    """Each round of naive refinement splits off one state."""
    return from_columns(np.arange(length), 1, np.arange(length) + 1, "a")


def fibonacci_ring(least: int) -> LTS:
    """A cycle that spells a Fibonacci word, which is the worst case for Hopcroft's algorithm."""
    shorter, word = [1], [1, 2]
    while len(word) < least:
        shorter, word = word, word + shorter
    return from_columns(np.arange(len(word)), word, (np.arange(len(word)) + 1) % len(word), "ab")


def silent_tree(leaves: int) -> LTS:
    """A binary tree of silent steps, with an action of its own at each leaf."""
    inner, ends = np.arange(1, 2 * leaves - 1), np.arange(leaves)
    sources, targets = (
        np.concatenate([(inner - 1) // 2, ends + leaves - 1]),
        np.append(inner, ends * 0 + 2 * leaves - 1),
    )
    return from_columns(sources, np.append(inner * 0, ends + 1), targets, [f"leaf{i}" for i in range(leaves)])


def ladder(rungs: int) -> LTS:
    """A silent chain, each state of which can step into a visible chain at its own depth."""
    i = np.arange(rungs)
    sources, targets = np.concatenate([i[:-1], i, i + rungs]), np.concatenate([i[1:], i + rungs, i + rungs + 1])
    return from_columns(sources, np.repeat([0, 1, 2], [rungs - 1, rungs, rungs]), targets, "ab")


def random_graph(transitions: int, seed: int = 0) -> LTS:
    """Five transitions a state, eight actions, and one step in ten silent."""
    random, states = np.random.default_rng(seed), transitions // 5
    labels = random.integers(1, 9, transitions) * (random.random(transitions) > 0.1)
    return from_columns(np.arange(transitions) % states, labels, random.integers(0, states, transitions), "abcdefgh")


def reordered(lts: LTS, seed: int = 0) -> LTS:
    """The same system with each state's transitions in another order, so that it is numbered differently."""
    order = np.random.default_rng(seed).permutation(lts.transitions)
    return from_columns(lts.sources()[order], lts.labels[order], lts.targets[order], lts.actions[1:])


def with_shortcuts(lts: LTS, count: int = 1000) -> LTS:
    """Adds `s -a-> u` beside some `s -a-> t -tau-> u`, which keeps weak but not branching bisimilarity."""
    after = np.full(lts.states, -1)
    after[lts.sources()[lts.labels == 0]] = lts.targets[lts.labels == 0]
    chosen = np.random.default_rng(0).permutation(np.flatnonzero((after[lts.targets] >= 0) & (lts.labels > 0)))[:count]
    sources, labels = (np.append(column, column[chosen]) for column in (lts.sources(), lts.labels))
    return from_columns(sources, labels, np.append(lts.targets, after[lts.targets[chosen]]), lts.actions[1:])


def mutated(lts: LTS) -> LTS:
    """The last state can also do something new."""
    last = lts.states - 1
    columns = (np.append(lts.sources(), last), np.append(lts.labels, len(lts.actions)), np.append(lts.targets, last))
    return from_columns(*columns, [*lts.actions[1:], "oops"])


def with_split_states(lts: LTS) -> LTS:
    """One state in ten gets a twin with the same transitions, and half of those that enter it enter the twin."""
    random, sources = np.random.default_rng(0), lts.sources()
    is_split = random.random(lts.states) < 0.1
    twin = np.where(is_split, lts.states + np.cumsum(is_split) - 1, np.arange(lts.states))
    copied = is_split[sources]
    labels, targets = (np.append(column, column[copied]) for column in (lts.labels, lts.targets))
    targets = np.where(random.random(len(targets)) < 0.5, twin[targets], targets)
    split = from_columns(np.append(sources, twin[sources[copied]]), labels, targets, lts.actions[1:])
    return replace(split, initial=lts.initial)


def with_changed_label(lts: LTS) -> LTS:
    """One reachable transition, if possible a visible one, gets another of the system's actions, or else a new one."""
    random, labels = np.random.default_rng(0), lts.labels.copy()
    is_reached = (breadth_first(lts.offsets, lts.targets, [lts.initial])[1] != -2)[lts.sources()]
    is_visible = is_reached & (labels > 0)
    changed = random.choice(np.flatnonzero(is_visible if is_visible.any() else is_reached))
    others = labels[(labels > 0) & (labels != labels[changed])]
    labels[changed] = random.choice(others) if len(others) else len(lts.actions)
    return replace(lts, labels=labels, actions=lts.actions if len(others) else (*lts.actions, "oops"))
