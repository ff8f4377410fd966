"""Every failing example names its real fault first, and every repair that it suggests works on the user's files."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from verify.api.calls import parsed
from verify.suite.finding import find

SPECS = Path(__file__).resolve().parents[3] / "specs"
FAILING = [check for check in find([str(SPECS)]) if check.expected == "fails" and check.words]

FAULTS = {
    "b2b/seller-resets-timer.bpel": [93, 116],
    "b2b/seller-no-requote.bpel": [76],
    "b2b/buyer-skips-contract.bpel": [86],
    "b2b/buyer-never-forwards.bpel": [78, 97],
    "bpel/agency.bpel hotel.bpel": [24, 26],  # The flight is booked before the room is certain.
    "bpel/hotel-gap.bpel": [14, 17],
    "bpmn/order.bpmn": [11],
    "bpmn/refund.bpmn": [10, 13],
    "bpmn/quote-silent.bpmn": [24],
    "bpmn/quote-silent.bpmn:Customer": [12],
    "bpmn/quote.bpmn --formula": [34],  # The branch that declines.
    "exercise/naive.ccs": [6],  # The receiver takes a repetition for news.
    "exercise/numbered.ccs": [5, 6],  # The wire may lose every message.
    "interaction/crossing.gfsa": [5, 12],
    "interaction/needs-two.gfsa": [15, 16],
    "interaction/overtaking.gfsa": [18, 20],
    "interaction/bargain.gfsa": [6, 14],
    "interaction/loan-gap.gfsa": [15, 16],
    "laws/laws.ccs:Late laws.ccs:Early": [2],
    "laws/laws.ccs:Early laws.ccs:Late": [1],
    "laws/laws.ccs:Early --formula": [2],
    "laws/laws.ccs:Late --formula": [1],
    "laws/laws.ccs:Tau3Right": [6],
    "laws/laws.ccs:Soon": [9],
    "laws/laws.ccs:Spin": [10],
    "lead-follow/sensor-no-10min.fsa": [7, 8],
    "lead-follow/sensor-15min.fsa": [9],
    "lead-follow/monitor-15min.fsa": [9],
    "lead-follow/s1-race.fsa": [6],
    "lead-follow/poller-never-stops.fsa": [4],
    "lead-follow/both-lead.fsa": [10],
    "lead-follow/departures.fsa:GreedyWaiter": [11, 12],
    "lead-follow/departures.fsa:Endless": [23],
    "lead-follow/departures.fsa:Split": [36, 37, 38, 39],
    "lead-follow/departures.fsa:Merged": [54, 55],
    "lint/quotes-slips.bpel": [8, 14, 16],
    "medical/server0.sts": [4],
    "medical/server1.sts": [4],
    "medical/server2.sts": [9],
    "medical/server.sts --notion": [7],
    "medical/server.sts patient.sts": [4],
    "protocols/rental-draft.nuscr": [13],
    "protocols/tender-draft.nuscr": [10],
    "protocols/haggle.nuscr": [7, 9],
    "protocols/garage.fsa": [5],
    "protocols/telemetry-confirmed.types": [5, 7],
    "purchase/orch.ccs": [5, 8],  # Its silent steps.
    "purchase/orch-resets-timer.ccs": [12],
    "purchase/orch-commits-early.ccs": [12],
    "refinement/orders.ccs:Careful": [5],
    "refinement/orders.ccs:Moody": [8],
    "refinement/orders.ccs:Promise orders.ccs:Biased": [11],
    "refinement/orders.ccs:Biased orders.ccs:Promise": [2],
    "refinement/orders.ccs:Retrying": [15],
    "refinement/orders.ccs:Generous": [19],
    "signal/signal.aut": [2],  # No step shows amber, from the start on.
    "store/draft/stock.bpel": [14, 15, 18],
    "store/v2/shop.bpel": [22],
    # These shops have no slip, but do not fit their customer. The lines are those of the message that is held up.
    "toyshop/shop1.gfsa": [16],
    "toyshop/requestor.gfsa shop1.gfsa --adapter": [10],
    "toyshop/shop1.bpel": [25],
    "toyshop/shop2.gfsa": [15],
    "toyshop/shop2.bpel": [25],
    "toyshop/requestor.gfsa shop3.gfsa": [3, 11],
    "toyshop/requestor.bpel shop3.bpel": [22],
    "toyshop/patient-client.gfsa": [7],
}
"""The lines at fault in each file. A key with more than a path is for the checks that have those very words.

A check can say the same itself, with `=> suspects.0.line=N`.
"""


def lines_at_fault(check, path):
    folder, command = check.folder.relative_to(SPECS), f"{' '.join(check.words)} "
    words = {key.removeprefix(f"{folder}/"): lines for key, lines in FAULTS.items() if key.startswith(f"{folder}/")}
    particular = [key for key in words if key.startswith((f"{path} ", f"{path}:")) and f"{key} " in command]
    stated = [int(one.value) for one in check.expectations if one.path == "suspects.0.line"]
    return stated or words.get(max(particular, key=len, default=path), [])


@pytest.mark.parametrize("check", FAILING, ids=lambda check: f"{Path(check.file).name}:{check.line}")
def test_an_example_names_its_fault_and_its_repairs_work(check, tmp_path):
    with chdir(check.folder):
        suspects = parsed(list(check.words)).run().suspects
    assert suspects[0].at.line in lines_at_fault(check, suspects[0].at.source.path), suspects[0].reason
    for number, suspect in enumerate(suspects):
        assert suspect.is_repair == suspect.reason.endswith("makes it hold.")
        if suspect.is_repair:
            assert suspect.at.source.path in suspect.edited
            with chdir(shutil.copytree(SPECS, tmp_path / str(number)) / check.folder.relative_to(SPECS)):
                for path, text in suspect.edited.items():
                    Path(path).write_text(text, "utf-8")
                assert parsed(list(check.words)).run().holds, suspect.reason
