"""Errors, progress, logging and workers."""
