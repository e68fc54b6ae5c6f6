"""The `gpukselect` program, which `python -m gpukselect` also runs."""

import gc
import signal
import sys

from .cli import main


def run() -> None:
    # Imports make many objects and little garbage. Searching them, as they load and again at
    # exit, shows in a short run.
    gc.set_threshold(100_000)
    # A job that is told to stop unwinds, as after Ctrl-C, and so leaves no temporary file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
