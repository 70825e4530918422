"""The Python client and the `somascope` command."""
