from random import Random

import pytest

import verify
from tests.oracles.roles import random_party
from verify import InputError
from verify.model.automaton import Action, Direction, Mark, Parameter
from verify.notations.automata import writer as automata_writer
from verify.semantics.peers import resolved


def parties(text, extension="fsa"):
    return verify.parse(text, extension, path="file").content.parties


def meaning(party):
    return party.name, party.initial, party.final, list(party.transitions), dict(party.marks), party.vocabulary


def test_declarations_come_in_any_order_and_keywords_can_name_states():
    (party,) = parties("  lead->final:P ? 10min # a -> b : !c\n\n⊙ lead\nfinal final\nfinal a-b, 2\n\tinitial lead")
    assert (party.name, party.initial, party.final) == ("file", "lead", {"final", "a-b", "2"})
    assert party.marks == {"lead": Mark.LEAD}
    assert [(t.source, t.target, t.action) for t in party.transitions] == [
        ("lead", "final", Action(Direction.RECEIVE, "10min", "P"))
    ]


def test_every_transition_knows_its_place_however_it_is_spelled():
    lines = [
        "initial 0",
        *(f"{' ' * (n % 3)}{n} -> {n + 1} : {'!' + ' ' * (n % 700 == 0)}m # é\n" for n in range(2500)),
    ]
    (party,) = parties("\n".join(lines))
    assert [(t.at.line, t.at.column) for t in party.transitions] == [(2 + 2 * n, 1 + n % 3) for n in range(2500)]
    assert {t.action for t in party.transitions} == {Action(Direction.SEND, "m")}
    assert party.states["7"] == party.transitions[7].at


def test_a_line_means_the_same_in_a_run_of_plain_lines_as_alone_from_seed_0():
    """A name in quotes takes a line out of its run."""
    random = Random(0)
    labels = ["!a", "P?b.c", "tau", "!tau", "?a(x: int,y)", "é!1-2( x :t)"]

    def line():
        one, other = random.choices(["0", "1", "final", "a-b", "lead"], k=2)
        step = f"@{one}@{random.choice(['->', ' -> '])}{other}{random.choice([':', '  : '])}{random.choice(labels)}"
        text = random.choice([step, step, step, f"final @{one}@,{other}", f"follow  @{one}@, {other}", ""])
        return random.choice(["", "\t"]) + text + random.choice(["", " ", " # a -> b : !c"])

    def places(party):
        return [(state, at.line) for state, at in party.states.items()], [t.at.line for t in party.transitions]

    for _ in range(40):
        text = "\n".join(random.sample([*(line() for _ in range(8)), "initial 1"], 9))
        (plain,), (quoted,) = (parties(text.replace("@", quote), "sts") for quote in ("", '"'))
        assert (meaning(plain), places(plain)) == (meaning(quoted), places(quoted))
        assert next(iter(plain.states)) == "1"


def test_data_and_parameters():
    text = """message Note(text: string, size: int)
        condition Odd = Note.text == "a]#b"  # a comment
        condition Opaque
        ack Seen for Note
        initial "a b"
        "a b" -> 1 : ?Note [Odd or Note.text == 'x]'] needs Order, Pay forgets Opaque
        1 -> 1 : "The Bank"!login(usr: string, pwd)
        1 -> 2 : tau"""
    (party,) = parties(text, "gfsa")
    first, second, third = party.transitions
    assert (first.source, first.needs, first.forgets) == ("a b", ("Order", "Pay"), ("Opaque",))
    assert second.action == Action(Direction.SEND, "login", "The Bank", (Parameter("usr", "string"), Parameter("pwd")))
    assert third.action is None
    assert party.vocabulary.acknowledgements == {"Seen": "Note"}
    assert party.vocabulary.conditions["Odd"].definition.operands[1].value == "a]#b"
    assert meaning(*parties(automata_writer.write([party], ".gfsa"), "gfsa")) == meaning(party)
    with pytest.raises(InputError, match="cannot hold"):
        automata_writer.write([party], ".fsa")


