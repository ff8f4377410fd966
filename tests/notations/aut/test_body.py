"""Files that are long enough for two cores to share."""

import json
from random import Random

import numpy as np
import pytest

import verify
from verify.notations.aut.printer import Printer
from verify.report import data

LINES = 60_000


def rows(random):
    """Labels keep turning up until the end, and their lengths fall on every side of a machine word."""
    return [
        (
            random.randrange(5000),
            "é"[: line % 2] + "x" * random.randrange(30) + str(line // 500),
            random.randrange(5000),
        )
        for line in range(LINES)
    ]


@pytest.mark.parametrize("seed", range(2))
def test_transitions_labels_and_lines_are_those_of_the_file(seed, tmp_path):
    random = Random(seed)
    written = sorted(rows(random), key=lambda row: row[0] * seed)
    text, lines = [f"des (0,{LINES},5000)"], []
    for source, label, target in written:
        text += [""] * (random.random() < 0.001) + [f'({source},"{label}",{target})']
        lines.append(len(text))
    (tmp_path / "a.aut").write_text("\n".join(text), "utf-8")
    lts = verify.load(tmp_path / "a.aut").lts()
    order = sorted(range(LINES), key=lambda line: written[line][0])
    found = zip(lts.sources().tolist(), [lts.actions[label] for label in lts.labels], lts.targets.tolist(), strict=True)
    assert list(found) == [written[line] for line in order]
    assert list(lts.actions[1:]) == list(dict.fromkeys(label for _, label, _ in written))
    assert [lts.step(t).places[0].line for t in range(0, LINES, 97)] == [lines[line] for line in order[::97]]


@pytest.mark.parametrize("first", [5, 25_000, LINES - 2])
def test_the_first_of_many_damaged_lines_is_named(first, tmp_path):
    text = [f'({s},"{a}",{t})' + "!" * (line >= first) for line, (s, a, t) in enumerate(rows(Random(0)))]
    (tmp_path / "a.aut").write_text("\n".join([f"des (0,{LINES},5000)", "", *text]), "utf-8")
    with pytest.raises(verify.InputError) as error:
        verify.load(tmp_path / "a.aut").lts()
    assert error.value.at.line == first + 3


def test_a_long_system_is_written_as_it_was_read(tmp_path):
    lines = [f'({state},"{"a" * (1 + state % 19)}",{state + 1})\n' for state in range(140_000)]
    (tmp_path / "a.aut").write_text(text := "".join(["des (0,140000,140001)\n", *lines]))
    verify.convert(tmp_path / "a.aut", output=tmp_path / "b.aut")
    assert (tmp_path / "b.aut").read_text() == text


def test_a_run_as_json_text_is_its_steps_described_one_by_one_from_seed_0(tmp_path):
    """The lines are out of order, with blank ones among them and sparse state numbers."""
    labels = ["tau", 'say "%s" é', "b"]
    lines = [f'({9 * state},"{labels[state % 3]}",{9 * state + 9})' + "\n" * (state % 7 == 0) for state in range(2500)]
    Random(0).shuffle(lines)
    for name, last in (("a%d.aut", "x"), ("b.aut", "y")):
        (tmp_path / name).write_text("\n".join(["des (0,2501,99999)", *lines, f"(22500,{last},22501)"]), "utf-8")
    verdict = verify.bisim(tmp_path / "a%d.aut", tmp_path / "b.aut", equivalence="strong").explained
    assert [len(run.steps) for run in verdict.witness.runs] == [2500, 2500]
    assert "".join(data.pieces(data.outline(verdict))) == json.dumps(data.render(verdict))


def test_numbers_of_every_width_are_written_in_full():
    numbers = np.array([0, *(10**power + step for power in range(1, 10) for step in (-1, 0, 7)), 2**31 - 1], np.int32)
    graph = np.array([0, len(numbers)], np.int32), np.zeros(len(numbers), np.int32), numbers
    text = Printer(graph, [b",a,"]).lines(range(len(numbers))).tobytes().decode()
    assert text == "".join(f"(0,a,{number})\n" for number in numbers)


def test_labels_that_differ_in_one_byte_or_in_length_alone_stay_apart(tmp_path):
    labels = ["a" * before + middle + "a" * after for before in range(28) for middle in "b\0" for after in range(28)]
    lines = [f'(0,"{label}",0)' for label in labels * 2]
    (tmp_path / "a.aut").write_text("\n".join([f"des (0,{len(lines)},1)", *lines]))
    lts = verify.load(tmp_path / "a.aut").lts()
    assert [lts.actions[label] for label in lts.labels] == labels * 2
