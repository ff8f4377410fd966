"""Families of CCS networks, written both as CCS and in mCRL2's language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

Machine = Mapping[str, Sequence[tuple[str, str]]]
"""Each state's (action, target) steps. The first state is the initial one."""


@dataclass(frozen=True)
class Network:
    """Machines in parallel. A channel with both an `a` and an `'a` is restricted, and `hidden` ones are silent."""

    machines: Sequence[Machine]
    hidden: Sequence[str] = ()

    @property
    def actions(self) -> list[str]:
        return sorted({action for machine in self.machines for steps in machine.values() for action, _ in steps})

    @property
    def internal(self) -> list[str]:
        return [action[1:] for action in self.actions if action.startswith("'")]

    def ccs(self) -> str:
        system = f"({' | '.join(next(iter(machine)) for machine in self.machines)}) \\ {{{', '.join(self.internal)}}}"
        if self.hidden:
            system = f"({system})[{', '.join(f'tau/{action}' for action in self.hidden)}]"
        return f"Start = {system};\n" + self._definitions("0")

    def mcrl2(self) -> str:
        internal = self.internal
        declared = [action.replace("'", "co_") for action in self.actions] + [f"both_{c}" for c in internal]
        allowed = [a for a in self.actions if a.lstrip("'") not in internal] + [f"both_{c}" for c in internal]
        system = " || ".join(next(iter(machine)) for machine in self.machines)
        if internal:
            system = f"comm({{{', '.join(f'{c} | co_{c} -> both_{c}' for c in internal)}}}, {system})"
        system = f"allow({{{', '.join(allowed)}}}, {system})"
        if silent := [*self.hidden, *(f"both_{c}" for c in internal)]:
            system = f"hide({{{', '.join(silent)}}}, {system})"
        definitions = self._definitions("delta").replace("'", "co_")
        return f"act {', '.join(declared)};\nproc\n{definitions}init {system};\n"

    def _definitions(self, nil: str) -> str:
        states = [item for machine in self.machines for item in machine.items()]
        return "".join(f"{name} = {' + '.join(f'{a}.{t}' for a, t in steps) or nil};\n" for name, steps in states)


def pipeline(cells: int) -> Network:
    """One-place buffers in a row."""
    ports = ["put", *(f"c{i}" for i in range(1, cells))]
    outputs = [*(f"'{port}" for port in ports[1:]), "get"]
    return Network([{f"E{i}": [(ports[i], f"F{i}")], f"F{i}": [(outputs[i], f"E{i}")]} for i in range(cells)])


def counter(capacity: int) -> Network:
    """What a pipeline of so many cells looks like from outside."""
    steps = {
        f"N{n}": [("put", f"N{n + 1}")] * (n < capacity) + [("get", f"N{n - 1}")] * (n > 0) for n in range(capacity + 1)
    }
    return Network([steps])


def scheduler(cells: int, *, hide_finishes: bool = True) -> Network:
    """Milner's scheduler: tasks start in turn, and each finishes before it starts again."""
    machines = []
    for i in range(cells):
        wake, finish = f"'c{(i + 1) % cells}", f"finish{i}"
        states = {
            f"Start{i}": [(f"start{i}", f"Run{i}")],
            f"Run{i}": [(wake, f"Passed{i}"), (finish, f"Done{i}")],
            f"Passed{i}": [(finish, f"Wait{i}")],
            f"Done{i}": [(wake, f"Wait{i}")],
        }
        waiting = {f"Wait{i}": [(f"c{i}", f"Start{i}")]}
        machines.append(waiting | states if i else states | waiting)
    return Network(machines, [f"finish{i}" for i in range(cells)] if hide_finishes else ())


def cycle(tasks: Sequence[int]) -> Network:
    """The tasks start in this order, for ever."""
    return Network([{f"T{i}": [(f"start{task}", f"T{(i + 1) % len(tasks)}")] for i, task in enumerate(tasks)}])


def philosophers(seats: int, *, left_handed: int = 0) -> Network:
    """Each takes one fork and then the other. The first `left_handed` of them start on the other side."""
    machines: list[Machine] = []
    for i in range(seats):
        first, second = (f"r{i}", f"l{(i + 1) % seats}")[:: -1 if i < left_handed else 1]
        order = [f"'take_{first}", f"'take_{second}", f"eat{i}", f"'drop_{first}", f"'drop_{second}"]
        machines.append({f"P{i}_{k}": [(action, f"P{i}_{(k + 1) % 5}")] for k, action in enumerate(order)})
        held = {f"Fork{i}_{side}": [(f"drop_{side}{i}", f"Fork{i}")] for side in "lr"}
        machines.append({f"Fork{i}": [(f"take_{side}{i}", f"Fork{i}_{side}") for side in "lr"]} | held)
    return Network(machines)


