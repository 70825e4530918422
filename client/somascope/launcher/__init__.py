"""Running the whole suite on one machine. Needs the `[server]` extra."""
