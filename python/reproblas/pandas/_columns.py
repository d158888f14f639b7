"""pandas' columns as NumPy's arrays, and results as columns of the same family of types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._accessors import Accessor, Result
from .._arrays import F16, F64, Array, is_integer
from .._operands import operand
from .._results import filled

# Longer columns are read one by one, in place. Shorter ones of a type are copied into one array.
LONG = 1 << 14

NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


class Columns(NamedTuple):
    """One column or several. A null is a NaN, or else a 0 that `nulls` marks."""

    values: Array
    nulls: Array | None
    # pandas' own.
    dtype: Any

    @property
    def is_arrow(self) -> bool:
        return isinstance(self.dtype, pd.ArrowDtype)


Compute: TypeAlias = "Callable[[Columns], Result]"


class Selector(Accessor):
    """pandas' groups or windows, whose columns can be selected as items or attributes."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __getitem__(self, columns: Any) -> Any:
        return type(self)(self._source[columns])

    def __getattr__(self, name: str) -> Any:
        is_selected = not name.startswith("_") and is_column(self._source, name)
        return self[name] if is_selected else super().__getattr__(name)


def is_column(source: Any, name: str) -> bool:
    """Whether pandas' groups or windows take this attribute for a column."""
    return not hasattr(type(source), name) and name in getattr(source.obj, "columns", ())


