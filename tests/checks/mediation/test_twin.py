from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest

import verify
from tests.oracles import mediation as oracle
from verify.checks.mediation.search import Ending
from verify.checks.mediation.verdict import Inquiry
from verify.semantics.mediation.adapter import Adapter
from verify.semantics.mediation.configurations import Mediation


def compared(seed, generator=oracle.random_protocols, **shape):
    """How each combination ends, after comparing it with the definition."""
    random = Random(seed)
    text = generator(random, **shape)
    system = verify.parse(text, "gfsa").content
    parties, kind = system.parties, random.choice(["mockup", "mockup", "evidence", "forward"])
    evidence = random.sample("abcd", 2) if kind == "evidence" else []
    expect = random.sample("abcd", 1) if random.random() < 0.3 else []
    mediation = Mediation(system, bound=random.choice([1, 4]))
    inquiry = Inquiry(Adapter(mediation, kind, evidence), expect, most=10**6, max_states=10**6, show=3)
    inquiry.verdict()
    endings = {
        tuple(
            frozenset(np.flatnonzero(p.kept[v]).tolist()) for p, v in zip(mediation.protocols, variants, strict=True)
        ): found
        for number in range(len(inquiry.interactions))
        for variants, found, _ in inquiry.interactions.attempts(number)
    }
    combinations = product(*map(oracle.scenarios, parties))
    assert set(endings) == {kept for kept in combinations if oracle.is_expected(parties, kept, expect)}, text
    if not shape.get("loops"):
        counts = [len({oracle.visible_traces(party, kept) for kept in oracle.scenarios(party)}) for party in parties]
        assert [protocol.scenarios for protocol in mediation.protocols] == counts, text
        assert all(found.ending is not Ending.UNKNOWN for found in endings.values())
    for kept, found in endings.items():
        try:
            succeeds = oracle.succeeds(parties, kept, kind, evidence, expect)
        except oracle.Unbounded:
            continue
        if found.ending is not Ending.UNKNOWN:
            assert (found.ending is Ending.SUCCEEDS) == succeeds, (seed, text, kind, evidence, expect, kept)
        if (
            succeeds
            and found.ending is Ending.SUCCEEDS
            and not shape.get("loops")
            and all(len(party.final) == 1 for party in parties)
        ):
            guards = (party.transitions[n].guard for party, own in zip(parties, kept, strict=True) for n in own)
            assert set(found.names) == {guard.name for guard in guards if guard}
        yield found.ending


@pytest.mark.parametrize(
    ("shape", "seeds"),
    [
        ({}, 100),
        ({"loops": True}, 100),
        ({"parties": 3}, 20),
        ({"generator": oracle.random_graphs, "loops": True}, 60),
    ],
    ids=["choices", "loops", "three", "no script"],
)
def test_mediation_agrees_with_the_definition(shape, seeds):
    endings = Counter(ending for seed in range(seeds) for ending in compared(seed, **shape))
    assert min(endings[Ending.SUCCEEDS], endings[Ending.STUCK]) > endings.total() // 25
    assert endings[Ending.CONTRADICTION] > (1 if "generator" in shape else endings.total() // 25)
    assert endings[Ending.UNKNOWN] < endings.total() // 10


def test_a_small_bound_leaves_a_verdict_open_or_right_from_seed_0():
    """The oracle gives up on a store without a limit, so those cases are compared with a far larger bound."""
    verdicts = Counter()
    for seed in range(60):
        random = Random(seed)
        steps = [f"{n} -> {n + 1} : ?item" for n in range(6)] + [f"{random.randrange(7)} -> 7 : ?end"]
        steps += [f"{random.randrange(8)} -> {random.randrange(8)} : ?item" for _ in range(random.randrange(4))]
        final = ", ".join(map(str, random.sample(range(8), random.randint(5, 8))))
        producer = ["party A", "initial 0", "final 1", "0 -> 0 : !item", "0 -> 1 : !end"]
        model = verify.parse("\n".join([*producer, "party B", "initial 0", f"final {final}", *steps]), "gfsa")
        small, large = (verify.mediate(model, adapter="forward", bound=bound, show=1) for bound in (1, 12))
        for one, other in zip(small.interactions, large.interactions, strict=True):
            assert one["result"] in ("unknown", other["result"]), seed
            verdicts[one["result"]] += 1
    assert min(verdicts["succeeds"], verdicts["fails"], verdicts["unknown"]) > 5
