"""Families of communicating parties, as `.gfsa` text. Their queues are bounded, by the window if they have one."""

from collections.abc import Iterable, Iterator

Step = tuple[object, object, str]


def party(name: str, steps: Iterable[Step], final: object = 0) -> str:
    lines = "".join(f"  {source} -> {target} : {action}\n" for source, target, action in steps)
    return f"party {name}\n  initial 0\n  final {final}\n{lines}"


def relay(stages: int, window: int, *, faulty: bool = False) -> str:
    """Items of two kinds pass round a ring, a window of them at a time. A faulty last stage may drop one."""

    def source() -> Iterator[Step]:
        for away in range(window):
            for kind in "ab":
                yield away, away + 1, f"Stage1!{kind}"
                yield away + 1, away, f"Stage{stages}?{kind}"

    def stage(number: int) -> Iterator[Step]:
        before, after = (f"Stage{n}" if 0 < n <= stages else "Source" for n in (number - 1, number + 1))
        for kind in "ab":
            yield 0, kind, f"{before}?{kind}"
            yield kind, 0, f"{after}!{kind}"
        if faulty and number == stages:
            yield "b", "lost", "tau"

    return party("Source", source()) + "".join(party(f"Stage{n}", stage(n)) for n in range(1, stages + 1))


def clients(count: int, *, faulty: bool = False) -> str:
    """Clients ask one server for a quote, and then buy or leave. A faulty server may stop at any request."""

    def client() -> Iterator[Step]:
        yield from [(0, 1, "Server!ask"), (1, 2, "Server?quote"), (2, 0, "Server!leave")]
        yield from [(2, 3, "Server!buy"), (3, 0, "Server?bill")]

    def server() -> Iterator[Step]:
        for n in range(count):
            yield from [(0, f"q{n}", f"Client{n}?ask"), (f"q{n}", 0, f"Client{n}!quote"), (0, 0, f"Client{n}?leave")]
            yield from [(0, f"b{n}", f"Client{n}?buy"), (f"b{n}", 0, f"Client{n}!bill")]
        if faulty:
            yield "q0", "down", "tau"

    return party("Server", server()) + "".join(party(f"Client{n}", client()) for n in range(count))


def sliding(window: int, *, faulty: bool = False) -> str:
    """Go-back-N over a line that may garble any frame. A faulty one has too few sequence numbers."""
    numbers = window - 1 if faulty else window + 1

    def sender() -> Iterator[Step]:
        def sending(base: int, away: int) -> object:
            return f"s{base % numbers}_{away}" if base % numbers or away else 0

        for base in range(numbers):
            for away in range(window):
                draining = f"d{base}_{away}" if away else sending(base, 0)
                yield sending(base, away), sending(base, away + 1), f"Line!frame{(base + away) % numbers}"
                yield sending(base, away + 1), sending(base + 1, away), "Receiver?ack"
                yield sending(base, away + 1), draining, "Receiver?nak"
                if away + 1 < window:
                    yield f"d{base}_{away + 1}", draining, "Receiver?nak"

    def line() -> Iterator[Step]:
        for n in range(numbers):
            yield from [(0, f"f{n}", f"Sender?frame{n}"), (f"f{n}", 0, f"Receiver!frame{n}")]
            yield f"f{n}", 0, "Receiver!noise"

    def receiver() -> Iterator[Step]:
        for n in range(numbers):
            yield from ((n, f"{'a' if n == m else 'n'}{n}", f"Line?frame{m}") for m in range(numbers))
            yield from [(n, f"n{n}", "Line?noise"), (f"n{n}", n, "Sender!nak")]
            yield f"a{n}", (n + 1) % numbers, "Sender!ack"

    return party("Sender", sender()) + party("Line", line()) + party("Receiver", receiver())


