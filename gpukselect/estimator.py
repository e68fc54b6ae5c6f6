"""`select_k` as a scikit-learn estimator."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .criteria.options import Options
from .data.block import is_numeric
from .data.choice import Request
from .data.source import columns_of
from .io.formats import Files, as_files
from .result import predict
from .result.members import row_counts
from .result.saving import kept_descriptions
from .select import fit_and_choose


class KSelect(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means that chooses its own k. The parameters are those of `select_k`.

    As elsewhere in scikit-learn, it clusters every column, as given unless `scale` says otherwise,
    and refuses NaN.

    Attributes
    ----------
    best_k_ : int
    labels_ : array of shape (rows,)
        In the input's kind of array: a Series with the same index for pandas, lazy for Dask.
    cluster_centers_ : ndarray of shape (best_k_, columns)
        In the input's units.
    inertia_ : float
        At `best_k_`, in the space that was clustered.
    result_ : Result
        Everything else: the reasons, the table, the plots and the other k.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the input's columns have string names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> KSelect(scale=True).fit(load_wine().data).best_k_
    3
    """

    def __init__(
        self,
        k: int | Iterable[int] | None = None,
        *,
        backend: str = "auto",
        client: Any = None,
        criteria: Iterable[str] | None = None,
        metric: str = "euclidean",
        scale: bool | str = False,
        silhouette_sample: int | str | None = "auto",
        n_init: int = 10,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
    ) -> None:
        self.k = k
        self.backend = backend
        self.client = client
        self.criteria = criteria
        self.metric = metric
        self.scale = scale
        self.silhouette_sample = silhouette_sample
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit every k and keep the best. `y` is ignored."""
        asked = self.criteria, self.metric, self.scale, self.silhouette_sample, self.n_init
        options, X = Options.checked(self.k, *asked), self._checked(X, reset=True)
        where = {"backend": self.backend, "client": self.client, "n_jobs": self.n_jobs}
        job = Request(as_given=True), options, None, self.random_state, self.progress
        result = fit_and_choose(X, *job, sample_weight=sample_weight, **where)
        if isinstance(X, Files):
            self._check_columns(result.columns or range(result.model.input_width), reset=True)
        self.result_ = result
        self.best_k_ = self._n_features_out = result.best_k
        self.labels_ = result.labels
        self.cluster_centers_ = result.centers
        self.inertia_ = float(result.table.at[result.best_k, "inertia"])
        return self

    def predict(self, X: Any) -> Any:
        """The nearest centre to each row, in X's kind of array."""
        X = self._checked(X)
        return predict.labels(self.result_.model, X, self.best_k_, **self._engine())

    def transform(self, X: Any) -> Any:
        """(rows, best_k_): the Euclidean distance to each centre, in the clustered space."""
        X = self._checked(X)
        return predict.distances(self.result_.model, X, self.best_k_, **self._engine())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X` about the centres. `y` is ignored."""
        X, options = self._checked(X), {"sample_weight": sample_weight, **self._engine()}
        return -predict.inertia(self.result_.model, X, self.best_k_, **options)

    def _checked(self, X: Any, reset: bool = False) -> Any:
        """Tables, files, device arrays and Dask collections pass through as they are."""
        if not reset and not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if not reset and self._as_fitted(X):
            return X
        if files := as_files(X):
            return files
        if type(X) in (np.ndarray, list, tuple):
            return validate_data(self, X, reset=reset, ensure_all_finite=False)
        if (columns := columns_of(X)) is None:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        self._check_columns(columns, reset)
        return X

    def _as_fitted(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which take longer than a small prediction, would pass."""
        names = getattr(self, "feature_names_in_", None)
        if type(X) is np.ndarray:
            shaped = X.shape[1:] == (self.n_features_in_,) and len(X) > 0
            return shaped and names is None and is_numeric(X.dtype)
        if (columns := columns_of(X)) is None:
            return False
        return list(columns) == list(range(self.n_features_in_) if names is None else names)

    def _check_columns(self, columns: Iterable[Any], reset: bool) -> None:
        """scikit-learn does not know every kind of table, so it gets an empty pandas one."""
        validate_data(self, pd.DataFrame(columns=list(columns)), reset=reset, skip_check_array=True)

    def _engine(self) -> dict[str, Any]:
        """A model fitted on a GPU still predicts on a machine that has none."""
        backend = "numpy" if self.backend == "numpy" else "auto"
        return {"backend": backend, "client": self.client, "n_jobs": self.n_jobs}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

    # A Dask client is a live connection: a clone shares it, and a pickle leaves it out.
    def __sklearn_clone__(self) -> Self:
        return super(KSelect, copy(self)).__sklearn_clone__().set_params(client=self.client)

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "client": None}
        if "result_" in state:  # A fitted pipeline gets shared, and the plots' rows are the user's.
            kept = kept_descriptions(self.result_)
            counts = {k: row_counts(self.result_, k) for k in self.result_.model.centers}
            state["result_"] = replace(
                self.result_, preview=None, sample=None, descriptions=kept, counts=counts
            )
        return state
