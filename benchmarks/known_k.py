"""Generated data whose number of groups is known. Each kind maps a generator to (rows, k)."""

import numpy as np
from scipy.stats import special_ortho_group


def _centers(rng, k, columns, apart):
    """Each centre is placed beside an earlier one, so that every group has a close neighbour."""
    centers = np.zeros((1, columns))
    while len(centers) < k:
        step = rng.normal(size=columns)
        step *= apart * rng.uniform(1, 1.4) / np.linalg.norm(step)
        center = rng.choice(centers) + step
        if np.linalg.norm(centers - center, axis=1).min() >= apart:
            centers = np.vstack([centers, center])
    return centers


def _groups(rng, apart, sizes, noise=None, k=None, columns=None):
    k = k or int(rng.integers(2, 11))
    columns = columns or int(rng.choice([2, 3, 6, 20]))
    noise = noise or (lambda shape: rng.normal(size=shape))
    placed = zip(_centers(rng, k, columns, apart), np.broadcast_to(sizes, k), strict=True)
    return np.vstack([center + noise((size, columns)) for center, size in placed]), k


def separated(rng):
    return _groups(rng, 6, 150, k=int(rng.integers(2, 21)))


def overlapping(rng):
    return _groups(rng, 3.3, 200)


def unequal(rng):
    k = int(rng.integers(3, 7))
    return _groups(rng, 7, np.geomspace(3000, 30, k).astype(int), k=k)


def elongated(rng):
    def noise(shape):
        turn = special_ortho_group.rvs(shape[1], random_state=rng)
        return rng.normal(size=shape) * np.geomspace(2.5, 0.4, shape[1]) @ turn

    return _groups(rng, 9, 200, noise)


def skewed(rng):
    return _groups(rng, 7, 300, lambda shape: rng.gamma(2, 0.7, shape))


def mixed_shapes(rng):
    """Bells, boxes and rings in the plane, of uneven size and count."""

    def noise(shape):
        rows = rng.choice([40, 100, 300])
        angles = rng.uniform(0, 2 * np.pi, rows)
        ring = np.c_[np.cos(angles), np.sin(angles)] * rng.normal(1, 0.1, (rows, 1))
        forms = rng.normal(0, 0.45, (rows, 2)), rng.uniform(-0.8, 0.8, (rows, 2)), ring
        return forms[rng.integers(3)] * rng.uniform(0.5, 1.2, 2)

    return _groups(rng, 2.8, 0, noise, columns=2)


def wide(rng):
    return _groups(rng, 9, 100, columns=200)


def tiny(rng):
    return _groups(rng, 8, int(rng.integers(5, 13)), k=int(rng.integers(2, 5)))


def rounded(rng):
    X, k = _groups(rng, 6, 200)
    return np.round(X / 1.5), k


def repeated(rng):
    X, k = _groups(rng, 6, 60)
    return np.repeat(X, rng.integers(1, 12, len(X)), axis=0), k


def flags(rng):
    k = int(rng.integers(2, 8))
    chances = np.repeat(rng.choice([0.12, 0.88], (k, 24)), 150, axis=0)
    return (rng.random(chances.shape) < chances).astype(float), k


def cluttered(rng):
    """One row in thirteen is scattered evenly over the groups' box."""
    X, k = _groups(rng, 8, 200)
    clutter = rng.uniform(X.min(axis=0), X.max(axis=0), (len(X) // 12, X.shape[1]))
    return np.vstack([X, clutter]), k


def no_clusters(rng):
    shape = rng.choice([100, 500, 3000]), rng.choice([1, 2, 5, 30])
    forms = (
        rng.random(shape) * rng.uniform(1, 3, shape[1]),
        rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])),
        rng.lognormal(0, 0.6, shape),
        rng.integers(1, 6, shape).astype(float),
    )
    return forms[rng.integers(len(forms))], 1


KINDS = (
    separated,
    overlapping,
    unequal,
    elongated,
    skewed,
    mixed_shapes,
    wide,
    tiny,
    rounded,
    repeated,
    flags,
    cluttered,
    no_clusters,
)
