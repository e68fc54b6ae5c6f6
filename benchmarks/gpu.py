"""The GPU back end beside its peers, on one card, in float32.

usage: python -m benchmarks.gpu [section ...]
The sections, most important first: fit default silhouette large_k host start wide_fit kernels.
Needs CuPy, and for the peers PyTorch, flashlib and flash-kmeans. Ctrl-C prints what has finished.
"""

import subprocess
import sys
import traceback
from functools import cache, partial
from importlib import import_module

import cupy
import numpy as np

import gpukselect
from gpukselect.backends.choose import choose_backend
from gpukselect.backends.cupy import gpu_nearest as nearest
from gpukselect.backends.cupy import gpu_rows as rows
from gpukselect.backends.cupy import gpu_sums as sums
from gpukselect.backends.cupy.launch import product
from gpukselect.backends.protocol import Centers
from gpukselect.backends.status import gpu_descriptions
from gpukselect.data.space import Space

from . import timing
from .datasets import groups

timed = partial(timing.timed, wait=cupy.cuda.Device().synchronize)
PEER_ITERATIONS = 25  # Their default is 100, with no early stop.
PEERS = {
    "flashlib": ("flashlib", "flash_kmeans"),
    "flash-kmeans": ("flash_kmeans", "batch_kmeans_Euclid"),
}
SWEEPS = range(2, 21), range(2, 65)


def warm(function, repeats=3):
    function()
    return timed(function, repeats)


def sweep(X, ks, **options):
    return gpukselect.select_k(X, k=ks, criteria=["elbow"], **options)


def inertia(X, centers):
    """In float64, the same for every tool."""
    centers, total = cupy.asarray(centers, np.float64), 0.0
    for start in range(0, len(X), 500_000):
        part = X[start : start + 500_000].astype(np.float64)
        scores = (centers**2).sum(axis=1)[:, None] - 2 * (centers @ part.T)
        total += float(scores.min(axis=0).sum() + cupy.vdot(part, part))
    return total


def run_peer(name, X, k):
    """Its seconds, once compiled for this k, and its inertia."""
    import torch

    module, function = PEERS[name]
    peer, tensor = getattr(import_module(module), function), torch.from_dlpack(X)[None]
    torch.manual_seed(0)
    peer(tensor, k, max_iters=1)
    seconds, out = timed(partial(peer, tensor, k, max_iters=PEER_ITERATIONS, tol=1e-4), 1)
    return seconds, inertia(X, cupy.from_dlpack(out[1][0].contiguous()))


def against(name, X, sweeps):
    """The peers compile a kernel for each k, so they run every ninth k and are interpolated."""
    theirs = cache(partial(run_peer, name, X))
    for ks in sweeps:
        probes = sorted({*ks[::9], ks[-1]})
        seconds, result = warm(partial(sweep, X, ks))
        times, inertias = np.transpose([theirs(k) for k in probes])
        ratios = [inertia(X, result.centers_for(k)) for k in probes] / inertias
        peer_seconds = np.interp(ks, probes, times).sum()
        yield {
            "k": f"{ks[0]}..{ks[-1]}",
            "ours s": seconds,
            "peer": name,
            "peer s": peer_seconds,
            "speed-up": peer_seconds / seconds,
            "our inertia / theirs": ratios.mean(),
            "at the worst k": ratios.max(),
        }


def fit():
    """Fitting the sweep, 10,000,000 x 64 on the device"""
    yield from against("flashlib", groups(10_000_000, 64, neat=False, xp=cupy), SWEEPS)


def large_k():
    """Fitting one k, 1,000,000 x 768 in 1,000 uneven groups on the device"""
    X = groups(1_000_000, 768, neat=False, count=1000, xp=cupy)
    yield from against("flashlib", X, [range(1000, 1001)])


def wide_fit():
    """Fitting the sweep, 1,000,000 x 768 on the device"""
    X = groups(1_000_000, 768, neat=True, xp=cupy)
    for name in PEERS:
        yield from against(name, X, SWEEPS)


def default():
    """The default call on 100,000,000 x 32 (12 groups) on the device"""
    X = groups(100_000_000, 32, neat=True, xp=cupy)
    for k in None, range(2, 21):
        seconds, result = warm(partial(gpukselect.select_k, X, k))
        yield {"k": str(k), "seconds": seconds, "best_k": result.best_k}


def cdist_loop(X, labelings, count):
    """The first `count` rows' silhouettes. One tile of distances serves every labeling."""
    import torch

    hot = [torch.nn.functional.one_hot(labels.long()).float() for labels in labelings]
    members, out = torch.cat(hot, dim=1), []
    for start in range(0, count, 1024):
        tile = slice(start, start + 1024)
        totals = (torch.cdist(X[tile], X) @ members).split([h.shape[1] for h in hot], dim=1)
        widths = []
        for total, each in zip(totals, hot, strict=True):
            sizes, own = each.sum(0), each[tile]
            a = (total * own).sum(1) / (own @ sizes - 1)
            b = (total / sizes).masked_fill(own > 0, np.inf).amin(1)
            widths.append((b - a) / torch.maximum(a, b))
        out.append(torch.stack(widths))
    return torch.cat(out, dim=1)


