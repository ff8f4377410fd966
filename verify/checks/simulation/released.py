"""Witnesses that were saved before steps had `values` have them only in the note of each step."""

import re
from fractions import Fraction

from verify.model.guards import Value

_NUMBER = r"\(?(-?\d{1,999}(?:\.\d{1,999})?)(?: / ([1-9]\d{0,999})\))?"
_ASSIGNMENT = re.compile(rf'(?:^|[;,] )([^;,]+?) = (?:(true|false)|"((?:[^"\\]|\\.)*)"|{_NUMBER})(?=$|[;,] )')


def values_in(note: str) -> dict[str, Value]:
    """Those in a note such as `Client to Shop; amount = 100, member = true`."""
    values: dict[str, Value] = {}
    for name, truth, text, numerator, denominator in _ASSIGNMENT.findall(note):
        if truth:
            values[name] = truth == "true"
        elif numerator:
            values[name] = Fraction(numerator) / int(denominator or 1)
        else:
            values[name] = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)
    return values
