from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib import pyplot

from gpukselect import load, select_k
from gpukselect.result.report import page

from .samples import NAMES, QUICK, groups, with_every_score


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def reported(result, folder):
    result.report(folder / "report.html")
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_report_is_one_page_and_names_stay_text(result, tmp_path):
    html = reported(replace(with_every_score(result), notes=NAMES[:1]), tmp_path)
    assert {*NAMES, result.reason, "90", "50.0%", "Stability", "inf"} <= set(html.texts)
    assert not html.tags & {"script", "link"}
    pictures = [b64decode(link.removeprefix("data:image/png;base64,")) for link in html.links]
    assert [picture[:4] for picture in pictures] == [b"\x89PNG"] * 4
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    assert not pyplot.get_fignums()


def test_a_loaded_result_reports_what_it_has(result, tmp_path):
    result.save(tmp_path / "model")
    html = reported(load(tmp_path / "model"), tmp_path)
    assert len(html.links) == 1
    assert set(NAMES) <= set(html.texts)
    assert any("plots of rows are left out" in text for text in html.texts)


def test_a_wide_profile_keeps_the_columns_that_differ(tmp_path):
    X = np.hstack([np.random.default_rng(0).normal(size=(180, 60)), np.ones((180, 1)), groups()])
    html = reported(replace(select_k(X, 3, criteria=QUICK), preview=None), tmp_path)
    assert {"x61", "x62", "x63"} <= set(html.texts)
    assert "x60" not in html.texts
    assert any("34 more are left out" in text for text in html.texts)


def test_one_cluster_has_no_blades_or_tree(tmp_path):
    assert len(reported(select_k(groups(), 1, criteria=QUICK), tmp_path).links) == 2


def test_a_failure_leaves_no_file(result, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(page, "draw_criteria", interrupt)
    with pytest.raises(KeyboardInterrupt):
        result.report(tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_the_same_summary(result):
    markup = replace(result, notes=NAMES, fallback=NAMES[0])._repr_html_()
    html = Page(markup)
    assert {*NAMES, *result.summary().splitlines()[:2]} <= set(html.texts)
    assert "script" not in html.tags
    assert "mathjax_ignore" in markup
