"""Regular expressions mean the same on every Python that the package supports."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_group_has_a_possessive_quantifier():
    """Python before 3.11.5, such as Debian 12's, matches those wrongly. An atomic group around the repetition works."""
    sources = [*ROOT.glob("grammars/*.lark"), *ROOT.glob("verify/**/*.py")]
    lines = [(path.name, line) for path in sources for line in path.read_text("utf-8").splitlines()]
    assert [(name, line) for name, line in lines if re.search(r"(?<!\\)\)[*+?]\+(?!\])", line)] == []
