"""Generated data whose groups are known.

Each kind maps a generator to (rows, classes). Class −1 is clutter, and one class is no groups.
"""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group


def _centers(rng, k, columns, apart):
    """Each centre is placed beside an earlier one, so that every group has a close neighbour."""
    centers, slack = np.zeros((1, columns)), rng.choice([1.2, 1.5, 2.2])
    while len(centers) < k:
        step = rng.normal(size=columns)
        step *= apart * rng.uniform(1, slack) / np.linalg.norm(step)
        center = rng.choice(centers) + step
        if np.linalg.norm(centers - center, axis=1).min() >= apart:
            centers = np.vstack([centers, center])
    return centers


def _around(rng, centers, sizes, noise=None):
    noise = noise or (lambda shape: rng.normal(size=shape))
    placed = zip(centers, np.broadcast_to(sizes, len(centers)), strict=True)
    parts = [center + noise((size, len(center))) for center, size in placed]
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _groups(rng, apart, sizes=None, noise=None, k=None, columns=None):
    k = k or int(rng.integers(2, 11))
    columns = columns or int(rng.choice([2, 2, 3, 6, 20]))
    sizes = rng.choice([30, 80, 200, 600]) if sizes is None else sizes
    return _around(rng, _centers(rng, k, columns, apart), sizes, noise)


def _stretched(rng, shape, most):
    axes = np.geomspace(np.sqrt(most), 1 / np.sqrt(most), shape[1])
    return rng.normal(size=shape) * axes @ ortho_group.rvs(shape[1], random_state=rng)


def separated(rng):
    return _groups(rng, rng.uniform(5, 12), rng.choice([25, 60, 200]), k=int(rng.integers(2, 23)))


def overlapping(rng):
    k = int(rng.choice([2, 2, 3, 4, 5, 7, 10, 15]))
    return _groups(rng, rng.uniform(3.1, 4.2), rng.choice([60, 150, 400]), k=k)


def scattered(rng):
    """Centres at random in a few directions of many, so some lie close and others far."""
    k, columns = int(rng.integers(2, 23)), int(np.exp(rng.uniform(0.8, 5)))
    centers = rng.normal(size=(k, min(columns, int(np.exp(rng.uniform(0.8, 4))))))
    centers *= rng.uniform(4.5, 11) / pdist(centers).min()
    centers = np.pad(centers, ((0, 0), (0, columns - centers.shape[1])))
    sizes = 20 + rng.dirichlet(np.full(k, rng.choice([1.5, 10]))) * rng.uniform(500, 4500)
    most, freedom = rng.choice([1, 2.2]), rng.choice([7, 1000, 1000])

    def noise(shape):
        tails = np.sqrt(rng.chisquare(freedom, (shape[0], 1)) / freedom)
        return _stretched(rng, shape, most) * rng.uniform(0.65, 1.3) / tails

    return _around(rng, centers, sizes.astype(int), noise)


def nested(rng):
    """Families of groups, far apart. The finest level is the answer."""
    columns, apart = int(rng.choice([2, 2, 3, 8])), rng.uniform(5, 9)
    families = _centers(rng, int(rng.integers(2, 5)), columns, apart * 10 ** rng.uniform(0.7, 2))
    centers = [at + _centers(rng, int(rng.integers(1, 5)), columns, apart) for at in families]
    return _around(rng, np.vstack(centers), rng.choice([40, 100, 250]))


def lattice(rng):
    sides = rng.integers(2, 12, 2) if rng.random() < 0.7 else rng.integers(1, 4, 3) + np.eye(3)[0]
    centers = np.indices(sides.astype(int)).reshape(len(sides), -1).T * rng.uniform(4, 10)
    return _around(rng, centers, rng.choice([30, 60, 120]))


def many(rng):
    k, columns = int(rng.integers(24, 60)), int(rng.choice([2, 3, 10, 40]))
    return _groups(rng, rng.uniform(4.5, 10), rng.choice([30, 80]), k=k, columns=columns)


def unequal(rng):
    k, least = int(rng.integers(2, 8)), rng.choice([20, 40, 80])
    sizes = np.geomspace(least * rng.choice([4, 10, 50]), least, k).astype(int)
    if rng.random() < 0.5:
        sizes[1:] = least
    return _groups(rng, rng.uniform(4, 8), sizes, k=k)


def uneven_spread(rng):
    def noise(shape):
        return rng.normal(size=shape) * 10 ** rng.uniform(-0.8, 0)

    k = int(rng.integers(2, 9))
    return _groups(rng, rng.uniform(3.5, 7), rng.integers(30, 400, k), noise, k)


def elongated(rng):
    most, turn = rng.uniform(2, 7), rng.random() < 0.6

    def noise(shape):
        if turn:
            return _stretched(rng, shape, most)
        return rng.normal(size=shape) * np.geomspace(most**0.5, most**-0.5, shape[1])

    return _groups(rng, rng.uniform(5, 10), noise=noise)


