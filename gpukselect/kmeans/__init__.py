"""Fit every k: search on a sample, finish on all rows."""
