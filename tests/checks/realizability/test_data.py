"""Protocols with Boolean refinements, against the same protocols with each value written out as a message."""

import os
from collections import Counter
from itertools import count
from random import Random

import verify

SEEDS = range(int(os.environ.get("RANDOM_PROTOCOLS", "200")))


class Stuck(Exception):
    pass


def random_body(random, roles, depth, known, names, loops):
    """A list of branches. Each is a sender, a receiver, a label, its variable, its refinement and what follows."""
    if not depth:
        return "continue X;" if loops else ""
    sender, branches = random.choice(roles), []
    for label in random.sample("abc", random.choice([1, 1, 2])):
        receiver, own = random.choice([role for role in roles if role != sender]), f"v{next(names)}"
        readable = [own, *(name for name, knowers in known.items() if sender in knowers or random.random() < 0.1)]
        equations = [
            (random.choice(readable), random.choice(["=", "<>"]), random.choice([own, "true"]))
            for _ in range(random.choice([0, 0, 1, 1, 2]))
        ]
        equations = [each for each in equations if each[0] != each[2]]
        rest = random_body(
            random, roles, depth - 1, {**known, own: (sender, receiver)}, names, loops and random.random() < 0.8
        )
        branches.append((sender, receiver, label, own, equations, rest))
    return branches


def choice(sender, texts):
    return f"choice at {sender} " + " or ".join(f"{{ {text} }}" for text in texts)


def refined(body):
    if isinstance(body, str):
        return body
    texts = []
    for sender, receiver, label, own, equations, rest in body:
        refinement = " && ".join(f"({' '.join(each)})" for each in equations) or "true"
        texts.append(
            f"{label}({own}: bool{f'{{{refinement}}}' * bool(equations)}) from {sender} to {receiver}; {refined(rest)}"
        )
    return choice(sender, texts)


def written_out(body, values):
    if isinstance(body, str):
        return body
    texts = []
    for sender, receiver, label, own, equations, rest in body:
        for now in ({**values, own: value} for value in (False, True)):
            if all((now[left] == now[right]) == (sign == "=") for left, sign, right in equations):
                texts.append(f"{label}{now[own]}() from {sender} to {receiver}; {written_out(rest, now)}")
    if not texts:
        raise Stuck
    return choice(sender, texts)


def verdict(roles, text):
    heading = f"global protocol P({', '.join(f'role {role}' for role in roles)})"
    return verify.realizable(verify.parse(f"{heading} {{ rec X {{ {text} }} }}", "nuscr"), max_states=20_000).verdict


def test_verdicts_agree_with_writing_out_every_value_from_seed_0():
    seen = Counter()
    for seed in SEEDS:
        random = Random(seed)
        roles = "ABCD"[: random.randint(2, 4)]
        body = random_body(random, roles, random.randint(1, 3), {}, count(), random.random() < 0.5)
        try:
            expected = verdict(roles, written_out(body, {"true": True}))
        except Stuck:
            expected = "fails"
        found = verdict(roles, refined(body))
        assert found in (expected, "unknown"), (seed, refined(body))
        seen[str(found)] += 1
    assert min(seen["holds"], seen["fails"]) > len(SEEDS) / 10
