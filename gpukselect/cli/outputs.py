"""Where a result goes: standard output, and the files asked for."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ..io.atomic import atomic_path
from ..io.paths import check_outputs

if TYPE_CHECKING:
    from ..io.inputs import File
    from ..result.result import Result


@dataclass(frozen=True)
class Outputs:
    json: bool = False
    labels: Path | None = None
    plot: Path | None = None
    report: Path | None = None
    save: Path | None = None
    title: str | None = None

    def check(self, files: Sequence["File"] = (), model: Path | None = None) -> None:
        """Make sure that each output can be written, and spares the inputs."""
        paths = [path for path in (self.labels, self.plot, self.report, self.save) if path]
        read: list[str | int] = [file.path for file in files if file.local]
        # Standard input may be redirected from a file, which counts as an input too.
        check_outputs(paths, read + [0] * any(not file.path for file in files))
        if model and not model.exists():
            raise FileNotFoundError(f"{model} does not exist.")
        # A refit may replace the model that it started from.
        check_outputs([path for path in paths if path != self.save], [str(model)] if model else [])

    def deliver(self, result: "Result", labeler: Callable[[Path], object] | None = None) -> None:
        """Write the files, and print the answer even if one of them fails."""

        def draw(path: Path) -> None:
            picture = BytesIO()  # Matplotlib's PDF writer would garble a failed write's error.
            result.plot().savefig(picture, format=path.suffix[1:].lower(), dpi=150)
            with atomic_path(path) as temporary:
                temporary.write_bytes(picture.getvalue())

        try:
            write(self.save, result.save)
            write(self.report, lambda path: result.report(path, title=self.title))
            write(self.plot, draw)
            if labeler:
                write(self.labels, labeler)
        finally:
            typer.echo(json.dumps(result.to_dict(), indent=2) if self.json else str(result))


def write(path: Path | None, writer: Callable[[Path], object]) -> None:
    if path is not None:
        try:
            writer(path)
        except OSError as error:
            raise OSError(f"Cannot write to {path}: {error.strerror or error}") from error
        say(f"Wrote {path}")


def say(*messages: str) -> None:
    for message in messages:
        typer.echo(message, err=True)
