"""Reads `.checks` files: `OUTCOME COMMAND ARGUMENTS... [=> EXPECTATIONS...]` a line, split as a shell would."""

import re
from collections.abc import Iterator
from dataclasses import replace

from verify.model.errors import InputError, suggestion
from verify.model.source import Source, Span
from verify.model.suite import Check, Expectation
from verify.text.files import NOT_UTF8, UNDECODABLE, decoded, opened

OUTCOMES = {"holds": "holds", "fails": "fails", "error": "error", "unknown": "unknown", "ok": "holds"}
_BLANKS = " \t\f\v\u00a0"
_QUOTED = re.compile(r"""\\(.)|'([^']*+)'|"((?>(?:[^"\\]|\\.)*))\"""")
_WORD = re.compile(rf"""(?=[^{_BLANKS}])(?>(?:[^{_BLANKS}'"\\]|{_QUOTED.pattern})*)(?P<unclosed>['"\\].*)?""")


def read(path: str) -> Source:
    """Unlike a model's, its accented letters keep their spelling, since file systems may tell two apart."""
    with opened(path) as file:
        return Source(path, re.sub("\r\n?", "\n", decoded(file.read(), path)))


def checks(source: Source) -> Iterator[Check]:
    """A malformed line gives a check with its `error`, so that the others still run."""
    for number, text in enumerate(source.lines, 1):
        whole = Check(source.path, number, text.strip())
        line = Source(source.path, text, number)
        try:
            if words := list(_words(line)):
                yield _check(whole, words)
        except InputError as error:
            yield replace(whole, error=error)


def _words(line: Source) -> Iterator[tuple[str, Span]]:
    """Up to a `#` that starts a word. `shlex` would cut a name such as `A#1`, and is quadratic in a long formula."""
    for match in _WORD.finditer(line.text):
        if match[0].startswith("#"):
            return
        at = Span(line, line.first_line, match.start() + 1, len(match[0]))
        if match["unclosed"] == "\\":
            raise InputError("a check must stand on one line, so it cannot end in a backslash", at)
        if match["unclosed"]:
            raise InputError("a quotation is not closed; an action such as 'a needs double quotes around it", at)
        if UNDECODABLE in match[0] or "\0" in match[0]:
            raise InputError(NOT_UTF8, at)
        yield _QUOTED.sub(_unquoted, match[0]), at


def _unquoted(part: re.Match[str]) -> str:
    escaped, single, double = part.groups("")
    return escaped + single + re.sub(r'\\(["\\])', r"\1", double)


def _check(whole: Check, words: list[tuple[str, Span]]) -> Check:
    (outcome, first), (_, last) = words[0], words[-1]
    if outcome not in OUTCOMES:
        raise InputError(
            f"a check starts with its expected outcome, not '{outcome}'{suggestion(outcome, OUTCOMES)}", first
        )
    arrow = next((index for index, (word, _) in enumerate(words) if word == "=>"), len(words))
    if arrow == 1:
        raise InputError(f"a command must follow, as in '{outcome} bisim a.ccs b.ccs'", first)
    end = last.column - 1 + last.length
    return replace(
        whole,
        text=last.text[:end].strip(),
        words=tuple(word for word, _ in words[1:arrow]),
        expected=OUTCOMES[outcome],
        expectations=tuple(_expectation(*word) for word in words[arrow + 1 :]),
        comment=last.text[end:].strip().removeprefix("#").strip(),
    )


def _expectation(word: str, at: Span) -> Expectation:
    match = re.fullmatch(r"([^=~]+)([=~])(.*)", word)
    if not match:
        raise InputError("write an expectation as field=value or field~text, with no blanks unless quoted", at)
    return Expectation(*match.groups())
