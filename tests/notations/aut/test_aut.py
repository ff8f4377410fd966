import contextlib
import re
from random import Random

import pytest

import verify
from tests.oracles.systems import random_lts, triples
from verify.model.tuning import tuned

UNTIDY = '\n  des ( 2 , 4 , 3 )  \r\n(2,"put(a, b)",0)\r\n\r\n ( 0 ,\tG !"x" , 1 ) \r\n(2, "put(a, b)", 0)\r\n(1,"",1)'
LINE = re.compile(r'[ \t]*\([ \t]*(\d+)[ \t]*,[ \t]*(?:"(.*)"|([^" \t].*?))[ \t]*,[ \t]*(\d+)[ \t]*\)[ \t]*')


def read(text, **options):
    return verify.parse(text, "aut").lts(**options)


@pytest.mark.parametrize("chunk", [1, 7, 1 << 19])
def test_untidy_files_are_read_with_their_lines(tmp_path, chunk):
    (tmp_path / "a.AUT").write_bytes(UNTIDY.encode())
    with tuned(chunk=chunk):
        lts = verify.load(tmp_path / "a.AUT").lts()
    assert triples(lts) == [(0, 'G !"x"', 1), (1, "", 1), (2, "put(a, b)", 0), (2, "put(a, b)", 0)]
    assert [lts.step(t).places[0].line for t in range(4)] == [5, 7, 3, 6]
    assert (lts.initial, verify.info(lts).transitions) == (2, 3)


def test_the_scanner_agrees_with_a_regular_expression_on_damaged_lines_from_seed_0():
    accepted = 0
    for seed in range(3000):
        random = Random(seed)
        line = list(random.choice(['(0,"a, b",1)', "( 10 , go , 2 )", '(1,"",0)']))
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(line))
            line[at : at + random.randint(0, 1)] = random.choice(["", *'(),"  \t019aé'])
        match, found = LINE.fullmatch("".join(line)), None
        with contextlib.suppress(verify.InputError):
            step = read("des (0,1,99999)\n" + "".join(line)).step(0)
            found, accepted = step.places[0].text, accepted + 1
        assert found == (match and f'({int(match[1])}, "{match[2] or match[3] or ""}", {int(match[4])})'), line
    assert 500 < accepted < 2500


@pytest.mark.parametrize(
    ("labels", "silent", "visible"),
    [
        (["i", "a"], [], ["a"]),
        (['"tau\N{NO-BREAK SPACE}"', "a"], [], ["a"]),
        (["i", "tau"], [], ["i"]),
        (["i", "tau"], ["i"], ["tau"]),
        (["i", "a"], ["a"], ["i"]),
    ],
)
def test_which_label_is_silent(labels, silent, visible):
    assert read(f"des (0,2,1)\n(0,{labels[0]},0)\n(0,{labels[1]},0)", silent=silent).used_actions() == visible


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "expected the header"),
        ("des (0 1/2 1, 1, 2)", "probabilistic"),
        ("des (0, 1, 900000000000)\n(0,a,1)", ":1:1: error: the limit is"),
        ("des (0, 2000000000, 2)\n(0,a,1)", "promises 2,000,000,000 transitions, but the file has 1"),
        ("des (0, 1, 2)\n(0,a,1)\n(0,a,1)", "but the file has 2"),
        ("des (2, 0, 2)", "initial state is out of range"),
        ("des (0, 1, 2)\n\n(0, a, 7)", ":3:8: error: this state is out of range"),
        ("des (0, 1, 2)\n(99999999999999999999999, a, 1)", "out of range"),
        ('des (0, 1, 2)\n(0, "a, 1)', "quote is not closed"),
        ("des (0, 1, 2)\n(0, caf\ufffd, 1)", "not UTF-8"),
    ],
)
def test_a_damaged_file_is_refused_with_its_place(text, expected):
    with pytest.raises(verify.InputError) as error:
        read(text)
    assert expected in str(error.value)


def test_high_state_numbers_cost_no_memory():
    lts = read("des (5, 1, 2000000000)\n(5, a, 1999999999)")
    assert (lts.states, lts.step(0).target.name) == (2, "state 1999999999")


def test_many_labels():
    lts = read("des (0,3000,1)\n" + "".join(f"(0,a{i % 1500},0)\n" for i in range(3000)))
    assert [action for _, action, _ in triples(lts)] == [f"a{i % 1500}" for i in range(3000)]


@pytest.mark.parametrize("extension", ["aut", "ccs"])
def test_what_convert_writes_reads_back_with_the_same_meaning_from_seed_0(tmp_path, extension):
    for seed in range(100):
        lts = random_lts(Random(seed))
        lts = lts.renamed([{"a": "i", "b": 'Say "hi", \\ (é)'}.get(action) for action in lts.actions])
        verify.convert(lts, output=tmp_path / f"out.{extension}")
        assert verify.bisim(lts, tmp_path / f"out.{extension}", equivalence="strong"), seed
