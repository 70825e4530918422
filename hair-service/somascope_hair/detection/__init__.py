"""Finding and measuring the hairs of one photograph."""
