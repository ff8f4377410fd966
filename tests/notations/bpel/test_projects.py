"""Folders and zip files: their WSDL, their descriptors, their separate systems, and bad input."""

import shutil
import zipfile
from pathlib import Path

import pytest

import verify
from tests.oracles.workflows import get, let, process, reply, send, seq, tag, when
from verify.notations.bpel.project.folder import Archive, Folder
from verify.notations.bpel.project.imports import definitions_of
from verify.notations.bpel.project.names import Name

ASK = send("ask", link="out", outputVariable="answer")
GOOD = seq(get("ask", link="in", createInstance="yes"), reply("ask", "in"))
SILENT = seq(get("ask", link="in", createInstance="yes"), get("never", link="in"), reply("ask", "in"))


@pytest.fixture
def store(specs, tmp_path):
    return Path(shutil.copytree(specs / "store" / "v1", tmp_path / "store"))


def write(folder, **bodies):
    folder.mkdir(parents=True, exist_ok=True)
    for name, body in bodies.items():
        (folder / f"{name}.bpel").write_text(process(body, name).source.text)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def verdicts(result):
    return {row["system"]: row["verdict"] for row in result.systems}


def deploy(folder, called):
    def entry(name, use, link, service):
        return (
            f'<process name="{name}"><{use} partnerLink="{link}"><service name="{service}" port="p"/></{use}></process>'
        )

    providers = "".join(entry(name, "provide", "in", name) for name in ("Good", "Silent"))
    (folder / "deploy.xml").write_text(f"<deploy>{entry('Client', 'invoke', 'out', called)}{providers}</deploy>")


def compose(folder, called):
    parts = [
        f'<component name="{n}"><implementation.bpel src="{n}.bpel"/></component>' for n in ("Client", "Good", "Silent")
    ]
    wire = f"<wire><source.uri>Client/out</source.uri><target.uri>{called}/in</target.uri></wire>"
    (folder / "composite.xml").write_text(f"<composite>{''.join(parts)}{wire}</composite>")


@pytest.mark.parametrize("describe", [deploy, compose])
@pytest.mark.parametrize(
    ("called", "expected"),
    [
        ("Good", {"Client + Good": "holds", "Silent": "holds"}),
        ("Silent", {"Client + Silent": "fails", "Good": "holds"}),
        ("Elsewhere", {"Client": "holds", "Good": "holds", "Silent": "holds"}),
    ],
)
def test_the_descriptor_says_who_is_called(tmp_path, describe, called, expected):
    write(tmp_path, Client=ASK, Good=GOOD, Silent=SILENT)
    describe(tmp_path, called)
    assert verdicts(verify.terminates(tmp_path)) == expected


def test_deployed_processes_that_start_each_other_are_started_from_outside(tmp_path):
    def passing(own, other):
        start = get(own, link="in", createInstance="yes", variable="v")
        return seq(start, when("false()", send(other, link="out")))

    def entry(own, other):
        uses = f'<provide partnerLink="in"><service name="{own}" port="p"/></provide>'
        uses += f'<invoke partnerLink="out"><service name="{other}" port="p"/></invoke>'
        return f'<process name="{own}">{uses}</process>'

    write(tmp_path, Ping=passing("ping", "pong"), Pong=passing("pong", "ping"))
    assert verify.deadlock(tmp_path).verdict == "fails"
    (tmp_path / "deploy.xml").write_text(f"<deploy>{entry('Ping', 'Pong')}{entry('Pong', 'Ping')}</deploy>")
    assert verify.deadlock(tmp_path).holds


@pytest.mark.parametrize(("later", "verdict"), [("<empty/>", "holds"), (let("ticket.number", "1"), "fails")])
def test_a_message_that_is_only_sent_may_have_no_parts(later, verdict):
    declared = '<variables><variable name="ticket" messageType="my:ticket"/></variables>'
    body = seq(get("go", link="in", createInstance="yes"), send("create", inputVariable="ticket"), later)
    result = verify.terminates(process(declared + body))
    assert (result.verdict, "so they have no parts" in result.message) == (verdict, verdict == "holds")


