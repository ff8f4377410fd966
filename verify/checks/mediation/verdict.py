"""Does some expected interaction succeed? All of them are decided, and the first few of each kind explained."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from shlex import quote
from typing import Any

import numpy as np

from verify.checks import gate
from verify.checks.mediation import evidence
from verify.checks.mediation.failures import Failure
from verify.checks.mediation.fields import Fields
from verify.checks.mediation.interactions import Interactions, expected
from verify.checks.mediation.search import Ending, Trail
from verify.checks.mediation.successes import Names, Success, example
from verify.checks.mediation.wording import branches
from verify.graphs.search import grouped
from verify.model.automaton import Direction
from verify.model.errors import LimitReached, listing
from verify.model.verdict import Detail, Outcome, Remark, Section, Table, Verdict, Witness
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.data import Data

_DETAILED = 100
"""So many successes and failures get their details as data, however few are shown. Each costs a replay and Z3 calls."""
_WIDEST_CELL = 48
_RESULTS = {Ending.SUCCEEDS: "succeeds", Ending.UNKNOWN: "unknown"}


class Inquiry:
    """Interactions go by their number in `interactions`; users count them from 1."""

    def __init__(self, adapter: Adapter, expect: Sequence[str], *, most: int, max_states: int, show: int) -> None:
        self.adapter, self._mediation, self._expect, self.show = adapter, adapter.mediation, expect, show
        self.data, self._max_states = Data(adapter.mediation), max_states
        self._combinations = expected(adapter.mediation, expect, most)
        self.interactions = self._examine(adapter)
        self.succeeding = self.interactions.ending_in(Ending.SUCCEEDS)
        self._failed = self.interactions.ending_in(*(ending for ending in Ending if ending not in _RESULTS))
        """Those that came closest to success are first."""
        self._open = self.interactions.ending_in(Ending.UNKNOWN)
        self._success, self._failure = cache(self._explain_success), cache(self._explain_failure)
        self.names = Names(self.data)
        if self.outcome is Outcome.FAILS and any(party.added for party in self._mediation.system.parties):
            # The witness should be a run that is known to be real.
            tried = self._failed[: gate.ATTEMPTS].tolist()
            real = next((rank for rank, n in enumerate(tried) if self._failure(n).is_confirmed), 0)
            self._failed[: real + 1] = np.roll(self._failed[: real + 1], 1)

    @property
    def outcome(self) -> Outcome:
        return Outcome.HOLDS if len(self.succeeding) else Outcome.UNKNOWN if len(self._open) else Outcome.FAILS

    @property
    def summary(self) -> str:
        total, succeeding = len(self.interactions), len(self.succeeding)
        through = f"through the {self.adapter.kind} adapter"
        if not total:
            return f"no combination of scenarios exchanges {listing(self._expect)}."
        if self.outcome is Outcome.UNKNOWN:
            return f"no expected interaction is known to succeed {through}: {self._undecided[0]}"
        if total == 1:
            return f"the one expected interaction {'succeeds' if succeeding else 'fails'} {through}."
        some = "none" if not succeeding else "all" if succeeding == total else f"{succeeding:,}"
        return f"{some} of the {total:,} expected interactions succeed{'s' * (succeeding < 2)} {through}."

    @property
    def gist(self) -> str:
        """The first success or failure in a few words."""
        if self.outcome is Outcome.HOLDS:
            success = self._success(self.succeeding.item(0))
            return f"succeeds if {success.brief}" if success.condition != "true" else "succeeds"
        return self._failure(self._failed.item(0)).cause if self.witness and len(self._failed) else self.summary

    @cached_property
    def witness(self) -> Witness | None:
        if self.outcome is not Outcome.FAILS:
            return None
        if not self.interactions:
            return Witness("unexpected", findings=tuple(self._unexchanged()))
        return self._failure(self._failed.item(0)).witness

    @cached_property
    def successes(self) -> dict[int, Success]:
        """Those that get their details, of which the text has the first `show`."""
        return {n: self._success(n) for n in self.succeeding[: max(self.show, _DETAILED)].tolist()}

    def verdict(self) -> Verdict:
        scenarios = {protocol.name: protocol.scenarios for protocol in self._mediation.protocols}
        enough = self._evidence()
        causes = {n: self._failure(n).cause for n in self._failed[: max(self.show, _DETAILED)].tolist()}
        entries = cache(lambda: list(self._entries(causes)))
        fields = Fields(
            scenarios=scenarios,
            interactions=entries,
            conditions=lambda: sorted(entry["conditions"] for entry in entries() if "conditions" in entry),
            values=self._values(),
            evidence=[suggestion.messages for suggestion in enough],
        )
        advice = Section("It would hold with" + " any of" * (len(enough) > 1), [*map(_advice, enough)])
        caveats = (caveat for success in self._shown_successes.values() for caveat in success.caveats(self._expect))
        undecided = (Remark(f"Some interactions are undecided: {limit}") for limit in self._undecided)
        return Verdict(
            self.outcome,
            self.summary,
            self.witness,
            (self._table(), *self._sections(), advice),
            (f"Scenarios: {listing(f'{name} has {count:,}' for name, count in scenarios.items())}.",),
            (*dict.fromkeys(caveats), *(undecided if len(self.succeeding) else ())),
            fields,
        )

    @cached_property
    def _shown_successes(self) -> dict[int, Success]:
        return {n: self._success(n) for n in self.succeeding[: self.show].tolist()}

    @cached_property
    def _shown_failures(self) -> dict[int, Failure]:
        return {n: self._failure(n) for n in self._failed[: self.show].tolist()}

    def _explain_success(self, number: int) -> Success:
        attempts = list(self.interactions.attempts(number))
        return Success(self.adapter, self.data, attempts[0], self.names.of(attempts))

    def _explain_failure(self, number: int) -> Failure:
        return Failure(self.adapter, self.data, self.interactions.best(number), self._expect)

    @cached_property
    def _undecided(self) -> list[str]:
        return list(dict.fromkeys(self.interactions.trail(number).limit for number in self._open.tolist()))

    def _examine(self, adapter: Adapter) -> Interactions:
        return Interactions(adapter, self._combinations, self.data, self._expect, self._max_states)

    def _values(self) -> dict[str, Any]:
        """An example for the first success, or else for the run of the witness."""
        for success in self.successes.values():
            return success.values
        for run in self.witness.runs if self.witness else ():
            moves = self._failure(self._failed.item(0)).conversation.moves[: len(run.steps)]
            return example(self.data.condition(moves))
        return {}

    def _evidence(self) -> list[evidence.Suggestion]:
        with suppress(LimitReached):
            return evidence.suggestions(self.adapter, self.data, self._examine) if self.witness else []
        return []

    def _unexchanged(self) -> Iterator[Remark]:
        verbs = {Direction.SEND: "sent", Direction.RECEIVE: "received"}
        for message in self._expect:
            users = {d: [p.name for p in self._mediation.protocols if p.using(d, message).any()] for d in Direction}
            uses = (f"{verbs[d]} by {listing(names) or 'nobody'}" for d, names in users.items())
            yield Remark(f"{message} is {' and '.join(uses)}.")
        for party in self._mediation.system.parties:
            for crash in dict.fromkeys(party.crashed.values()):
                yield Remark(f"{party.name} can crash with {crash.fault}.", (crash.at,) if crash.at else ())
        if len(self._expect) > 1:
            yield Remark("Every expected message must be exchanged in one and the same interaction.")

    def _entries(self, causes: Mapping[int, str]) -> Iterator[dict[str, Any]]:
        names, message = self._mediation.names, self._mediation.message
        for number, scenarios in enumerate((self.interactions.scenarios + 1).tolist()):
            trail = self.interactions.trail(number)
            entry: dict[str, Any] = {"scenarios": dict(zip(names, scenarios, strict=True)), "result": _result(trail)}
            if trail.ending is Ending.SUCCEEDS:
                attempts = list(self.interactions.attempts(number))
                entry["conditions"] = self.names.of(attempts)
                entry["invented"] = [message(move) for move in attempts[0].finding.moves if move.invented]
            else:
                entry["reason"] = trail.limit or trail.ending.value
            if success := self.successes.get(number):
                entry |= {"simplified": success.condition, "values": success.values, "left_over": success.left_over}
            if number in causes:
                entry["cause"] = causes[number]
            if success or number in causes:
                entry["choices"] = self._choices(number)
            yield entry

    def _choices(self, number: int) -> dict[str, list[str]]:
        pairs = zip(self._mediation.protocols, self.interactions.best(number).variants, strict=True)
        return {protocol.name: branches(protocol, variant) for protocol, variant in pairs}

    def _table(self) -> Table:
        causes = {n: success.brief if success.names else "always" for n, success in self._shown_successes.items()}
        causes |= {n: failure.cause for n, failure in self._shown_failures.items()}
        causes |= dict.fromkeys(self._open[: self.show].tolist(), "a limit was met")
        rows = []
        for n, cause in sorted(causes.items()):
            cells = map(_cell, self._choices(n).values(), self.interactions.scenarios[n].tolist())
            rows.append([str(n + 1), *cells, _result(self.interactions.trail(n)), cause])
        cut = f" ({len(rows):,} of {len(self.interactions):,}; --show has more)" * (len(rows) < len(self.interactions))
        columns = ["#", *self._mediation.names, "Result", "Condition or cause"]
        return Table(f"Expected interactions{cut}", columns, rows if len(self.interactions) > 1 else [])

    def _sections(self) -> Iterator[Detail]:
        for number, success in self._shown_successes.items():
            choices = ((name, ", ".join(taken)) for name, taken in self._choices(number).items())
            unlisted = [Remark(f"{name} takes {taken}") for name, taken in choices if len(taken) > _WIDEST_CELL]
            yield Section(f"Interaction {number + 1} succeeds", [*unlisted, *success.remarks()])
        others = list(self._shown_failures)[1 if self.witness else 0 :]
        for remarks, numbers in grouped(sorted(others), lambda n: tuple(map(_brief, self._failure(n).remarks))).items():
            which = listing(str(number + 1) for number in numbers)
            yield Section(f"Interaction {which} fails" if len(numbers) == 1 else f"Interactions {which} fail", remarks)


def _result(trail: Trail) -> str:
    return _RESULTS.get(trail.ending, "fails")


def _cell(choices: Sequence[str], scenario: int) -> str:
    text = ", ".join(choices)
    return f"scenario {scenario + 1}" if len(text) > _WIDEST_CELL else text or "-"


def _brief(remark: Remark) -> Remark:
    """Only the witness has the source line of every reason."""
    return replace(
        remark, under=tuple(Remark(reason.text, () if remark.places else reason.places[:1]) for reason in remark.under)
    )


def _advice(suggestion: evidence.Suggestion) -> Remark:
    options = ["--adapter evidence", *(f"--evidence {quote(message)}" for message in suggestion.messages)]
    return Remark(" ".join(options), under=suggestion.doubts)
