"""Each service's own targets for speed and memory, with our side timed through the gateway."""

METHOD = """
    Ratios are of processor time on one thread, with the two sides taking turns. "Through the
    gateway" counts every process of the suite, from the upload to the stored result and its
    pictures."""
