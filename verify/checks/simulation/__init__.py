"""Walks through a system: by hand, at random, or along a saved witness."""
