import re
import shutil
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib import pyplot
from playwright.sync_api import sync_playwright

from gpukselect import load, select_k
from gpukselect.result.report import pictures

from .samples import NAMES, QUICK, customers, groups, readings, with_every_score

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data.strip())


def reported(result, folder, **options):
    result.report(folder / "report.html", **options)
    return Page((folder / "report.html").read_text(encoding="utf-8"))


@pytest.fixture
def wordy(monkeypatch):
    """For tests of the words alone, since the plots take most of the time."""
    monkeypatch.setattr(pictures, "_picture", lambda text, *_: pictures.Picture(text, "", 1))


def test_the_report_is_one_page_and_names_stay_text(result, tmp_path):
    full = replace(with_every_score(result), notes=NAMES[:1], alternatives=[])
    html = reported(full, tmp_path, title="<i>June</i>", names={1: "<img src=x> & co"})
    assert {"<i>June</i>", "<img src=x> & co", result.describe().name[0]} <= set(html.texts)
    assert {*NAMES, result.reason, "90 rows", "50%", "Stability", "inf"} <= set(html.texts)
    assert not html.tags & {"script", "link"}
    images = [b64decode(link.removeprefix("data:image/png;base64,")) for link in html.links]
    assert [image[:4] for image in images] == [b"\x89PNG"] * 12
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    assert not pyplot.get_fignums()


@pytest.mark.usefixtures("wordy")
def test_the_answer_comes_first_and_no_row_is_listed(tmp_path):
    table = customers().assign(serial=np.arange(900) + 70_001)
    table.loc[5, "advances"] = 8765
    found = select_k(table, range(2, 7), columns=["born", "spend", "advances"], scale=True)
    html = reported(found, tmp_path, k=6)
    assert found.sizes_for(6)[-1] == 1
    heads = [
        "Side by side",
        "Map",
        "The evidence",
        "What was done to the data",
        "Textbook criteria",
    ]
    places = [html.texts.index(text) for text in heads]
    assert places == sorted(places)
    assert next(text for text in html.texts if text).startswith("The 900 rows fall into")
    assert {"The 6 clusters", "Used only to describe", "Clustered: standardised"} <= set(html.texts)
    assert not re.search(r"Person|@example|8,?765|70,?0\d\d", " ".join(html.texts))


@pytest.mark.usefixtures("wordy")
def test_a_loaded_result_reports_what_it_has(result, tmp_path):
    result.save(tmp_path / "model")
    html = reported(load(tmp_path / "model"), tmp_path)
    assert {*NAMES, *result.describe().traits} <= set(html.texts)
    assert "Map" not in html.texts
    assert any("plots of rows are left out" in text for text in html.texts)


@pytest.mark.usefixtures("wordy")
def test_a_wide_profile_keeps_the_columns_that_differ(tmp_path):
    X = np.hstack([np.random.default_rng(0).normal(size=(180, 60)), np.ones((180, 1)), groups()])
    html = reported(select_k(X, 3, criteria=QUICK), tmp_path)
    assert {"x61", "x62", "x63", "These are the columns that differ most."} <= set(html.texts)
    assert "x60" not in html.texts


@pytest.mark.usefixtures("wordy")
def test_ordered_columns_are_curves(tmp_path):
    assert "polyline" in reported(select_k(readings(), 3, criteria=QUICK), tmp_path).tags


@pytest.mark.usefixtures("wordy")
def test_embeddings_are_named_by_their_texts(tmp_path):
    X = np.repeat(np.random.default_rng(0).normal(size=(2, 40)), [30, 20], axis=0)
    texts = [f"{word} {at}" for at, word in enumerate(["rain"] * 30 + ["tax"] * 20)]
    html = reported(select_k(X, 2, criteria=QUICK), tmp_path, by=texts)
    assert {"rain", "tax"} <= set(html.texts)
    assert "Side by side" not in html.texts


@pytest.mark.usefixtures("wordy")
def test_a_refit_shows_what_changed(refitted, tmp_path):
    html = reported(refitted, tmp_path, names=["Large", "Small"])
    assert {"What changed", "Was 1", "Now 2", "Cluster 1 vanished: it has no rows."} <= set(
        html.texts
    )
    assert list(filter(None, html.texts[: html.texts.index("Small")]))[-1] == "2"
    with pytest.raises(ValueError, match=r"cluster 1, but the clusters are \[0, 2\]"):
        refitted.report(tmp_path / "other.html", names={1: "Gone"})
    with pytest.raises(ValueError, match="3 entries, but there are 2"):
        refitted.report(tmp_path / "other.html", names=["a", "b", "c"])
    with pytest.raises(TypeError, match="names must be"):
        refitted.report(tmp_path / "other.html", names="ab")


@pytest.mark.usefixtures("wordy")
@pytest.mark.parametrize(("k", "count"), [(1, 1), (4, 3)])
def test_one_k_has_no_chart_of_a_single_dot(k, count, tmp_path):
    """The map and, with several clusters, their borders and silhouettes."""
    assert len(reported(select_k(groups(), k), tmp_path).links) == count


@pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on the PATH")
def test_a_reader_switches_k_on_a_phone(result, tmp_path):
    path, requests = tmp_path / "report.html", []
    replace(result, alternatives=[2]).report(path, k=5, names={0: "Mine" * 30})
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=BROWSER, args=quiet)
        tab = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        names = tab.locator(".card:visible h3 span:last-child")
        assert names.all_inner_texts() == ["Mine" * 30, *result.describe(5).name[1:]]
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        for k, label in (3, "3 (best)"), (2, "2"):
            tab.locator("nav").get_by_text(label, exact=True).click()
            assert names.all_inner_texts() == result.describe(k).name.tolist()
            assert tab.locator("img[alt*='coloured by cluster']:visible").count() == 1
        tab.emulate_media(media="print")
        assert (names.count(), tab.locator("nav").is_visible()) == (2, False)
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_a_failure_leaves_no_file(result, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(pictures, "draw_clusters", interrupt)
    with pytest.raises(KeyboardInterrupt):
        result.report(tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_the_same_summary(result):
    markup = replace(result, notes=NAMES, fallback=NAMES[0])._repr_html_()
    html = Page(markup)
    assert {*NAMES, *result.summary().splitlines()[:2]} <= set(html.texts)
    assert set(result.describe().traits) <= set(html.texts)
    assert "script" not in html.tags
    assert "mathjax_ignore" in markup
