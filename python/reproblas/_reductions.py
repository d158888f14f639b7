"""Sums, means, variances and norms over axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from . import _dask, _native
from ._arrays import (
    F64,
    U64,
    Array,
    Axis,
    axes_of,
    both,
    check_out,
    common_type,
    deliver,
    evaluate,
    floats,
    is_integer,
    is_lazy,
    is_plain,
    masked,
    one_axis,
    real_type,
    reduced_shape,
    result_types,
    unmask,
    weight_terms,
    weights_for,
)
from ._ranks import Ranks, collective, required

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def _is_integer_sum(data: Array, dtype: DTypeLike | None, out: Array | None) -> bool:
    asked = dtype if dtype is not None or out is None else out.dtype
    return is_integer(data.dtype) and (asked is None or is_integer(np.dtype(asked)))


def _reduce(
    statistic: str,
    skip_nan: bool,
    a: ArrayLike,
    axis: Axis,
    dtype: DTypeLike | None,
    out: Array | None,
    keepdims: bool,
    where: ArrayLike,
    ranks: Ranks | None,
    ddof: float = 0,
) -> Any:
    is_spread = statistic in ("var", "std")
    if where is True and dtype is None and out is None and is_plain(a) and a.ndim:
        terms: _native._Terms = (a, None, None, skip_nan, axes_of(axis, a.ndim))
        natural = real_type(a.dtype) if is_spread else a.dtype
        return deliver(evaluate(statistic, terms, natural, ranks, keepdims, ddof))
    if is_lazy(a) or is_lazy(where):
        _dask.refuse(out=out, comm=ranks)
        return _dask.reduce(statistic, skip_nan, a, axis, dtype, keepdims, where, ddof)
    data, mask = masked(a, where)
    if data.ndim == 0 and statistic == "sum" and axis in (0, -1):
        axis = None  # NumPy's sum allows these.
    axes = axes_of(axis, data.ndim)
    if out is not None:
        check_out(out, reduced_shape(data.shape, axes, keepdims))
    if statistic == "sum" and _is_integer_sum(data, dtype, out):
        kept = True if mask is None else mask
        total = np.asarray(np.sum(data, axes, dtype, keepdims=keepdims, where=kept))
        return deliver(total if ranks is None else ranks.sum_integers("sum", total), out)
    data = floats(data)
    terms = (data, None, mask, skip_nan, axes)
    natural = real_type(data.dtype) if is_spread else data.dtype
    rounded, final = result_types(natural, dtype, None if out is None else out.dtype)
    result = evaluate(statistic, terms, rounded, ranks, keepdims, ddof)
    return deliver(result.astype(final, copy=False), out)


@collective
def sum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The sum over the axes, correctly rounded.

    The arguments are those of `numpy.sum`, but `dtype` sets only the result's type. A masked
    array's mask is honoured, and a dask array gives a lazy result. With `comm`, the sum is over
    every rank's `a`, whose lengths may differ along the axes that are summed.

    >>> rb.sum([[0.1, 0.2, 0.3], [1e16, 1.0, -1e16]], axis=1)
    array([0.6, 1. ])
    """
    return _reduce("sum", False, a, axis, dtype, out, keepdims, where, comm)


@collective
def mean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The mean, correctly rounded, or NaN with no terms. The arguments are as for `sum`.

    >>> print(rb.mean([0.1, 0.1, 0.1]))
    0.1
    """
    return _reduce("mean", False, a, axis, dtype, out, keepdims, where, comm)


@collective
def nansum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The `sum` of the elements that are not NaN.

    >>> print(rb.nansum([0.1, np.nan, 0.2, 0.3]))
    0.6
    """
    return _reduce("sum", True, a, axis, dtype, out, keepdims, where, comm)


@collective
def nanmean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The `mean` of the elements that are not NaN.

    >>> print(rb.nanmean([0.1, np.nan, 0.2, 0.3]))
    0.2
    """
    return _reduce("mean", True, a, axis, dtype, out, keepdims, where, comm)


@collective
def var(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The variance about the true mean, correctly rounded.

    It divides by n − `ddof`, and is NaN unless that is positive. The rest is as for `sum`.

    >>> print(rb.var(3e9 + np.array([0, 1, 2, 4])))
    2.1875
    """
    return _reduce("var", False, a, axis, dtype, out, keepdims, where, comm, ddof)