def test_counted_branches_past_the_bound_are_named_as_the_cause():
    bounds = tag("startCounterValue", "1"), tag("finalCounterValue", "$v.count")
    body = tag("scope", seq(send("ask", outputVariable="answer"), let("sum", "$sum + $i")))
    rounds = tag("forEach", *bounds, body, parallel="yes", counterName="i")
    start = get("go", link="in", createInstance="yes", variable="v")
    summing = process(seq(start, let("sum", "0"), rounds, when("$sum = 3", send("three"))))
    assert verify.ltl(summing, formula="G !three").verdict == "fails"
    assert "more than 1 branches" in verify.ltl(summing, formula="G !three", bound=1).message


def test_a_call_to_a_process_that_lacks_the_operation_blocks(tmp_path):
    write(tmp_path, Client=send("aks", link="out"), Good=GOOD, Silent=SILENT)
    deploy(tmp_path, "Good")
    assert verdicts(verify.terminates(tmp_path))["Client + Good"] == "fails"


def test_a_slip_in_a_name_is_pointed_out_where_no_descriptor_tells(tmp_path):
    write(tmp_path, Client=send("asks", link="out"), Good=GOOD)
    assert "Client sends 'asks', but Good receives 'ask'" in verify.terminates(tmp_path).message


def test_options_reach_the_system_that_they_name(tmp_path):
    write(tmp_path, Client=ASK, Good=GOOD, Silent=SILENT)
    deploy(tmp_path, "Good")
    assert verdicts(verify.terminates(tmp_path, wire={"Client.out": "Silent"}))["Client + Silent"] == "fails"
    assert verdicts(verify.terminates(tmp_path, closed=["Silent.in"])) == {"Client + Good": "holds", "Silent": "fails"}
    with pytest.raises(verify.InputError, match="--closed names 'nothing'"):
        verify.terminates(tmp_path, closed=["nothing"])


def test_versions_in_one_folder_stay_apart(specs):
    assert list(verdicts(verify.deadlock(specs / "store")).values()).count("fails") == 1


def test_a_question_about_one_system_asks_for_a_pick(store):
    with pytest.raises(verify.InputError, match="2 separate systems; pick one"):
        verify.ltl(store, formula="F reserve")
    assert verify.ltl(f"{store}:Stock", formula="F reserve").holds


def test_a_zip_file_is_its_folder(store):
    edit(store / "stock.bpel", 'operation="refused"', 'operation="refusde"')
    archive = shutil.make_archive(str(store), "zip", store.parent, "store")
    result = verify.terminates(archive)
    assert verdicts(result) == verdicts(verify.terminates(store)) == {"Feedback": "holds", "Shop + Stock": "fails"}
    assert "store.zip/store/stock.bpel:" in result.message
    assert "takeRequest" in result.to_html()


@pytest.mark.parametrize("name", ["../outside.bpel", "/outside.bpel", "a/../../outside.bpel", "..\\outside.bpel"])
def test_a_zip_file_that_leaves_its_folder_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr(name, "")
    with pytest.raises(verify.InputError, match="lies outside its folder"):
        verify.terminates(tmp_path / "p.zip")


@pytest.mark.parametrize("limit", [{"most_bytes": 100}, {"most_members": 2}])
def test_a_zip_file_past_the_limits_is_refused(store, limit):
    with pytest.raises(verify.InputError, match="unpacks to more than"):
        Archive(shutil.make_archive(str(store), "zip", store), **limit)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_file_of_another_method_is_refused(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "p.zip", "w", method) as archive:
        archive.writestr("P.bpel", process(GOOD).source.text)
    with pytest.raises(verify.InputError, match="unpack it yourself"):
        verify.terminates(tmp_path / "p.zip")


