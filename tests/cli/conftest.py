from collections import namedtuple

import pytest

from gpukselect.cli import main
from tests.io.samples import wine

Run = namedtuple("Run", "status out err")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds only wine.csv."""
    monkeypatch.chdir(tmp_path)
    wine().to_csv("wine.csv", index=False)

    def command(line):
        status = main(line.split())
        return Run(status, *capsys.readouterr())

    return command
