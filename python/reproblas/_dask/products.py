"""Dot products, and products of matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import DType, common_type
from .._integers import integer_type
from .._labels import check_labels
from .arrays import lazy, meta, require_lengths
from .partial import Formula
from .reductions import over

# An inner axis up to this long becomes one chunk, so that the quick kernels can round each output.
# Along a longer one exact totals are merged, which is slower but needs no more memory.
LONGEST_INNER = 1 << 18
# The elements of an operand's chunk, if it has to grow for that.
PANEL = 1 << 24


def _type(a: Any, b: Any) -> DType:
    integer = integer_type(a.dtype, b.dtype)
    return common_type(a.dtype, b.dtype) if integer is None else integer


def _sum_products(statistic: str, a: Any, b: Any, axes: tuple[int, ...]) -> Any:
    a = a[(None,) * (b.ndim - a.ndim)] if b.ndim > a.ndim else a
    return over(Formula(statistic, False, _type(a, b)), a, axes, second=b)


def _mismatch(a: Any, b: Any) -> ValueError:
    return ValueError(f"the shapes {a.shape} and {b.shape} are not aligned for a product")


def _panels(a: Any, inner: int) -> Any:
    """The array with one chunk along `inner`, and the others cut finer if they would be large."""
    if a.numblocks[inner] == 1:
        return a
    chunks, room = {inner: -1}, PANEL // max(a.shape[inner], 1)
    for axis in reversed(range(a.ndim)):
        if axis != inner and a.chunksize[axis] > room:
            chunks[axis] = room
        room = max(room // (1 if axis == inner else max(a.chunksize[axis], 1)), 1)
    return a.rechunk(chunks)


def _matmul(multiply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    import dask.array as da

    # A length that dask doesn't know is NaN, and it checks those when it aligns the chunks.
    if not (a.ndim and b.ndim) or abs(a.shape[-1] - b.shape[max(b.ndim - 2, 0)]) > 0:
        raise _mismatch(a, b)
    if a.ndim == b.ndim == 1:
        return _sum_products("dot", a, b, (0,))
    if b.ndim == 1:
        return _sum_products("dot", a, b, (a.ndim - 1,))
    if a.ndim == 1:
        return _sum_products("dot", a[:, None], b, (b.ndim - 2,))
    require_lengths(a, b)
    stack = len(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
    if a.shape[-1] > LONGEST_INNER and a.numblocks[-1] * b.numblocks[-2] > 1:
        return _sum_products("dot", a[..., None], b[..., None, :, :], (stack + 1,))
    rows, inner, columns = range(stack, stack + 3)
    return da.blockwise(
        *(multiply, (*range(stack), rows, columns)),
        *(_panels(a, a.ndim - 1), (*range(stack + 2 - a.ndim, stack), rows, inner)),
        *(_panels(b, b.ndim - 2), (*range(stack + 2 - b.ndim, stack), inner, columns)),
        concatenate=True,
        meta=meta(stack + 2, _type(a, b), a, b),
        token="reproblas-matmul",
    )


def matmul(multiply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """`multiply` is the product of matrices in memory."""
    (a, left), (b, right) = lazy(a), lazy(b)
    check_labels(left[-1:], right[-2:])
    check_labels(left[-3::-1], right[-3::-1])
    return _matmul(multiply, a, b)


def dot(multiply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    (a, left), (b, right) = lazy(a), lazy(b)
    check_labels(left[-1:], right[-2:])
    if not (a.ndim and b.ndim):
        return _sum_products("dot", a, b, ())
    if a.ndim == 1 or b.ndim <= 2:
        return _matmul(multiply, a, b)
    # Every row of `a` meets every matrix of `b`.
    return _matmul(multiply, a[(..., *[None] * (b.ndim - 1), slice(None))], b)[..., 0, :]


def vdot(a: Any, b: Any) -> Any:
    (a, left), (b, right) = lazy(a), lazy(b)
    check_labels(left, right)
    if abs(a.size - b.size) > 0:
        raise _mismatch(a, b)
    if a.shape != b.shape:
        a, b = a.ravel(), b.ravel()
    return _sum_products("dotc", a, b, tuple(range(a.ndim)))
