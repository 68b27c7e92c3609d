"""From frames to the crops that a model takes: detect, register, crop, and check."""
