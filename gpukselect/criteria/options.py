"""Check `select_k`'s arguments before any work is done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..messages.arguments import check_choice, is_count
from .registry import CRITERIA, DEFAULT_CRITERIA

MAX_K = 4096
MAX_RESTARTS = 10_000
MAX_CENTERS = 200_000  # over the whole range


@dataclass(frozen=True)
class Options:
    ks: list[int] | None  # in rising order
    deciders: list[str] | None  # the criteria that were named
    spherical: bool
    scale: bool | str | None
    silhouette_sample: int | str | None
    n_init: int

    @classmethod
    def checked(
        cls, k: Any, criteria: Any, metric: Any, scale: Any, silhouette_sample: Any, n_init: Any
    ) -> "Options":
        ks, deciders = requested_ks(k), requested_criteria(criteria)
        check_choice("metric", metric, ("euclidean", "cosine"))
        check_choice("scale", scale, (None, False, True, "auto"))
        if not (is_count(silhouette_sample, 2) or silhouette_sample in ("auto", None)):
            raise ValueError(
                "silhouette_sample must be 'auto', None or a number of rows from 2 up, "
                f"not {silhouette_sample!r}."
            )
        if not is_count(n_init):
            raise ValueError(f"n_init must be a whole number from 1 up, not {n_init!r}.")
        if n_init > MAX_RESTARTS:
            raise ValueError(f"n_init is {n_init:,} and the limit is {MAX_RESTARTS:,}.")
        return cls(ks, deciders, metric == "cosine", scale, silhouette_sample, n_init)

    @property
    def criteria(self) -> Sequence[str]:
        """Those to compute."""
        return self.deciders or DEFAULT_CRITERIA


def requested_ks(k: Any) -> list[int] | None:
    if k is None:
        return None
    if isinstance(k, tuple) and len(k) == 2:
        raise TypeError(
            f"k={k} could be two values or a range. Write k=range({k[0]}, {k[1]} + 1) for the "
            f"range, or k=[{k[0]}, {k[1]}] for the two."
        )
    ks = set()
    for value in k if isinstance(k, Iterable) and not isinstance(k, str) else [k]:
        if not is_count(value):
            raise ValueError(
                f"k must be a whole number from 1 up, or a range or list, not {value!r}."
            )
        if value > MAX_K:
            raise ValueError(f"k reaches {value:,} and the limit is {MAX_K:,}.")
        ks.add(int(value))
    if not ks:
        raise ValueError(f"k={k!r} is empty. Give at least one value.")
    if sum(ks) > MAX_CENTERS:
        raise ValueError(
            f"The values of k add up to {sum(ks):,} centres and the limit is {MAX_CENTERS:,}. "
            "Take steps, as in k=range(10, 1001, 10), then search near the best."
        )
    return sorted(ks)


def requested_criteria(criteria: Any) -> list[str] | None:
    if criteria is None:
        return None
    one = isinstance(criteria, str) or not isinstance(criteria, Iterable)
    names = [criteria] if one else list(criteria)
    if not names:
        raise ValueError("criteria is empty. Name at least one, or leave it out for the default.")
    for name in names:
        check_choice("Each of criteria", name, CRITERIA)
    return list(dict.fromkeys(names))