def parallel(rng):
    """Long groups side by side, just far enough apart for k-means to tell them apart."""
    k, length = int(rng.choice([2, 2, 3, 4])), rng.uniform(3, 10)
    centers = np.c_[np.zeros(k), np.arange(k) * length * rng.uniform(1.7, 2.6)]

    def noise(shape):
        return rng.normal(size=shape) * [length, 1]

    return _around(rng, centers, rng.choice([100, 500]), noise)


def crossed(rng):
    """A few large, tilted groups that overlap."""
    most, k = rng.uniform(1.3, 2.5), int(rng.choice([2, 2, 3]))
    apart, sizes = rng.uniform(3.3, 4.5), rng.choice([300, 2000])
    return _groups(rng, apart, sizes, lambda shape: _stretched(rng, shape, most), k)


def assorted(rng):
    """Close groups in the plane, each with a size, spread and tilt of its own."""
    k, flat = int(rng.integers(2, 10)), rng.random() < 0.3
    sizes = rng.choice([25, 60, 150]) * np.exp(rng.uniform(0, rng.uniform(0.5, 2.5), k))

    def noise(shape):
        rows = (rng.random(shape) - 0.5) * 3.5 if flat else rng.normal(size=shape)
        axes = rng.uniform(0.4, 1.2, 2) * [rng.choice([1, 1, 1.6]), 1]
        return rows * axes @ ortho_group.rvs(2, random_state=rng)

    return _groups(rng, rng.uniform(3.3, 5.5), sizes.astype(int), noise, k, 2)


def skewed(rng):
    return _groups(rng, rng.uniform(5, 9), noise=lambda shape: rng.gamma(2, 0.7, shape))


def boxes(rng):
    """Flat groups with sharp edges, which may nearly touch."""
    k = int(rng.integers(2, 10))
    cells = np.indices((4, 3)).reshape(2, -1).T[np.sort(rng.permutation(max(k, 4))[:k])]
    widths = rng.uniform(0.6, 0.93) * np.array([1, rng.uniform(0.6, 1)])

    def noise(shape):
        return (rng.random(shape) - 0.5) * widths

    return _around(rng, cells, rng.choice([25, 80, 400]) * rng.integers(1, 3, k), noise)


def sparse_tails(rng):
    """Small, flat groups of uneven count, some of which trail off away from the rest."""
    k, columns = int(rng.integers(3, 8)), int(rng.choice([2, 2, 3]))
    centers, parts = _centers(rng, k, columns, rng.uniform(1.15, 1.6)), []
    for center in centers:
        rows = rng.random((int(np.exp(rng.uniform(2.8, 4.6))), columns)) - 0.5
        rows *= rng.uniform(0.55, 1, columns)
        if rng.random() < 0.4:
            outward = center - centers.mean(axis=0)
            axis, length = np.abs(outward).argmax(), rng.uniform(0.3, 0.5)
            rows[:, axis] = np.sign(outward[axis]) * (rng.exponential(length, len(rows)) - 0.4)
        parts.append(center + rows)
    return np.vstack(parts), np.repeat(np.arange(k), [len(part) for part in parts])


def mixed_shapes(rng):
    """Bells, boxes, discs and rings in the plane, of uneven size and count."""

    def noise(shape):
        rows = rng.choice([40, 100, 300])
        angles = rng.uniform(0, 2 * np.pi, rows)
        circle = np.c_[np.cos(angles), np.sin(angles)]
        forms = (
            rng.normal(0, 0.45, (rows, 2)),
            rng.uniform(-0.8, 0.8, (rows, 2)),
            circle * np.sqrt(rng.random((rows, 1))),
            circle * rng.normal(1, 0.1, (rows, 1)),
        )
        return forms[rng.integers(4)] * rng.uniform(0.5, 1.2, 2)

    return _groups(rng, rng.uniform(2.2, 3.5), 0, noise, columns=2)


def curves(rng):
    """Rings and arcs, well apart. k-means cuts them into pieces that look compact."""
    turn, thickness = rng.choice([1, 1, 0.5]) * 2 * np.pi, rng.uniform(0.03, 0.15)

    def noise(shape):
        angles = rng.uniform(0, turn, shape[0]) + rng.uniform(0, 2 * np.pi)
        return np.c_[np.cos(angles), np.sin(angles)] + thickness * rng.normal(size=shape)

    k = int(rng.integers(2, 7))
    return _groups(rng, rng.uniform(3, 5), rng.choice([100, 300, 1000]), noise, k, 2)


def wide(rng):
    columns = int(rng.choice([60, 200, 500]))
    return _groups(rng, rng.uniform(7, 12), rng.choice([30, 100]), columns=columns)


def tiny(rng):
    return _groups(rng, rng.uniform(6, 14), int(rng.integers(3, 16)), k=int(rng.integers(2, 6)))


def rounded(rng):
    X, classes = _groups(rng, rng.uniform(4, 7), rng.choice([100, 500]))
    return np.round(X / rng.uniform(0.5, 1.5)), classes


def repeated(rng):
    X, classes = _groups(rng, 6, 60)
    copies = rng.integers(1, 12, len(X))
    return np.repeat(X, copies, axis=0), np.repeat(classes, copies)


