"""Each rule is broken by one edit of a process that breaks none."""

from pathlib import Path

import pytest

import verify
from verify.notations.bpel.lint.rules import STANDARD

SPECS = Path(__file__).parents[4] / "specs" / "lint"
REPLY = '<reply partnerLink="buyer" operation="ask" variable="quote"/>'
RECEIVE = '<receive partnerLink="buyer" operation="ask" variable="request" createInstance="yes"/>'
LINKS = '<partnerLink name="other" partnerLinkType="q:QuotingLink" partnerRole="seller"/></partnerLinks>'
SETS = '<correlationSets><correlationSet name="key" properties="q:item"/></correlationSets>'
PARTS = '<toParts><toPart part="item" fromVariable="quote"/><toPart part="quantity" fromVariable="quote"/></toParts>'
PRICE = '<fromParts><fromPart part="price" toVariable="quote"/></fromParts>'
ITEM = '<fromParts><fromPart part="item" toVariable="quote"/></fromParts>'
UNDO = '<catchAll><compensateScope target="a"/></catchAll>'
EVENT = 'partnerLink="buyer" operation="note" variable="event" messageType="q:Request"'


def then(activity):
    return REPLY, REPLY + activity


def scope(inside, attributes=""):
    return f"<scope {attributes}>{inside}<empty/></scope>"


def catching(handlers, attributes=""):
    return then(scope(f"<faultHandlers>{handlers}</faultHandlers>", attributes))


def invoke(attributes, inside=""):
    return then(f'<invoke partnerLink="other" {attributes}>{inside}</invoke>')


def copy(source, target='<to variable="quote" part="price"/>'):
    return then(f"<assign><copy>{source}{target}</copy></assign>")


def event(attributes, inside="", own=""):
    return then(scope(f"<eventHandlers><onEvent {attributes}>{inside}{scope(own)}</onEvent></eventHandlers>"))


def linked(into="", out="", join=""):
    targets = "".join(f'<target linkName="{name}"/>' for name in into)
    sources = "".join(f'<source linkName="{name}"/>' for name in out)
    ends = (targets and f"<targets>{join}{targets}</targets>") + (sources and f"<sources>{sources}</sources>")
    return f"<empty>{ends}</empty>"


def flow(names, *branches):
    links = "".join(f'<link name="{name}"/>' for name in names)
    return then(f"<flow><links>{links}</links>{''.join(branches)}</flow>")


def correlation(attributes=""):
    return f'<correlations><correlation set="key" {attributes}/></correlations>'


def starting(operation, initiate):
    inside = correlation(f'initiate="{initiate}"')
    return f"{RECEIVE[:-2].replace('ask', operation)}>{inside}</receive>"


def pick(attributes, inside):
    return (
        RECEIVE,
        f'<pick createInstance="yes"><onMessage partnerLink="buyer" operation="ask" {attributes}{inside}</pick>',
    )