def election(nodes: int, *, faulty: bool = False) -> str:
    """Chang and Roberts' ring, in its worst order. A faulty last node may keep the result to itself."""

    def node(own: int) -> Iterator[Step]:
        before, after = f"Node{(own + 1) % nodes}", f"Node{(own - 1) % nodes}"
        yield 0, 1, f"{after}!id{own}"
        for other in range(own + 1, nodes):
            yield from [(1, f"f{other}", f"{before}?id{other}"), (f"f{other}", 1, f"{after}!id{other}")]
        if own == nodes - 1:
            yield from ((1, 1, f"{before}?id{other}") for other in range(own))
            yield from [(1, "won", f"{before}?id{own}"), ("won", 2, f"{after}!result"), (2, "end", f"{before}?result")]
        else:
            yield from [(1, "lost", f"{before}?result"), ("lost", "end", f"{after}!result")]
        if faulty and not own:
            yield "lost", "end", "tau"

    return "".join(party(f"Node{n}", node(n), "end") for n in range(nodes))


def commit(count: int, *, faulty: bool = False) -> str:
    """Two-phase commit, with answers read in any order. A faulty last member may leave after it votes no."""

    def coordinator() -> Iterator[Step]:
        for n in range(count):
            yield n, n + 1 if n + 1 < count else "commit0", f"Member{n}!prepare"
            for plan in ("commit", "abort"):
                yield f"{plan}{count + n}", f"{plan}{count + n + 1}" if n + 1 < count else "w0", f"Member{n}!{plan}"
                for m in range(count):
                    yield f"{plan}{n}", f"{plan}{n + 1}", f"Member{m}?yes"
                    yield f"{plan}{n}", f"abort{n + 1}", f"Member{m}?no"
            yield from ((f"w{n}", f"w{n + 1}", f"Member{m}?done") for m in range(count))

    def member(number: int) -> Iterator[Step]:
        yield from [(0, 1, "Coordinator?prepare"), (1, "ready", "Coordinator!yes"), (1, "unable", "Coordinator!no")]
        yield from [("ready", 2, "Coordinator?commit"), ("ready", 2, "Coordinator?abort")]
        yield from [("unable", 2, "Coordinator?abort"), (2, 3, "Coordinator!done")]
        if faulty and number == count - 1:
            yield "unable", 3, "tau"

    members = "".join(party(f"Member{n}", member(n), 3) for n in range(count))
    return party("Coordinator", coordinator(), f"w{count}") + members


def approvals(count: int) -> str:
    """A chain of banks, each of which approves an amount below its limit or passes it on unchanged."""
    text = "".join(f"message request{n}(amount: int)\n" for n in range(count + 1))
    for n in range(count + 1):
        steps: list[Step] = (
            [(0, 1, f"Bank{n - 1}?request{n}")] if n else [(0, 2, "Bank1!request1 [request1.amount > 0]")]
        )
        if 0 < n < count:
            passed = f"request{n}.amount >= {100 * n} and request{n + 1}.amount == request{n}.amount"
            steps += [(1, 2, f"Bank{n + 1}!request{n + 1} [{passed}]")]
        if n:
            limit = f" [request{n}.amount < {100 * n}]" * (n < count)
            steps += [(1, 0, f"Bank{n - 1}!answer{limit}")]
        if n < count:
            steps += [(2, 3 if n else 0, f"Bank{n + 1}?answer")] + [(3, 0, f"Bank{n - 1}!answer")] * bool(n)
        text += party(f"Bank{n}", steps)
    return text


def pairs(*, messages: int, length: int, machines: int) -> str:
    """KMC's scalable family: each machine sends its partner `length` messages of its choice, then reads as many."""
    blocks = []
    for machine in range(machines):
        signs = "!" * length + "?" * length
        steps = [f"q{n} {machine ^ 1} {sign} m{m} q{n + 1}" for n, sign in enumerate(signs) for m in range(messages)]
        blocks += [".outputs", ".state graph", *steps, ".marking q0", ".end"]
    return "\n".join(blocks)


def dispatch(workers: int) -> str:
    """A Scribble protocol in which a server hands each job to a worker of its choice, who answers the client."""
    roles = ", ".join(f"role {name}" for name in ("Client", "Server", *(f"W{n}" for n in range(workers))))
    branches = " or ".join(f"{{\n job() from Server to W{n};\n done() from W{n} to Client;\n}}" for n in range(workers))
    loop = f"rec X {{\nask() from Client to Server;\nchoice at Server {branches}\ncontinue X;\n}}"
    return f"global protocol Dispatch({roles}) {{\n{loop}\n}}\n"
