"""`verify.info` and `verify.convert`, which describe a system and ask no question."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Unpack

from verify.api.models import Given, Model, file_and_pick, load
from verify.api.options import File, Options, Settings, choose
from verify.api.relevance import require_relevant
from verify.api.result import question
from verify.api.spaces import program_of, state_space
from verify.formats.files import require_writable, write_file
from verify.model.errors import InputError, counted, listing
from verify.model.lts import LTS, SILENT
from verify.model.verdict import Outcome, Remark, Section, Verdict
from verify.semantics.quotient import Bisimilarity, minimized, tidied

MINIMIZERS = tuple(map(str, Bisimilarity))

WRITERS = {
    ".aut": "verify.api.description:write_aut",
    ".ccs": "verify.api.description:write_ccs",
    ".fsa": "verify.api.party_writers:write_automata",
    ".gfsa": "verify.api.party_writers:write_automata",
    ".sts": "verify.api.party_writers:write_automata",
    ".txt": "verify.api.party_writers:write_machines",
    ".pml": "verify.api.party_writers:write_promela",
    ".dot": "verify.api.pictures:write_picture",
    ".mmd": "verify.api.pictures:write_picture",
    ".svg": "verify.api.pictures:write_picture",
}
"""For each extension, a function from a `Conversion` to the file's content."""


@dataclass
class Conversion:
    """What is to be written. A writer takes the models or their state space, and adds to `notes`."""

    models: Sequence[Model]
    settings: Settings
    minimize: str | None
    extension: str = ""
    notes: tuple[str, ...] = ()

    @property
    def changes_behaviour(self) -> bool:
        """Whether an option applies that only the state space reflects."""
        return bool(self.minimize or self.settings.hide or self.settings.final)

    @property
    def inputs(self) -> list[str]:
        """Every file that is read, those that options name included."""
        named = filter(None, [*self.settings.replace.values(), self.settings.choreography, self.settings.map])
        return [*(model.path for model in self.models), *(file_and_pick(os.fspath(file))[0] for file in named)]

    @cached_property
    def lts(self) -> LTS:
        relation = self.minimize and Bisimilarity(choose("--minimize", self.minimize, MINIMIZERS))
        lts = tidied(state_space(self.models, self.settings, merge=True))
        self.notes += lts.assumptions
        if lts.incomplete:
            self.notes += (f"This is the bounded system: {lts.incomplete}",)
        return tidied(minimized(lts, relation)) if relation else lts


@question
def info(*system: Given, minimize: str | None = None, **options: Unpack[Options]) -> Verdict:
    """The number of reachable `states` and of distinct `transitions`, of the system or its quotient."""
    conversion = Conversion([load(model) for model in system], Settings.of(options), minimize)
    require_relevant(conversion.settings, conversion.models)
    lts = conversion.lts
    actions = sorted(lts.actions[1:])
    ends = lts.offsets[1:] == lts.offsets[:-1]
    facts = [
        f"{counted(len(actions), 'visible action')}{': ' * bool(actions)}{listing(actions, 12)}",
        counted(int((lts.labels == SILENT).sum()), "silent transition"),
        f"{counted(int(ends.sum()), 'state')} with no transition",
        *([] if lts.final is None else [counted(int(lts.final.sum()), "final state")]),
    ]
    subject = f"the {minimize} quotient of {lts.name}" if minimize else lts.name
    return Verdict(
        Outcome.HOLDS,
        f"{subject} has {counted(lts.states, 'state')} and {counted(lts.transitions, 'transition')}.",
        details=(Section("It has", [Remark(fact) for fact in facts]),),
        assumptions=conversion.notes,
        fields={"states": lts.states, "transitions": lts.transitions, "actions": actions},
    )


@question
def convert(*system: Given, output: File, minimize: str | None = None, **options: Unpack[Options]) -> Verdict:
    """Write the system in the format that the extension of `output` names."""
    path = os.fspath(output)
    extension = Path(path).suffix.lower()
    if extension not in WRITERS:
        raise InputError(f"cannot tell what to write to {path}; the extensions are {listing(WRITERS, 20)}")
    require_writable(path)
    conversion = Conversion([load(model) for model in system], Settings.of(options), minimize, extension)
    require_relevant(conversion.settings, conversion.models)
    module, _, name = WRITERS[extension].partition(":")
    writer: Callable[[Conversion], str | Iterable[bytes]] = getattr(import_module(module), name)
    write_file(path, writer(conversion), inputs=conversion.inputs)
    return Verdict(Outcome.HOLDS, f"wrote {path}.", assumptions=conversion.notes, fields={"output": path})


def write_aut(conversion: Conversion) -> Iterable[bytes]:
    from verify.formats import aut

    return aut.write(_without_final(conversion))


def write_ccs(conversion: Conversion) -> str:
    from verify.formats import ccs_writer

    first, *others = conversion.models
    if first.format == "ebbp" and not (others or conversion.changes_behaviour):
        program = program_of(first)
        conversion.notes += program.assumptions
        return ccs_writer.write(program.specification)
    return ccs_writer.write(ccs_writer.specification_of(_without_final(conversion)))


def _without_final(conversion: Conversion) -> LTS:
    if conversion.lts.final is not None:
        conversion.notes += (f"A {conversion.extension} file has no final states, so they are left out.",)
    return conversion.lts
