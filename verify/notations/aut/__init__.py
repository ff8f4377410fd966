"""Aldebaran state spaces."""
