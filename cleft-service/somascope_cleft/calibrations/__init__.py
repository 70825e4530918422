"""Stored calibrations: the job that makes one, their routes, and their look-up for a score."""
