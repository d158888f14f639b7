"""Dot products, and products of dense and sparse matrices."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from . import _dask, _native
from ._arrays import (
    F32,
    HALVES,
    Array,
    DType,
    ResultOverflowError,
    both,
    common_type,
    is_integer,
    is_plain,
    result_types,
)
from ._floats import floats, pairs, side_by_side
from ._integers import exactly, integer_type, settled
from ._labels import check_labels, share_labels
from ._operands import Operand, is_lazy, is_sparse, operand
from ._ranks import Ranks, collective
from ._results import as_matrix, check_out, count, deliver, evaluate, filled, with_mask

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import ArrayLike

    # An array of floats, and unless all count, those that do.
    Factor = tuple[Array, Array | None]

Product = TypeVar("Product", bound="Callable[..., Any]")

# Among ranks, a stack of products with fewer outputs each is one reduction, not a call for each.
FEW_OUTPUTS = 256
# On one rank, it is if each product is one dot product, or just a few that are long.
FEW_DOTS, LONG = 16, 48


def _index(factor: Factor, index: Any) -> Factor:
    data, mask = factor
    return data[index], None if mask is None else mask[index]


def _reshape(factor: Factor, *shape: int) -> Factor:
    data, mask = factor
    return data.reshape(shape), None if mask is None else mask.reshape(shape)


def _mismatch(a: tuple[int, ...], b: tuple[int, ...]) -> ValueError:
    return ValueError(f"the shapes {a} and {b} are not aligned for a product")


def _sum_products(
    statistic: str, a: Factor, b: Factor, axes: tuple[int, ...] | None, ranks: Ranks | None
) -> Array:
    """The sums over `axes` of the products of operands that broadcast."""
    x, y = a[0], b[0]
    if x.shape != y.shape:
        x = np.broadcast_to(x, np.broadcast_shapes(x.shape, y.shape))
    terms = (x, y, both(a[1], b[1]), False, axes)
    return evaluate(statistic, terms, common_type(x.dtype, y.dtype), ranks)


def _multiply(x: Array, y: Array, stack: tuple[int, ...], ranks: Ranks | None) -> Array:
    """The products of stacks of matrices. Among ranks each is a call."""
    result = np.empty((*stack, x.shape[-2], y.shape[-1]), common_type(x.dtype, y.dtype))
    x, y = side_by_side(x, y, -1, -2)
    if stack:
        x, y = (
            z if z.shape[:-2] == stack else np.broadcast_to(z, stack + z.shape[-2:]) for z in (x, y)
        )
        if ranks is None:
            _native.multiply_stacks(x, y, result)
            return result
        # A rank with a taller stack would wait for ever.
        _native.agree(f"a stack of {stack} products", ranks)
    for at in np.ndindex(stack) if stack else [()]:
        _native.multiply(x[at], None, y[at], result[at], ranks)
    return result


def _stacked(a: Factor, b: Factor, ranks: Ranks | None) -> Array:
    """The products of stacks of matrices whose inner lengths agree."""
    (x, x_mask), (y, y_mask) = a, b
    stack = np.broadcast_shapes(x.shape[:-2], y.shape[:-2]) if x.ndim + y.ndim > 4 else ()
    outputs = x.shape[-2] * y.shape[-1]
    few = FEW_OUTPUTS if ranks is not None else FEW_DOTS if x.shape[-1] > LONG else 2
    if not stack or (outputs >= few and 0 not in stack):
        # A zero can stand for a masked element, unless it meets an infinity or a NaN and so makes
        # a NaN. The ranks have different operands but one result, so that must decide.
        result = _multiply(filled(*a), filled(*b), stack, ranks)
        is_masked = x_mask is not None or y_mask is not None
        if (ranks is None and not is_masked) or not np.isnan(result).any():
            return result
        if ranks is not None and not ranks.maximum("a product with a NaN", is_masked):
            return result
    rows, columns = _index(a, np.s_[..., None]), _index(b, np.s_[..., None, :, :])
    return _sum_products("dot", rows, columns, (len(stack) + 1,), ranks)


def _matmul(a: Factor, b: Factor, ranks: Ranks | None) -> Array:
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


def _dot(a: Factor, b: Factor, ranks: Ranks | None) -> Array:
    x, y = a[0].shape, b[0].shape
    if not (x and y):
        return _sum_products("dot", a, b, (), ranks)
    if len(x) == 1 or len(y) <= 2:
        return _matmul(a, b, ranks)
    if x[-1] != y[-2]:
        raise _mismatch(x, y)
    # Every row of `a` meets every matrix of `b`.
    products = _stacked(_reshape(a, math.prod(x[:-1]), x[-1]), b, ranks)
    return np.moveaxis(products, -2, 0).reshape(x[:-1] + y[:-2] + y[-1:])


def _vdot(a: Factor, b: Factor, ranks: Ranks | None) -> Array:
    if a[0].size != b[0].size:
        raise _mismatch(a[0].shape, b[0].shape)
    return _sum_products("dotc", a, _reshape(b, *a[0].shape), None, ranks)


def _ones(x: Operand) -> Factor:
    """Ones in place of the elements that count, and zeros for the others."""
    kept = np.ones((), F32) if x.kept is None else x.kept.astype(F32)
    return np.broadcast_to(kept, x.data.shape), None


def _dense(
    product: Callable[[Factor, Factor, Ranks | None], Array],
    a: Operand,
    b: Operand,
    ranks: Ranks | None,
) -> Any:
    result = exactly(lambda x, y: product((x, a.kept), (y, b.kept), ranks), ranks, a, b)
    result = as_matrix(result) if a.is_matrix or b.is_matrix else result
    is_masked = a.is_masked or b.is_masked
    return deliver(with_mask(result, is_masked, ranks, lambda: product(_ones(a), _ones(b), ranks)))


def _bare(product: Callable[[Factor, Factor, None], Array], a: Array, b: Array) -> Any:
    """`_dense`, for NumPy's own arrays on one rank. Mostly the floats' product settles it."""
    x, y = floats(a), floats(b)
    if x.ndim == 1 and x.shape == y.shape:
        near = evaluate("dot", (x, y, None, False, None), common_type(x.dtype, y.dtype))
    else:
        near = product((x, None), (y, None), None)
    dtype = integer_type(a.dtype, b.dtype)
    if dtype is not None:
        near = settled(near, dtype, lambda x, y: product((x, None), (y, None), None), a, b)
    return deliver(near)


def _share_axes(a: int, b: int, ranks: Ranks | None) -> None:
    """The engine can't tell a vector from a matrix of one row or column."""
    if ranks is not None and a != b:
        ranks.note(f"of {a} and {b} axes")


