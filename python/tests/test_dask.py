"""Lazy results, which are those of the same call in memory."""

import tracemalloc
from functools import partial

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reproblas as rb
import reproblas.xarray
import xarray as xr
from distributed import Client, LocalCluster
from reproblas._dask import groups, products
from support import assert_same, run_python, wide

NAMES = ["sum", "mean", "var", "std", "nansum", "nanmean", "nanvar", "nanstd"]
CHUNKS = [-1, (5, 4, 3), ((1, 0, 11), (9,), (2, 3))]
FIELD = wide((12, 9, 5))

pytestmark = pytest.mark.filterwarnings("ignore:Increasing number of chunks")


def never(*_, **__):
    raise AssertionError("something was computed")


def lazily(function, *args, **kwargs):
    with dask.config.set(scheduler=never):
        return function(*args, **kwargs)


def check(lazy, expected):
    assert isinstance(lazy, da.Array)
    assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
    found = lazy.compute()
    assert_same(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
    assert_same(np.ma.filled(found, 0), np.ma.filled(expected, 0))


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
        *(rb.digest, rb.bincount, rb.binned.sum, rb.Sums().add),
        lambda x: rb.norm([x, x]),
        lambda x: rb.group_sum(x, x.astype(int)),
        lambda x: rb.group_cumsum([1] * 4, x.astype(int)),
        lambda x: rb.cumsum(x, out=np.zeros(4)),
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
        for call in [
            *(rb.cumsum, rb.norm),
            lambda x: rb.nanmean(x, 0),
            lambda x: rb.dot(x, FIELD[0, 0]),
            lambda x: rb.matmul(x, FIELD[0].T),
            lambda x: rb.group_var(x, np.arange(12) % 3),
            lambda x: rb.group_cumsum(x, np.arange(12) % 3),
            lambda x: rb.corrcoef(x[0]),
            lambda x: rb.move_std(x, 4, axis=0),
        ]:
            check(call(a), call(FIELD))
        field = xr.DataArray(FIELD, {"t": np.arange(12) // 5}, ["t", "y", "x"])
        for call in [
            lambda x: x.rb.groupby("t").mean(),
            lambda x: x.rb.weighted(x.t).std("t"),
            lambda x: x.rb.corr(x[:, 0, 0], "t"),
        ]:
            assert_same(call(field.copy(data=a)), call(field))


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
assert rb.norm(x).compute() == rb.norm(a) and rb.vdot(x, x).compute() == rb.vdot(a, a)
assert np.array_equal(rb.dot(x, a[0]).compute(), a @ a[0])
print(rb.sum(da.from_array(np.array([2.0]), ((0, 1),))).compute())
"""
    assert run_python(code, DASK_ARRAY__QUERY_PLANNING="True") == "2.0"


KINDS = ["f8", "f4", "f2", "c16", "?", "i1", "u8", "large", "masked", "special", "huge", "spread"]


def data(kind, shape, rng):
    """Numbers of a type, or of a kind that some path must give up on."""
    a = wide(shape, seed=rng.integers(1000))
    if kind == "large":
        return rng.integers(-(2**56), 2**56, shape)
    if kind == "masked":
        return np.ma.array(a, mask=rng.random(shape) < 0.4)
    if kind == "special":
        specials = rng.choice([np.nan, np.inf, -np.inf], shape)
        return np.where(rng.random(shape) < 0.04, specials, a)
    if kind == "huge":
        return rng.choice([1.7e308, -1.7e308, 5e-324, 1.0], shape)
    if kind == "spread":
        return a * 2.0 ** rng.integers(-900, 900, shape)
    if np.dtype(kind).kind in "biu":
        return rng.integers(0, 2 if kind == "?" else 100, shape).astype(kind)
    return wide(shape, kind, rng.integers(1000))


def cut(a, rng):
    """In uneven chunks, some of them empty. The first axis has the most."""
    cuts = [rng.integers(n + 1, size=rng.integers(2 if i else 9)) for i, n in enumerate(a.shape)]
    edges = [np.sort([0, *each, n]) for each, n in zip(cuts, a.shape, strict=True)]
    return da.from_array(a, tuple(tuple(np.diff(each).tolist()) for each in edges))


def check_any_chunks(call, rng, *arrays):
    with dask.config.set(scheduler="sync"):
        lazy = lazily(call, *(cut(a, rng) for a in arrays))
        try:
            expected = call(*arrays)
        except OverflowError:
            with pytest.raises(OverflowError):
                lazy.compute()
        else:
            check(lazy, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_layers_pieces_and_totals_give_one_result(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for rows in 3, 20, 600:
        a = data(kind, (rows, 3), rng)
        for call in rb.sum, rb.nansum, rb.mean, rb.nanmean, rb.nanstd, rb.norm:
            check_any_chunks(partial(call, axis=0), rng, a)
        if kind != "c16":
            check_any_chunks(partial(rb.norm, ord=1, axis=0), rng, a)


def test_layers_wider_than_a_tile():
    a = wide((9, 1100))
    a[::2, 700:] = np.nan
    for call in rb.sum, rb.nanmean:
        check(call(da.from_array(a, (1, -1)), 0), call(a, 0))


def test_chunks_of_one_step_take_little_memory():
    a = np.random.default_rng(1).standard_normal((24, 50_000))
    lazy = rb.mean(da.from_array(a, (1, -1)), 0)
    tracemalloc.start()
    found = lazy.compute(scheduler="sync")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(found, rb.mean(a, 0))
    assert peak < a.nbytes


@pytest.mark.parametrize("kind", KINDS)
def test_cumulative_sums(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    a = data(kind, (70, 3), rng)
    check_any_chunks(partial(rb.cumsum, axis=0), rng, a)
    check_any_chunks(partial(rb.cumsum, axis=1), rng, a)
    check_any_chunks(partial(rb.nancumsum, axis=0), rng, a)
    check_any_chunks(partial(rb.cumsum, dtype="c16"), rng, a[:, 0])
    check(rb.cumsum(da.from_array(a, 20)), rb.cumsum(a))


def test_an_integer_overflows_only_if_the_result_does():
    a = np.array([-(2**62)] * 2 + [0] * 8 + [2**62] * 3 + [1] * 7)
    for call in rb.sum, rb.cumsum, lambda x: rb.dot(x, np.ones(20, int)):
        check(call(da.from_array(a, 10)), call(a))
        with pytest.raises(OverflowError):
            call(da.from_array(abs(a), 10)).compute()


@pytest.mark.parametrize("kind", ["f4", "c16", "large", "masked", "special"])
@pytest.mark.parametrize("longest", [0, 100])
def test_products(kind, longest, monkeypatch):
    monkeypatch.setattr(products, "LONGEST_INNER", longest)
    monkeypatch.setattr(products, "PANEL", 20)
    rng = np.random.default_rng(KINDS.index(kind))
    for call, *shapes in [
        (rb.dot, (30,), (30,)),
        (rb.vdot, (6, 5), (6, 5)),
        (rb.dot, (), (4,)),
        (rb.dot, (2, 3, 7), (2, 7, 2)),
        (rb.matmul, (4, 9), (9,)),
        (rb.matmul, (9,), (2, 9, 3)),
        (rb.matmul, (4, 9), (9, 3)),
        (rb.matmul, (2, 1, 3, 5), (3, 5, 2)),
    ]:
        other = "i1" if kind == "large" else kind
        check_any_chunks(call, rng, data(kind, shapes[0], rng), data(other, shapes[1], rng))


@pytest.mark.parametrize("kind", ["f4", "c16", "u8", "large", "masked", "special", "huge"])
def test_groups(kind, monkeypatch):
    monkeypatch.setattr(groups, "SMALL_BLOCK", 8)
    rng = np.random.default_rng(KINDS.index(kind))
    a, steps = data(kind, (90, 3), rng), np.arange(90)
    for by in steps // 7, steps // 4 % 5, rng.integers(-1, 6, 90), np.ma.masked_less(steps % 4, 1):
        for call in rb.group_sum, partial(rb.group_mean, skipna=True), rb.group_var:
            check_any_chunks(partial(call, by=by), rng, a)
        check_any_chunks(partial(rb.group_mean, size=15), rng, a[:, 0], by)
        check_any_chunks(partial(rb.group_cumsum, by=by, skipna=by[9] == 1), rng, a)
    if a.dtype.kind in "fc":
        check_any_chunks(rb.group_cumsum, rng, a, by)


def test_a_group_reads_only_its_own_chunks():
    def load(chunk):
        loaded.append(chunk.size)
        return chunk

    loaded, a = [], wide((60, 2))
    lazy = da.from_array(a, (4, 2)).map_blocks(load, meta=a[:0])
    check(rb.group_sum(lazy, np.arange(60) // 6)[3], rb.sum(a[18:24], 0))
    assert loaded == [8, 8]


def test_bincount():
    rng = np.random.default_rng(1)
    x, weights = rng.integers(5, size=40), wide(40, "f4")
    check_any_chunks(partial(rb.bincount, minlength=7), rng, x)
    check_any_chunks(partial(rb.bincount, minlength=5), rng, x, weights)
    check_any_chunks(partial(rb.bincount, x), rng, weights)


def test_bad_shapes_and_keys():
    x, keys = da.ones(4, chunks=2), da.from_array(np.array([0, -1, 1, 5]), 3)
    for message, call in [
        ("not aligned", lambda: lazily(rb.dot, x, np.ones(3))),
        ("not aligned", lambda: lazily(rb.vdot, x, np.ones(1))),
        ("each row", lambda: lazily(rb.group_sum, x, [0, 1])),
        ("out of range", lambda: lazily(rb.group_sum, x, [0, 1, 2, 3], 3)),
        ("out of range", lambda: rb.group_sum(x, keys, 3).compute()),
        ("negative", lambda: rb.bincount(keys, minlength=9).compute()),
        ("unknown", lambda: lazily(rb.group_sum, x[x > 0], [0] * 4)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