def _is_nullable(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return False
    is_arrow = isinstance(dtype, pd.ArrowDtype) and dtype.kind in "biuf"
    return is_arrow or issubclass(dtype.construct_array_type(), NULLABLE)


def is_number(dtype: Any) -> bool:
    return dtype.kind in "biufc" if isinstance(dtype, np.dtype) else _is_nullable(dtype)


def _unfit(name: Any, dtype: Any) -> TypeError:
    return TypeError(
        f"reproblas can't compute this for the column {name!r}, of type {dtype}: convert it, or"
        " leave it out, as numeric_only=True does"
    )


def check_flag(name: str, value: Any) -> None:
    if not pd.api.types.is_bool(value):
        raise ValueError(f"`{name}` must be True or False, not {value!r}")


def numeric(data: Any, numeric_only: bool) -> Any:
    """With `numeric_only`, a frame without its other columns."""
    check_flag("numeric_only", numeric_only)
    if not numeric_only:
        return data
    if data.ndim == 1:
        if not pd.api.types.is_numeric_dtype(data.dtype):
            raise TypeError(f"numeric_only=True can't be used with a Series of {data.dtype}")
        return data
    kept = [pd.api.types.is_numeric_dtype(each) for each in data.dtypes]
    return data if all(kept) else data.loc[:, kept]


def _read(data: Any, name: Any, dtype: Any) -> Columns:
    """A Series, or a frame of one of NumPy's types."""
    if isinstance(dtype, np.dtype) and dtype.kind in "biufcmM":
        # pandas widens float16 for most results, by no one rule.
        return Columns(data.to_numpy(F64 if dtype == F16 else None), None, dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Columns(data.to_numpy(dtype.base), None, dtype)
    if not _is_nullable(dtype):
        raise _unfit(name, dtype)
    x = operand(data.array)
    if dtype.kind == "f" and np.count_nonzero(np.isnan(x.data)) > np.count_nonzero(
        nulls := data.array.isna()
    ):
        # A NaN that is no null is a term.
        return Columns(filled(x.data, ~nulls), nulls, dtype)
    return Columns(x.data, x.nulls, dtype)


def together(frame: Any) -> Columns:
    """All of a frame's numbers as one array, with none rounded, for statistics across columns."""
    all_types = frame.dtypes.tolist()
    types = list(dict.fromkeys(all_types))
    for dtype in types:
        if not is_number(dtype):
            raise _unfit(frame.columns[all_types.index(dtype)], dtype)
    if len(types) == 1 and isinstance(types[0], np.dtype):
        return _read(frame, None, types[0])
    x = operand(frame) if types else operand(np.zeros(frame.shape))
    values = x.data.astype(F64) if x.data.dtype == F16 else x.data
    nullable = next(filter(_is_nullable, types), values.dtype)
    arrow = next((each for each in types if isinstance(each, pd.ArrowDtype)), nullable)
    return Columns(values, x.nulls, arrow)


def array_of(result: Result, like: Any) -> Any:
    """A vector of results as pandas holds them, for data of the type `like`."""
    values, missing = result
    if not _is_nullable(like):
        values = values if missing is None or not missing.any() else result.filled()
        if isinstance(like, pd.DatetimeTZDtype):
            return pd.array(values).tz_localize("UTC").tz_convert(like.tz)
        return values
    missing = result.without(np.isnan(values)).missing
    if isinstance(like, pd.ArrowDtype):
        import pyarrow

        return pd.arrays.ArrowExtensionArray(pyarrow.array(values, mask=missing))
    kind = pd.arrays.IntegerArray if is_integer(values.dtype) else pd.arrays.FloatingArray
    return kind(values, missing)


def frame_of(result: Result, like: Any) -> Any:
    """A matrix of results, as a frame with no labels yet."""
    if isinstance(like, np.dtype):
        return pd.DataFrame(array_of(result, like), copy=False)
    values, missing = result
    columns = {
        i: array_of(Result(values[:, i], None if missing is None else missing[:, i]), like)
        for i in range(values.shape[1])
    }
    return pd.DataFrame(columns, copy=False)


def columnwise(data: Any, compute: Compute, length: int) -> Any:
    """A Series or a frame with `length` results for each column, and no index yet."""
    if data.ndim == 1:
        array = array_of(compute(_read(data, data.name, data.dtype)), data.dtype)
        return pd.Series(array, name=data.name, copy=False)
    types, names = data.dtypes.tolist(), data.columns
    places: dict[Any, list[int]] = {}
    for i, dtype in enumerate(types):
        is_shared = isinstance(dtype, np.dtype) and len(data) < LONG
        places.setdefault(dtype if is_shared else i, []).append(i)
    if all(len(each) == 1 for each in places.values()):
        arrays = [array_of(compute(_read(x, name, x.dtype)), x.dtype) for name, x in data.items()]
        result = pd.DataFrame(dict(enumerate(arrays)), pd.RangeIndex(length), copy=False)
    else:
        parts = []
        for at in places.values():
            if len(at) == 1:
                parts.append(columnwise(data.iloc[:, at[0]], compute, length))
            else:
                some = data if len(places) == 1 else data.iloc[:, at]
                parts.append(
                    frame_of(compute(_read(some, names[at[0]], types[at[0]])), types[at[0]])
                )
        order = np.argsort(np.concatenate(list(places.values())))
        result = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1).iloc[:, order]
    result.columns = names
    return result


def narrowed(result: Result, columns: Columns) -> Result:
    """Sums of integers in the integers' own type, if all fit it."""
    if columns.values.dtype.kind in "iu" and is_integer(result.values.dtype):
        narrow = result.values.astype(columns.values.dtype, copy=False)
        if narrow is not result.values and (narrow == result.values).all():
            return result._replace(values=narrow)
    return result


def accumulated(scan: Callable[[Array, bool], Array], columns: Columns, skipna: bool) -> Result:
    """Cumulative sums. A missing value stays one, and unless `skipna` so are all after it."""
    values, nulls, dtype = columns
    if values.dtype.kind in "mM":
        raise TypeError(f"reproblas has no cumsum of {dtype}")
    if nulls is not None:
        return Result(scan(values, False), nulls.copy() if skipna else scan(nulls, False) > 0)
    if not skipna or is_integer(values.dtype) or not (is_nan := np.isnan(values)).any():
        return Result(scan(values, False))
    sums = scan(values, True)
    np.put(sums, np.flatnonzero(is_nan), np.nan)
    return Result(sums)