@collective
def std(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The square root of the true `var`, correctly rounded.

    >>> print(rb.std([0.1, 0.1, 0.1]))
    0.0
    """
    return _reduce("std", False, a, axis, dtype, out, keepdims, where, comm, ddof)


@collective
def nanvar(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The `var` of the elements that are not NaN.

    >>> print(rb.nanvar([1.0, np.nan, 4.0], ddof=1))
    4.5
    """
    return _reduce("var", True, a, axis, dtype, out, keepdims, where, comm, ddof)


@collective
def nanstd(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    comm: Any = None,
) -> Any:
    """The `std` of the elements that are not NaN.

    >>> print(rb.nanstd([1.0, np.nan, 4.0]))
    1.5
    """
    return _reduce("std", True, a, axis, dtype, out, keepdims, where, comm, ddof)


@collective
def average(
    a: ArrayLike,
    axis: Axis = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    skipna: bool = False,
    comm: Any = None,
) -> Any:
    """The weighted mean Σwx / Σw, correctly rounded. With `returned`, also Σw.

    The weights have the shape of `a`, or its lengths along `axis`. Failing that, weights that have
    two or more axes of their own may just broadcast to `a`. An element that `where`, a mask or
    `skipna` leaves out takes its weight with it.

    If an output's weights sum to zero, that is a ZeroDivisionError, as in NumPy. But the output is
    NaN if some of its elements were left out, or if it is lazy.

    >>> print(rb.average([np.nan, 1.5, 4.0], weights=[2, 1, 3], skipna=True))
    3.375
    """
    if is_lazy(a) or is_lazy(weights) or is_lazy(where):
        _dask.refuse(comm=comm)
        return _dask.average(a, axis, weights, returned, keepdims, where, skipna)
    data, mask = masked(a, where)
    data, axes = floats(data), axes_of(axis, data.ndim)
    dtype, factor = data.dtype, None
    if weights is not None:
        factor, kept = unmask(weights)
        factor = floats(weights_for(factor, data.shape, axes))
        mask = both(mask, None if kept is None else weights_for(kept, data.shape, axes))
        dtype = common_type(dtype, factor.dtype)
    terms = (data, factor, mask, skipna, axes)
    if returned and comm is not None:
        # This takes a second exchange, which a rank that returns only the mean would not join.
        _native.agree("an average that returns its weights", comm)
    result = evaluate("mean", terms, dtype, comm, keepdims)
    # Every rank has the same result, so all take the same branches.
    if factor is not None and np.isnan(result).any():
        _check_weights(terms, comm)
    if not returned:
        return deliver(result)
    total = evaluate("sum", weight_terms(terms), real_type(dtype), comm, keepdims)
    return deliver(result), deliver(total.astype(dtype, copy=False))


def _check_weights(terms: _native._Terms, ranks: Ranks | None) -> None:
    is_zero = evaluate("sum", weight_terms(terms), F64, ranks).view(U64) == 0
    if is_zero.any():
        data, _, _, _, axes = terms
        kept = evaluate("count", terms, U64, ranks)
        there = evaluate("count", (data, None, None, False, axes), U64, ranks)
        if (is_zero & (kept == there)).any():
            raise ZeroDivisionError("the weights sum to zero, so they can't be normalised")


@collective
def norm(
    x: ArrayLike,
    ord: float | Literal["fro"] | None = None,
    axis: Axis = None,
    keepdims: bool = False,
    *,
    comm: Any = None,
) -> Any:
    """A vector's 2-norm or 1-norm, or a matrix's Frobenius norm, correctly rounded.

    The arguments are those of `numpy.linalg.norm`. The 1-norm takes only real numbers.

    >>> print(rb.norm([3e-200, 4e-200]), rb.norm([0.1, -0.2, 0.3], 1))
    5e-200 0.6
    """
    data, mask = unmask(x)
    data, axes = floats(data), axes_of(axis, data.ndim)
    statistic = "norm"
    if ord is not None or axes is not None:
        ndim = data.ndim if axes is None else len(axes)
        if ndim not in (1, 2):
            raise ValueError(f"a norm is over one axis or two, not {ndim}")
        if ord not in ((None, 1, 2) if ndim == 1 else (None, "fro", "f")):
            known = "a vector's 1 and 2" if ndim == 1 else "a matrix's 'fro'"
            raise ValueError(f"the norm of order {ord!r} is not one of ours, which are {known}")
        if ord == 1:
            statistic = "asum"
            if data.dtype.kind == "c":
                raise TypeError("the 1-norm takes only real numbers, since moduli are rounded")
    terms = (data, None, mask, False, axes)
    return deliver(evaluate(statistic, terms, real_type(data.dtype), comm, keepdims))


def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """The sum of each prefix along an axis, correctly rounded.

    The arguments are those of `numpy.cumsum`. A masked element adds nothing.

    >>> rb.cumsum([1e16, 1.0, -1e16])
    array([1.e+16, 1.e+16, 1.e+00])
    """
    data, mask = unmask(a)
    if mask is not None:
        data = np.where(mask, data, np.zeros((), data.dtype))
    if axis is None or data.ndim == 0:
        data = data.reshape(-1)
    along = 0 if axis is None else one_axis(axis, data.ndim)
    if out is not None:
        check_out(out, data.shape)
    if _is_integer_sum(data, dtype, out):
        return deliver(np.cumsum(data, along, dtype), out)
    data = floats(data)
    rounded, final = result_types(data.dtype, dtype, None if out is None else out.dtype)
    result = np.empty(data.shape, rounded)
    _native.cumsum((data, None, None, False, None), along, result)
    return deliver(result.astype(final, copy=False), out)


def allreduce(a: ArrayLike, comm: Any) -> Any:
    """Each element summed over the ranks of an mpi4py communicator, correctly rounded.

    Every rank passes an array of the same shape and type, and gets the same new array.
    """
    return sum(a, axis=(), comm=required(comm))


@collective
def digest(a: ArrayLike, *, comm: Any = None) -> int:
    """A 64-bit fingerprint of the elements' bits, to find where two runs first differ.

    It doesn't depend on their order, or on how they are split among ranks.

    >>> rb.digest([1.0, 2.0]) == rb.digest([2.0, 1.0]) != rb.digest([1.0, 2.0 + 2**-51])
    True
    """
    data, mask = unmask(a)
    return int(evaluate("digest", (floats(data), None, mask, False, None), U64, comm))
