"""From a recording of frames to the measures that therapists use."""
