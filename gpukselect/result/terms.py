"""The words that set each cluster's text apart from that of the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.block import Array
from ..kmeans.sample import stratify
from .members import BEYOND_CHANCE, Members
from .model import Model

WORDS = 6
LEAST_SHARE = 0.04  # of a cluster's rows, that must use a word
LEAST_RATIO = 2  # of that share to the one in the other clusters
CELL_CHARACTERS = 2000  # that are read of each text
CHARACTERS = 2**21  # that are read in all

_ADDRESS = re.compile(r"(?<!\S)(?:\S*@|\S*://|www\.)\S*")
# A word starts with a letter, so that no telephone or account number is one. C++ and C# are words.
_WORD = r"(?<![\w'’])[^\W\d_](?:\w*['’]\w+|\w*[+#]+|\w+)"  # noqa: RUF001
# scikit-learn's list of stop words has these too, each of which can be a topic.
_TOPICS = {"amount", "bill", "call", "fire", "interest", "mill", "move", "name", "system"}


@dataclass(frozen=True)
class Terms:
    matrix: Any  # CSR, (rows, terms): above 0 where a row uses a term
    names: Sequence[str]
    members: Members  # of those rows

    @classmethod
    def of_texts(cls, columns: Sequence[pd.Series], members: Members) -> "Terms":
        """The columns have the members' rows."""
        from sklearn.feature_extraction.text import CountVectorizer

        cells = (c.astype("string").fillna("").str[:CELL_CHARACTERS].tolist() for c in columns)
        texts = [" ".join(parts) for parts in zip(*cells, strict=True)]
        if (length := sum(map(len, texts))) > CHARACTERS:
            size, rng = len(texts) * CHARACTERS // length, np.random.default_rng(0)
            strata = members.labels[None], members.weights, [members.masses]
            drawn, inflation = stratify(*strata, size, rng)
            texts = [texts[at] for at in drawn]
            members = Members(members.labels[drawn], members.weights[drawn] * inflation, members.k)
        counter = CountVectorizer(
            preprocessor=lambda text: _ADDRESS.sub(" ", text.lower()), token_pattern=_WORD
        )
        # The last text keeps the vocabulary from being empty, which is an error.
        matrix = counter.fit_transform([*texts, "the"])[:-1]
        return cls(matrix, counter.get_feature_names_out().tolist(), members)


def by_means(model: Model, k: int) -> list[list[str]]:
    """Without rows: the columns in which each cluster's mean most exceeds the overall one."""
    sizes, weights = np.abs(model.means[k][model.order(k)]), model.weights_for(k)
    excess = sizes - weights @ sizes / weights.sum()
    return [_telling(model.titles, np.argsort(-own)[: (own > 0).sum()]) for own in excess]


def distinctive(terms: Terms) -> list[list[str]]:
    """Each cluster's words, best first.

    If a share p of its rows use a word, and a share q of the other rows, the score is p log(p / q):
    the word's part in the Kullback-Leibler divergence.
    """
    members, used = terms.members, sparse.csr_array(terms.matrix > 0).astype(float)
    rows = np.arange(len(members.labels))

    def totals(values: Any) -> Any:
        summed = sparse.csr_array((values, (members.labels, rows)), (members.k, len(rows))) @ used
        return summed.sorted_indices()

    masses, counts = totals(members.weights), totals(np.ones(len(rows)))
    overall, total, words = masses.sum(axis=0), members.masses.sum(), []
    for cluster, mass in enumerate(members.masses):
        span = slice(*masses.indptr[cluster : cluster + 2])
        at, own = masses.indices[span], masses.data[span]
        p, everywhere = own / (mass or 1), overall[at] / total
        q = (overall[at] - own) / (total - mass or 1) + 1 / len(rows)
        chance = np.sqrt(everywhere * (1 - everywhere).clip(0)) * members.errors[cluster]
        kept = (counts.data[span] >= members.quorums[cluster]) & (p >= LEAST_SHARE)
        kept &= (p >= LEAST_RATIO * q) & (p - everywhere > BEYOND_CHANCE * chance)
        ranked = at[kept][np.argsort(-(p * np.log(p / q))[kept], kind="stable")]
        words.append(_telling(terms.names, ranked))
    return words


def _telling(names: Sequence[str], ranked: Array) -> list[str]:
    """The first few of the ranked terms that are neither stop words nor someone's address."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    stop, words = ENGLISH_STOP_WORDS - _TOPICS, (str(names[at]) for at in ranked)
    kept = (w for w in words if "@" not in w and re.split("['’]", w)[0] not in stop)  # noqa: RUF001
    return list(islice(kept, WORDS))
