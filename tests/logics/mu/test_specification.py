import pytest

import verify
from tests.logics.mu.test_mcf import system

MODEL = """
% act is only a word here, and so is the map in the next comment.
sort Colour = struct red | green?is_green | blue;
     Id = Nat; Id = Nat; Opaque;
     Parcel = struct parcel(id: Id, colour: Colour)?is_parcel | nothing;
     Tree = struct leaf | fork(left: Tree, right: Tree);
     Side;
cons port, starboard: Side;
act  paint: Colour; send: Parcel; grow: Tree; load: List(Id); % map
map  N: Pos; N: Pos;
     valid: Id -> Bool;
     total: List(Nat) -> Nat;
     size: Tree -> Pos;
     size: Colour -> Nat;
     size: Opaque -> Nat;
     square_after, endless, partial: Nat -> Nat;
     like: Parcel -> Set(Parcel);
     table: Nat -> Bool;
     stock: Bag(Colour);
var  n: Nat; l: List(Nat); s, t: Tree; c: Colour; p: Parcel; o: Opaque;
eqn  N = 2;
     valid(n) = n < N;
     total([]) = 0;
     total(n |> l) = n + total(l);
     size(o) = 9;
     size(c) = 0;
     size(leaf) = 1;
     size(fork(s, t)) = size(s) + size(t);
     square_after(n) = m * m whr m = n + 1 end;
     endless(n) = endless(n + 1);
     n < 1 -> partial(n) = 7;
     like(p) = {q: Parcel | is_parcel(q) && colour(q) == colour(p)};
     table = (lambda n: Nat. false)[1 -> true];
     stock = {red: 2};
proc Painter(sorted: Bool) = sorted -> paint(red).Painter(sorted) <> delta;
init Painter(true);
"""
LABELS = ["paint(red)", "paint(green)", "send(parcel(1, red))", "grow(fork(leaf, fork(leaf, leaf)))", "load([1, 2])"]


@pytest.fixture
def model(tmp_path):
    (file := tmp_path / "painter.mcrl2").write_text(MODEL)
    return file


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("forall c:Colour. <true*.paint(c)>true", False),
        ("forall c:Colour. val(c < blue) => <true*.paint(c)>true", True),
        ("exists c:Colour. val(is_green(c)) && <paint(c)>true", False),
        ("exists p:Parcel. <true*.send(p)>val(is_parcel(p) && id(p) == 1 && colour(p) == red)", True),
        ("forall p:Parcel. val(is_parcel(p)) => <true*.send(p)>true", False),
        ("forall i:Id. val(valid(i)) => <true*.send(parcel(i, red))>true", False),
        ("forall i:Id. [true*.send(parcel(i, red))]val(valid(i))", True),
        ("exists t:Tree. <true*.grow(t)>val(size(t) == 3 && left(t) == leaf)", True),
        ("exists t:Tree. [true*.grow(t)]false", True),
        ("forall t:Tree. [true*.grow(t)]val(size(t) < 3)", False),
        ("exists l:List(Id). <true*.load(l)>val(total(l) == 3)", True),
        ("forall l:List(Bool). val(#l == 2) => val(l.0 == l.1)", False),
        ("forall l:List(Bool). val(#l == 1) => val(l.0 == rhead(l))", True),
        ("val(size(red) == 0 && square_after(N) == 9 && partial(0) == 7)", True),
        ("val(parcel(1, blue) < parcel(2, red) && parcel(2, red) < nothing && [1] < [1, 0] && false < true)", True),
        ("val({c:Colour | !is_green(c)} == {blue, red})", True),
        ("forall p:Parcel. [true*.send(p)]val(parcel(9, red) in like(p) && !(nothing in like(p)))", True),
        ("exists l:List(Id). val(l.0 == 1) && <true*.load(l)>true", True),
        ("exists s:Side. val(true)", True),
        ("exists s:FSet(Colour). val(#s == 2 && !(red in s))", True),
        ("forall s:Set(Side). val(port in s => starboard in s)", False),
        ("exists n:Int. val(n < 1 && n in {p:Pos | p < 3})", False),
        ("map twice: Nat -> Nat; var n:Nat; eqn twice(n) = N * n; form val(twice(3) == 6);", True),
    ],
)
def test_a_formula_may_use_the_data_of_the_model(model, formula, holds):
    result = verify.hml(system(*LABELS), formula=formula, data=model)
    assert result.verdict == ("holds" if holds else "fails")
    assert not result.value.assumptions


