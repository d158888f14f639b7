"""What masks, matrices, labels, weights and `out` mean."""

import ctypes
from collections import deque

import dask.array as da
import ml_dtypes
import netCDF4
import numpy as np
import pandas as pd
import pytest
import reproblas as rb
import scipy.sparse as sp
import xarray as xr
from astropy import units
from astropy.utils.masked import Masked
from support import assert_same

V = np.ma.masked_values([1, 1e20], 1e20)
M = np.ma.array([[1.0, 9.0], [3.0, 9.0]], mask=[[False, True]] * 2)


def assert_masked(found, expected):
    """A masked array with these elements, where None stands for a masked one."""
    assert np.ma.isMaskedArray(found) and found.tolist() == expected


@pytest.fixture
def variable(tmp_path):
    with netCDF4.Dataset(tmp_path / "gaps.nc", "w") as file:
        file.createDimension("x", 2)
        variable = file.createVariable("v", "f8", "x", fill_value=1e20)
        variable[:] = V
        yield variable


class Items:
    """NumPy reads this as a list."""

    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


def test_items_are_read_as_in_a_list(tmp_path):
    assert rb.sum(Items([V, V])) == 2 and rb.sum(Items([2**53 + 1, -(2.0**53)])) == 1
    paths = [tmp_path / "1.nc", tmp_path / "2.nc"]
    for path in paths:
        with netCDF4.Dataset(path, "w", format="NETCDF4_CLASSIC") as file:
            file.createDimension("time", None)
            file.createDimension("x", 2)
            file.createVariable("v", "f8", ("time", "x"), fill_value=1e20)[0] = V
    with netCDF4.MFDataset(paths) as files:
        assert rb.sum(files["v"]) == 2
    assert rb.sum((ctypes.c_float * 2)(1, 2)).dtype == "f4"
    with pytest.raises(TypeError):
        rb.sum({0: 1.0})


def test_a_list_has_one_unit():
    assert rb.sum([1 * units.m, 2 * units.m]) == 3
    for one in 1, np.ones(2):
        with pytest.raises(ValueError, match="different units"):
            rb.sum([[one * units.m], [one * units.km]])


def test_a_null_is_never_true():
    x, flags = [[1.0], [2.0]], pd.DataFrame([True, None], dtype="boolean")
    assert rb.sum(x, where=flags) == rb.sum(x, where=[[7], [0]]) == 1
    with pytest.raises(TypeError, match="must be boolean"):
        rb.sum(x, where=flags.astype("Float64"))


def test_no_container_drops_a_mask(variable):
    for v in V, variable, Masked(V.data, V.mask), [1.0, np.ma.masked]:
        assert rb.sum(v) == rb.norm(v) == rb.binned.sum(v) == rb.dot(v, v) == 1
        assert rb.sum([[v, v], (v, v)]) == rb.sum(deque([[v, [1, 2]]])) == 4
        assert rb.Sums().add([[v]]).value() == 1
        assert rb.average([v, v], weights=da.ones((2, 2))).compute() == 1
        assert rb.average(da.ones((2, 2)), weights=[v, v], returned=True)[1].compute() == 2
        for b in np.ones((2, 1)), sp.csr_array(np.ones((2, 1))):
            assert_masked(rb.matmul([v, v], b), [[1.0], [1.0]])
    where = [np.ma.array([True, True], mask=V.mask)]
    assert rb.sum([[1, 2]], where=where) == rb.sum(da.ones((1, 2)), where=where).compute() == 1


