"""Run the CuPy back end's real host code and generated kernels with no GPU.

This shows wrong indexing, types, barriers and host-device mix-ups. It cannot show write races,
streams, cuBLAS's rounding or speed: `make test-gpu` runs the same tests on a real device.
"""
