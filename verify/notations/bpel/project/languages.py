"""The expression languages that a process can declare, beside XPath 1.0."""

import re

from verify.text.xml import Element

_CALL = re.compile(r"(?<![\w.:$-])([^\W\d][\w.-]*):[\w.-]+\s*\(|\bcurrent-(?:date|time)")
_STANDARD_PREFIXES = ("fn", "xs", "xsd", "local")


def speaks_xquery(element: Element) -> bool:
    """Whether its expressions are in XQuery, or in XPath 2.0 or later, which is a part of that."""
    declared = (one.get("expressionLanguage", "") for one in (element, *element.iterancestors()))
    return bool(re.search(r"xquery|xpath-?[23]", next(filter(None, declared), "").lower()))


def asks_outside(query: str) -> bool:
    """Whether it calls the clock or a vendor's function. If not, its value follows from the variables."""
    calls = (found for found in _CALL.finditer(query) if found[1] not in _STANDARD_PREFIXES)
    return any("getVariable" not in found[0] for found in calls)
