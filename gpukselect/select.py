"""`select_k`: fit every k, score each, and name the best."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .criteria.options import Options
from .criteria.scores import picks_from, score_table
from .criteria.silhouette_sweep import check_affordable, silhouettes
from .data.choice import Request
from .data.named import Named, unpacked
from .data.source import is_sparse, is_table
from .decision.notes import data_notes, outlier_notes, sparse_notes
from .decision.outliers import strays
from .decision.preparing import prepare, prepare_sparse
from .decision.ranges import explore, planned, reported, weigh
from .decision.verdict import from_picks, from_support
from .io.formats import Files
from .messages.arguments import as_generator
from .messages.progress import reporting, stage
from .partitions.opening import as_input, open_rows
from .result.findings import Preview, TableSample
from .result.labeling import labeler
from .result.model import Model
from .result.previous import Previous
from .result.result import Result


def select_k(
    X: Any,
    k: int | Iterable[int] | None = None,
    *,
    columns: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    previous: Result | None = None,
    backend: str = "auto",
    client: Any = None,
    criteria: Iterable[str] | None = None,
    metric: str = "euclidean",
    scale: bool | str | None = None,
    sample_weight: Any = None,
    silhouette_sample: int | str | None = "auto",
    n_init: int = 10,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> Result:
    """Fit k-means at every k, score each, and name the best.

    Parameters
    ----------
    X : table, file or array of shape (rows, columns)
        pandas, Polars, Arrow, cuDF or Dask; a path, folder or URL; NumPy (memory-mapped too),
        CuPy, torch or xarray; a sparse matrix of SciPy or CuPy; or AnnData. It is never changed.
    k : int, range or list, optional
        The values to fit. By default the range is found from the data.
    columns : list of str, optional
        Cluster exactly these. Text that is named here is used as categories. By default a table's
        numbers are clustered, but for identifiers, dates and constants.
    exclude : list of str, optional
        Leave these out as well.
    previous : Result, optional
        An earlier result or loaded model. Its columns, metric and preparation are used again, and
        the clusters that carry on keep their numbers.
    backend : {"auto", "numpy", "cupy", "cuml"}
        "auto" uses the GPU if it works and is worth it.
    client : dask.distributed.Client, optional
        Where to run the passes over all rows.
    criteria : list of str, optional
        Compute these alone and take their most common pick, such as "elbow", "silhouette" or
        "gap". With none named, the answer is the k with the most `table.support`.
    metric : {"euclidean", "cosine"}
        "cosine" is spherical k-means, for embeddings.
    scale : bool or "auto", optional
        "auto" prepares the columns as an analyst would, and is the default for a table or a file.
        True standardises them. False leaves them as given, and is the default for an array.
        Sparse rows are left as given under "auto" too.
    sample_weight : array of shape (rows,), optional
        Whole numbers act as repeated rows. A row of weight 0 is labelled but has no effect.
    silhouette_sample : int, "auto" or None
        How many rows to score. None is exact, and "auto" is exact while that is cheap.
    n_init : int
        Restarts at each small k. A large k grows from a smaller one.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads. By default, all that this process may use.
    progress : bool or "auto"
        A bar on standard error or in a notebook; "auto" shows it for long work only.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> result = select_k(load_wine(as_frame=True).data)
    >>> result.best_k, result.structure
    (3, 'groups')
    """
    options = Options.checked(k, criteria, metric, scale, silhouette_sample, n_init)
    earlier = None if previous is None else Previous.of(previous, options.spherical)
    where = {"backend": backend, "client": client, "n_jobs": n_jobs, "sample_weight": sample_weight}
    request = Request.checked(columns, exclude)
    return fit_and_choose(X, request, options, earlier, random_state, progress, **where)


def fit_and_choose(
    X: Any,
    request: Request,
    options: Options,
    earlier: Previous | None,
    random_state: Any,
    progress: bool | str,
    **where: Any,
) -> Result:
    """`where` holds the keywords of `open_rows`."""
    X, remarks = unpacked(X, earlier.model.names if earlier else None)
    rng, X = as_generator(random_state), as_input(X)
    sparse = is_sparse(X)
    tabular = isinstance(X, Files) or is_table(X)
    scale: Any = ("auto" if tabular else False) if options.scale is None else options.scale
    if earlier:
        options = replace(options, spherical=earlier.model.space.spherical)
        named = tabular or isinstance(X, Named) or earlier.model.has_columns_among(X)
        request = earlier.request(request) if named else request
    if not (tabular or request.columns or request.exclude):
        request = replace(request, as_given=True)
    scanned = None if request.as_given and (sparse or scale != "auto") else request
    rows = open_rows(X, centers=sum(planned(options)), request=scanned, **where)

    with reporting(progress), rows as opened:
        given, (count, width) = opened.given, opened.parts.shape
        check_affordable(count, options)
        stage("Reading")
        if sparse:
            scale = earlier.space(given.names, width) if earlier else scale
            prepared = prepare_sparse(opened, scale, options.spherical, planned(options)[-1], rng)
        else:
            scale = earlier.scaling(given.names, width) if earlier else scale
            terms = tabular and not request.as_given, where["sample_weight"] is not None
            prepared = prepare(opened, scale, options.spherical, *terms, rng)
        data, projection = prepared.data, prepared.projection

        stage("Searching")
        sample, sample_fits = explore(prepared.view, options, rng)
        if earlier:
            sample_fits = sample_fits.with_start(prepared.lowered(earlier.centers_in(data.space)))

        stage("Counting groups")
        sample_fits, support = (
            (sample_fits, None) if options.deciders else weigh(sample_fits, options)
        )
        support = support.favouring(earlier.k) if support and earlier else support
        ks = reported(sample_fits, support, options)

        stage("Fitting all rows")
        sample, fits = prepared.finish(sample, {k: sample_fits.fits[k] for k in ks})
        model = Model.of(data, fits, given.table, prepared.preparation)
        if earlier:
            overlaps = earlier.overlaps(data, fits)
            model = earlier.heirs(model, overlaps)
            remarks += earlier.notes(given.table)

        stage("Scoring")
        widths = silhouettes(data, sample, prepared.sample, fits, options, rng)
        table = score_table(data, sample_fits, fits, options.criteria, widths)
        preview = Preview.of(sample, data.stats.repeat)
        described = (
            TableSample.of_table(given.table, prepared.weights, prepared.view)
            if given.table
            else TableSample.of(sample)
        )

    picks = picks_from(table, sample_fits, options.criteria)
    if support:
        table["support"] = support.at(list(fits))
    verdict = from_support(support, list(fits)) if support else from_picks(picks, ks)
    best = verdict.best_k
    outliers = model.ids(best)[strays(model.weights_for(best) / data.stats.row_weight)].tolist()
    notes = [*verdict.notes, *outlier_notes(outliers), *data_notes(data, fits, options.ks)]
    remarks += sparse_notes(projection, support is not None) if projection else []
    return Result(
        best_k=best,
        structure=verdict.structure,
        confidence=verdict.confidence,
        reason=verdict.reason,
        alternatives=verdict.alternatives,
        picks=picks,
        table=table,
        outlier_clusters=outliers,
        notes=[*notes, *given.notes, *remarks],
        backend=opened.backend,
        fallback=opened.fallback,
        rows=given.table.used
        if given.table
        else count - (projection.data.empty if projection else 0),
        input_rows=count,
        model=model,
        labeler=labeler(opened, model, fits),
        preview=preview,
        sample=described,
        **earlier.changes(overlaps[best], model) if earlier else {},
    )
