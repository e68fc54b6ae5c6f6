"""Slow, obvious versions of every formula, in float64, to test the fast paths against."""

import numpy as np
from scipy.spatial.distance import cdist


def working(X, space):
    rows = (np.asarray(X, float) - space.shift) / (space.scale * space.unit)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if space.spherical else rows


def nearest(X, centers):
    return cdist(X, centers).argmin(axis=1)


def inertia(X, centers, weights=1.0):
    return (weights * cdist(X, centers, "sqeuclidean").min(axis=1)).sum()


def tally(X, weights, centers, labels):
    members = weights * (labels == np.arange(len(centers))[:, None])
    distances = np.linalg.norm(X - centers[labels], axis=1)
    return members @ np.c_[np.ones(len(X)), distances, distances**2], members @ X


def lloyd(X, weights, centers, steps):
    centers = centers.copy()
    for _ in range(steps):
        labels = nearest(X, centers)
        for c in np.unique(labels):
            centers[c] = np.average(X[labels == c], axis=0, weights=weights[labels == c])
    return centers, labels


def silhouettes(X, labels, metric="euclidean"):
    distances = cdist(X, X, {"manhattan": "cityblock"}.get(metric, metric))
    widths = np.zeros(len(X))
    for i, own in enumerate(labels):
        if (size := np.sum(labels == own)) > 1:
            a = distances[i, labels == own].sum() / (size - 1)
            b = min(distances[i, labels == c].mean() for c in set(labels) - {own})
            widths[i] = (b - a) / max(a, b) if max(a, b) else 0
    return widths


def davies_bouldin(X, labels):
    groups = [X[labels == c] for c in np.unique(labels)]
    means = [group.mean(axis=0) for group in groups]
    spreads = [cdist(group, [mean]).mean() for group, mean in zip(groups, means, strict=True)]
    ratios = np.add.outer(spreads, spreads) / (cdist(means, means) + np.diag([np.inf] * len(means)))
    return ratios.max(axis=1).mean()


def calinski_harabasz(X, labels):
    groups = [X[labels == c] for c in np.unique(labels)]
    within = sum(((group - group.mean(axis=0)) ** 2).sum() for group in groups)
    between = ((X - X.mean(axis=0)) ** 2).sum() - within
    return between / (len(groups) - 1) / (within / (len(X) - len(groups)))