def _check_product_labels(a: Operand, b: Operand, ranks: Ranks | None) -> None:
    check_labels(a.labels[-1:], b.labels[-2:])
    if ranks is not None:
        _share_axes(a.data.ndim, b.data.ndim, ranks)
        share_labels(a.labels, [a.data.ndim - 1], ranks)
        share_labels(b.labels, [max(b.data.ndim - 2, 0)], ranks)


def _by_rows(
    rows: Array, columns: Array, values: Array, shape: tuple[int, int]
) -> tuple[Array, _native._Compressed]:
    # SciPy's own conversion would add repeated entries together, with rounding.
    order = np.argsort(rows, kind="stable")
    pointers = np.searchsorted(rows[order], np.arange(shape[0] + 1))
    return values[order], (shape, True, pointers, columns[order])


def _compress(a: Any) -> tuple[Array, _native._Compressed]:
    """The values and the pattern of a SciPy matrix."""
    if a.format in ("csr", "csc"):
        return a.data, (a.shape, a.format == "csr", a.indptr, a.indices)
    entries = a.tocoo()
    return _by_rows(entries.row, entries.col, entries.data, a.shape)


def _multiply_sparse(
    values: Array, pattern: _native._Compressed, dense: Array, ranks: Ranks | None
) -> Array:
    (height, width), is_by_rows, pointers, indices = pattern
    result = np.empty((height, *dense.shape[1:]), common_type(values.dtype, dense.dtype))
    if HALVES in (values.dtype, dense.dtype):
        # As in `side_by_side`, each pair of plain factors gets a stretch of the inner axis.
        lines = np.repeat(np.arange(len(pointers) - 1), np.diff(pointers))
        used = slice(pointers[0], pointers[-1])
        rows, columns = (lines, indices[used]) if is_by_rows else (indices[used], lines)
        if rows.size and not (
            0 <= min(rows.min(), columns.min()) <= columns.max() < width and rows.max() < height
        ):
            raise ValueError("an index of the sparse matrix is out of range")
        xs, ys = zip(*pairs(values[used], dense), strict=True)
        columns = np.concatenate([columns.astype(np.int64) + i * width for i in range(len(xs))])
        shape, dense = (height, len(xs) * width), np.concatenate(ys)
        values, pattern = _by_rows(np.tile(rows, len(xs)), columns, np.concatenate(xs), shape)
        return _multiply_sparse(values, pattern, dense, ranks).astype(result.dtype, copy=False)
    dtype = np.int32 if pointers.dtype == indices.dtype == np.int32 else np.int64
    pointers, indices = (np.require(ints, dtype, ["C", "A"]) for ints in (pointers, indices))
    _native.multiply(values, ((height, width), is_by_rows, pointers, indices), dense, result, ranks)
    return result


