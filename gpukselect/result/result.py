"""What `select_k` returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.block import Array
from . import saving
from .description import describe
from .findings import Findings
from .members import examples
from .movement import Movement
from .summary import full_text, shown_clusters, summary_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Result(Findings):
    """The best k with its reasons, the scores of every k, and the fitted models.

    Methods that take `k` accept any value in `table.index`, with no refit, and default to
    `best_k`. Clusters are numbered by falling size, so cluster 0 is the largest. With `previous`,
    they keep their earlier numbers instead. A row with nothing to go on has the label −1.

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
        The clusters at `best_k` that hold only a few stray rows.
    notes : list of str
        Anything about the data or the range that bears on the answer.
    backend : str
        The back end that ran.
    fallback : str
        Why a GPU that is present was not used; otherwise empty.
    rows, input_rows : int
        How many rows were clustered, and how many the input had.
    preparation : pandas.DataFrame
        What happened to each of the input's columns: "use", "treatment", "filled" and "reason".
    changes : pandas.DataFrame or None
        With `previous`, the rows by their earlier cluster (index) and their new one (columns).
    """

    @cached_property
    def labels(self) -> Any:
        """Each row's cluster at `best_k`, in the input's kind of array (lazy for Dask)."""
        return self.labels_for(self.best_k)

    @property
    def centers(self) -> Array:
        """The centres at `best_k`, of shape (best_k, columns), in the input's units.

        `centers[c]` is cluster c's. So where a refit left a number unused, a row of NaN is added.
        """
        return self.centers_for(self.best_k)

    def labels_for(self, k: int) -> Any:
        """As `labels`, at another k."""
        if self.labeler is None:
            raise ValueError("A loaded result holds none of the rows. Call predict(X) for labels.")
        return self.labeler(self._fitted(k))

    def centers_for(self, k: int) -> Array:
        """As `centers`, at another k."""
        k, model, space = self._fitted(k), self.model, self.model.space
        return model.by_id(k, space.widened(space.to_input(model.ordered_centers(k))), np.nan)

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
        """The answer, its reasons, the notes and the clusters as text. `print` adds the scores."""
        return summary_text(self)

    def to_dict(self) -> dict[str, Any]:
        """The answer, the clusters at `best_k` and the table, as values for strict JSON.

        "preparation", "descriptions" and "table" are lists, with a dict for each column, cluster
        and k. A number that is NaN or infinite becomes None.
        """
        return {
            **saving.decision(vars(self)),
            "columns": None if self.columns is None else list(self.columns),
            "scaled": self.scaled,
            "metric": self.metric,
            "preparation": _records(self.preparation),
            "clusters": self.model.ids(self.best_k).tolist(),
            "sizes": self.sizes_for(self.best_k).tolist(),
            "centers": [None if np.isnan(own[0]) else own.tolist() for own in self.centers],
            "descriptions": _records(self.describe()),
            "changes": movement.to_dict() if (movement := Movement.of(self)) else None,
            "table": _records(self.table),
        }

    def plot(self, criterion: str | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The support for each k, then a panel for each textbook criterion with its own pick.

        Name "support" or a `criterion` for its panel alone, which may be drawn on `ax`. If only
        one k was fitted there is no curve to draw, and this shows the clusters.
        """
        from .plots.criteria import plot_criteria

        if criterion is None and len(self.table) == 1:
            return (self.plot_profile if self.preview is None else self.plot_clusters)(ax=ax)
        return plot_criteria(self, criterion, ax)

    def plot_profile(self, k: int | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """What marks each cluster: its medians, shaded by how they differ from all rows'.

        Ordered columns, such as the hours of a day, are drawn as curves.
        """
        from .plots.shading import plot_profile

        return plot_profile(self, self._fitted(k), ax)

    def plot_evidence(self, k: int | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """How the rows lie across the closest borders. They thin out between natural groups."""
        from .plots.borders import plot_borders

        return plot_borders(self, self._fitted(k), ax)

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

    def report(
        self,
        path: str | os.PathLike[str],
        k: int | None = None,
        title: str | None = None,
        names: "Mapping[int, str] | Sequence[str] | pd.Series | None" = None,
        *,
        by: Any = None,
    ) -> None:
        """Write one HTML page that needs no other file and lists no row.

        Parameters
        ----------
        path : str or path
        k : int, optional
            Where the page opens. The reader can switch to `best_k` and its alternatives.
        title : str, optional
        names : dict, list or Series of str, optional
            Your own names for the clusters at `k`. A dict or Series may name only some.
        by : optional
            As in `describe`.

        Examples
        --------
        >>> result.report("june.html", title="June", names={0: "Regulars"})  # doctest: +SKIP
        """
        from .report.page import write_page

        write_page(self, path, self._fitted(k), title, names, by)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the centres, scaling, table and decision, but no rows, for `gpukselect.load`."""
        saving.write(self, path)

    def __repr__(self) -> str:
        return full_text(self)

    def _repr_html_(self) -> str:
        from .report.markup import render

        described, rest = shown_clusters(self)
        return render("notebook.html", self, described=described, rest=rest)


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    known = frame.notna() & ~frame.isin([np.inf, -np.inf])
    return frame.astype(object).where(known, None).reset_index().to_dict("records")


def load(path: str | os.PathLike[str]) -> Result:
    """Read a file that `Result.save` wrote. Nothing in it is run or unpickled.

    The result predicts as the original did. It holds no rows, so it has no `labels`, and of the
    plots only `plot()` and `plot_profile()`. A damaged, foreign or newer file raises ValueError.
    """
    return Result(**saving.read(path))
