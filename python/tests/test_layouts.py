"""Every way to hold an array gives the clean array's result."""

import tracemalloc

import numpy as np
import pytest
import reproblas as rb
from support import FLOATS, assert_same, wide

KEYS = np.arange(20) % 3

CALLS = {
    "sum": rb.sum,
    "columns": lambda a: rb.mean(a, 0),
    "rows": lambda a: rb.var(a, 1),
    "cumsum": lambda a: rb.cumsum(a, 0),
    "move_mean": lambda a: rb.move_mean(a, 3, axis=0),
    "move_std": lambda a: rb.move_std(a, 4, 2, center=True),
    "norm": rb.norm,
    "digest": rb.digest,
    "vdot": lambda a: rb.vdot(a, a),
    "matmul": lambda a: rb.matmul(a, a.T),
    "gemv": lambda a: rb.dot(a, a[0]),
    "groups": lambda a: rb.group_mean(a, KEYS),
    "cov": rb.cov,
    "corrcoef": lambda a: rb.corrcoef(a, rowvar=False, skipna=True),
    "weighted var": lambda a: rb.var(a, 0, weights=abs(a.real)),
    "weighted groups": lambda a: rb.group_std(a, KEYS, weights=abs(a.real[:, 0])),
    "group_cumsum": lambda a: rb.group_cumsum(a, KEYS),
    "nancumsum": lambda a: rb.nancumsum(a, 1),
    "Sums": lambda a: rb.Sums(a.shape[1]).add(a).value(),
    "add_at": lambda a: rb.Moments((3, a.shape[1])).add_at(KEYS, a).var(),
    "binned sum": rb.binned.sum,
    "binned dot": lambda a: rb.binned.dot(a, a),
    "binned gemm": lambda a: rb.binned.gemm(a, a.T),
}


def layouts(a, folder):
    yield np.asfortranarray(a)
    yield a[::-1, ::-1].copy()[::-1, ::-1]
    yield np.repeat(a, 3, 1)[:, ::3]
    yield a.astype(a.dtype.newbyteorder())
    yield np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape)
    for other in ["i1", "i4", "f8"]:
        records = np.zeros(a.shape, [("other", other), ("x", a.dtype)])
        records["x"] = a
        yield records["x"]
    np.save(folder / "a.npy", a)
    yield np.load(folder / "a.npy", mmap_mode="r")


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_layouts(name, dtype, tmp_path):
    a = wide((20, 17), dtype)
    expected = CALLS[name](a)
    for layout in layouts(a, tmp_path):
        assert_same(CALLS[name](layout), expected)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", ["f8", ">f4", "i2"])
def test_broadcast_arrays(name, dtype):
    a = np.broadcast_to(np.arange(17).astype(dtype), (20, 17))
    assert_same(CALLS[name](a), CALLS[name](a.copy()))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "nansum", "nanmean", "nanstd"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_short_cut_for_all_axes(name, dtype):
    call, options = getattr(rb, name), {"ddof": 1} if "std" in name else {}
    tiny, huge = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
    few = [[1, np.nan, 4], [np.nan], [np.inf, 1], [-0.0], [tiny, 3 * tiny], [huge, huge], []]
    for a in [wide((70, 90), dtype), *(np.array([terms], dtype) for terms in few)]:
        found = call(a, **options)
        assert type(found) is a.dtype.type
        assert_same(found, call(a, (0, 1), **options))


def test_large_arrays_are_read_in_place():
    a = np.zeros((1000, 1000), [("x", "f8"), ("other", "i4")])["x"][::-1].T
    keep = np.ones(1000, bool)
    tracemalloc.start()
    rb.sum(a, 0), rb.nanvar(a, where=keep), rb.average(a, 1, a[0] + 1), rb.dot(a, a[0])
    rb.vdot(a, a), rb.binned.sum(a), rb.Sums().add(a), rb.mean(np.broadcast_to(1, a.shape))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.size // 4


def test_a_mask_is_honoured():
    a = np.ma.array([1.0, np.nan, 2.0], mask=[0, 1, 0])
    clean, y = np.array([1.0, 2.0]), np.array([3.0, np.inf, 5.0])
    for call in [rb.sum, rb.mean, rb.std, rb.norm, rb.digest, rb.binned.sum, rb.binned.nrm2]:
        assert_same(call(a), call(clean))
    for product in [rb.dot, rb.vdot, rb.matmul, rb.binned.dot]:
        assert_same([product(a, y), product(y, a)], [13.0, 13.0])
    assert_same(rb.matmul([y, [1, 1, 1]], a), [13.0, 3.0])
    assert_same(rb.matmul(a[None], np.ones((3, 2))), [[3.0, 3.0]])
    assert_same(rb.cumsum(a), [1.0, 1.0, 3.0])
    assert_same(rb.sum(a, where=[False, True, True]), 2.0)
    assert_same(rb.average(a, weights=y), 13 / 8)
    assert_same(rb.average(y, weights=a), 13 / 3)
    assert_same(rb.group_sum(a, [0, 0, 1]), clean)
    assert_same(rb.bincount([0, 0, 1], a), clean)
    assert_same(rb.Moments().add(a).count(), 2)
    assert_same(rb.Sums(2).add_at([0, 0, 1], a).value(), clean)
    keys = np.ma.array([0, -9, 1], mask=a.mask)
    assert_same(rb.sum(keys), 1)
    assert_same(rb.bincount(keys), [1, 1])
    assert_same(rb.group_sum(y, keys), [3.0, 5.0])
    assert_same(rb.Sums(2).add_at(keys, y).value(), [3.0, 5.0])
    with pytest.raises(TypeError, match="masked"):
        rb.binned.gemv(np.ones((2, 3)), a)


def test_out_may_overlap_an_input():
    a = wide((300, 300))
    sums, prefixes = rb.sum(a, 1), rb.cumsum(a, 0)
    b = a.copy()
    assert_same(rb.sum(b, 1, out=b[-1]), sums)
    assert_same(rb.cumsum(a, 0, out=a[::-1]), prefixes)


def test_a_list_keeps_the_masks_of_its_items():
    days = [np.array([1.0, 2.0]), np.ma.masked_values([3.0, 1e20], 1e20)]
    assert_same(rb.mean(days, axis=0), [2.0, 2.0])
    assert_same(rb.mean((1.0, np.ma.masked, 2.0)), 1.5)
