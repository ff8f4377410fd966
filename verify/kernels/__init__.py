"""The compiled loops: arrays in, arrays out, and no knowledge of any notation."""

import sys

# Uncompiled, Cython's stand-in for `cimports` cannot reach into a package, so this one answers to that name too.
sys.modules[f"cython.cimports.{__name__}"] = sys.modules[__name__]
