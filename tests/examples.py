"""Small data with known answers."""

import numpy as np

LINE = np.array([0.0, 1, 2, 10, 11, 12, 30, 31, 32])[:, None]
LINE_LABELS = np.repeat([0, 1, 2], 3)
TRI = np.repeat([[0, 0], [10, 0], [5, 9]], 100, axis=0) + np.random.default_rng(0).normal(
    size=(300, 2)
)


def groups(sizes, centers, seed=0, spread=1.0, dtype=np.float64):
    centers = np.repeat(np.asarray(centers, float), sizes, axis=0)
    return (centers + spread * np.random.default_rng(seed).normal(size=centers.shape)).astype(dtype)
