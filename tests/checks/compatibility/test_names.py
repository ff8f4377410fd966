import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from random import Random

import pytest

import verify
from verify.checks.compatibility import synonyms
from verify.checks.compatibility.names import Thesaurus, words
from verify.model.source import Source

DEBIAN_WORDNET = Path("/usr/share/wordnet")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("getPrice", "get price"),
        ("GET_PRICE", "get price"),
        ("getHTTPReply_v2", "get http reply v 2"),
        ("10min", "10 min"),
        ("größeÄndern", "grösse ändern"),
        ("__", "__"),
    ],
)
def test_names_are_split_into_words(name, expected):
    assert " ".join(words(name)) == expected


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("seekBook", "search_book", True),
        ("getPrice", "get_price", True),
        ("userLogin", "user_sign_in", True),
        ("seek", "hunt", False),
        ("seekBook", "search", False),
        ("seekBook", "bookSearch", False),
        ("seekBook", "searchHotel", False),
        ("step1", "step2", False),
    ],
)
def test_names_match_word_by_word(one, other, alike):
    thesaurus = Thesaurus([["seek", "search"], ["search", "hunt"], ["login", "signIn"]])
    assert bool(thesaurus.matches([one], [other])) == bool(thesaurus.matches([other], [one])) == alike


def test_matching_agrees_with_trying_every_cut_from_seed_0():
    def alike(one, other, groups):
        return (not one and not other) or any(
            (a == b or any(a in group and b in group for group in groups)) and alike(one[i:], other[j:], groups)
            for i, j in product(range(1, len(one) + 1), range(1, len(other) + 1))
            for a, b in [(one[:i], other[:j])]
        )

    found = []
    for seed in range(30):
        random = Random(seed)
        groups = [["".join(random.choices("abc", k=random.randint(1, 2))) for _ in range(2)] for _ in range(3)]
        names = sorted({"".join(random.choices("abc", k=random.randint(1, 3))) for _ in range(12)})
        spelled = ["_".join(name) for name in names]
        expected = [("_".join(a), "_".join(b)) for a in names for b in names if a != b and alike(a, b, groups)]
        assert Thesaurus(groups).matches(spelled, spelled) == expected
        found += expected
    assert 100 < len(found) < 1000


def test_a_file_of_synonyms_as_a_spreadsheet_saves_it():
    text = '# names\n"seek", "search",,\n,,,\nbuy;purchase # money\nlog in\tsign in\n'
    assert synonyms.parse(Source("n.csv", text)) == [["seek", "search"], ["buy", "purchase"], ["log in", "sign in"]]


@pytest.mark.parametrize("line", ["seek = search", "seek search", "seek,"])
def test_a_group_of_one_is_refused(line):
    with pytest.raises(verify.InputError, match=r"n.txt:2:1: error: a group needs two names"):
        synonyms.parse(Source("n.txt", f"a, b\n{line}\n"))


def test_synonyms_count_only_when_asked_for_and_are_listed(specs):
    server, patient = specs / "medical/server.sts", specs / "medical/patient.sts"
    assert not verify.compat(server, patient).holds
    result = verify.compat(server, patient, synonyms=specs / "medical/names.txt")
    assert result.holds
    assert result.synonyms == [["login", "sign_in"], ["reqDoc", "request_doctor"]]


def with_wordnet(folder, sent, received):
    """In a process of its own, since NLTK loads its data once."""
    (folder / "a.sts").write_text(f"initial 0\nfinal 1\n0 -> 1 : !{sent}\n")
    (folder / "b.sts").write_text("initial 0\nfinal 1\n" + "".join(f"0 -> 1 : ?{name}\n" for name in received))
    program = "import nltk, sys; nltk.data.path[1:] = []; from verify.cli.main import main; main()"
    command = [sys.executable, "-c", program, "compat", folder / "b.sts", folder / "a.sts", "--wordnet"]
    return subprocess.run(command, env=os.environ | {"NLTK_DATA": str(folder)}, capture_output=True, text=True)


@pytest.mark.skipif(not (DEBIAN_WORDNET / "index.sense").exists(), reason="needs Debian's wordnet-sense-index")
def test_seek_matches_search_in_wordnet(tmp_path):
    data = shutil.copytree(DEBIAN_WORDNET, tmp_path / "corpora/wordnet")
    # Debian leaves out the list of lexicographer files, which synonyms do not need.
    (data / "lexnames").write_text("".join(f"{number:02} file{number} 1\n" for number in range(45)))
    received = ["search_book", "lookForVolume", "sellBook", "soughtBook"]
    done = with_wordnet(tmp_path, "seekBook", received)
    assert done.returncode == 0, done.stderr
    assert "Synonyms: search_book = seekBook, lookForVolume = seekBook." in done.stdout


def test_missing_data_gives_the_command_that_installs_it(tmp_path):
    done = with_wordnet(tmp_path, "seek", ["search"])
    assert done.returncode == 2
    assert "-m nltk.downloader wordnet" in done.stderr


def test_so_does_a_missing_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk.corpus", None)
    with pytest.raises(verify.InputError, match=r"pip install 'verify-services\[wordnet\]'"):
        synonyms.from_wordnet([["seek"]])