def idle(rng):
    """One group is a block of equal rows, or nearly so."""
    X, classes = _groups(rng, rng.uniform(7, 20), k=int(rng.integers(2, 7)))
    point = X[classes == 0].mean(axis=0)
    block = rng.normal(point, rng.choice([0, 0, 0.05]), (rng.choice([60, 300, 1500]), len(point)))
    return np.r_[X[classes > 0], block], np.r_[classes[classes > 0], np.zeros(len(block), int)]


def flags(rng):
    k, rows = int(rng.integers(2, 8)), rng.choice([40, 150])
    rare = rng.uniform(0.05, 0.18)
    chances = np.repeat(rng.choice([rare, 1 - rare], (k, rng.integers(14, 40))), rows, axis=0)
    return (rng.random(chances.shape) < chances).astype(float), np.repeat(np.arange(k), rows)


def cluttered(rng):
    """Up to one row in thirteen is scattered evenly over the groups' box, or a wider one."""
    X, classes = _groups(rng, rng.uniform(7, 12), rng.choice([100, 400]))
    widen, share = ((1, 12), (1.5, 30), (3, 100))[rng.integers(3)]
    steps = (rng.random((len(X) // share, X.shape[1])) - 0.5) * widen * np.ptp(X, axis=0)
    return np.r_[X, X.mean(axis=0) + steps], np.r_[classes, np.full(len(steps), -1)]


def _shape(rng, columns):
    return int(np.exp(rng.uniform(np.log(12), np.log(12_000)))), rng.choice(columns)


def round_cloud(rng):
    X = rng.normal(size=_shape(rng, [2, 2, 3, 4, 5, 8, 15, 30, 100]))
    return X, np.zeros(len(X), int)


def customers(rng):
    """Amounts, counts, shares and flags that all follow a few smooth traits, standardised."""
    rows, columns = int(np.exp(rng.uniform(5, 9))), int(rng.integers(3, 25))
    traits = rng.normal(size=(rows, rng.integers(1, 5)))
    forms = (
        lambda z: z,
        lambda z: np.exp(rng.uniform(0.4, 1.3) * z),
        lambda z: np.exp(rng.uniform(0.4, 1.3) * z),
        lambda z: np.maximum(z + rng.normal(0.5, 0.5), 0) ** 1.5,
        lambda z: rng.poisson(np.exp(0.6 * z + rng.uniform(0, 2))),
        lambda z: np.clip(z, -1.2, 1.2),
        lambda z: np.exp(1.5 * z).clip(max=8),
        lambda z: z > rng.uniform(0, 1.5),
    )
    Z = traits @ rng.normal(size=(traits.shape[1], columns))
    Z += traits[:, :1] * rng.choice([0, 2])  # Big customers are big in every column.
    Z += rng.normal(size=Z.shape) * rng.uniform(0.5, 1.5)
    usable = len(forms) - (columns < 8)  # Among few columns, a flag does split the rows.
    X = np.transpose([forms[rng.integers(usable)](z / z.std()) for z in Z.T])
    return X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1), np.zeros(rows, int)


def flat_box(rng):
    """k-means cuts a box into neat cells, with an elbow wherever they tile it evenly."""
    X = rng.random(_shape(rng, [2, 3, 4, 5, 6, 8]))
    return np.floor(5 * X) if rng.random() < 0.3 else X, np.zeros(len(X), int)


def no_clusters(rng):
    shape = rows, _ = _shape(rng, [1, 2, 2, 2, 3, 3, 5, 8, 15, 30, 100])
    mixing = rng.normal(size=(shape[1], shape[1]))
    forms = (
        lambda: rng.random(shape),
        lambda: rng.random(shape) * rng.uniform(1, 3, shape[1]),
        lambda: rng.normal(size=shape) @ mixing,
        lambda: rng.normal(size=shape) * np.arange(1, shape[1] + 1) ** -rng.uniform(0.5, 1.5),
        lambda: rng.lognormal(0, rng.uniform(0.4, 1.5), shape),
        lambda: np.exp(rng.normal(size=shape) * 0.6 + rng.normal(size=(rows, 1)) * 0.7),
        lambda: rng.gamma(rng.uniform(1, 4), size=shape),
        lambda: rng.standard_t(rng.choice([2, 3, 5]), shape),
        lambda: rng.integers(1, 6, shape),
        lambda: rng.poisson(rng.uniform(1, 6), shape),
        lambda: rng.random(shape) < rng.uniform(0.2, 0.5, shape[1]),
        lambda: np.repeat(rng.normal(size=shape)[:600], rng.integers(1, 9, min(rows, 600)), axis=0),
    )
    X = forms[rng.integers(len(forms))]().astype(float)
    return X, np.zeros(len(X), int)


KINDS = (
    separated,
    overlapping,
    scattered,
    nested,
    lattice,
    many,
    unequal,
    uneven_spread,
    elongated,
    parallel,
    crossed,
    assorted,
    skewed,
    boxes,
    sparse_tails,
    mixed_shapes,
    curves,
    wide,
    tiny,
    rounded,
    repeated,
    idle,
    flags,
    cluttered,
    round_cloud,
    flat_box,
    customers,
    no_clusters,
)
