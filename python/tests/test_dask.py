"""dask, xarray and pandas."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reproblas as rb
import xarray as xr
from distributed import Client, LocalCluster
from support import assert_same, run_python, wide

NAMES = ["sum", "mean", "var", "std", "nansum", "nanmean", "nanvar", "nanstd"]
CHUNKS = [-1, (5, 4, 3), ((1, 0, 11), (9,), (2, 3))]
FIELD = wide((12, 9, 5))


def never(*_, **__):
    raise AssertionError("something was computed")


def lazily(function, *args, **kwargs):
    with dask.config.set(scheduler=never):
        return function(*args, **kwargs)


def check(lazy, expected):
    assert isinstance(lazy, da.Array)
    assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
    assert_same(lazy.compute(), expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axis", [None, 1, (2, 0), ()])
def test_any_chunks_give_one_result(name, axis):
    function, a = getattr(rb, name), FIELD.copy()
    a[3, 3, 3] = np.nan
    for chunks in CHUNKS:
        check(lazily(function, da.from_array(a, chunks), axis), function(a, axis))


@pytest.mark.parametrize("dtype", ["f2", ">f4", "c8", "i4", "?"])
def test_options(dtype):
    a, where = wide(FIELD.shape, "f2").astype(dtype), FIELD[0, :, :1] > 0
    masked = np.ma.array(a, mask=FIELD < -1)
    for function, options in [
        (rb.sum, {"where": where, "axis": 0}),
        (rb.sum, {"dtype": "c16", "keepdims": True}),
        (rb.mean, {"where": da.from_array(where, 2), "axis": 1, "keepdims": True}),
        (rb.std, {"ddof": 1, "dtype": "f4", "axis": -1}),
    ]:
        computed = dask.compute(options)[0]
        for data in [a, masked]:
            check(lazily(function, da.from_array(data, 5), **options), function(data, **computed))


@pytest.mark.parametrize(
    ("axis", "weights"),
    [(None, None), (None, FIELD), (1, FIELD[0, :, 0]), ((2, 1), FIELD[0].T), (0, FIELD[:, :1])],
)
def test_average(axis, weights):
    a = np.where(FIELD > 1e6, np.nan, FIELD[::-1]).astype("f4")
    expected = rb.average(a, axis, weights, True, skipna=True)
    chunked = None if weights is None else da.from_array(weights, 4)
    for w in [weights, chunked]:
        found = lazily(rb.average, da.from_array(a, 5), axis, w, True, skipna=True)
        for lazy, result in zip(found, expected, strict=True):
            check(lazy, result)


def test_odd_shapes():
    x = da.from_array(FIELD.ravel(), 100)
    check(rb.mean(x[x > 0]), rb.mean(FIELD[FIELD > 0]))
    check(rb.mean(x[3]), FIELD.flat[3])
    check(rb.sum(x[:0]), np.float64(0))
    check(rb.sum(FIELD.ravel(), where=x > 0), rb.sum(FIELD[FIELD > 0]))


def test_other_calls_refuse_without_loading():
    x = da.ones(4, chunks=2)
    for call in [
        *(rb.norm, rb.cumsum, rb.digest, rb.bincount, rb.binned.sum, rb.Sums().add),
        lambda x: rb.dot(np.ones(4), x),
        lambda x: rb.norm([x, x]),
        lambda x: rb.group_sum(x, [0] * 4),
        lambda x: rb.norm(xr.DataArray(x)),
        lambda x: rb.sum(x, out=np.zeros(())),
    ]:
        with pytest.raises(TypeError, match="dask array"):
            lazily(call, x)
    with pytest.raises(np.exceptions.AxisError):
        lazily(rb.sum, x, 1)
    with pytest.raises(ValueError, match="broadcast"):
        lazily(rb.sum, x, where=[True] * 3)


def test_a_cluster_of_processes():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=http, **local) as cluster,
        Client(cluster),
    ):
        a = da.from_array(FIELD, (3, 4, 5))
        check(rb.var(a, 0), rb.var(FIELD, 0))
        check(rb.average(a, weights=abs(a)), rb.average(FIELD, weights=abs(FIELD)))


def test_xarray():
    field = xr.DataArray(FIELD, dims=["time", "lat", "lon"], coords={"time": np.arange(12) % 3})
    assert_same(field.reduce(rb.mean, "time").values, rb.mean(FIELD, 0))
    chunked = field.chunk(time=5)
    check(
        lazily(chunked.reduce, rb.std, ["lat", "time"], ddof=1).data, rb.std(FIELD, (0, 1), ddof=1)
    )
    check(lazily(rb.sum, chunked), rb.sum(FIELD))
    means = lazily(chunked.groupby("time").reduce, rb.mean)
    check(means.data, rb.group_mean(FIELD, np.arange(12) % 3))


def test_pandas():
    frame = pd.DataFrame({"key": list("abcab") * 108, "x": FIELD.ravel()})
    codes, _ = pd.factorize(frame.key, sort=True)
    assert_same(frame.groupby("key").x.agg(rb.mean).values, rb.group_mean(frame.x, codes))
    assert_same(rb.sum(frame[["x"]], 0), [rb.sum(FIELD)])


def test_a_dask_array_anywhere_in_a_list_is_refused():
    with pytest.raises(TypeError, match="dask"):
        rb.mean([np.ones(3), da.ones(3)], axis=0)


@pytest.mark.parametrize("dtype", ["f8", "i8"])
@pytest.mark.parametrize("chunks", [(0, 1), (1, 0), (0, 0), (0, 1, 0), (0, 2), (1, 0, 1)])
def test_empty_chunks(chunks, dtype):
    a = np.arange(3, 3 + 3 * sum(chunks), dtype=dtype).reshape(-1, 3)
    x = da.from_array(a, (chunks, 2))
    for axis in None, 0, 1:
        check(rb.sum(x, axis), rb.sum(a, axis))
        check(rb.var(x, axis, where=da.from_array(a > 3, x.chunks)), rb.var(a, axis, where=a > 3))
        check(rb.sum(x, axis, where=a[:, :1] > 0), rb.sum(a, axis))
        if a.size:
            check(rb.average(x, axis, x, True)[1], rb.average(a, axis, a, True)[1])


def test_a_selection_of_one_element():
    x = da.from_array(np.array([-1.0, 2.0]), 1)
    check(rb.sum(x[x > 0].compute_chunk_sizes()), np.float64(2))


def test_query_planning():
    code = """
import dask.array as da
assert da.array_expr_enabled()
a = np.arange(24).reshape(6, 4)
x = da.from_array(a, (4, 3))
for axis in None, 0, (0, 1):
    for f in rb.sum, rb.mean, rb.nanstd:
        assert np.array_equal(f(x, axis).compute(), f(a, axis))
        lazy = f(x, axis, where=a[0] > 1)
        assert np.array_equal(lazy.compute(), f(a, axis, where=a[0] > 1), equal_nan=True)
    assert np.array_equal(rb.average(x, axis, x + 1).compute(), rb.average(a, axis, a + 1))
assert np.array_equal(rb.average(x, 0, a[:, 0]).compute(), rb.average(a, 0, a[:, 0]))
assert np.array_equal(rb.sum(x, 1, keepdims=True).compute(), a.sum(1, keepdims=True))
print(rb.sum(da.from_array(np.array([2.0]), ((0, 1),))).compute())
"""
    assert run_python(code, DASK_ARRAY__QUERY_PLANNING="True") == "2.0"
