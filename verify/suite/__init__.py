"""Regression suites, for `verify check` and the pytest plugin."""