def test_what_is_written_reads_back_from_seed_0(specs):
    files = [file for pattern in ("*/*.fsa", "*/*.gfsa", "*/*.sts") for file in sorted(specs.glob(pattern))]
    texts = [(file.read_text("utf-8"), file.suffix) for file in files]
    for text, suffix in texts + [(random_party(Random(seed), "QR").text(), ".fsa") for seed in range(30)]:
        read = parties(text, suffix[1:])
        assert list(map(meaning, parties(automata_writer.write(read, suffix), suffix[1:]))) == list(map(meaning, read))


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("a -> b : !x", "1:1", "add a line such as 'initial a'"),
        ("# nothing", "1:1", "no party"),
        ("initial a\ninitial b", "2:9", "one initial state"),
        ("initial a\na -> b : !x\na -> b : ?y", "3:1", "add 'lead a'"),
        ("initial a\nlead a\nfollow a", "3:8", "both lead and follow"),
        ("party A\ninitial a\nparty A", "3:7", "given twice"),
        ("initial a\nparty B\ninitial a", "1:1", "belongs to no party"),
        ("intial a", "1:8", "did you mean 'initial'"),
        ("initial: a", "1:8", "leave out the ':'"),
        ("initial a\nfinal a b", "2:9", "commas"),
        ("initial a\na -> b !x", "2:8", "from -> to"),
        ("initial a\na -> b : x", "2:10", "!x to send"),
        ("initial a\na -> b : !x;", "2:12", "needs no ending"),
        ("initial a\na -> b : tau", "2:10", ".gfsa"),
        ("initial a\n  a -> b : !x\n  a -> b : tau  # t", "3:12", ".gfsa"),
        ("initial a\na -> b : !x [y]", "2:13", ".gfsa"),
        ("initial a\na -> b : !x(n: int)", "2:13", ".sts"),
    ],
)
def test_an_error_has_a_place_and_a_way_forward(text, place, words):
    with pytest.raises(InputError) as error:
        parties(text)
    assert str(error.value).startswith(f"file.fsa:{place}: error:")
    assert words in error.value.message


@pytest.mark.parametrize(
    ("line", "column", "word"),
    [
        ("tau -> tau : tau  # t", 14, "tau"),
        ("a -> b : !n( n: int) ", 14, "n"),
        ('lead "a b", b\nfollow "b, a", b', 16, "b"),
        ('lead "a b"\n⊕"a b"', 2, '"a b"'),
        ('initial a, "#"', 12, '"#"'),
    ],
)
def test_an_error_underlines_the_word_at_fault(line, column, word):
    with pytest.raises(InputError) as error:
        parties(f"initial a\n{line}")
    at = error.value.at
    assert (at.column, at.text[at.column - 1 :][: at.length]) == (column, word)


def system(*actions):
    return parties(
        "".join(
            f"party {n}\ninitial 0\n" + "".join(f"{i} -> {i + 1} : {a}\n" for i, a in enumerate(own.split()))
            for n, own in zip("ABC", actions, strict=False)
        )
    )


def test_a_peer_that_is_left_out_is_the_only_one_that_can_be_meant():
    found = resolved(system("!x !y", "?x !unheard", "?y B?x"))
    assert [[t.peer for t in party.transitions] for party in found] == [["B", "C"], ["A", "A"], ["A", "B"]]


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        (("!x", "?x", "?x"), "ambiguous, since B and C"),
        (("B!x C!x !y", "?x", "?x"), "no other party receives y"),
        (("b!x", "?x"), "did you mean 'B'"),
        (("A!x", "?x"), "names itself"),
    ],
)
def test_an_unknown_or_ambiguous_peer_is_an_error(actions, words):
    with pytest.raises(InputError, match=words) as error:
        resolved(system(*actions))
    assert error.value.at
