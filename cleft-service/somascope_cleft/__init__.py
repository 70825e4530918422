"""Scores a cleft lip against a reconstruction of the same face."""
