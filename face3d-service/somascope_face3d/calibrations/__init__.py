"""A project's own calibrations, one for each sensor, as evaluations save them."""
