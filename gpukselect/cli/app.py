"""The commands, as users see them."""

from typing import Annotated

import typer

from ..io.request import Format, Request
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
    save: flags.Save = None,
    progress: flags.Progress = flags.Switch.auto,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    weights: flags.Weights = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
) -> None:
    """Find the number of clusters in your files."""
    cluster = Cluster(scheduler, workers, gpus)
    outputs = Outputs(json, labels, plot, report, save)
    files = outputs.checked_inputs(files)
    options = {
        "k": parse_k(k),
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

    form = Format(separator, decimal and decimal.value, header, encoding, sheet)
    request = Request(columns or (), exclude or (), weights)
    with cluster.client(n_jobs) as client:
        select_from_files(files, form, request, {**options, "client": client}, outputs)


@app.command()
def predict(
    model: flags.ModelFile,
    files: flags.Files,
    k: flags.OneK = None,
    backend: flags.Backend = flags.BackendName.auto,
    n_jobs: flags.NJobs = None,
    labels: flags.Labels = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
) -> None:
    """Label new rows with a saved model.

    Prints the rows as CSV, unless --labels names a file.
    """
    files = Outputs(labels=labels).checked_inputs(files, model)
    options = {"k": k, "backend": check_backend(backend.value), "n_jobs": n_jobs}
    from .predict_command import predict_files

    form = Format(separator, decimal and decimal.value, header, encoding, sheet)
    predict_files(model, files, form, options, labels)


@app.command()
def demo(plot: flags.Plot = None, report: flags.Report = None) -> None:
    """Find the clusters in real data that needs no download."""
    outputs = Outputs(plot=plot, report=report)
    outputs.checked_inputs([])
    from .demo import run_demo

    run_demo(outputs)


@app.command()
def info() -> None:
    """Show the back ends and versions installed."""
    from .info import show_info

    show_info()
