"""A service whose work is known and small, so that what remains is the cost of serving it."""
