"""The options of `compat`, which `rank` shares."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from verify.checks.compatibility import names
from verify.checks.compatibility.projection import Side
from verify.model.automaton import Replay
from verify.model.settings import File, Settings
from verify.text.files import read_source, write_file


@dataclass(frozen=True, kw_only=True)
class Measure:
    settings: Settings
    notion: str = "ur"
    threshold: float = 0.7
    matrix: bool = False
    iterations: int | None = None
    round: int | None = None
    synonyms: File | None = None
    wordnet: bool = False
    csv: File | None = None

    # The files give these, and users do not.
    thesaurus: names.Thesaurus | None = None
    replay: Replay | None = None
    doubt: str = ""
    """Why finding no mismatch would prove nothing."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        own = {field.name: options[field.name] for field in fields(cls) if field.name in options}
        shared = {name: value for name, value in options.items() if name not in own}
        return cls(settings=Settings(**shared), **own)

    def question(self, client: Side) -> Self:
        """With its thesaurus. Of WordNet that keeps what the client's names need, so a worker needs no data."""
        if not (self.synonyms or self.wordnet):
            return self
        from verify.checks.compatibility import synonyms

        groups = synonyms.parse(read_source(os.fspath(self.synonyms))) if self.synonyms else []
        if self.wordnet:
            messages = (action.message for action in client.actions)
            groups += synonyms.from_wordnet(phrase for name in messages for phrase in names.phrases(name))
        return replace(self, thesaurus=names.Thesaurus(groups))

    def write(self, content: Iterable[bytes], inputs: Iterable[str]) -> None:
        assert self.csv is not None
        synonyms = [os.fspath(self.synonyms)] if self.synonyms else []
        write_file(os.fspath(self.csv), content, inputs=[*inputs, *synonyms])
