"""Seeded random BPEL: lone processes, pairs that talk to each other, and two versions of one process.

They are executable processes with declared variables, so the standard faults apply. The messages `a`, `b` and `c` go
to the environment, for formulas to speak of.
"""

import re
from collections.abc import Callable, Sequence
from itertools import count
from random import Random
from typing import TypeVar
from xml.sax.saxutils import escape

T = TypeVar("T")
SIGNALS = ("a", "b", "c")

_HEAD = """<process name="{name}" targetNamespace="urn:t" xmlns:t="urn:t" xmlns:ext="urn:ext"
  xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable"
  xmlns:bpel="http://docs.oasis-open.org/wsbpel/2.0/process/executable" suppressJoinFailure="{suppress}">
<variables>
<variable name="i" type="xsd:int"/><variable name="j" type="xsd:int"/><variable name="x" type="xsd:double"/>
<variable name="flag" type="xsd:boolean"/><variable name="word" type="xsd:string"/>
<variable name="in" messageType="t:m"/><variable name="got" messageType="t:m"/><variable name="out" messageType="t:m"/>
</variables>
"""


def tag(name: str, /, *inside: str, **attributes: str) -> str:
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{written}>\n{''.join(inside)}</{name}>\n" if any(inside) else f"<{name}{written}/>\n"


def text(name: str, expression: str) -> str:
    return f"<{name}>{escape(expression)}</{name}>"


def assign(**values: str) -> str:
    """`out_n` stands for `$out.n`."""
    copies = (text("from", value) + text("to", "$" + name.replace("_", ".")) for name, value in values.items())
    return f"<assign>{''.join(f'<copy>{copy}</copy>' for copy in copies)}</assign>\n"


def sequence(*activities: str) -> str:
    return tag("sequence", *activities) if len(activities) > 1 else activities[0] if activities else tag("empty")


def branching(condition: str, then: str, otherwise: str = "") -> str:
    return tag("if", text("condition", condition), then, otherwise and tag("else", otherwise))


def catching(body: str, handler: str, fault: str = "") -> str:
    catch = tag("catch", handler, faultName=fault) if fault else tag("catchAll", handler)
    return tag("scope", tag("faultHandlers", catch), body)


