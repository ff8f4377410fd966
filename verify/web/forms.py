"""The commands as forms: their fields, a filled form as a command line, and a command line as a filled form."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from verify.api import commands
from verify.api.calls import PATHS, Call, defaults_of, function_of
from verify.api.options import SETTINGS, Kind, Option
from verify.model.errors import InputError

Values = Mapping[str, Sequence[str]]
"""What was typed in each field. A box that is ticked has one value."""

COMMANDS = tuple(name for name in commands.COMMANDS if name != "serve")
_WITHHELD = ("scheduler", "jobs", "timeout")
"""The workbench has its own child processes and limits, and opens no connections."""
_WALKED = {"bisim": 1, "refines": 1, "conform": 1, "edits": 1, "rank": 2}
"""How many of their models Explore takes, since they do not all run together."""
_IMPLIED = {"sync": {"queues": ["mailbox"]}, "mediate": {"adapter": ["mockup"]}}
"""What Explore must be told in order to walk the system that these commands examine by default."""


def form(name: str) -> dict[str, Any]:
    command = _command(name)
    defaults = defaults_of(function_of(command))
    fields = [
        _field(one, defaults.get(one.name), is_argument=one in command.arguments)
        for one in (*command.arguments, *command.options)
    ]
    has_models = any(argument.kind is Kind.MODEL for argument in command.arguments)
    walking = {"hasModels": has_models, "walked": _WALKED.get(name), "implied": _IMPLIED.get(name, {})}
    return {"name": name, "question": command.question, "help": command.more, "fields": fields, **walking}


def words(name: str, values: Values) -> list[str]:
    """The command line of a filled form."""

    def typed(field: Option) -> list[str]:
        return [value for value in values.get(field.name, ()) if value.strip()]

    command = _command(name)
    for argument in command.arguments:
        if argument.required and not typed(argument):
            raise InputError(f"name a file under '{argument.name}'")
    arguments = [value for argument in command.arguments for value in typed(argument)]
    options = [
        word
        for option in command.options
        for value in typed(option)
        for word in ([option.flag] if option.kind is Kind.FLAG else [option.flag, value])
    ]
    dashed = any(word.startswith("-") for word in arguments)
    return [name, *options, "--", *arguments] if dashed else [name, *arguments, *options]


def filled(call: Call, folder: str = "") -> dict[str, list[str]]:
    """The form of a command line whose paths are relative to `folder`."""
    command, values = _command(call.command.name), {}
    for field in (*command.arguments, *command.options):
        if field.name in call.given:
            given, base = call.given[field.name], folder if field.kind in PATHS else ""
            texts = [posixpath.join(base, str(value)) for value in field.values(given)]
            values[field.name] = [*map("{}={}".format, given, texts)] if field.pairs else texts
    return values


def _command(name: str) -> commands.Command:
    if name not in COMMANDS:
        raise InputError(f"the workbench has no command '{name}'")
    command = commands.COMMANDS[name]
    return command._replace(options=tuple(option for option in command.options if option.name not in _WITHHELD))


def _field(option: Option, default: str | float | None, *, is_argument: bool) -> dict[str, Any]:
    return {
        "name": option.name,
        "label": option.name if is_argument else option.flag,
        "help": option.help,
        "argument": is_argument,
        "flag": option.kind is Kind.FLAG,
        "many": option.many or option.pairs,
        "choices": list(option.choices) or None,
        "hint": option.metavar or "" if default is None else str(default),
        "default": default if isinstance(default, str) else None,
        "file": option.kind in (Kind.MODEL, Kind.INPUT) and not option.pairs,
        "reads": option.kind in (Kind.MODEL, Kind.INPUT),
        "common": option.name in (*SETTINGS, "format"),
    }
