"""Feeds damaged files to every parser, and what they accept to the checks: `python -m tools.fuzz --help`."""