@pytest.mark.parametrize("dtype", ["f8", "c8", "i8"])
def test_an_output_with_no_terms_is_masked(dtype):
    m, ones = M.astype(dtype), np.ones(2, dtype)
    assert rb.mean(rb.sum(m, axis=0)) == 4
    for call, first in [
        (rb.sum, 4),
        (rb.nansum, 4),
        (rb.mean, 2),
        (rb.var, 1),
        (rb.nanstd, 1),
        (lambda a, axis: rb.average(a, axis, [1, 3]), 2.5),
        (lambda a, axis: rb.average(a, axis, [1, 3], True)[1], 4),
    ]:
        assert_masked(call(m, 0), [first, None])
        assert_masked(call(da.from_array(m, 1), 0).compute(), [first, None])
    assert_masked(rb.average(m.data, 0, M), [2.5, None])
    assert_masked(rb.sum(da.from_array(m, 1), 0, keepdims=True).compute(), [[4, None]])
    assert_masked(rb.norm(m[:1], axis=0), [1, None])
    assert_masked(rb.cumsum(m), [1, None, 4, None])
    assert_masked(rb.matmul(ones, m), [4, None])
    assert_masked(rb.dot(sp.csr_array([ones]), m), [[4, None]])
    assert_masked(rb.dot(m.T, sp.csr_array([ones]).T), [[4], [None]])
    assert_masked(rb.group_sum(m, [0, 0]), [[4, None]])
    assert_masked(rb.group_mean(m[0], [0, 1]), [1, None])
    assert_masked(rb.bincount([0, 1], M[0]), [1, None])
    assert_masked(rb.sum(m, 0, out=np.ma.zeros(2, dtype)), [4, None])
    none = m[:, 1]
    for call in rb.sum, rb.mean, rb.norm, rb.binned.sum, lambda a: rb.vdot(a, ones):
        assert call(none) is np.ma.masked
    assert rb.sum(da.from_array(none, 1)).compute() is np.ma.masked


def test_a_true_zero_or_nan_is_not_masked():
    m = np.ma.array([[1, np.nan, 5], [-1, 1, 5]], mask=[[0, 0, 1]] * 2)
    for call in rb.sum, rb.nansum, rb.mean:
        assert call(m, 0).mask.tolist() == [False, False, True]
    assert type(rb.sum(m.data, 0, where=~m.mask)) is np.ndarray


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_a_matrix_keeps_its_axes(dtype):
    m, v = np.matrix([[1, 3], [5, 11]], dtype), np.ones(2, dtype)
    names = ["sum", "mean", "var", "std", "nansum", "nanmean", "average", "cumsum"]
    calls = [(name, m, axis) for name in names for axis in (0, 1)]
    calls += [("sum", m, None), ("cumsum", m, None), ("average", m, 1, v)]
    calls += [("average", m.A, 1, m)]
    calls += [(name, *pair) for name in ("dot", "matmul") for pair in [(m, v), (v, m), (m, m.A)]]
    for name, *arguments in calls:
        found, expected = (getattr(module, name)(*arguments) for module in (rb, np))
        assert type(found) is type(expected), name
        assert_same(found, expected)
    assert_same(m - rb.mean(m, axis=1), [[-1.0, 1.0], [-3.0, 3.0]])
    for lazy in rb.mean(m, 1, where=da.ones(2, dtype=bool)), rb.average(m, 1, da.ones(2)):
        assert_same(lazy.compute(), [[2.0], [8.0]])
    assert rb.mean(np.ma.array(m, mask=M.mask), axis=1).filled().tolist() == [[1], [5]]
    assert_same(rb.sum(m, 1, out=np.zeros((2, 1))), [[4.0], [16.0]])


PAIRINGS = [
    rb.dot,
    rb.vdot,
    rb.matmul,
    rb.binned.dot,
    lambda a, b: rb.binned.Binned().add_dot(a, b).value(),
    rb.group_sum,
    lambda a, b: rb.bincount(b, a),
    lambda a, b: rb.Sums(3).add_at(b, a).value(),
    lambda a, b: rb.sum(a, where=b > 0),
    lambda a, b: rb.average(a, weights=b),
    lambda a, b: rb.sum([a, b], 0),
    lambda a, b: rb.Sums(3).add(a).add([b]).value(),
    lambda a, b: (rb.Moments(3) + rb.Moments(3).add(a) + rb.Moments(3).add(b)).mean(),
    lambda a, b: rb.Sums((1, 3)).add_at([0], a).add_at([0], [b]).value(),
]


