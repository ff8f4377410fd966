"""BPEL files as a system of parties."""

from collections.abc import Sequence
from dataclasses import replace

from verify.api.models import Model
from verify.api.options import Settings
from verify.model.automaton import System
from verify.model.errors import InputError
from verify.model.workflow import Scope, Unexplored, Workflow, walk
from verify.semantics.bpel import idling, system
from verify.semantics.bpel.party import party_name


def system_of(models: Sequence[Model], settings: Settings) -> System:
    """One process with every link open, or several that are wired to each other and to their environment."""
    single = settings.adapter is not None
    deployment = system.Deployment(
        settings.wire, settings.open, settings.bound, settings.max_states, single, settings.observed, settings.compared
    )
    return idling.patient(system.system_of([workflow_of(model) for model in models], deployment))


def side_by_side(models: Sequence[Model], settings: Settings) -> System:
    """One instance of each process, with its partner links for peers, and one vocabulary for all their guards."""
    deployment = system.Deployment(bound=settings.bound, max_states=settings.max_states)
    return system.side_by_side([workflow_of(model) for model in models], deployment)


def within_bound(whole: System) -> System:
    return system.within_bound(whole)


def unblocked(whole: System) -> System:
    """For a process that `never_blocks`: what is not explored of it holds no deadlock either."""
    (party,) = (bounded := within_bound(whole)).parties
    party = replace(party, final=party.final.union(state for _, state in bounded.beyond))
    return replace(bounded, parties=(party,), beyond=frozenset())


def never_blocks(models: Sequence[Model], settings: Settings) -> bool:
    """A process that stands alone waits only for its links, which isolated scopes alone can hold back for ever."""
    if len(models) != 1 or settings.choreography or settings.adapter or settings.replace:
        return False
    activities = walk(workflow_of(models[0]).root)
    return not any(isinstance(a, Unexplored) or (isinstance(a, Scope) and a.isolated) for a in activities)


def workflow_of(model: Model) -> Workflow:
    workflow = model.content
    if not isinstance(workflow, Workflow):
        raise InputError(f"{model} is not a BPEL process; convert the processes to .gfsa to combine them with it")
    if model.pick not in (None, workflow.name, party_name(workflow)):
        raise InputError(f"{model.path} holds the one process '{workflow.name}', and none named '{model.pick}'")
    return workflow
