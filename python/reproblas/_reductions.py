"""Sums, means, variances and norms over axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from . import _dask, _integers, _native
from ._arrays import (
    F64,
    HALVES,
    U64,
    Array,
    Axis,
    DType,
    axes_of,
    common_type,
    float_type,
    is_integer,
    is_plain,
    is_plain_integer,
    one_axis,
    real_type,
    reduced_shape,
    result_types,
)
from ._floats import floats, parts
from ._labels import share_labels
from ._mode import in_default_mode
from ._operands import is_lazy, operand
from ._ranks import Ranks, collective, required
from ._results import (
    as_matrix,
    check_out,
    count,
    deliver,
    evaluate,
    filled,
    weight_terms,
    with_mask,
)
from ._roles import chosen, weighted
from ._totals import Sums

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def _float_types(
    natural: DType, terms: DType, dtype: DTypeLike | None, out: Array | None
) -> tuple[DType, DType]:
    """As `result_types`. Integers may be summed as such, and then rounded to `out`."""
    if out is not None and dtype is not None and is_integer(terms) and is_integer(np.dtype(dtype)):
        dtype = None
    return result_types(natural, dtype, out)


def _ddof(ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously: they are one")
    return ddof if correction is None else correction


def _first_term(initial: ArrayLike, ranks: Ranks | None) -> Array | None:
    """The argument `initial` as the engine reads it, unless it is zero."""
    first = operand(initial).floats()
    if first.ndim:
        raise ValueError(f"`initial` must be one number, but has the shape {first.shape}")
    if first.dtype != HALVES and first == 0:
        return None
    if ranks is not None:
        ranks.note(f"from {first.item()}")
    return first


def _sum_from(first: Array, terms: _native._Terms, dtype: DType, ranks: Ranks | None) -> Array:
    """The sums with one more term each, which counts once however many ranks there are."""
    totals = Sums(reduced_shape(terms[0].shape, terms[4]))
    totals._table.add(terms)
    if ranks is not None:
        kept = [] if terms[4] is None else sorted(set(range(terms[0].ndim)) - set(terms[4]))
        ranks.note(f"keeping the axes {kept}")
        totals._table.all_reduce(ranks)
    return totals._value_from(first, dtype)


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
    weights: ArrayLike | None = None,
    initial: ArrayLike | None = None,
) -> Any:
    first = None if initial is None else _first_term(initial, ranks)
    is_bare = where is True and dtype is out is weights is first is None
    if is_bare and axis is None and ranks is None and keepdims is False:
        scalar = _native.plain_reduction(statistic, ddof, skip_nan, a)
        if scalar is not None:
            return scalar
    is_spread = statistic in ("var", "std")
    if is_bare and is_plain(a) and a.ndim:
        terms: _native._Terms = (a, None, None, skip_nan, axes_of(axis, a.ndim))
        natural = real_type(a.dtype) if is_spread else a.dtype
        plain = evaluate(statistic, terms, natural, ranks, keepdims, ddof)
        if ranks is None:
            return deliver(plain)
        return deliver(
            with_mask(plain, False, ranks, lambda: count(a.shape, None, terms[4], ranks))
        )
    if is_bare and ranks is None and is_plain_integer(a) and a.ndim:
        axes = axes_of(axis, a.ndim)
        if statistic != "sum":
            terms = (floats(a), None, None, False, axes)
            return deliver(evaluate(statistic, terms, F64, None, keepdims, ddof))
        if not keepdims:
            return deliver(_integers.plain_sum(a, axes))
    if is_lazy(a) or is_lazy(where) or is_lazy(weights):
        _dask.refuse(out=out, comm=ranks)
        return _dask.reduce(
            statistic, skip_nan, a, axis, dtype, keepdims, where, ddof, weights, first
        )
    x = chosen(a, where)
    data = x.data
    if data.ndim == 0 and statistic == "sum" and axis in (0, -1):
        axis = None  # NumPy's sum allows these.
    axes = axes_of(axis, data.ndim)
    share_labels(x.labels, axes, ranks)
    natural, factor = float_type(data.dtype), None
    if weights is not None:
        x, factor = weighted(x, operand(weights), axes, ranks is not None)
        natural = common_type(natural, factor.dtype)
    shape = reduced_shape(data.shape, axes, keepdims or (x.is_matrix and axes is not None))
    if out is not None:
        check_out(out, shape)
    result = None
    integer = _integers.sum_type(data.dtype, dtype, out) if statistic == "sum" else None
    if integer is not None and first is None:
        result = _integers.sum(x, skip_nan, axes, integer, ranks)
    if result is None:
        terms = (x.floats(), factor, x.kept, skip_nan, axes)
        if integer is None or first is None:
            rounded, final = _float_types(
                real_type(natural) if is_spread else natural, data.dtype, dtype, out
            )
        else:
            rounded = final = integer
        if ranks is not None and (final != rounded or first is not None):
            ranks.note(f"as {final}")
        if first is None:
            result = evaluate(statistic, terms, rounded, ranks, False, ddof).astype(
                final, copy=False
            )
        else:
            result = _sum_from(first, terms, final, ranks)
    result = as_matrix(result.reshape(shape)) if x.is_matrix else result.reshape(shape)
    result = with_mask(result, x.is_masked, ranks, lambda: count(data.shape, x.kept, axes, ranks))
    if ranks is not None:
        ranks.conclude(result)
    return deliver(result, out)


@collective
def sum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
    *,
    comm: Any = None,
) -> Any:
    """The sum over the axes, correctly rounded.

    The arguments are those of `numpy.sum`, but `dtype` sets only the result's type, and `initial`
    is one more exact term. An integer result is exact, or an OverflowError. A masked array gives a
    masked result, and a dask array a lazy one. With `comm`, the sum is over every rank's `a`, whose
    lengths may differ along the axes that are summed.

    >>> rb.sum([[0.1, 0.2, 0.3], [1e16, 1.0, -1e16]], axis=1)
    array([0.6, 1. ])
    """
    return _reduce("sum", False, a, axis, dtype, out, keepdims, where, comm, 0, None, initial)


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
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
    *,
    comm: Any = None,
) -> Any:
    """The `sum` of the elements that are not NaN.

    >>> print(rb.nansum([0.1, np.nan, 0.2, 0.3]))
    0.6
    """
    return _reduce("sum", True, a, axis, dtype, out, keepdims, where, comm, 0, None, initial)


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
    weights: ArrayLike | None = None,
    correction: float | None = None,
    comm: Any = None,
) -> Any:
    """The variance about the true mean, correctly rounded.

    It divides by n − `ddof`, and is NaN unless that is positive. `correction` is another name for
    `ddof`. With `weights`, which line up as in `average` and must not be negative, it is
    Σw·|x − mean|² / (Σw − `ddof`). The rest is as for `sum`.

    >>> print(rb.var(3e9 + np.array([0, 1, 2, 4])), rb.var([0, 1, 3], weights=[1, 2, 1]))
    2.1875 1.1875
    """
    ddof = _ddof(ddof, correction)
    return _reduce("var", False, a, axis, dtype, out, keepdims, where, comm, ddof, weights)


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
    weights: ArrayLike | None = None,
    correction: float | None = None,
    comm: Any = None,
) -> Any:
    """The square root of the true `var`, correctly rounded.

    >>> print(rb.std([0.1, 0.1, 0.1]))
    0.0
    """
    ddof = _ddof(ddof, correction)
    return _reduce("std", False, a, axis, dtype, out, keepdims, where, comm, ddof, weights)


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
    weights: ArrayLike | None = None,
    correction: float | None = None,
    comm: Any = None,
) -> Any:
    """The `var` of the elements that are not NaN.

    >>> print(rb.nanvar([1.0, np.nan, 4.0], ddof=1))
    4.5
    """
    ddof = _ddof(ddof, correction)
    return _reduce("var", True, a, axis, dtype, out, keepdims, where, comm, ddof, weights)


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
    weights: ArrayLike | None = None,
    correction: float | None = None,
    comm: Any = None,
) -> Any:
    """The `std` of the elements that are not NaN.

    >>> print(rb.nanstd([1.0, np.nan, 4.0]))
    1.5
    """
    ddof = _ddof(ddof, correction)
    return _reduce("std", True, a, axis, dtype, out, keepdims, where, comm, ddof, weights)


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

    Weights with as many axes as `axis` names have the lengths of `a` along those. Others need two
    axes or more, and broadcast to `a`. Weights that could have no effect are a ValueError. An
    element that `where`, a mask or `skipna` leaves out takes its weight with it.

    If an output's weights sum to zero, that is a ZeroDivisionError, as in NumPy. But the output is
    NaN if some of its elements were left out, or if it is lazy.

    >>> print(rb.average([np.nan, 1.5, 4.0], weights=[2, 1, 3], skipna=True))
    3.375
    """
    skipna = bool(skipna)
    if weights is None and not returned:
        return _reduce("mean", skipna, a, axis, None, None, keepdims, where, comm)
    if is_lazy(a) or is_lazy(weights) or is_lazy(where):
        _dask.refuse(comm=comm)
        return _dask.average(a, axis, weights, returned, keepdims, where, skipna)
    x = chosen(a, where)
    data, axes = x.floats(), axes_of(axis, x.data.ndim)
    share_labels(x.labels, axes, comm)
    dtype, factor = float_type(data.dtype), None
    if weights is not None:
        x, factor = weighted(x, operand(weights), axes, comm is not None)
        dtype = common_type(dtype, factor.dtype)
    mask, is_masked, is_matrix = x.kept, x.is_masked, x.is_matrix
    terms = (data, factor, mask, skipna, axes)
    if returned and comm is not None:
        # This takes a second exchange, which a rank that returns only the mean would not join.
        comm.note("returned=True")

    def finished(statistic: str, terms: _native._Terms, rounded: DType) -> Array:
        has_axes = keepdims or (is_matrix and axes is not None)
        result = evaluate(statistic, terms, rounded, comm, has_axes).astype(dtype, copy=False)
        result = as_matrix(result) if is_matrix else result
        return with_mask(result, is_masked, comm, lambda: count(data.shape, mask, axes, comm))

    result = finished("mean", terms, dtype)
    # Every rank has the same result, so all take the same branches.
    if factor is not None and np.count_nonzero(np.isnan(np.asarray(result))):
        _check_weights(terms, comm)
    if not returned:
        return deliver(result)
    return deliver(result), deliver(finished("sum", weight_terms(terms), real_type(dtype)))


