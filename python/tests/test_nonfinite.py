"""The first element that is not finite, against NumPy's search. As a program, one rank of a job."""

import sys

import dask.array as da
import numpy as np
import pytest
import reproblas as rb
import xarray as xr
from test_mpi import run


def expected(a, where=True):
    found = np.argwhere(~np.isfinite(a) & where)
    return tuple(found[0]) if len(found) else None


def index(place):
    return None if place is None else place.index


def cases(count):
    random = np.random.default_rng(5)
    for _ in range(count):
        shape = tuple(random.choice([1, 2, 7, 40], random.integers(4)))
        a = np.asarray(random.normal(size=shape), random.choice(["f2", "f4", "f8", ">f8", "c16"]))
        for _ in range(random.integers(5)):
            part = a.imag if a.dtype.kind == "c" and random.integers(2) else a.real
            part[tuple(map(random.integers, shape))] = random.choice([np.nan, np.inf, -np.inf])
        where = np.asarray(random.random(shape[random.integers(3) :]) < 0.6)
        yield random, a, where if random.integers(2) else True


def test_any_layout():
    for _, a, where in cases(300):
        for laid in (a, np.array(a, order="F"), np.flip(np.flip(a).copy())):
            assert index(rb.first_nonfinite(laid, where=where)) == expected(a, where)


def test_any_chunks():
    for random, a, where in cases(40):
        lazy = da.from_array(a, chunks=tuple(random.choice([13, 25], a.ndim)))
        flags = where if where is True else da.from_array(where, chunks=17)
        found = rb.first_nonfinite(lazy, where=flags).compute(scheduler="sync")
        assert index(found) == expected(a, where)


def test_nothing_is_loaded_until_asked():
    lazy = da.ones(10, chunks=5).map_blocks(lambda _: 1 / 0, meta=np.ones(0))
    found = rb.first_nonfinite(xr.DataArray(lazy))
    with pytest.raises(ZeroDivisionError):
        found.compute(scheduler="sync")


def test_containers_and_mistakes():
    assert rb.first_nonfinite(np.ma.masked_invalid([1, np.nan])) is None
    assert rb.first_nonfinite(np.arange(3) + 2**62) is None
    assert rb.first_nonfinite(np.zeros((2, 0))) is None
    with pytest.raises(ValueError, match="does not broadcast"):
        rb.first_nonfinite([1.0, 2.0], where=[True] * 3)
    lazy = da.ones(4)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        rb.first_nonfinite(lazy[lazy > 0])


def test_ranks(tmp_path):
    program = [sys.executable, "-m", "mpi4py", __file__]
    output = run(tmp_path, "mpirun.openmpi", "mpirun.openmpi", "-n", "3", *program)
    assert output.count("<3 ranks>") == 3


if __name__ == "__main__":
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    mine = np.ones((world.rank * 2, 3))
    assert rb.first_nonfinite(mine, comm=world) is None
    mine[1:, 2 - world.rank] = np.nan
    place = rb.first_nonfinite(mine, comm=world)
    assert (place.rank, place.index) == (1, (1, 1))
    place = rb.first_nonfinite(mine, where=[True, False, True], comm=world)
    assert (place.rank, place.index) == (2, (1, 0))
    with pytest.raises(ValueError, match=r"on rank 2: .* does not broadcast"):
        rb.first_nonfinite(mine, where=[True] * (3 + world.rank // 2), comm=world)
    sys.stdout.write(f"<{world.size} ranks>")
