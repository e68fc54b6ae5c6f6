import pytest

from gpukselect.partitions.dask.clients import local_workers


@pytest.fixture(scope="package")
def client():
    """Two worker processes."""
    with local_workers(2, 1) as client:
        yield client


@pytest.fixture(scope="package")
def in_process():
    """Two workers in this process, which see what a test patches."""
    with local_workers(2, 1, processes=False) as client:
        yield client


@pytest.fixture(params=["client", "no client"])
def any_client(request):
    return request.getfixturevalue("client") if request.param == "client" else None


@pytest.fixture
def emulated(emulated, monkeypatch):
    """Emulated arrays travel between workers, as CuPy's do."""
    from ..emulation.arrays import DeviceArray

    monkeypatch.setattr(DeviceArray, "__reduce_ex__", lambda a, _: (_arrive, (a.host,)))


def _arrive(host):
    from ..emulation.arrays import DeviceArray

    return DeviceArray(host)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Files of any size are streamed, in several shards of several blocks."""
    monkeypatch.setattr("gpukselect.partitions.stored.LOADED_BYTES", 0)
    monkeypatch.setattr("gpukselect.io.formats.SPLIT_BYTES", 2000)
    monkeypatch.setattr("gpukselect.io.formats.BATCH_BYTES", 1000)
    monkeypatch.setattr("gpukselect.partitions.rowwise.MAPPED_ROWS", 70)