def _sparse(a: Any, b: Any, ranks: Ranks | None) -> Array:
    """A product of which an operand is sparse."""
    if is_sparse(a) and is_sparse(b):
        raise TypeError("only one operand of a product may be sparse")
    is_second = is_sparse(b)
    if is_second and ranks is not None:
        ranks.note("with a sparse second factor")
    sparse, dense = (b.T, operand(a)) if is_second else (a, operand(b))
    _share_axes(sparse.ndim, dense.data.ndim, ranks)
    share_labels(dense.labels, [dense.data.ndim - 1 if is_second else 0], ranks)

    def turned(x: Array) -> Array:
        return x.T if is_second else x

    shape, kept = turned(dense.data).shape, None if dense.kept is None else turned(dense.kept)
    if sparse.ndim > 2 or len(shape) not in (1, 2) or sparse.shape[-1] != shape[0]:
        raise _mismatch(*[dense.data.shape, b.shape] if is_second else [a.shape, shape])
    values, pattern = _compress(sparse if sparse.ndim == 2 else sparse.tocoo().reshape(1, shape[0]))
    if kept is not None and not np.isfinite(values).all():
        raise ValueError("a sparse matrix must be finite to multiply a masked array")
    outputs = sparse.shape[:-1] + shape[1:]

    def compute(values: Array, numbers: Array) -> Array:
        product = _multiply_sparse(values, pattern, filled(turned(numbers), kept), ranks)
        return turned(product.reshape(outputs))

    def counts() -> Array:
        return turned(np.broadcast_to(count(shape, kept, (0,), ranks), outputs))

    result = exactly(compute, ranks, Operand(values), dense)
    result = as_matrix(result) if dense.is_matrix else result
    return with_mask(result, dense.is_masked, ranks, counts)


def _check_type(out: DType, result: Array) -> None:
    """Refuses an `out` whose elements would not be the true ones rounded once."""
    own = result.dtype
    if is_integer(own):
        if is_integer(out) and (result.astype(out) != result).any():
            raise ResultOverflowError(f"a result is too large for {out}")
    elif is_integer(out) or result_types(own, out)[0] != own:
        raise TypeError(f"`out` must have the precision of the product's {own}, but is {out}")


