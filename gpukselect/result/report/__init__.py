"""A result as HTML: a notebook's display, and a page of its own."""
