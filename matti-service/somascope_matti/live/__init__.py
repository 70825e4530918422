"""Registered mats: their frames on the wire, their tracked state, and their recordings."""
