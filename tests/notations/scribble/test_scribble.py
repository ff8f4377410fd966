import pytest

import verify
from verify.model.settings import Settings
from verify.model.source import Source
from verify.notations.scribble.notation import NOTATION


def protocol(body, more=""):
    return f"global protocol P(role A, role B, role C) {{\n{body}\n}}\n{more}"


def model(text):
    return verify.parse(text, "scr")


def runs(document, length=4):
    """The sequences of interactions up to this length. A full stop marks one that may end."""
    (whole,) = document.notation.protocols(document, Settings())
    found, level = set(), [("", whole.initial)]
    for _ in range(length):
        edges = ((run, edge, edge.interaction) for run, node in level for edge in whole.leaving[node])
        level = [(f"{run} {i.sender}{i.receiver}:{i.message}".strip(), edge.target) for run, edge, i in edges]
        found |= {f"{run}." for run, node in level if node in whole.final}
    return found | {run for run, node in level if node not in whole.final}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (protocol("m() from A to B, C;"), {"AB:m AC:m."}),
        (protocol("(Int) from A to B; Named from B to C; 250d() from C to A;"), {"AB:_ BC:Named CA:250d."}),
        (
            protocol("choice at A { a() from A to B; } or { b() from A to C; } c() from B to C;"),
            {"AB:a BC:c.", "AC:b BC:c."},
        ),
        (
            protocol("rec X { a() from A to B; rec X { b() from A to B; continue X; } }"),
            {"AB:a AB:b AB:b AB:b"},
        ),
        (protocol("a() from A to B; do P(B, C, A);"), {"AB:a BC:a CA:a AB:a"}),
        (
            protocol(
                "do Ask<a(Int)>(A, B); do Ask<b()>(C, A);",
                "aux global protocol Ask<sig M>(role X, role Y) { M from X to Y; ok() from Y to X; }",
            ),
            {"AB:a BA:ok CA:b AC:ok."},
        ),
        (protocol("connect() from A to B; par() from B to A;"), {"AB:connect BA:par."}),
        (
            'module a.P;\ndata <java> "java.lang.Integer" from "rt.jar" as Int;\n'
            + protocol('(* x (* y *) (*) *) /* (* */ // *)\n(*) z *\nm(Int) from A to B; @"x // y"'),
            {"AB:m."},
        ),
    ],
)
def test_a_protocol_has_the_runs_that_its_text_says(text, expected):
    assert runs(model(text)) == expected


def test_an_imported_protocol_is_found_by_its_module_name(tmp_path):
    (tmp_path / "shop/common").mkdir(parents=True)
    (tmp_path / "shop/orders").mkdir()
    pay = "module shop.common.Pay; aux global protocol Pay(role X, role Y) { pay() from X to Y; }"
    (tmp_path / "shop/common/Pay.scr").write_text(pay)
    main = tmp_path / "shop/orders/Order.scr"
    main.write_text("module shop.orders.Order; import shop.common.Pay as M;\n" + protocol("do M.Pay(C, A);"))
    assert runs(verify.load(main)) == {"CA:pay."}


