"""Weighted variances, weighted groups and cumulative sums by group, against fractions."""

from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
import reproblas as rb
from support import assert_same, fractions, integers, round_all, rounded, rounded_root, wide


def spread(x, w, ddof=0, dtype="f8", root=False):
    """The weighted variance of a vector, or its root."""
    if not (np.isfinite(x).all() and np.isfinite(w).all()):
        return np.dtype(dtype).type("nan")
    (w, w_scale), (parts, scale) = integers(w), integers([x.real, x.imag])
    total = w.sum()
    if Fraction(total, w_scale) <= max(ddof, 0):
        return np.dtype(dtype).type("nan")
    squares = sum(w @ (total * part - w @ part) ** 2 for part in parts)
    variance = Fraction(squares, (total * scale) ** 2) / (total - Fraction(ddof) * w_scale)
    return (rounded_root if root else rounded)(variance, dtype)


def cases(n):
    """Rows of data, and of weights."""
    rng = np.random.default_rng(n)
    x, w = rng.standard_normal(n), rng.random(n)
    far = x * 2.0 ** rng.integers(-1070, 1020, n), w * 2.0 ** rng.integers(-1070, 1020, n)
    spike, last = x.copy(), x.copy()
    spike[n // 2], last[-1] = 1e200, 1e-200
    pairs = [(x, w), (3e9 + x, w), (np.full(n, 0.1), w), (spike, w), (last, w), far]
    pairs += [(spike, np.where(spike == 1e200, tiny, w)) for tiny in (0, 1e-300)]
    pairs += [(np.append(x[1:], bad), w) for bad in (np.inf, np.nan)] + [(x, 0 * w)]
    pairs += [(x, np.append(w[1:], np.inf)), (np.append(x[1:], np.inf), np.append(w[1:], 0))]
    # Here w·x² is far outside the range of a float, and of a product of two.
    scales = [1e-320, 1e-300, 1e-145, 1e-100, 1.0, 1e145, 1e300]
    pairs += [(x * a, w * b) for a in scales for b in (1e-320, 1e-250, 1.0, 1e250, 1e307)]
    return np.array(pairs).transpose(1, 0, 2)


def test_a_large_offset():
    assert_same(rb.var(3e9 + np.array([0, 1, 3]), weights=[1, 2, 1]), 1.1875)


@pytest.mark.parametrize("n", [2, 9, 70])
@pytest.mark.parametrize(("name", "ddof"), [("var", 0), ("std", 0), ("std", 0.5)])
def test_rows_columns_and_groups(name, ddof, n):
    x, w = cases(n)
    right = np.array([spread(*pair, ddof, root=name == "std") for pair in zip(x, w, strict=True)])
    call, by_groups = getattr(rb, name), getattr(rb, f"group_{name}")
    assert_same(call(x, 1, weights=w, ddof=ddof), right)
    assert_same(call(x.T.copy(), 0, weights=w.T.copy(), ddof=ddof), right)
    assert_same([call(a, weights=b, ddof=ddof) for a, b in zip(x, w, strict=True)], right)
    keys = np.repeat(np.arange(len(x)), n)
    assert_same(by_groups(x.ravel(), keys, weights=w.ravel(), ddof=ddof), right)
    assert_same(by_groups(x.T, np.zeros(n, int), weights=w.T, ddof=ddof)[0], right)
    lazy = da.from_array(x, chunks=(30, n // 2))
    assert_same(call(lazy, 1, weights=w, ddof=ddof).compute(), right)
    lazy = da.from_array(x.ravel(), chunks=x.size // 7)
    assert_same(by_groups(lazy, keys, weights=w.ravel(), ddof=ddof).compute(), right)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("weights", ["f4", "f8"])
def test_types_over_several_blocks(dtype, weights):
    x, w = wide((4200, 9), dtype), abs(wide(4200, weights))
    result = np.result_type(x.real, w)
    right = np.array([spread(x[:, j], w, 1, result) for j in (0, 8)])
    assert_same(rb.var(x, 0, weights=w, ddof=1)[::8], right)
    assert_same(rb.var(x.T.copy(), 1, weights=w, ddof=1)[::8], right)
    assert_same(rb.group_var(x, np.zeros(4200, int), weights=w, ddof=1)[0, ::8], right)


def test_large_integers():
    x, w = 2**62 + np.array([0, 1, 3]), 2**60 + np.array([1, 2**60 + 1, 1])
    assert_same(rb.var(x, weights=w), spread(x, w))
    assert_same(rb.var(np.tile(x, (9, 1)), 1, weights=w), [spread(x, w)] * 9)
    assert_same(rb.group_std(x, [0, 0, 0], weights=w), [spread(x, w, root=True)])


def test_only_the_weights_of_terms_count():
    x, w = np.array([1.0, np.nan, 4.0, 8.0]), np.array([1.0, -1.0, 3.0, -0.0])
    right = spread(x[::2], w[::2])
    assert_same(rb.nanvar(x, weights=w), right)
    assert_same(rb.var(x, weights=w, where=~np.isnan(x)), right)
    assert_same(rb.var(x, weights=np.ma.masked_less(w, 0)), right)
    assert_same(rb.group_var(x, [0] * 4, weights=w, skipna=True), [right])
    assert_same(rb.group_var(x, np.ma.masked_equal([0, 1, 0, 0], 1), weights=w), [right])
    for call in rb.var, rb.std, lambda x, weights: rb.group_var(x, [0] * 4, weights=weights):
        with pytest.raises(ValueError, match=r"negative, but one is -1\.0"):
            call(x, weights=w)
        with pytest.raises(TypeError, match="real"):
            call(x, weights=1j * w)
        with pytest.raises((TypeError, ValueError), match="shape"):
            call(x, weights=w[1:])


@pytest.mark.parametrize("shape", [(60,), (60, 3)])
def test_weighted_sums_and_means_of_groups(shape):
    x, w, keys = wide((60, 3)), wide(shape, seed=2), np.arange(60) % 5 - 1
    exact = np.broadcast_to(fractions(w).reshape(60, -1), x.shape)
    sums = np.array([(fractions(x) * exact)[keys == k].sum(0) for k in range(4)])
    totals = np.array([exact[keys == k].sum(0) for k in range(4)])
    assert_same(rb.group_sum(x, keys, weights=w), round_all(sums))
    assert_same(rb.group_mean(x, keys, weights=w), round_all(sums / totals))
    found = rb.group_sum([2**40 + 1, 5], [0, 0], weights=[2**20 + 1, 1])
    assert_same(found, [(2**40 + 1) * (2**20 + 1) + 5])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16"])
@pytest.mark.parametrize("shape", [(600,), (300, 20)])
def test_group_cumsum_is_each_group_s_cumsum(shape, dtype):
    x, keys = wide(shape, dtype), np.random.default_rng(1).integers(-1, 5, shape[0])
    largest = np.finfo(dtype).max
    x[100:103], keys[100:103] = largest, 0
    x[102] = -largest
    x[50], x[150], x[200], keys[[50, 150, 200]] = np.inf, -np.inf, np.nan, [1, 1, 2]
    for skipna, cumsum in (False, rb.cumsum), (True, rb.nancumsum):
        found = rb.group_cumsum(x, keys, skipna=skipna)
        assert np.isnan(found[keys < 0]).all()
        for key in range(5):
            assert_same(found[keys == key], cumsum(x[keys == key], 0))


def test_group_cumsum_of_integers_masks_and_large_keys():
    assert_same(rb.group_cumsum([2**62 + 1, 7, 2], [10**15, 3, 10**15]), [2**62 + 1, 7, 2**62 + 3])
    assert_same(rb.group_cumsum([1, 7, 2], np.ma.masked_equal([0, 9, 0], 9)), [1, np.nan, 3])
    found = rb.group_cumsum(np.ma.masked_invalid([1.0, np.inf, 2.0]), [0, 0, 0])
    assert found.tolist() == [1.0, None, 3.0]
    assert_same(rb.group_cumsum(np.zeros((0, 2)), []), np.zeros((0, 2)))
    with pytest.raises(OverflowError):
        rb.group_cumsum([2**62, 2**62], [0, 0])
    with pytest.raises(ValueError, match="one integer for each row"):
        rb.group_cumsum([1.0, 2.0], [0])


@pytest.mark.parametrize("dtype", ["f4", "c16", "i8"])
def test_lazy_calls_give_the_same(dtype):
    x, w, keys = (
        (wide((40, 3)) % 100 * (1 + 2j if dtype == "c16" else 1)).astype(dtype),
        np.arange(40),
        np.arange(40) % 5 - 1,
    )
    for call in [
        lambda a: rb.group_sum(a, keys, weights=w),
        lambda a: rb.group_mean(a, keys, weights=np.ma.masked_less(w, 9)),
        lambda a: rb.group_std(a, keys, weights=np.outer(w, [0.1, 1, 2])),
        lambda a: rb.group_cumsum(a, keys),
        lambda a: rb.group_cumsum(a, keys + 1),
        lambda a: rb.nancumsum(a, 0),
        lambda a: rb.nanstd(a, 0, weights=w),
        lambda a: rb.sum(a, 0, initial=3),
        lambda a: rb.sum(a, 1, initial=3),
    ]:
        for chunks in (7, 2), -1:
            lazy = call(da.from_array(x, chunks))
            assert lazy.dtype == call(x).dtype
            assert_same(lazy.compute(), call(x))


def test_nancumsum():
    x = wide((40, 3))
    x[::7] = np.nan
    assert_same(rb.nancumsum(x, 0), round_all(fractions(np.nan_to_num(x)).cumsum(0)))
