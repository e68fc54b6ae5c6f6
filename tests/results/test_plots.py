import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples

from gpukselect import select_k
from gpukselect.result.findings import Preview
from gpukselect.result.plots.tree import grow

from .samples import NAMES, QUICK, customers, groups, readings, with_every_score

ROW_PLOTS = ["plot_silhouette", "plot_clusters", "plot_tree", "plot_evidence"]
PLOTS = ["plot", "plot_profile", *ROW_PLOTS]


def drawn(figure):
    figure.draw_without_rendering()
    return figure.axes[0]


def marks(ax, label):
    return [line.get_xydata() for line in ax.lines if line.get_label() == label]


def badges(ax):
    return {text.get_text(): text.get_position() for text in ax.texts}


def test_each_criterion_has_a_panel_with_its_pick(result):
    full = with_every_score(result)
    full = replace(full, picks={**full.picks, "gap": 6})
    figure = full.plot()
    drawn(figure)
    panels = {ax.get_title("left"): ax for ax in figure.axes}
    assert len(panels) == 8
    gap = panels["Gap: k = 6"]
    assert marks(gap, "the criterion's own pick")[0].tolist() == [[6, 5]]
    assert marks(gap, "best k")[0][0, 0] == 3
    assert gap.collections[0].get_paths()[0].vertices[:, 1].min() == pytest.approx(-0.2)
    assert marks(panels["Calinski-Harabasz: k = 3"], "infinite")[0].tolist() == [[3, 1]]


def test_the_support_leads():
    found = select_k(groups(), range(1, 7))
    ax = drawn(found.plot())
    assert ax.get_title("left") == "Support, which decides: k = 3"
    assert [bar.get_height() for bar in ax.patches] == found.table.support.tolist()
    assert all(ax.bbox.width > 2 * other.bbox.width for other in ax.figure.axes[1:])
    assert drawn(found.plot("support")).patches


def test_one_k_is_shown_by_its_clusters_and_not_as_single_dots():
    found = select_k(groups(), 3)
    assert [ax.get_title("left") for ax in found.plot().axes] == ["Clusters at k = 3"]
    assert "What marks" in drawn(replace(found, preview=None, sample=None).plot()).get_title("left")


def test_dots_are_in_proportion_and_the_axes_have_pcas_shares():
    X = np.random.default_rng(0).standard_t(3, (100_000, 5))
    X[:800] += 25
    ax = drawn(select_k(X, 2, criteria=QUICK).plot_clusters())
    across = np.asarray(ax.collections[0].get_offsets())[:, 0]
    assert np.mean(across > badges(ax)["1"][0] / 2) == pytest.approx(0.008, abs=0.002)
    shares = [int(re.search(r"(\d+)%", text)[1]) for text in (ax.get_xlabel(), ax.get_ylabel())]
    assert shares == pytest.approx(100 * PCA(2).fit(X).explained_variance_ratio_, abs=1.5)


def test_under_cosine_the_centres_lie_among_their_points():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(3, 100)), 60, axis=0) + rng.normal(0, 1.5, (180, 100))
    found = select_k(X, 3, criteria=QUICK, metric="cosine")
    ax = drawn(found.plot_clusters())
    dots = ax.collections[0]
    by_color = pd.DataFrame(dots.get_offsets()).groupby(dots.get_facecolors()[:, :3].sum(axis=1))
    places = sorted(badges(ax).values())
    np.testing.assert_allclose(places, sorted(by_color.mean().to_numpy().tolist()), atol=1e-6)


def test_years_read_as_years_and_a_long_tail_has_a_log_axis():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"born": rng.integers(1962, 1981, 600), "spend": rng.lognormal(5, 2, 600)})
    found = select_k(X, 2, criteria=QUICK)
    ax = drawn(found.plot_clusters())
    assert "1970" in [label.get_text() for label in ax.get_xticklabels()]
    assert (ax.get_yscale(), ax.get_ylabel()) == ("asinh", "spend (log scale)")
    assert re.fullmatch(r"19\d\d", drawn(found.plot_profile()).texts[0].get_text())
    bars = drawn(select_k(X[["spend"]], 2, criteria=QUICK).plot_clusters()).patches
    assert max(bar.get_data().values.max() for bar in bars) < 150


