"""The accessors themselves: statistics along whole dimensions."""

from __future__ import annotations

from functools import partial
from typing import Any

import xarray as xr

from .._accessors import refuse_options
from .._arrays import F64, DType, common_type
from .._covariance import of_cells
from .._reductions import cumsum, nancumsum
from ._groups import GroupBy
from ._variables import (
    Reductions,
    Request,
    broadcastable,
    dims_of,
    for_variables,
    is_numeric,
    plain,
)
from ._weighted import Weighted
from ._windows import Rolling


class _Shared(Reductions):
    def __init__(self, data: Any) -> None:
        self._data = data

    def cumsum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's `cumsum` along one dimension, with each prefix correctly rounded."""
        data, scan = self._data, cumsum if skipna is False else nancumsum
        dims = dims_of(dim, data.dims, data.dims)

        def compute(_: Any, variable: Any) -> Any:
            axes = [axis for axis, each in enumerate(variable.dims) if each in dims]
            if len(axes) > 1:
                raise NotImplementedError("reproblas has no cumsum along several dimensions")
            if axes and isinstance(data, xr.Dataset) and not is_numeric(variable):
                return None
            return (
                xr.Variable(variable.dims, scan(plain(variable.data), axes[0]))
                if axes
                else variable
            )

        return for_variables(data, compute, data.coords, keep_attrs)

    def weighted(self, weights: Any) -> Weighted:
        """xarray's weights, for correctly rounded statistics."""
        return Weighted(self._data.weighted(weights))

    def groupby(self, *args: Any, **kwargs: Any) -> GroupBy:
        """xarray's groups, for correctly rounded statistics."""
        return GroupBy(self._data, self._data.groupby(*args, **kwargs).groupers)

    def groupby_bins(self, *args: Any, **kwargs: Any) -> GroupBy:
        """xarray's bins, for correctly rounded statistics."""
        return GroupBy(self._data, self._data.groupby_bins(*args, **kwargs).groupers)

    def resample(self, *args: Any, **kwargs: Any) -> GroupBy:
        """xarray's bins of time, for correctly rounded statistics."""
        groupers = self._data.resample(*args, **kwargs).groupers
        return GroupBy(self._data, groupers, list(groupers[0].codes.dims))

    def rolling(self, *args: Any, **kwargs: Any) -> Rolling:
        """xarray's moving windows, for correctly rounded statistics."""
        return Rolling(self._data.rolling(*args, **kwargs))

    def _reduce(self, request: Request, dim: Any, keep_attrs: bool | None, **options: Any) -> Any:
        function = partial(request.along, dtype=options.pop("dtype", None))
        known = {"keep_attrs": keep_attrs, "keepdims": options.pop("keepdims", False)}
        refuse_options(options)
        known |= {"numeric_only": True} if isinstance(self._data, xr.Dataset) else {}
        return self._data.reduce(function, dim, **known)


class DatasetAccessor(_Shared):
    """`Dataset.rb`: xarray's statistics, correctly rounded."""


class DataArrayAccessor(_Shared):
    """`DataArray.rb`: xarray's statistics, correctly rounded."""

    def cov(self, other: Any, dim: Any = None, ddof: int = 1) -> Any:
        """`xarray.cov` of this array and another, correctly rounded."""
        return self._pairwise(ddof, other, dim, F64)

    def corr(self, other: Any, dim: Any = None) -> Any:
        """`xarray.corr` of this array and another, correctly rounded."""
        return self._pairwise(None, other, dim, self._data.dtype)

    def _pairwise(self, ddof: int | None, other: Any, dim: Any, least: DType) -> Any:
        if not isinstance(other, xr.DataArray):
            raise TypeError(f"the other variable must be a DataArray, not {type(other).__name__}")
        aligned = xr.align(self._data, other, join="inner", copy=False)
        pair = xr.broadcast(*map(broadcastable, aligned))
        dims = dims_of(dim, pair[0].dims, pair[0].dims)
        dtype = common_type(common_type(self._data.dtype, other.dtype), least)
        return xr.apply_ufunc(
            # xarray conjugates the first variable, and NumPy the second.
            lambda x, y: of_cells(ddof, len(dims), dtype, plain(y), plain(x)),
            *pair,
            input_core_dims=[dims, dims],
            dask="allowed",
        ).rename(other.name if other.name == self._data.name else None)
