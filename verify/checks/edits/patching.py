"""The work of `verify.patch`: from files to a patch, and from the patch back to the user's text."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from verify.checks.edits.patch import Patch, find
from verify.checks.edits.sketch import Sketch, equivalent
from verify.checks.roles import conformance
from verify.graphs.search import multimap
from verify.model.automaton import Action, Party, Transition
from verify.model.errors import InputError, InternalError, listing
from verify.model.guards import Vocabulary
from verify.model.settings import File, Settings
from verify.model.source import Source
from verify.model.verdict import Listing, Outcome, Verdict
from verify.notations.automata import observed_run, reader, rewriting, writer
from verify.notations.notation import Document
from verify.notations.table import NATIVE
from verify.semantics.peers import with_actions, with_only_peer
from verify.semantics.polarity import Marked
from verify.systems.parties import notation_of
from verify.systems.roles import marked, one_party, together, unguarded
from verify.text import names
from verify.text.files import opened, read_source, write_file

_PARTY_LINE = re.compile(r"\s*party\b(?!\s*->)")


def patch(
    model: Document,
    partners: Sequence[Document],
    run: File | None,
    output: File | None,
    effort: int,
    settings: Settings,
) -> Verdict:
    path = None if output is None else os.fspath(output)
    if path is not None and Path(path).suffix.lower() not in NATIVE.writes:
        raise InputError(f"a patch is an automaton, so its name must end in .fsa, which '{path}' does not")
    if not partners and run is None and not (model.written_parties and model.pick):
        raise InputError("give the partners that the party must fit, or an observed run with --run")
    name = one_party(model, replace(settings, replace={})).parties[0].name
    if name in settings.replace:
        raise InputError(f"--replace names {name}, which is being patched; give the player as the first file instead")
    if partners or run is None:
        # With no partners named, they are the rest of the party's own file.
        system = together([model, *partners] if partners else [replace(model, pick=None)], settings)
    else:
        system = one_party(model, settings)
    (party,) = (each for each in unguarded(system, "patch").parties if each.name == name)
    others = [marked(each) for each in system.parties if each.name != name]
    party, steps = (party, []) if run is None else _observed(party, read_source(os.fspath(run)))
    original = marked(party)

    found = find(original, others, steps, effort, settings.max_states)
    if not isinstance(found, Patch):
        return found.assuming(*system.assumptions)
    before, after = _texts(model, original.party, found.party, others, moved=bool(path))
    if path:
        reader.parse(Source(path, after))  # Refuses what this extension cannot hold.
        inputs = [model.path, *(partner.path for partner in partners), *settings.replace.values(), *filter(None, [run])]
        write_file(path, [_saved(model, after)], inputs=map(str, inputs))
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), model.path, path or "patched", lineterm="")
    diff = "".join(f"{line}\n" for line in lines)
    kept = conformance.check(
        original, Marked.of(found.party), fair=False, max_states=settings.max_states, names=("", "")
    )
    verdict = Verdict(
        Outcome.HOLDS,
        "",
        details=(Listing(f"The change, written to {path}" if path else "The change, which -o writes to a file", diff),),
        assumptions=system.assumptions,
        caveats=tuple(dict.fromkeys([*kept.caveats, *found.caveats])),
        fields={**kept.fields, "patched": after, "diff": diff, **({"output": path} if path else {})},
    )
    goals = [*([f"fits {listing(o.party.name for o in others)}"] if others else []), *["admits the run"] * bool(steps)]
    return found.derivation.told(verdict, f"{name} {' and '.join(goals)} with")


def _saved(model: Document, text: str) -> bytes:
    """An automaton file is written back as its owner's editor saved it."""
    if not notation_of(model).is_native or not Path(model.path).is_file():
        return text.encode()
    with opened(model.path) as file:
        return rewriting.saved_like(file.read(), text)


def _observed(party: Party, source: Source) -> tuple[Party, list[Transition]]:
    """The run's peers are matched with the party's. One left out is the only peer with which it has that action."""
    steps, own = observed_run.parse(source), party.actions
    run = Party(party.name, {step.source: None for step in steps}, steps[0].source, frozenset(), steps)
    known = multimap((Action(a.direction, a.message, peer), a) for a in own for peer in {None, a.peer})
    run = with_actions(run, {a: known[a][0] for a in run.actions if len(known.get(a, ())) == 1})
    named = sorted({action.peer for action in own if action.peer})
    peers = named or sorted({action.peer for action in run.actions if action.peer})
    return with_only_peer(party, peers), list(with_only_peer(run, peers).transitions)


def _as_written(model: Document, party: Party) -> tuple[Source, Party]:
    """The text to change, and the party as that text has it. All but plain `.fsa` text is first written as such."""
    own = model.written_parties if notation_of(model).is_native else ()
    for written in (each for each in own if each.name == party.name and each.vocabulary == Vocabulary()):
        if written.at and all(t.action and not (t.guard or t.needs or t.forgets) for t in written.transitions):
            return written.at.source, written
    source = Source("party.sts", writer.write([replace(party, vocabulary=Vocabulary())], ".sts"))
    return source, reader.parse(source).parties[0]


def _texts(model: Document, party: Party, patched: Party, partners: Sequence[Marked], moved: bool) -> tuple[str, str]:
    """The party's file before and after. `moved` says that the latter goes under another name."""
    source, written = _as_written(model, party)
    spellings = {new.action: old.action for new, old in zip(party.transitions, written.transitions, strict=True)}
    terse = {action.peer for action in written.actions} == {None}
    owners = Counter(key for other in partners for key in {(a.direction.opposite, a.message) for a in other.actions})

    def spelled(action: Action) -> Action:
        """A file that names no peer goes on so, where only one can be meant."""
        obvious = terse and owners[action.direction, action.message] <= 1
        return spellings.get(action) or (replace(action, peer=None) if obvious else action)

    placed = [replace(new, at=old.at) for new, old in zip(party.transitions, written.transitions, strict=True)]
    text = rewriting.rewritten(source, replace(written, transitions=placed), patched, spelled)
    _require_same(text, patched, spelled)
    if (moved or text != source.text) and written.at and not _PARTY_LINE.match(written.at.text):
        text = f"party {names.name(party.name)}\n{text}"  # The file's name no longer gives the party's.
    return source.text, text


def _require_same(text: str, patched: Party, spelled: Callable[[Action], Action]) -> None:
    parties = reader.parse(Source(f"{patched.name}.sts", text)).parties
    read = next((party for party in parties if party.name == patched.name), parties[0])
    meant = with_actions(patched, {action: spelled(action) for action in patched.actions})
    if not equivalent(Sketch.of(Marked.of(read)), Sketch.of(Marked.of(meant))):
        raise InternalError("the text of the patch does not say what the patch does")
