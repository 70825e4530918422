"""Galleries of enrolled people, to verify a scan against or to search."""
