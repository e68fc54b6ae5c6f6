"""The data that the speed benchmarks run on, all float32."""

from functools import partial

import numpy as np
from sklearn.datasets import load_sample_image


def photograph():
    """The pixels of scikit-learn's china.jpg (by danielbuechele on Flickr, CC BY 2.0)."""
    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32)


def groups(rows, columns, *, neat, count=12, seed=0, xp=np):
    """Gaussian groups: equal and well apart, or overlapping and uneven in size and spread."""
    rng = np.random.default_rng(seed)
    shares = np.full(count, 1 / count) if neat else rng.dirichlet(np.full(count, 0.8))
    spreads = np.ones((count, 1)) if neat else rng.uniform(0.5, 1.5, (count, columns))
    centers = rng.normal(size=(count, columns)) * (5 if neat else 2 / columns**0.25)
    edges, spreads, centers = map(xp.asarray, (shares.cumsum()[:-1], spreads, centers))
    noise = xp.random.default_rng(seed + 1)
    X = xp.empty((rows, columns), np.float32)
    for start in range(0, rows, 500_000):
        part = X[start : start + 500_000]
        group = xp.searchsorted(edges, noise.random(len(part)))
        part[:] = noise.standard_normal(part.shape, np.float32) * spreads[group] + centers[group]
    return X


SHAPES = {
    "photograph": photograph,
    "2M x 4 neat": partial(groups, 2_000_000, 4, neat=True),
    "2M x 4 uneven": partial(groups, 2_000_000, 4, neat=False),
    "1M x 32 neat": partial(groups, 1_000_000, 32, neat=True),
    "1M x 32 uneven": partial(groups, 1_000_000, 32, neat=False),
    "200k x 384 neat": partial(groups, 200_000, 384, neat=True),
    "200k x 384 uneven": partial(groups, 200_000, 384, neat=False),
}