class Author:
    """Writes the parts of one process. `has_input` says whether `$in` holds a message from the environment."""

    def __init__(self, random: Random, *, has_input: bool, link: str = "log") -> None:
        self.random, self.has_input, self.link, self.names = random, has_input, link, count(1)

    def one_of(self, *options: tuple[float, Callable[[], T]]) -> T:
        return self.random.choices([make for _, make in options], [weight for weight, _ in options])[0]()

    def constant(self) -> str:
        return str(self.random.randint(0, 3))

    def number(self) -> str:
        pick = self.random.choice
        return self.one_of(
            (3, self.constant),
            (3, lambda: pick(("$i", "$j"))),
            (2, lambda: f"{pick(('$i', '$j'))} {pick('+-')} {pick('12')}"),
            (0.5, lambda: pick(("$i + $j", "$i * 2", "$j mod 2", "string-length($word)"))),
        )

    def datum(self) -> str:
        """A number that may come from the environment."""
        return self.random.choice(("$in.n", "$in.n", "$in.n + 1")) if self.has_input else self.number()

    def relation(self) -> str:
        return self.random.choice(("<", "<=", "=", "!=", ">", ">="))

    def comparison(self) -> str:
        pick, inside = self.random.choice, self.has_input
        return self.one_of(
            (4, lambda: f"{self.number()} {self.relation()} {self.constant()}"),
            (1, lambda: pick(("$flag", "not($flag)", "$word = 'yes'", "$word != 'no'"))),
            (1.5, lambda: f"$x {self.relation()} {self.constant()}"),
            (4 * inside, lambda: f"$in.n {self.relation()} {pick((self.constant(), self.constant(), '$i'))}"),
            (0.7 * inside, lambda: pick(("$in.s = 'yes'", "$in.s != 'yes'"))),
            (1.5 * inside, lambda: f"$in.p/item {pick(('<', '>', '=', '!='))} {pick('12')}"),
            (0.7 * inside, lambda: pick(("$in.p/item", "count($in.p/item) > 1", "not($in.p/item)"))),
            (0.2 * inside, lambda: pick(("$in.n mod 2 = 0", "$in.n * $in.n > 2", "contains($in.s, 'y')"))),
            (0.4, lambda: "ext:ready()"),
        )

    def condition(self) -> str:
        return self.one_of(
            (6, self.comparison),
            (1, lambda: f"{self.comparison()} {self.random.choice(('and', 'or'))} {self.comparison()}"),
            (0.5, lambda: f"not({self.comparison()})"),
        )

    def signal(self) -> str:
        return tag("invoke", partnerLink=self.link, operation=self.random.choice(SIGNALS))

    def copy(self) -> str:
        pick = self.random.choice
        return self.one_of(
            (4, lambda: assign(**{pick("ij"): self.number()})),
            (2, lambda: assign(x=pick((self.datum(), self.datum(), "$x + 0.5")))),
            (1.5, lambda: assign(flag=self.comparison() + " and true()")),
            (0.7, lambda: assign(word=pick(("'yes'", "'no'", "concat('y', 'es')")))),
        )

    def fault(self) -> str:
        return self.random.choice(("t:f", "t:f", "t:g"))

    def activity(self, depth: int) -> str:
        deep, below = depth > 0, depth - 1
        return self.one_of(
            (4, self.signal),
            (3, self.copy),
            (0.5, lambda: branching(self.condition(), tag("throw", faultName=self.fault()))),
            (0.1, lambda: branching(self.condition(), tag("exit"))),
            (0.3, self.lookup),
            (3 * deep, lambda: sequence(self.activity(below), self.activity(below))),
            (5 * deep, lambda: branching(self.condition(), *self.some(below))),
            (2.5 * deep, lambda: self.loop(below)),
            (1 * deep, lambda: self.for_each(below)),
            (1.5 * deep, lambda: self.flow(below)),
            (2.5 * deep, lambda: self.scope(below)),
            (0.6 * deep, lambda: self.saga(below)),
            (0.7 * deep, lambda: self.pick(below)),
        )

    def some(self, depth: int) -> list[str]:
        return [self.activity(depth) for _ in range(self.random.randint(1, 2))]

    def lookup(self) -> str:
        ask = tag("invoke", partnerLink=f"{self.link}Desk", operation=f"{self.link}Ask", outputVariable="got")
        return sequence(ask, branching(f"$got.n {self.relation()} {self.constant()}", self.signal()))

    def loop(self, depth: int) -> str:
        """Most count towards their bound, with a counter of their own."""
        name, pick = f"k{next(self.names)}", self.random.choice
        relation, step, bound = self.one_of(
            (8, lambda: ("<", "+ 1", self.constant())),
            (1 * self.has_input, lambda: ("<", "+ 1", "$in.n")),
            (1, lambda: ("!=", pick(("+ 1", "+ 1", "+ 1", "+ 2")), self.constant())),
            (0.7, lambda: ("<", "* 1", self.constant())),
        )
        body = sequence(self.activity(depth), assign(**{name: f"${name} {step}"}))
        test = f"${name} {relation} {bound}"
        loop = self.one_of(
            (6, lambda: tag("while", text("condition", test), body)),
            (2, lambda: tag("repeatUntil", body, text("condition", f"not({test})"))),
            (1, lambda: tag("while", text("condition", self.comparison()), sequence(self.signal(), self.copy()))),
        )
        declared = tag("variables", tag("variable", name=name, type="xsd:int"))
        return tag("scope", declared, sequence(assign(**{name: "0"}), loop))

    def for_each(self, depth: int) -> str:
        name, pick = f"n{next(self.names)}", self.random.choice
        is_parallel = self.random.random() < 0.3
        bounds = text("startCounterValue", "1") + text("finalCounterValue", pick(("2", "2", "1", "$i")))
        branches = tag("branches", pick("112"), successfulBranchesOnly=pick(("yes", "no")))
        enough = tag("completionCondition", branches) * (self.random.random() < 0.3)
        inner = self.activity(0 if is_parallel else depth)
        body = pick((tag("scope", inner), tag("scope", branching(f"${name} = 1", inner)), self.scope(0)))
        return tag("forEach", bounds, enough, body, counterName=name, parallel="yes" if is_parallel else "no")

    def flow(self, depth: int) -> str:
        first, second = self.activity(depth), self.activity(0)
        if self.random.random() < 0.4:
            return tag("flow", first, second)
        link = f"l{next(self.names)}"
        test = text("transitionCondition", self.condition()) * (self.random.random() < 0.6)
        source = tag("sequence", tag("sources", tag("source", test, linkName=link)), first)
        join = text("joinCondition", f"not(${link})") * (self.random.random() < 0.2)
        target = tag("sequence", tag("targets", join, tag("target", linkName=link)), second)
        source = self.one_of(
            (3, lambda: source),
            (1, lambda: branching(self.condition(), source)),
            (1, lambda: catching(source, self.signal())),
        )
        return tag("flow", tag("links", tag("link", name=link)), source, target)

    def scope(self, depth: int) -> str:
        pick, fault = self.random.choice, self.fault()
        throw = branching(self.condition(), tag("throw", faultName=fault))
        handler = sequence(self.activity(0), *[tag("rethrow")] * (self.random.random() < 0.1))
        guarded = tag("scope", tag("terminationHandler", self.signal()), self.activity(0))
        return self.one_of(
            (5, lambda: catching(sequence(self.activity(depth), throw, self.signal()), handler, pick((fault, "")))),
            (1, lambda: catching(tag("flow", guarded, throw), handler)),
            (1, lambda: self.with_data(fault)),
            (0.7, lambda: self.with_events(depth)),
        )

    def with_data(self, fault: str) -> str:
        test = branching(f"$why.n {self.relation()} {self.constant()}", self.signal(), self.signal())
        catch = tag("catch", test, faultName=fault, faultVariable="why", faultMessageType="t:m")
        throw = tag("throw", faultName=fault, faultVariable="out")
        return tag("scope", tag("faultHandlers", catch), sequence(assign(out_n=self.datum()), throw))

    def with_events(self, depth: int) -> str:
        alarm = tag("onAlarm", text("for", "'PT1M'"), tag("scope", self.activity(0)))
        return tag("scope", tag("eventHandlers", alarm), self.activity(depth))

    def saga(self, depth: int) -> str:
        steps = [tag("scope", tag("compensationHandler", self.activity(0)), one) for one in self.some(0)]
        throw = branching(self.condition(), tag("throw", faultName="t:f"))
        return catching(sequence(*steps, throw), tag("compensate"))

    def pick(self, depth: int) -> str:
        operation = f"{self.link}Note{next(self.names)}"
        message = tag("onMessage", self.activity(depth), partnerLink=f"{self.link}Desk", operation=operation)
        return tag("pick", message, tag("onAlarm", text("for", "'PT1M'"), self.activity(0)))

    def process(self, name: str, start: str, body: Sequence[str]) -> str:
        """Now and then a variable is left without a value."""
        values = {"i": self.constant(), "j": self.constant(), "x": "0", "flag": "false()", "word": "'no'"}
        values = {variable: value for variable, value in values.items() if self.random.random() < 0.98}
        head = _HEAD.format(name=name, suppress=self.random.choice(("yes", "yes", "no")))
        return head + sequence(*filter(None, [start, assign(**values), *body])) + "</process>\n"


