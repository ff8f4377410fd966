"""Where the tested file is a new version of the reference, each of its changes is a suspect."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from verify.model.repairs import Change, Clues, Repair, Slip
from verify.model.source import Source, Span

_MOST_LINES = 3_000
_LEAST_LIKENESS = 0.6
_LONGEST_CHANGE = 30


def reverts(old: Source, new: Source, clues: Clues) -> Iterator[Repair]:
    """Each puts one changed stretch of lines back as it was."""
    if max(len(old.lines), len(new.lines)) > _MOST_LINES:
        return
    before, after = ([line.strip() for line in source.lines] for source in (old, new))
    matcher = SequenceMatcher(None, before, after)
    for kind, first, last, start, end in matcher.get_opcodes() if matcher.ratio() >= _LEAST_LIKENESS else ():
        if kind == "equal" or max(last - first, end - start) > _LONGEST_CHANGE:
            continue
        lines = range(start + 1, end + 1) or [max(1, start)]
        places = [Span(new, line, 1, len(new.line(line))) for line in lines]
        was = f"{old.path}:{first + 1}" + (f"-{last}" if last > first + 1 else "")
        lost = f"the line '{before[first]}' of {was}" if last == first + 1 and len(before[first]) < 80 else was
        these = "this line" if end == start + 1 else f"lines {start + 1} to {end}"
        doing = {
            "replace": f"writing {these} as in {was}",
            "delete": f"adding {lost} {'after' if start else 'before'} this line",
            "insert": f"dropping {these}",
        }[kind]
        text = "".join(f"{line}\n" for line in old.lines[first:last])
        change = Change(new.offset(start + 1), new.offset(end + 1), text)
        yield Repair(places[0], Slip.REVISION, doing, min(map(clues.of_line, places)) / 20, [change])
