"""Groups of names that mean the same, from a user's file or from WordNet."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from verify.model.errors import InputError
from verify.model.source import Source, Span
from verify.text.files import NOT_UTF8, UNDECODABLE

Group = list[str]


def parse(source: Source) -> list[Group]:
    """A group a line, with commas; `#` starts a comment. The quotes and empty cells of a spreadsheet are dropped."""
    groups: list[Group] = []
    for number, line in enumerate(source.lines, source.first_line):
        text = line.partition("#")[0]
        if UNDECODABLE in text:
            raise InputError(NOT_UTF8, Span(source, number, text.index(UNDECODABLE) + 1))
        try:
            cells = next(csv.reader([re.sub(r"[;\t]", ",", text)], skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"this is not a list of names: {error}", Span(source, number)) from None
        names = [name for cell in cells if (name := cell.strip())]
        if len(names) == 1 and re.search(r"\w", names[0]):
            problem = "a group needs two names or more, with commas between them, as in 'seek, search'"
            raise InputError(problem, Span(source, number, 1, len(text.rstrip())))
        groups += [names] * (len(names) > 1)
    return groups


def from_wordnet(phrases: Iterable[Sequence[str]]) -> list[Group]:
    """The synonym sets that have one of the phrases, given as words. Nothing is downloaded."""
    python = Path(sys.executable).name
    download = f"{python} -m nltk.downloader wordnet"
    try:
        from nltk.corpus import wordnet
    except ImportError:
        raise InputError(
            f"--wordnet needs NLTK and its data; run: {python} -m pip install 'verify-services[wordnet]' && {download}"
        ) from None
    try:
        wordnet.ensure_loaded()
    except LookupError:
        raise InputError(f"WordNet's data is not installed; run: {download}") from None
    except OSError as error:
        raise InputError(f"WordNet's data cannot be read ({error}); to install it afresh, run: {download}") from None
    # `lemmas` takes a word as it is spelled. `synsets` would also make one word of `order` and `ordered`.
    spellings = {joint.join(phrase) for phrase in phrases for joint in ("", "_", "-")}
    synsets = {lemma.synset() for spelling in spellings for lemma in wordnet.lemmas(spelling)}
    return sorted([name.lower() for name in synset.lemma_names()] for synset in synsets)