def test_what_is_no_project_is_an_error(tmp_path):
    with pytest.raises(verify.InputError, match=r"holds no \.bpel file"):
        verify.terminates(tmp_path)
    (tmp_path / "p.zip").write_text("PK")
    with pytest.raises(verify.InputError, match="cannot read the zip file"):
        verify.terminates(tmp_path / "p.zip")


@pytest.mark.parametrize(
    ("name", "text", "remark"),
    [
        ("store.wsdl", None, "store.wsdl is missing"),
        ("store.wsdl", "<definitions>", "store.wsdl is not read: this is not well-formed"),
        ("deploy.xml", "<deploy", "deploy.xml is not read"),
    ],
)
def test_a_missing_or_damaged_file_gives_one_remark(store, name, text, remark):
    (store / name).unlink() if text is None else (store / name).write_text(text)
    result = verify.terminates(store)
    assert verdicts(result) == {"Feedback": "holds", "Shop + Stock": "holds"}
    assert result.message.count(remark) == 1


@pytest.mark.parametrize("location", ["../store.wsdl", "%2e%2e/store.wsdl", "ABSOLUTE", "link.wsdl"])
def test_no_import_leaves_the_project(store, location):
    outside = Path(shutil.move(store / "store.wsdl", store.parent))
    (store / "link.wsdl").symlink_to(outside)
    edit(store / "shop.bpel", "store.wsdl", location.replace("ABSOLUTE", str(outside)))
    folder = Folder(str(store))
    definitions = definitions_of(folder.document("shop.bpel"), folder)
    assert (definitions.documents, len(definitions.remarks)) == ([], 1)


def test_a_damaged_process_is_an_error_and_an_undeployed_one_is_left_out(store):
    write(store, Spare=SILENT)
    assert "Spare.bpel is left out" in verify.terminates(store).message
    edit(store / "stock.bpel", "</if>", "")
    with pytest.raises(verify.InputError, match=r"stock\.bpel:\d+"):
        verify.terminates(store)


def test_the_shapes_of_a_schema(store):
    schema = """<types><schema targetNamespace="urn:s" xmlns:s="urn:s" xmlns="http://www.w3.org/2001/XMLSchema">
      <simpleType name="size"><restriction base="int"><maxInclusive value="9"/></restriction></simpleType>
      <complexType name="base"><sequence><element name="size" type="s:size"/></sequence></complexType>
      <element name="box"><complexType><complexContent><extension base="s:base">
        <choice><element ref="s:box" maxOccurs="unbounded"/><element name="toy" type="string"/></choice>
        <attribute name="open" type="boolean" use="required"/>
      </extension></complexContent></complexType></element>
    </schema></types></definitions>"""
    edit(store / "store.wsdl", "</definitions>", schema)
    folder = Folder(str(store))
    schemas = definitions_of(folder.document("shop.bpel"), folder).schemas
    box = schemas.element(Name("urn:s", "box"))
    found = [schemas.below(box, path.split("/")) for path in ("size", "toy", "@open", "box/size")]
    expected = [("int", 1, 1), ("string", 0, 1), ("bool", 1, 1), ("int", 0, None)]
    assert [(shape.sort, shape.least, shape.most) for shape in found] == expected
    assert (found[0].facets, schemas.below(box, ["lid"])) == ({"maxInclusive": "9"}, None)


def test_compat_compares_the_types_of_the_wsdl(store, specs):
    other = specs / "store" / "v1"
    assert verify.compat(other / "shop.bpel", store / "stock.bpel").holds
    edit(store / "store.wsdl", '"xsd:int"', '"xsd:boolean"')
    assert verify.compat(other / "shop.bpel", store / "stock.bpel").verdict == "fails"
    assert "has quantity as boolean, not int" in verify.conform(other / "shop.bpel", store / "shop.bpel").message


