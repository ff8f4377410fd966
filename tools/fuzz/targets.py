"""For each parser, the example checks that use it. An attempt damages one input of one check, and runs it."""

import json
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from random import Random

import verify
from tools.fuzz.damage import Damage
from verify.model.errors import InternalError
from verify.model.source import Source
from verify.model.suite import Check
from verify.notations.table import notation_of
from verify.report.data import render
from verify.suite.finding import checks_in
from verify.suite.judging import prepared
from verify.suite.shipping import files_of
from verify.text.files import read_source

EXAMPLES = (Path(__file__).resolve().parents[2] / "specs", Path(__file__).with_name("samples").resolve())
PARSERS = (
    *("aut", "ccs", "caal", "fsa", "gfsa", "sts", "machines", "itaca", "bpel", "ebbp"),
    *("local_types", "scribble"),
    *("guards", "xpath", "hml", "ltl"),
    *("checks", "caal-properties", "workbench", "witness", "run", "map", "synonyms"),
)
_BY_OPTION = {"--replay": "witness", "--run": "run", "--map": "map", "--synonyms": "synonyms"}
_UNDER_CHECK = {".checks": "checks", ".caal": "caal-properties"}
_EMBEDDED = {
    "gfsa": ("guards", r"(?m)(?:\[|^condition \w+ = )([^\]\n#]+)"),
    "bpel": ("xpath", r"(?:[cC]ondition|from|CounterValue|for|branches)>([^<\n]+)</"),
}
_MOST_STATES, _LARGEST_SAMPLE = 2000, 50_000


@dataclass(frozen=True)
class Sample:
    """The stretch from `start` to `end` of the text of a check's `file`; or with no file, of its formula."""

    check: Check
    file: Path | None
    text: str
    start: int = 0
    end: int | None = None

    @property
    def stretch(self) -> str:
        return self.text[self.start : self.end]

    def with_stretch(self, stretch: str) -> "Sample":
        text = self.text[: self.start] + stretch + self.text[self.start + len(self.stretch) :]
        return replace(self, text=text, end=self.start + len(stretch))

    def run(self, *, report: bool = False) -> bool:
        """Whether it is accepted. Any exception would be exit status 70."""
        words = self.check.words if self.file else (*self.check.words, f"--formula={self.text}")
        original = self.file.read_bytes() if self.file else b""
        try:
            if self.file:
                self.file.write_bytes(self.text.encode())
            return _result(replace(self.check, words=words), report) is not None
        finally:
            if self.file:
                self.file.write_bytes(original)


class Target:
    def __init__(self, samples: list[Sample]) -> None:
        self.samples = samples

    @cached_property
    def _damage(self) -> Damage:
        return Damage(sample.stretch for sample in self.samples)

    def damaged(self, seed: int, survivors: Sequence[Sample] = ()) -> Sample:
        """`survivors` were damaged and still accepted. Going on from them leads far from the examples."""
        random = Random(seed)
        file = random.choice(list(dict.fromkeys(sample.file for sample in self.samples)))
        sample = random.choice([sample for sample in self.samples if sample.file == file])
        sample = random.choice(survivors) if survivors and random.random() < 0.7 else sample
        return sample.with_stretch(self._damage(sample.stretch, random))


def targets(scratch: Path, folders: Iterable[Path] = EXAMPLES) -> dict[str, Target]:
    """They work on a copy of the folders in `scratch`."""
    for folder in folders:
        shutil.copytree(folder, scratch / folder.name, copy_function=shutil.copyfile, dirs_exist_ok=True)
    found: dict[str, list[Sample]] = defaultdict(list)
    for file in sorted(scratch.rglob("*.checks")):
        for check in checks_in(str(file)):
            if check.expected in ("holds", "fails"):
                for parser, sample in _samples(_with_witness(check), scratch.resolve()):
                    found[parser].append(sample)
    return {parser: Target(found[parser]) for parser in PARSERS}


def _with_witness(check: Check) -> Check:
    """A comment `witness of COMMAND...` says where the file of `--replay` comes from."""
    if check.comment.startswith("witness of "):
        result = _result(replace(check, words=tuple(shlex.split(check.comment)[2:])))
        assert result is not None
        file = check.folder / check.words[check.words.index("--replay") + 1]
        file.write_text(json.dumps(result.to_json() | {"message": ""}, default=str, indent=0))
    return check


def _samples(check: Check, scratch: Path) -> Iterator[tuple[str, Sample]]:
    before = dict(zip(check.words[1:], check.words, strict=False))
    yield from ((check.words[0], Sample(check, None, word)) for word in before if before[word] == "--formula")
    for name in files_of(check):
        file = (check.folder / name).resolve()
        if not file.is_relative_to(scratch) or file.stat().st_size > _LARGEST_SAMPLE:
            continue
        with suppress(verify.InputError):  # A folder of candidates may hold other files.
            source = read_source(str(file))
            is_suite = check.words[0] == "check"
            parser = (
                _UNDER_CHECK.get(file.suffix, "workbench") if is_suite else _BY_OPTION.get(before.get(str(name), ""))
            )
            parser = parser or _parser_of(source)
            yield parser, Sample(check, file, source.text)
            if parser in _EMBEDDED:
                inner, pattern = _EMBEDDED[parser]
                yield from (
                    (inner, Sample(check, file, source.text, *m.span(1))) for m in re.finditer(pattern, source.text)
                )


def _parser_of(source: Source) -> str:
    extension = Path(source.path).suffix[1:].lower()
    return (
        extension if extension in ("fsa", "gfsa", "sts", "caal") else type(notation_of(source)).__module__.split(".")[2]
    )


def _result(check: Check, report: bool = False) -> verify.Result | None:
    with chdir(check.folder), suppress(verify.InputError):
        call = prepared(check)
        if call.command.has("max_states"):
            most = min(call.given.get("max_states", _MOST_STATES), _MOST_STATES)
            call = call._replace(given={**call.given, "max_states": most})
        result = call.run()
        data = result.to_json() if report else render(result.value)  # Suspects take far longer than the check.
        if data.get("unfinished"):
            raise InternalError(next(line["message"] for line in data["checks"] if line["status"] == "unfinished"))
        if report:
            result.to_html()
        return None if data.get("malformed") else result
    return None
