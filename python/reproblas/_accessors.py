"""What the accessors of pandas and xarray share: statistics of plain arrays, with their options."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _dask, _groups, _reductions
from ._arrays import F64, I64, Array, DType, common_type, float_type, is_integer, real_type
from ._floats import floats
from ._integers import exactly, integer_type
from ._mode import InDefaultMode, in_default_mode
from ._operands import Operand, is_lazy
from ._results import evaluate

NAT = np.iinfo(I64).min


class Accessor(InDefaultMode):
    """It has only what reproblas computes. Nothing is passed on to the library."""

    # Python would otherwise iterate by selecting the columns 0, 1 and so on.
    __iter__ = None

    def __getattr__(self, name: str) -> Any:
        offered = ", ".join(each for each in dir(type(self)) if not each.startswith("_"))
        raise AttributeError(f"reproblas has no `{name}` here, but only {offered}")


def refuse_options(options: dict[str, Any]) -> None:
    if options:
        raise TypeError(f"reproblas has no argument `{next(iter(options))}` here")


def _durations(ticks: Any, dtype: DType) -> Any:
    if np.any(ticks == NAT):
        raise OverflowError(f"a sum is too large for {dtype}: convert to a longer unit")
    return ticks.astype(dtype)


@in_default_mode
def with_room_for_nan(values: Any) -> Any:
    """Long integers as the nearest floats. Dask's own conversion would follow the rounding mode."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return values
    if is_lazy(values):
        return values.map_blocks(with_room_for_nan, meta=np.zeros((0,) * values.ndim))
    return values.astype(F64)


class Result(NamedTuple):
    """Integers have no NaN, so the outputs that have no value are kept apart."""

    values: Any
    missing: Any = None

    def without(self, missing: Any) -> Result:
        return Result(self.values, missing if self.missing is None else self.missing | missing)

    def filled(self) -> Any:
        """With NaN or NaT for those outputs. Integers then become floats."""
        if self.missing is None:
            return self.values
        dtype = self.values.dtype
        nothing = np.full((), "NaT", dtype) if dtype.kind in "mM" else np.nan
        return np.where(self.missing, nothing, with_room_for_nan(self.values))


@dataclass(frozen=True)
class Statistic:
    """A "sum", "mean", "var" or "std", of an array in memory or a dask array.

    Data in memory may come with `nulls`. Then `skipna` leaves out those, and no NaN.
    """

    name: str
    skipna: bool = True
    ddof: float = 0
    # The fewest terms that a result may have.
    min_count: int = 0

    def along(self, data: Any, axis: Any, nulls: Array | None = None, dtype: Any = None) -> Result:
        def reduce(name: str, terms: Any, **options: Any) -> Any:
            function = getattr(_reductions, f"nan{name}" if self.skipna and nulls is None else name)
            return function(terms, axis, dtype if terms is data else None, **options)

        return self._of(reduce, data, nulls)

    def by(self, data: Any, keys: Any, size: int, nulls: Array | None = None) -> Result:
        """That of each group of rows."""

        def reduce(name: str, terms: Any, **options: Any) -> Any:
            function = getattr(_groups, f"group_{name}")
            return function(terms, keys, size, skipna=self.skipna and nulls is None, **options)

        return self._of(reduce, data, nulls)

    def weighted(self, data: Any, weights: Any, axes: tuple[int, ...]) -> Any:
        """Unlike `average`, this takes any weights that broadcast, and NaN is its only failure."""
        # Narrow integers take the type of the floats beside them.
        dtype = float_type(
            np.result_type(data.dtype, weights.dtype)
            if is_integer(data.dtype)
            else common_type(data.dtype, weights.dtype)
        )
        dtype = real_type(dtype) if self.name in ("var", "std") else dtype
        if is_lazy(data) or is_lazy(weights):
            integer = integer_type(data.dtype, weights.dtype) if self.name == "sum" else None
            formula = _dask.Formula(self.name, self.skipna, dtype if integer is None else integer)
            return _dask.over(formula, _dask.lazy(data)[0], axes, second=_dask.lazy(weights)[0])

        def compute(x: Array, w: Array) -> Array:
            return evaluate(
                self.name, (x, np.broadcast_to(w, x.shape), None, self.skipna, axes), dtype
            )

        if self.name == "sum":
            return exactly(compute, None, Operand(data), Operand(weights))
        return compute(floats(data), floats(weights))

    def _of(self, reduce: Callable[..., Any], data: Any, nulls: Any) -> Result:
        options = {"ddof": self.ddof} if self.name in ("var", "std") else {}
        if data.dtype.kind in "mM":
            nulls = data.view(I64) == NAT
            result = self._of_times(reduce, data, nulls)
        elif nulls is None:
            result = Result(reduce(self.name, data, **options))
        else:
            masked = reduce(self.name, np.ma.MaskedArray(data, nulls), **options)
            result = Result(np.ma.getdata(masked))
        if nulls is not None and not self.skipna:
            result = result.without(reduce("sum", nulls) > 0)
        if self.min_count > 0:
            counts = reduce("sum", data == data if nulls is None else ~nulls)
            result = result.without(counts < self.min_count)
        return result

    def _of_times(self, reduce: Callable[..., Any], times: Any, nulls: Any) -> Result:
        """A mean is rounded to the nearest unit of the type."""
        if self.name != "mean" and (self.name, times.dtype.kind) != ("sum", "m"):
            raise TypeError(f"reproblas has no {self.name} of {times.dtype}")
        ticks = np.where(nulls, 0, times.view(I64))
        if self.name == "sum":
            sums = reduce("sum", ticks)
            if is_lazy(sums):
                return Result(sums.map_blocks(_durations, times.dtype, dtype=times.dtype))
            return Result(_durations(sums, times.dtype))
        # The sum may need more than 64 bits, so this is a long division of its two halves.
        high, low, count = (reduce("sum", x) for x in (ticks >> 32, ticks & (2**32 - 1), ~nulls))
        divisor = np.maximum(count, 1)
        low = low + (high % divisor << 32)
        mean = (high // divisor << 32) + low // divisor
        is_up = 2 * (low % divisor) + mean % 2 > divisor
        return Result((mean + is_up).astype(times.dtype), count == 0)
