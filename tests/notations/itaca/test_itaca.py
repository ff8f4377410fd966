import pytest

import verify
from verify.model.automaton import Parameter


@pytest.fixture
def text(specs):
    return (specs / "medical/client.xml").read_text()


def party(text):
    (found,) = verify.parse(text, "xml", path="client").content.parties
    return found


def test_an_interface_is_the_same_party_as_its_sts(specs, text):
    (expected,) = verify.load(specs / "medical/client.sts").content.parties
    found = party(text)
    assert (found.name, found.initial, found.final) == ("client", "c1", {"c4"})
    assert list(found.transitions) == list(expected.transitions)
    assert [step.at.line for step in found.transitions] == [26, 27, 28]
    assert found.states["c2"].line == 21


def test_tau_is_silent_and_a_label_without_a_signature_is_untyped(text):
    found = party(
        text.replace('label="reqDoc_EM"', 'label="TAU"').replace('signature name="login"', 'signature name="x"')
    )
    assert found.transitions[0].action.parameters == (Parameter("usr"), Parameter("pwd"))
    assert found.transitions[1].action is None


def test_a_namespace_and_the_case_of_truths_do_not_matter(text):
    other = text.replace("<interface>", '<interface xmlns="urn:x">').replace("True", "true")
    other = other.replace('id="c2"', 'id="c2" final="False"')
    assert (party(other).transitions, party(other).final) == (party(text).transitions, {"c4"})


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('label="login_EM"', 'label="login_E"', 26, "no <label> has the id 'login_E'; did you mean 'login_EM'?"),
        ('target="c4"', 'target="c9"', 28, "no <state> has the id 'c9'"),
        (' source="c2"', "", 27, "needs the attribute 'source'"),
        (' initial="True"', "", 3, "no initial state"),
        ('id="c2"', 'id="c2" initial="True"', 21, "'c1' is already initial"),
        ('<state id="c3"', '<state id="c2"', 22, "already declared on line 21"),
        ('final="True"', 'final="Ture"', 23, "True or False"),
        ('type="IN"', 'type="INOUT"', 17, "IN or OUT"),
        ('<dataItem name="usr"/>', "", 15, "1 data item, but the <outputs> of its signature on line 5 have 2"),
        ('<transition source="c3"', '<transtion source="c3"', 28, "did you mean 'transition'?"),
        ("</states>", "</state>", 24, "not well-formed"),
    ],
)
def test_a_malformed_interface_is_refused_at_its_place(text, old, new, line, message):
    with pytest.raises(verify.InputError) as caught:
        party(text.replace(old, new))
    assert message in caught.value.message
    assert caught.value.at.line == line
