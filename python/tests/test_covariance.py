"""Covariances and correlations, against exact integers."""

from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reproblas as rb
import reproblas.xarray
import xarray as xr
from support import assert_same, integers, rounded, rounded_root, wide


def expected(m, ddof, kept=None, dtype="f8", only=None):
    """The matrix for the rows of `m`, or just some rows of it. A correlation has no `ddof`."""
    (re, im), scale = integers([m.real, m.imag])
    kept = np.ones(m.shape, bool) if kept is None else kept
    rows = range(len(m)) if only is None else only
    result = np.full((len(rows), len(m), 2), np.nan, dtype)
    for row, i in enumerate(rows):
        for j in range(len(m)):
            both = kept[i] & kept[j]
            n = int(both.sum())
            if n <= max(ddof or 0, 0) or not np.isfinite(m[[i, j]][:, both]).all():
                continue
            a, b, c, d = (n * x[both] - x[both].sum() for x in (re[i], im[i], re[j], im[j]))
            cross = [a @ c + b @ d, b @ c - a @ d]
            if ddof is not None:
                divisor = n * n * (n - ddof) * scale**2
                result[row, j] = [rounded(Fraction(x, divisor), dtype) for x in cross]
            elif divisor := (a @ a + b @ b) * (c @ c + d @ d):
                roots = [rounded_root(Fraction(x * x, divisor), dtype) for x in cross]
                result[row, j] = [-r if x < 0 else r for r, x in zip(roots, cross, strict=True)]
    return result.view(f"c{2 * result.itemsize}")[..., 0] if m.dtype.kind == "c" else result[..., 0]


def ours(m, ddof, **options):
    return rb.corrcoef(m, **options) if ddof is None else rb.cov(m, ddof=ddof, **options)


