"""The commands, as users see them."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from . import flags
from .cluster import Cluster
from .outputs import Outputs
from .values import check_backend, parse_criteria, parse_k, parse_sample

# Plain help, since Typer's Rich formatter takes longer to import than all the rest of --help.
app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"gpukselect {version('gpukselect')}")
        raise typer.Exit


@app.callback()
def gpukselect(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """How many clusters are in this data? Fit, score and choose k for k-means."""


@app.command()
def select(
    files: flags.Files,
    k: flags.KRange = None,
    criteria: flags.Criteria = None,
    metric: flags.Metric = flags.MetricName.euclidean,
    scale: flags.Scale = flags.Switch.auto,
    silhouette_sample: flags.SilhouetteSample = "auto",
    n_init: flags.NInit = 10,
    random_state: flags.RandomState = 0,
    backend: flags.Backend = flags.BackendName.auto,
    n_jobs: flags.NJobs = None,
    scheduler: flags.Scheduler = None,
    workers: flags.Workers = None,
    gpus: flags.Gpus = None,
    json: flags.Json = False,
    labels: flags.Labels = None,
    plot: flags.Plot = None,
    report: flags.Report = None,
    title: flags.Title = None,
    save: flags.Save = None,
    previous: flags.Previous = None,
    progress: flags.Progress = flags.Switch.auto,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    weights: flags.Weights = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
) -> None:
    """Find the number of clusters in your files."""
    cluster = Cluster(scheduler, workers, gpus)
    outputs = Outputs(json, labels, plot, report, save, title)
    options = {
        "k": parse_k(k),
        "columns": columns or None,
        "exclude": exclude,
        "criteria": parse_criteria(criteria),
        "metric": metric.value,
        "scale": scale.argument,
        "silhouette_sample": parse_sample(silhouette_sample),
        "n_init": n_init,
        "random_state": random_state,
        "backend": cluster.backend(backend.value),
        "n_jobs": n_jobs,
        "progress": progress.argument,
    }
    from .select_command import select_from_files

    form = separator, decimal and decimal.value, header, encoding, sheet
    opened = _open(files, form, outputs, previous, weights)
    with cluster.client(n_jobs) as client:
        select_from_files(opened, previous, {**options, "client": client}, outputs)


@app.command()
def predict(
    model: flags.ModelFile,
    files: flags.Files,
    k: flags.OneK = None,
    backend: flags.Backend = flags.BackendName.auto,
    n_jobs: flags.NJobs = None,
    labels: flags.Labels = None,
    distances: flags.Distances = False,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
) -> None:
    """Label new rows with a saved model.

    Prints the rows as CSV, unless --labels names a file.
    """
    options = {"backend": check_backend(backend.value), "n_jobs": n_jobs}
    from .predict_command import predict_files

    form = separator, decimal and decimal.value, header, encoding, sheet
    opened = _open(files, form, Outputs(labels=labels), model)
    predict_files(model, opened, k, distances, options, labels)


@app.command()
def demo(plot: flags.Plot = None, report: flags.Report = None) -> None:
    """Find the clusters in real data that needs no download."""
    outputs = Outputs(plot=plot, report=report)
    outputs.check()
    from .demo import run_demo

    run_demo(outputs)


@app.command()
def info() -> None:
    """Show the back ends and versions installed."""
    from .info import show_info

    show_info()


def _open(
    paths: list[str],
    form: tuple[Any, ...],
    outputs: Outputs,
    model: Path | None,
    weights: str | None = None,
) -> Any:
    """The files, once it is clear that the outputs can be written."""
    from ..io.formats import Files
    from ..io.inputs import find_files
    from ..io.sheet import Format

    files, notes = find_files(paths)
    outputs.check(files, model)
    return replace(Files.of(files, Format(*form), notes), weights=weights)