CLOCK = "sort Hour; cons at: Nat -> Hour; var m, n: Nat; eqn at(m) == at(n) = m mod 12 == n mod 12;"


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("val(at(1) == at(13))", True),
        ("val(at(1) != at(13))", False),
        ("val(at(1) != at(2))", True),
        ("val(at(1) in [at(13)] && at(1) in {at(13)} && [at(1)] == [at(13)])", True),
        ("<ring(at(13))>true", True),
        ("<ring(at(14))>true", False),
        ("forall n:Nat. val(n > 1 && n < 20) => [ring(at(n))]false", False),
    ],
)
def test_a_models_own_equality_counts_wherever_values_are_compared(formula, holds):
    assert verify.hml(system("ring(at(1))"), formula=f"{CLOCK} form {formula};").holds == holds


def test_without_the_model_the_result_says_which_values_were_tried():
    result = verify.hml(system(*LABELS), formula="forall c:Colour. <true*.paint(c)>true")
    assert result.holds
    assert "red and green. If an mCRL2 model declares more, give it as --data." in " ".join(result.value.assumptions)


def test_values_that_the_model_does_not_declare_are_pointed_out(model):
    result = verify.hml(system("paint(pink)"), formula="forall c:Colour. [paint(c)]false", data=model)
    assert "The labels have pink, which" in " ".join(result.value.assumptions)


def test_modalities_in_caals_syntax_may_use_it_too(model):
    assert verify.hml(system(*LABELS), formula="<true*.load([1, N])>tt", data=model).holds


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("<paint(rde)>true", "declares no such 'rde'; did you mean 'red'"),
        ("val(partial(1) == 7)", r"no equation gives the value of partial\(1\)"),
        ("val(id(nothing) == 1)", r"no equation gives the value of id\(nothing\)"),
        ("val(table(1))", "functions as values"),
        ("val(red in stock)", "bags"),
        ("forall t:Tree. val(size(t) > 0)", "infinitely many"),
        (f"{CLOCK} form val(#{{at(1), at(13)}} == 1);", r"make at\(1\) and at\(13\) equal"),
        ("sort B; cons z: B; s: B -> B; eqn s(z) = z; form forall b:B. val(b == z);", "for its constructor 's'"),
        ("sort A = B; B = A; form true;", "by itself"),
        ("map red: Nat; eqn red = 1; form <paint(red)>true;", "'red' is declared twice"),
        ("map f: Nat -> Nat; var n: Nat; eqn f(n + 1) = n; form val(f(1) == 0);", "a pattern with this operation"),
    ],
)
def test_what_the_model_does_not_decide_is_an_error(model, formula, expected):
    with pytest.raises(verify.InputError, match=expected):
        verify.hml(system(*LABELS), formula=formula, data=model)


def test_equations_that_do_not_end_are_named(model):
    result = verify.hml(system("a"), formula="val(endless(0) == 0)", data=model)
    assert result.verdict == "unknown"
    assert "'endless'" in result.message


@pytest.mark.parametrize(
    ("text", "expected"), [("sort D = struct a | ;", r"bad\.mcrl2:1:21"), ("<a>true", "expected an mCRL2 model")]
)
def test_a_broken_model_is_an_error(tmp_path, text, expected):
    (file := tmp_path / "bad.mcrl2").write_text(text)
    with pytest.raises(verify.InputError, match=expected):
        verify.hml(system("a"), formula="true", data=file)
