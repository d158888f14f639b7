"""Covariance and correlation matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dask, _native
from ._arrays import HALVES, Array, DType, both, common_type, float_type, result_types
from ._floats import halves
from ._labels import Labels, check_labels, share_labels
from ._operands import is_lazy, operand
from ._ranks import Ranks, collective
from ._results import deliver
from ._totals import Sums

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def _as_rows(a: Any, rowvar: bool) -> Any:
    """An array of either library, with a variable in each row."""
    if a.ndim > 2:
        raise ValueError(f"the variables must be a vector or a matrix, not of the shape {a.shape}")
    return a[(None,) * (2 - a.ndim)] if a.ndim < 2 or rowvar else a.T


def _check_observations(rows: list[Any], labels: list[Labels], rowvar: bool) -> None:
    lengths = [each.shape[1] for each in rows]
    # Dask doesn't know a length that is NaN.
    if len({length for length in lengths if not math.isnan(length)}) > 1:
        raise ValueError(f"the variables have {lengths[0]} and {lengths[1]} observations")
    along = [each[-1:] if rowvar else each[:1] for each in labels]
    check_labels(along[0], along[-1])


def _terms(operands: list[Any], rowvar: bool, skipna: bool, ranks: Ranks | None) -> _native._Terms:
    """The variables of one operand or two, as the rows of one matrix."""
    given = [operand(each) for each in operands]
    rows = [_as_rows(each.floats(), rowvar) for each in given]
    _check_observations(rows, [each.labels for each in given], rowvar)
    for each in given:
        share_labels(each.labels, [each.data.ndim - 1 if rowvar else 0], ranks)
    kept = [None if each.kept is None else _as_rows(each.kept, rowvar) for each in given]
    if len(rows) == 1:
        return rows[0], None, kept[0], skipna, (1,)
    if any(each.dtype == HALVES for each in rows):
        data = np.concatenate([halves(each) for each in rows])
    else:
        data = np.concatenate(rows, dtype=common_type(rows[0].dtype, rows[1].dtype))
    if kept[0] is None and kept[1] is None:
        return data, None, None, skipna, (1,)
    masks = [np.ones(x.shape, bool) if k is None else k for x, k in zip(rows, kept, strict=True)]
    return data, None, np.concatenate(masks), skipna, (1,)


def _types(natural: DType, dtype: DTypeLike | None) -> tuple[DType, DType]:
    """As `result_types`. NumPy's own results are of double precision, unless `dtype` is given."""
    return result_types(common_type(natural, np.dtype(float)), dtype)


@dataclass(frozen=True)
class _Pairs:
    """What every task of a lazy matrix knows."""

    # None for a correlation.
    ddof: float | None
    skipna: bool
    variables: int
    rounded: DType
    final: DType

    def gather(self, *chunks: Any) -> Sums:
        data, _, kept, _, axes = _terms(list(chunks), True, self.skipna, None)
        if self.rounded.kind == "c" and data.dtype.kind != "c":
            # An empty chunk can be of any type.
            data = data.astype(complex)
        return Sums._of(_native.pair_totals(self.ddof, (data, None, kept, self.skipna, axes)))

    def merge(self, parts: Any, **_: Any) -> Any:
        if not isinstance(parts, list):
            return parts
        merged = self.merge(parts[0]).__copy__()
        for part in parts[1:]:
            merged += self.merge(part)
        return merged

    def finish(self, parts: Any, computing_meta: bool = False, **_: Any) -> Any:
        if computing_meta:
            return parts
        result = np.empty((self.variables,) * 2, self.rounded)
        _native.write_pairs(self.ddof, self.merge(parts)._table, result)
        return result.astype(self.final, copy=False)


