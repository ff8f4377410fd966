"""The public functions that ask one question. Each imports its check when it is called, to keep start-up short."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from verify.api.result import question
from verify.checks.finishing import by_tokens_first
from verify.checks.separately import Question, each_system, with_wiring
from verify.model.errors import InputError, listing
from verify.model.settings import File, Settings
from verify.model.steps import Step
from verify.model.verdict import Outcome, Verdict
from verify.notations.loading import Given, load
from verify.notations.notation import Document
from verify.notations.table import WRITERS
from verify.systems.relevance import require_relevant
from verify.text.files import read_source, write_file
from verify.text.outputs import FileKind, require_replaceable

if TYPE_CHECKING:
    from verify.checks.interaction import faults
    from verify.graphs.stepwise import Stepwise

EFFORT = 1_000_000
RANDOM_STEPS = 100


@question
def bisim(reference: Given, other: Given, *more: Given, equivalence: str = "weak", **options: Any) -> Verdict:
    """Are the models equivalent? Each of the others is compared with `reference` in turn.

    A failure of a bisimilarity has a `formula` that is true of the reference and false of the other. For
    small models, a failure lists the `finest` equivalences that still hold.
    """
    from verify.checks.equivalence import equivalent

    return equivalent(reference, [other, *more], equivalence, Settings(**options))


@question
def refines(spec: Given, impl: Given, *more: Given, preorder: str = "weak-trace", **options: Any) -> Verdict:
    """Does `impl` stay within what `spec` allows? Each further implementation is checked in turn.

    A failure has a `trace` and, where it applies, the `action` or `refusal` after it; or else a `formula`.
    """
    from verify.checks.equivalence import refined

    return refined(spec, [impl, *more], preorder, Settings(**options))


@question
def hml(
    *system: Given,
    formula: str | None = None,
    formula_file: File | None = None,
    data: File | None = None,
    **options: Any,
) -> Verdict:
    """Does the initial state satisfy this formula of Hennessy-Milner logic with recursion?"""
    from verify.checks.modal import satisfies
    from verify.logics.mu.reader import parse

    if (formula is None) == (formula_file is None):
        raise InputError("give either --formula or --formula-file")
    text, path = (read_source(str(formula_file)).text, str(formula_file)) if formula is None else (formula, "formula")
    parsed = parse(text, path, None if data is None else read_source(str(data)))
    return satisfies(_loaded(system), Settings(**options), parsed)


@question
def conform(role: Given, player: Given, *, fair: bool = False, link: Sequence[str] = (), **options: Any) -> Verdict:
    """Does the player lead less and follow more than the role?

    If so, `termination` says whether partners are sure to be able to finish still. With `fair`, they must be.
    With `link`, only the partners on those links of the role are asked about.
    """
    from verify.checks.roles import replacement

    return replacement.conform(load(role), load(player), Settings(**options), fair=fair, links=link)


@question
def interop(*parties: Given, **options: Any) -> Verdict:
    """Are the parties interoperable: no refusal, no deadlock, and always a way to finish?"""
    from verify.checks.roles import questions

    return each_system(questions.interop, _loaded(parties), Settings(**options))


@question
def edits(role: Given, player: Given, *, effort: int = EFFORT, **options: Any) -> Verdict:
    """A shortest script of edit operations from the role to the player: `distance`, `edits`, and if it is `minimal`.

    Of two BPEL processes, `changes` lists what changed in their activities and guards.
    """
    from verify.checks.edits import question

    return question.edits(load(role), load(player), Settings(**options), effort)


@question
def patch(
    party: Given,
    *partners: Given,
    run: File | None = None,
    output: File | None = None,
    effort: int = EFFORT,
    **options: Any,
) -> Verdict:
    """The least conformant change that makes the party interoperable with its partners, or lets it perform a run.

    `patched` is the new text of the party's file, which is written to `output` if that is given, and `diff` the change.
    """
    from verify.checks.edits import patching

    return patching.patch(load(party), _loaded(partners), run, output, effort, Settings(**options))


@question
def sync(*system: Given, **options: Any) -> Verdict:
    """Do queues leave the conversations as they are under rendezvous? A failure has a shortest `conversation`."""
    from verify.checks.interaction import questions

    return each_system(questions.sync, _loaded(system), Settings(**options))


@question
def deadlock(*system: Given, all: bool = False, **options: Any) -> Verdict:
    """Is every reachable configuration final, or able to take a step? With `all`, `faults` lists each deadlock."""
    from verify.checks.interaction import questions

    ask = _listing(questions.deadlock, "deadlock") if all else by_tokens_first(questions.deadlock, only_deadlock=True)
    return each_system(ask, _loaded(system), Settings(**options))


@question
def sound(*model: Given, skip: Sequence[str] = (), **options: Any) -> Verdict:
    """Does the workflow always complete properly? `properties` has the verdict on each of the five that is asked.

    For a folder, `diagrams` has the verdict on each file.
    """
    from verify.checks.soundness.question import sound

    return sound(model, skip, Settings(**options))


@question
def progress(*system: Given, **options: Any) -> Verdict:
    """Can each message at the head of a queue still be read, and each party that waits still move?

    A proof by multiparty compatibility has the `bound` that gave it. A failure has the `party` that is stuck.
    """
    from verify.checks.interaction import questions

    return each_system(questions.progress, _loaded(system), Settings(**options))


@question
def realizable(protocol: Given, **options: Any) -> Verdict:
    """Can parties with pairwise queues have just the runs of this global protocol? A failure names a `role`."""
    from verify.checks.realizability import question

    return question.realizable(load(protocol), Settings(**options))


@question
def terminates(*system: Given, every_run: bool = False, all: bool = False, **options: Any) -> Verdict:
    """Can the system always still finish? With `every_run`, must it? `can_finish` says whether some run does.

    With `all`, `faults` lists each distinct fault.
    """
    from verify.checks.interaction import questions

    ask: Question = partial(questions.terminates, every_run=every_run)
    ask = _listing(ask, "every-run" if every_run else "terminates") if all else ask
    ask = ask if all or every_run else by_tokens_first(ask, only_deadlock=False)
    return each_system(ask, _loaded(system), Settings(**options))


@question
def ltl(*system: Given, formula: str, fair: bool = False, **options: Any) -> Verdict:
    """Does every run satisfy the formula? With `fair`, only runs that are weakly fair to each party count."""
    from verify.checks.interaction import questions
    from verify.logics.ltl.reader import parse

    parsed = parse(formula)
    return with_wiring(partial(questions.ltl, formula=parsed, fair=fair), _loaded(system), Settings(**options))


@question
def mediate(
    *protocols: Given,
    expect: Sequence[str] = (),
    emit: File | None = None,
    show: int = 10,
    max_interactions: int = 1_000_000,
    **options: Any,
) -> Verdict:
    """Which interactions that exchange the `expect` messages succeed through an adapter, and under which condition?

    The result has `scenarios`, `interactions` and `conditions`. Of the successes and of the failures, the first
    `show` are in the text, and at least 100 have their details as data. `emit` is a folder for those successes'
    adapters.
    """
    from verify.checks.mediation import question

    ask = partial(question.mediate, expect=expect, emit=emit, show=show, most=max_interactions)
    return with_wiring(ask, _loaded(protocols), Settings(**options))


@question
def info(*system: Given, minimize: str | None = None, **options: Any) -> Verdict:
    """The number of reachable `states` and of distinct `transitions`, of the system or its quotient."""
    from verify.checks.size import described
    from verify.systems.conversion import Conversion

    conversion = Conversion(_loaded(system), Settings(**options), minimize)
    require_relevant(conversion.settings, conversion.documents)
    return described(conversion)


@question
def convert(*system: Given, output: File, minimize: str | None = None, **options: Any) -> Verdict:
    """Write the system in the format that the extension of `output` names."""
    from verify.systems.conversion import Conversion

    path = os.fspath(output)
    extension = Path(path).suffix.lower()
    if extension not in WRITERS:
        from verify.report.pictures import LANGUAGES, write_picture

        if extension not in LANGUAGES:
            known = listing([*WRITERS, *LANGUAGES], 20)
            raise InputError(f"cannot tell what to write to {path}; the extensions are {known}")
    require_replaceable(path, WRITERS[extension].kind if extension in WRITERS else FileKind("a picture", (extension,)))
    conversion = Conversion(_loaded(system), Settings(**options), minimize, extension, faithful=extension in WRITERS)
    require_relevant(conversion.settings, conversion.documents)
    content = WRITERS[extension].notation.write(conversion) if extension in WRITERS else write_picture(conversion)
    write_file(path, content, inputs=conversion.inputs)
    fields = {"output": path}
    return Verdict(Outcome.HOLDS, f"wrote {path}.", assumptions=conversion.notes, fields=fields, is_answer=False)


@question
def simulate(
    *system: Given,
    seed: int | None = None,
    steps: int | None = None,
    replay: File | None = None,
    run: int | None = None,
    driver: "Callable[[Stepwise], Sequence[Step]] | None" = None,
    output: File | None = None,
    **options: Any,
) -> Verdict:
    """Take up to `steps` steps at random from `seed`, or those of the JSON witness `replay`, or a `driver`'s.

    The run is in the result's `witness`. A replay fails if the system cannot take its steps. `run` picks one
    of the witness's runs, counted from 1, and `output` names a picture to draw.
    """
    from verify.checks.simulation.walks import at_random, stepwise_space, walked

    if sum(way is not None for way in (seed, replay, driver)) != 1:
        raise InputError("give either --seed or --replay")
    if run is not None and replay is None:
        raise InputError("--run picks a run of a witness, so it needs --replay")
    if steps is not None and seed is None:
        raise InputError("--steps is the length of a random run, so it needs --seed")
    if output is not None:
        from verify.report import pictures

        language = pictures.language_of(os.fspath(output))
    models, settings = _loaded(system), Settings(**options)
    if replay is not None:
        from verify.checks.simulation.replaying import replayed

        verdict = replayed(models, settings, os.fspath(replay), run)
    else:
        require_relevant(settings, models)  # Not of a replay, whose options may be meant for the check's other model.
        space = stepwise_space(models, settings)
        taken = driver(space) if driver else at_random(space, Random(seed), RANDOM_STEPS if steps is None else steps)
        verdict = replace(walked(space, taken).assuming(*space.assumptions), is_answer=False)
    if output is not None and verdict.witness:
        inputs = [*(model.path for model in models), os.fspath(replay or "")]
        write_file(os.fspath(output), pictures.picture_of(verdict.witness.runs[0], language), inputs=inputs)
    return verdict


@question
def lint(*paths: Given, sarif: File | None = None) -> Verdict:
    """Do the files keep their notations' static rules? The field `findings` lists each breach, with its line."""
    from verify.checks.lint import linted, verdict
    from verify.report.sarif import of_findings

    result = linted(paths)
    if sarif is not None:
        write_file(os.fspath(sarif), of_findings(result.findings))
    return verdict(result)


def _listing(ask: Question, question: "faults.Question") -> Question:
    from verify.checks.interaction import faults

    return partial(faults.listed, ask, question)


def _loaded(given: Sequence[Given]) -> list[Document]:
    return [load(model) for model in given]
