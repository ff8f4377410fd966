"""The kernels are compiled, up to date, listed for the build, and still run as plain Python."""

import importlib
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import verify

ROOT = Path(__file__).parents[2]
SOURCES = [path for path in sorted((ROOT / "verify").rglob("*.py")) if path.read_text("utf-8").startswith("# cython:")]
NAMES = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in SOURCES]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]


def declarations(source):
    """The .pxd files that a kernel is compiled with: its own, and those that it imports."""
    imported = re.findall(r"^from cython\.cimports\.(verify\S+)", source.read_text("utf-8"), re.MULTILINE)
    own = source.with_suffix(".pxd")
    return [ROOT / f"{name.replace('.', '/')}.pxd" for name in imported] + [own] * own.exists()


@pytest.mark.parametrize(("name", "source"), list(zip(NAMES, SOURCES, strict=True)), ids=NAMES)
def test_a_kernel_is_compiled_from_its_present_source(name, source):
    compiled = Path(importlib.import_module(name).__file__)
    assert compiled.suffix != ".py", "run: pip install -e ."
    for part in (source, *declarations(source)):
        assert compiled.stat().st_mtime >= part.stat().st_mtime, f"{part.name} is newer; run: pip install -e ."


def test_the_declarations_that_kernels_use_are_shipped():
    used = {path for source in SOURCES for path in declarations(source)}
    assert used == set((ROOT / "verify").rglob("*.pxd"))
    assert all("*.pxd" in SETUP["package-data"][".".join(path.parent.relative_to(ROOT).parts)] for path in used)


def test_the_build_lists_every_kernel_and_package():
    assert sorted(module["name"] for module in SETUP["ext-modules"]) == sorted(NAMES)
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "verify").rglob("__init__.py")}
    assert set(SETUP["packages"]) == packages | {"verify.grammars", "verify.specs"}


def test_the_kernels_run_uncompiled(tmp_path):
    shutil.copytree(ROOT / "verify", tmp_path / "verify", ignore=shutil.ignore_patterns("*.so", "*.pyd", "*.c"))
    shutil.copytree(ROOT / "grammars", tmp_path / "verify/grammars")
    script = f"""
import verify
from verify.kernels.refinement import inductive as kernel
assert kernel.__file__.endswith(".py")
folder = {str(ROOT / "specs/purchase")!r}
verify.convert(folder + "/orch-commits-early.ccs", output="orch.aut")
print(verify.bisim(folder + "/chor.ccs", "orch.aut").formula)
assert kernel.Inductive(*verify.LTS.of([(0, "a", 1), (1, "a", 0)]).graph, False, worth_digesting=1).refine(0, 1)
assert not verify.bisim(folder + "/chor.ccs", "orch.aut", equivalence="strong")
assert verify.bisim(verify.parse("A = a.A + a.a.A;"), verify.parse("B = a.B;"), equivalence="strong")
assert verify.bisim(verify.parse("A = a.b.0;"), verify.parse("B = a.c.0;")).formula == "<<a>><<b>>tt"
assert not verify.sound(folder + "/../bpmn/order.bpmn")
from verify.checks.soundness.markings import check
from verify.model.settings import Settings
model = verify.load(folder + "/../bpmn/quote.bpmn")
assert check(model.notation.token_game([model], Settings()), ["safe"], Settings(), small=1).outcome == "holds"
"""
    plain = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert plain.returncode == 0, plain.stderr
    assert plain.stdout.strip() == verify.bisim(ROOT / "specs/purchase/chor.ccs", tmp_path / "orch.aut").formula
