"""Says why an interaction fails: what each party waits for and what forbade each mock-up, or what contradicts what."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from verify.checks.mediation.interactions import Attempt
from verify.checks.mediation.search import Ending
from verify.checks.mediation.wording import clipped, definitions, guard_of, label, places, steps_of
from verify.model.errors import InternalError, LimitReached, listing
from verify.model.verdict import Remark, Run, Witness
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Configuration, LocalStep
from verify.semantics.mediation.data import NOTHING_KNOWN, Data
from verify.semantics.mediation.dependencies import Objection
from verify.semantics.mediation.runs import Conversation

_LONGEST_DETOUR = 200
"""How far a run that cannot finish is followed, to show its loop."""


class Failure:
    """`cause` is the reason in a few words, and `remarks` the whole of it."""

    def __init__(self, adapter: Adapter, data: Data, attempt: Attempt, expect: Sequence[str]) -> None:
        self._data, self._mediation, self._ending = data, adapter.mediation, attempt.finding.ending
        self._loop: int | None = None
        self.conversation = Conversation(adapter, attempt.variants, attempt.finding.moves)
        if self._ending is Ending.CONTRADICTION:
            self.cause, self.remarks = self._contradiction()
        elif self._ending is Ending.UNEXCHANGED and not expect:
            self.cause, self.remarks = "no party reads a message of another", self._unread()
        elif self._ending is Ending.UNEXCHANGED:
            self.cause = f"it finishes only without {listing(expect)}"
            self.remarks = [Remark(f"It can finish, but not on a run that sends and receives {listing(expect)}.")]
        elif self._ending is Ending.TRAPPED:
            self._go_round()
            self.cause = "it can lose the chance to finish"
            self.remarks = [Remark("From here on, the parties can never all be final."), *self._waiting()]
        else:
            if self.conversation.edges(self.conversation.end) or self._mediation.is_final(self.conversation.end):
                raise InternalError("a run that was found to be stuck is not")
            self.remarks = list(self._waiting())
            self.cause = "; ".join(remark.text.removesuffix(".") for remark in self.remarks)

    @property
    def witness(self) -> Witness:
        """A step whose guard cannot hold is no part of a real run, so it is shown as on offer."""
        start, steps = steps_of(self.conversation)
        if self._ending is Ending.CONTRADICTION:
            run = Run("The interaction", start, steps[:-1], offers=steps[-1:])
        else:
            run = Run("The interaction", start, steps, self._loop)
        return Witness(self._ending.value, (run,), (*self.remarks, *self._doubts(len(run.steps))))

    @property
    def is_confirmed(self) -> bool:
        return not any(self._doubts(len(self.conversation.moves) - (self._ending is Ending.CONTRADICTION)))

    def _doubts(self, length: int) -> Iterator[Remark]:
        """A scenario that cannot happen is no success, so the verdict stands even if this run is not real."""
        run = self.conversation
        if any(self._mediation.transition(move).added for move in run.moves[:length]) and (
            gap := self._data.replays.doubt(run.adapter, run.variants, run.moves[:length])
        ):
            text = f"It may be that no data leads into this scenario at all, since {gap.reason}."
            yield Remark(text, (gap.at,) if gap.at else ())

    def _contradiction(self) -> tuple[str, list[Remark]]:
        condition = self._data.condition(self.conversation.moves)
        assert condition
        core = condition.contradiction()
        names = sorted({clipped(requirement.name) for requirement in core})
        cause = f"{listing(names, 20)} {'contradict each other' if len(names) > 1 else 'cannot hold'}"
        under = (
            Remark(
                f"{r.party.name} requires {clipped(r.name)}.", tuple(dict.fromkeys((*places(r.step), *definitions(r))))
            )
            for r in core
        )
        return cause, [Remark(f"{cause}, whatever the messages contain.", under=tuple(dict.fromkeys(under)))]

    def _unread(self) -> list[Remark]:
        mediation = self._mediation
        sends = dict.fromkeys(self.conversation.left_over)
        under = (
            Remark(
                f"Nobody reads {mediation.message(m)} from {mediation.names[m.party]}.", places(mediation.transition(m))
            )
            for m in sends
        )
        return [Remark("It can finish, but no party reads a real message of another.", under=tuple(under))]

    def _go_round(self) -> None:
        """Go on, by steps that the guards allow, until the run repeats itself."""
        run, known = self.conversation, NOTHING_KNOWN
        moves, here = list(run.moves), run.end
        for source, move, target in zip(run.configurations, moves, run.configurations[1:], strict=False):
            known = self._data.after(known, source, move, target) or known
        met: dict[tuple[Configuration, object], int] = {}
        with suppress(LimitReached):
            while (here, known) not in met and len(met) < _LONGEST_DETOUR:
                met[here, known] = len(moves)
                edges = (edge for edge in run.edges(here) if not self._mediation.is_overfull(edge.target))
                ways = ((edge, self._data.after(known, here, edge.move, edge.target)) for edge in edges)
                if not (way := next(((edge, after) for edge, after in ways if after is not None), None)):
                    break
                moves.append(way[0].move)
                here, known = way[0].target, way[1]
        if met.get((here, known), len(moves)) < len(moves):
            self._loop = met[here, known]
            self.conversation = Conversation(run.adapter, run.variants, moves)

    def _waiting(self) -> Iterator[Remark]:
        run = self.conversation
        active = {move.party for move in run.moves[self._loop or 0 :]} if self._loop is not None else set()
        active.update(edge.move.party for edge in run.edges(run.end))
        for party, (protocol, state) in enumerate(zip(self._mediation.protocols, run.end.states, strict=True)):
            if state in protocol.party.final or party in active:
                continue
            steps = run.kept(party, state)
            if crash := protocol.party.crashed.get(state):
                yield Remark(f"{protocol.name} has crashed with {crash.fault}.", (crash.at,) if crash.at else ())
            elif not steps:
                at = protocol.party.states[state]
                yield Remark(f"{protocol.name} ends in {state}, which is not final.", (at,) if at else ())
            yield from (self._obstacle(LocalStep(party, step)) for step in steps)

    def _obstacle(self, move: LocalStep) -> Remark:
        mediation, end = self._mediation, self.conversation.end
        name, step = mediation.protocols[move.party].name, mediation.transition(move)
        if read := mediation.mockups_read(end, move):
            text = f"{name}'s guard {guard_of(step)} reads {listing(read)}, of which it has only a mock-up."
            return Remark(text, places(step))
        family = self.conversation.family
        if needed := [m for m in mediation.missing(end, move.party) if family.needing(move.party, move.step, m)]:
            text = f"{name}'s {label(step)} needs the real {listing(needed)}, which has not been sent."
            return Remark(text, places(step))
        reasons = (self._sender(move), *self._refusals(move))
        return Remark(f"{name} waits for {mediation.message(move)}.", places(step), reasons)

    def _sender(self, receive: LocalStep) -> Remark:
        mediation, run = self._mediation, self.conversation
        queue = mediation.queue_of(receive)
        senders = [m for m in run.repertoire if run.is_send(m) and queue in mediation.store.touched[m.party][m.step]]
        if not senders:
            return Remark("No other scenario sends it.")
        later = sorted(set(senders).difference(run.moves))
        if not later:
            return Remark("It has read all that were sent.")
        party, state = mediation.protocols[later[0].party].party, run.end.states[later[0].party]
        how = "has not come to" if party.leaving[state] else "has ended without"
        return Remark(f"{party.name} {how} sending it.", places(mediation.transition(later[0])))

    def _refusals(self, receive: LocalStep) -> Iterable[Remark]:
        mediation, run = self._mediation, self.conversation
        if run.adapter.kind == "forward":
            yield Remark("The forward adapter invents nothing.")
            return
        if run.edges(run.end):
            yield Remark("The adapter invents nothing while another party can move.")
            return
        if acknowledged := mediation.acknowledgements.get(mediation.message(receive)):
            yield Remark(f"It acknowledges {acknowledged}, which the adapter does not hold.")
        if run.adapter.kind == "evidence":
            yield Remark("It is not named by --evidence.")
            return
        objections = mediation.dependencies(receive.party).objections(receive.step)
        own = (objection for objection in objections if objection.variants >> run.variants[receive.party] & 1)
        yield from dict.fromkeys(self._objection(receive, objection) for objection in own)

    def _objection(self, receive: LocalStep, objection: Objection) -> Remark:
        step = self._mediation.transition(LocalStep(receive.party, objection.step))
        if objection.kind in ("first", "last"):
            return Remark(f"No mock-up: it is the {objection.kind} activity of the scenario.")
        if objection.kind == "needs":
            return Remark(f"No mock-up: {label(step)} comes next, and needs it.", places(step))
        return Remark(f"No mock-up: the guard {guard_of(step)} reads it.", places(step))
