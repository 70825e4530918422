"""Laying one photograph of a site over another. Positions here are µm from the first pixel."""
