"""Random control flow, dense in links and handlers, and its traces by the concrete interpreter.

A program is a nest of tuples. It has one variable, `x`, and its joins are the default ones.
"""

from itertools import count

from tests.oracles.workflows import EXECUTABLE
from tools.truth.runs import Runs, sends
from verify.graphs.search import closure
from verify.model.source import Source
from verify.notations.bpel.interpreter.network import Network
from verify.notations.bpel.interpreter.process import Process
from verify.notations.bpel.interpreter.routes import by_operation
from verify.notations.bpel.interpreter.world import Outside
from verify.notations.bpel.project.wsdl import Definitions
from verify.text.xml import read


def traces(program, most_states):
    """The complete sequences of sends, or None if there are too many states."""
    process = Process(read(Source("P", f'<process xmlns="{EXECUTABLE}">{xml(program)}</process>')), Definitions())
    runs = Runs(Network([process], by_operation([process]), Outside()), most_states)
    if runs.open:
        return None
    reached = closure([(0, ())], lambda at: ((target, (*at[1], *sends(step))) for step, target in runs.edges[at[0]]))
    return {trace for state, trace in reached if not runs.edges[state]}


def random_program(random, depth=4):
    """Handlers only send and compensate. Links join the branches of one flow, from left to right."""
    names, links = (f"m{number}" for number in count()), (f"l{number}" for number in count())

    def send():
        return "send", next(names)

    def handler():
        return random.choice([send(), ("sequence", send(), ("compensate",)), ("sequence", ("compensate",), send())])

    def maybe(make):
        return make() if random.random() < 0.5 else None

    def flow(depth):
        left, right = activity(depth - 1), activity(depth - 1)
        if random.random() < 0.5:
            return "flow", (), left, right
        link = next(links)
        source = ("linked", (), ((link, random.random() < 0.7),), True, left if left[0] != "linked" else send())
        source = random.choice([source, ("if", 1, source, send()), ("scope", source, (None, send()), None, None)])
        return "flow", (link,), source, ("linked", (link,), (), random.random() < 0.7, right)

    def activity(depth):
        kinds = ["send", "send", "set", "throw"] + ["sequence", "flow", "flow", "scope", "scope", "if"] * depth
        match "exit" if random.random() < 0.02 else random.choice(kinds):
            case "send":
                return send()
            case "set":
                return "set", 1
            case "throw":
                return "throw", random.choice("fg")
            case "exit":
                return ("exit",)
            case "sequence":
                return "sequence", activity(depth - 1), activity(depth - 1)
            case "if":
                return "if", random.randrange(2), activity(depth - 1), activity(depth - 1)
            case "flow":
                return flow(depth)
        catch = maybe(lambda: (random.choice([None, "f"]), handler()))
        return "scope", activity(depth - 1), catch, maybe(handler), maybe(handler)

    return "sequence", ("set", 0), activity(depth), random.choice([send(), ("throw", "f"), ("if", 1, send(), send())])


def xml(node, standard="", attributes=""):
    def element(tag, inside="", own=""):
        return f"<{tag} {own} {attributes}>{standard}{inside}</{tag}>"

    match node:
        case ("send", name):
            return element("invoke", own=f'operation="{name}"')
        case ("set", value):
            return element("assign", f'<copy><from>{value}</from><to variable="x"/></copy>')
        case ("throw", name):
            return element("throw", own=f'faultName="{name}"')
        case ("sequence", *parts):
            return element("sequence", "".join(map(xml, parts)))
        case ("if", value, then, otherwise):
            return element("if", f"<condition>$x = {value}</condition>{xml(then)}<else>{xml(otherwise)}</else>")
        case ("flow", links, *parts):
            declared = "".join(f'<link name="{link}"/>' for link in links)
            return element("flow", f"<links>{declared}</links>" + "".join(map(xml, parts)))
        case ("linked", targets, leaving, suppress, body):
            ends = [f'<target linkName="{link}"/>' for link in targets]
            ends += [f'<source linkName="{link}" transitionCondition="{str(t).lower()}()"/>' for link, t in leaving]
            return xml(body, "".join(ends), f'suppressJoinFailure="{"yes" if suppress else "no"}"')
        case ("scope", body, catch, compensation, termination):
            inside = f"<compensationHandler>{xml(compensation)}</compensationHandler>" if compensation else ""
            inside += f"<terminationHandler>{xml(termination)}</terminationHandler>" if termination else ""
            if catch:
                tag, name = ("catch", f'faultName="{catch[0]}"') if catch[0] else ("catchAll", "")
                inside += f"<faultHandlers><{tag} {name}>{xml(catch[1])}</{tag}></faultHandlers>"
            return element("scope", inside + xml(body))
    return element(node[0])
