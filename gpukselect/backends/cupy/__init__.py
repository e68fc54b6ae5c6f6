"""The GPU back end: cuBLAS products and fused kernels written with `cupyx.jit`."""
