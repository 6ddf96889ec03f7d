"""Fits the judge on dev data, and writes it to the core's `judge.json`: `python -m benchmarks.fitting DATA`."""