def lone(random: Random) -> list[str]:
    author = Author(random, has_input=True)
    start = tag("receive", partnerLink="user", operation="start", variable="in", createInstance="yes")
    body = [author.activity(2) for _ in range(random.randint(1, 2))]
    if random.random() < 0.3:
        reply = tag("reply", partnerLink="user", operation="start")
        body.insert(
            random.randint(0, len(body)), branching(author.condition(), reply) if random.random() < 0.3 else reply
        )
    return [author.process("Alone", start, body)]


def versions(random: Random) -> list[str]:
    """The second differs in one constant, relation or message, or only in the name of a variable."""
    (first,) = lone(random)
    head, body = first.split("</variables>\n", 1)
    changes: list[tuple[str, Sequence[str]]] = [
        (r"(?<= )[0-3](?=<)", "0123"),
        (r"&lt;=?|&gt;=?", ("&lt;", "&gt;=")),
        (r'(?<=operation=")[abc](?=")', SIGNALS),
    ]
    pattern, options = random.choices(changes, (1, 1, 2))[0]
    if (spots := list(re.finditer(pattern, body))) and random.random() < 0.9:
        spot = random.choice(spots)
        options = [option for option in options if option != spot[0]]
        return [first, f"{head}</variables>\n{body[: spot.start()]}{random.choice(options)}{body[spot.end() :]}"]
    return [first, re.sub(r"\$j\b", "$other", first).replace('name="j"', 'name="other"')]


