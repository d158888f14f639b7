"""Lazy reductions of dask arrays: exact totals for each chunk, merged in a tree, rounded last."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import (
    F64,
    U64,
    Axis,
    DType,
    axes_of,
    both,
    common_type,
    float_type,
    is_integer,
    real_type,
    reduced_shape,
    result_types,
)
from ._integers import checked, near_sum, sum_type, wrapped_sum
from ._labels import Labels, check_labels
from ._operands import is_lazy, labels_of, operand
from ._results import deliver, evaluate, weight_terms
from ._roles import check_where, chosen, flags_of, placed, weight_axes
from ._totals import Moments, Sums

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from . import _native


@dataclass(frozen=True)
class Reduction:
    """What every task of one reduction knows."""

    # One of the engine's, or "weights" for the Σw of a mean.
    statistic: str
    skip_nan: bool
    axes: tuple[int, ...]
    dtype: DType
    ddof: float = 0
    # The names of the lazy operands that follow the data.
    options: tuple[str, ...] = ()

    def gather(self, a: Any, *given: Any) -> tuple[Any, ...]:
        """What merges by adding: whether a chunk is masked, which outputs it has terms for, and
        their totals."""
        options = dict(zip(self.options, given, strict=True))
        x = chosen(a, options.get("where", True))
        data, mask, is_masked, weights = x.data, x.kept, x.is_masked, None
        if "weights" in options:
            w = operand(options["weights"])
            weights, mask, is_masked = w.floats(), both(mask, w.kept), is_masked or w.is_masked
        has_terms: Any = np.bool_(all(data.shape[axis] for axis in self.axes))
        if mask is not None:
            has_terms = np.broadcast_to(mask, data.shape).any(self.axes)
        if not is_integer(self.dtype):
            terms = (x.floats(), weights, mask, self.skip_nan, self.axes)
            return is_masked, has_terms, *self._totals(terms)
        # An empty chunk can be of any type.
        wrapped, is_small = wrapped_sum(data if data.size else data.astype(U64), mask, self.axes)
        near = wrapped.astype(F64) if is_small else near_sum(data, mask, self.axes)
        # NumPy warns when a scalar wraps, but not when an array does.
        return is_masked, has_terms, wrapped.view(U64)[None], near

    def _totals(self, terms: _native._Terms) -> tuple[Any, ...]:
        """The totals of one chunk, and for a mean those of its weights."""
        shape = reduced_shape(terms[0].shape, self.axes)
        totals = Moments(shape) if self.statistic in ("var", "std") else Sums(shape)
        totals._table.add(weight_terms(terms) if self.statistic == "weights" else terms)
        if self.statistic != "mean":
            return (totals,)
        if terms[1] is None:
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

    def finish(self, parts: Any, keepdims: bool, computing_meta: bool = False, **_: Any) -> Any:
        if computing_meta:
            # Dask asks for the result's type, and passes the one that we gave it.
            return parts
        is_masked, has_terms, totals, *more = self.merge(parts)
        if is_integer(self.dtype):
            result = checked(totals[0, ...], more[0], self.dtype)
        else:
            statistic = "sum" if self.statistic == "weights" else self.statistic
            result = np.asarray(totals._read(statistic, self.dtype, self.ddof, *more))
        if is_masked:
            result = np.ma.MaskedArray(result, ~np.broadcast_to(has_terms, result.shape))
        return deliver(np.expand_dims(result, self.axes) if keepdims else result)

    def over(self, a: Any, keepdims: bool, **options: Any) -> Any:
        import dask.array as da

        given = {name: each for name, each in options.items() if each is not None}
        plan, indices = replace(self, options=tuple(given)), tuple(range(a.ndim))
        operands = []
        for each in (a, *given.values()):
            operands += [each, indices[a.ndim - each.ndim :]]
        is_masked = any(np.ma.isMaskedArray(each._meta) for each in (a, *given.values()))
        zeros = np.ma.zeros if is_masked else np.zeros
        meta = zeros((0,) * a.ndim, self.dtype)
        parts = da.blockwise(plan.gather, indices, *operands, meta=meta, token="reproblas-chunk")
        return da.reduction(
            parts,
            self.merge,
            self.finish,
            combine=self.merge,
            axis=self.axes,
            keepdims=keepdims,
            dtype=self.dtype,
            concatenate=False,
            meta=meta if keepdims else zeros(reduced_shape(meta.shape, self.axes), self.dtype),
            name=f"reproblas-{self.statistic}",
        )


def refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise TypeError(f"`{name}` can't be used with a dask array")


def _lazy(a: Any) -> tuple[Any, Labels]:
    import dask.array as da

    if not is_lazy(a):
        x = operand(a)
        data = x.data if x.nulls is None else x.floats()
        data = np.ma.MaskedArray(data, x.kept is not None and ~x.kept) if x.is_masked else data
        return da.from_array(data, chunks=-1), x.labels
    # xarray's containers keep theirs in `data`.
    array = getattr(a, "data", a)
    if not isinstance(array, da.Array):
        raise TypeError(f"of dask's collections only arrays can be reduced, not {type(a).__name__}")
    # Dask takes an axis of length 1 to have one chunk, and would repeat it for each empty one.
    merged = {
        i: -1 for i, chunks in enumerate(array.chunks) if len(chunks) > 1 and sum(chunks) <= 1
    }
    return array.rechunk(merged) if merged else array, labels_of(a)


def _where(where: Any, a: Any, labels: Labels) -> Any:
    if where is True:
        return None
    if is_lazy(where):
        flags, own = _lazy(where)
    else:
        given = flags_of(where)
        flags, own = _lazy(given.data)[0], given.labels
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
) -> Any:
    keepdims = keepdims or _keeps_axes(a, axis)
    a, labels = _lazy(a)
    axes, natural = _axes(axis, a.ndim), float_type(a.dtype)
    if not math.isfinite(ddof):
        raise ValueError("ddof must be finite")
    final = sum_type(a.dtype, dtype) if statistic == "sum" else None
    if final is None:
        natural = real_type(natural) if statistic in ("var", "std") else natural
        final = result_types(natural, dtype)[1]
    reduction = Reduction(statistic, skip_nan, axes, final, ddof)
    return reduction.over(a, keepdims, where=_where(where, a, labels))


def average(
    a: Any, axis: Axis, weights: Any, returned: bool, keepdims: bool, where: Any, skip_nan: bool
) -> Any:
    keepdims = keepdims or _keeps_axes(a, axis)
    a, labels = _lazy(a)
    axes, dtype, where = _axes(axis, a.ndim), float_type(a.dtype), _where(where, a, labels)
    if weights is not None:
        weights, own = _lazy(weights)
        along = weight_axes(weights.shape, a.shape, None if axis is None else axes)
        check_labels(labels and [labels[i] for i in along], own)
        weights, dtype = placed(weights, along, a.ndim), common_type(dtype, weights.dtype)
    mean, total = (
        Reduction(statistic, skip_nan, axes, dtype).over(a, keepdims, where=where, weights=weights)
        for statistic in ("mean", "weights")
    )
    return (mean, total) if returned else mean
