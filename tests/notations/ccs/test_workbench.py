from pathlib import Path

import pytest

import verify


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(text):
    Path("q.cwb").write_text(text)
    try:
        return [entry["verdict"] or entry["reason"] for entry in verify.check("q.cwb").checks]
    except verify.InputError as error:
        return [str(error)]


@pytest.mark.parametrize(
    ("proposition", "verdict"),
    [
        ("<a,b>T & ~<c>T", "holds"),
        ("<-a>T", "fails"),
        ("[a]<-a>T => F", "fails"),
        ("<a><<'b>>T & [a]['b]F & <a><<eps>><'b>T", "holds"),
        ("<a><<Out>>T & [-In]F", "holds"),
        ("Inv(<->T)", "holds"),
        ("max(X. Pos(<a>X))", "holds"),
        ("max(X. min(Y. ['b]X & [-'b]Y))", "holds"),
        ("Pos(Can('b)) & ~Can({c, d}) & Can(In)", "holds"),
        ("Can(-) & Can(-b) & Can(-Out) & Can(-{b, c}) & Can({-b, c})", "holds"),
        ("Can(-a) | Can(-In) | Can(-{a, c})", "fails"),
        ("T | F & F", "holds"),
        ("<a><<-a>>T & <<-a>><a>T & ~<<-a, eps>>T", "holds"),
    ],
)
def test_propositions(proposition, verdict):
    definitions = """
    agent A = a.tau.'b.A;  set In = {a};  set Out = {'b};
    prop Inv(P) = max(X. P & [-]X);  prop Pos(P) = min(X. P | <->X);  prop Can(k) = <k>T;
    """
    assert answers(f"{definitions}cp(A,\n  {proposition});") == [verdict]


@pytest.mark.parametrize(
    ("proposition", "message"),
    [
        ("F & T | T", "add the brackets"),
        ("[-eps]F", "a strong modality cannot name 'eps'"),
        ("[[-tau]]F", "a weak modality cannot name 'tau'"),
    ],
)
def test_propositions_that_would_be_misread(proposition, message):
    assert message in answers(f"agent A = tau.0; cp(A, {proposition});")[0]


def test_a_parameter_in_a_list_is_an_action():
    text = "agent A = c.0; prop One(a) = <a>T; prop Two(a) = <a, b>T; cp(A, One(c)); cp(A, Two(c));"
    assert answers(text) == ["holds", "fails"]


def test_short_commands_and_the_names_of_translated_values():
    text = "agent A%1% = 'put%1%.A%1%; cp(A%1%, <'put%1%>T); fd A%1%; fdobs 0; df(0, tau.0);"
    assert answers(text) == ["holds", "holds", "fails", "fails"]


def test_each_query_sees_the_definitions_of_its_time():
    text = """
    agent A = B;  prop P = <a>T;  set S = {b};
    cp(A, P);
    agent B = a.0;
    cp(A \\ S, P);
    agent B = b.0;
    cp(A, P);
    prop P = <b>T;  set S = {a};
    checkprop(A \\ S, P);
    """
    assert answers(text) == ["holds", "holds", "fails", "holds"]


def test_deadlocks_stable_and_size():
    text = "agent A = a.A; agent L = a.S; agent S = tau.S; deadlocks A; deadlocks(L); stable L; stable S; size L;"
    assert answers(text) == ["holds", "fails", "holds", "fails", "holds"]


def test_input_reads_agents_and_propositions():
    Path("lib").mkdir()
    Path("lib/defs").write_text('agent A = a.A;\ninput "props.cwb";')
    Path("lib/props.cwb").write_text("prop P = <a>T;")
    assert answers('input "lib/defs";\ncp(A, P);') == ["holds"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('input "q.cwb";', "would never end"),
        ('input "gone.cwb";', "q.cwb:2:1: error: cannot read gone.cwb"),
        ('input "../notes.txt";', "own folder"),
        ("agent A = b.0;", "already defined"),
        ("prop Q = <a>Q; cp(A, Q);", "defined by itself"),
        ("cp(A, max(X. ~X));", "not monotone"),
        ("prop Safe = T; cp(A, Save);", "did you mean 'Safe'"),
    ],
)
def test_a_mistake_is_named(text, expected):
    assert expected in answers(f"agent A = a.0;\n{text}\neq(A, A);")[0]
