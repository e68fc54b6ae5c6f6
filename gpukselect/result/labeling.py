"""The labels of the rows that were fitted, at any k."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..backends.protocol import Centers
from ..data.block import Array, to_host
from ..data.source import is_lazy
from ..kmeans.fit import Fit, nearest
from ..partitions.kinds import is_stored
from ..partitions.opening import Opened, open_rows
from . import predict
from .model import Model


@dataclass(frozen=True)
class _Kept:
    model: Model
    labels: Mapping[int, Array]
    wrap: Callable[[Array], Any]

    def __call__(self, k: int) -> Any:
        return self.wrap(self.model.renumber(self.labels[k], k))


@dataclass(frozen=True)
class _OnDemand:
    model: Model
    X: Any
    backend: str

    def __call__(self, k: int) -> Any:
        return predict.labels(self.model, self.X, k, backend=self.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds an array's labels, not its rows, which may not fit in memory."""
        model = self.model
        if is_lazy(self.X) or is_stored(self.X):
            return _OnDemand, (model, self.X, self.backend)
        centers = Centers.stack(model.centers.values())
        with open_rows(self.X, centers=len(centers.values), backend=self.backend) as opened:
            labels = to_host(opened.parts.reduce(partial(nearest, model.space, centers)))
        return _Kept, (model, dict(zip(model.centers, labels, strict=True)), opened.wrap)


def labeler(X: Any, opened: Opened, model: Model, fits: Mapping[int, Fit]) -> Callable[[int], Any]:
    """Labels kept from the last pass if the rows are in memory, otherwise computed on demand."""
    if opened.parts.resident:
        # The result for host data holds no GPU memory, and unpickles where there is no GPU.
        kept: dict[int, Any] = {
            k: fit.labels if opened.from_device else to_host(fit.labels) for k, fit in fits.items()
        }
        return _Kept(model, kept, opened.wrap)
    # They may be computed where there is no GPU, though the fit had one.
    return _OnDemand(model, X, "numpy" if opened.backend == "numpy" else "auto")
