"""Models of a page or two whose plain state space is exponential in their size."""

_NAMESPACE = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"


def wide_condition(fields: int) -> str:
    """One `if` that asks whether all the fields are filled in."""
    condition = " and ".join(f'$in.f{n} != ""' for n in range(fields))
    return _service(f"<if><condition>{condition}</condition>{_invoke('o')}</if>")


def ifs_in_a_row(count: int) -> str:
    """Each tests a field of its own."""
    return _service(*(f"<if><condition>$in.f{n} &gt; 5</condition>{_invoke(f'o{n}')}</if>" for n in range(count)))


def exclusive_links(count: int) -> str:
    """A `flow` that switches on one field by transition conditions, and joins again."""
    tests = (
        f'<source linkName="a{n}"><transitionCondition>$in.kind = {n}</transitionCondition></source>'
        for n in range(count)
    )
    joined = '<targets><target linkName="a{0}"/></targets><sources><source linkName="b{0}"/></sources>'
    return _service(
        '<flow suppressJoinFailure="yes"><links>',
        *(f'<link name="a{n}"/><link name="b{n}"/>' for n in range(count)),
        "</links><empty><sources>",
        *tests,
        "</sources></empty>",
        *(_invoke(f"o{n}", inner=joined.format(n)) for n in range(count)),
        "<empty><targets>",
        *(f'<target linkName="b{n}"/>' for n in range(count)),
        "</targets></empty></flow>",
    )


def parallel_calls(branches: int, calls: int = 5) -> str:
    """A `flow` in which each branch prepares one request after another, and waits for each answer."""

    def call(branch: int, number: int) -> str:
        copy = f'<assign><copy><from>$in.x</from><to variable="q{branch}_{number}"/></copy></assign>'
        return copy + _invoke(f"o{branch}_{number}", output=f"r{branch}")

    sequences = (["<sequence>", *(call(b, n) for n in range(calls)), "</sequence>"] for b in range(branches))
    return _service("<flow>", *(line for lines in sequences for line in lines), "</flow>")


def single_calls(branches: int) -> str:
    return parallel_calls(branches, calls=1)


def event_handlers(count: int) -> str:
    """Each answers a question while one call is under way."""
    handler = (
        '<onEvent partnerLink="c" operation="e{0}" variable="x">'
        '<scope><reply partnerLink="c" operation="e{0}"/></scope></onEvent>'
    )
    handlers = map(handler.format, range(count))
    return _service("<scope><eventHandlers>", *handlers, "</eventHandlers>", _invoke("o", output="r"), "</scope>")


def wide_guard(fields: int) -> str:
    """A server accepts a form if all its fields are positive."""
    guard = " and ".join(f"F.f{n} > 0" for n in range(fields))
    client = _party("C", "2", "0 -> 1 : !F", "1 -> 2 : ?ok", "1 -> 2 : ?no")
    return _form(fields) + client + _party("S", "2", "0 -> 1 : ?F", f"1 -> 2 : !ok [{guard}]", "1 -> 2 : !no [else]")


def notices(count: int) -> str:
    """One party may send any of them, any number of times, before it leaves."""
    return "".join(
        _party(name, "1", *(f"0 -> 0 : {sign}m{n}" for n in range(count)), f"0 -> 1 : {sign}bye")
        for name, sign in ("A!", "B?")
    )


def hub(services: int) -> str:
    """It asks them all, and then collects the answers."""
    actions = [*(f"!ask{n}" for n in range(services)), *(f"?answer{n}" for n in range(services))]
    others = (_party(f"S{n}", "2", f"0 -> 1 : ?ask{n}", f"1 -> 2 : !answer{n}") for n in range(services))
    return _party("Hub", str(len(actions)), *(f"{n} -> {n + 1} : {a}" for n, a in enumerate(actions))) + "".join(others)


def auction(bids: int, *, sign: str = ">=") -> str:
    """It takes the bids, and names the highest. With `>` it is stuck when the best two are equal."""

    def wins(bid: int) -> str:
        return " and ".join(f"b{bid}.x {sign} b{other}.x" for other in range(bids) if other != bid)

    taking = (f"{n} -> {n + 1} : ?b{n}" for n in range(bids))
    naming = (f"{bids} -> end : !w{n} [{wins(n)}]" for n in range(bids))
    return "".join(f"message b{n}(x: int)\n" for n in range(bids)) + _party("Auction", "end", *taking, *naming)


def checked_twice(fields: int) -> str:
    """A server reports each field that is missing, and then repairs the same ones."""
    steps = (
        f"{at} -> {at + 1} : {step}"
        for at, (verb, n) in enumerate(((verb, n) for verb in ("report", "repair") for n in range(fields)), 1)
        for step in (f"!{verb}{n} [F.f{n} == 0]", "tau [else]")
    )
    return _form(fields) + _party("S", str(2 * fields + 1), "0 -> 1 : ?F", *steps)


def any_complaint(fields: int) -> str:
    """A server names any one of the fields that are wrong, or accepts the form."""
    complaints = (f"1 -> 2 : !wrong{n} [F.f{n} < 0]" for n in range(fields))
    return _form(fields) + _party("S", "2", "0 -> 1 : ?F", *complaints, "1 -> 2 : !ok [else]")


def total(items: int) -> str:
    """A shop takes prices that are each higher than the last, and tests their sum."""
    rising = (f"{n} -> {n + 1} : ?b{n} [b{n}.x > {f'b{n - 1}.x' if n else 0}]" for n in range(items))
    ends = (
        f"{items} -> end : !no [{' + '.join(f'b{n}.x' for n in range(items))} > 9999]",
        f"{items} -> end : !ok [else]",
    )
    return "".join(f"message b{n}(x: int)\n" for n in range(items)) + _party("Shop", "end", *rising, *ends)


def _form(fields: int) -> str:
    return f"message F({', '.join(f'f{n}: int' for n in range(fields))})\n"


def _party(name: str, final: str, *transitions: str) -> str:
    return "\n".join([f"party {name}", "initial 0", f"final {final}", *transitions, ""])


def _invoke(operation: str, *, output: str = "", inner: str = "") -> str:
    answer = f' outputVariable="{output}"' * bool(output)
    return f'<invoke partnerLink="s" operation="{operation}"{answer}>{inner}</invoke>'


def _service(*body: str) -> str:
    return "\n".join(
        [
            f'<process name="P" targetNamespace="urn:x" xmlns="{_NAMESPACE}"><sequence>',
            '<receive partnerLink="c" operation="start" variable="in" createInstance="yes"/>',
            *body,
            '<reply partnerLink="c" operation="start"/>',
            "</sequence></process>\n",
        ]
    )
