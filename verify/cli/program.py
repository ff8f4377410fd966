"""The `verify` program, from its words to what it prints and its exit status."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

import click

from verify.cli.endings import EXIT_CODES, EXIT_INTERRUPTED, bug, end_with, say, tamed, unknown
from verify.cli.progress import shown_on_terminal
from verify.model.errors import InputError
from verify.runtime.memory import SHORTAGE, is_shortage
from verify.text.outputs import PAGE, require_replaceable

if TYPE_CHECKING:
    from verify.api.calls import Call
    from verify.api.commands import Command
    from verify.api.result import Result

COLOURS = {"holds": "green", "fails": "red", "unknown": "yellow", "done": None}


class Commands(click.Group):
    """Loads only the command that was asked for, and adds the options that choose its output."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from verify.api.commands import COMMANDS

        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from verify.api import calls, commands

        if ctx.resilient_parsing and cmd_name not in commands.COMMANDS:
            return None  # A shell is asking for completions, and an error would land in the line being typed.
        command = commands.command(cmd_name)

        def answer(json: bool, report: str | None, **_: Any) -> int:
            if report:
                require_replaceable(report, PAGE)
            with shown_on_terminal(), redirect_stdout(sys.stderr):  # Z3 prints if it cannot load.
                result = _run(calls.call_of(command, click.get_current_context()))
                if report:
                    result.write_report(report)
            return _show(result, json)

        output = [
            click.Option(["--json"], is_flag=True, help="Print one JSON object."),
            click.Option(["--report"], type=click.Path(), metavar="OUT.html", help="Also write a report."),
        ]
        parameters = [*calls.parameters(command, calls.defaults_of(_function(command))), *output]
        return click.Command(cmd_name, callback=answer, params=parameters, help=f"{command.question}\n\n{command.more}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from verify.api.commands import COMMANDS, Topic

        width = max(map(len, COMMANDS))
        for topic in Topic:
            formatter.write_paragraph()
            formatter.write_text(topic)
            with formatter.indentation():
                formatter.write_dl([(command.name.ljust(width), command.question) for command in topic.commands])


def _function(command: "Command") -> "Callable[..., Result]":
    if command.name == "serve":
        from verify.cli.serving import serve

        return serve
    from verify.api.calls import function_of

    return function_of(command)


def _run(call: "Call") -> "Result":
    options = call.command.validated(call.options)
    if call.is_interactive:
        from verify.cli import prompt

        options["driver"] = prompt.ask
    return _function(call.command)(*call.arguments, **options)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="verify-services", prog_name="verify")
def program() -> None:
    """Tell whether services that must talk to each other fit, and if not, where.

    A model is FILE, or FILE:Name to pick a process or party. The exit status is 0 if the check holds,
    1 if it fails, 2 for bad input and 3 if a limit was met first. 'verify COMMAND --help' lists a command's options.
    """


def run(words: list[str]) -> int:
    """Do what the words ask, and return the exit status."""
    try:
        # Click would take `-:Name`, a model on standard input, for an option.
        return int(program.main([re.sub(r"\A-:", "<stdin>:", word) for word in words], "verify", standalone_mode=False))
    except (click.Abort, KeyboardInterrupt):
        return EXIT_INTERRUPTED
    except click.UsageError as error:
        if "--json" in words:
            return _refuse(InputError(error.format_message()), words)
        with suppress(OSError):
            error.show()
        return EXIT_CODES["error"]
    except InputError as error:
        return _refuse(error, words)
    except Exception as error:
        if is_shortage(error):
            return end_with(unknown(SHORTAGE), words)
        if isinstance(error, OSError) and not {"-h", "--help", "--version"}.isdisjoint(words):
            with suppress(InputError):
                say("", end="")  # Click prints these itself, and what it could not write is still waiting.
            return _refuse(InputError(f"cannot write the result: {error.strerror}"), words)
        sys.excepthook(type(error), error, error.__traceback__)
        return end_with(bug(repr(error)), words)


def _refuse(error: InputError, words: list[str]) -> int:
    from verify.report.data import render_error

    return end_with(render_error(error), words)


def _show(result: "Result", as_json: bool) -> int:
    if as_json:
        from verify.report import data

        for piece in data.pieces(data.outline(result.explained)):
            if not say(piece, end=""):
                break
        say("")
    else:
        verdict, _, rest = tamed(result.message).partition(":")
        is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        say(f"{click.style(verdict, fg=COLOURS[verdict], bold=True) if is_coloured else verdict}:{rest}")
    return EXIT_CODES[result.verdict]
