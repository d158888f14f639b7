"""Reductions along axes: a `Partial` for each chunk, merged in a tree."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array, Axis, DType, axes_of, common_type, float_type, real_type, result_types
from .._integers import sum_type
from .._labels import Labels, check_labels
from .._operands import is_lazy, operand
from .._results import deliver
from .._roles import check_where, flags_of, placed, weight_axes
from .arrays import lazy, meta
from .partial import Formula

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@dataclass(frozen=True)
class _Tasks:
    formula: Formula
    axes: tuple[int, ...]
    is_whole: bool

    def start(self, a: Any, second: Any, where: Any) -> Any:
        return self.formula.start(a, second, where, self.axes, is_whole=self.is_whole)

    def finish(self, parts: Any, keepdims: bool, computing_meta: bool = False, **_: Any) -> Any:
        if computing_meta:
            # Dask asks for the result's type, and passes the one that we gave it.
            return parts
        result = self.formula.finish(parts)
        return deliver(np.expand_dims(result, self.axes) if keepdims else result)


def over(
    formula: Formula,
    a: Any,
    axes: tuple[int, ...],
    keepdims: bool = False,
    second: Any = None,
    where: Any = None,
) -> Any:
    """The reduction of dask arrays that broadcast."""
    import dask.array as da

    formula, indices = replace(formula, has_second=second is not None), tuple(range(a.ndim))
    given = [each for each in (a, second, where) if each is not None]
    is_whole = all(
        each.numblocks[axis - a.ndim] == 1
        for each in given
        for axis in axes
        if a.ndim - axis <= each.ndim
    )
    tasks, operands = _Tasks(formula, axes, is_whole), [a, indices]
    for each, default in (second, None), (where, True):
        operands += [default, None] if each is None else [each, indices[a.ndim - each.ndim :]]
    chunk = meta(a.ndim, formula.dtype, *given)
    return da.reduction(
        da.blockwise(tasks.start, indices, *operands, meta=chunk, token="reproblas-chunk"),
        formula.merge,
        tasks.finish,
        combine=formula.merge,
        axis=axes,
        keepdims=keepdims,
        dtype=formula.dtype,
        concatenate=False,
        meta=chunk if keepdims else meta(a.ndim - len(axes), formula.dtype, *given),
        name=f"reproblas-{formula.statistic}",
    )


def formula_of(
    statistic: str, skip_nan: bool, terms: DType, dtype: DTypeLike | None = None, ddof: float = 0
) -> Formula:
    """The formula for terms of one type, whose result may be asked for in another."""
    if not math.isfinite(ddof):
        raise ValueError("ddof must be finite")
    natural = float_type(terms)
    final = sum_type(terms, dtype) if statistic == "sum" else None
    if final is None:
        natural = natural if statistic in ("sum", "mean") else real_type(natural)
        final = result_types(natural, dtype)[1]
    return Formula(statistic, skip_nan, final, ddof)


def lazy_where(where: Any, a: Any, labels: Labels) -> Any:
    if where is True:
        return None
    if is_lazy(where):
        flags, own = lazy(where)
    else:
        given = flags_of(where)
        flags, own = lazy(given.data)[0], given.labels
    # Unknown lengths are NaN, and dask checks them when it aligns the chunks.
    shapes = [tuple(-1 if math.isnan(n) else n for n in x.shape) for x in (flags, a)]
    check_where(flags.dtype, *shapes)
    check_labels(labels[::-1], own[::-1])
    return flags


def _axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    axes = axes_of(axis, ndim)
    return tuple(range(ndim)) if axes is None else axes


def _keeps_axes(a: Any, axis: Axis) -> bool:
    """Whether it is a matrix, whose results must broadcast against it though dask makes arrays."""
    return axis is not None and isinstance(a, np.ndarray) and operand(a).is_matrix


def reduce(
    statistic: str,
    skip_nan: bool,
    a: Any,
    axis: Axis,
    dtype: DTypeLike | None,
    keepdims: bool,
    where: Any,
    ddof: float,
    weights: Any = None,
    initial: Array | None = None,
) -> Any:
    keepdims = keepdims or _keeps_axes(a, axis)
    a, labels = lazy(a)
    axes, terms = _axes(axis, a.ndim), a.dtype
    if weights is not None:
        weights = placed_weights(weights, a, labels, None if axis is None else axes)
        terms = common_type(terms, weights.dtype)
    formula = replace(formula_of(statistic, skip_nan, terms, dtype, ddof), initial=initial)
    return over(formula, a, axes, keepdims, weights, lazy_where(where, a, labels))


def placed_weights(weights: Any, a: Any, labels: Labels, axes: tuple[int, ...] | None) -> Any:
    """Any weights as a dask array that broadcasts to `a`."""
    weights, own = lazy(weights)
    along = weight_axes(weights.shape, a.shape, axes)
    check_labels(labels and [labels[i] for i in along], own)
    return placed(weights, along, a.ndim)


def norm(statistic: str, a: Any, axis: Axis, keepdims: bool) -> Any:
    return over(formula_of(statistic, False, a.dtype), a, _axes(axis, a.ndim), keepdims)


def average(
    a: Any, axis: Axis, weights: Any, returned: bool, keepdims: bool, where: Any, skip_nan: bool
) -> Any:
    keepdims = keepdims or _keeps_axes(a, axis)
    a, labels = lazy(a)
    axes, dtype, where = _axes(axis, a.ndim), float_type(a.dtype), lazy_where(where, a, labels)
    if weights is not None:
        weights = placed_weights(weights, a, labels, None if axis is None else axes)
        dtype = common_type(dtype, weights.dtype)

    def result(statistic: str) -> Any:
        return over(Formula(statistic, skip_nan, dtype), a, axes, keepdims, weights, where)

    return (result("mean"), result("weights")) if returned else result("mean")
