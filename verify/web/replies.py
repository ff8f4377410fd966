"""The answers that tell the page of a `problem`."""

from verify.model.errors import InputError
from verify.report.data import Json as Json
from verify.report.data import place


def refusal(error: InputError | OSError) -> Json:
    if isinstance(error, OSError):
        return {"verdict": "error", "problem": f"cannot use that file: {error.strerror}"}
    where = {"place": place(error.at) | {"length": error.at.length}} if error.at else {}
    return {"verdict": "error", "problem": error.message, **where}


def stopped(reason: str) -> Json:
    return {"verdict": "unknown", "problem": reason}
