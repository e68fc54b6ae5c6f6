"""`gpukselect demo`: the whole job on the UCI wine data, which ships with scikit-learn."""

import pandas as pd
import typer
from sklearn.datasets import load_wine

from ..select import select_k
from .outputs import Outputs


def run_demo(outputs: Outputs) -> None:
    wines, grapes = load_wine(return_X_y=True, as_frame=True)
    typer.echo(
        f"How many kinds are among {len(wines)} Italian wines, "
        f"going by {wines.shape[1]} chemical measurements?\n"
    )
    result = select_k(wines, scale="auto")
    outputs.deliver(result)
    agreeing = pd.crosstab(result.labels, grapes).max(axis=1).sum()
    typer.echo(
        f"\nThe wines come from {grapes.nunique()} grape varieties, which the search never saw. "
        f"{agreeing} of the {len(wines)} are in a cluster led by their own variety.\n"
        "Try your own data: gpukselect select FILE --report report.html"
    )
