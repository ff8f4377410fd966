"""What every public check returns."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec

from verify.api.commands import COMMANDS
from verify.api.options import Kind
from verify.checks.methods import within_limits
from verify.model.errors import InputError
from verify.model.notes import Doubt, said_once
from verify.model.progress import listening, metered
from verify.model.settings import File
from verify.model.verdict import Blames, Outcome, Remark, Suspect, Verdict, Witness
from verify.notations.loading import noting_models, reading_once
from verify.notations.notation import Document
from verify.report import text
from verify.runtime.memory import SHORTAGE, is_shortage, memory_watch
from verify.text.files import write_file
from verify.text.outputs import PAGE, require_replaceable

if TYPE_CHECKING:
    from verify.report.stage import Exhibits

Arguments = ParamSpec("Arguments")


class Result:
    """A verdict with its explanation. The command's JSON fields, such as `states`, are attributes too."""

    def __init__(
        self,
        value: Verdict,
        models: Sequence[Document] = (),
        options: Mapping[str, Any] = {},
        explain: Callable[[], Verdict] | None = None,
    ) -> None:
        """`models` are those that the check loaded, and `options` the keyword arguments that it was given.

        `explain` gives the verdict with its suspects, which take work to find and so wait until they are asked for.
        """
        self.value, self._models, self._options, self._explain = value, models, options, explain

    @property
    def explained(self) -> Verdict:
        if explain := self._explain:
            self.value, self._explain = explain(), None
        return self.value

    @property
    def suspects(self) -> Sequence[Suspect]:
        """Of a failure, the lines to edit, the likeliest first."""
        return self.explained.suspects

    @property
    def verdict(self) -> Outcome:
        """`"holds"`, `"fails"` or `"unknown"`."""
        return self.value.outcome

    @property
    def holds(self) -> bool:
        return self.verdict is Outcome.HOLDS

    @property
    def witness(self) -> Witness | None:
        return self.value.witness

    @property
    def message(self) -> str:
        """The whole explanation, as the command line prints it."""
        return text.render(self.explained)

    def to_json(self) -> dict[str, Any]:
        from verify.report import data

        return data.render(self.explained)

    def to_html(self) -> str:
        """The report: one page that needs no other file."""
        from verify.report import html

        return html.page(self.explained, self._exhibits())

    def to_html_fragment(self) -> str:
        """The body of the report, for a page that has loaded the report's styles and script."""
        from verify.report import html

        return html.view(self.explained, self._exhibits())

    def write_report(self, path: File) -> None:
        require_replaceable(os.fspath(path), PAGE)
        named = (given for given in self._options.values() if isinstance(given, str | os.PathLike))
        others = [os.fspath(given) for given in named if os.access(given, os.F_OK)]
        write_file(os.fspath(path), self.to_html(), inputs=[*(model.path for model in self._models), *others])

    def _exhibits(self) -> "Exhibits":
        from verify.report.pictures import exhibits

        return exhibits(self._models, self._options)

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        from verify.report import html

        return html.framed(self.to_html())

    def __getitem__(self, name: str) -> Any:
        """A field whose name cannot be an attribute, such as `global`."""
        return self.value.fields[name]

    __iter__ = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("value", "_explain") and name in self.value.fields:
            return self.value.fields[name]
        raise AttributeError(f"this result has no field '{name}'")

    def __bool__(self) -> bool:
        """True only of a proof, so that `assert verify.bisim(a, b)` cannot pass by accident."""
        return self.holds

    def __repr__(self) -> str:
        return self.message


def question(decide: Callable[Arguments, Verdict]) -> Callable[Arguments, Result]:
    """Make `decide` the public function of the command of its name, whose entry in the table validates its options."""

    @wraps(decide)
    def ask(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        command = COMMANDS[decide.__name__]
        own = decide.__code__.co_varnames[: decide.__code__.co_argcount + decide.__code__.co_kwonlyargcount]
        only_in_python = {name: options[name] for name in own if name in options and not command.has(name)}
        valid = command.validated({name: value for name, value in options.items() if name not in only_in_python})
        if not (arguments or decide.__code__.co_argcount):
            raise InputError(f"give at least one {'model' if command.has('format') else 'file or folder'}")
        function: Callable[..., Verdict] = decide
        outputs = {option.name for option in command.options if option.kind is Kind.OUTPUT}
        with reading_once(valid.pop("format", None)):
            call = partial(function, *arguments, **valid, **only_in_python)
            return answered(call, arguments, valid, command.blames, partial(call, **dict.fromkeys(outputs)))

    return ask


def answered(
    decide: Callable[[], Verdict],
    arguments: Sequence[object] = (),
    options: Mapping[str, Any] = {},
    blames: Blames = Blames.NONE,
    trial: Callable[[], Verdict] | None = None,
) -> Result:
    """Meeting a limit, memory included, is the verdict `unknown`. `trial` is `decide` without its outputs."""
    context = copy_context()
    with noting_models() as noted, listening(memory_watch()), metered() as meter:
        try:
            verdict = within_limits(decide)
        except Exception as error:
            if not is_shortage(error):
                raise
            verdict = Verdict(Outcome.UNKNOWN, SHORTAGE)
    said = said_once(verdict.assumptions)
    doubts = (Remark(str(sentence)) for sentence in said if isinstance(sentence, Doubt))
    assumptions = tuple(sentence for sentence in said if not isinstance(sentence, Doubt))
    verdict = replace(verdict, assumptions=assumptions, caveats=(*doubts, *verdict.caveats))
    # Threads may have loaded them in any order.
    order = {str(given): position for position, given in reversed([*enumerate(arguments)])}
    are_named = order.keys() <= set(map(str, noted))
    models = sorted(noted, key=lambda model: order.get(str(model), len(arguments))) if are_named else noted

    def explain() -> Verdict:
        from verify.checks.suspects.search import with_suspects

        return context.copy().run(with_suspects, verdict, trial or decide, meter.spent, models, blames)

    is_open = verdict.outcome is Outcome.FAILS and blames is not Blames.NONE
    return Result(verdict, models, options, explain if is_open else None)
