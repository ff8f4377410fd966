"""Every transcript and Python example in the manual runs and gives what it shows, and the manual misses no command."""

import doctest
import re
import shutil

import pytest

from tools import reference
from tools.transcripts import GUIDE, ROOT, blocks, follow, transcripts
from verify.api.commands import COMMANDS, Topic

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
LONGEST_CELL = 160


def pages_with(language=None):
    pages = [page for page in PAGES if not language or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each link into the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`.*?`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)


@pages_with("console")
def test_transcripts(page, cli, in_a_copy_of_the_examples):
    def verify(arguments):
        result = cli(arguments)
        return result.status, result.out, result.err

    assert follow(page, verify)


@pages_with("python")
def test_python_examples(page, in_a_copy_of_the_examples):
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


@pages_with()
def test_links_lead_somewhere(page):
    broken = [(to, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))]
    assert broken == []


@pages_with()
def test_table_cells_are_short(page):
    rows = re.findall(r"^\|.*", re.sub(r"\]\([^)]*\)|[\[`]", "", prose(page)), re.MULTILINE)
    assert [cell for row in rows for cell in re.split(r"(?<!\\)\|", row) if len(cell.strip()) > LONGEST_CELL] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {to for to, _ in links(ROOT / "README.md")} == set()


def test_the_guide_shows_every_command_at_work():
    shown = {command.split()[1] for page in GUIDE for command, _ in transcripts(page) if command.startswith("verify ")}
    assert set(COMMANDS) - shown == {"serve"}, "serve alone never ends, so it has a picture and no transcript"


def test_the_page_of_commands_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run python -m tools.reference"


def test_the_help_lists_each_command_under_its_question(cli):
    sections = {section.splitlines()[0]: section for section in cli("--help").out.split("\n\n")}
    for topic in Topic:
        assert re.findall(r"^  (\w+)", sections[topic], re.MULTILINE) == [command.name for command in topic.commands]
