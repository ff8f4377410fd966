"""The recipes of docs/architecture.md, followed in a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import verify

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
TABLES = {"verify/notations/table.py": "NOTATIONS = (\n", "verify/api/commands.py": "_COMMANDS = (\n"}
FILES = {
    "client.steps": "!order\n?bill\n",
    "broken.steps": "order\n",
    "shop.fsa": "initial 0\nfinal 2\n0 -> 1 : ?order\n1 -> 2 : !bill\n",
    "mute.fsa": "initial 0\nfinal 1\n0 -> 1 : ?order\n",
    "coin.ccs": "Coin = toss.heads.0 + toss.tails.0;\n",
    "new.checks": """
        holds terminates client.steps shop.fsa
        fails terminates client.steps mute.fsa => message~client.steps:2
        error info broken.steps => message~broken.steps:1
        holds deterministic client.steps shop.fsa
        fails deterministic coin.ccs => witness.kind=choice suspects.0.line=1
        error deterministic coin.ccs --queues mailbox
    """,
}


def test_a_notation_and_a_check_are_added_as_the_page_says(tmp_path):
    shutil.copytree(Path(verify.__file__).parent, tmp_path / "verify")
    for name, code in re.findall(r"```py\n# (\S+)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        (path.parent / "__init__.py").touch()
        old = path.read_text("utf-8") if path.exists() else ""
        new = old.replace(TABLES[name], f"{TABLES[name]}{code},") if name in TABLES else old + code
        path.write_text(new, "utf-8")
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    line, env = [sys.executable, "-m", "verify", "check", "new.checks"], os.environ | {"PYTHONPATH": str(tmp_path)}
    result = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert result.stdout.startswith("holds: 6 checks in 1 file: 6 passed."), result.stdout + result.stderr
