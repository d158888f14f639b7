"""Integer results, which are exact or an OverflowError.

A result is known from its value modulo 2^64, which wrapping arithmetic gives, and a float near it,
which tells whether it wrapped. Small terms can't wrap, so they need no float.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from . import _native
from ._arrays import (
    F64,
    I64,
    U64,
    Array,
    Axes,
    DType,
    ResultOverflowError,
    both,
    is_integer,
    reduced_shape,
)
from ._floats import native
from ._operands import Operand
from ._ranks import Ranks
from ._results import evaluate, filled

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@functools.lru_cache(256)
def integer_type(*types: DType) -> DType | None:
    """The type of sums and products of these, if it is an integer one."""
    if not all(map(is_integer, types)):
        return None
    return {"b": I64, "i": I64, "u": U64}.get(np.result_type(*types).kind)


def sum_type(terms: DType, dtype: DTypeLike | None, out: Array | None = None) -> DType | None:
    """The type of a sum, if it is an integer one. That of `out` comes first."""
    natural = integer_type(terms)
    asked = dtype if out is None else out.dtype
    if natural is None or asked is None:
        return natural
    return np.dtype(asked) if is_integer(np.dtype(asked)) else None


def _overflow(dtype: DType) -> ResultOverflowError:
    return ResultOverflowError(f"a result is too large for {dtype}: ask for a float")


def checked(wrapped: Array, near: Array | None, dtype: DType) -> Array:
    """Integers from their values modulo 2^64 and, if any may have wrapped, floats near them."""
    if near is not None:
        wrapped = wrapped.view(U64 if dtype.kind == "u" else I64)
        if (abs(near - wrapped) > 2.0**62).any():
            raise _overflow(dtype)
    result = wrapped.astype(dtype, copy=False)
    if result is not wrapped and (result != wrapped).any():
        raise _overflow(dtype)
    return result


@functools.lru_cache(256)
def _small_bits(terms: int) -> int:
    """The bits that each of so many terms may have, for their sum to fit in 64."""
    return min(max(64 - (terms - 1).bit_length(), 1), 63)


def wrapped_sum(data: Array, kept: Array | None, axes: Axes, parts: int = 1) -> tuple[Array, bool]:
    """The sums modulo 2^64, and whether the terms are too small for so many such sums to wrap."""
    shape, dtype = reduced_shape(data.shape, axes, True), U64 if data.dtype.kind == "u" else I64
    bits = _small_bits(parts * (data.size // max(math.prod(shape), 1)))
    if data.itemsize < 8:
        total = np.add.reduce(data, axes, dtype, where=True if kept is None else kept)
        return np.asarray(total), 8 * data.itemsize <= bits
    total = np.zeros(shape, U64, "F" if data.flags.f_contiguous else "C")
    is_small = _native.add_integers(native(filled(data, kept)), total, bits)
    return total.view(dtype).squeeze(axes), is_small


def plain_sum(data: Array, axes: Axes) -> Array:
    """`sum`, in its own type, of integers that all count and are all on this rank."""
    total, is_small = wrapped_sum(data, None, axes)
    return total if is_small else checked(total, near_sum(data, None, axes), total.dtype)


def sum(x: Operand, skip_nan: bool, axes: Axes, dtype: DType, ranks: Ranks | None) -> Array | None:
    """The sums, unless a null makes one NaN."""
    total, is_small = wrapped_sum(x.data, x.kept, axes, 1 if ranks is None else ranks.size)
    nulls = None if skip_nan or x.nulls is None else both(x.nulls, x.kept)
    may_wrap, has_nulls = not is_small, nulls is not None and nulls.any()
    if ranks is not None:
        left = [] if axes is None else [axis for axis in range(x.data.ndim) if axis not in axes]
        ranks.note(f"to {dtype} with the shape {total.shape}, keeping the axes {left}")
        # The flags travel with the sums, so all the ranks go on in the same way.
        sent = np.append(total, np.array([may_wrap, has_nulls], total.dtype))
        sums = ranks.sum_integers("sum", sent)
        total, (may_wrap, has_nulls) = sums[:-2].reshape(total.shape), sums[-2:]
    if has_nulls:
        return None
    if not may_wrap:
        return checked(total, None, dtype)
    return checked(total, near_sum(x.data, x.kept, axes, ranks), dtype)


def near_sum(data: Array, kept: Array | None, axes: Axes, ranks: Ranks | None = None) -> Array:
    """Floats near the sums: within 2^62, for up to 2^50 terms."""
    return evaluate("sum", (data.astype(F64), None, kept, False, axes), F64, ranks)


def cumsum(data: Array, axis: int, dtype: DType | None = None) -> Array:
    natural, bits = U64 if data.dtype.kind == "u" else I64, _small_bits(data.shape[axis])
    dtype = natural if dtype is None else dtype
    if data.itemsize < 8:
        total, is_small = np.cumsum(data, axis, natural), 8 * data.itemsize <= bits
    else:
        total = np.empty_like(data, natural)
        is_small = _native.accumulate_integers(native(data), axis, total.view(U64), bits)
    if is_small:
        return checked(total, None, dtype)
    near = np.empty(data.shape, F64)
    _native.cumsum((data.astype(F64), None, None, False, None), axis, near)
    return checked(total, near, dtype)


def _largest(a: Array) -> float:
    """The largest magnitude, or NaN if there is one. `max` takes far longer to start."""
    if a.size < 2:
        return abs(float(a.item())) if a.size else 0.0
    a = a.ravel("K")
    return float(max(a.item(a.argmax()), -a.item(a.argmin())))


def exactly(compute: Callable[..., Array], ranks: Ranks | None, *operands: Operand) -> Array:
    """What `compute` gives for the operands' floats, but for integers the exact integers.

    It must give correctly rounded sums of the terms of one operand, or of products of two.
    """
    dtype = integer_type(*[x.data.dtype for x in operands])
    if dtype is not None and ranks is not None:
        ranks.note(f"to {dtype}")
    near = compute(*[x.floats() for x in operands])
    return near if dtype is None else settled(near, dtype, compute, *[x.data for x in operands])


def settled(near: Array, dtype: DType, compute: Callable[..., Array], *operands: Array) -> Array:
    """The integers of `exactly`, from what `compute` gave for the floats.

    That is within 2^10 of an integer that fits, so its last 12 bits settle it. Those follow from
    the operands' last 12 bits, whose sums a float64 holds.
    """
    # Every rank has the same result, so all take the same branches.
    largest = _largest(near)
    if largest < 2.0**53:
        return near.astype(dtype)
    if math.isnan(largest):
        return near
    if largest > 2.0**64:
        raise _overflow(dtype)

    def bits(x: Array, first: int, end: int) -> Array:
        return np.asarray(x.astype(I64) % (1 << end) >> first, F64)

    others = [bits(x, 0, 12) for x in operands[1:]]
    last = np.zeros(near.shape, I64)
    # In two steps, products have only 18 bits each.
    for first, end in [(0, 6), (6, 12)] if others else [(0, 12)]:
        part = compute(bits(operands[0], first, end), *others)
        if part.max() >= 2.0**53:
            raise ResultOverflowError("an integer result above 2**53 may have at most 2**35 terms")
        last += part.astype(I64) << first
    high = np.floor(near * 2.0**-32).reshape(-1)
    wrapped = (high.astype(I64) << 32) + (near.reshape(-1) - high * 2.0**32).astype(I64)
    wrapped += (last.reshape(-1) - wrapped + 2048) % 4096 - 2048
    return checked(wrapped.reshape(near.shape), near, dtype)
