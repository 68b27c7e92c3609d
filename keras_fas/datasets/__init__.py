"""Data sets as lists of capture records, and the cache of their crops."""
