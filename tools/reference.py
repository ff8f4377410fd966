"""Writes docs/reference/commands.md from the table of commands: `python -m tools.reference`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from textwrap import fill

from verify.api.calls import defaults_of, function_of
from verify.api.commands import COMMANDS, Command, Topic
from verify.api.options import SETTINGS, Kind, Option
from verify.cli.serving import serve

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "commands.md"
_OPENING = """\
<!-- `python -m tools.reference` writes this page from verify/api/commands.py and verify/api/options.py. -->

# Commands and options

`verify COMMAND --help` prints the same facts. Every command also takes `--json`, which prints [one object](json.md),
and `--report OUT.html`, which writes a [report](reports.md). [The command line](command-line.md) explains how to name
a model, and the [glossary](../glossary.md) has the terms. An option that is followed by `...` may be repeated.
"""
_PLACEHOLDERS = {Kind.INTEGER: "N", Kind.MODEL: "FILE", Kind.INPUT: "FILE", Kind.OUTPUT: "FILE"}
_SHARED = (*SETTINGS.values(), *(option for option in COMMANDS["info"].options if option.name == "format"))


def page() -> str:
    return "\n\n".join([_OPENING.rstrip(), *_overview(), *_sections()]) + "\n"


def _overview() -> Iterator[str]:
    rows = ((topic, ", ".join(f"[`{one.name}`](#{one.name})" for one in topic.commands)) for topic in Topic)
    yield _table(("Question", "Commands"), rows)


def _sections() -> Iterator[str]:
    for topic in Topic:
        yield f"## {topic}"
        for command in topic.commands:
            yield from _section(command)
    yield "## Shared options"
    yield from _options(_SHARED, _defaults(COMMANDS["info"]))


def _section(command: Command) -> Iterator[str]:
    words = [*map(_argument, command.arguments), *(_usage(option) for option in command.options if option.required)]
    yield f"### `{command.name}`"
    yield "    " + " ".join(["verify", command.name, *words, "[OPTIONS]"])
    yield _paragraph(f"{command.question} {command.more}")
    yield from _options([option for option in command.options if option not in _SHARED], _defaults(command))
    if shared := [f"`{option.flag}`" for option in _SHARED if option in command.options]:
        yield _paragraph(f"It takes these [shared options](#shared-options): {', '.join(shared)}.")


def _options(options: Iterable[Option], defaults: Mapping[str, str | float]) -> Iterator[str]:
    rows, choices = [], []
    for option in options:
        default = defaults.get(option.name)
        rows.append((f"`{_usage(option)}`", option.help, "" if default is None else f"`{default}`"))
        if option.choices:
            choices.append(f"`{option.flag}` is one of {', '.join(f'`{choice}`' for choice in option.choices)}.")
    if rows:
        yield _table(("Option", "Meaning", "Default"), rows)
    yield from map(_paragraph, choices)


def _defaults(command: Command) -> Mapping[str, str | float]:
    return defaults_of(serve if command.name == "serve" else function_of(command))


def _argument(argument: Option) -> str:
    name = argument.name.upper() + "..." * argument.many
    return name if argument.required else f"[{name}]"


def _usage(option: Option) -> str:
    if option.kind is Kind.FLAG:
        return option.flag
    value = option.metavar or ("CHOICE" if option.choices else _PLACEHOLDERS.get(option.kind, "TEXT"))
    flags = "/".join(filter(None, [option.short, option.flag]))
    return f"{flags} {value}{' ...' * (option.many or option.pairs)}"


def _table(heading: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    first, *rest = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (heading, *rows))
    return "\n".join([first, "|---" * len(heading) + "|", *rest])


def _paragraph(text: str) -> str:
    return fill(text.strip(), 120, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