def test_the_profile_shows_each_clusters_medians():
    X = customers()[["born", "spend", "advances", "plan"]]
    found = select_k(X, 3, criteria=QUICK)
    ax = drawn(found.plot_profile())
    titles = [label.get_text() for label in ax.get_yticklabels()]
    texts = pd.DataFrame(np.reshape([text.get_text() for text in ax.texts], (-1, 4)), titles)
    medians = X.iloc[:, :3].groupby(found.labels).median().T
    np.testing.assert_allclose(texts.iloc[:3, :3].astype(float), medians, rtol=0.005)
    assert texts.at["plan is Gold", 2] == f"{(X.plan[found.labels == 2] == 'Gold').mean():.0%}"


@pytest.mark.parametrize("kind", [pd.DataFrame, np.array])
def test_ordered_columns_are_curves(kind):
    X = readings()
    found = select_k(kind(X), 3, criteria=QUICK)
    ax = drawn(found.plot_profile())
    curves = [line.get_ydata() for line in ax.lines if len(line.get_ydata()) == 48]
    expected = [*X.groupby(found.labels).mean().to_numpy(), X.mean()]
    np.testing.assert_allclose(curves, expected, rtol=1e-5)


@pytest.mark.parametrize(("apart", "low", "high"), [(8, 0, 0.05), (0, 0.7, 1)])
def test_the_evidence_shows_a_gap_only_where_there_is_one(apart, low, high):
    X = np.random.default_rng(0).normal(size=(4000, 2)) * [1, 0.3]
    X[:2000, 0] += apart
    ax = drawn(select_k(X, 2, criteria=QUICK).plot_evidence())
    left, right = (patch.get_data().values for patch in ax.patches)
    assert low <= (left[-1] + right[0]) / 2 / max(*left, *right) <= high


def test_pictures_use_the_numbers_that_clusters_kept(refitted):
    for name in "plot_clusters", "plot_evidence", "plot_tree":
        assert set(badges(drawn(getattr(refitted, name)()))) == {"0", "2"}
    assert drawn(refitted.plot_silhouette()).get_yticklabels()[1].get_text() == "2 (30)"
    assert "2\n25%" in [
        label.get_text() for label in drawn(refitted.plot_profile()).get_xticklabels()
    ]


def test_one_panel_goes_on_the_callers_axes(result):
    figure, axes = pyplot.subplots(1, 6)
    assert result.plot("silhouette", ax=axes[0]) is figure
    for name, ax in zip(PLOTS[1:], axes[1:], strict=True):
        assert getattr(result, name)(ax=ax) is figure
    assert all(ax.has_data() for ax in axes)
    assert len(pyplot.get_fignums()) == 1


def test_bad_arguments_open_no_figure(result):
    with pytest.raises(ValueError, match="one of those computed"):
        result.plot("gap")
    with pytest.raises(TypeError, match="one Matplotlib Axes"):
        result.plot_clusters(ax=[1, 2])
    with pytest.raises(TypeError, match="levels"):
        result.plot_tree(3)
    for name in ROW_PLOTS:
        with pytest.raises(ValueError, match="needs rows"):
            getattr(replace(result, preview=None), name)()
    assert not pyplot.get_fignums()
    with pytest.raises(ValueError, match="name a criterion"):
        result.plot(ax=pyplot.gca())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_blades_are_the_rows_silhouettes(metric):
    X = groups()
    found = select_k(X, 4, criteria=QUICK, metric=metric)
    ax = drawn(found.plot_silhouette())
    widths = silhouette_samples(X, found.labels, metric=metric)
    assert len(ax.patches) == 4
    for cluster, blade in enumerate(ax.patches):
        expected = np.sort(widths[found.labels == cluster])[::-1]
        np.testing.assert_allclose(blade.get_data().values, expected, atol=1e-6)
    assert f"{widths.mean():.3f}" in ax.get_title("right")


