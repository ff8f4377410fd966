import pytest

import verify


def collaboration(*inside, name="C", start="a"):
    return node("BusinessCollaboration", name, f"<Start>{to(start)}</Start>", *inside)


def ebbp(*inside):
    text = "".join(inside) if inside[0].startswith(("<BusinessCollaboration", "<Binary")) else collaboration(*inside)
    return verify.parse(f'<ProcessSpecification xmlns:st="urn:verify:ebbp-st">\n{text}</ProcessSpecification>', "ebbp")


def to(target, guard=None, attributes=""):
    condition = f'<ConditionExpression expression="{guard}"/>' if guard else ""
    return f'<ToLink toBusinessStateRef="{target}" {attributes}>{condition}</ToLink>'


def after(source):
    return f'<FromLink fromBusinessStateRef="{source}"/>'


def node(tag, name, *inside, attributes=""):
    return f'<{tag} name="{name}" nameID="{name}" {attributes}>{"".join(inside)}</{tag}>'


def activity(name, then=None):
    return node("BusinessTransactionActivity", name) + (
        f"<Transition>{after(name)}{to(then)}</Transition>" if then else ""
    )


def state(name, *inside, timeout=None):
    return node("st:SharedState", name, *inside, f'<st:Timeout toBusinessStateRef="{timeout}"/>' if timeout else "")


END, XOR = node("Success", "E"), 'type="XOR"'
TRANSLATIONS = {
    "no timeout, no timer": ([state("a", to("x")), activity("x", "E"), END], "bta_x.end_E.0"),
    "timeout to a state": (
        [state("a", to("x"), timeout="a"), activity("x", "E"), END],
        "start_timer.(bta_x.end_E.0 + timeout.Start)",
    ),
    "one more prefix": ([activity("a", "b"), activity("b", "E"), END], "bta_a.bta_b.end_E.0"),
    "an end that restates a decision": (
        [
            activity("a"),
            node("Decision", "d", after("a"), to("E", "Y"), to("a", "N")),
            node("Success", "E", after("a")),
        ],
        "bta_a.(dec_d_Y.end_E.0 + dec_d_N.Start)",
    ),
    "choice": (
        [
            node("Fork", "a", to("x"), to("y"), attributes=XOR),
            activity("x", "j"),
            activity("y", "j"),
            node("Join", "j", to("E")),
            END,
        ],
        "bta_x.end_E.0 + bta_y.end_E.0",
    ),
    "fork in a loop": (
        [
            node("Fork", "a", to("x"), to("y")),
            activity("x"),
            activity("y"),
            node("Join", "j", after("x"), after("y"), to("a")),
        ],
        "bta_x.bta_y.Start + bta_y.bta_x.Start",
    ),
    "a choice within a fork": (
        [
            node("Fork", "a", to("c"), to("z")),
            node("Fork", "c", to("x"), to("y"), attributes=XOR),
            activity("x", "k"),
            activity("y", "k"),
            node("Join", "k", to("j")),
            activity("z", "j"),
            node("Join", "j", to("E")),
            END,
        ],
        "bta_x.bta_z.end_E.0 + bta_y.bta_z.end_E.0 + bta_z.(bta_x.end_E.0 + bta_y.end_E.0)",
    ),
    "a join that does not wait": (
        [
            node("Fork", "a", to("x"), to("y")),
            activity("x", "j"),
            activity("y", "j"),
            node("Join", "j", to("E"), attributes='waitForAll="false"'),
            END,
        ],
        "bta_x.end_E.0 + bta_y.end_E.0",
    ),
    "nested": (
        [
            collaboration(
                node("CollaborationActivity", "a", attributes='collaborationRef="Inner"'),
                activity("z", "E"),
                END,
                node("Decision", "d", after("a"), to("z", "Success"), to("a", "Failure")),
            ),
            collaboration(
                activity("a"),
                node("Decision", "a2", after("a"), to("E", "Y"), to("F", "N")),
                END,
                node("Failure", "F"),
                name="Inner",
            ),
        ],
        "bta_a.(dec_a2_Y.bta_z.end_E.0 + dec_a2_N.Start)",
    ),
    "BPSS 1.01": (
        [
            """<BinaryCollaboration name="C">
        <Start toBusinessState='../X[@name="Ask it"]' toBusinessStateIDREF="stale"/>
        <BusinessTransactionActivity name="Ask it" nameID="ask"/><BusinessTransactionActivity name="Pay" nameID="pay"/>
        <Transition fromBusinessState="Ask it" toBusinessStateIDREF="pay" conditionGuard="Success"/>
        <Failure fromBusinessState="Ask it" conditionGuard="AnyFailure"/><Success fromBusinessState="Pay"/>
        </BinaryCollaboration>"""
        ],
        "bta_Ask_it.(dec_Ask_it_Success.bta_Pay.end_Success.0 + dec_Ask_it_AnyFailure.end_Failure.0)",
    ),
}


