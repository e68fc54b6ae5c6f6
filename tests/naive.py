"""Slow, obvious versions of every formula, in float64, to test the fast paths against."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import norm


def working(X, space):
    rows = (np.asarray(X, float) - space.shift) / (space.scale * space.unit)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if space.spherical else rows


def nearest(X, centers):
    return cdist(X, centers).argmin(axis=1)


def inertia(X, centers, weights=1.0):
    return (weights * cdist(X, centers, "sqeuclidean").min(axis=1)).sum()


def cluster_sums(X, weights, centers, labels):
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


def adjusted_rand(first, second, weights):
    pairs = np.triu(np.outer(weights, weights), 1)
    one, other = (pairs * (labels == labels[:, None]) for labels in (first, second))
    both, chance = (one * (other > 0)).sum(), one.sum() * other.sum() / pairs.sum()
    return (both - chance) / ((one.sum() + other.sum()) / 2 - chance)


def neighbours(X, count):
    return np.argsort(cdist(X, X) + np.diag(np.full(len(X), np.inf)), axis=1)[:, :count]


def clusters(X, labels):
    """For each cluster of unweighted rows: its share, leak, contact and its border's z-scores."""
    k, near = labels.max() + 1, labels[neighbours(X, 15)]
    reach = int(np.clip(round(np.sqrt(len(X)) / 1.5), 2, 15))
    sizes, links = np.bincount(labels), np.zeros((k, k))
    for own, others in zip(labels, near, strict=True):
        others = others[: max(1, sizes[own] // 2)]
        links[own] += np.bincount(others, minlength=k) / len(others)
    links += links.T
    means = np.array([X[labels == c].mean(axis=0) for c in range(k)])
    found = []
    for c in range(k):
        others = set(range(k)) - {c}
        partner = max(others, key=lambda o: (links[c, o], -np.linalg.norm(means[c] - means[o])))
        places = _places(X, labels, c, partner)
        narrow = max(_dip(places, 0.1, 0.6), _trough(places, 0.05, 0.5) - 0.5)
        found.append(
            {
                "share": sizes[c] / len(X),
                "leak": np.mean(near[labels == c, :reach] != c),
                "contact": links[c, partner] / links[c].sum(),
                "wide": _dip(places, 0.17, 0.7),
                "faint": _dip(places, 0.15, 0.8),
                "narrow": narrow,
            }
        )
    return pd.DataFrame(found)


def _places(X, labels, first, second):
    """Where the rows that face the border lie, binned, each left out of its own cluster's mean."""
    means = np.array([X[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
    line, thirds = means[second] - means[first], np.delete(means, [first, second], axis=0)
    places = []
    for row in np.flatnonzero(np.isin(labels, [first, second])):
        rest = np.arange(len(X)) != row
        a, b = (np.sum((X[row] - X[rest & (labels == c)].mean(0)) ** 2) for c in (first, second))
        place = 0.5 + (a - b) / (2 * line @ line)
        foot = X[row] + (0.5 - place) * line
        if np.all(cdist([foot], thirds) >= np.linalg.norm(foot - means[labels[row]])):
            places.append(place)
    return np.array([(np.floor(16 * at) + 0.5) / 16 for at in places if -0.5 <= at < 1.5])


def _root(places, at, width):
    window = np.exp(-0.5 * ((places - at) / width) ** 2)
    mass = window.sum() + 0.25
    return np.sqrt(mass), ((window**2).sum() + 0.25) / (4 * mass)


def _dip(places, width, share):
    (a, var_a), (border, var), (b, var_b) = (_root(places, at, width) for at in (0, 0.5, 1))
    slopes = 2 * b**2 / (a + b) ** 2, 2 * a**2 / (a + b) ** 2  # of the harmonic mean
    noise = share * (slopes[0] ** 2 * var_a + slopes[1] ** 2 * var_b) + var
    return (np.sqrt(share) * 2 * a * b / (a + b) - border) / np.sqrt(noise)


def _trough(places, width, share):
    roots, scores = [_root(places, tenth / 10, width) for tenth in range(-1, 12)], []
    for at in range(4, 9):
        (peak, var_peak), (low, var) = min(max(roots[:at]), max(roots[at + 1 :])), roots[at]
        scores.append((np.sqrt(share) * peak - low) / np.sqrt(share * var_peak + var))
    return max(scores)


def measurements(X, labelings):
    """The rule's measurements, from the labels at k = 1, 2, 3 and so on. None may hold strays."""
    inertias, scatters, rows = {}, {}, {}
    for k, labels in enumerate(labelings, 1):
        variances = np.array([X[labels == c].var(axis=0).sum() for c in range(k)])[labels]
        inertias[k] = np.log(variances.sum())
        scatters[k] = np.log(variances + variances.mean() / 1000).mean()
    tables = {k: clusters(X, labels) for k, labels in enumerate(labelings, 1) if k > 1}
    top = len(labelings)

    def capped(z):
        return np.clip(np.arcsinh(z / 2), -1, 1.8)

    def sharpness(curve, k):
        falls = [max(0, curve[min(at, top) - 1] - curve[min(at, top)]) for at in range(k, k + 4)]
        return np.tanh(1.5 * np.log((falls[0] + 0.01) / (max(falls[1:]) + 0.01)))

    for k, each in tables.items():
        fewest = min(np.bincount(labels).min() for labels in labelings[k - 1 : k + 3])
        trust = min(1, 2 / X.shape[1]) if fewest < 15 else 0
        elbow = (1 - trust) * sharpness(inertias, k) + trust * sharpness(scatters, k)
        finer = [tables[at] for at in tables if at > k] or [each]
        rows[k] = {
            "leak": np.sqrt(each["leak"]).mean(),
            "contact": np.log(each["contact"] + 0.001).mean(),
            "valleys": np.log(1 + expit(2 * (each["wide"] - 2)).sum()),
            "depth": capped(each["faint"]).mean(),
            "cuts": np.log(1 + (each["narrow"].clip(upper=0) ** 2).sum() / 2),
            "finer": max(capped(table["narrow"].min()) for table in finer),
            "elbow": elbow,
            "balance": np.log(k * each["share"].min()),
            "halves": float(k == 2),
            "mixing": (each["leak"] / (1.001 - each["share"])).clip(upper=1.5).mean(),
            "rows": np.log(len(X)),
            "vagueness": each["leak"].mean() * (1 - max(elbow, 0)),
        }
    return pd.DataFrame(rows).T


def group_support(measured, count_weights, group_weights):
    """The chance that the rows fall into k groups, for consecutive k."""
    odds = np.exp(sum(weight * measured[name] for name, weight in count_weights.items()))
    chances = odds / odds.sum()
    typical = measured.assign(constant=1).mul(chances, axis=0).sum()
    grouped = expit(sum(weight * typical[name] for name, weight in group_weights.items()))
    support = 0
    for k, chance in chances.items():
        blur = norm.pdf(np.log(chances.index), np.log(k), 2 * measured.at[k, "vagueness"] + 1e-6)
        support += grouped * chance * blur / blur.sum()
    return support


def treated(values, treatment):
    """Each row capped, on its log scales, and filled from the likeliest prototype."""
    knees, typical, rows = treatment.knees, treatment.prototypes, []
    for row in values.astype(float).clip(*treatment.caps):
        row = np.array(
            [np.arcsinh(x / knee) if knee else x for x, knee in zip(row, knees, strict=True)]
        )
        squares = np.nansum(((row - typical.means) / typical.scale) ** 2, axis=1)
        likeliest = np.argmax(np.log(typical.shares) - squares / (2 * typical.variance))
        rows.append(np.where(np.isnan(row), typical.means[likeliest], row))
    return np.array(rows)