def alternating_bits(links: int) -> Network:
    """Alternating bit protocols in a row, over media that may garble. From outside, each is a one-place buffer."""
    machines: list[Machine] = []
    for i in range(links):
        accept, deliver = f"c{i}" if i else "put", f"'c{i + 1}" if i + 1 < links else "get"
        sender: dict[str, Sequence[tuple[str, str]]] = {}
        receiver: dict[str, Sequence[tuple[str, str]]] = {}
        for bit, other in ((f"{i}_0", f"{i}_1"), (f"{i}_1", f"{i}_0")):
            again = [(f"ack_out{wrong}", f"Send{bit}") for wrong in (other, f"{i}_bad")]
            sender[f"Accept{bit}"] = [(accept, f"Send{bit}")]
            sender[f"Send{bit}"] = [(f"'data_in{bit}", f"Await{bit}")]
            sender[f"Await{bit}"] = [(f"ack_out{bit}", f"Accept{other}"), *again]
            again = [(f"data_out{wrong}", f"Reply{other}") for wrong in (other, f"{i}_bad")]
            receiver[f"Expect{bit}"] = [(f"data_out{bit}", f"Deliver{bit}"), *again]
            receiver[f"Deliver{bit}"] = [(deliver, f"Reply{bit}")]
            receiver[f"Reply{bit}"] = [(f"'ack_in{bit}", f"Expect{other}")]
        machines += [sender, _medium("data", i), receiver, _medium("ack", i)]
    # A bare `tau` would coincide with other actions in mCRL2, which makes it a larger system there.
    return Network(machines, ["travel"])


def _medium(kind: str, link: int) -> Machine:
    empty, bits, bad = f"Medium_{kind}{link}", (f"{link}_0", f"{link}_1"), f"{link}_bad"
    return (
        {empty: [(f"{kind}_in{bit}", f"Holds_{kind}{bit}") for bit in bits]}
        | {f"Holds_{kind}{bit}": [("travel", f"Gives_{kind}{value}") for value in (bit, bad)] for bit in bits}
        | {f"Gives_{kind}{value}": [(f"'{kind}_out{value}", empty)] for value in (*bits, bad)}
    )


def election(names: Sequence[int]) -> Network:
    """Chang and Roberts' ring, with one-place links. Each node sends its name, and passes on the higher ones."""
    machines: list[Machine] = []
    for i, own in enumerate(names):
        following, heard = (i + 1) % len(names), sorted(set(names))
        then = {name: f"Send{i}_{name}" if name > own else f"Listen{i}" for name in heard} | {own: f"Won{i}"}
        machines.append(
            {f"Send{i}_{name}": [(f"'send{i}_{name}", f"Listen{i}")] for name in heard if name >= own}
            | {f"Listen{i}": [(f"hear{i}_{name}", then[name]) for name in heard if name >= names[i - 1]]}
            | {f"Won{i}": [("leader", f"Listen{i}")]}
        )
        machines.append(
            {f"Link{i}": [(f"send{i}_{name}", f"Link{i}_{name}") for name in heard if name >= own]}
            | {f"Link{i}_{name}": [(f"'hear{following}_{name}", f"Link{i}")] for name in heard if name >= own}
        )
    return Network(machines)


def one_leader() -> Network:
    return Network([{"Before": [("leader", "After")], "After": []}])


def peterson(count: int, *, hasty: bool = False) -> Network:
    """Peterson's filter lock. A `hasty` last process does not look at the first one's level."""
    machines: list[Machine] = []
    for i in range(count):
        others = [k for k in range(count) if k != i and not (hasty and (i, k) == (count - 1, 0))]
        states: dict[str, Sequence[tuple[str, str]]] = {}
        for level in range(1, count):
            at, passed = f"{i}_{level}", f"Climb{i}_{level + 1}"
            looks = [*(f"Look{at}_{k}" for k in others), passed]
            states[f"Climb{at}"] = [(f"'set_level{at}", f"Yield{at}")]
            states[f"Yield{at}"] = [(f"'set_victim{level}_{i}", looks[0])]
            states[f"Ask{at}"] = [(f"'is_victim{level}_{k}", looks[0] if k == i else passed) for k in range(count)]
            for k, (look, after) in zip(others, pairwise(looks), strict=True):
                states[look] = [
                    (f"'is_level{k}_{seen}", after if seen < level else f"Ask{at}") for seen in range(count)
                ]
        states[f"Climb{i}_{count}"] = [(f"enter{i}", f"Inside{i}")]
        states[f"Inside{i}"] = [(f"leave{i}", f"Left{i}")]
        states[f"Left{i}"] = [(f"'set_level{i}_0", f"Climb{i}_1")]
        machines += [states, _variable(f"level{i}", count)]
    return Network(machines + [_variable(f"victim{level}", count) for level in range(1, count)])


def _variable(name: str, values: int) -> Machine:
    writes = [(f"set_{name}_{value}", f"V_{name}_{value}") for value in range(values)]
    return {state: [(f"is_{name}_{value}", state), *writes] for value, (_, state) in enumerate(writes)}


def mutex(count: int) -> Network:
    """One process at a time is inside."""
    inside = {f"Taken{i}": [(f"leave{i}", "Free")] for i in range(count)}
    return Network([{"Free": [(f"enter{i}", f"Taken{i}") for i in range(count)]} | inside])


def mirrored(network: Network) -> Network:
    """The same system, with its states found in another order."""
    return Network(network.machines[::-1], network.hidden)
