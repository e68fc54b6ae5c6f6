"""The scores of a fit, and the k that each picks by its textbook rule."""
