"""Count a call's rounds on Dask, and the bytes that each sends and gets back."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import add
from unittest.mock import patch

import cloudpickle

from gpukselect.partitions.dask.dask_partitions import DaskPartitions
from gpukselect.partitions.dask.placement import Placement


@dataclass(frozen=True)
class Pass:
    """Pickled sizes in one round over the rows."""

    name: str
    task: int  # sent for each block
    results: list[int]  # one from each block, merged on the workers
    merged: int  # what reaches the client


@dataclass
class Traffic:
    rounds: int = 0  # graphs that the client waited for, the one that places the blocks included
    passes: list[Pass] = field(default_factory=list)


def size(value):
    return len(cloudpickle.dumps(value))


@contextmanager
def counting():
    traffic, plain_round, plain_reduce = Traffic(), Placement.round, DaskPartitions.reduce

    def counted_round(self, plan):
        traffic.rounds += 1
        return plain_round(self, plan)

    def counted_reduce(self, task, merge=add):
        def measured(backend, block):
            result = task(backend, block)
            return result, [len(cloudpickle.dumps(result))]

        result, sizes = plain_reduce(self, measured, lambda a, b: (merge(a[0], b[0]), a[1] + b[1]))
        traffic.passes.append(Pass(task.func.__name__.strip("_"), size(task), sizes, size(result)))
        return result

    with (
        patch.object(Placement, "round", counted_round),
        patch.object(DaskPartitions, "reduce", counted_reduce),
    ):
        yield traffic


def rows_moved(client):
    """Bytes sent between workers so far. Dask sizes blocks in full, and a result as a few bytes."""
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())