def _check_weights(terms: _native._Terms, ranks: Ranks | None) -> None:
    is_zero = evaluate("sum", weight_terms(terms), F64, ranks).view(U64) == 0
    if is_zero.any():
        data, _, _, _, axes = terms
        kept = evaluate("count", terms, U64, ranks)
        if (is_zero & (kept == count(data.shape, None, axes, ranks))).any():
            raise ZeroDivisionError("the weights sum to zero, so they can't be normalised")


def _norm_of(ord: object, data: Any, axes: tuple[int, ...] | None) -> str:
    """The statistic that is the norm of this order."""
    if ord is None and axes is None:
        return "norm"
    ndim = data.ndim if axes is None else len(axes)
    if ndim not in (1, 2):
        raise ValueError(f"a norm is over one axis or two, not {ndim}")
    if ord not in ((None, 1, 2) if ndim == 1 else (None, "fro", "f")):
        known = "a vector's 1 and 2" if ndim == 1 else "a matrix's 'fro'"
        raise ValueError(f"the norm of order {ord!r} is not one of ours, which are {known}")
    if ord == 1 and data.dtype.kind == "c":
        raise TypeError("the 1-norm takes only real numbers, since moduli are rounded")
    return "asum" if ord == 1 else "norm"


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
    if ord is None and axis is comm is None and type(x) is np.ndarray:
        dtype = real_type(float_type(x.dtype))
        return deliver(
            evaluate("norm", (floats(x), None, None, False, None), dtype, None, keepdims)
        )
    if is_lazy(x):
        _dask.refuse(comm=comm)
        array = _dask.lazy(x)[0]
        return _dask.norm(_norm_of(ord, array, axes_of(axis, array.ndim)), array, axis, keepdims)
    given = operand(x)
    data, mask, axes = given.floats(), given.kept, axes_of(axis, given.data.ndim)
    share_labels(given.labels, axes, comm)
    statistic = _norm_of(ord, data, axes)
    terms = (data, None, mask, False, axes)
    result = evaluate(statistic, terms, real_type(float_type(data.dtype)), comm, keepdims)
    return deliver(
        with_mask(result, given.is_masked, comm, lambda: count(data.shape, mask, axes, comm))
    )


