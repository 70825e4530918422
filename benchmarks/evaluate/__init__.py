"""Reproduces the accuracy figures of docs/figures. `python -m benchmarks.evaluate --help`."""