def _into(out: Any, product: Any, a: Any, b: Any, ranks: Ranks | None) -> Array:
    """A product in `out`, which may overlap an operand."""
    if is_lazy(a) or is_lazy(b):
        _dask.refuse(out=out)
    [out] = out if isinstance(out, tuple) else [out]
    # A fault in one rank's `out` must show before the others leave the call.
    check_out(out, getattr(out, "shape", ()))
    if ranks is not None:
        ranks.note(f"into {out.dtype} of the shape {out.shape}")
    result = np.asanyarray(product.__wrapped__(a, b, comm=ranks))
    check_out(out, result.shape)
    _check_type(out.dtype, np.asarray(result))
    if ranks is not None:
        ranks.conclude(result)
    deliver(result, out)
    return cast("Array", out)


def _plain_first(function: Product) -> Product:
    """`collective`, after a short cut for NumPy's own vectors and matrices of floats."""
    general, plain_product = collective(function), _native.plain_product

    @functools.wraps(function)
    def call(a: Any, b: Any, out: Array | None = None, *, comm: Any = None) -> Any:
        if out is None and comm is None and (result := plain_product(a, b)) is not None:
            return result
        return general(a, b, out, comm=comm)

    return cast("Product", call)


@_plain_first
def matmul(a: Any, b: Any, out: Array | None = None, *, comm: Any = None) -> Any:
    """The matrix product ``a @ b``, with each element correctly rounded.

    Shapes and stacks are as in `numpy.matmul`. Either operand may be a SciPy sparse matrix, if the
    other is a dense vector or matrix. Integers give exact integers of 64 bits, or an OverflowError.
    A float product's `out` must have its precision. With `comm`, each rank passes its part of the
    inner axis.

    >>> rb.matmul([[1e16, 1.0, -1e16], [0.1, 0.2, 0.3]], np.ones(3))
    array([1. , 0.6])
    """
    if out is not None:
        return _into(out, matmul, a, b, comm)
    if comm is None and is_plain(a) and is_plain(b):
        return deliver(_matmul((a, None), (b, None), None))
    if comm is None and type(a) is type(b) is np.ndarray:
        return _bare(_matmul, a, b)
    if is_lazy(a) or is_lazy(b):
        _dask.refuse(comm=comm)
        return _dask.matmul(matmul, a, b)
    if is_sparse(a) or is_sparse(b):
        return deliver(_sparse(a, b, comm))
    left, right = operand(a), operand(b)
    _check_product_labels(left, right, comm)
    check_labels(left.labels[-3::-1], right.labels[-3::-1])
    return _dense(_matmul, left, right, comm)


@_plain_first
def dot(a: Any, b: Any, out: Array | None = None, *, comm: Any = None) -> Any:
    """The product of `numpy.dot`, with each element correctly rounded. The rest is as for `matmul`.

    >>> print(rb.dot([1e300, 2.0, 1e300], [1e300, 3.0, -1e300]))
    6.0
    """
    if out is not None:
        return _into(out, dot, a, b, comm)
    if comm is None and is_plain(a) and is_plain(b):
        return deliver(_dot((a, None), (b, None), None))
    if comm is None and type(a) is type(b) is np.ndarray:
        return _bare(_dot, a, b)
    if is_lazy(a) or is_lazy(b):
        _dask.refuse(comm=comm)
        return _dask.dot(matmul, a, b)
    if is_sparse(a) or is_sparse(b):
        return deliver(_sparse(a, b, comm))
    left, right = operand(a), operand(b)
    _check_product_labels(left, right, comm)
    x, y = left.data.shape, right.data.shape
    if comm is not None and len(x) > 1 and len(y) > 2:
        comm.note(f"with the outer shapes {x[:-1]} and {y[:-2] + y[-1:]}")
    return _dense(_dot, left, right, comm)


@collective
def vdot(a: ArrayLike, b: ArrayLike, *, comm: Any = None) -> Any:
    """Σ conj(a)·b over the flattened operands, correctly rounded, as in `numpy.vdot`.

    >>> print(rb.vdot([1j, 2], [1j, 3]))
    (7+0j)
    """
    if is_lazy(a) or is_lazy(b):
        _dask.refuse(comm=comm)
        return _dask.vdot(a, b)
    left, right = operand(a), operand(b)
    check_labels(left.labels, right.labels)
    return _dense(_vdot, left, right, comm)
