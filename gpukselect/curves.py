"""How each criterion is shown, in tables and in plots."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Curve:
    criterion: str  # its key in `picks`
    column: str  # its column in the table; any standard error is in f"{column}_se"
    title: str
    hint: str


CURVES = (
    Curve("support", "support", "Support", "the highest is the best k"),
    Curve("elbow", "inertia", "Inertia", "look for the elbow"),
    Curve("distortion", "distortion", "Distortion", "look for the elbow"),
    Curve("silhouette", "silhouette", "Silhouette", "higher is better"),
    Curve("davies_bouldin", "davies_bouldin", "Davies-Bouldin", "lower is better"),
    Curve("calinski_harabasz", "calinski_harabasz", "Calinski-Harabasz", "higher is better"),
    Curve("bic", "bic", "BIC", "lower is better"),
    Curve("gap", "gap", "Gap", "higher is better"),
    Curve("stability", "stability", "Stability", "higher is better"),
)


def curves_in(table: pd.DataFrame) -> list[Curve]:
    return [curve for curve in CURVES if curve.column in table]
