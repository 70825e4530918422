"""From a photograph to a face in the generator's framing: detection, landmarks, alignment."""
