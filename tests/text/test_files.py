import codecs
import os
import unicodedata

import pytest

import verify
from tools.fuzz.targets import PARSERS, targets
from verify.suite.judging import judge
from verify.text.files import read_source, write_file

TEXTS = {"ccs": "* Café\nA = prêt.\n\t'b.A;\n", "aut": 'des (0, 2, 2)\n(0, "prêt", 1)\n(1,\t"\'b", 0)\n'}
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "code page in a comment": lambda text: text.encode().replace("Café".encode(), "Café".encode("cp1252")),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("extension", TEXTS)
def test_files_as_people_save_them(tmp_path, extension, saving):
    path = tmp_path / f"my model.{extension.upper()}"
    path.write_bytes(SAVINGS[saving](TEXTS[extension]))
    assert verify.bisim(verify.parse(TEXTS["ccs"]), path, equivalence="strong")
    assert verify.load(path).lts().step(1).places[0].line == 3


@pytest.fixture(scope="module")
def by_parser(tmp_path_factory):
    return targets(tmp_path_factory.mktemp("savings"))


@pytest.mark.parametrize("parser", sorted(set(PARSERS) - {"hml", "ltl", "guards", "xpath"}))
def test_every_kind_of_file_gives_the_same_result_however_it_is_saved(by_parser, parser):
    sample = by_parser[parser].samples[-1]
    clean = judge(sample.check)
    assert not clean.is_bad
    for saving in ("cr", "crlf", "bom", "utf-16", "no final newline"):
        sample.file.write_bytes(SAVINGS[saving](sample.text))
        assert judge(sample.check).message == clean.message, saving


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    def content():
        yield b"new"
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    with pytest.raises(verify.InputError, match="No space left"):
        write_file(str(tmp_path / "out"), content())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_convert_never_overwrites_its_input(tmp_path):
    (tmp_path / "a.ccs").write_text("A = a.A;")
    with pytest.raises(verify.InputError, match="also an input"):
        verify.convert(tmp_path / "a.ccs", output=tmp_path / "a.ccs")


def test_writing_keeps_a_pipe_a_pipe_and_a_private_file_private(tmp_path):
    pipe, private = tmp_path / "pipe", tmp_path / "private"
    os.mkfifo(pipe)
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    private.touch(0o600)
    for path in (pipe, private):
        write_file(str(path), "new")
    assert (os.read(reading, 9), pipe.is_fifo(), private.stat().st_mode & 0o777) == (b"new", True, 0o600)
    os.close(reading)


def test_a_name_that_is_too_long_is_bad_input(tmp_path):
    with pytest.raises(verify.InputError, match="cannot write"):
        write_file(str(tmp_path / ("x" * 300)), "new")


@pytest.mark.parametrize(
    ("encoding", "name"), [("ISO-8859-1", "café"), ("Shift_JIS", "注文"), ("windows-1251", "заказ")]
)
def test_xml_is_read_and_written_in_the_encoding_that_it_declares(tmp_path, encoding, name):
    path, text = tmp_path / "a.xml", f'<?xml version="1.0" encoding="{encoding}"?><a name="{name}"/>'
    write_file(str(path), text)
    assert path.read_bytes() == text.encode(encoding)
    assert read_source(str(path)).text == text


def test_an_unknown_encoding_is_named(tmp_path):
    (tmp_path / "a.xml").write_text('<?xml version="1.0" encoding="klingon"?><a/>')
    with pytest.raises(verify.InputError, match="'klingon', which is not known"):
        read_source(str(tmp_path / "a.xml"))
