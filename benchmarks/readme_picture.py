"""Draw the README's picture of a table's segments, and print their summary.

    python -m benchmarks.readme_picture customers.csv recency frequency monetary

The picture in docs/images is of 3,711 customers of a British online shop: the days since each one's
last order, their number of orders and their spend, summed from Daqing Chen's Online Retail data in
the UCI Machine Learning Repository, as prepared on GitHub in
Stevenn2333/Customer-Segmentation-for-Online-Retail. The table is not part of this project.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import gpukselect
from gpukselect.result.plots.canvas import PALETTE

PATH = Path(__file__).parent.parent / "docs" / "images" / "segments.png"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("columns", nargs="*", help="to cluster; by default, all the numbers")
    arguments = parser.parse_args()
    result = gpukselect.select_k(arguments.file, columns=arguments.columns or None)

    figure = Figure((12, 5), layout="constrained")
    panels = figure.subplot_mosaic("mp;ms", width_ratios=[1.15, 1])
    result.plot_clusters(ax=panels["m"])
    result.plot_profile(ax=panels["p"])
    result.plot("support", ax=panels["s"])
    names = [f"{number}: {name}" for number, name in result.describe()["name"].items()]
    dots = [Line2D([], [], marker="o", linestyle="", color=color) for color in PALETTE]
    figure.legend(dots[: len(names)], names, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(PATH, dpi=100)
    print(result, f"Wrote {PATH}", sep="\n")


if __name__ == "__main__":
    main()
