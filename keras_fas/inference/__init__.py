"""Loading a model and judging captures with it."""
