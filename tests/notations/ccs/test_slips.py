import pytest

import verify


@pytest.mark.parametrize("output", ["'put", "\u02bcput", "p\u0305u\u0305t\u0305"])
def test_an_output_pasted_from_a_paper_meets_its_input(output):
    model = verify.parse(
        f"Start = (put.\ufb01n.0 | {output}.\U0001d70f.0) \\ {{put}}; Open = {output}.0; Spec = fin.0;"
    )
    assert verify.bisim(model["Spec"], model["Start"]).holds
    assert verify.hml(model["Open"], formula=f"<{output}>tt and <'put>tt").holds
    assert verify.ltl(model["Open"], formula=output).holds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A = \u0101.0", "write 'a for the output"),
        ("A = (ack.0 | a\u0304ck.0)", "write 'ack for the output"),
        ("A = (ring!.0 | ring?.0) \\ {ring}", "write 'ring to send"),
        ("A = (ring!.0 | ring?.0) \\ ring", "write 'ring to send"),
    ],
)
def test_an_output_that_would_meet_nothing_is_refused(text, expected):
    with pytest.raises(verify.InputError, match=expected):
        verify.parse(text)


@pytest.mark.parametrize("text", ["A = m\u0101ja.0", 'A = "\u0101".0', "A = (ok?.0 | 'ok?.0) \\ {ok?}"])
def test_such_letters_may_still_be_in_a_name(text):
    assert verify.info(verify.parse(text)).states == 2


def test_a_restricted_name_that_no_action_uses_is_pointed_out():
    message = verify.deadlock(verify.parse("A = (send.A + ack.A) \\ {snd, ack}")).message
    assert "restricts 'snd', which no action uses; did you mean 'send'?" in message
    assert "'ack'" not in message
    assert message.index("Keep in mind") < message.index("restricts") < message.index("Assumed")
