"""Finds feet on a pressure mat."""
