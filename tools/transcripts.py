"""The transcripts in the manual. The tests run them in one process, and `installed.py` with an installed program."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
GUIDE = [ROOT / "README.md", *sorted((ROOT / "docs" / "guide").glob("*.md"))]
_STATUS = {"holds": 0, "done": 0, "fails": 1, "error": 2, "unknown": 3}


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def transcripts(page: Path) -> Iterator[tuple[str, str]]:
    """Each command line, and what the page shows under it."""
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            yield command.replace("\\\n", " "), shown


def follow(page: Path, verify: Callable[[str], tuple[int, str, str]]) -> int:
    """Assert that each command prints what is shown, and count them. `verify` gives a status, output and errors."""
    commands = list(transcripts(page))
    for command, shown in commands:
        program, _, arguments = command.partition(" ")
        if program == "cat":
            output = Path(arguments).read_text("utf-8")
        elif program == "verify":
            status, out, err = verify(arguments)
            output = err + out
            assert status == _status_of(arguments, out), f"$ {command}\nexit status {status}\n{output}"
        else:
            raise ValueError(f"{page} runs {program}, but a transcript can run only verify and cat")
        if not re.fullmatch(pattern(shown.rstrip()), output.rstrip() + "\n"):
            raise AssertionError(f"{page.name} shows something else for\n$ {command}\n{output}")
    return len(commands)


def pattern(shown: str) -> str:
    """A line of three dots stands for any lines, and three dots at the end of a line for the rest of it."""
    lines = (r"(?:.*\n)*" if line.strip() == "..." else re.escape(line + "\n") for line in shown.splitlines())
    return "".join(lines).replace(re.escape("...\n"), r".*\n")


def _status_of(arguments: str, out: str) -> int:
    """The exit status that the printed text calls for."""
    if "--help" in arguments or "--version" in arguments:
        return 0
    if not out:
        return _STATUS["error"]
    return _STATUS[json.loads(out)["verdict"] if "--json" in arguments else out.partition(":")[0]]
