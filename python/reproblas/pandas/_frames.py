"""The accessors themselves: statistics of whole columns and rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._accessors import Accessor, Result, Statistic
from .._arrays import F64, U64, Array
from .._covariance import corrcoef, cov
from .._operands import Operand
from .._reductions import cumsum, nancumsum
from ._columns import (
    Columns,
    accumulated,
    array_of,
    check_flag,
    columnwise,
    frame_of,
    narrowed,
    numeric,
    together,
)
from ._groups import GroupBy, Resampler
from ._windows import Window

# The rows that tell whether NaNs are common.
SAMPLE = 16


def _row(statistic: Statistic, columns: Columns, axis: int | None) -> Result:
    """The results along an axis, as the one row of an array."""
    values, nulls, _ = columns
    if columns.is_arrow and values.dtype.kind in "bf":
        # Arrow's own kernels give these types.
        wider = F64 if values.dtype.kind == "f" else U64
        values = values.astype(wider, copy=False)
    if axis is None:
        values, nulls = values[None], None if nulls is None else nulls[None]
        return statistic.along(values, (1, 2), nulls)
    return statistic.along(values[None], axis + 1, None if nulls is None else nulls[None])


def _across(statistic: Statistic, columns: Columns) -> Result:
    """The result of each row."""
    values, nulls, _ = columns
    may_skip = statistic.skipna and statistic.min_count <= 0 and values.dtype.kind == "f"
    if not may_skip or nulls is not None or np.isnan(values[:: len(values) // SAMPLE + 1]).any():
        return statistic.along(values, 1, nulls)
    # Looking for NaNs doubles the time, so if they seem rare, it is left to the rows that need it.
    results = replace(statistic, skipna=False).along(values, 1).values
    if len(again := np.flatnonzero(np.isnan(results))):
        results[again] = statistic.along(values[again], 1).values
    return Result(results)


def _scalar(array: Any) -> Any:
    return pd.Series(array, copy=False).iloc[0]


def _pairwise(frame: Any, ddof: int | None, min_periods: int | None) -> Array:
    """The covariances, or without a `ddof` the correlations."""
    values, nulls, _ = together(frame)
    values = Operand(values, nulls=nulls).floats()
    if ddof is None:
        matrix = corrcoef(values, rowvar=False, skipna=True)
    else:
        matrix = cov(values, rowvar=False, ddof=ddof, skipna=True)
    matrix = np.reshape(matrix, (frame.shape[1],) * 2)
    if min_periods is None or min_periods <= 1:
        return matrix
    # These are sums of ones, so NumPy's are exact.
    is_present = (values == values).astype(F64)
    return np.where(is_present.T @ is_present < min_periods, np.nan, matrix)


def _check_method(method: Any) -> None:
    if method != "pearson":
        raise NotImplementedError(f"reproblas has only Pearson's correlation, not {method!r}")


class _Shared(Accessor):
    def __init__(self, data: Any) -> None:
        self._data = data

    def sum(
        self, axis: Any = 0, *, skipna: bool = True, numeric_only: bool = False, min_count: int = 0
    ) -> Any:
        """pandas' `sum`, correctly rounded. That of integers is exact, or an OverflowError."""
        return self._reduce(Statistic("sum", skipna, min_count=min_count), axis, numeric_only)

    def mean(self, axis: Any = 0, *, skipna: bool = True, numeric_only: bool = False) -> Any:
        """pandas' `mean`, correctly rounded."""
        return self._reduce(Statistic("mean", skipna), axis, numeric_only)

    def var(
        self, axis: Any = 0, *, skipna: bool = True, ddof: float = 1, numeric_only: bool = False
    ) -> Any:
        """pandas' `var`, correctly rounded."""
        return self._reduce(Statistic("var", skipna, ddof), axis, numeric_only)

    def std(
        self, axis: Any = 0, *, skipna: bool = True, ddof: float = 1, numeric_only: bool = False
    ) -> Any:
        """pandas' `std`, correctly rounded."""
        return self._reduce(Statistic("std", skipna, ddof), axis, numeric_only)

    def cumsum(self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False) -> Any:
        """pandas' `cumsum`, with each prefix correctly rounded."""
        data, along = numeric(self._data, numeric_only), self._axis(axis) or 0

        def compute(columns: Columns) -> Result:
            result = accumulated(
                lambda x, skip: (nancumsum if skip else cumsum)(x, along), columns, skipna
            )
            return narrowed(result, columns) if columns.is_arrow else result

        if along:
            columns = together(data)
            result = frame_of(compute(columns), columns.dtype).set_axis(data.columns, axis=1)
        else:
            result = columnwise(data, compute, len(data))
        result.index = data.index
        return result.__finalize__(data, method="cumsum")

    def groupby(self, *args: Any, **kwargs: Any) -> GroupBy:
        """pandas' groups, for correctly rounded statistics."""
        return GroupBy(self._data.groupby(*args, **kwargs))

    def resample(self, *args: Any, **kwargs: Any) -> Resampler:
        """pandas' bins of time, for correctly rounded statistics."""
        return Resampler(self._data.resample(*args, **kwargs))

    def rolling(self, *args: Any, **kwargs: Any) -> Window:
        """pandas' moving windows, for correctly rounded statistics."""
        return Window(self._data.rolling(*args, **kwargs))

    def expanding(self, *args: Any, **kwargs: Any) -> Window:
        """pandas' growing windows, for correctly rounded statistics."""
        return Window(self._data.expanding(*args, **kwargs))

    def _axis(self, axis: Any) -> int | None:
        numbers = {None: None, 0: 0, "index": 0, "rows": 0}
        numbers |= {1: 1, "columns": 1} if self._data.ndim == 2 else {}
        if axis not in numbers:
            raise ValueError(f"a {type(self._data).__name__} has no axis {axis!r}")
        return numbers[axis]

    def _reduce(self, statistic: Statistic, axis: Any, numeric_only: bool) -> Any:
        check_flag("skipna", statistic.skipna)
        data, along = numeric(self._data, numeric_only), self._axis(axis)
        if data.ndim == 1 or along == 0:
            row = columnwise(data, lambda columns: _row(statistic, columns, 0), 1).iloc[0]
            return row if data.ndim == 1 else row.rename(None).__finalize__(data, statistic.name)
        columns = together(data)
        if along is None:
            return _scalar(array_of(_row(statistic, columns, None), columns.dtype))
        array = array_of(_across(statistic, columns), columns.dtype)
        return pd.Series(array, data.index, copy=False).__finalize__(data, statistic.name)


