"""Short ways to write BPEL in tests, and the traces of a party."""

from itertools import count

import verify
from verify.notations.bpel.semantics.party import party_of

EXECUTABLE = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"
OLD = "http://schemas.xmlsoap.org/ws/2003/03/business-process/"


def process(body, name="P", namespace=EXECUTABLE, attributes=""):
    opening = f'<process name="{name}" xmlns="{namespace}" xmlns:bpel="{namespace}" xmlns:my="urn:my" {attributes}>'
    return verify.parse(f"{opening}\n{body}\n</process>", "bpel", path=name)


def tag(name, /, *inside, **attributes):
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{written}>{''.join(inside)}</{name}>"


def seq(*inside, **attributes):
    return tag("sequence", *inside, **attributes)


def send(operation, *inside, link="p", **attributes):
    return tag("invoke", *inside, partnerLink=link, operation=operation, **attributes)


def get(operation, *inside, link="p", element="receive", **attributes):
    return tag(element, *inside, partnerLink=link, operation=operation, **attributes)


def reply(operation, link="p", **attributes):
    return tag("reply", partnerLink=link, operation=operation, **attributes)


def let(target, value, **attributes):
    return tag("assign", tag("copy", tag("from", value), tag("to", f"${target}")), **attributes)


def condition(text, element="condition"):
    return tag(element, text.replace("<", "&lt;"))


def when(test, then, otherwise=""):
    return tag("if", condition(test), then, otherwise and tag("else", otherwise))


def loop(test, *body):
    return tag("while", condition(test), seq(*body))


def traces(party, longest=12):
    """The sequences of messages after which the instance is over, whatever the guards say."""
    found, seen = set(), {(party.initial, ())}
    todo = list(seen)
    while todo:
        state, trace = todo.pop()
        if state in party.final or state in party.crashed:
            found.add(trace)
        for step in party.leaving[state]:
            after = step.target, trace + ((step.action.message,) if step.action else ())
            if after not in seen and len(after[1]) <= longest:
                seen.add(after)
                todo.append(after)
    return found


def runs(body, *, bound=4, longest=12, **options):
    return {" ".join(trace) for trace in traces(party_of(process(body, **options).content, bound=bound), longest)}


def random_body(random, depth=3):
    """Every construct at once, which is more than the plain interpreter runs. Links lead from left to right."""
    numbers = count()

    def maybe(make):
        return make() if random.random() < 0.35 else ""

    def test():
        return random.choice(["$x = 1", "$x = $y", "$v.n > 1", "my:fine($v)"])

    def correlated():
        return maybe(
            lambda: tag("correlations", tag("correlation", set="c", initiate=random.choice(["yes", "no", "join"])))
        )

    def scope(depth, ends=""):
        alarm = tag("onAlarm", "<for>1</for>", activity(0))
        event = get(f"m{next(numbers)}", activity(0), element="onEvent")
        return tag(
            "scope",
            maybe(lambda: '<variables><variable name="y"/></variables>'),
            maybe(lambda: tag("faultHandlers", tag("catchAll", random.choice([activity(0), "<compensate/>"])))),
            maybe(lambda: tag("compensationHandler", activity(1))),
            maybe(lambda: maybe(lambda: tag("terminationHandler", activity(0)))),
            maybe(lambda: maybe(lambda: tag("eventHandlers", random.choice([alarm, event])))),
            activity(depth - 1, ends),
        )

    def activity(depth, ends=""):
        """`ends` are the ends of links, which go to this activity or to one within it."""
        basic = ["send", "send", "ask", "get", "set", "set", "copy", "throw"]
        kind = random.choice(basic + ["sequence", "flow", "flow", "scope", "if", "pick", "while", "forEach"] * depth)
        name = f"m{next(numbers)}"
        match kind:
            case "send":
                return send(name, ends, correlated())
            case "ask":
                return send(name, ends, outputVariable=random.choice("vx"))
            case "get":
                return get(name, ends, correlated(), variable="v")
            case "set" | "copy":
                source = random.choice("01") if kind == "set" else random.choice(["$x", "$y", "$v.n"])
                return tag("assign", ends, tag("copy", tag("from", source), tag("to", f"${random.choice('xy')}")))
            case "throw":
                return tag("throw", ends, faultName="f")
            case "sequence":
                return seq(*random.sample([activity(depth - 1, ends), activity(depth - 1)], 2))
            case "if":
                return when(test(), activity(depth - 1, ends), activity(depth - 1))
            case "pick":
                message = get(name, activity(depth - 1, ends), element="onMessage")
                return tag("pick", message, tag("onAlarm", "<for>1</for>", activity(0)))
            case "scope":
                return scope(depth, ends)
            case "while":
                return tag("while", ends, condition(test()), activity(depth - 1))
            case "forEach":
                bounds = tag("startCounterValue", "1"), tag("finalCounterValue", random.choice(["2", "2", "$v.n"]))
                enough = maybe(lambda: tag("completionCondition", tag("branches", random.choice(["1", "$v.n"]))))
                return tag("forEach", ends, *bounds, enough, scope(1), parallel=random.choice(["yes", "no"]))
        link = maybe(lambda: name) or maybe(lambda: name)
        source = link and tag("source", maybe(lambda: condition(test(), "transitionCondition")), linkName=link)
        branches = activity(depth - 1, source), activity(depth - 1, link and tag("target", linkName=link))
        suppress = random.choice(["yes", "yes", "no"])
        return tag("flow", ends, link and tag("links", tag("link", name=link)), *branches, suppressJoinFailure=suppress)

    body = seq(let("x", "0"), let("y", "1"), activity(depth), when("$x = 1", send("one")))
    return tag("correlationSets", '<correlationSet name="c"/>') + body
