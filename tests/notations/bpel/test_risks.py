"""Faults that only a schema or an engine raises, where the project's own files give warning of them."""

import shutil

import pytest

import verify

PRICE = '<to variable="quote" part="price"/>'


def terminates(specs, folder, activity):
    shutil.copy(specs / "lint" / "quotes.wsdl", folder)
    text = (specs / "lint" / "quotes.bpel").read_text()
    (folder / "quotes.bpel").write_text(text.replace("<reply ", f"{activity}<reply "))
    return verify.terminates(folder / "quotes.bpel")


@pytest.mark.parametrize(
    ("activity", "fault"),
    [
        (f"<assign validate='yes'><copy><from>'dear'</from>{PRICE}</copy></assign>", "invalidVariables"),
        (f"<assign><copy><from>$request.item/code</from>{PRICE}</copy></assign>", "selectionFailure"),
        ("<wait><for>$quote.price</for></wait>", "invalidExpressionValue"),
        ("<if><condition>cheap</condition><empty/></if>", "subLanguageExecutionFault"),
    ],
)
def test_the_fault_is_confirmed(activity, fault, specs, tmp_path):
    result = terminates(specs, tmp_path, activity)
    assert result.verdict == "fails"
    assert any(fault in step.note for step in result.witness.runs[0].steps)


def test_one_that_the_interpreter_cannot_confirm_is_named(specs, tmp_path):
    source = "<from>doXslTransform('prices.xsl', $request.item)</from>"
    result = terminates(specs, tmp_path, f"<assign><copy>{source}{PRICE}</copy></assign>")
    assert result.verdict == "unknown"
    assert "no style sheet prices.xsl" in result.value.summary


def test_a_throw_in_a_counting_loop_does_not_break_its_ranking(specs, tmp_path):
    caught = "<scope><faultHandlers><catchAll><empty/></catchAll></faultHandlers><throw faultName='q:f'/></scope>"
    step = f"<assign><copy><from>$quote.price - 1</from>{PRICE}</copy></assign>"
    loop = f"<while><condition>$quote.price > 0</condition><sequence>{caught}{step}</sequence></while>"
    assert terminates(specs, tmp_path, loop).verdict == "holds"
