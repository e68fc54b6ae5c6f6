"""The CPU back end: BLAS and Numba kernels on a pool of threads."""
