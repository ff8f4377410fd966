"""`conform`, `interop`, `edits` and `patch` on generated `.fsa` files. No other tool decides these."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from tools.benchmarks.harness import Case, Scale

Move = tuple[int, int, str]


def text(name: str, moves: Iterable[Move], final: int = 0) -> str:
    lines = "".join(f"  s{source} -> s{target} : {action}\n" for source, target, action in moves)
    return f"party {name}\n  initial s0\n  final s{final}\n{lines}"


def service(states: int, twins: bool = False) -> list[Move]:
    """A ring whose even states follow and odd states lead, each with a second choice that jumps at random."""
    random, moves = Random(states), []
    for state in range(states):
        direction = "?!"[state % 2]
        first, second = (f"{direction}m{number}" for number in random.sample(range(20), 2))
        jump = (state + 1 + 2 * random.randrange(states // 2)) % states
        moves += [(state, (state + 1) % states, first), (state, jump, first if twins and not state % 5 else second)]
    return moves


def mirrored(moves: Iterable[Move]) -> list[Move]:
    return [(source, target, action.translate(str.maketrans("!?", "?!"))) for source, target, action in moves]


def dialogues(pairs: int, length: int, faulty: bool = False) -> str:
    """Independent pairs that each go round a ring, so that there are `length ** pairs` tuples."""
    parties = []
    for pair in range(pairs):
        moves = [(state, (state + 1) % length, f"{'!?'[state % 2]}m{state}") for state in range(length)]
        answers = mirrored(moves)
        moves += [(length - 2, 0, "!unheard")] * (faulty and pair == 0)
        parties.append(text(f"A{pair}", [(s, t, f"B{pair}{action}") for s, t, action in moves]))
        parties.append(text(f"B{pair}", [(s, t, f"A{pair}{action}") for s, t, action in answers]))
    return "\n".join(parties)


def brokerage(depth: int, faulty: bool = False) -> dict[str, str]:
    """A binary tree of questions, with marks, parameters and comments. The broker picks what the user must tell it,
    and logs each leaf with a third party."""
    inner, leaves = range(1, 2**depth), range(2**depth, 2 ** (depth + 1))
    edges = [
        (node, child, f"answer{child % 1000}(id: int, text: string)")
        for node in inner
        for child in (2 * node, 2 * node + 1)
    ]
    head = "  initial n1\n  final n1\n"
    broker = [f"  lead n{node}" for node in inner]
    broker += [f"  n{s} -> n{t} : User?{message}  # level {s.bit_length()}" for s, t, message in edges]
    broker += [f"  n{leaf} -> n1 : Log!done" for leaf in leaves]
    user = [f"  follow {', '.join(f'n{node}' for node in inner)}"]
    user += [
        f"  n{s} -> n{t if t in inner else 1} : Broker!{message}" for s, t, message in edges[: len(edges) - faulty]
    ]
    lines = {"Broker": broker, "User": user, "Log": ["  n1 -> n1 : Broker?done"]}
    return {name: f"party {name}\n{head}" + "".join(f"{line}\n" for line in own) for name, own in lines.items()}


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    states, pairs, edited = {"small": (20, 2, 20), "large": (10**5, 6, 1000), "huge": (10**6, 7, 10**4)}[scale]
    role, twins, modest = service(states), service(states, twins=True), service(edited)
    last_follow, last_lead = -3, -1
    files = {
        "role": text("Service", role),
        "more": text("Service", [*role, (states - 2, 0, "?extra")]),
        "less": text("Service", role[:last_lead]),
        "lacking": text("Service", role[:last_follow] + role[last_follow + 1 :]),
        "client": text("Client", mirrored(role)),
        "twins": text("Service", twins),
        "twins-more": text("Service", [*twins, (states - 2, 0, "?extra")]),
        "dialogues": dialogues(pairs, 10),
        "dialogues-faulty": dialogues(pairs, 10, faulty=True),
        "modest": text("Service", modest),
        "modest-edited": text("Service", [*modest[:last_lead], (edited - 2, 1, "?extra")]),
        "modest-client": text("Client", mirrored([*modest, (edited - 2, 1, "?extra")])),
        "modest-stranger": text("Client", mirrored([*modest[:last_lead], (0, 1, "?first"), (edited - 2, 1, "?last")])),
    }
    for name, content in files.items():
        (folder / f"{name}.fsa").write_text(content)
    depth = states.bit_length() - 1
    for suffix, faulty in (("", False), ("-lacking", True)):
        for name, content in brokerage(depth, faulty).items():
            (folder / f"{name.lower()}{suffix}.sts").write_text(content)
    yield Case("conform tree", ["conform", "user-lacking.sts", "user.sts"], "holds")
    yield Case("interop tree", ["interop", "broker.sts", "user.sts", "log.sts"], "holds")
    yield Case("interop tree, refusal", ["interop", "broker.sts", "user-lacking.sts", "log.sts"], "fails")
    yield Case("conform follows more", ["conform", "role.fsa", "more.fsa"], "holds")
    yield Case("conform leads less, fair", ["conform", "role.fsa", "less.fsa", "--fair"], "fails")
    yield Case("conform follows less", ["conform", "role.fsa", "lacking.fsa"], "fails")
    yield Case("conform with twins", ["conform", "twins.fsa", "twins-more.fsa"], "holds")
    yield Case("interop many tuples", ["interop", "dialogues.fsa"], "holds")
    yield Case("interop many tuples, refusal", ["interop", "dialogues-faulty.fsa"], "fails")
    yield Case("interop large parties", ["interop", "role.fsa", "client.fsa"], "holds")
    yield Case("edits", ["edits", "modest.fsa", "modest-edited.fsa"], "holds")
    yield Case("patch", ["patch", "modest.fsa", "modest-client.fsa"], "holds")
    yield Case("patch three faults", ["patch", "modest.fsa", "modest-stranger.fsa"], "holds")
