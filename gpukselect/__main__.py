"""The `gpukselect` program, which `python -m gpukselect` also runs."""

import gc
import sys

from .cli import main


def run() -> None:
    # Imports make many objects and little garbage. Searching them, as they load and again at
    # exit, shows in a short run.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
