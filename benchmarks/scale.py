"""Data larger than one device: memory from disk, two workers against one process, and traffic.

    python -m benchmarks.scale [--rows 100000000] [--only memory speed traffic] [--folder DIR]

`--rows` is the size on disk, at 64 bytes a row. The other parts use a fifth of it.
dask-ml, if installed, fits each k of `--peer-ks`, and that is the slowest part.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, wait

from gpukselect import select_k
from gpukselect.backends.threads import thread_count
from gpukselect.partitions.dask.chunks import SENT_BYTES
from gpukselect.partitions.dask.clients import local_workers
from gpukselect.partitions.dask.dask_partitions import FAN_IN

from .datasets import groups
from .reference import inertia
from .timing import show, timed
from .traffic import counting, rows_moved

COLUMNS = 16
KS = range(2, 21)
CHUNK_ROWS = 1_000_000
BILLION = 10**9


def write_array(path, rows, neat=True):
    def on_disk(shape, dtype):
        return np.lib.format.open_memmap(path, "w+", dtype, shape)

    xp = SimpleNamespace(**{**vars(np), "random": np.random, "empty": on_disk})
    groups(rows, COLUMNS, neat=neat, xp=xp).flush()


def write_parquet(path, X):
    names = [f"x{column}" for column in range(COLUMNS)]
    schema = pa.schema(dict.fromkeys(names, pa.float32()))
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for first in range(0, len(X), CHUNK_ROWS):
            writer.write_table(pa.table(list(X[first : first + CHUNK_ROWS].T), names=names))


def from_disk(path):
    X = np.load(path, mmap_mode="r") if path.suffix == ".npy" else path
    seconds, result = timed(lambda: select_k(X, KS), 1)
    return {"rows": result.rows, "best_k": result.best_k, "seconds": seconds}


def memory(paths):
    """Each file in a new process, whose resident memory less its mapped pages is polled."""
    table = []
    for path in paths:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            process = psutil.Process(pool.submit(os.getpid).result())
            running, peak = pool.submit(from_disk, path), 0
            while not running.done():
                usage = process.memory_info()
                peak = max(peak, usage.rss - getattr(usage, "shared", 0))
                time.sleep(0.01)
        table.append({"file": path.suffix, **running.result(), "peak MB": peak / 1e6})
    show("From disk, k = 2..20 (target: under 1,000 MB)", table)


def on_workers(client, path, rows):
    """The first rows, copied into the workers' memory."""
    parts = [
        da.from_delayed(dask.delayed(read)(path, first, last), (last - first, COLUMNS), np.float32)
        for first, last in pairwise([*range(0, rows, min(CHUNK_ROWS, rows // 4)), rows])
    ]
    X = client.persist(da.concatenate(parts))
    wait(X)
    return X


def read(path, first, last):
    return np.array(np.load(path, mmap_mode="r")[first:last])


def speed(client, path, rows, peer_ks):
    held = read(path, 0, rows)
    X = on_workers(client, path, rows)
    calls = {
        "in memory": partial(select_k, held, KS),
        "2 workers, rows on them": partial(select_k, X, KS, client=client),
        "2 workers, rows sent": partial(select_k, held, KS, client=client),
    }
    select_k(held[:50_000], KS, client=client)  # loads the kernels everywhere
    runs = {name: timed(call) for name, call in calls.items()}
    base, expected = runs["in memory"]
    table = [
        {
            "run": name,
            "seconds": seconds,
            "against memory": seconds / base,
            "best_k": result.best_k,
            "inertia off by": (result.table.inertia / expected.table.inertia - 1).abs().max(),
        }
        for name, (seconds, result) in runs.items()
    ]
    show(f"{rows:,} rows (target: at most 1.5 against memory)", table)
    if not peer_ks or not find_spec("dask_ml"):
        print("\ndask-ml was not run.")
        return
    from dask_ml.cluster import KMeans

    ours, result = runs["2 workers, rows on them"]
    table = []
    for k in peer_ks:
        seconds, model = timed(partial(KMeans(k, random_state=0).fit, X), 1)
        ratio = inertia(held, model.cluster_centers_) / result.table.inertia[k]
        table.append({"k": k, "seconds": seconds, "inertia against ours": ratio})
    show("dask-ml KMeans on the same workers", table)
    loop = len(KS) * np.mean([row["seconds"] for row in table])
    print(f"Extrapolated to {len(KS)} k: {loop:.0f} s, {loop / ours:.0f}× ours (target: 20×)")


def traffic(client, paths, most):
    table = []
    for path, rows in product(paths, [most // 16, most // 4, most]):
        X = on_workers(client, path, rows)
        before = rows_moved(client)
        with counting() as counted:
            select_k(X, KS, client=client)
        passes = counted.passes
        tallies = [done for done in passes if done.name == "block_sums"]
        table.append(
            {
                "groups": path.stem,
                "rows": rows,
                "blocks": len(passes[0].results),
                "rounds": counted.rounds,
                "fitting passes": len(tallies),
                "task kB": max(done.task for done in tallies) / 1e3,
                "sums kB": max(max(done.results) for done in tallies) / 1e3,
                "to client MB": sum(done.merged for done in passes) / 1e6,
                "all results MB": sum(sum(done.results) for done in passes) / 1e6,
                "rows moved MB": round((rows_moved(client) - before) / 1e6),
                "rows MB": X.nbytes / 1e6,
            }
        )
    show("Traffic: kB are per block and pass, MB are for the whole call", table)
    estimate(counted)


def estimate(counted):
    """Samples keep their size as the rows grow. Every other pass costs the same for each block."""
    samples = [done for done in counted.passes if done.name == "draw_block"]
    sums = [done for done in counted.passes if done.name != "draw_block"]
    per_block = sum(done.task for done in counted.passes) + sum(max(d.results) for d in sums)
    table = []
    for workers in 8, 64:
        blocks = workers * -(-BILLION * COLUMNS * 4 // (workers * SENT_BYTES))
        levels = int(np.ceil(np.log(blocks) / np.log(FAN_IN)))
        drawn = levels * sum(sum(done.results) for done in samples)
        table.append(
            {
                "workers": workers,
                "GB per worker": BILLION * COLUMNS * 4 / workers / 1e9,
                "blocks": blocks,
                "rounds": counted.rounds,
                "block tasks": blocks * counted.rounds,
                "moved MB, at most": (blocks * per_block + drawn) / 1e6,
                "to client MB": sum(done.merged for done in counted.passes) / 1e6,
            }
        )
    show("ESTIMATE, not measured: a billion rows in blocks of 128 MiB", table)


def main():
    parts = ["memory", "speed", "traffic"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peer-ks", nargs="*", type=int, choices=KS, default=[4], metavar="K")
    parser.add_argument("--folder", help="for the temporary files; it must be on a disk")
    options = parser.parse_args()
    fifth = options.rows // 5
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        array, table = Path(folder, "neat.npy"), Path(folder, "rows.parquet")
        write_array(array, options.rows if "memory" in options.only else fifth)
        if "memory" in options.only:
            write_parquet(table, np.load(array, mmap_mode="r")[:fifth])
            memory([array, table])
        if options.only != ["memory"]:
            print(f"\nTwo workers share {thread_count(None)} cores.")
            with local_workers(2) as client, Client(client.cluster):  # the default, for dask-ml
                if "traffic" in options.only:
                    write_array(uneven := Path(folder, "uneven.npy"), fifth, neat=False)
                    traffic(client, [array, uneven], fifth)
                if "speed" in options.only:
                    speed(client, array, fifth, options.peer_ks)


if __name__ == "__main__":
    main()