def awkward(n, seed=0):
    """A variable of each kind that a quick pass finds hard."""
    rng = np.random.default_rng(seed)
    x, y = rng.standard_normal((2, n))
    spike, late, signs = 300 + y, 1e9 + x, np.resize([1.0, -1.0], n)
    spike[n // 2], late[-1] = 1e17, 0.1
    stretch = np.where(np.arange(n) < n // 2, 0.1, y)
    return np.array(
        [
            *(x, 2 * x, -x, 3e9 + y, -1e15 + x, spike, late, np.full(n, 0.1), np.zeros(n), stretch),
            *(signs, np.resize([1.0, 1.0, -1.0, -1.0], n), rng.integers(0, 3, n), np.exp(3 * y)),
            *(1e-300 * x, 1e300 * y, 5e-324 * rng.integers(0, 9, n), wide(n, seed=seed)),
        ]
    )


def with_gaps(m, share=0.2):
    m = m.copy()
    m[np.random.default_rng(5).random(m.shape) < share] = np.nan
    return m


def test_the_cases_that_others_get_wrong():
    x = np.array([0.1, 0.2, 0.4])
    assert_same(rb.corrcoef(x, 2 * x), np.ones((2, 2)))
    assert_same(rb.cov(np.float32(4e5) + np.array([0, 0.25, 0.5], "f4")), 0.0625)
    assert rb.cov(3e9 + np.array([0, 1, 2, 4]), [4, 2, 1, 0])[0, 1] == -2.75


@pytest.mark.parametrize("ddof", [1, None])
@pytest.mark.parametrize("n", [0, 1, 2, 5, 40, 257])
def test_awkward_variables(n, ddof):
    m = awkward(max(n, 2))[:, :n]
    assert_same(ours(m, ddof), expected(m, ddof))
    m = with_gaps(m)
    m[2, n // 3 :], m[3, : n // 3], m[4, n // 2 : n // 2 + 1] = np.nan, np.nan, np.inf
    assert_same(ours(m, ddof, skipna=True), expected(m, ddof, ~np.isnan(m)))
    assert_same(ours(m, ddof), expected(m, ddof))


@pytest.mark.parametrize("ddof", [0, None])
@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((2, 2100), "f8"), ((7, 1025), "f4"), ((100, 30), "f8"), ((50, 20), "c16"), ((3, 300), "c8")],
)
def test_sizes_across_slabs_and_blocks(shape, dtype, share, ddof):
    m = with_gaps(wide(shape, dtype) * np.float32(2**-30) + np.float32(100), share)
    rows, narrow = sorted({0, shape[0] // 2, shape[0] - 1}), m.real.dtype
    found = ours(m, ddof, skipna=True)
    assert_same(found[rows], expected(m, ddof, ~np.isnan(m), only=rows))
    assert_same(ours(np.ascontiguousarray(m.T), ddof, rowvar=False, skipna=True), found)
    assert_same(ours(da.from_array(m, chunks=(40, 700)), ddof, skipna=True).compute(), found)
    if narrow != np.float64:
        found = ours(m, ddof, skipna=True, dtype=dtype)
        assert_same(found[rows], expected(m, ddof, ~np.isnan(m), narrow, rows))


def test_a_true_zero_is_positive_in_both_triangles():
    x = np.array([1 + 1j, 2 + 2j, 4 + 4j])
    m = np.array([x, 2 * x, 1j * x, 1e-200 * x.conj(), 1e-200j * x])
    for ddof in 1, None:
        assert_same(ours(m, ddof), expected(m, ddof))


def test_integers_count_as_themselves():
    m = 2**62 + np.array([[0, 1, 2, 4], [4, 2, 1, 0]])
    assert_same(rb.cov(m), rb.cov(m - 2**62))
    assert_same(
        rb.corrcoef(m[0], [4.0, np.nan, 1.0, 0.0], skipna=True), rb.corrcoef([0, 2, 4], [4, 1, 0])
    )


def test_a_mask_leaves_out_pairs_but_no_nans():
    m = awkward(30)[:6]
    kept = np.random.default_rng(1).random(m.shape) < 0.8
    m[0, 3], m[1, ~kept[1]], kept[0, 3] = np.nan, np.inf, True
    masked, right = np.ma.MaskedArray(m, ~kept), expected(m, 1, kept)
    assert_same(rb.cov(masked), right)
    assert_same(rb.cov(masked[:2].T, masked[2:].T, rowvar=False), right)
    assert_same(rb.cov(da.from_array(masked, chunks=(2, 7), asarray=False)).compute(), right)


def test_pairs_are_those_of_pandas():
    frame = pd.DataFrame(with_gaps(np.random.default_rng(2).standard_normal((60, 5))))
    np.testing.assert_allclose(rb.cov(frame, rowvar=False, skipna=True), frame.cov(), 1e-12)
    np.testing.assert_allclose(rb.corrcoef(frame, rowvar=False, skipna=True), frame.corr(), 1e-12)
    with pytest.raises(ValueError, match="labels"):
        rb.cov(frame[0], frame[1][::-1])


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
@pytest.mark.parametrize("rowvar", [True, False])
@pytest.mark.parametrize(
    "shapes", [[(5,)], [(3, 5)], [(5,), (5,)], [(4, 4), (4,)], [(2, 3), (2, 3)]]
)
def test_shapes_and_types_are_numpy_s(name, rowvar, shapes):
    operands = [wide(shape, "f4", seed) for seed, shape in enumerate(shapes)]
    found, theirs = (getattr(module, name)(*operands, rowvar=rowvar) for module in (rb, np))
    assert (type(found), found.shape, found.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    np.testing.assert_allclose(found, theirs, 1e-9)
    lazy = getattr(rb, name)(da.from_array(operands[0], chunks=2), *operands[1:], rowvar=rowvar)
    assert (lazy.shape, lazy.dtype) == (found.shape, found.dtype)
    assert_same(lazy.compute(), found)


@pytest.mark.parametrize("n", [0, 1, 2, 5, 300, 2100])
def test_each_cell_of_xarray_s_is_the_matrix_s(n):
    m = with_gaps(awkward(max(n, 2))[:, :n], 0.05)
    m[3, n // 2 : n // 2 + 1] = np.inf
    large = 2**62 + np.random.default_rng(n).integers(9, size=(3, n))
    others = m[[0, 3, 10]]
    spun = others + 1j * m[[1, 5, 12]]
    for x, y in (m, m), (m, spun), (spun, others), (spun, spun), (large, others), (large, -large):
        a, b = xr.DataArray(x.T.copy(), dims=["t", "x"]), xr.DataArray(y, dims=["y", "t"])
        for ddof, found in (1, a.rb.cov(b, "t")), (None, a.rb.corr(b, "t")):
            assert_same(found, ours(y, ddof, y=x, skipna=True)[: len(y), len(y) :].T)


def test_threads_change_nothing():
    m = with_gaps(300 + np.random.default_rng(3).standard_normal((8, 40_000)), 0.01)
    wide_one = np.random.default_rng(4).standard_normal((400, 20))
    series = [xr.DataArray(each, dims=["x", "t"]) for each in (m, m.T)]
    before, results = rb.get_num_threads(), []
    try:
        for threads in 1, 3:
            rb.set_num_threads(threads)
            cells = [each.rb.corr(each[::-1], "t") for each in series]
            results.append((rb.corrcoef(m, skipna=True), rb.cov(wide_one), *cells))
    finally:
        rb.set_num_threads(before)
    for one, several in zip(*results, strict=True):
        assert_same(several, one)


def test_bad_input():
    x = np.ones((2, 3))
    for call, kind, words in [
        (lambda: rb.cov(np.ones((2, 2, 2))), ValueError, "vector or a matrix"),
        (lambda: rb.cov(x, np.ones(4)), ValueError, "3 and 4 observations"),
        (lambda: rb.cov(da.ones((2, 3)), np.ones(4)), ValueError, "3 and 4 observations"),
        (lambda: rb.cov(x, ddof=0.5), ValueError, "ddof"),
        (lambda: rb.cov(x, ddof=np.nan), ValueError, "ddof"),
        (lambda: rb.cov(1j * x, dtype=float), TypeError, "complex"),
        (lambda: rb.corrcoef(x, dtype=int), TypeError, "int"),
    ]:
        with pytest.raises(kind, match=words):
            call()
