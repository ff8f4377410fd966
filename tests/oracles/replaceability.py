"""What it means for a partner to work with a party, straight from the definition, and random parties to try it on."""

from dataclasses import replace
from functools import partial

from verify.checks.methods import within_limits
from verify.checks.roles import questions, unmarked
from verify.model.automaton import Action, Direction, Party, Transition
from verify.model.settings import Settings
from verify.systems.roles import versions_of

SEND, RECEIVE = Direction.SEND, Direction.RECEIVE


def random_party(random, states=4, *, plain=False):
    """It has no loop. A `plain` one is deterministic, and each of its states only sends or only receives."""
    steps = []
    for source in range(states - 1):
        direction = random.choice([SEND, RECEIVE])
        for message in random.sample("ab", random.choice([1, 1, 2])):
            own = direction if plain or random.random() < 0.7 else random.choice([SEND, RECEIVE, None])
            steps.append(
                Transition(str(source), str(random.randrange(source + 1, states)), own and Action(own, message, "P"))
            )
    return Party("X", dict.fromkeys(map(str, range(states))), "0", frozenset([str(states - 1)]), steps)


def varied(party, random):
    """With one step dropped, or one added that keeps it free of loops."""
    steps = list(party.transitions)
    if random.random() < 0.5:
        steps.pop(random.randrange(len(steps)))
    else:
        steps.append(random.choice(random_party(random, len(party.states)).transitions))
    return Party("Y", party.states, party.initial, party.final, steps)


def works(party, partner):
    """The partner is plain. Nobody who is ready refuses the other's choice, and they stop only where both are final."""
    todo, seen = [(party.initial, partner.initial)], set()
    while todo:
        if (pair := todo.pop()) in seen:
            continue
        seen.add(pair)
        own, theirs = party.leaving[pair[0]], partner.leaving[pair[1]]
        offered = {(step.action.direction, step.action.message) for step in own if step.action}
        wanted = {(step.action.direction.opposite, step.action.message): step.target for step in theirs}
        silent = [(step.target, pair[1]) for step in own if not step.action]
        if any(direction is RECEIVE for direction, _ in wanted):
            if not silent and not offered.issuperset(wanted):
                return False
        elif any(action[0] is SEND and action not in wanted for action in offered):
            return False
        moves = silent + [
            (step.target, wanted[action])
            for step in own
            if step.action and (action := (step.action.direction, step.action.message)) in wanted
        ]
        if not moves and not (pair[0] in party.final and pair[1] in partner.final):
            return False
        todo += moves
    return True


def by_search(old, new, bound, hidden=()):
    """The outcome of `conform` on all states of two processes up to the bound, with no argument from their texts."""
    settings = Settings(bound=bound, reduce=False)

    def seen(party):
        steps = [replace(t, action=None, guard=None) if t.peer in hidden else t for t in party.transitions]
        return replace(party, transitions=steps)

    def decide(*parties):
        return unmarked.check(*map(seen, parties), fair=False, max_states=settings.max_states, names=("old", "new"))

    versions = versions_of(old, new, settings, may_be_cut=True)
    return within_limits(partial(questions.conforms, versions, decide, settings.max_states, hidden)).outcome
