"""The criteria, listed once: for arguments, help, picks, tables and plots."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal, TypeAlias

Pick: TypeAlias = Literal[
    "highest", "lowest", "elbow", "first within an error", "last near the top"
]


@dataclass(frozen=True)
class Criterion:
    name: str  # its key in `picks`
    column: str  # its column in the table; any standard error is in f"{column}_se"
    title: str
    pick: Pick  # its textbook rule for choosing k
    default: bool = True  # whether it is computed when none is named

    @property
    def hint(self) -> str:
        if self.pick == "elbow":
            return "look for the elbow"
        return "lower is better" if self.pick == "lowest" else "higher is better"


CRITERIA = {
    criterion.name: criterion
    for criterion in (
        Criterion("elbow", "inertia", "Inertia", "elbow"),
        Criterion("distortion", "distortion", "Distortion", "elbow"),
        Criterion("silhouette", "silhouette", "Silhouette", "highest"),
        Criterion("davies_bouldin", "davies_bouldin", "Davies-Bouldin", "lowest"),
        Criterion("calinski_harabasz", "calinski_harabasz", "Calinski-Harabasz", "highest"),
        Criterion("bic", "bic", "BIC", "lowest"),
        Criterion("gap", "gap", "Gap", "first within an error", default=False),
        Criterion("stability", "stability", "Stability", "last near the top", default=False),
    )
}
DEFAULT_CRITERIA = tuple(name for name, criterion in CRITERIA.items() if criterion.default)
SUPPORT = Criterion("support", "support", "Support", "highest")  # the rule's own; never named


def criteria_in(columns: Container[str]) -> list[Criterion]:
    """Those that a table of scores holds, with the support first."""
    return [criterion for criterion in (SUPPORT, *CRITERIA.values()) if criterion.column in columns]
