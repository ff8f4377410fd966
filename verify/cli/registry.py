"""The table of commands. A command is a `click.Command` whose callback returns a `Result` and prints nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import click

from verify.api.result import Result
from verify.model.errors import InputError, suggestion

COMMANDS = (
    "bisim",
    "refines",
    "hml",
    "conform",
    "interop",
    "edits",
    "patch",
    "sync",
    "deadlock",
    "terminates",
    "ltl",
    "mediate",
    "compat",
    "rank",
    "info",
    "convert",
    "simulate",
    "check",
    "serve",
)
"""Each is the attribute `command` of the module of its name in `verify.cli.commands`."""


def command(name: str) -> click.Command:
    if name not in COMMANDS:
        raise InputError(f"no command is named '{name}'{suggestion(name, COMMANDS)}")
    found: click.Command = import_module(f"verify.cli.commands.{name}").command
    return found


def prepare(words: Sequence[str]) -> click.Context:
    """Parse `NAME ARGUMENTS...` without running it, so that a front can first look at what it would do."""
    with _as_input_error():
        return command(words[0]).make_context(words[0], list(words[1:]), help_option_names=[])


def run(context: click.Context) -> Result:
    with _as_input_error():
        result: Result = context.command.invoke(context)
    return result


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        raise InputError(error.format_message()) from None
