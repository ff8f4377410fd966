"""betsy's conformance tests (github.com/uniba-dsg/betsy), whose definitions give the replies of a correct engine.

Each test case becomes a project: the process under test, betsy's partner service, and a client that sends the case's
messages and reports `passed` if the replies are right.
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import verify
from tools.truth.runs import Runs
from verify.model.errors import InputError
from verify.notations.bpel.interpreter.network import Network, Step
from verify.notations.bpel.interpreter.process import Process, attribute
from verify.notations.bpel.interpreter.routes import Routes
from verify.notations.bpel.interpreter.world import Outside
from verify.notations.bpel.project.imports import definitions_of
from verify.text import xml
from verify.text.files import read_source

FILES = "pebl-builder/src/main/resources/files/bpel"
DEFINITIONS = "pebl-builder/src/main/java/configuration/bpel"
GROUPS = {"BasicActivity": "basic", "Scope": "scopes", "StructuredActivity": "structured", "Pattern": "cfpatterns"}
MOST_STATES = 4000

_CODES = {"BPELProcessBuilder.UNDECLARED_FAULT": "-5", "BPELProcessBuilder.DECLARED_FAULT": "-6"}
_CALL = re.compile(r"(send(?:Async|SyncString|Sync)|buildSyncOperationOutputAsLeast)\(((?:[^()]|\([^()]*\))*)\)")
_WSDL = "http://dsg.wiai.uniba.de/betsy/activities/wsdl"
_HEAD = f"""<process name="{{name}}" targetNamespace="urn:test" xmlns:ti="{_WSDL}/testinterface"
  xmlns:tp="{_WSDL}/testpartner" xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable">
<import namespace="{_WSDL}/{{namespace}}" location="{{file}}" importType="http://schemas.xmlsoap.org/wsdl/"/>
"""
# betsy's tests disagree on which fault -5 stands for, so the partner may answer with either.
_PARTNER = (
    _HEAD.format(name="Partner", namespace="testpartner", file="TestPartner.wsdl")
    + """<partnerLinks>
  <partnerLink name="caller" partnerLinkType="tp:TestPartnerLinkType" myRole="testPartnerRole"/>
</partnerLinks>
<variables>
  <variable name="in" messageType="tp:executeProcessSyncRequest"/>
  <variable name="out" messageType="tp:executeProcessSyncResponse"/>
  <variable name="why" messageType="tp:faultMessage"/>
</variables>
<pick createInstance="yes">
  <onMessage partnerLink="caller" operation="startProcessAsync"><empty/></onMessage>
  <onMessage partnerLink="caller" operation="startProcessWithEmptyMessage"><empty/></onMessage>
  <onMessage partnerLink="caller" operation="startProcessSync" variable="in"><sequence>
    <assign>
      <copy><from>$in.inputPart</from><to>$out.outputPart</to></copy>
      <copy><from>$in.inputPart</from><to>$why.outputPart</to></copy>
    </assign>
    <if><condition>$in.inputPart = -5 and ti:either()</condition>
      <reply partnerLink="caller" operation="startProcessSync" faultName="tp:Error"/>
      <elseif><condition>$in.inputPart = -5 or $in.inputPart = -6</condition>
        <reply partnerLink="caller" operation="startProcessSync" faultName="tp:CustomFault" variable="why"/>
      </elseif>
      <else><reply partnerLink="caller" operation="startProcessSync" variable="out"/></else>
    </if>
  </sequence></onMessage>