class _Conversation:
    """Writes both sides of an exchange at once, so that they fit but for the slips that are put in."""

    def __init__(self, random: Random) -> None:
        self.random, self.names = random, count(1)
        self.authors = Author(random, has_input=random.random() < 0.7), Author(random, has_input=False, link="audit")

    def slips(self) -> bool:
        return self.random.random() < 0.35

    def exchange(self, depth: int) -> list[str]:
        """The client's side, and the server's."""
        speaker, deep = int(self.random.random() < 0.35), depth > 0
        sides = self.authors[0].one_of(
            (2, lambda: self.message(speaker)),
            (2, lambda: self.request(speaker)),
            (2, lambda: [self.authors[speaker].activity(1), tag("empty")]),
            (4 * deep, lambda: self.tested(speaker, depth - 1)),
            (1.5 * deep, lambda: self.items(speaker, depth - 1)),
            (2 * deep, lambda: self.chosen(speaker, depth - 1)),
            (2 * deep, lambda: self.repeated(speaker, depth - 1)),
        )
        return sides[::-1] if speaker else sides

    def within(self, speaker: int, depth: int) -> list[str]:
        return self.exchange(depth)[:: -1 if speaker else 1]

    def message(self, speaker: int, value: str = "") -> list[str]:
        operation, value = f"m{next(self.names)}", value or self.authors[speaker].datum()
        send = tag("invoke", partnerLink="peer", operation=operation, inputVariable="out")
        return [
            sequence(assign(out_n=value), send),
            tag("receive", partnerLink="peer", operation=operation, variable="got"),
        ]

    def request(self, speaker: int) -> list[str]:
        operation, (asker, other) = f"q{next(self.names)}", (self.authors[speaker], self.authors[1 - speaker])
        ask = tag("invoke", partnerLink="peer", operation=operation, inputVariable="out", outputVariable="got")
        answer = sequence(
            assign(out_n="$got.n + 1"), tag("reply", partnerLink="peer", operation=operation, variable="out")
        )
        ask = sequence(assign(out_n=asker.datum()), ask, branching(f"$got.n > {asker.constant()}", asker.signal()))
        if self.random.random() < 0.6:
            refusal = tag("reply", partnerLink="peer", operation=operation, faultName="t:no")
            answer = branching(f"$got.n {other.relation()} {other.constant()}", answer, "" if self.slips() else refusal)
            ask = ask if self.slips() else catching(ask, asker.signal(), "t:no")
        return [ask, sequence(tag("receive", partnerLink="peer", operation=operation, variable="got"), answer)]

    def tested(self, speaker: int, depth: int) -> list[str]:
        """Both sides test the value that was sent."""
        author = self.authors[speaker]
        value, test = author.datum(), f"{author.relation()} {author.constant()}"
        theirs = f"{author.relation()} {author.constant()}" if self.slips() else test
        (send, receive), (own, other) = self.message(speaker, value), self.within(speaker, depth)
        return [
            sequence(send, branching(f"{value} {test}", own)),
            sequence(receive, branching(f"$got.n {theirs}", other)),
        ]

    def items(self, speaker: int, depth: int) -> list[str]:
        """The receiver tests a node set, which the sender has written as a literal."""
        values, bound = [self.random.randint(0, 3) for _ in range(self.random.randint(0, 2))], self.random.randint(0, 2)
        literal = f'<literal><p xmlns="">{"".join(f"<item>{value}</item>" for value in values)}</p></literal>'
        test, holds = self.random.choice(
            [
                (f"$got.p/item > {bound}", any(value > bound for value in values)),
                (f"$got.p/item != {bound}", any(value != bound for value in values)),
                (f"count($got.p/item) = {bound}", len(values) == bound),
                ("$got.p/item", bool(values)),
            ]
        )
        (send, receive), (own, other) = self.message(speaker), self.within(speaker, depth)
        fill = f"<assign><copy><from>{literal}</from><to>$out.p</to></copy></assign>\n"
        return [sequence(fill, send, *[own] * (holds != self.slips())), sequence(receive, branching(test, other))]

    def chosen(self, speaker: int, depth: int) -> list[str]:
        yes, no = f"m{next(self.names)}", f"m{next(self.names)}"
        own, other = self.within(speaker, depth)
        first, second = (tag("invoke", partnerLink="peer", operation=name) for name in (yes, no))
        branches = [
            tag("onMessage", body, partnerLink="peer", operation=name)
            for name, body in ((yes, other), (no, tag("empty")))
        ]
        choice = branching(self.authors[speaker].condition(), sequence(first, own), "" if self.slips() else second)
        return [choice, tag("pick", *branches)]

    def repeated(self, speaker: int, depth: int) -> list[str]:
        """Each side counts the rounds for itself."""
        rounds, name = self.random.randint(1, 3), f"r{next(self.names)}"
        declared = tag("variables", tag("variable", name=name, type="xsd:int"))

        def loop(body: str, bound: int) -> str:
            counting = sequence(body, assign(**{name: f"${name} + 1"}))
            rounds = tag("while", text("condition", f"${name} < {bound}"), counting)
            return tag("scope", declared, sequence(assign(**{name: "0"}), rounds))

        own, other = self.within(speaker, depth)
        return [loop(own, rounds), loop(other, rounds + self.slips())]


def pair(random: Random) -> list[str]:
    conversation = _Conversation(random)
    client, server = conversation.authors
    own, other = zip(*(conversation.exchange(random.randint(1, 2)) for _ in range(random.randint(1, 2))), strict=True)
    start = tag("receive", partnerLink="user", operation="start", variable="in", createInstance="yes")
    call = tag("invoke", partnerLink="peer", operation="open")
    called = tag("receive", partnerLink="peer", operation="open", createInstance="yes")
    return [client.process("Client", start * client.has_input, [call, *own]), server.process("Server", called, other)]
