"""Lazy reductions of dask arrays: exact totals for each chunk, merged in a tree, rounded last."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import (
    U64,
    Axis,
    DType,
    axes_of,
    both,
    check_where,
    common_type,
    evaluate,
    float_type,
    floats,
    is_integer,
    is_lazy,
    masked,
    real_type,
    reduced_shape,
    result_types,
    unmask,
    weight_terms,
    weights_for,
)
from ._totals import Moments, Sums, Totals

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@dataclass(frozen=True)
class Reduction:
    """What every task of one reduction knows."""

    # One of the engine's, or "weights" for the Σw of a mean.
    statistic: str
    skip_nan: bool
    axes: tuple[int, ...]
    dtype: DType
    ddof: float = 0

    def gather(self, a: Any, where: Any, weights: Any) -> tuple[Totals, ...]:
        """The totals of one chunk, and for a mean those of its weights."""
        data, mask = masked(a, where)
        if weights is not None:
            weights, kept = unmask(weights)
            weights, mask = floats(weights), both(mask, kept)
        terms = (floats(data), weights, mask, self.skip_nan, self.axes)
        shape = reduced_shape(data.shape, self.axes)
        totals = Moments(shape) if self.statistic in ("var", "std") else Sums(shape)
        totals._table.add(weight_terms(terms) if self.statistic == "weights" else terms)
        if self.statistic != "mean":
            return (totals,)
        if weights is None:
            return totals, Sums(shape).add(evaluate("count", terms, U64))
        divisors = Sums(shape)
        divisors._table.add(weight_terms(terms))
        return totals, divisors

    def merge(self, parts: Any, **_: Any) -> Any:
        """Merges what `gather` gives, in nested lists."""
        if not isinstance(parts, list):
            return parts
        merged = self.merge(parts[0])
        for part in parts[1:]:
            merged = tuple(map(operator.add, merged, self.merge(part)))
        return merged

    def finish(self, parts: Any, keepdims: bool, **_: Any) -> Any:
        totals, *divisors = self.merge(parts)
        statistic = "sum" if self.statistic == "weights" else self.statistic
        result = totals._read(statistic, self.dtype, self.ddof, *divisors)
        return np.expand_dims(result, self.axes) if keepdims else result

    def over(self, a: Any, where: Any, weights: Any, keepdims: bool) -> Any:
        import dask.array as da

        indices = tuple(range(a.ndim))
        operands = []
        for operand in (a, where, weights):
            operands += [operand, indices[a.ndim - operand.ndim :] if is_lazy(operand) else None]
        meta = np.empty((0,) * a.ndim, self.dtype)
        parts = da.blockwise(self.gather, indices, *operands, meta=meta, token="reproblas-chunk")
        return da.reduction(
            parts,
            self.merge,
            self.finish,
            combine=self.merge,
            axis=self.axes,
            keepdims=keepdims,
            dtype=self.dtype,
            concatenate=False,
            meta=meta if keepdims else np.zeros(reduced_shape(meta.shape, self.axes), self.dtype),
            name=f"reproblas-{self.statistic}",
        )


def refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise TypeError(f"`{name}` can't be used with a dask array")


def _lazy(a: Any) -> Any:
    import dask.array as da

    # xarray's containers keep theirs in `data`.
    array = getattr(a, "data", a) if is_lazy(a) else da.from_array(np.asanyarray(a), chunks=-1)
    if not isinstance(array, da.Array):
        raise TypeError(f"of dask's collections only arrays can be reduced, not {type(a).__name__}")
    return array


def _operands(a: Any, axis: Axis, where: Any) -> tuple[Any, tuple[int, ...], Any]:
    a = _lazy(a)
    axes = axes_of(axis, a.ndim)
    if where is not True:
        where = _lazy(where if hasattr(where, "dtype") else np.asarray(where, bool))
        # Unknown lengths are NaN, and dask checks them when it aligns the chunks.
        shapes = [tuple(-1 if math.isnan(n) else n for n in x.shape) for x in (where, a)]
        check_where(where.dtype, *shapes)
    return a, tuple(range(a.ndim)) if axes is None else axes, where


def reduce(
    statistic: str,
    skip_nan: bool,
    a: Any,
    axis: Axis,
    dtype: DTypeLike | None,
    keepdims: bool,
    where: Any,
    ddof: float,
) -> Any:
    import dask.array as da

    a, axes, where = _operands(a, axis, where)
    natural = float_type(a.dtype)
    if statistic == "sum" and is_integer(a.dtype) and is_integer(np.dtype(dtype or a.dtype)):
        kept = da.ma.filled(a, 0) * (True if where is True else da.ma.filled(where, False))
        return kept.sum(axes, dtype, keepdims)
    if not math.isfinite(ddof):
        raise ValueError("ddof must be finite")
    final = result_types(real_type(natural) if statistic in ("var", "std") else natural, dtype)[1]
    return Reduction(statistic, skip_nan, axes, final, ddof).over(a, where, None, keepdims)


def average(
    a: Any, axis: Axis, weights: Any, returned: bool, keepdims: bool, where: Any, skip_nan: bool
) -> Any:
    a, axes, where = _operands(a, axis, where)
    dtype = float_type(a.dtype)
    if weights is not None:
        weights = weights_for(_lazy(weights), a.shape, None if axis is None else axes)
        dtype = common_type(dtype, float_type(weights.dtype))
    mean, total = (
        Reduction(statistic, skip_nan, axes, dtype).over(a, where, weights, keepdims)
        for statistic in ("mean", "weights")
    )
    return (mean, total) if returned else mean
