import re
from random import Random

import pytest

import verify
from tests.oracles.protocols import as_automata, projections, random_protocol

AWKWARD = """
party web_shop
  initial "first state"
  final graph
  "first state" -> s_1 : WebShop!Place_Order(n: int)
  s_1 -> s1 : WebShop!placeOrder(n: int)
  s1 -> graph : WebShop!end
party WebShop
  initial 0
  final 3
  0 -> 1 : web_shop?Place_Order(n: int)
  1 -> 2 : web_shop?placeOrder(n: int)
  2 -> 3 : web_shop?end
"""


def party(text):
    return verify.parse(text, "txt").written_parties[0]


def steps(text):
    return [(t.source, str(t.action), t.target) for t in party(text).transitions]


def test_a_type_is_the_machine_that_it_describes():
    text = "-- a comment\nA: /* another */ rec x . { B!m<int>; x, B!n; end }"
    assert steps(text) == [("0", "B!m<int>", "0"), ("0", "B!n", "1")]
    assert party(text).final == {"1"}


def test_a_loop_in_a_branch_does_not_offer_the_other_branches_again():
    assert steps("A: { B!a; end, rec x . B!b; x }") == [("0", "B!a", "1"), ("0", "B!b", "2"), ("2", "B!b", "2")]


def test_a_long_type_needs_no_stack():
    assert len(party(f"A: {'B!m; ' * 5000} end").transitions) == 5000


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A: rec x . B!m; y", "no 'rec' around this is named 'y'"),
        ("A: rec x . rec y . { x, B!m; y }", "unguarded"),
        ("A: A!m; end", "names itself"),
        ("A: B!m end", "expected ';'"),
        ("A: C!m; end  B: A?m; end", "no party named 'C'"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, said):
    with pytest.raises(verify.InputError, match=said) as error:
        verify.progress(verify.parse(text, "types"))
    assert error.value.at.line == 1


@pytest.mark.parametrize("seed", range(30))
def test_what_is_written_reads_back_the_same(seed, tmp_path):
    edges, roles = random_protocol(Random(seed))
    projected = projections(edges, roles)
    machines = [(steps, final | {0, *(s[4] for s in steps)} - {s[0] for s in steps}) for steps, final in projected]
    original = verify.parse(as_automata(machines), "gfsa")
    verify.convert(original, output=tmp_path / "out.types")
    assert verify.bisim(original, tmp_path / "out.types", equivalence="strong", queues="none").verdict == "holds"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("out.types", r"[A-Z]+: (?:[A-Z]+[!?](?!end;)[a-z][A-Za-z0-9]*(?:<int>)?; )*end"),
        ("out.txt", r"(?!.*graph)[A-Za-z0-9]+ \d [!?] [A-Za-z0-9]+(?:<int>)? [A-Za-z0-9]+|[.-][^_]*|-- .*"),
    ],
)
def test_only_names_that_kmc_takes_are_written(name, line, tmp_path):
    verify.convert(verify.parse(AWKWARD, "sts"), output=tmp_path / name)
    assert all(re.fullmatch(line, each) for each in (tmp_path / name).read_text().splitlines() if each)
    assert verify.terminates(tmp_path / name).verdict == "holds"
    assert len({action.message for action in verify.load(tmp_path / name).written_parties[0].actions}) == 3
