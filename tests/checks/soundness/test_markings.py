import os
from collections import Counter
from random import Random

import pytest

import verify
from tests.oracles.bpmn import Diagram, Game
from verify.checks.soundness import markings
from verify.checks.soundness.properties import PROPERTIES
from verify.model.settings import Settings

MODELS = int(os.environ.get("VERIFY_RANDOM_DIAGRAMS", "100"))
BATCH = 100


def properties(text, queues, **options):
    """With `small=1` even a small game is reduced."""
    document, settings = verify.parse(text, "bpmn"), Settings(queues=queues, reduce=bool(options), max_states=100_000)
    verdict = markings.check(document.notation.token_game([document], settings), PROPERTIES, settings, **options)
    return verdict.fields["properties"], verdict.fields["states"]


@pytest.mark.parametrize("seed", range(0, MODELS, BATCH))
def test_sound_agrees_with_the_naive_token_game_with_and_without_reduction(seed):
    seen = Counter()
    for number in range(seed, seed + BATCH):
        random = Random(number)
        diagram, queues = Diagram(random), random.choice(["unordered", "unordered", "pairwise", "mailbox"])
        twin = Game(diagram, queues)
        expected = twin.properties()
        (full, many), (reduced, few) = properties(diagram.text(), queues), properties(diagram.text(), queues, small=1)
        for name, wanted in expected.items():
            for found in (full, reduced):
                may_stop = twin.cut or expected["safe"] == "fails"
                assert wanted is None or found[name] == wanted or (may_stop and found[name] == "unknown"), (
                    number,
                    name,
                )
            assert {full[name], reduced[name]} != {"holds", "fails"}, (number, name)
            seen[name, wanted] += 1
        seen.update({name for node in twin.nodes for name in ("marker", "undo") if getattr(node, name)})
        seen["quantity"] += any(node.needs > 1 or node.makes > 1 for node in twin.nodes)
        seen["loop condition"] += any(node.marker and node.marker.condition for node in twin.nodes)
        seen["reduced"] += few < many
        seen["sound"] += set(expected.values()) == {"holds"}
    assert all(seen[name, verdict] for name in PROPERTIES for verdict in ("holds", "fails")), seen
    assert all(seen[feature] for feature in ("marker", "undo", "quantity", "loop condition")), seen
    assert seen["reduced"] > BATCH / 4
    assert seen["sound"] > BATCH / 8
