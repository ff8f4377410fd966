"""Tries the examples, the guide and the workbench of an installed package: `VENV/bin/python tools/installed.py`.

It works in an empty folder, with the examples that the package ships, so it finds files that were left out of it.
"""

import json
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

VERIFY = str(Path(sys.executable).with_name("verify"))
PACKAGE = Path(str(files("verify")))


def main() -> None:
    assert PACKAGE.is_relative_to(sys.prefix), f"{PACKAGE} is not installed in this environment"
    assert (PACKAGE / "py.typed").exists()
    for source in PACKAGE.rglob("*.py"):
        if source.read_bytes().startswith(b"# cython:"):
            assert source.with_suffix(EXTENSION_SUFFIXES[0]).exists(), f"{source} is not compiled"
    with TemporaryDirectory() as folder:
        subprocess.run([VERIFY, "check", str(PACKAGE / "specs")], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        _try_the_workbench(folder)
    print(f"The examples, the workbench and the guide's {_follow_the_guide()} commands run.")


def _follow_the_guide() -> int:
    # Importing it as a part of `tools` would put the checkout, and so its `verify`, on the path.
    transcripts = runpy.run_path(str(Path(__file__).resolve().with_name("transcripts.py")))
    count = 0
    for page in transcripts["GUIDE"]:
        with TemporaryDirectory() as folder, chdir(folder):
            shutil.copytree(PACKAGE / "specs", "specs")
            count += transcripts["follow"](page, _verify)
    return count


def _verify(arguments: str) -> tuple[int, str, str]:
    ended = subprocess.run([VERIFY, *shlex.split(arguments)], capture_output=True, encoding="utf-8", check=False)
    return ended.returncode, ended.stdout, ended.stderr


def _try_the_workbench(folder: str) -> None:
    with subprocess.Popen(
        [VERIFY, "serve", "--no-browser", "--port", "0"], cwd=folder, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr
            address = server.stderr.readline().split()[-1]
            for name in re.findall(r'(?:src|href)="([^":#]+)"', _fetched(address)):
                assert _fetched(address + name)
            assert json.loads(_fetched(f"{address}api/setup"))["examples"]
            values = {"reference": ["examples/b2b/purchase.ebbp"], "others": ["examples/b2b/seller-no-requote.bpel"]}
            task = json.dumps({"task": "check", "command": "bisim", "values": values})
            answer = json.loads(_fetched(f"{address}api/task", task.encode()).splitlines()[-1])
            assert answer["verdict"] == "fails" and "<svg" in answer["html"], answer
        finally:
            server.send_signal(signal.SIGTERM)


def _fetched(address: str, body: bytes | None = None) -> str:
    with build_opener(ProxyHandler({})).open(address, body, timeout=120) as response:
        return str(response.read(), "utf-8")


if __name__ == "__main__":
    main()
