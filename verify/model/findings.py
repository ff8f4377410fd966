"""Breaches of a notation's static rules, as `lint` reports them."""

from dataclasses import dataclass

from verify.model.source import Span


@dataclass(frozen=True)
class Rule:
    """`name` is the standard's own, such as `SA00024`, or else a few words with hyphens. `text` states the rule.

    A warning is about something that is allowed but seldom meant, so it does not make `lint` fail. A note is about
    something that was not checked.
    """

    name: str
    text: str
    is_warning: bool = False
    is_note: bool = False
    advice: str = ""
    """What to do about a breach, if its message does not say."""

    @property
    def level(self) -> str:
        return "note" if self.is_note else "warning" if self.is_warning else "error"


@dataclass(frozen=True)
class Finding:
    """`message` says what is wrong here, in the user's names. `related` are the other lines that it involves."""

    rule: Rule
    message: str
    at: Span
    related: tuple[Span, ...] = ()
