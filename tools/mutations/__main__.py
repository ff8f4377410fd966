"""`python -m tools.mutations [CASES]`: how often the changed line is the first suspect, and among the first three."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.mutations.cases import FAMILIES, ranks

for family in sys.argv[2:] or FAMILIES:
    with TemporaryDirectory() as folder:
        found = ranks(family, range(int(sys.argv[1]) if sys.argv[1:] else 100), Path(folder))
    first, three = (sum(rank <= most for rank in found.values()) / len(found) for most in (1, 3))
    missed = [seed for seed, rank in found.items() if rank > 3]
    print(f"{family:10} {len(found):4} failures: first {first:4.0%}, among three {three:4.0%}; missed seeds {missed}")
