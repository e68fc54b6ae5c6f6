"""What Numba kernels are built from: the decorators, vectors, and the arrays that suit them."""
