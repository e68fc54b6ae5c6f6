"""Every Python block in the README and the docs runs, with one namespace for each page."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(
    r"(?P<needs><!-- needs a (?:GPU|cluster) -->\s*?\n)?^```python\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run(page):
    text = page.read_text(encoding="utf-8")
    blocks, namespace = list(BLOCK.finditer(text)), {"__name__": "__main__"}
    assert len(blocks) == text.count("```python"), "a block is indented or not closed"
    for block in blocks:
        padding = "\n" * text.count(
            "\n", 0, block.start("code")
        )  # Tracebacks give the page's line.
        code = compile(padding + block["code"], str(page), "exec")
        if not block["needs"]:
            exec(code, namespace)
    return namespace


@pytest.mark.parametrize(
    "page", [page for page in PAGES if b"```python" in page.read_bytes()], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: None)
    pyplot.switch_backend("agg")
    try:
        run(page)
    finally:
        pyplot.close("all")


def test_marked_blocks_are_only_compiled(tmp_path):
    page = tmp_path / "page.md"
    marked = "<!-- needs a GPU -->\n```python\nx = 0\n```\n"
    page.write_text(f"```python\nx = 1\n```\n{marked}\n```python\nx += 1\n```\n")
    assert run(page)["x"] == 2
    page.write_text("<!-- needs a cluster -->\n```python\nx = = 0\n```\n")
    with pytest.raises(SyntaxError):
        run(page)
