"""Printing, the exit statuses, and the endings without a result. It needs no library, which might not load."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

from verify.model.errors import InputError

EXIT_CODES = {"holds": 0, "fails": 1, "error": 2, "unknown": 3, "bug": 70}
EXIT_INTERRUPTED = 130
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\ufffd")


def say(text: str, *, err: bool = False, end: str = "\n") -> bool:
    """Whether anyone is still reading."""
    stream = sys.stderr if err else sys.stdout
    try:
        print(text, file=stream, end=end, flush=True)
    except OSError as error:
        # Python flushes once more as it exits, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader that has seen enough leaves the verdict's status.
            raise InputError(f"cannot write the result: {error.strerror}") from None
        return False
    return True


def tamed(text: str) -> str:
    """A name in a user's file must not be able to command the terminal."""
    return text.translate(_CONTROLS)


def end_with(data: Mapping[str, str], words: Sequence[str]) -> int:
    """Print a `verdict` and a `message` as the command line `words` asked, and return the exit status."""
    is_result, as_json = data["verdict"] == "unknown", "--json" in words
    with suppress(InputError):  # With nowhere to write, the status is all that is left.
        if not (is_result and as_json):
            say(tamed(data["message"]), err=not is_result)
    with suppress(InputError):
        if as_json:
            import json

            say(json.dumps(data))
    return EXIT_CODES[data["verdict"]]


def unknown(reason: str) -> dict[str, str]:
    return {"verdict": "unknown", "message": f"unknown: {reason}"}


def bug(symptom: str) -> dict[str, str]:
    message = f"verify met a bug of its own, so there is no verdict. Please report it: {symptom}"
    return {"verdict": "bug", "message": message}