@pytest.mark.parametrize(("parameters", "verdict"), [("t: string", "holds"), ("t: int", "fails")])
def test_compat_sets_the_wsdl_against_a_typed_automaton(store, parameters, verdict):
    visitor = verify.parse(f"initial 0\nfinal 1\n0 -> 1 : !rate({parameters})", "sts")
    assert verify.compat(visitor, store / "feedback.bpel").verdict == verdict


def test_a_process_that_is_gone_does_not_conform(store, specs):
    (store / "feedback.bpel").unlink()
    result = verify.conform(specs / "store" / "v1", store)
    assert [row["verdict"] for row in result.processes] == ["fails", "holds", "holds"]


def test_folders_are_compared_on_a_link_of_one_of_their_processes(store, specs):
    def answers(new, link):
        return {
            row["process"]: row["verdict"] for row in verify.conform(specs / "store" / "v1", new, link=link).processes
        }

    (store / "feedback.bpel").unlink()
    assert answers(store, "customer") == {"Shop": "holds", "Stock": "holds"}
    assert answers(store, "Feedback.visitor") == {"Feedback": "fails"}
    assert answers(specs / "store" / "v2", "Shop.customer") == {"Shop": "holds", "Stock": "unknown"}
    with pytest.raises(verify.InputError, match="did you mean 'customer'"):
        answers(store, "costumer")


@pytest.mark.parametrize(("marker", "is_read"), [("pom.xml", True), (".project", True), ("notes.xml", False)])
def test_a_lone_process_imports_from_above_if_that_is_its_project(store, marker, is_read):
    (store / "deploy.xml").rename(store / marker)
    (store / "src").mkdir()
    edit((store / "shop.bpel").rename(store / "src" / "shop.bpel"), "store.wsdl", "../store.wsdl")
    assert ("give a folder that holds both" in verify.terminates(store / "src" / "shop.bpel").message) != is_read
    assert "not read" not in verify.terminates(store).message


@pytest.mark.parametrize(("newer", "verdict"), [("a", "holds"), ("b", "unknown"), (None, "unknown")])
def test_a_subprocess_is_part_of_a_version(tmp_path, newer, verdict):
    for folder, operation in (("old", "a"), ("new", newer)):
        write(tmp_path / folder, P=tag("extensionActivity", tag("my:call", target="my:Part")))
        if operation:
            (tmp_path / folder / "part.sbpel").write_text(tag("subProcess", send(operation), name="Part"))
    assert verify.conform(tmp_path / "old", tmp_path / "new").verdict == verdict


def share(folder, publisher, second):
    def entry(name, use, extra=""):
        return tag("process", tag(use, '<service name="news" port="p"/>', extra, partnerLink="topic"), name=name)

    first = get("tell", link="topic", createInstance="yes")
    write(folder, Publisher=publisher, First=seq(first, send("one")), Second=seq(first, second))
    subscribers = (entry(name, "provide", "<enableSharing/>") for name in ("First", "Second"))
    (folder / "deploy.xml").write_text(tag("deploy", entry("Publisher", "invoke"), *subscribers))


TELL = send("tell", link="topic")


@pytest.mark.parametrize(("second", "verdict"), [(send("two"), "holds"), (get("more", link="topic"), "fails")])
def test_every_subscriber_of_a_shared_service_gets_the_message(tmp_path, second, verdict):
    share(tmp_path, TELL, second)
    assert verdicts(verify.terminates(tmp_path)) == {"First + Publisher + Second": verdict}
    assert verify.ltl(tmp_path, formula="F one").holds


@pytest.mark.parametrize("publisher", [send("tell", link="topic", outputVariable="v"), tag("flow", TELL, "<exit/>")])
def test_a_shared_call_that_is_not_followed_is_unknown(tmp_path, publisher):
    share(tmp_path, publisher, "<empty/>")
    result = verify.terminates(tmp_path)
    assert (result.verdict, "--wire Publisher.topic=First.topic" in result.message) == ("unknown", True)
    assert verify.terminates(tmp_path, wire={"Publisher.topic": "First.topic"}).verdict != "unknown"