def test_two_columns_keep_their_units_and_names(frame):
    found = select_k(frame.iloc[:, :2], 3, scale=True, criteria=QUICK)
    ax = drawn(found.plot_clusters())  # As a formula, "$x_$" would not parse.
    assert [ax.get_xlabel(), ax.get_ylabel()] == NAMES[:2]
    np.testing.assert_allclose(list(badges(ax).values()), found.centers)
    points = np.asarray(ax.collections[0].get_offsets())
    np.testing.assert_allclose(np.sort(points, axis=0), np.sort(frame.iloc[:, :2], axis=0))


def test_one_column_is_a_histogram_of_every_row():
    ax = drawn(select_k(groups()[:, :1], 2, criteria=QUICK).plot_clusters())
    bars = [patch.get_data() for patch in ax.patches]
    assert sum((bar.values - bar.baseline).sum() for bar in bars) == 180


def test_many_columns_go_by_pca():
    X = groups(50)
    found = select_k(X, 3, criteria=QUICK)
    ax, pca = drawn(found.plot_clusters()), PCA(2).fit(X)
    places = np.abs(list(badges(ax).values()))
    np.testing.assert_allclose(places, np.abs(pca.transform(found.centers)), atol=1e-4)
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()


def test_a_far_row_does_not_squeeze_the_rest():
    X = np.vstack([groups()[:, :2], [[1e6, 5]]])
    ax = drawn(select_k(X, 4, criteria=QUICK).plot_clusters())
    assert badges(ax)["3"][0] < ax.get_xlim()[1] < 50
    assert "1 centre beyond the edge" in ax.get_title("right")


def test_a_cluster_that_the_sample_missed_still_appears(result):
    center = result.model.centers[3][result.model.order(3)[2]]
    rows = result.preview.rows
    rows = rows[np.linalg.norm(rows - center, axis=1) * result.model.space.unit > 1]
    assert len(rows) == 150
    thin = replace(result, preview=Preview(rows, np.ones(150), np.ones(150), 1.0))
    assert set(badges(drawn(thin.plot_clusters()))) == {"0", "1", "2"}
    blades = drawn(thin.plot_silhouette())
    assert blades.get_yticklabels()[2].get_text() == "2 (30)"
    assert "too few" in blades.texts[0].get_text()
    assert grow(thin, [1, 3]).sources[0].tolist() == [[1], [1], [1]]


def test_the_tree_follows_shared_rows(result):
    shared = np.zeros((5, 2))
    np.add.at(shared, (result.labels_for(5), result.labels_for(2)), 1)
    parts = grow(result, [2, 5]).sources[0]
    np.testing.assert_allclose(parts, shared / shared.sum(axis=1, keepdims=True))
    ax = drawn(result.plot_tree([5, 2]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["2", "5"]


@pytest.mark.parametrize(
    ("X", "k"),
    [
        (groups(), 1),
        (groups(), 40),
        (groups(), 130),
        (np.ones((5, 3)), 1),
        (np.full((1, 1), 1e18), 1),
    ],
    ids=["one", "forty", "many", "constant", "one row"],
)
def test_every_plot_draws(X, k):
    found = select_k(X, k, criteria=QUICK, n_init=1)
    for name in PLOTS:
        assert drawn(getattr(found, name)()).get_title("left")
    assert len(pyplot.get_fignums()) == len(PLOTS)


def test_plots_show_nothing_and_change_no_setting(result, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    settings = dict(matplotlib.rcParams)
    figures = [getattr(result, name)() for name in PLOTS]
    assert [figure.number for figure in figures] == pyplot.get_fignums()
    assert dict(matplotlib.rcParams) == settings


def test_a_figure_that_a_notebook_has_shown_is_not_left_to_show_again(result, monkeypatch):
    figure = result.plot_tree()
    figure._repr_html_()
    assert pyplot.get_fignums()
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "module://matplotlib_inline.backend")
    figure._repr_html_()
    assert not pyplot.get_fignums()
