"""Spin's verdicts on the Promela export. `SPIN_SYSTEMS` sets how many random systems are tried."""

import os
import re
import shutil
import subprocess
from itertools import count, islice
from random import Random

import pytest

import verify
from tests.oracles.interaction import Space, atoms_of, random_formula, random_sample, spelled
from tools import protocols

needs_spin = pytest.mark.skipif(not (shutil.which("spin") and shutil.which("gcc")), reason="needs Spin and gcc")
SYSTEMS = int(os.environ.get("SPIN_SYSTEMS", "4"))


def run(folder, *words):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(folder, claims=()):
    with (folder / "system.pml").open("a") as file:
        file.writelines(f"ltl f{number} {{ FROM_START({claim}) }}\n" for number, claim in enumerate(claims))
    run(folder, "spin", *["-DFAIR"] * bool(claims), "-a", "system.pml")
    run(folder, "gcc", "-w", "-DNOREDUCE", "-DNFAIR=3", "-o", "pan", "pan.c")


def pan(folder, *flags):
    return "holds" if "errors: 0" in run(folder, "./pan", "-w12", *flags) else "fails"


def in_spin(formula):
    if isinstance(formula, str):
        if "@" in formula:
            return "at_" + formula.replace("@", "_")
        return re.sub(r"^(\?)?([abc])$", lambda found: f"{'received' if found[1] else 'sent'}_{found[2]}", formula)
    operator, *operands = formula
    operator = {"G": "[]", "F": "<>", "&": "&&", "|": "||", "R": "V"}.get(operator, operator)
    parts = [f"({in_spin(operand)})" for operand in operands]
    return f" {operator} ".join(parts) if len(parts) > 1 else f"{operator} {parts[0]}"


def never_full(start):
    """Spin does not tell a full queue from a deadlock."""
    for random in map(Random, count(start)):
        sample, queues = random_sample(random), random.choice(["none", "mailbox", "pairwise"])
        if not Space(sample, queues, 3).waiting:
            yield random, sample, queues


def claims(random, sample, options):
    """Formulas with our verdicts, three of each. Left to chance, nine in ten would fail."""
    model, found = sample.model(), {"holds": [], "fails": []}
    for number in range(500):
        formula = random_formula(random, atoms_of(sample), 2, "!FGFG", ("&", "|", "->", "U", "R"))
        # Spin splits a rendezvous into two half steps, so its fairness is compared only with queues.
        fair = options["queues"] != "none" and number % 2 == 0
        verdict = verify.ltl(model, formula=spelled(formula), fair=fair, **options).verdict
        found[verdict].append((formula, fair, verdict))
        if min(map(len, found.values())) == 3:
            return [claim for kind in found.values() for claim in kind[:3]]
    pytest.fail(f"one verdict is rare on {sample.text()}")


@needs_spin
def test_spin_agrees_on_random_systems_and_formulas(tmp_path, start=0):
    for number, (random, sample, queues) in enumerate(islice(never_full(start), SYSTEMS)):
        model, options = sample.model(), {"queues": queues} | ({} if queues == "none" else {"bound": 3})
        verify.convert(model, output=tmp_path / "system.pml", **options)
        if number % 4 == 0:
            build(tmp_path)
            assert pan(tmp_path) == verify.deadlock(model, **options).verdict, (sample.text(), queues)
        chosen = claims(random, sample, options)
        build(tmp_path, [in_spin(formula) for formula, _, _ in chosen])
        for claim, (formula, fair, ours) in enumerate(chosen):
            theirs = pan(tmp_path, "-a", *["-f"] * fair, "-N", f"f{claim}")
            assert theirs == ours, (sample.text(), queues, formula, fair)


@needs_spin
def test_spins_own_reduction_can_be_used(tmp_path):
    model = verify.parse(protocols.election(6), "gfsa")
    verify.convert(model, output=tmp_path / "system.pml", queues="pairwise", bound=6)
    output = run(tmp_path, "spin", "-DFAST", "-run", "-O0", "-w12", "-q", "system.pml")
    assert "errors: 0" in output
    assert int(re.search(r"(\d+) states, stored", output)[1]) < 100


@needs_spin
@pytest.mark.parametrize(("name", "expected"), [("loan", "holds"), ("loan-gap", "fails")])
def test_spin_sees_what_the_guards_allow(specs, tmp_path, name, expected):
    verify.convert(specs / "interaction" / f"{name}.gfsa", output=tmp_path / "system.pml")
    build(tmp_path)
    assert pan(tmp_path) == expected


@needs_spin
def test_names_that_promela_would_not_take(tmp_path):
    text = """
        party "do */ it"
          initial if
          final "a b", a_b
          if -> "a b" : !"größe"
          if -> a_b : !"gr e"
        party init
          initial 0
          final 1
          0 -> 1 : ?"größe"
    """
    verify.convert(verify.parse(text, "gfsa"), output=tmp_path / "system.pml", queues="mailbox")
    build(tmp_path)
    assert pan(tmp_path) == "fails"
