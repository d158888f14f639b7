"""xarray's variables as plain arrays, and results with xarray's labels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from .. import _dask
from .._accessors import Accessor, Result, Statistic
from .._arrays import I64
from .._operands import is_lazy

TICKS = "microseconds since 2000-01-01"


class Reductions(Accessor):
    """xarray's methods of whole arrays, groups and bins."""

    def sum(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
        keep_attrs: bool | None = None,
        **options: Any,
    ) -> Any:
        """xarray's `sum`, correctly rounded. That of integers is exact, or an OverflowError."""
        return self._reduce(Request("sum", skipna, 0, min_count), dim, keep_attrs, **options)

    def mean(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        keep_attrs: bool | None = None,
        **options: Any,
    ) -> Any:
        """xarray's `mean`, correctly rounded."""
        return self._reduce(Request("mean", skipna), dim, keep_attrs, **options)

    def var(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        keep_attrs: bool | None = None,
        **options: Any,
    ) -> Any:
        """xarray's `var`, correctly rounded."""
        return self._reduce(Request("var", skipna, ddof), dim, keep_attrs, **options)

    def std(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        keep_attrs: bool | None = None,
        **options: Any,
    ) -> Any:
        """xarray's `std`, correctly rounded."""
        return self._reduce(Request("std", skipna, ddof), dim, keep_attrs, **options)

    def _reduce(self, request: Request, dim: Any, keep_attrs: bool | None, **options: Any) -> Any:
        raise NotImplementedError


class Request(NamedTuple):
    """A statistic as xarray asks for it. Its options depend on each variable's type."""

    name: str
    skipna: bool | None = None
    ddof: float = 0
    min_count: int | None = None

    def of(self, data: Any, compute: Callable[[Statistic, Any], Result]) -> Any:
        """What `compute` gives for the statistic and the data."""
        data, kind = plain(data), data.dtype.kind
        skipna = (kind in "fc" or self.name == "mean") if self.skipna is None else self.skipna
        statistic = Statistic(self.name, skipna, self.ddof, (self.min_count or 0) if skipna else 0)
        if (date := _first_date(data)) is None:
            return compute(statistic, data).filled()
        means = compute(statistic, _mapped(_to_ticks, data, date, "M8[us]")).filled()
        return _mapped(_to_dates, means, date, object)

    def along(self, data: Any, axis: Any = None, dtype: Any = None) -> Any:
        """What xarray's `reduce` calls, also for variables that lack the dimensions."""
        is_kept = self.name in ("sum", "mean") or data.dtype.kind not in "biufc"
        if is_kept and (axis == () or (data.ndim == 0 and data.dtype.kind not in "biufc")):
            return data
        return self.of(data, lambda statistic, x: statistic.along(x, axis, dtype=dtype))


def plain(data: Any) -> Any:
    """Refuses the arrays of other libraries, whose units or the like would be lost."""
    chunk = data._meta if is_lazy(data) else data
    if not isinstance(chunk, np.ndarray | np.generic) or hasattr(chunk, "unit"):
        raise TypeError(f"reproblas takes NumPy's and dask's arrays, not {type(chunk).__name__}")
    return data


def broadcastable(array: Any) -> Any:
    """A Variable or a DataArray. Dask can't broadcast an axis of length 1 that has empty chunks."""
    if 1 not in array.shape or not is_lazy(array):
        return array
    return array.copy(deep=False, data=_dask.lazy(array)[0])


def _first_date(data: Any) -> Any:
    """The first element, if the data are cftime's dates. As xarray does, this loads a chunk."""
    if data.dtype != object or not data.size:
        return None
    first = np.asarray(data[(slice(1),) * data.ndim]).item()
    return first if type(first).__module__.startswith("cftime") else None


def _mapped(function: Callable[..., Any], data: Any, date: Any, dtype: Any) -> Any:
    if is_lazy(data):
        return data.map_blocks(partial(function, date=date), meta=np.zeros((0,) * data.ndim, dtype))
    return function(data, date)


def _to_ticks(dates: Any, date: Any) -> Any:
    import cftime

    ticks = (
        cftime.date2num(dates, TICKS, date.calendar, date.has_year_zero) if dates.size else dates
    )
    return np.asarray(ticks, I64).view("M8[us]")


def _to_dates(ticks: Any, date: Any) -> Any:
    import cftime

    ticks = np.asarray(ticks)
    is_date, dates = ~np.isnat(ticks), np.full(ticks.shape, np.nan, object)
    if is_date.any():
        known = ticks[is_date].view(I64)
        dates[is_date] = cftime.num2date(
            known, TICKS, date.calendar, has_year_zero=date.has_year_zero
        )
    return dates


def is_numeric(variable: Any) -> bool:
    """Whether a Dataset's reduction keeps it."""
    if not isinstance(variable.dtype, np.dtype):
        return False
    return variable.dtype.kind in "biufcmM" or _first_date(variable.data) is not None


def dims_of(dim: Any, default: Iterable[Hashable], known: Iterable[Hashable]) -> list[Hashable]:
    """The dimensions that the argument `dim` names."""
    if dim is None or dim is ...:
        return list(default if dim is None else known)
    dims = [dim] if isinstance(dim, str) or not isinstance(dim, Iterable) else list(dim)
    if missing := [each for each in dims if each not in known]:
        raise ValueError(f"the dimensions {missing} are not among {list(known)}")
    return list(dict.fromkeys(dims))


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return xr.get_options()["keep_attrs"] is not False if keep_attrs is None else keep_attrs


def coords_without(data: Any, dims: Iterable[Hashable]) -> Any:
    return data.coords.to_dataset().drop_dims(list(dims), errors="ignore").coords


def for_variables(
    data: Any, compute: Callable[[Hashable, Any], Any], coords: Any, keep_attrs: bool | None
) -> Any:
    """Like `data`, with what `compute` makes of each name and Variable, unless that is None."""

    def attrs(of: Any) -> dict[Any, Any]:
        return dict(of.attrs) if keeps_attrs(keep_attrs) else {}

    def variable(name: Hashable, old: Any) -> Any:
        new = compute(name, old)
        return None if new is None else xr.Variable(new.dims, new.data, attrs(old))

    if isinstance(data, xr.DataArray):
        return xr.DataArray(variable(data.name, data.variable), coords).rename(data.name)
    variables = {name: variable(name, data.variables[name]) for name in data.data_vars}
    return xr.Dataset({k: v for k, v in variables.items() if v is not None}, coords, attrs(data))
