"""Matplotlib pictures of a result. `draw_*` fills axes that it is given; `plot_*` makes them."""
