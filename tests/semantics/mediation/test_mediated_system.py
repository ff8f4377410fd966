"""`--adapter` on the checks of systems."""

from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles import mediation as oracle


def compared(seed, loops):
    random = Random(seed)
    model = verify.parse(text := oracle.random_protocols(random, loops=loops, noise=random.choice([0.3, 1])), "gfsa")
    kind = random.choice(["mockup", "mockup", "forward"])
    try:
        ends = [oracle.WholeProtocols(model.content.parties, kind, luck).ends() for luck in (False, True)]
    except oracle.Unbounded:
        return
    finishes, sticks = map(any, zip(*ends, strict=True))
    answers = {
        "finishes": (finishes, verify.ltl(model, formula="G !final", adapter=kind, bound=5)),
        "sticks": (sticks, verify.deadlock(model, adapter=kind, bound=5)),
    }
    for question, (found, result) in answers.items():
        if result.verdict != "unknown":
            assert result.holds != found, (seed, question, kind, text)
            yield question, found


@pytest.mark.parametrize("loops", [False, True])
def test_the_mediated_system_agrees_with_the_definition_from_seed_0(loops):
    answers = Counter(answer for seed in range(40) for answer in compared(seed, loops))
    assert len(answers) == 4
    assert min(answers.values()) > 2


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("!CustInfo W Price", "holds"),  # A mock-up is no send of a party.
        ("!?Price W ?CustInfo", "holds"),
        ("G (ToyItems -> F ?ToyItems)", "holds"),
        ("G (Cancelled -> G !Payment)", "holds"),  # The shop reads the decision that the requestor sent.
        ("G (CustInfo -> F ?CustInfo)", "fails"),  # Storing is no receive.
        ("F final", "fails"),
    ],
)
def test_formulas_speak_of_the_parties_alone(specs, formula, verdict):
    files = (specs / "toyshop" / name for name in ("requestor.gfsa", "shop1.gfsa"))
    assert verify.ltl(*files, formula=formula, adapter="mockup").verdict == verdict


def test_stored_instances_keep_their_values_and_their_order():
    text = """
        message m(v: int)
        party A
          initial 0
          final 3
          0 -> 1 : !m [m.v == 1]
          1 -> 2 : !m [m.v == 2]
          2 -> 3 : !go
        party B
          initial 0
          final 3
          0 -> 1 : ?go
          1 -> 2 : ?m [m.v == FIRST]
          2 -> 3 : ?m [m.v == 3 - FIRST]
    """
    assert verify.terminates(verify.parse(text.replace("FIRST", "1"), "gfsa"), adapter="forward").holds
    assert verify.terminates(verify.parse(text.replace("FIRST", "2"), "gfsa"), adapter="forward").verdict == "fails"


def test_a_full_store_proves_nothing():
    text = "party A\ninitial 0\nfinal 0\n0 -> 0 : !m\nparty B\ninitial 0\nfinal 0\n0 -> 0 : ?m"
    result = verify.deadlock(verify.parse(text, "gfsa"), adapter="forward")
    assert result.verdict == "unknown"
    assert "--bound" in result.message


def test_a_refused_message_stays_in_the_store():
    sender = "message m(v: int)\nparty A\ninitial 0\nfinal 2\n0 -> 1 : !m [m.v == 0]\n1 -> 2 : !n"
    reader = "party B\ninitial 0\nfinal 1\n0 -> 1 : ?m [m.v > 0]\n0 -> 1 : ?n"
    assert verify.deadlock(verify.parse(f"{sender}\n{reader}", "gfsa"), adapter="forward").holds
