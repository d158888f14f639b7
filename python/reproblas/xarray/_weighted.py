"""Weighted statistics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import xarray as xr

from .._accessors import Accessor, Result, Statistic
from .._mode import in_default_mode
from .._operands import is_lazy
from ._variables import broadcastable, coords_without, dims_of, plain


@in_default_mode
def _nan_for_zero(sums: Any) -> Any:
    return Result(sums, sums == 0).filled()


class Weighted(Accessor):
    """What `.rb.weighted` gives."""

    def __init__(self, weighted: Any) -> None:
        self._data, self._weights = weighted.obj, weighted.weights
        if self._weights.dtype.kind == "c":
            raise TypeError("weights must be real")

    def sum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's Σwx, correctly rounded."""
        return self._reduce(Statistic("sum", skipna is not False).weighted, dim, keep_attrs)

    def mean(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's Σwx / Σw, correctly rounded."""
        return self._reduce(Statistic("mean", skipna is not False).weighted, dim, keep_attrs)

    def var(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's weighted `var`, correctly rounded. A negative weight is an error."""
        return self._reduce(Statistic("var", skipna is not False).weighted, dim, keep_attrs)

    def std(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's weighted `std`, correctly rounded. A negative weight is an error."""
        return self._reduce(Statistic("std", skipna is not False).weighted, dim, keep_attrs)

    def sum_of_weights(self, dim: Any = None, *, keep_attrs: bool | None = None) -> Any:
        """The Σw of the elements that are not NaN, correctly rounded, or NaN if that is 0."""

        def total(data: Any, weights: Any, axes: tuple[int, ...]) -> Any:
            is_present = (data == data).astype(weights.dtype)
            sums = Statistic("sum").weighted(is_present, weights, axes)
            if is_lazy(sums):
                return sums.map_blocks(_nan_for_zero, meta=_nan_for_zero(sums._meta))
            return _nan_for_zero(sums)

        return self._reduce(total, dim, keep_attrs)

    def _reduce(self, function: Callable[..., Any], dim: Any, keep_attrs: bool | None) -> Any:
        data = self._data
        known = {**data.sizes, **self._weights.sizes}
        dims = dims_of(dim, known, known)

        def compute(array: Any) -> Any:
            array, weights = xr.align(array, self._weights, join="inner", copy=False)
            sizes = {**array.sizes, **weights.sizes}
            values = function(
                plain(broadcastable(array.variable).set_dims(sizes).data),
                plain(broadcastable(weights.variable).set_dims(list(sizes)).data),
                tuple(axis for axis, each in enumerate(sizes) if each in dims),
            )
            coords = coords_without(array, dims).merge(coords_without(weights, dims)).coords
            # One of the two may have a scalar coordinate for the other's dimension.
            coords = coords.to_dataset().drop_vars(dims, errors="ignore").coords
            return xr.DataArray(values, coords, [each for each in sizes if each not in dims])

        if isinstance(data, xr.Dataset):
            return data.map(compute, keep_attrs=keep_attrs)
        name = object()
        return (
            data.to_dataset(name=name).map(compute, keep_attrs=keep_attrs)[name].rename(data.name)
        )
