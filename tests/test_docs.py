"""Every transcript and Python example in the manual runs, and gives what it shows."""

import doctest
import json
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: str(page.relative_to(ROOT))
    )


def pattern(shown):
    """A line of three dots stands for any lines, and three dots at the end of a line for the rest of it."""
    lines = (r"(?:.*\n)*" if line.strip() == "..." else re.escape(line + "\n") for line in shown.splitlines())
    return "".join(lines).replace(re.escape("...\n"), r".*\n")


def status_of(arguments, result):
    """The exit status that the printed text calls for."""
    if "--help" in arguments or "--version" in arguments:
        return 0
    if not result.out:
        return 2
    verdict = json.loads(result.out)["verdict"] if "--json" in arguments else result.out.partition(":")[0]
    return {"holds": 0, "done": 0, "fails": 1, "error": 2, "unknown": 3}[verdict]


@pytest.fixture(autouse=True)
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)


@pages_with("console")
def test_transcripts(page, cli):
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            program, _, arguments = command.replace("\\\n", " ").partition(" ")
            if program == "cat":
                output = Path(arguments).read_text("utf-8")
            else:
                assert program == "verify"
                result = cli(arguments)
                output = result.err + result.out
                assert result.status == status_of(arguments, result)
            assert re.fullmatch(pattern(shown.rstrip()), output.rstrip() + "\n"), f"$ {command}\n{output}"


@pages_with("python")
def test_python_examples(page):
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed
            names |= example.globs
        else:
            exec(compile(block, page.name, "exec"), names)
    for name, test in list(names.items()):
        if name.startswith("test_") and not test.__code__.co_argcount:
            test()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []
