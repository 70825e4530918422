"""Scoring a method on labelled scans, and calibrating it from those scores."""
