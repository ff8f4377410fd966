"""Picks a specification's process, and checks the definitions that it reaches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verify.graphs.search import closure
from verify.kernels.graph import components
from verify.model.errors import InputError, counted, listing, suggestion
from verify.model.lts import Ints
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.terms import Definition, Specification, Term


class Use(NamedTuple):
    """A reference in a definition: whether a prefix stands above it, and whether a `|` does."""

    reference: ccs.Reference
    guarded: bool
    in_parallel: bool


@dataclass(frozen=True)
class Program:
    """A process that is fit to run. `growing` lists its definitions that recurse through a `|`."""

    specification: Specification
    main: Definition
    reached: Sequence[Definition]
    growing: Sequence[Definition]
    assumptions: tuple[str, ...]


def program(specification: Specification, name: str | None) -> Program:
    definitions = specification.definitions
    if not definitions:
        raise InputError(f"{specification.path} defines no process; write one such as 'Start = a.0;'")
    uses = {name: list(_uses(definition.body)) for name, definition in definitions.items()}
    is_named, name = bool(name), name or specification.main or _main(specification, uses)
    if name not in definitions:
        raise InputError(f"no process is named '{name}' in {specification.path}{suggestion(name, definitions)}")

    def used_by(user: str) -> Iterator[str]:
        for use in uses[user]:
            _check_defined(use.reference, specification)
            yield use.reference.name

    reached = closure([name], used_by)
    uses = {name: uses[name] for name in reached}

    for user, use in _recursive({name: [u for u in made if not u.guarded] for name, made in uses.items()}):
        problem = f"unguarded recursion: '{definitions[user].name}' can reach itself with no action in between"
        raise InputError(f"{problem}; put a prefix before '{definitions[use.reference.name].name}'", use.reference.at)
    growing = dict.fromkeys(user for user, use in _recursive(uses) if use.in_parallel)
    path, commands = specification.path, specification.commands
    chosen = [] if is_named else [f"The process in {path} is {name}."]
    passed_over = [f"Passed over {counted(len(commands), 'Workbench command')} in {path}."] if commands else []
    return Program(
        specification,
        main=definitions[name],
        reached=[definitions[name] for name in reached],
        growing=[definitions[name] for name in growing],
        assumptions=(*chosen, *passed_over, *specification.doubts),
    )


def _uses(body: Term) -> Iterator[Use]:
    todo = [(body, False, False)]
    while todo:
        term, guarded, in_parallel = todo.pop()
        if isinstance(term, ccs.Reference):
            yield Use(term, guarded, in_parallel)
        if isinstance(term, ccs.Sequence) and term.then:
            todo += [(term.then, True, in_parallel), (term.first, guarded, in_parallel)]
            continue
        below = (guarded or isinstance(term, ccs.Prefix), in_parallel or isinstance(term, ccs.Parallel))
        todo += [(subterm, *below) for subterm in reversed(ccs.subterms(term))]


def _check_defined(reference: ccs.Reference, specification: Specification) -> None:
    name = reference.name
    if name in specification.definitions:
        return
    way = suggestion(name, specification.definitions)
    if name.casefold() == "nil":
        way = "; the process that does nothing is 0, or nil in CWB-NC"
    elif not name[0].isupper() and "did you mean" not in way:
        way = f"; if it is an action, a process must follow it, as in {name}.0"
    raise InputError(f"no process is named '{name}'{way}", reference.at)


def _main(specification: Specification, uses: Mapping[str, Sequence[Use]]) -> str:
    if "Start" in uses:
        return "Start"
    cycle = _cycles(uses)
    entered = {
        cycle[u.reference.name]
        for name in uses
        for u in uses[name]
        if cycle.get(u.reference.name, cycle[name]) != cycle[name]
    }
    candidates: dict[int, str] = {}
    for name in uses:
        if cycle[name] not in entered:
            candidates.setdefault(cycle[name], name)
    first, *others = candidates.values()
    if others:
        choices = listing([first, *others], 20)
        raise InputError(
            f"{specification.path} has several processes: {choices}; pick one, as in {specification.path}:{first}"
        )
    return first


def _recursive(uses: Mapping[str, Sequence[Use]]) -> Iterator[tuple[str, Use]]:
    """The uses that lie on a cycle of uses."""
    cycle = _cycles(uses)
    return ((name, use) for name in uses for use in uses[name] if cycle[use.reference.name] == cycle[name])


def _cycles(uses: Mapping[str, Sequence[Use]]) -> dict[str, int]:
    """A number for each definition, the same for those that use each other."""
    number = {name: index for index, name in enumerate(uses)}
    edges = [[number[u.reference.name] for u in made if u.reference.name in number] for made in uses.values()]
    offsets: Ints = np.cumsum([0, *map(len, edges)], dtype=np.int32)
    targets = np.array([target for row in edges for target in row], np.int32)
    return dict(zip(uses, components(offsets, targets)[0].tolist(), strict=True))
