"""Promela, which is written for Spin and never read."""