@pytest.mark.parametrize(
    ("body", "said", "line"),
    [
        ("m() from A to D;", "no role is named 'D'", 2),
        ("m() from A to B;\nn() from B to B;", "sends n to itself", 3),
        ("rec Loop { m() from A to B;\ncontinue Lop; }", "did you mean 'Loop'", 3),
        ("do Q(A, B);", "no protocol is named 'Q'", 2),
        ("m() from A to B; do P(A, B);", "P has 3 roles, but this gives 2", 2),
        ("m() from A to B; do P(A, A, B);", "the role 'A' is given twice", 2),
        ("rec X {\ncontinue X; }", "unguarded", 3),
        ("rec X { choice at A { m() from A to B; } or {\ncontinue X; } }", "unguarded", 3),
        ("do P(B, A, C);", "unguarded", 2),
        ("choice at A { m() from A to B;\ndo P(A, B, C); n() from A to B; } or { o() from A to B; }", "goes on", 3),
        ("rec X { m() from A to B; continue X; }\nn() from C to B;", "never reached", 3),
        ("choice at A { m() from A to B; } or {\nn() from C to B; }", "C sends this one", 3),
        ("m(x: int{y > 0}) from A to B;", "no variable named 'y'", 2),
        ("m(x: int{x + 1}) from A to B;", "a refinement needs true or false", 2),
        ("m(x: Date{x = x}) from A to B;", "the type Date are not supported", 2),
        ("m(x: int{len(x) > 0}) from A to B;", "'len' needs a string", 2),
        ("rec X [n<A>: int = 0] { m() from A to B; continue X; }", "X has 1 variable, but this gives 0", 2),
        ("connect A to B;", "explicit connections are not supported", 2),
        ("A calls Q(A, B);", "no nested protocol named 'Q'", 2),
        ("par { m() from A to B; } and { n() from A to C; }", "'par' is not supported", 2),
        ("interruptible { m() from A to B; }", "'interruptible' is not supported", 2),
        ("(* (* *)", "never closed", 2),
        ("m() from A to B", "expected", 3),
    ],
)
def test_a_mistake_is_named_with_its_line(body, said, line):
    with pytest.raises(verify.InputError, match=said) as error:
        verify.realizable(model(protocol(body)))
    assert error.value.at.line == line


TWO = protocol("m() from A to B;", "global protocol Q(role A, role D) { n() from A to D; }")


@pytest.mark.parametrize(("pick", "action"), [("B", "A?m"), ("Q.A", "D!n"), ("A@P", "B!m")])
def test_a_role_is_picked_alone_or_with_its_protocol(pick, action):
    document = model(TWO)[pick]
    ((party,),) = (system.parties for system in document.notation.systems([document], Settings()))
    assert [str(each) for each in party.actions] == [action]


@pytest.mark.parametrize(
    ("pick", "said"), [("A", r"pick one, as in .*:P\.A"), ("E", "no role or protocol"), ("Q.B", "no role")]
)
def test_an_unclear_pick_is_refused(pick, said):
    with pytest.raises(verify.InputError, match=said):
        verify.info(model(TWO)[pick])


def test_every_protocol_of_a_file_is_checked():
    bad = protocol("choice at A { m() from A to B; n() from C to B; } or { o() from A to B; }").replace("P(", "Q(")
    assert verify.realizable(model(protocol("m() from A to B;", bad))).verdict == "fails"
    assert verify.realizable(model(protocol("m() from A to B;", bad))["P"]).verdict == "holds"


def test_a_refinement_binds_the_player_of_a_role():
    role = model(protocol("bid(price: int{price > 10}) from A to B;"))["A"]
    player = "message bid(price: int)\nparty A\ninitial 0\nfinal 1\n0 -> 1 : B!bid(price: int) [bid.price > {}]"
    assert verify.conform(role, verify.parse(player.format(10), "gfsa")).verdict == "holds"
    assert verify.conform(role, verify.parse(player.format(5), "gfsa")).verdict != "holds"


def test_payload_types_count_where_the_player_gives_some():
    whole = model(protocol("bid(int) from A to B;"))
    player = "party A\ninitial 0\nfinal 1\n0 -> 1 : B!bid{}"
    for types, verdict in (("(n: int)", "holds"), ("(n: string)", "fails"), ("", "holds")):
        played = verify.parse(player.format(types), "sts")
        for result in (verify.progress(played, whole["B"]), verify.conform(whole["A"], played)):
            assert result.verdict == verdict
            assert ("are not compared" in result.message) == (not types)


def test_lint_finds_what_is_never_used():
    text = protocol("rec X { m() from A to B; }", "aux global protocol Q(role A, role B) { n() from A to D; }")
    found = [finding.rule.name for finding in NOTATION.lint(Source("p.scr", text))]
    assert found == ["unused-rec", "idle-role", "unused-aux-protocol", "well-formed-protocol"]
