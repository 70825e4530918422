"""The record (SQL) and the file store."""
