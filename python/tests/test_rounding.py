"""Each function reaches the right part of the engine: its results against exact fractions."""

import ml_dtypes
import numpy as np
import pytest
import reproblas as rb
import scipy.sparse as sp
from support import assert_same, fractions, round_all, wide

REAL = ["f2", "f4", "f8"]


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("axis", [None, 0, 2, (0, 1)])
def test_reductions(dtype, axis):
    a, w = wide((5, 3, 9), dtype), abs(wide((5, 3, 9), dtype, seed=2))
    x, v = fractions(a), fractions(w)
    for result in REAL:
        assert_same(rb.sum(a, axis, result), round_all(x.sum(axis), result))
    count = a.size // np.size(x.sum(axis))
    assert_same(rb.mean(a, axis), round_all(x.sum(axis) / count, dtype))
    squares = ((x - x.sum(axis, keepdims=True) / count) ** 2).sum(axis)
    assert_same(rb.var(a, axis, ddof=1), round_all(squares / (count - 1), dtype))
    assert_same(rb.average(a, axis, w), round_all((x * v).sum(axis) / v.sum(axis), dtype))
    assert_same(rb.average(a, axis, w, True)[1], round_all(v.sum(axis), dtype))
    if not isinstance(axis, tuple):
        assert_same(rb.cumsum(a, axis), round_all(x.cumsum(axis), dtype))


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((9,), (9,)),
        ((5, 9), (9,)),
        ((9,), (9, 4)),
        ((3, 2, 9), (9, 2)),
        ((2, 17, 4), (2, 4, 16)),
        ((7, 1, 2, 3), (2, 3, 2)),
        ((40,), (40, 9)),
    ],
)
def test_products(dtype, left, right):
    a, b = wide(left, dtype), wide(right, dtype, seed=2)
    assert_same(rb.matmul(a, b), round_all(fractions(a) @ fractions(b), dtype))
    assert_same(rb.dot(a, b), round_all(np.dot(fractions(a), fractions(b)), dtype))


def test_complex_parts_are_rounded_by_themselves():
    a, b = wide(20, "c16"), wide(20, "c8", seed=2)
    p, q, r, s = map(fractions, (a.real, a.imag, b.real, b.imag))
    assert_same(rb.dot(a, b), complex(round_all(p @ r - q @ s), round_all(p @ s + q @ r)))
    assert_same(rb.vdot(a, b), complex(round_all(p @ r + q @ s), round_all(p @ s - q @ r)))


@pytest.mark.parametrize("key_type", ["i1", "u1", "i2", "u2", ">i4", "u4", "i8", "u8"])
def test_groups(key_type):
    a, by = wide((40, 2)), (np.arange(40) * 7 % 5).astype(key_type)
    for name in ["sum", "mean", "var"]:
        expected = [getattr(rb, name)(a[by == group], 0) for group in range(6)]
        assert_same(getattr(rb, f"group_{name}")(a, by, 6), expected)
    assert_same(rb.bincount(by, a[:, 0]), rb.group_sum(a[:, 0], by))


@pytest.mark.parametrize("key_type", ["i1", "i8"])
@pytest.mark.parametrize("minlength", [0, 300])
def test_a_key_that_a_sample_misses(key_type, minlength):
    by, ones = (np.arange(1 << 20) % 5).astype(key_type), np.ones(1 << 20)
    for key in [4, 9]:
        by[1 << 19] = key
        assert_same(rb.bincount(by, ones, minlength), np.bincount(by, ones, minlength))
        assert_same(rb.group_sum(ones, by), np.bincount(by, ones))
    by[1 << 19] = -1
    with pytest.raises(ValueError, match="negative"):
        rb.bincount(by, ones, minlength)
    assert rb.group_sum(ones, by).sum() == by.size - 1


def test_bad_groups():
    with pytest.raises(ValueError, match="7"):
        rb.group_sum([1.0, 2.0], [0, 7], size=3)
    with pytest.raises(ValueError, match="each row"):
        rb.group_sum([1.0, 2.0], [0])
    with pytest.raises(TypeError, match="integers"):
        rb.group_sum([1.0], [0.5])
    with pytest.raises((MemoryError, ValueError)):
        rb.group_sum([1.0], [2**60])
    assert rb.group_sum([1.0], [-1]).shape == rb.group_sum([], []).shape == (0,)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_sparse(form, kind):
    dense = np.where(wide((6, 8), seed=3) > 0, wide((6, 8)), 0)
    a, b = getattr(sp, f"{form}_{kind}")(dense), wide((8, 6), "c8")
    assert_same(rb.dot(a, b[:, 0]), rb.dot(dense, b[:, 0]))
    assert_same(rb.matmul(a, b), rb.matmul(dense, b))
    assert_same(rb.matmul(b, a), rb.matmul(b, dense))
    assert_same(rb.matmul(b[0], a), rb.matmul(b[0], dense))


def test_repeated_sparse_entries_are_terms_of_their_own():
    a = sp.coo_array(([1e16, 1.0, -1e16], ([1, 1, 1], [0, 0, 0])), shape=(3, 2))
    assert_same(rb.dot(a, [1.0, np.nan]), [0.0, 1.0, 0.0])
    assert_same(rb.dot(sp.coo_array([1, 0, 2]), [3.0, np.inf, 4.0]), 11.0)


def test_bad_sparse_operands():
    a = sp.csr_array(np.eye(2))
    with pytest.raises(TypeError, match="one operand"):
        rb.matmul(a, a)
    with pytest.raises(ValueError, match="not aligned"):
        rb.matmul(a, np.ones(3))
    a.indices[1] = 9
    with pytest.raises(ValueError, match="index 9"):
        rb.matmul(a, np.ones(2))


def test_half_precision():
    a = np.full(70_000, 0x3C66, "u2").view("f2")
    assert_same(rb.sum(a, dtype="f8"), 76972.65625)
    assert_same(rb.mean(a), a[0])
    b = np.array([256, 1, 1], ml_dtypes.bfloat16)
    assert_same(rb.sum(b), ml_dtypes.bfloat16(258))
    assert_same(rb.dot(b, np.ones(3, "f2")), np.float32(258))


def test_a_long_tail_beside_one_large_term():
    assert rb.norm(np.r_[64, [0.005] * 1_000_000].astype("f4")).view("u4") == 0x428063D9
    pixels = np.broadcast_to(np.array([0.1, 100.3, 254.7], "f4"), (1000, 1000, 3))
    assert list(rb.sum(pixels, (0, 1)).view("u4")) == [0x47C35000, 0x4CBF4E9C, 0x4D72E69E]


def test_a_reduction_of_a_sparse_matrix_says_what_takes_one():
    with pytest.raises(TypeError, match="matmul take a sparse matrix"):
        rb.mean(sp.csr_array(np.eye(3)), axis=0)