EDITS = {
    1: ('<input message="q:Request"/></operation>', '<output message="q:Request"/></operation>'),
    2: ('name="note"', 'name="ask"'),
    3: catching('<catch faultName="selectionFailure"><empty/></catch>', 'exitOnStandardFault="yes"'),
    5: ("<reply ", '<reply portType="q:Other" '),
    6: then("<rethrow/>"),
    7: then('<compensateScope target="a"/>'),
    8: then("<compensate/>"),
    10: ('"quote" messageType="q:Quote"', '"quote" messageType="q:Qoute"'),
    11: ('namespace="urn:quotes" location', 'namespace="urn:other" location'),
    12: ('namespace="urn:quotes" location', "location"),
    13: ('importType="http://schemas.xmlsoap.org/wsdl/"', 'importType="http://www.w3.org/2001/XMLSchema"'),
    14: ("<portType", '<message name="Quote"/><portType'),
    15: (' createInstance="yes"', ""),
    16: (' partnerRole="seller"', ""),
    17: ('myRole="seller"', 'myRole="seller" initializePartnerRole="yes"'),
    18: ('name="other"', 'name="buyer"'),
    19: ('<vprop:property name="item"', '<vprop:property name="item" element="q:item"'),
    20: (' part="item"/>\n</def', "/>\n</def"),
    21: copy('<from variable="quote" property="q:item"/>'),
    22: (
        "</definitions>",
        '<vprop:propertyAlias propertyName="q:item" messageType="q:Request" part="a"/></definitions>',
    ),
    23: ("</variables>", '<variable name="quote" messageType="q:Quote"/></variables>'),
    24: ("</variables>", '<variable name="a.b" messageType="q:Quote"/></variables>'),
    25: ("</variables>", '<variable name="a"/></variables>'),
    32: copy('<from variable="quote">1</from>'),
    33: copy("<from>1</from>", "<to>price</to>"),
    34: ('"quote" messageType="q:Quote"', '"quote" type="q:Quote"'),
    35: copy('<from partnerLink="other" endpointReference="myRole"/>'),
    36: copy('<from partnerLink="buyer" endpointReference="partnerRole"/>'),
    37: copy("<from>1</from>", '<to partnerLink="buyer"/>'),
    38: copy("<from><literal><a/><b/></literal></from>"),
    44: ("</correlationSets>", '<correlationSet name="key" properties="q:item"/></correlationSets>'),
    45: ('<vprop:property name="item" type="xsd:string"', '<vprop:property name="item"'),
    46: invoke('operation="note" inputVariable="request"', correlation('pattern="request"')),
    47: invoke('operation="note"'),
    48: invoke('operation="note" inputVariable="quote"'),
    50: invoke('operation="note"', '<toParts><toPart part="item" fromVariable="quote"/></toParts>'),
    51: invoke('operation="note" inputVariable="request"', PARTS),
    52: invoke('operation="ask" inputVariable="request" outputVariable="quote"', PRICE),
    53: invoke('operation="ask" inputVariable="request"', ITEM),
    54: invoke('operation="note"', PARTS.replace("quantity", "amount")),
    55: (RECEIVE, f"{RECEIVE[:-2]}>{ITEM}</receive>"),
    56: (RECEIVE, f"<wait><for>'PT1S'</for></wait>{RECEIVE}"),
    57: (RECEIVE, f"<flow>{starting('ask', 'join')}{starting('note', 'yes')}</flow>"),
    58: (REPLY, REPLY.replace('"quote"', '"request"')),
    59: (REPLY, f'{REPLY[:-2]}><toParts><toPart part="price" fromVariable="quote"/></toParts></reply>'),
    61: ("<reply ", '<reply messageExchange="lost" '),
    62: pick('variable="request">', "<empty/></onMessage><onAlarm><for>'PT1S'</for><empty/></onAlarm>"),
    63: pick('variable="request">', f"{ITEM}<empty/></onMessage>"),
    64: flow("aa", linked(out="a"), linked(into="a")),
    65: flow("", linked(out="a")),
    66: flow("a", linked(out="a")),
    67: flow("ab", linked(out="ab"), linked(into="ab")),
    68: flow("a", linked(out="aa"), linked(into="a")),
    69: flow("a", linked(out="a"), linked(into="aa")),
    70: flow("a", f"<while><condition>true()</condition>{linked(out='a')}</while>", linked(into="a")),
    71: flow("a", linked(out="a"), scope(f"<faultHandlers><catchAll>{linked(into='a')}</catchAll></faultHandlers>")),
    72: flow("a", f"<sequence>{linked(into='a')}{linked(out='a')}</sequence>"),
    73: flow("a", linked(out="a"), linked(into="a", join="<joinCondition>$b</joinCondition>")),
    76: then(
        f"""<forEach counterName="n">{scope('<variables><variable name="n" type="q:N"/></variables>')}</forEach>"""
    ),
    77: catching('<catchAll><compensateScope target="nowhere"/></catchAll>'),
    78: then(scope(f'<faultHandlers>{UNDO}</faultHandlers><scope name="a"><empty/></scope>')),
    79: catching(f"<catchAll>{scope('<compensationHandler><empty/></compensationHandler>')}</catchAll>"),
    80: catching(""),
    81: catching('<catch faultName="q:f" faultVariable="why"><empty/></catch>'),
    82: flow("ab", *(f"<scope><sequence>{linked(out=a)}{linked(into=b)}</sequence></scope>" for a, b in ("ab", "ba"))),
    83: then(scope("<eventHandlers/>")),
    84: event(EVENT.replace("buyer", "other")),
    85: event(EVENT, ITEM),
    86: event(EVENT, own='<variables><variable name="event" messageType="q:Request"/></variables>'),
    87: event(EVENT.replace("q:Request", "q:Quote")),
    88: event(EVENT, correlation().replace("key", "lost")),
    89: event(f'{EVENT} messageExchange="lost"'),
    90: event(EVENT.replace('messageType="q:Request"', "")),
    91: then(f"""<scope isolated="yes">{scope("", 'isolated="yes"')}</scope>"""),
    92: then(scope("", 'name="a"') * 2),
    93: catching('<catch faultName="q:f"><empty/></catch>' * 2),
    95: (REPLY, event(EVENT)[1] + copy("<from>$event.quantity</from>")[1]),
}


