import pytest

import verify
from tests.oracles.workflows import EXECUTABLE, get, process, runs, send, seq, tag, when
from verify.model.tuning import tuned


def flow(*inside):
    return tag("flow", '<links><link name="one"/><link name="two"/></links>', *inside)


def linked(source=None, target=None):
    return tag(
        "empty", f'<source linkName="{source}"/>' * bool(source), f'<target linkName="{target}"/>' * bool(target)
    )


ERRORS = {
    "not well-formed": "<sequence></flow>",
    "did you mean 'invoke'": seq("<invok/>"),
    "cycle through the links": flow(linked("one", "two"), linked("two", "one")),
    "cycle through the link 'one'": flow(seq(linked(target="one"), linked("one"))),
    "did you mean 'one'": flow(linked("once")),
    "has no source": flow(linked(target="one")),
    "has no target": flow(linked("one")),
    "more than one source": flow(linked("one"), linked("one"), linked(target="one")),
    "boundary of a while": flow(tag("while", linked("one")), linked(target="one")),
    "no link into this activity": flow(linked("one"), '<empty joinCondition="$two"><target linkName="one"/></empty>'),
    "no scope named 'gone'": tag("faultHandlers", tag("catchAll", '<compensateScope target="gone"/>')) + "<empty/>",
    "only inside": "<rethrow/>",
    "directly inside <receive>": tag("receive", "<exit/>"),
    "waits for nothing": "<pick/>",
    "Entity 'nbsp' not defined": "<empty>&nbsp;</empty>",
}


@pytest.mark.parametrize(("message", "body"), ERRORS.items(), ids=ERRORS)
def test_errors_have_a_line(message, body):
    with pytest.raises(verify.InputError, match=message) as error:
        process(body)
    assert error.value.at.line == 2


def test_entities_are_refused_and_nothing_is_loaded(tmp_path, cli):
    (tmp_path / "other.txt").write_text("<not-well-formed")
    other = (tmp_path / "other.txt").as_uri()
    bomb = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    for doctype in (f'[<!ENTITY e12 SYSTEM "{other}">]', f"[{bomb}]", f'SYSTEM "{other}"'):
        (tmp_path / "p.bpel").write_text(f"<!DOCTYPE process {doctype}>\n<process><empty>&e12;</empty></process>")
        result = cli(f"info {tmp_path / 'p.bpel'}")
        assert result.status == 2
        assert "entities are never" in result.err
    assert verify.info(verify.parse(f'<!DOCTYPE process SYSTEM "{other}"><process><empty/></process>', "bpel")).holds


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n<process>{send("größe")}</process>'
    (tmp_path / "p.bpel").write_bytes(text.encode(encoding))
    assert verify.info(tmp_path / "p.bpel").actions == ["p!größe"]


def test_text_from_memory_is_not_decoded_again(tmp_path):
    (tmp_path / "p.bpel").write_text(f"<process>{send('other')}</process>")
    text = f'<?xml version="1.0" encoding="iso-8859-1"?><process><!-- \ufffd -->{send("größe")}</process>'
    assert verify.info(verify.parse(text, "bpel", path=str(tmp_path / "p.bpel"))).actions == ["p!größe"]


def test_bytes_in_no_declared_encoding_are_refused_where_they_matter(tmp_path):
    (tmp_path / "p.bpel").write_bytes(f"<process><!-- größe -->{send('a')}</process>".encode("latin-1"))
    assert verify.info(tmp_path / "p.bpel").actions == ["p!a"]
    (tmp_path / "p.bpel").write_bytes(f"<process>{send('größe')}</process>".encode("latin-1"))
    with pytest.raises(verify.InputError, match="not UTF-8"):
        verify.info(tmp_path / "p.bpel")


def test_a_place_is_where_the_tag_begins_however_long_the_file():
    model = process("<!-- <empty/> -->" + "\n" * 70_000 + '  <invoke\n operation="a"\n/>')
    at = model.content.root.body.at
    assert (at.line, at.column, at.length) == (70_002, 4, 6)


def test_vendor_extensions_are_listed():
    body = seq(
        '<my:exec name="java"/>', tag("extensionActivity", "<my:task/>"), "<my:annotation/>", send("a", "<my:retry/>")
    )
    message = verify.info(process(body)).message
    assert all(words in message for words in ("exec java (P.bpel:2)", "task (P.bpel:2)", "retry (P.bpel:2)"))
    assert runs(body) == {"a"}


def test_prefixed_elements():
    text = f'<b:process xmlns:b="{EXECUTABLE}" name="P"><b:invoke partnerLink="p" operation="a"/></b:process>'
    assert verify.info(verify.parse(text, "bpel")).actions == ["p!a"]


def test_a_namespace_need_not_be_a_uri():
    assert runs(send("a"), attributes='xmlns:odd=" not a uri "') == {"a"}


@pytest.mark.parametrize("text", ["", "<process><empty/>", "<process><empty/></process><process/>", "<x:process/>"])
def test_the_parser_does_not_recover_from_anything_else(text):
    with pytest.raises(verify.InputError, match="not well-formed"):
        verify.parse(text, "bpel")


def test_what_is_not_xpath_is_opaque():
    assert runs(when("return x.isBig();", send("a"), send("b"))) == {"a", "b"}


def test_deep_nesting_works_or_is_refused():
    assert runs("<scope>" * 300 + send("a") + "</scope>" * 300) == {"a"}
    assert runs("<sequence>" * 2000 + send("a") + "<empty/></sequence>" * 2000) == {"a"}
    with pytest.raises(verify.InputError, match="2,048 levels"):
        process("<sequence>" * 5000 + "</sequence>" * 5000)


def test_a_long_sequence_with_a_variable_for_each_message():
    steps = (get("q", variable=f"v{number}") + send("a", inputVariable=f"v{number}") for number in range(1500))
    assert verify.info(process(seq(*steps))).states == 3001


@tuned(least_transitions=100)
def test_a_process_with_too_many_transitions_is_given_up():
    calls = process(tag("flow", *(tag("sequence", send(f"m{number}") * 2) for number in range(4))))
    assert "more than 100 transitions" in verify.info(calls, max_states=2000).message
    assert verify.info(calls, max_states=5000).holds


@pytest.mark.parametrize(
    ("width", "branch"),
    [
        (17, send("m")),
        (200, send("m")),
        (11, send("m", outputVariable="v")),
        (17, when("my:wanted()", send("m"))),
        (17, tag("pick", get("m", "<empty/>", element="onMessage"))),
    ],
)
def test_a_flow_with_too_many_interleavings_is_refused_before_they_are_explored(width, branch):
    result = verify.info(process(tag("flow", *(branch.replace('"m"', f'"m{n}"') for n in range(width)))))
    assert result.verdict == "unknown"
    assert "--max-states" in result.message
