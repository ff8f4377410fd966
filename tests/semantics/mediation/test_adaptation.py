"""Emitted adapters, read back by the BPEL reader and composed with the parties by plain rendezvous."""

from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

import verify
from tests.oracles import mediation as oracle
from verify.checks.mediation.verdict import Inquiry
from verify.model.adaptation import Activity, Flow, Slot
from verify.model.automaton import Direction
from verify.model.settings import Settings
from verify.notations.bpel import adapter_writer
from verify.notations.bpel.adapter_contract import Contract, wsdl
from verify.notations.bpel.semantics.party import party_of
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Mediation
from verify.semantics.mediation.logic import adaptation, mediated_system
from verify.systems.parties import parties_of


def finishing(parties, adapter):
    """Whether some run finishes, and whether that stays possible. Guards hold, and the user is always ready."""
    everyone, before = (*parties, adapter), {}

    def successors(states):
        offers = [party.leaving[state] for party, state in zip(everyone, states, strict=True)]
        moves = [{p: step} for p, steps in enumerate(offers) for step in steps if step.peer in (None, "user")]
        moves += [
            {p: step, len(parties): other}
            for p, party in enumerate(parties)
            for step in offers[p]
            for other in offers[-1]
            if step.action and other.action
            if (other.action.peer, other.action.message) == (party.name, step.action.message)
            if other.action.direction is step.action.direction.opposite
        ]
        for move in moves:
            after = tuple(move[p].target if p in move else state for p, state in enumerate(states))
            before.setdefault(after, []).append(states)
            yield after

    reached = oracle.reachable([tuple(party.initial for party in everyone)], successors)
    final = [states for states in reached if all(s in party.final for party, s in zip(everyone, states, strict=True))]
    return bool(final), oracle.reachable(final, lambda states: before.get(states, ())) == reached


def emissions(system, kind="mockup", evidence=()):
    inquiry = Inquiry(Adapter(Mediation(system, 2), kind, evidence), (), most=10**6, max_states=10**6, show=2)
    for success in inquiry.successes.values():
        logic = adaptation(success.conversation)
        links = {name: name for name in (*success.conversation.mediation.names, "user")}
        operations = {action.message: action.message for party in system.parties for action in party.actions}
        started = adapter_writer.startable(logic, Activity("user", Direction.RECEIVE, Slot("start", 1)))
        process = adapter_writer.Process(
            started, Contract("Adapter", "", (), {}), links, operations | {"start": "start"}, {}
        )
        with TemporaryDirectory() as folder:
            Path(folder, "a.wsdl").write_text(wsdl(process.contract), "utf-8")
            Path(folder, "a.bpel").write_text(process.text("", "a.wsdl"), "utf-8")
            read_back = party_of(verify.load(Path(folder, "a.bpel")).content)
        yield logic, read_back, mediated_system(success.conversation, logic)


@pytest.mark.parametrize("loops", [False, True])
def test_an_adapter_read_back_lets_its_interaction_succeed_from_seed_0(loops):
    met = Counter()
    for seed in range(100):
        random = Random(seed)
        system = verify.parse(oracle.random_protocols(random, loops=loops), "gfsa").content
        kind = random.choice(["mockup", "mockup", "evidence", "forward"])
        for logic, read_back, mediated in emissions(system, kind, "bc" * (kind == "evidence")):
            *scenarios, adapter = mediated.parties
            if isinstance(logic, Flow):
                assert finishing(scenarios, read_back) == finishing(scenarios, adapter) == (True, True), seed
                assert finishing(system.parties, read_back)[0], seed
                met["flow"] += 1
            elif not any(map(logic.hesitates, range(len(logic.offers)))):
                assert finishing(scenarios, read_back) == finishing(scenarios, adapter) == (True, True), seed
                met["machine"] += 1
            else:
                assert finishing(scenarios, adapter)[0], seed
                met["hesitant", finishing(scenarios, adapter)[1], finishing(scenarios, read_back)] += 1
    assert met["flow"] > 5
    assert met["machine"] > 3 * loops


@pytest.mark.parametrize("extension", ["gfsa", "bpel"])
def test_the_toy_shop_finishes_only_through_its_adapter(specs, extension):
    models = [verify.load(specs / f"toyshop/{name}.{extension}") for name in ("requestor", "shop1")]
    system = parties_of(models, Settings(adapter="mockup"))
    (_, delivering, mediated), (_, cancelling, _) = emissions(system)
    assert finishing(mediated.parties[:2], delivering) == (True, True)
    assert finishing(mediated.parties[:2], cancelling) == (False, False)
    assert finishing(system.parties, delivering)[0]
