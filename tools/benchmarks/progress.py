"""`progress` on the three scalable families of Lange and Yoshida (CAV 2019), beside KMC; and `realizable`.

`small` has the largest sizes that the paper's scripts ask for, and `large` ten times those. If the environment variable
KMC_TESTS names the `tests` folder of KMC's repository, `small` also has the paper's examples.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from tools import protocols
from tools.benchmarks.harness import Case, Peer, Scale

FACTORS = {"small": 1, "large": 10}
LENGTH, MACHINES, MESSAGES = 100, 98, 49
ELSEWHERE = ("fibo.txt", "negotiate.txt", "sh.txt", "travel-agency.txt", "smtp.txt", "http-fsm.txt")
"""The examples of the paper's table that are not in KMC's `benchmarks` folder."""
ROLES = {"small": 10, "large": 100, "huge": 300}


def kmc_verdict(output: str) -> str:
    return "holds" if "True" in output else "fails" if "False" in output else "no verdict"


def cases(folder: Path, scale: Scale) -> Iterator[Case]:
    if factor := FACTORS.get(scale):
        families = {
            f"bound {LENGTH * factor}": (1, LENGTH * factor, 10),
            f"{MACHINES * factor} machines": (1, 10, MACHINES * factor),
            f"{MESSAGES * factor} messages": (MESSAGES * factor, 2, 2),
        }
        for name, (messages, length, machines) in families.items():
            file = f"{name.replace(' ', '-')}.txt"
            (folder / file).write_text(protocols.pairs(messages=messages, length=length, machines=machines))
            peer = Peer("KMC", [["KMC", file, "1", str(length), "--fsm"]], kmc_verdict)
            yield Case(f"progress, {name}", ["progress", file], "holds", peer)
    if scale == "small" and (tests := os.environ.get("KMC_TESTS")):
        folder_of_kmc = Path(tests).resolve()
        for path in (*sorted(folder_of_kmc.glob("benchmarks/*.txt")), *(folder_of_kmc / name for name in ELSEWHERE)):
            yield Case(f"progress, {path.stem}", ["progress", str(path)], "holds")
    (folder / "dispatch.nuscr").write_text(protocols.dispatch(ROLES[scale]))
    for command in ("realizable", "progress"):
        yield Case(f"{command}, a dispatcher of {ROLES[scale]} workers", [command, "dispatch.nuscr"], "holds")
