"""The quality reference: scikit-learn's inertia with ten restarts, cached since it is slow."""

import hashlib
import json
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

CACHE = Path(__file__).parent / ".cache"


def inertia(X, centers):
    """Inertia over all rows by direct differences in float64, the same for every tool."""
    centers = np.asarray(centers, np.float64)
    total = 0.0
    for start in range(0, len(X), 50_000):
        part = X[start : start + 50_000].astype(np.float64)
        total += ((part - centers[pairwise_distances_argmin(part, centers)]) ** 2).sum()
    return total


def reference_inertia(X, ks):
    CACHE.mkdir(exist_ok=True)
    name = hashlib.sha256(X.data).hexdigest()[:16]
    values = []
    for k in ks:
        path = CACHE / f"{name}-{k}.json"
        if not path.exists():
            centers = KMeans(k, n_init=10, random_state=0).fit(X).cluster_centers_
            path.write_text(json.dumps(inertia(X, centers)))
        values.append(json.loads(path.read_text()))
    return np.array(values)
