"""Any numbers as floats that the engine can read, with nothing rounded.

An integer of more than 53 bits is the sum of two float64. An array that has one becomes `HALVES`,
whose totals are those of any other real array. So ranks and chunks needn't agree on which they use.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _native
from ._arrays import F32, F64, FLOATS, HALVES, U64, Array, float_type

FIRST, SECOND = "first half", "second half"
READ_IN_PLACE = FLOATS | {HALVES}


def floats(a: Array) -> Array:
    """The array itself if the engine can read it, and otherwise a copy that it can."""
    if a.dtype in READ_IN_PLACE or (dtype := float_type(a.dtype)) == a.dtype:
        return a
    if 0 in a.strides and a.size > 1:
        # A broadcast array may be far larger than its memory.
        stored = a[tuple(slice(None if stride else 1) for stride in a.strides)]
        return np.broadcast_to(floats(stored.copy()), a.shape)
    if a.itemsize < 8 or a.dtype.kind not in "iu":
        return a.astype(dtype)
    a, copy = native(a), np.empty_like(a, F64)
    if _native.convert_integers(a, copy):
        return copy
    np.copyto(copy, a)
    return with_integers(copy, ..., np.asarray(np.abs(a)).view(U64))


def native(a: Array) -> Array:
    return a if a.dtype.isnative else a.astype(a.dtype.newbyteorder())


def with_integers(nearest: Array, at: Any, magnitudes: Array) -> Array:
    """Floats of which some were rounded from integers of these magnitudes, with that undone."""
    # Without its last 11 bits, any magnitude is a float64.
    low = np.asarray(magnitudes & np.uint64(2047), F64)
    high = np.asarray(magnitudes & ~np.uint64(2047), F64)
    rounded = nearest[at]
    is_rounded = np.abs(rounded) - high != low
    if not is_rounded.any():
        return nearest
    result = halves(nearest)
    for name, half in (FIRST, high), (SECOND, low):
        # One that was rounded is no multiple of 2048, so neither half is zero.
        result[name][at] = np.where(is_rounded, np.copysign(half, rounded), result[name][at])
    return result


def halves(a: Array) -> Array:
    """Floats as `HALVES`. Equal halves, unlike a zero, make no NaN when they meet an infinity."""
    if a.dtype == HALVES:
        return a
    if a.dtype.kind == "c":
        raise ValueError(
            "an array can't mix complex numbers with integers that float64 would round"
        )
    a = a.astype(F64, copy=False)
    bits = a.view(U64) << np.uint64(1)
    if ((bits > 0) & (bits < np.uint64(1 << 54))).any():
        raise ValueError("an array can't mix floats below 2**-1021 with integers above 2**53")
    result = np.empty_like(a, HALVES)
    result[FIRST] = result[SECOND] = a * 0.5
    return result


def parts(a: Array) -> list[Array]:
    """Arrays of plain floats that add up to `a`. A number that a float64 holds is in the first."""
    if a.dtype != HALVES:
        return [a]
    first, second = a[FIRST], a[SECOND]
    is_whole = first == second
    return [np.where(is_whole, first + second, first), np.where(is_whole, 0.0, second)]


def _finite(a: Array) -> Array:
    # NumPy doesn't know that bfloat16 has infinities.
    a = a.astype(F32) if a.dtype.kind == "V" else a
    return np.asarray(np.nan_to_num(a, nan=0, posinf=0, neginf=0))


def pairs(x: Array, y: Array) -> list[tuple[Array, Array]]:
    """Pairs of plain arrays whose products add up to those of `x` and `y`."""
    # A second part may be zero, so only a first one meets an infinity.
    return [
        (_finite(a) if j else a, _finite(b) if i else b)
        for i, a in enumerate(parts(x))
        for j, b in enumerate(parts(y))
    ]


def side_by_side(x: Array, y: Array, x_axis: int, y_axis: int) -> tuple[Array, Array]:
    """Plain factors with the same product over these axes, which may get longer."""
    if x.dtype != HALVES and y.dtype != HALVES:
        return x, y
    xs, ys = zip(*pairs(x, y), strict=True)
    return np.concatenate(xs, x_axis), np.concatenate(ys, y_axis)
