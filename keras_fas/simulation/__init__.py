"""Renders heads and attack instruments through simulated cameras. Lengths are millimetres."""