def _lazy(
    ddof: float | None, operands: list[Any], rowvar: bool, dtype: DTypeLike | None, skipna: bool
) -> Any:
    import dask.array as da

    arrays, labels = zip(*map(_dask.lazy, operands), strict=True)
    # Each task needs every variable of its observations.
    rows = [_as_rows(each, rowvar) for each in arrays]
    _check_observations(rows, list(labels), rowvar)
    variables = sum(each.shape[0] for each in rows)
    if math.isnan(variables):
        raise ValueError("the number of variables is unknown: call compute_chunk_sizes() first")
    rounded, final = _types(common_type(rows[0].dtype, rows[-1].dtype), dtype)
    plan, meta = _Pairs(ddof, skipna, variables, rounded, final), np.zeros((0, 0), final)
    indexed = [x for i, each in enumerate(rows) for x in (each.rechunk({0: -1}), (i + 2, 1))]
    parts = da.blockwise(
        plan.gather,
        (0, 1),
        *indexed,
        new_axes={0: variables},
        concatenate=True,
        meta=meta,
        token="reproblas-pairs",
    )
    result = da.reduction(
        parts,
        plan.merge,
        plan.finish,
        combine=plan.merge,
        axis=1,
        keepdims=True,
        output_size=variables,
        dtype=final,
        concatenate=False,
        meta=meta,
        name="reproblas-corrcoef" if ddof is None else "reproblas-cov",
    )
    return result[0, 0] if variables == 1 else result


def _matrix(
    ddof: float | None,
    m: ArrayLike,
    y: ArrayLike | None,
    rowvar: bool,
    dtype: DTypeLike | None,
    skipna: bool,
    ranks: Ranks | None,
) -> Any:
    operands, rowvar, skipna = [m] if y is None else [m, y], bool(rowvar), bool(skipna)
    if any(map(is_lazy, operands)):
        _dask.refuse(comm=ranks)
        return _lazy(ddof, operands, rowvar, dtype, skipna)
    terms = _terms(operands, rowvar, skipna, ranks)
    rounded, final = _types(float_type(terms[0].dtype), dtype)
    if ranks is not None and final != rounded:
        ranks.note(f"as {final}")
    result: Array = np.empty((len(terms[0]),) * 2, rounded)
    _native.covariance(ddof, terms, result, ranks)
    result = result.astype(final, copy=False).squeeze()
    # As in NumPy, one variable's covariance stays an array, and its correlation doesn't.
    return deliver(result) if ddof is None else result


def of_cells(ddof: float | None, count: int, dtype: DType, x: Any, y: Any) -> Any:
    """The covariance of each cell's two series, or without a `ddof` the correlation, skipping NaNs.

    The arrays have one shape, and the series lie along its last `count` axes.
    """
    cells = x.shape[: x.ndim - count]
    if not (is_lazy(x) or is_lazy(y)):
        a, b, result = operand(x), operand(y), np.empty(cells, dtype)
        axes = tuple(range(len(cells), x.ndim))
        _native.partners(ddof, (a.floats(), b.floats(), both(a.kept, b.kept), True, axes), result)
        return result
    if not cells:
        return _lazy(ddof, [x.ravel(), y.ravel()], True, dtype, True)[0, 1]
    import dask.array as da

    # Totals for each cell would be larger than most chunks, so a task gets whole series.
    x = _dask.lazy(x)[0].rechunk(("auto",) * len(cells) + (-1,) * count)
    return da.map_blocks(
        partial(of_cells, ddof, count, dtype),
        *(x, _dask.lazy(y)[0].rechunk(x.chunks)),
        drop_axis=range(len(cells), x.ndim),
        meta=np.zeros((0,) * len(cells), dtype),
    )


@collective
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    comm: Any = None,
) -> Any:
    """The covariance matrix about the true means, with each element correctly rounded.

    The arguments are those of `numpy.cov`. Each pair of variables uses the observations in which
    neither is masked, nor with `skipna` NaN, for its means too. An element is NaN unless it has
    more than `ddof` of those, all finite. With `comm`, each rank passes some observations.

    >>> print(rb.cov(3e9 + np.array([0, 1, 2, 4]), [4, 2, 1, 0])[0, 1])
    -2.75
    """
    if ddof is None:
        ddof = 0 if bias else 1
    elif not math.isfinite(ddof) or ddof != int(ddof):
        raise ValueError(f"ddof must be an integer, not {ddof}")
    return _matrix(float(ddof), m, y, rowvar, dtype, skipna, comm)


@collective
def corrcoef(
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    comm: Any = None,
) -> Any:
    """Pearson's correlation matrix, with each element correctly rounded, and so never past 1.

    An element is NaN if either variance is 0. The rest is as for `cov`.

    >>> x = np.array([0.1, 0.2, 0.4])
    >>> print(rb.corrcoef(x, 2 * x)[0, 1])
    1.0
    """
    return _matrix(None, x, y, rowvar, dtype, skipna, comm)