@pytest.mark.parametrize(("inside", "expected"), TRANSLATIONS.values(), ids=TRANSLATIONS)
def test_translation(inside, expected, tmp_path):
    verify.convert(ebbp(*inside), output=tmp_path / "out.ccs")
    for model in (ebbp(*inside), tmp_path / "out.ccs"):
        assert verify.bisim(model, verify.parse(f"Start = {expected};"), equivalence="strong").holds


ERRORS = {
    "did you mean 'order'": [activity("a", "ordre"), activity("order")],
    "already used": [activity("a"), activity("a")],
    "did you mean 'Decision'": [activity("a"), "<Decison/>"],
    "may not overlap": [state("a", to("x"), timeout="b"), state("b", to("x")), activity("x", "E"), END],
    "no parallel fork": [state("a", to("x")), activity("x", "f"), node("Fork", "f", to("E")), END],
    "two roles": [state("a", timeout="E"), END, *(node("Role", name) for name in "pqr")],
    "cannot be left": [state("a")],
    "only activities": [state("a", to("E")), END],
    "a timeout leads to": [state("a", to("x"), timeout="x"), activity("x", "E"), END],
    "nothing follows": [state("a", to("x")), activity("x")],
    "two branches": [activity("a"), node("Decision", "d", after("a"), to("E", "Y"), to("a", "Y")), END],
    "'true' or 'false'": [state("a", to("a", attributes='st:resetTimer="no"'))],
    "no transaction": [node("BusinessTransactionActivity", "a", attributes='businessTransactionRef="t"')],
    "contains itself": [node("CollaborationActivity", "a", attributes='collaborationRef="C"')],
    "before its join": [node("Fork", "a", to("x"), to("y")), activity("x", "a"), activity("y")],
}


@pytest.mark.parametrize(("message", "inside"), ERRORS.items(), ids=ERRORS)
def test_errors_have_a_line(message, inside):
    with pytest.raises(verify.InputError, match=message) as error:
        verify.info(ebbp(*inside))
    assert error.value.at.line == 2


def test_one_of_several_collaborations_is_picked_by_name():
    model = ebbp(collaboration(activity("a")), collaboration(activity("a", "b"), activity("b"), name="D"))
    with pytest.raises(verify.InputError, match="pick one"):
        verify.info(model)
    assert verify.info(model["D"]).states == 3


def test_long_and_wide_collaborations():
    chain = [activity(f"a{number}" if number else "a", f"a{number + 1}") for number in range(3000)]
    assert verify.info(ebbp(*chain, node("Success", "a3000"))).states == 3002
    branches = [f"x{number}" for number in range(40)]
    fork = (
        node("Fork", "a", *map(to, branches)),
        *(activity(name, "j") for name in branches),
        node("Join", "j", to("E")),
    )
    assert "more than 200,000 interleavings" in verify.info(ebbp(*fork, END)).message


def test_collaborations_nest_up_to_a_limit():
    def nested(depth):
        calls = [node("CollaborationActivity", "a", attributes=f'collaborationRef="c{n + 1}"') for n in range(depth)]
        return ebbp(*(collaboration(inner, name=f"c{n}") for n, inner in enumerate([*calls, activity("a")])))

    assert verify.info(nested(10)).actions == ["bta_a"]
    with pytest.raises(verify.InputError, match="more than 50 deep"):
        nested(50)


@pytest.mark.parametrize(("condition", "verdict"), [(None, "holds"), ("true", "holds"), ("//total = 0", "unknown")])
def test_a_condition_on_the_link_of_a_fork_is_not_taken_to_hold(condition, verdict, tmp_path):
    fork = node("Fork", "a", to("x", condition), to("y"), attributes=XOR)
    choreography = ebbp(fork, activity("x", "E"), activity("y", "E"), END)
    results = [
        verify.bisim(choreography, verify.parse("Start = bta_x.end_E.0 + bta_y.end_E.0;", "ccs")),
        verify.hml(choreography, formula="not [bta_x]ff"),
        verify.deadlock(choreography, final=["end_E"]),
    ]
    assert [result.verdict for result in results] == [verdict] * 3
    assert all((f"its condition '{condition}'" in result.message) == (verdict == "unknown") for result in results)
    verify.convert(choreography, output=tmp_path / "out.ccs")
    assert (tmp_path / "out.ccs").exists() == (verdict == "holds")
    assert verify.bisim(choreography, verify.parse("Start = bta_z.0;", "ccs")).verdict == "fails"
