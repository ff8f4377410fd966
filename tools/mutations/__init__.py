"""Seeded one-step mutations of models that pass a check, by which the ranking of suspects is measured."""
