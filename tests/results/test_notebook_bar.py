import builtins
import sys
from types import SimpleNamespace

from gpukselect.messages.progress import reporting, stage


def test_a_notebook_without_ipywidgets_gets_a_bar_and_no_warning(monkeypatch, capsys):
    shown = []
    handle = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle["text/html"]))
    shell = type("ZMQInteractiveShell", (), {})
    monkeypatch.setattr(builtins, "get_ipython", shell, raising=False)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    display = SimpleNamespace(display=lambda bundle, raw, display_id: handle)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    with reporting(True):
        stage("Reading")
    assert shown == ["<progress></progress> Reading", ""]
    assert capsys.readouterr() == ("", "")
