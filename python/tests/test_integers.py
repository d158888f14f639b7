"""Integers are exact terms: every call against Python's own integers and fractions."""

import math
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reproblas as rb
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from pyarrow.compute import run_end_encode
from support import assert_same, fractions, round_all, rounded, wide

BIG = 2**53 + 1
STAMPS = 17 * 10**17 + np.array([0, 1, 2, 4])


def integers(shape, dtype, bits, seed=1):
    """Random integers of up to so many bits, with their sign."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    whole = rng.integers(0, 2**64, shape, "u8").view(f"{dtype.kind}8")
    return (whole >> (64 - min(bits, 8 * dtype.itemsize))).astype(dtype)


def exact(a):
    return a.astype(object) if a.dtype.kind in "iu" else fractions(a)


def assert_integers(call, expected, dtype):
    """The exact integers if all fit, and otherwise an OverflowError."""
    expected, limits = np.asarray(expected, object), np.iinfo(dtype)
    if all(limits.min <= each <= limits.max for each in expected.flat):
        assert_same(call(), expected.astype(dtype))
    else:
        with pytest.raises(OverflowError, match="too large"):
            call()


def test_known_answers():
    assert_same(rb.dot([BIG, 1 - BIG], [1, 1]), 1)
    assert_same(rb.group_sum([BIG, 1 - BIG], [0, 0]), [1])
    assert_same(rb.var(STAMPS), 2.1875)
    assert_same(rb.sum([2**62, 2**62, -(2**62), 1]), 2**62 + 1)
    assert_same(rb.sum([2**62] * 4, dtype=float), 2.0**64)
    with pytest.raises(OverflowError):
        rb.sum([2**62] * 4)


@given(
    dtype=st.sampled_from(["i8", "u8", ">i8", "i4", "u1"]),
    bits=st.sampled_from([8, 52, 53, 54, 58, 60, 61, 62, 63, 64]),
    shape=st.sampled_from([(1, 1, 1), (2, 3, 4), (70, 1, 9), (0, 2, 2)]),
    axis=st.sampled_from([None, 0, 1, 2, (0, 2), ()]),
    layout=st.sampled_from([np.asarray, np.transpose, np.flip, lambda a: a[:, ::2, ::-2]]),
    is_masked=st.booleans(),
)
def test_sums(dtype, bits, shape, axis, layout, is_masked):
    a = layout(integers(shape, dtype, bits))
    where = integers(a.shape, "u1", 1, 2) > 0 if is_masked else True
    terms, natural = exact(a) * where, f"{a.dtype.kind}8"
    total = terms.sum(axis)
    assert_integers(lambda: rb.sum(a, axis, where=where), total, natural)
    assert_integers(lambda: rb.sum(a, axis, "i2", where=where), total, "i2")
    assert_integers(lambda: rb.sum(a, axis, "u8", where=where), total, "u8")
    lazy = rb.sum(da.from_array(a, (35, 2, 3)), axis, where=where)
    assert_integers(lambda: lazy.compute(scheduler="sync"), total, natural)
    for to in ("f4", "f8"):
        assert_same(rb.sum(a, axis, to, where=where), round_all(total, to))
    if not isinstance(axis, tuple):
        assert_integers(lambda: rb.cumsum(a, axis), exact(a).cumsum(axis), natural)
        assert_same(rb.cumsum(a, axis, float), round_all(exact(a).cumsum(axis)))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize("terms", [1, 2, 3, 4, 5])
def test_results_at_the_ends_of_the_range(dtype, terms):
    limits = np.iinfo(dtype)
    for total in [end + step for end in (limits.min, limits.max) for step in (-1, 0, 1)]:
        parts = [(total + i) // terms for i in range(terms)]
        if all(limits.min <= part <= limits.max for part in parts):
            a, ones = np.array(parts, dtype), np.ones(terms, dtype)
            for call in (
                rb.sum,
                lambda a: rb.cumsum(a)[-1],
                lambda a, ones=ones: rb.dot(a, ones),
                lambda a, ones=ones: rb.group_sum(a, 0 * ones)[0],
                lambda a: rb.sum(da.from_array(a, 2)).compute(),
            ):
                assert_integers(lambda call=call, a=a: call(a), total, dtype)


@pytest.mark.parametrize(("shape", "axis"), [((5000,), 0), ((70, 20), 0), ((20, 3), 1)])
@pytest.mark.parametrize(("dtype", "bits", "offset"), [("i8", 64, 0), ("u8", 6, 2**64 - 99)])
def test_statistics(shape, axis, dtype, bits, offset):
    a = integers(shape, dtype, bits) + offset
    x, n = exact(a), shape[axis]
    mean = round_all(x.sum(axis) * Fraction(1, n))
    var = round_all((n * (x * x).sum(axis) - x.sum(axis) ** 2) * Fraction(1, n * n))
    moments, lazy = rb.Moments(mean.shape).add(a, axis), da.from_array(a, 1 + len(a) // 3)
    for found in rb.mean(a, axis), rb.nanmean(a, axis), moments.mean(), rb.mean(lazy, axis):
        assert_same(found, mean)
    for found in rb.var(a, axis), rb.nanvar(a, axis), moments.var(), rb.var(lazy, axis):
        assert_same(found, var)
    assert_same(rb.norm(a, 1, axis), round_all(abs(x).sum(axis)))
    roots = np.vectorize(lambda square: Fraction(math.isqrt(square << 400), 1 << 200), "O")
    assert_same(rb.norm(a, 2, axis), round_all(roots((x * x).sum(axis))))
    rows, keys = np.moveaxis(a, axis, 0), np.ones(n, int)
    assert_same(rb.group_mean(rows, keys)[1], mean)
    assert_same(rb.group_var(rows, keys)[1], var)
    assert_same(rb.Moments((2, *mean.shape)).add_at(keys, rows).var()[1], var)
    for data, weights in [(a, a[::-1]), (a, wide(shape)), (wide(shape), a)]:
        total = exact(weights).sum(axis)
        expected = round_all((exact(data) * exact(weights)).sum(axis) * Fraction(1) / total)
        for given_data in data, da.from_array(data, 1 + len(a) // 2):
            found = rb.average(given_data, axis, weights, True, skipna=True)
            assert_same(found[0], expected)
            assert_same(found[1], round_all(total))


def test_totals_are_the_same_for_any_split():
    a = np.array([1, -5, BIG, 2**62 + 3])
    for kind in rb.Sums, rb.Moments, rb.binned.Binned:
        assert kind().add(a) == kind().add(a[:2]).add(a[2:])
    assert_same(rb.Sums(1).add([BIG]).add([1 - BIG]).value(), [1.0])
    assert_same(rb.bincount([0, 0], [BIG, 1 - BIG]), [1.0])


PRODUCTS = {
    "dense": rb.matmul,
    "dot": rb.dot,
    "stack": lambda a, b: rb.matmul(a[None], b)[0],
    **{
        kind.__name__: lambda a, b, kind=kind: rb.matmul(kind(a), b)
        for kind in (sp.csr_array, sp.csc_array, sp.coo_array)
    },
    "second": lambda a, b: rb.dot(a, sp.csr_array(b)),
}


@pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
@pytest.mark.parametrize("side", [2, 17])
def test_products(product, side):
    for dtype, *bits in [
        ("i8", 9, 9),
        ("i8", 58, 4),
        ("u8", 3, 58),
        ("i4", 30, 31),
        ("i8", 64, 64),
    ]:
        a, b = integers((side, 5), dtype, bits[0]), integers((5, side), dtype, bits[1], 2)
        assert_integers(lambda a=a, b=b: product(a, b), exact(a) @ exact(b), f"{dtype[0]}8")
    # Products of 126 bits that cancel.
    a, b = integers((side, 1), "i8", 63), integers((1, side), "i8", 63, 2)
    left, right = np.hstack([a, a]), np.vstack([b, 1 - b])
    assert_same(product(left, right), np.tile(a, side))
    y = wide((2, side), "f4")
    for first, second in [(left, y), (y.T, right), (abs(left).astype("u8"), right)]:
        assert_same(product(first, second), round_all(exact(first) @ exact(second)))


def test_small_types_do_not_wrap():
    assert_same(rb.dot(np.full(9, 100, "i1"), np.full(9, 200, "u1")), 180000)
    assert_same(rb.vdot([True, True], [True, True]), 2)
    assert_same(rb.group_sum(np.full(2, 255, "u1"), [0, 0]), np.array([510], "u8"))
    assert_same(rb.dot(np.ones(2, "f4"), np.ones(2, "i1")), 2.0)
    out = np.full((), 7, "i1")
    with pytest.raises(OverflowError):
        rb.sum([100, 100], out=out)
    assert out == 7


def test_an_integer_times_an_infinity():
    a = np.array([[1, -BIG], [0, BIG], [-3, 2**60]])
    for product in [*PRODUCTS.values(), rb.binned.gemm]:
        found = product(a[::2], np.array([[np.inf, 1], [1, np.inf]]))
        assert_same(found, [[np.inf, -np.inf], [-np.inf, np.inf]])
    for dot in rb.dot, rb.vdot, rb.binned.dot:
        assert_same([dot(row, [np.inf, 1]) for row in a], [np.inf, np.nan, -np.inf])
    assert_same(rb.average([np.inf, 1], weights=[1, BIG]), np.inf)
    assert_same(rb.vdot([1j, 1j + 1], [BIG, 1 - BIG]), complex(1 - BIG, -1))


def test_binned():
    a = np.array([BIG, 1 - BIG])
    assert rb.binned.sum(a) == rb.binned.dot(a, [1, 1]) == rb.binned.dotc([1.0, 1.0], a) == 1
    assert rb.binned.asum([BIG, -BIG, BIG]) == rounded(Fraction(3 * BIG))
    assert rb.binned.nrm2([BIG]) == float(BIG)
    assert_same(rb.binned.gemv([a], [1, 1]), [1.0])


def test_digest():
    digests = [rb.digest(STAMPS + step) for step in (0, 1, 50)]
    assert len(set(digests)) == 3 and rb.digest(STAMPS.astype("u8")) == digests[0]
    held = np.array([0, -7, 2**53 + 2, -(2**63), 2**52 + 1])
    assert rb.digest(held) == rb.digest(held.astype(float))
    assert rb.digest([*held, BIG]) == (rb.digest(held) + rb.digest(BIG)) % 2**64
    assert rb.digest(2**64 - 1) == rb.digest(complex(2**64, -1))


def test_lists_and_frames_that_numpy_would_round():
    for a in (
        [BIG, 0.5, 1 - BIG],
        [[2**63 + 1, -(2**63)], [0.5, 0]],
        (np.int64(BIG), np.float32(0.5), -(2.0**53)),
        [np.array([BIG, 0]), np.array([0.5, 1 - BIG])],
        pd.DataFrame({"a": [BIG, -BIG], "b": [0.5, 0], "c": [True, False]}),
        pl.DataFrame({"a": [BIG, 1 - BIG], "b": [0.5, 0]}),
        pa.table({"a": [BIG, 1 - BIG], "b": [0.5, 0]}),
    ):
        assert_same(rb.sum(a), 1.5)
    assert_same(rb.sum([2**63 + 1, -(2**63)]), 1.0)
    assert_same(rb.nansum([BIG, np.nan, 1 - BIG]), 1.0)
    assert_same(rb.cumsum([BIG, 1 - BIG, np.inf])[1:], [1, np.inf])
    for a, kind in [([BIG, 1j], ValueError), ([BIG, 5e-324], ValueError), ([2**64], TypeError)]:
        with pytest.raises(kind):
            rb.sum(a)


def test_lists_are_read_as_by_numpy():
    for a in [[1, 2], (3, 4)], [[[0.5], [1.5]]], [range(2)] * 3, [2**63, 2**63 + 1], [[], []]:
        assert_same(rb.sum(a, ()), rb.sum(np.array(a), ()))
    for ragged in [[1, 2, 3], [4]], [[[1.0], [2.0], [3.0]], [[4.0]]], [[], [1, 2]]:
        with pytest.raises(ValueError, match="inhomogeneous"):
            rb.sum(ragged)


NULLABLE = {
    "pandas": lambda a: pd.Series(a, dtype="Int64"),
    "array": lambda a: pd.array(a, "Int64"),
    "index": lambda a: pd.Index(a, "Int64"),
    "pandas on arrow": lambda a: pd.Series(a, dtype="int64[pyarrow]"),
    "categories": lambda a: pd.Categorical(pd.array(a, "Int64")),
    "polars": lambda a: pl.Series(a, dtype=pl.Int64),
    "arrow": lambda a: pa.array(a, pa.int64()),
    "dictionary": lambda a: pa.array(a).dictionary_encode(),
    "chunks of a dictionary": lambda a: pa.chunked_array(
        [a[:2], a[2:]], "int64"
    ).dictionary_encode(),
    "runs": lambda a: run_end_encode(pa.array(a)),
    "extension": lambda a: pa.array(a).cast(pa.opaque(pa.int64(), "stamp", "us")),
}


@pytest.mark.parametrize("column", NULLABLE.values(), ids=NULLABLE)
def test_nulls_count_as_nan_and_round_nothing(column):
    a = column([BIG, None, 2])
    assert_same(rb.nansum(a), BIG + 2)
    assert_same(rb.sum(a, where=[True, False, True]), BIG + 2)
    assert_same(rb.nansum([a, a], 0), [2 * BIG, 0, 4])
    assert_same(rb.group_sum(a, [0, 0, 0], skipna=True), [BIG + 2])
    assert_same(rb.nanvar(column([*STAMPS.tolist(), None])), 2.1875)
    assert_same(rb.sum(column([BIG, 2])), BIG + 2)
    for call in rb.sum, rb.mean, rb.norm, rb.binned.sum, lambda a: rb.dot(a, a):
        assert_same(call(a), np.nan)
    assert_same(rb.cumsum(column([BIG, 1 - BIG, None]))[1:], [1, np.nan])
    assert_same(rb.group_sum([1.0, 2.0, 4.0], column([0, None, 1])), [1.0, 4.0])


def test_nulls_in_other_types():
    assert_same(rb.nansum(pl.Series([32767] * 1001 + [None], dtype=pl.Int16)), 32799767)
    assert_same(rb.nansum(pd.array([2**64 - 1, None], "UInt64")), np.uint64(2**64 - 1))
    flags = [True, None, True]
    for column in pd.array(flags, "boolean"), pl.Series(flags), pa.array(flags):
        assert_same(rb.nansum(column), 2)
    assert_same(rb.sum([1, 2, 4], where=pd.array(flags, "boolean")), 5)
    columns = {"a": [BIG, None], "b": [1, 2]}
    pandas = pd.DataFrame({name: pd.array(a, "Int64") for name, a in columns.items()})
    rows = pl.Series([[BIG, 1], [None, 2]], dtype=pl.Array(pl.Int64, 2))
    for frame in (
        pandas,
        pl.DataFrame(columns),
        pa.table(columns),
        rows,
        pl.DataFrame(columns).to_struct(),
    ):
        assert_same(rb.nansum(frame, 0), [BIG, 3])
    assert_same(rb.nansum(pd.array([0.5, None], "Float64")), 0.5)
