"""A service that misbehaves on request, to test the kit without any model."""
