"""Dot products, and products of dense and sparse matrices."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import (
    Array,
    both,
    common_type,
    deliver,
    evaluate,
    floats,
    is_plain,
    is_sparse,
    unmask,
)
from ._ranks import Ranks, collective

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    # An array of floats, and unless all count, those that do.
    Operand = tuple[Array, Array | None]

# A stack of products with fewer outputs each is one reduction, rather than a call for each.
FEW_OUTPUTS = 256


def _operand(a: ArrayLike) -> Operand:
    data, mask = unmask(a)
    return floats(data), mask


def _index(operand: Operand, index: Any) -> Operand:
    data, mask = operand
    return data[index], None if mask is None else mask[index]


def _reshape(operand: Operand, *shape: int) -> Operand:
    data, mask = operand
    return data.reshape(shape), None if mask is None else mask.reshape(shape)


def _mismatch(a: tuple[int, ...], b: tuple[int, ...]) -> ValueError:
    return ValueError(f"the shapes {a} and {b} are not aligned for a product")


def _sum_products(
    statistic: str, a: Operand, b: Operand, axes: tuple[int, ...] | None, ranks: Ranks | None
) -> Array:
    """The sums over `axes` of the products of operands that broadcast."""
    x, y = a[0], b[0]
    if x.shape != y.shape:
        x = np.broadcast_to(x, np.broadcast_shapes(x.shape, y.shape))
    terms = (x, y, both(a[1], b[1]), False, axes)
    return evaluate(statistic, terms, common_type(x.dtype, y.dtype), ranks)


def _filled(operand: Operand) -> Array:
    data, mask = operand
    return data if mask is None else np.where(mask, data, np.zeros((), data.dtype))


def _multiply(x: Array, y: Array, stack: tuple[int, ...], ranks: Ranks | None) -> Array:
    """The products of stacks of matrices, with a call for each."""
    result = np.empty((*stack, x.shape[-2], y.shape[-1]), common_type(x.dtype, y.dtype))
    if stack:
        x, y = (np.broadcast_to(z, stack + z.shape[-2:]) for z in (x, y))
        if ranks is not None:
            # A rank with a taller stack would wait for ever.
            _native.agree(f"a stack of {stack} products", ranks)
    for at in np.ndindex(stack) if stack else [()]:
        _native.multiply(x[at], None, y[at], result[at], ranks)
    return result


def _stacked(a: Operand, b: Operand, ranks: Ranks | None) -> Array:
    """The products of stacks of matrices whose inner lengths agree."""
    (x, x_mask), (y, y_mask) = a, b
    stack = np.broadcast_shapes(x.shape[:-2], y.shape[:-2]) if x.ndim + y.ndim > 4 else ()
    if not stack or (x.shape[-2] * y.shape[-1] >= FEW_OUTPUTS and 0 not in stack):
        # A zero can stand for a masked element, unless it meets an infinity or a NaN and so makes
        # a NaN. The ranks have different operands but one result, so that must decide.
        result = _multiply(_filled(a), _filled(b), stack, ranks)
        is_masked = x_mask is not None or y_mask is not None
        if (ranks is None and not is_masked) or not np.isnan(result).any():
            return result
        if ranks is not None and not ranks.maximum("a product with a NaN", is_masked):
            return result
    rows, columns = _index(a, np.s_[..., None]), _index(b, np.s_[..., None, :, :])
    return _sum_products("dot", rows, columns, (len(stack) + 1,), ranks)


def _matmul(a: Operand, b: Operand, ranks: Ranks | None) -> Array:
    x, y = a[0], b[0]
    if not (x.ndim and y.ndim) or x.shape[-1] != y.shape[max(y.ndim - 2, 0)]:
        raise _mismatch(x.shape, y.shape)
    if x.ndim == y.ndim == 1:
        return _sum_products("dot", a, b, None, ranks)
    if y.ndim == 1:
        return _stacked(a, _index(b, np.s_[:, None]), ranks)[..., 0]
    if x.ndim == 1:
        return _stacked(_index(a, None), b, ranks)[..., 0, :]
    return _stacked(a, b, ranks)


def _compress(a: Any) -> tuple[Array, _native._Compressed]:
    """The values and the pattern of a SciPy matrix."""
    if a.format in ("csr", "csc"):
        values, pointers, indices = a.data, a.indptr, a.indices
    else:
        # SciPy's own conversion would add repeated entries together, with rounding.
        entries = a.tocoo()
        order = np.argsort(entries.row, kind="stable")
        values, indices = entries.data[order], entries.col[order]
        pointers = np.searchsorted(entries.row[order], np.arange(a.shape[0] + 1))
    dtype = np.int32 if pointers.dtype == indices.dtype == np.int32 else np.int64
    pointers, indices = (np.require(ints, dtype, ["C", "A"]) for ints in (pointers, indices))
    return floats(values), (a.shape, a.format != "csc", pointers, indices)


def _sparse(a: Any, b: Any, ranks: Ranks | None) -> Array:
    """A product of which an operand is sparse."""
    if is_sparse(b):
        if is_sparse(a):
            raise TypeError("only one operand of a product may be sparse")
        if ranks is not None:
            ranks.note("with a sparse second factor")
        return _sparse(b.T, a.T if hasattr(a, "T") else np.transpose(a), ranks).T
    dense, mask = _operand(b)
    if a.ndim > 2 or dense.ndim not in (1, 2) or a.shape[-1] != dense.shape[0]:
        raise _mismatch(a.shape, dense.shape)
    values, pattern = _compress(a if a.ndim == 2 else a.tocoo().reshape(1, a.shape[0]))
    if mask is not None:
        if not np.isfinite(values).all():
            raise ValueError("a sparse matrix must be finite to multiply a masked array")
        dense = _filled((dense, mask))
    result = np.empty((pattern[0][0], *dense.shape[1:]), common_type(values.dtype, dense.dtype))
    _native.multiply(values, pattern, dense, result, ranks)
    return result.reshape(a.shape[:-1] + dense.shape[1:])


@collective
def matmul(a: Any, b: Any, *, comm: Any = None) -> Any:
    """The matrix product ``a @ b``, with each element correctly rounded.

    Shapes and stacks are as in `numpy.matmul`. Either operand may be a SciPy sparse matrix, if the
    other is a dense vector or matrix. With `comm`, each rank passes its part of the inner axis.

    >>> rb.matmul([[1e16, 1.0, -1e16], [0.1, 0.2, 0.3]], np.ones(3))
    array([1. , 0.6])
    """
    if is_sparse(a) or is_sparse(b):
        return deliver(_sparse(a, b, comm))
    return deliver(_matmul(_operand(a), _operand(b), comm))


@collective
def dot(a: Any, b: Any, *, comm: Any = None) -> Any:
    """The product of `numpy.dot`, with each element correctly rounded. The rest is as for `matmul`.

    >>> print(rb.dot([1e300, 2.0, 1e300], [1e300, 3.0, -1e300]))
    6.0
    """
    if is_plain(a) and is_plain(b) and a.ndim == 1 and a.shape == b.shape:
        terms = (a, b, None, False, None)
        return deliver(evaluate("dot", terms, common_type(a.dtype, b.dtype), comm))
    if is_sparse(a) or is_sparse(b):
        return deliver(_sparse(a, b, comm))
    left, right = _operand(a), _operand(b)
    x, y = left[0].shape, right[0].shape
    if not (x and y):
        return deliver(_sum_products("dot", left, right, (), comm))
    if len(x) == 1 or len(y) <= 2:
        return deliver(_matmul(left, right, comm))
    if x[-1] != y[-2]:
        raise _mismatch(x, y)
    if comm is not None:
        comm.note(f"with the outer shapes {x[:-1]} and {y[:-2] + y[-1:]}")
    # Every row of `a` meets every matrix of `b`.
    products = _stacked(_reshape(left, math.prod(x[:-1]), x[-1]), right, comm)
    return np.moveaxis(products, -2, 0).reshape(x[:-1] + y[:-2] + y[-1:])


@collective
def vdot(a: ArrayLike, b: ArrayLike, *, comm: Any = None) -> Any:
    """Σ conj(a)·b over the flattened operands, correctly rounded, as in `numpy.vdot`.

    >>> print(rb.vdot([1j, 2], [1j, 3]))
    (7+0j)
    """
    left, right = _operand(a), _operand(b)
    if left[0].size != right[0].size:
        raise _mismatch(left[0].shape, right[0].shape)
    return deliver(_sum_products("dotc", left, _reshape(right, *left[0].shape), None, comm))