def silhouette():
    """Exact silhouette of 19 labelings, 1,000,000 x 32; the peer's time is scaled up"""
    import torch

    for neat in True, False:
        X = groups(1_000_000, 32, neat=neat, xp=cupy)
        result = sweep(X, range(2, 21))
        labelings = cupy.stack([result.labels_for(k) for k in range(2, 21)])
        gpukselect.silhouette_score(X[:5000], labelings[:, :5000])
        seconds, _ = timed(partial(gpukselect.silhouette_score, X, labelings), 1)
        peer = partial(cdist_loop, torch.from_dlpack(X), torch.from_dlpack(labelings))
        peer(1024)
        theirs = timed(partial(peer, 2**17), 1)[0] * len(X) / 2**17
        row = {"groups": "neat" if neat else "uneven", "ours s": seconds, "torch.cdist s": theirs}
        yield row | {"speed-up": theirs / seconds, "TFLOP/s": 64 / seconds}


def host():
    """Host data, k = 2..20, with the upload but not the start"""
    for shape in (300_000, 20), (15_000_000, 4), (2_000_000, 32), (8_000_000, 32), (650_000, 768):
        X = groups(*shape, neat=False, xp=cupy).get()
        row = {"data": f"{shape[0]:,} x {shape[1]}"}
        for name in "numpy", "cupy":
            sweep(X[:30_000], range(2, 21), backend=name)
            row[f"{name} s"] = timed(partial(sweep, X, range(2, 21), backend=name))[0]
        yield row | {"auto picks": choose_backend("auto", X, 209)[0].name}


def start():
    """A new process that makes one tiny fit, with its kernels in the cache"""
    for name in "numpy", "cupy":
        call = f"gpukselect.select_k(numpy.eye(9), k=2, criteria=['elbow'], backend={name!r})"
        command = [sys.executable, "-c", f"import numpy, gpukselect; {call}"]
        yield {"back end": name, "seconds": warm(partial(subprocess.check_call, command), 1)[0]}


def kernels():
    """Kernels on one tile, against this card's measured copy rate and float32 product rate"""
    big = cupy.random.default_rng(0).random((8192, 8192), np.float32)
    peak_flops = 2 * 8192**3 / warm(partial(product, big, big))[0]
    big = cupy.tile(big, (8, 1))
    copy = partial(cupy.empty_like(big).data.copy_from_device_async, big.data, big.nbytes)
    peak_bytes = 2 * big.nbytes / warm(copy)[0]
    print(f"Copy {peak_bytes / 1e12:.2f} TB/s, product {peak_flops / 1e12:.1f} TFLOP/s")
    for count, columns, top in (1_000_000, 32, 20), (250_000, 768, 20), (125_000, 64, 64):
        X = groups(count, columns, neat=False, xp=cupy)
        result = sweep(X, range(2, top + 1))
        centers = Centers.stack(result.centers_for(k) for k in range(2, top + 1))
        frame, stack = rows.Frame(Space.identity(columns, X.dtype)), nearest.Stack(centers, X.dtype)
        lengths = frame.prepare(X)[1]
        labels, squared = stack.nearest(X, lengths)
        scores = 4 * count * len(centers.values)
        steps = {
            "moments": (partial(rows.moments, X, None), X.nbytes, 0),
            "prepare": (partial(frame.prepare, X), 2 * X.nbytes, 0),
            "product": (
                partial(product, stack.doubled, X.T),
                X.nbytes + scores,
                scores * columns / 2,
            ),
            "argmin": (partial(stack.nearest, X, lengths), scores + 2 * labels.nbytes, 0),
            "sums": (
                partial(sums.Sums(centers, count, 2**30).add, X, None, labels, squared),
                X.nbytes + 2 * labels.nbytes,
                0,
            ),
        }
        times = {}
        for name, (step, moved, flops) in steps.items():
            times[name] = warm(lambda step=step: [step() is None for _ in range(10)])[0] / 10
            seconds = times[name] - (times["product"] if name == "argmin" else 0)
            row = {
                "tile": f"{count:,} x {columns}, k = 2..{top}",
                "kernel": name,
                "ms": seconds * 1e3,
            }
            shares = {"bandwidth": moved / peak_bytes, "arithmetic": flops / peak_flops or np.nan}
            yield row | {f"% {key}": 100 * value / seconds for key, value in shares.items()}


def main(sections):
    """Each section's table, as far as it got. Returns the names of those that did not finish."""
    unfinished = [section.__name__ for section in sections]
    for section in sections:
        table = []
        try:
            for row in section():
                table.append(row)
            unfinished.remove(section.__name__)
        except KeyboardInterrupt:
            break
        except Exception:  # A missing peer or a small card need not stop the other sections.
            traceback.print_exc()
        finally:
            if table:
                timing.show(section.__doc__, table)
        cupy.get_default_memory_pool().free_all_blocks()
    return unfinished


if __name__ == "__main__":
    SECTIONS = fit, default, silhouette, large_k, host, start, wide_fit, kernels
    by_name = {section.__name__: section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No such section: {' '.join(unknown)}. Choose from: {' '.join(by_name)}")
    print(*gpu_descriptions(), sep="\n", flush=True)
    if left := main([by_name[name] for name in sys.argv[1:] or by_name]):
        sys.exit(f"\nNot finished. To run them: python -m benchmarks.gpu {' '.join(left)}")
