"""Writes CCS in the main notation."""

import re
from collections.abc import Iterable, Iterator

from verify.model.lts import LTS, SILENT
from verify.notations.ccs import terms as ccs
from verify.notations.ccs.terms import Term
from verify.text.actions import quoted, spelled

_CHOICE, _PARALLEL, _PREFIX, _POSTFIX = range(4)
_INFIXES = {ccs.Choice: (_CHOICE, " + "), ccs.Parallel: (_PARALLEL, " | "), ccs.Sequence: (_CHOICE, "; ")}


def write(specification: ccs.Specification) -> str:
    lines = [f"set {name} = {_channels(channels)};" for name, channels in specification.sets.items()]
    for name, definition in specification.definitions.items():
        options = definition.body.options if isinstance(definition.body, ccs.Choice) else (definition.body,)
        texts = [f"({show(option)})" if isinstance(option, ccs.Choice) else show(option) for option in options]
        lines.append(f"{name} = " + f"\n{' ' * len(name)} + ".join(texts) + ";")
    return "\n".join(lines) + "\n"


def specification_of(lts: LTS) -> ccs.Specification:
    """A definition for each state, under the state's own name if that is a name in CCS."""
    names: dict[str, None] = {"Start": None}
    for number in range(lts.states):
        name = lts.state(number).name
        name = name[:1].upper() + name[1:]
        name = name if re.fullmatch(r"[A-Z][\w'-]{0,120}", name) else f"S{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    references = [ccs.Reference(name) for name in names][1:]
    definitions = {"Start": ccs.Definition("Start", references[lts.initial])}
    for number, reference in enumerate(references):
        steps = dict.fromkeys((lts.labels[t], lts.targets[t]) for t in lts.leaving(number))
        options = tuple(ccs.Prefix(None if a == SILENT else lts.actions[a], references[t]) for a, t in steps)
        definitions[reference.name] = ccs.Definition(reference.name, ccs.Choice(options) if options else ccs.Nil())
    return ccs.Specification(lts.name, definitions)


def show(term: Term, most: int | None = None) -> str:
    """The term's text, cut short after about `most` characters."""
    pieces, length = [], 0
    for piece in _pieces(term):
        if most is not None and length > most:
            pieces.append("\u2026")
            break
        pieces.append(piece)
        length += len(piece)
    return "".join(pieces)


def _action(name: str | None) -> str:
    """A bare name with a capital could be that of a process."""
    return quoted(name) if name and name[0].isupper() else spelled(name)


def _channels(channels: Iterable[str]) -> str:
    return "{" + ", ".join(map(_action, sorted(channels))) + "}"


def _pieces(root: Term) -> Iterator[str]:
    todo: list[str | tuple[Term, int]] = [(root, _CHOICE)]
    while todo:
        item = todo.pop()
        if isinstance(item, str):
            yield item
            continue
        term, context = item
        binding, parts = _layout(term)
        todo += reversed(["(", *parts, ")"] if binding < context else parts)


def _layout(term: Term) -> tuple[int, list[str | tuple[Term, int]]]:
    """How tightly the term binds, and its text with subterms still to be written."""
    match term:
        case ccs.Nil():
            return _POSTFIX, ["0"]
        case ccs.Reference():
            return _POSTFIX, [term.name]
        case ccs.Prefix():
            return _PREFIX, [f"{_action(term.action)}.", (term.then, _PREFIX)]
        case ccs.Restriction(channels=channels):
            text = channels.name if isinstance(channels, ccs.Reference) else _channels(channels)
            return _POSTFIX, [(term.term, _POSTFIX), f" \\ {text}"]
        case ccs.Relabelling():
            renames = ", ".join(f"{_action(new)}/{_action(old)}" for old, new in term.renames)
            return _POSTFIX, [(term.term, _POSTFIX), f"[{renames}]"]
    binding, operator = _INFIXES[type(term)]
    parts: list[str | tuple[Term, int]] = []
    for operand in ccs.subterms(term):
        parts += [operator, (operand, binding + 1)]
    return binding, parts[1:]
