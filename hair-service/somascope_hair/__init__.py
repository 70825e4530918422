"""Follows each hair across photographs of one skin site."""
