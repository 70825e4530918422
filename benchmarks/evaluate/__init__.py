"""Reproduces the accuracy figures of docs/figures.md. `python -m benchmarks.evaluate --help`."""
