"""Draw the README's picture from scikit-learn's wine data: python -m benchmarks.readme_picture"""

from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_wine

import gpukselect

PATH = Path(__file__).parent.parent / "docs" / "images" / "wine.png"


def main() -> None:
    result = gpukselect.select_k(load_wine(as_frame=True).data, k=range(1, 11), scale=True)
    figure = Figure((13, 4.2), layout="constrained")
    panels = figure.subplot_mosaic("ect;sct", width_ratios=[2, 3.3, 3.3])
    result.plot("elbow", ax=panels["e"])
    result.plot("silhouette", ax=panels["s"])
    panels["s"].get_legend().remove()
    result.plot_clusters(ax=panels["c"])
    result.plot_tree(range(1, 8), ax=panels["t"])
    figure.savefig(PATH, dpi=100)
    print(result.summary(), f"Wrote {PATH}", sep="\n")


if __name__ == "__main__":
    main()
