"""The fitted model, and the answer as labels, text, a file, pictures and a page."""
