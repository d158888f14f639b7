"""Statistics of xarray's moving windows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from .. import _reductions
from .._accessors import Accessor
from .._arrays import float_type
from .._moving import over_windows
from .._windows import by_count
from ._variables import for_variables, plain


class Rolling(Accessor):
    """What `.rb.rolling` gives."""

    def __init__(self, rolling: Any) -> None:
        self._rolling = rolling

    def sum(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """xarray's `sum`, correctly rounded."""
        return self._reduce("sum", 0, keep_attrs, skipna)

    def mean(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """xarray's `mean`, correctly rounded."""
        return self._reduce("mean", 0, keep_attrs, skipna)

    def var(
        self, keep_attrs: bool | None = None, *, ddof: float = 0, skipna: bool | None = None
    ) -> Any:
        """xarray's `var`, correctly rounded."""
        return self._reduce("var", ddof, keep_attrs, skipna)

    def std(
        self, keep_attrs: bool | None = None, *, ddof: float = 0, skipna: bool | None = None
    ) -> Any:
        """xarray's `std`, correctly rounded."""
        return self._reduce("std", ddof, keep_attrs, skipna)

    def _reduce(
        self, statistic: str, ddof: float, keep_attrs: bool | None, skipna: bool | None
    ) -> Any:
        if skipna not in (None, True):
            raise NotImplementedError("reproblas' windows always skip NaNs: use `min_periods`")
        data = self._rolling.obj

        def compute(name: Hashable, variable: Any) -> Any:
            own = (
                self._rolling.rollings.get(name) if isinstance(data, xr.Dataset) else self._rolling
            )
            if own is None:
                return variable.copy()
            values = plain(variable.data)
            if own.ndim > 1:
                return xr.Variable(variable.dims, _over_boxes(statistic, ddof, own))
            windows, axis = by_count(own.window[0], own.center[0]), variable.dims.index(own.dim[0])
            results = over_windows(statistic, values, windows, own.min_periods, axis, ddof)
            return xr.Variable(variable.dims, results)

        return for_variables(data, compute, data.coords, keep_attrs)


def _over_boxes(statistic: str, ddof: float, rolling: Any) -> Any:
    """Windows along several dimensions, each of which is reduced by itself."""
    data, axes = rolling.obj, tuple(range(-rolling.ndim, 0))

    def boxes(array: Any) -> Any:
        sizes, centers = (
            dict(zip(rolling.dim, x, strict=True)) for x in (rolling.window, rolling.center)
        )
        new = {dim: f"{dim} in the window" for dim in sizes}
        return (
            array.rolling(sizes, center=centers).construct(new, fill_value=array.dtype.type(0)).data
        )

    dtype, is_term = float_type(data.dtype), boxes(data.notnull())
    options = {"dtype": dtype} if statistic in ("sum", "mean") else {"ddof": ddof}
    results = getattr(_reductions, statistic)(boxes(data), axes, where=is_term, **options)
    return np.where(is_term.sum(axes) < rolling.min_periods, np.nan, results)
