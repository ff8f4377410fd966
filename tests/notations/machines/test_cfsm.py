import pytest

import verify
from verify import InputError


def machines(first, second="q0 0 ? tau q1"):
    text = "".join(f".outputs\n.state graph\n{lines}\n.marking q0\n.end\n" for lines in (first, second))
    return verify.parse(text, "txt")


def test_machines_have_queues_and_end_where_they_have_no_transition():
    model = machines("/* two\nlines */ q0\t1!tau q1 -- a comment")
    assert verify.info(model).states == 3
    assert verify.info(model, queues="none").actions == ["tau"]
    assert verify.terminates(model, every_run=True)
    assert verify.ltl(model, formula="tau & X (?tau & X 1@q1)")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q0 2 ! a q1", "there is no machine 2"),
        ("q0 0 ! a q1", "names itself"),
        ("q0 B ! a q1", "number of a machine"),
        ("q0 1 a q1", r"expected '!' or '\?'"),
        ("q00 1 ! a q1", "did you mean 'q00'"),
    ],
)
def test_mistakes_are_named(line, message):
    with pytest.raises(InputError, match=message):
        machines(line)


def test_data_cannot_be_written(specs, tmp_path):
    with pytest.raises(InputError, match="have no data"):
        verify.convert(specs / "interaction/loan.gfsa", output=tmp_path / "loan.txt")
    assert not list(tmp_path.iterdir())