class SeriesAccessor(_Shared):
    """`Series.rb`: pandas' statistics, correctly rounded."""

    def cov(self, other: Any, min_periods: int | None = None, ddof: int | None = 1) -> Any:
        """pandas' `cov`, correctly rounded."""
        return _pairwise(self._beside(other), 1 if ddof is None else ddof, min_periods)[0, 1]

    def corr(self, other: Any, method: str = "pearson", min_periods: int | None = None) -> Any:
        """pandas' `corr`, correctly rounded."""
        _check_method(method)
        return _pairwise(self._beside(other), None, min_periods)[0, 1]

    def _beside(self, other: Any) -> Any:
        if not isinstance(other, pd.Series):
            raise TypeError(f"the other variable must be a Series, not {type(other).__name__}")
        pair = self._data.align(other, join="inner")
        return pd.DataFrame({i: each.array for i, each in enumerate(pair)}, copy=False)


class FrameAccessor(_Shared):
    """`DataFrame.rb`: pandas' statistics, correctly rounded."""

    def cov(
        self, min_periods: int | None = None, ddof: int | None = 1, numeric_only: bool = False
    ) -> Any:
        """pandas' `cov`, correctly rounded. Here `ddof` also holds if values are missing."""
        return self._matrix("cov", 1 if ddof is None else ddof, min_periods, numeric_only)

    def corr(
        self, method: str = "pearson", min_periods: int = 1, numeric_only: bool = False
    ) -> Any:
        """pandas' `corr`, correctly rounded."""
        _check_method(method)
        return self._matrix("corr", None, min_periods, numeric_only)

    def _matrix(self, name: str, ddof: int | None, least: int | None, numeric_only: bool) -> Any:
        data = numeric(self._data, numeric_only)
        matrix = pd.DataFrame(_pairwise(data, ddof, least), data.columns.copy(), data.columns)
        return matrix.__finalize__(data, name)
