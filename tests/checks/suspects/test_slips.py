"""Slips that people make by hand get the repair that undoes them."""

import re
import shutil

import pytest

import verify

MACHINE = """Spec = coin.(tea.'cup.Spec + cancel.'refund.Spec);
Panel = coin.(tea.'brew.done.Panel + cancel.'refund.Panel);
Boiler = brew.'cup.'done.Boiler;
Machine = (Panel | Boiler) \\ {brew, done};
"""
SHOP = """party Client
initial start
final done
start -> ordered : Shop!order
ordered -> done : Shop?invoice

party Shop
initial idle
final over
idle -> billing : Client?order
billing -> over : Client!invoice
"""


def repairs(result):
    return [(one.at.line, one.reason.removesuffix(" makes it hold.")) for one in result.suspects if one.is_repair]


@pytest.mark.parametrize(
    ("right", "wrong", "repair"),
    [
        ("{brew, done}", "{brew}", (4, "Adding done to the restricted channels")),
        ("{brew, done}", "{brew, cup, done}", (4, "Taking cup out of the restricted channels")),
        ("{brew, done};", "Own;\nset Own = {done};", (5, "Adding brew to the restricted channels")),
        ("Panel | Boiler", "Panel + Boiler", (4, "Writing | instead of +")),
        ("'cup.'done", "'done.'cup", (3, "Swapping 'done and 'cup")),
        ("'cup.'done", "'cup", (3, "Doing 'done after 'cup")),
    ],
)
def test_a_slip_in_ccs(right, wrong, repair, tmp_path):
    (file := tmp_path / "m.ccs").write_text(MACHINE.replace(right, wrong))
    assert repairs(verify.bisim(f"{file}:Spec", f"{file}:Machine"))[0] == repair


def test_no_repair_changes_a_definition_that_the_reference_uses(tmp_path):
    (file := tmp_path / "m.ccs").write_text("Spec = Cell;\nCell = a.b.Cell;\nImpl = Cell | Other;\nOther = b.0;\n")
    assert repairs(verify.bisim(f"{file}:Spec", f"{file}:Impl")) == [(4, "Dropping the step b")]


@pytest.mark.parametrize(
    ("right", "wrong", "repair"),
    [
        ("billing -> over", "biling -> over", (11, "Starting from billing instead of biling")),
        ("initial idle", "initial billing", (8, "Starting in idle instead of billing")),
    ],
)
def test_a_slip_in_an_automaton(right, wrong, repair):
    assert repair in repairs(verify.terminates(verify.parse(SHOP.replace(right, wrong), "fsa")))


@pytest.mark.parametrize(
    ("name", "slips", "repair"),
    [
        ("hotel", {"trip:full": "trip:failed"}, (17, "The fault trip:full instead of trip:failed")),
        ("agency", {"trip:full": "trip:ful"}, (15, "The fault trip:full instead of trip:ful")),
        ("hotel", {"<else>": "<!--", "</else>": "-->"}, (13, "Adding an else with a reply of reserve on guest")),
    ],
)
def test_a_slip_in_bpel(name, slips, repair, specs, tmp_path):
    shutil.copytree(specs / "bpel", tmp_path, dirs_exist_ok=True)
    file = tmp_path / f"{name}.bpel"
    for right, wrong in slips.items():
        file.write_text(file.read_text().replace(right, wrong))
    assert repair in repairs(verify.terminates(tmp_path / "agency.bpel", tmp_path / "hotel.bpel"))


@pytest.mark.parametrize(
    ("last", "doing"),
    [
        ("<empty/>", "A reply of reserve on guest instead of this empty"),
        ("<wait><for>'PT1S'</for></wait>", "Adding a reply of reserve on guest after this wait"),
    ],
)
def test_the_only_reply_is_missing(last, doing, specs, tmp_path):
    shutil.copytree(specs / "bpel", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "hotel.bpel"
    file.write_text(re.sub(r"(?s)<if .*</if>", last, file.read_text()))
    assert repairs(verify.terminates(file))[0] == (13, doing)


def test_the_join_of_an_inclusive_split_is_made_inclusive():
    kinds = {"s": "startEvent", "o": "inclusiveGateway", "a": "task", "b": "task", "x": "exclusiveGateway"}
    nodes = [f'<{kind} id="{node}"/>' for node, kind in (kinds | {"t": "task", "e": "endEvent"}).items()]
    arcs = ["so", "oa", "ob", "ax", "bx", "xt", "te"]
    flows = [f'<sequenceFlow id="{a}{b}" sourceRef="{a}" targetRef="{b}"/>' for a, b in arcs]
    start = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="P">'
    text = "\n".join([start, *nodes, *flows, "</process></definitions>"])
    assert repairs(verify.sound(verify.parse(text, "bpmn")))[0] == (6, "Making the gateway x inclusive")
