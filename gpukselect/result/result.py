"""What `select_k` returns."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.block import Array
from . import saving
from .description import describe
from .findings import Findings
from .members import examples
from .summary import full_text, summary_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Result(Findings):
    """The best k with its reasons, the scores of every k, and the fitted models.

    Methods that take `k` accept any value in `table.index`, with no refit, and default to
    `best_k`. Clusters are numbered by falling size, so cluster 0 is the largest.

    Attributes
    ----------
    best_k : int
        The answer. It counts centres, so it includes `outlier_clusters`.
    structure : {"groups", "segments", "none"} or None
        Whether the clusters are natural groups, useful segments of one continuous cloud, or there
        is no split. None where named `criteria` decided, since they do not test it.
    confidence : {"high", "medium", "low"}
    reason : str
        Why `best_k` was chosen.
    alternatives : list of int
        The k with the most support after `best_k`, best first.
    picks : dict of str to int
        Each criterion's own k, by its textbook rule.
    table : pandas.DataFrame
        The scores, indexed by k, in the space that was clustered. "support", from 0 to 1, decides.
    outlier_clusters : list of int
        The clusters at `best_k` that hold only a few far rows.
    notes : list of str
        Anything about the data or the range that bears on the answer.
    backend : str
        The back end that ran.
    fallback : str
        Why a GPU that is present was not used; otherwise empty.
    rows : int
        How many rows the input had.
    """

    @cached_property
    def labels(self) -> Any:
        """Each row's cluster at `best_k`, in the input's kind of array (lazy for Dask)."""
        return self.labels_for(self.best_k)

    @property
    def centers(self) -> Array:
        """The centres at `best_k`, of shape (best_k, columns), in the input's units."""
        return self.centers_for(self.best_k)

    def labels_for(self, k: int) -> Any:
        """As `labels`, at another k."""
        if self.labeler is None:
            raise ValueError("A loaded result holds none of the rows. Call predict(X) for labels.")
        return self.labeler(self._fitted(k))

    def centers_for(self, k: int) -> Array:
        """As `centers`, at another k."""
        return self.model.space.to_input(self.model.ordered_centers(self._fitted(k)))

    def describe(self, k: int | None = None, by: Any = None) -> pd.DataFrame:
        """What each cluster is: its "share", a "name", a sentence of "traits", and its "stability".

        Parameters
        ----------
        k : int, optional
        by : table, column, list of str or sparse matrix of terms, optional
            Describe by these instead, such as the documents behind embeddings. It has the fitted
            rows, in the same order. Text gives each cluster's most distinctive words.

        Returns
        -------
        pandas.DataFrame, indexed by cluster
            "stability" is Hennig's Jaccard index under resampling, from 0 to 1. A cluster above
            0.75 comes back reliably, and one under 0.5 dissolves.

        Examples
        --------
        >>> select_k(customers).describe()["name"]  # doctest: +SKIP
        >>> select_k(embeddings, metric="cosine").describe(by=sentences)  # doctest: +SKIP
        """
        return describe(self, self._fitted(k), by)

    def examples(self, k: int | None = None, n: int = 5) -> pd.DataFrame:
        """The `n` rows nearest to each centre, as "cluster", "row" and "distance".

        "row" is a position in the input, from 0. Large data is sampled.

        Examples
        --------
        >>> customers.iloc[select_k(customers).examples(n=3)["row"]]  # doctest: +SKIP
        """
        return examples(self, self._fitted(k), n)

    def summary(self) -> str:
        """The answer, its reasons and the notes as plain text. `print` adds the scores."""
        return summary_text(self)

    def to_dict(self) -> dict[str, Any]:
        """The answer, the clusters at `best_k` and the table, as values for strict JSON.

        "table" is a list with one dict per k. A score that is NaN or infinite becomes None.
        """
        scores = self.table.astype(object).where(np.isfinite(self.table), None)
        return {
            **saving.decision(vars(self)),
            "columns": None if self.columns is None else list(self.columns),
            "scaled": self.scaled,
            "metric": self.metric,
            "sizes": self.sizes_for(self.best_k).tolist(),
            "centers": self.centers.tolist(),
            "table": scores.reset_index().to_dict("records"),
        }

    def plot(self, criterion: str | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """One panel per criterion, with its error band, its own pick and `best_k`.

        Name a `criterion` for its panel alone, which may be drawn on `ax`.
        """
        from .plots.criteria import plot_criteria

        return plot_criteria(self, criterion, ax)

    def plot_silhouette(self, k: int | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """One blade per cluster: its rows' silhouettes, sorted. Large data is sampled."""
        from .plots.blades import plot_blades

        return plot_blades(self, self._fitted(k), ax)

    def plot_clusters(self, k: int | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The rows and the centres, by PCA beyond two columns. Large data is sampled."""
        from .plots.clusters import plot_clusters

        return plot_clusters(self, self._fitted(k), ax)

    def plot_tree(self, k: Iterable[int] | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """How the clusters split as k grows. `k` lists the levels; by default, up to 20."""
        from .plots.tree import plot_tree

        if k is not None and not isinstance(k, Iterable):
            raise TypeError(f"k lists the levels of the tree, as in k=range(1, 6), not {k!r}.")
        return plot_tree(self, None if k is None else sorted(set(map(self._fitted, k))), ax)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: the answer, plots, profile and scores."""
        from .report.page import write_page

        write_page(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the centres, scaling, table and decision, but no rows, for `gpukselect.load`."""
        saving.write(self, path)

    def __repr__(self) -> str:
        return full_text(self)

    def _repr_html_(self) -> str:
        from .report.markup import render

        return render("notebook.html", self)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a file that `Result.save` wrote. Nothing in it is run or unpickled.

    The result predicts as the original did. It holds no rows, so it has no `labels`, and of the
    plots only `plot()`. A damaged, foreign or newer file raises ValueError.
    """
    return Result(**saving.read(path))
