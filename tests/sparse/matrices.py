"""Small sparse matrices with known topics."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

ELBOW = {"criteria": ["elbow"], "n_init": 2}


def counts(sizes=(90, 60, 40), terms=300, words=30, seed=0):
    """Half of a document's words are its topic's own 20. The last 10 columns are never used."""
    rng = np.random.default_rng(seed)
    topics = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    shape = len(topics), words
    own = 20 * topics[:, None] + rng.integers(20, size=shape)
    columns = np.where(rng.random(shape) < 0.5, own, rng.integers(terms - 10, size=shape))
    places = np.arange(len(topics)).repeat(words), columns.ravel()
    return sparse.csr_array((np.ones(columns.size, int), places), (len(topics), terms)), topics


def documents(*arguments, **options):
    X, topics = counts(*arguments, **options)
    return sparse.csr_array(normalize(X.astype(float))), topics


def names(X):
    return [f"{'abc'[at // 20] if at < 60 else 'w'}{at}" for at in range(X.shape[1])]
