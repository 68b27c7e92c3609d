"""From frames to the crops that a model takes: detect, track, register, crop, and check."""