@in_default_mode
def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """The sum of each prefix along an axis, correctly rounded.

    The arguments are those of `numpy.cumsum`. A masked element adds nothing, and stays masked.

    >>> rb.cumsum([1e16, 1.0, -1e16])
    array([1.e+16, 1.e+16, 1.e+00])
    """
    return _cumsum(False, a, axis, dtype, out)


@in_default_mode
def nancumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """The `cumsum` in which a NaN adds nothing.

    >>> rb.nancumsum([0.1, np.nan, 0.2, 0.3])
    array([0.1, 0.1, 0.3, 0.6])
    """
    return _cumsum(True, a, axis, dtype, out)


def _cumsum(
    skip_nan: bool,
    a: ArrayLike,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: Array | None,
) -> Any:
    if dtype is out is None and is_plain_integer(a) and a.ndim == 1 and axis is None:
        return _integers.cumsum(a, 0)
    if is_lazy(a):
        _dask.refuse(out=out)
        return _dask.cumsum(nancumsum if skip_nan else cumsum, a, axis, dtype, skip_nan)
    x = operand(a)
    has_nulls = x.nulls is not None and not skip_nan
    data = filled(x.floats() if has_nulls else x.data, x.kept)
    if axis is None or data.ndim == 0:
        data = data.reshape(-1)
    along = 0 if axis is None else one_axis(axis, data.ndim)
    if out is not None:
        check_out(out, (1, data.size) if x.is_matrix and axis is None else data.shape)
    if (integer := _integers.sum_type(data.dtype, dtype, out)) is not None:
        result = _integers.cumsum(data, along, integer)
    else:
        rounded, final = _float_types(float_type(data.dtype), data.dtype, dtype, out)
        result = _float_cumsum(floats(data), along, rounded, skip_nan).astype(final, copy=False)
    result = as_matrix(result) if x.is_matrix else result
    if x.is_masked:
        result = np.ma.MaskedArray(result, x.kept is not None and ~x.kept.reshape(result.shape))
    return deliver(result, out)


def _float_cumsum(data: Array, axis: int, dtype: DType, skip_nan: bool) -> Array:
    if data.dtype == HALVES:
        # With each number's parts as two terms, every second prefix is one of ours.
        shape = (*data.shape[:axis], 2 * data.shape[axis], *data.shape[axis + 1 :])
        terms = np.stack(parts(data), axis + 1).reshape(shape)
        prefixes = _float_cumsum(terms, axis, dtype, skip_nan)
        return prefixes[(slice(None),) * axis + (slice(1, None, 2),)].copy()
    result = np.empty(data.shape, dtype)
    _native.cumsum((data, None, None, skip_nan, None), axis, result)
    return result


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
    x = operand(a)
    return int(evaluate("digest", (x.floats(), None, x.kept, False, None), U64, comm))
