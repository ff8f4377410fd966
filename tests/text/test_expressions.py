"""What the readers of guards, LTL and HML have in common: length, depth and syntax errors."""

import pytest

import verify
from verify import InputError
from verify.data import syntax as guards
from verify.logics.ltl import reader as ltl
from verify.logics.mu import reader as hml
from verify.model.guards import Field
from verify.model.source import Source, Span


def guard(text):
    return guards.parse(Span(Source("guard", text), 1, 1, len(text)))


@pytest.mark.parametrize(("read", "atom"), [(guard, "A"), (ltl.parse, "a"), (hml.parse, "tt")])
def test_brackets_cost_no_depth(read, atom):
    assert read("(" * 5000 + atom + ")" * 5000) == read(atom)


@pytest.mark.parametrize("read", [guard, ltl.parse])
def test_a_run_of_one_operator_is_flat_however_it_is_bracketed(read):
    plain = read("a and " * 2000 + "b")
    assert len(plain.operands) == 2001
    assert read("(a and " * 2000 + "b" + ")" * 2000) == plain
    assert read("(" * 2000 + "a" + " and a)" * 1999 + " and b)") == plain


@pytest.mark.parametrize("text", ["1 - 2 - 3", "1 - (2 - 3)", "-1 - -2", "--1", "-(1 - 2)", "8 / (4 / 2) / 2 * 3"])
def test_arithmetic_keeps_its_grouping(text):
    assert guards.write(guard(text)) == text


@pytest.mark.parametrize(("read", "prefix"), [(guard, "not "), (guard, "-"), (ltl.parse, "G"), (ltl.parse, "a U ")])
def test_operators_nest_a_hundred_deep(read, prefix):
    read(prefix * 100 + " a")
    for depth in (101, 5000):
        with pytest.raises(InputError, match="100 levels of operators are the most"):
            read(prefix * depth + " a")


def test_a_long_witness_can_be_checked_again():
    model = verify.parse("A = a.B; B = a.A + b.0;")
    assert [verify.hml(model, formula="<a>" * steps + "<b>tt").holds for steps in (5001, 5000)] == [True, False]


@pytest.mark.parametrize("message", ["not", "and", "true", "220", "a.b"])
def test_any_message_can_have_a_field(message):
    assert guard(guards.write(Field(message, "x"))) == Field(message, "x")


@pytest.mark.parametrize(
    ("read", "text", "column", "message"),
    [
        (
            guard,
            "",
            1,
            "expected a value, a field such as Order.amount, or a condition, but found the end of the guard",
        ),
        (guard, "A andy", 3, "expected an operator or the end of the guard, but found 'andy'"),
        (guard, "(m.x > 1 ", 9, "expected an operator or ')', but found the end of the guard"),
        (guard, "m.x > 10min", 7, "but found '10min'"),
        (guard, "A and\u200bB", 6, "but found U+200B"),
        (ltl.parse, "G -> a", 3, "expected an action, Party@state or a formula in brackets, but found '->'"),
        (ltl.parse, "a U\n  b c", 5, "expected an operator or the end of the formula, but found 'c'"),
        (hml.parse, "(tt", 4, "expected 'and', 'or' or ')'"),
        (hml.parse, "[[a]ff", 5, "expected ']', but found 'ff'"),
        (hml.parse, "tt until a", 10, "expected '<', but found 'a'"),
        (hml.parse, "X; X tt", 6, "expected 'max=' or 'min=', but found 'tt'"),
        (hml.parse, "tt; <a>tt", 5, "expected a definition"),
    ],
)
def test_a_syntax_error_names_what_could_come_next(read, text, column, message):
    with pytest.raises(InputError) as error:
        read(text)
    assert message in error.value.message
    assert error.value.at.column == column