</pick>
</process>
"""
)


class Call(NamedTuple):
    """`check` is a condition on `$reply`. `fault` is the one that is expected instead, or `exit`."""

    operation: str
    value: str
    check: str = ""
    fault: str = ""


class Case(NamedTuple):
    process: Path
    number: int
    calls: Sequence[Call]

    @property
    def fault(self) -> str:
        return self.calls[-1].fault

    def __str__(self) -> str:
        return f"{self.process.stem}#{self.number}"


class _Engine(Runs):
    """An engine has the schemas, so the faults that depend on them are real."""

    def follows(self, step: Step) -> bool:
        return True


def cases(checkout: Path) -> Iterator[Case]:
    for group, folder in GROUPS.items():
        text = re.sub(r"(?m)(^|\s)//.*", "", (checkout / DEFINITIONS / f"{group}Processes.java").read_text())
        for definition in re.split(r"static\s+final\s+Test ", text)[1:]:
            name = re.findall(r'"([^"]*)"', definition)[0]
            for number, case in enumerate(definition.split("new BPELTestCase")[1:], 1):
                calls = [_call(*found) for found in _CALL.findall(case)]
                yield Case(checkout / FILES / folder / f"{name}.bpel", number, calls)


def _call(method: str, arguments: str) -> Call:
    value, *expected = (argument.strip() for argument in arguments.split(","))
    operation = "startProcess" + (method.removeprefix("send") if method.startswith("send") else "Sync")
    call = Call(operation, _CODES.get(value, value))
    if expected and expected[-1].startswith("new"):
        return call._replace(fault=next(iter(re.findall(r'"(.*)"', expected[-1])), "exit"))
    relation = "=" if method.startswith("send") else "&gt;="
    return call._replace(check=f"$reply.outputPart {relation} {expected[0]}") if expected else call


def client(calls: Sequence[Call]) -> str:
    """betsy does not wait for a string that it does not check."""
    steps = []
    for call in calls:
        type = "ti:" + call.operation.replace("start", "execute")
        waits = call.operation.endswith("Sync") or call.check or call.fault
        reply = f'<variable name="reply" messageType="{type}Response"/>' * bool(waits)
        output = ' outputVariable="reply"' * bool(waits)
        check = f"<if><condition>not({call.check})</condition><exit/></if>" * bool(call.check)
        steps.append(
            f'<scope><variables><variable name="request" messageType="{type}Request"/>{reply}</variables><sequence>\n'
            f"  <assign><copy><from>{call.value}</from><to>$request.inputPart</to></copy></assign>\n"
            f'  <invoke partnerLink="server" operation="{call.operation}" inputVariable="request"{output}/>\n'
            f"  {check}</sequence></scope>\n"
        )
    return (
        _HEAD.format(name="Client", namespace="testinterface", file="TestInterface.wsdl")
        + '<partnerLinks><partnerLink name="server" partnerLinkType="ti:TestInterfacePartnerLinkType" '
        + f'partnerRole="testInterfaceRole"/></partnerLinks>\n<sequence>\n{"".join(steps)}'
        + '<invoke partnerLink="log" operation="passed"/>\n</sequence>\n</process>\n'
    )


def project(case: Case, folder: Path) -> list[str]:
    """Writes it, and gives the client, the process and, if that needs one, the partner.

    A process that assigns the address of another service to its partner link gets its answers from the environment.
    """
    for path in (*case.process.parent.parent.glob("*.wsdl"), *case.process.parent.glob("*.xs*")):
        shutil.copy(path, folder)
    text = case.process.read_text().replace('location="../', 'location="')
    files = {"client.bpel": client(case.calls), "process.bpel": text}
    files |= {"partner.bpel": _PARTNER} if "<invoke" in text and "bpel-assigned-testpartner" not in text else {}
    for name, content in files.items():
        (folder / name).write_text(content)
    return [str(folder / name) for name in files]


def interpreted(case: Case, paths: Sequence[str]) -> str:
    """Whether the expected outcome is `the only one`, is `one of several`, or is `impossible`."""
    documents = [xml.read(read_source(path)) for path in paths]
    processes = [Process(document, definitions_of(document)) for document in documents]
    tested, partner = processes[1], "Partner" * len(processes[2:])
    peers = {activity: [tested.name] for process in processes for activity in process.messaging}
    peers |= {activity: [partner if xml.name(activity) == "invoke" else "Client"] for activity in tested.messaging}
    peers[processes[0].messaging[-1]] = [""]
    routes = Routes(peers, {activity: attribute(activity, "operation") for activity in peers}, ())
    runs = _Engine(Network(processes, routes, Outside(most_instances=6)), MOST_STATES)
    if not case.fault:
        is_possible, is_avoidable = "passed" in runs.sent, runs.can_avoid("passed")
    else:
        expected = "missingReply" if case.fault == "exit" else case.fault
        met = [any(expected in fault for _, fault in state.crashes) for state in runs.states]
        is_possible, is_avoidable = any(met), not all(met[number] for number in runs.ends)
    if not is_possible:
        return "beyond the limit" if len(runs.states) > MOST_STATES else "impossible"
    return "one of several" if is_avoidable else "the only one"


def modelled(case: Case, paths: Sequence[str]) -> tuple[str, str]:
    """Whether the expected outcome is `possible`, `unknown` or `impossible` for the checks, and their summary."""
    try:
        result = verify.terminates(*paths) if case.fault else verify.ltl(*paths, formula="G !passed")
    except InputError as error:
        return "error", error.message
    return {"holds": "impossible", "fails": "possible"}.get(result.verdict, "unknown"), result.value.summary


def main(checkout: Path, pattern: str, *, interpreter: bool, model: bool) -> bool:
    counts: Counter[str] = Counter()
    for case in cases(checkout):
        if not re.search(pattern, str(case)):
            continue
        kind = "fault or exit" if case.fault else "reply"
        with TemporaryDirectory() as folder:
            paths = project(case, Path(folder))
            if interpreter:
                outcome = interpreted(case, paths)
                counts[f"interpreter: {kind}: {outcome}"] += 1
                if outcome != "the only one":
                    print(f"{case}: in the interpreter the outcome is {outcome}", flush=True)
            if model:
                outcome, summary = modelled(case, paths)
                counts[f"checks: {kind}: {outcome}"] += 1
                if outcome != "possible":
                    print(f"{case}: {outcome}: {summary.replace(folder + '/', '')}", flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:5} {name}")
    return not any(name.startswith("checks") and name.endswith(("impossible", "error")) for name in counts)
