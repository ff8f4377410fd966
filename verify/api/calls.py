"""A command line as a call of a public function. The `verify` program, `.checks` files and the workbench share this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from verify.api.commands import Command, command
from verify.api.options import SETTINGS, Kind, Option
from verify.api.result import Result
from verify.model.errors import InputError
from verify.model.settings import Settings
from verify.notations.loading import STANDARD_INPUT_NAMES

PATHS = (Kind.MODEL, Kind.INPUT, Kind.OUTPUT)
_TYPES = {Kind.INTEGER: click.INT, Kind.DECIMAL: click.FLOAT} | dict.fromkeys(PATHS, click.Path(readable=False))
"""A file's reader reports that it is missing, so `Path` only gives the shell its completions."""


class Call(NamedTuple):
    """`given` has the arguments and those options that were typed, by name."""

    command: Command
    given: Mapping[str, Any]

    @property
    def arguments(self) -> list[str]:
        return [value for one in self.command.arguments for value in one.values(self.given.get(one.name, ()))]

    @property
    def options(self) -> dict[str, Any]:
        return {option.name: self.given[option.name] for option in self.command.options if option.name in self.given}

    @property
    def settings(self) -> Settings:
        options = self.command.validated(self.options)
        return Settings(**{name: value for name, value in options.items() if name in SETTINGS})

    @property
    def is_interactive(self) -> bool:
        """Whether it would ask the user for each step."""
        return self.command.name == "simulate" and self.given.keys().isdisjoint(["seed", "replay"])

    def paths(self, *, written: bool) -> Iterator[str]:
        """What it writes, or what it reads."""
        for option in (*self.command.arguments, *self.command.options):
            if option.name in self.given and option.kind in PATHS and (option.kind is Kind.OUTPUT) == written:
                yield from option.values(self.given[option.name])

    def run(self) -> Result:
        return function_of(self.command)(*self.arguments, **self.options)


def parsed(words: Sequence[str]) -> Call:
    """`NAME ARGUMENTS...`, not yet run, so that a front can first look at what it would do."""
    named = command(words[0])
    try:
        parser = click.Command(named.name, params=parameters(named), add_help_option=False)
        call = call_of(named, parser.make_context(named.name, list(words[1:])))
    except click.UsageError as error:
        raise InputError(error.format_message()) from None
    if any(path.partition(":")[0] in STANDARD_INPUT_NAMES for path in call.paths(written=False)):
        raise InputError("there is no standard input to read here; name a file")
    return call


def call_of(named: Command, context: click.Context) -> Call:
    names = (option.name for option in (*named.arguments, *named.options))
    typed = (name for name in names if context.get_parameter_source(name) is ParameterSource.COMMANDLINE)
    return Call(named, {name: context.params[name] for name in typed})


def parameters(named: Command, defaults: Mapping[str, Any] = {}) -> list[click.Parameter]:
    """The `defaults` are only shown in the help."""
    arguments = [
        click.Argument([one.name], type=_TYPES[one.kind], nargs=-1 if one.many else 1, required=one.required)
        for one in named.arguments
    ]
    return [*arguments, *(_option(option, defaults.get(option.name)) for option in named.options)]


def function_of(named: Command) -> Callable[..., Result]:
    function: Callable[..., Result] = getattr(import_module("verify"), named.name)
    return function


def defaults_of(function: Callable[..., Result]) -> dict[str, str | float]:
    """The defaults that are worth showing: words and numbers."""
    own = getattr(function, "__wrapped__", function).__kwdefaults__ or {}
    defaults: dict[str, Any] = {field.name: field.default for field in fields(Settings)} | own
    return {name: value for name, value in defaults.items() if type(value) in (str, int, float)}


def _option(option: Option, default: object) -> click.Option:
    names = [*filter(None, [option.short]), option.flag, option.name]
    if option.kind is Kind.FLAG:
        return click.Option(names, flag_value=not option.negated, default=option.negated, help=option.help)
    kind = click.Choice(option.choices, case_sensitive=False) if option.choices else _TYPES.get(option.kind)
    return click.Option(
        names,
        type=None if option.pairs else kind,
        multiple=option.many or option.pairs,
        required=option.required,
        metavar=option.metavar,
        callback=_pairs if option.pairs else None,
        help=option.help if default is None else f"{option.help}  [default: {default}]".strip(),
    )


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(key and value for key, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {key: value for key, _, value in pairs}