@pytest.mark.parametrize("call", PAIRINGS)
def test_labels_must_match(call):
    a, b = pd.Series([1.0, 10.0, 100.0], list("abc")), pd.Series([0, 1, 2], list("abc"))
    x, y = (xr.DataArray(each.rename_axis("key")) for each in (a, b))
    for pair in (a, b), (a, b.to_numpy()), (x, y), (x, b), (x, y.drop_vars("key")):
        assert_same(call(*pair), call(a.to_numpy(), b.to_numpy()))
    for pair in (a, b[::-1]), (x, y[::-1]), (x, b[::-1]), (x, y.rename(key="other")):
        with pytest.raises(ValueError, match="align them"):
            call(*pair)


def test_labels_of_two_axes():
    field = xr.DataArray([[1.0, 2.0], [4.0, 8.0]], dims=["lat", "lon"])
    lat = xr.DataArray([1.0, 3.0], dims="lat")
    frame = pd.DataFrame(field.values, columns=["a", "b"])
    for data in field, field.chunk(1):
        assert_same(rb.average(data, 0, lat), [3.25, 6.5])
    assert_same(rb.matmul(frame, frame.loc[0]), [5.0, 20.0])
    for call in [
        *(lambda a=a: rb.average(a, 1, lat) for a in (field, field.chunk(1))),
        *(lambda a=a: rb.sum(a, where=lat > 1) for a in (field, field.chunk(1))),
        lambda: rb.average(field, weights=field.T),
        lambda: rb.vdot(field, field.T),
        lambda: rb.dot(field, lat),
        lambda: rb.binned.gemv(field, lat),
        lambda: rb.matmul(frame, frame.loc[0][::-1]),
        lambda: rb.sum(frame, where=frame[["b", "a"]] > 1),
    ]:
        with pytest.raises(ValueError, match="align them"):
            call()


@pytest.mark.parametrize("wrap", [np.asarray, lambda a: da.from_array(a, 1)])
def test_weights(wrap):
    x, w = np.arange(9.0).reshape(3, 3), np.array([1.0, 2.0, 5.0])
    for axis, weights in [(1, w[:, None]), (0, w[None])]:
        with pytest.raises(ValueError, match=f"no effect on a mean over axis {axis}"):
            rb.average(wrap(x), axis, weights)
    assert_same(rb.average(wrap(x), 0, w[:, None]), [4.5, 5.5, 6.5])
    assert_same(rb.average(wrap(x), (0, 1), w[:, None]), 5.5)
    # With one column, weights for each element look as if they were repeated.
    assert_same(rb.average(wrap(x[:, :1]), 1, w[:, None]), x[:, 0])
    # Two axes of weights lie along two axes that are named, whatever else they would fit.
    field, area = np.arange(36.0).reshape(6, 3, 2) ** 2, np.c_[w, w]
    with pytest.raises(ValueError, match="lengths along"):
        rb.average(wrap(field), (0, 2), area)
    assert_same(rb.average(wrap(field[:3]), (0, 2), area), np.average(field[:3], (0, 2), area))


def test_out_and_dtype_round_once():
    a = np.array([1, 2.0**-24, 2.0**-60], "f4")
    for dtype, to in [("f8", "f4"), ("c16", "f4"), ("f8", "c8"), ("f4", "f8")]:
        assert rb.sum(a, dtype=dtype, out=np.zeros((), to)) == np.float32(1 + 2.0**-23)
        assert rb.cumsum(a, dtype=dtype, out=np.zeros(3, to))[2] == np.float32(1 + 2.0**-23)
    assert rb.mean(np.r_[a, 0] * 4, dtype="f8", out=np.zeros((), "f4")) == np.float32(1 + 2.0**-23)
    out = np.zeros((), ml_dtypes.bfloat16)
    assert rb.sum([1, 2.0**-8, 2.0**-30], dtype="f2", out=out) == 1 + 2.0**-7
    assert rb.sum([2**60, 2**52, 1], dtype=int, out=out) == 2.0**60 + 2.0**53
