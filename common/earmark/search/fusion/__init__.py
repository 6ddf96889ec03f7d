"""Shallow fusion: a list as rewards inside a beam search."""
