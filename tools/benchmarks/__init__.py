"""Times `verify` beside its peers: `python -m tools.benchmarks --help`.

Each module other than `harness` is a suite, with a function `cases(folder, scale)` that yields `Case`s.
The suite `real` takes a folder of models in place of a scale.
"""