def findings(folder, old="", new=""):
    process = (SPECS / "quotes.bpel").read_text().replace("</partnerLinks>", LINKS)
    files = {
        "quotes.bpel": process.replace("</variables>", f"</variables>{SETS}"),
        "quotes.wsdl": (SPECS / "quotes.wsdl").read_text(),
    }
    assert any(old in text for text in files.values())
    for name, text in files.items():
        (folder / name).write_text(text.replace(old, new, 1))
    return verify.lint(folder / "quotes.bpel").findings


def test_every_rule_has_a_case():
    assert EDITS.keys() == STANDARD.keys()


@pytest.mark.parametrize("number", EDITS)
def test_a_breach_is_found_under_its_number(number, tmp_path):
    assert f"SA{number:05}" in [finding["rule"] for finding in findings(tmp_path, *EDITS[number])]


@pytest.mark.parametrize(
    "edit",
    [
        ("", ""),
        event(EVENT, correlation()),
        invoke('operation="ask"', correlation('pattern="request"') + PARTS + PRICE),
        flow("ab", linked(out="a"), linked("a", "b", "<joinCondition>not($a)</joinCondition>"), linked(into="b")),
        catching('<catch faultName="joinFailure"><rethrow/></catch>', 'exitOnStandardFault="yes"'),
        (RECEIVE, f"<empty/><flow>{starting('ask', 'join')}{starting('note', 'join')}</flow>"),
        copy('<from><literal><rethrow xmlns=""/></literal></from>'),
    ],
)
def test_what_the_standard_allows_is_left_alone(edit, tmp_path):
    assert findings(tmp_path, *edit) == []


def test_a_finding_names_its_line_and_the_definition_that_it_contradicts(tmp_path):
    (found,) = findings(tmp_path, *EDITS[58])
    assert (found["line"], found["column"]) == (16, 6)
    assert [(Path(place["file"]).name, place["line"]) for place in found["related"]] == [
        ("quotes.bpel", 8),
        ("quotes.wsdl", 5),
    ]


def test_a_missing_import_is_a_remark_and_no_finding(tmp_path):
    (tmp_path / "alone.bpel").write_text((SPECS / "quotes.bpel").read_text())
    result = verify.lint(tmp_path / "alone.bpel")
    assert (result.verdict, result.findings) == ("holds", [])
    assert "quotes.wsdl is missing" in result.message


def test_an_older_dialect_is_held_only_to_the_rules_that_it_has(tmp_path):
    old = "http://schemas.xmlsoap.org/ws/2003/03/business-process/"
    body = '<assign><copy><from expression="1"/></copy></assign><compensate/>'
    (tmp_path / "old.bpel").write_text(f'<process xmlns="{old}"><sequence>{body}</sequence></process>')
    assert [finding["rule"] for finding in verify.lint(tmp_path).findings] == ["SA00008"]


def test_the_reference_lists_every_rule():
    page = (SPECS.parents[1] / "docs" / "reference" / "lint.md").read_text()
    assert [rule.name for rule in STANDARD.values() if f"| {rule.name} | {rule.text} |" not in page] == []
