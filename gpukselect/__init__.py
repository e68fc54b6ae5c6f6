"""How many clusters are in this data? Fit, score and choose k for k-means, on CPU or GPU."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .estimator import KSelect
    from .metrics import (
        calinski_harabasz_score,
        davies_bouldin_score,
        silhouette_samples,
        silhouette_score,
    )
    from .result.result import Result, load
    from .select import select_k

__all__ = [
    "KSelect",
    "Result",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "load",
    "select_k",
    "silhouette_samples",
    "silhouette_score",
]

_MODULES = {
    "KSelect": "estimator",
    "Result": "result.result",
    "load": "result.result",
    "select_k": "select",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `import gpukselect` and `--help` stay instant."""
    if name not in __all__:
        raise AttributeError(f"module 'gpukselect' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES.get(name, 'metrics')}", __name__), name)


def __dir__() -> list[str]:
    return __all__
