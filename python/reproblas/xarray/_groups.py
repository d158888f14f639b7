"""Statistics of xarray's groups and bins.

xarray's groupers give each element a code. Where its own code and flox label a result differently,
this follows its own.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._accessors import Result, Statistic, refuse_options, with_room_for_nan
from .._groups import group_cumsum, group_sum
from .._operands import is_lazy
from ._variables import (
    Reductions,
    Request,
    broadcastable,
    coords_without,
    dims_of,
    for_variables,
    is_numeric,
    plain,
)


def _rows(variable: Any, sizes: dict[Hashable, int]) -> tuple[Any, list[Hashable]]:
    """The data with these dimensions as its first axis, and the other dimensions."""
    rest = {dim: size for dim, size in variable.sizes.items() if dim not in sizes}
    data = broadcastable(variable).set_dims(sizes | rest).data
    shape = (math.prod(sizes.values()), *rest.values())
    return data if len(sizes) == 1 else data.reshape(shape), list(rest)


class GroupBy(Reductions):
    """What `.rb.groupby`, `.rb.groupby_bins` and `.rb.resample` give."""

    def __init__(self, data: Any, groupers: Any, names: list[Hashable] | None = None) -> None:
        self._data, self._groupers = data, groupers
        # The result's new dimensions.
        names = names or [each.name for each in groupers]
        self._sizes = {name: len(x.full_index) for name, x in zip(names, groupers, strict=True)}
        # With several groupers, each combination of their codes is a group.
        self._keys = groupers[0].codes.variable.to_base_variable().astype(np.intp)
        for each in groupers[1:]:
            codes = each.codes.variable.to_base_variable()
            is_known = (self._keys >= 0) & (codes >= 0)
            self._keys = (self._keys * len(each.full_index) + codes).where(is_known, -1)

    def cumsum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's `cumsum` along the groups' dimension, with each prefix correctly rounded."""
        data, keys = self._data, self._keys
        if keys.ndim != 1 or dims_of(dim, keys.dims, data.dims) != list(keys.dims):
            raise NotImplementedError("reproblas' cumsum is only along the groups' one dimension")

        def compute(_: Hashable, variable: Any) -> Any:
            if keys.dims[0] not in variable.dims:
                return self._spread(variable)
            if isinstance(data, xr.Dataset) and not is_numeric(variable):
                return None
            rows, rest = _rows(variable, dict(keys.sizes))
            sums = group_cumsum(plain(rows), keys.data, skipna=skipna is not False)
            return xr.Variable([*keys.dims, *rest], sums).transpose(*variable.dims)

        return for_variables(data, compute, data.coords, keep_attrs)

    def _reduce(self, request: Request, dim: Any, keep_attrs: bool | None, **options: Any) -> Any:
        refuse_options(options)
        data, keys = self._data, self._keys
        dims = dims_of(dim, keys.dims, {**data.sizes, **keys.sizes})
        shared = [each for each in keys.dims if each in data.dims]
        if set(dims).isdisjoint(shared):
            result = data.rb._reduce(request, dims, keep_attrs)
            if isinstance(data, xr.DataArray) or keys.ndim != 1:
                return result
            return result.assign({name: self._spread(result.variables[name]) for name in result})
        if not set(dims).issuperset(shared):
            raise NotImplementedError(f"reproblas reduces all of the groups' dimensions {shared}")
        is_empty = self._empty_groups()

        def compute(name: Hashable, variable: Any) -> Any:
            own = {each: size for each, size in variable.sizes.items() if each in dims}
            if isinstance(data, xr.Dataset):
                is_pandas = not isinstance(variable.dtype, np.dtype)
                if name in self._sizes or is_pandas or (own and not is_numeric(variable)):
                    return None
                if own.keys().isdisjoint(shared):
                    fixed = variable.reduce(request.along, list(own) if variable.ndim else None)
                    return self._repeated(fixed, is_empty)
            rows, rest = _rows(variable, {**keys.sizes, **own})
            flat = _rows(keys, {**keys.sizes, **own})[0]

            def by_groups(statistic: Statistic, terms: Any) -> Result:
                result = statistic.by(terms, flat, math.prod(self._sizes.values()))
                if is_empty is None or statistic.name != "sum":
                    return result
                return result.without(is_empty.reshape(-1, *[1] * len(rest)))

            results = request.of(rows, by_groups)
            results = results.reshape((*self._sizes.values(), *rows.shape[1:]))
            return self._ordered(xr.Variable([*self._sizes, *rest], results))

        return for_variables(data, compute, self._coords(dims), keep_attrs)

    def _spread(self, variable: Any) -> Any:
        """xarray joins the groups' results, which gives every variable the keys' one dimension."""
        if self._keys.dims[0] in variable.dims:
            return variable
        return broadcastable(variable).set_dims({**self._keys.sizes, **variable.sizes}).copy()

    def _empty_groups(self) -> Any:
        """Which groups have no elements, unless it is known that all have some. They get NaN."""
        keys, size = self._keys.data.ravel(), math.prod(self._sizes.values())
        is_empty = group_sum(keys >= 0, keys, size) == 0
        return is_empty if is_lazy(is_empty) or is_empty.any() else None

    def _repeated(self, variable: Any, is_empty: Any) -> Any:
        """A variable that lacks the groups' dimensions, for each group."""
        result = broadcastable(variable).set_dims({**self._sizes, **variable.sizes}).copy()
        if is_empty is not None:
            shape = tuple(self._sizes.values())
            result = result.copy(data=with_room_for_nan(result.data))
            result = result.where(xr.Variable(list(self._sizes), ~is_empty.reshape(shape)))
        return self._ordered(result)

    def _ordered(self, result: Any) -> Any:
        """From a result whose new dimensions come first."""
        data, (first, *others) = self._data, self._groupers
        if not others and isinstance(data, xr.Dataset):
            return result
        if others or self._keys.ndim != 1:
            return result.transpose(..., *self._sizes)
        new, *rest = result.dims
        before = data.dims[: data.dims.index(first.group.dims[0])]
        return result.transpose(*[each for each in rest if each in before], new, ...)

    def _coords(self, dims: list[Hashable]) -> Any:
        coords = coords_without(self._data, dims).to_dataset()
        for name, grouper in zip(self._sizes, self._groupers, strict=True):
            index = grouper.full_index
            if isinstance(index, pd.MultiIndex):
                coords = coords.assign_coords(xr.Coordinates.from_pandas_multiindex(index, name))
            # A dimension that has no coordinate gets none.
            elif isinstance(grouper.group, xr.DataArray) or not isinstance(index, pd.RangeIndex):
                coords = coords.assign_coords({name: (name, index, grouper.group.attrs)})
        return coords.coords
