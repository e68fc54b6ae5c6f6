"""The GPU back end beside its peers, on one card, in float32.

usage: python -m benchmarks.gpu [fit] [default] [silhouette] [host] [kernels]
Needs CuPy, and for the peers PyTorch, flashlib and flash-kmeans.
"""

import sys
from functools import partial

import cupy
import numpy as np

import gpukselect
from gpukselect.backends.choose import choose_backend
from gpukselect.backends.cupy import gpu_nearest as nearest
from gpukselect.backends.cupy import gpu_rows as rows
from gpukselect.backends.cupy import gpu_sums as sums
from gpukselect.backends.cupy.launch import product
from gpukselect.backends.protocol import Centers
from gpukselect.data.space import Space

from . import timing
from .datasets import groups

timed = partial(timing.timed, wait=cupy.cuda.Device().synchronize)
PEER_ITERATIONS = 25  # Their default is 100, with no early stop.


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


def fit():
    """The peers compile a kernel for each k, so they run every ninth k and are interpolated."""
    import torch
    from flash_kmeans import batch_kmeans_Euclid
    from flashlib import flash_kmeans

    table = []
    for shape, neat in ((10_000_000, 64), False), ((1_000_000, 768), True):
        X = groups(*shape, neat=neat, xp=cupy)
        tensor = torch.from_dlpack(X)[None]
        probes = [2, 11, 20, 29, 38, 47, 56, 64]
        peers = {}
        for name, peer in ("flashlib", flash_kmeans), ("flash-kmeans", batch_kmeans_Euclid):
            torch.manual_seed(0)
            found = []
            for k in probes:
                peer(tensor, k, max_iters=1)
                seconds, out = timed(
                    partial(peer, tensor, k, max_iters=PEER_ITERATIONS, tol=1e-4), 1
                )
                found.append((seconds, inertia(X, cupy.from_dlpack(out[1][0].contiguous()))))
            peers[name] = np.transpose(found)
        for top in 20, 64:
            ks = range(2, top + 1)
            seconds, result = warm(partial(sweep, X, ks))
            row = {"data": f"{shape[0]:,} x {shape[1]}", "k": f"2..{top}", "ours s": seconds}
            ours = np.array([inertia(X, result.centers_for(k)) for k in probes if k <= top])
            for name, (times, inertias) in peers.items():
                row[f"{name} s"] = np.interp(ks, probes, times).sum()
                ratios = ours / inertias[: len(ours)]
                row[f"W / {name}"] = f"{ratios.mean():.4f} (worst {ratios.max():.4f})"
            table.append(row | {"speed-up": min(row[f"{name} s"] for name in peers) / seconds})
    timing.show("Fitting the sweep, data on the device", table)


def default():
    X = groups(100_000_000, 32, neat=True, xp=cupy)
    table = []
    for k in None, range(2, 21):
        seconds, result = warm(partial(gpukselect.select_k, X, k))
        table.append({"k": str(k), "seconds": seconds, "best_k": result.best_k})
    timing.show("The default call on 100,000,000 x 32 (12 groups), data on the device", table)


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
    """The peer scores an eighth of the rows against all, and its time is scaled up."""
    import torch

    table = []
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
        table.append(row | {"speed-up": theirs / seconds, "TFLOP/s": 64 / seconds})
    timing.show("Exact silhouette of 19 labelings on 1,000,000 x 32", table)


def host():
    table = []
    for shape in (300_000, 20), (15_000_000, 4), (2_000_000, 32), (8_000_000, 32), (650_000, 768):
        X = groups(*shape, neat=False, xp=cupy).get()
        row = {"data": f"{shape[0]:,} x {shape[1]}"}
        for name in "numpy", "cupy":
            sweep(X[:30_000], range(2, 21), backend=name)
            row[f"{name} s"] = timed(partial(sweep, X, range(2, 21), backend=name))[0]
        table.append(row | {"auto picks": choose_backend("auto", X, 209)[0].name})
    timing.show("Host data, upload included, k = 2..20", table)


def kernels():
    """One tile of a pass, against this card's measured copy rate and float32 product rate."""
    big = cupy.random.default_rng(0).random((8192, 8192), np.float32)
    peak_flops = 2 * 8192**3 / warm(partial(product, big, big))[0]
    big = cupy.tile(big, (8, 1))
    copy = partial(cupy.empty_like(big).data.copy_from_device_async, big.data, big.nbytes)
    peak_bytes = 2 * big.nbytes / warm(copy)[0]
    table = []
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
            table.append(row | {f"% {key}": 100 * value / seconds for key, value in shares.items()})
    timing.show(
        f"Kernels; copy {peak_bytes / 1e12:.2f} TB/s, product {peak_flops / 1e12:.1f} TFLOP/s",
        table,
    )


if __name__ == "__main__":
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    for section in sys.argv[1:] or ["fit", "default", "silhouette", "host", "kernels"]:
        globals()[section]()
        cupy.get_default_memory_pool().free_all_blocks()
