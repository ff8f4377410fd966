"""Soundness of workflows: five properties, after van der Aalst and, for collaborations, Corradini and others."""
