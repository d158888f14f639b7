"""Statistics of pandas' groups and bins.

pandas finds the groups and labels the results. Its public `ngroup` would sort the rows of a
categorical key, and skips unobserved groups, so this reads its private `_grouper` instead.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._accessors import Accessor, Result, Statistic
from .._arrays import Array
from .._groups import cumsum_by, group_cumsum
from .._operands import Operand
from .._results import filled
from ._columns import Columns, Selector, accumulated, columnwise, is_column, narrowed, numeric
from ._windows import Window

OURS = ("sum", "mean", "var", "std")
# These do no arithmetic, so `agg` may ask pandas for them.
SELECTIONS = ("count", "size", "min", "max", "first", "last", "nunique")


class _Groups(Selector):
    def sum(self, numeric_only: bool = False, min_count: int = 0, skipna: bool = True) -> Any:
        """pandas' `sum`, correctly rounded. That of integers is exact, or an OverflowError."""
        return self._reduce(Statistic("sum", skipna, min_count=min_count), numeric_only)

    def mean(self, numeric_only: bool = False, skipna: bool = True) -> Any:
        """pandas' `mean`, correctly rounded."""
        return self._reduce(Statistic("mean", skipna), numeric_only)

    def var(self, ddof: float = 1, *, numeric_only: bool = False, skipna: bool = True) -> Any:
        """pandas' `var`, correctly rounded."""
        return self._reduce(Statistic("var", skipna, ddof), numeric_only)

    def std(self, ddof: float = 1, *, numeric_only: bool = False, skipna: bool = True) -> Any:
        """pandas' `std`, correctly rounded."""
        return self._reduce(Statistic("std", skipna, ddof), numeric_only)

    def agg(self, func: Any = None, **named: Any) -> Any:
        """pandas' `agg`, for the names of our statistics and of those that need no arithmetic."""
        data = self._data
        if isinstance(func, str) and func in OURS:
            return getattr(self, func)(**named)
        if (func is None) == (not named):
            raise TypeError(
                "reproblas' `agg` takes names of statistics, or else named aggregations"
            )
        if not (named or pd.api.types.is_list_like(func)):
            if func == "size":
                return self._source.size()
            return self._labelled(self._named(data, func))
        wanted: list[tuple[Any, Any, Any]]
        if data.ndim == 1:
            if isinstance(func, dict):
                raise TypeError("a Series has no columns for a dict to name")
            wanted = [(label, data, name) for label, name in named.items()]
            wanted = wanted or [(name, data, name) for name in func]
        elif named:
            wanted = [(label, self._column(x[0]), x[1]) for label, x in map(_pair, named.items())]
        else:
            if isinstance(func, dict):
                asked = [(key, x, names) for key, names in func.items() for x in self._columns(key)]
            else:
                asked = [(column, values, func) for column, values in data.items()]
            is_nested = any(pd.api.types.is_list_like(names) for _, _, names in asked)
            wanted = [
                ((*_levels(column), name) if is_nested else column, values, name)
                for column, values, names in asked
                for name in (names if pd.api.types.is_list_like(names) else [names])
            ]
        result = pd.concat([self._named(column, name) for _, column, name in wanted], axis=1)
        result.columns = pd.Index([label for label, _, _ in wanted])
        if data.ndim == 2 and not named:
            result.columns.names = [*data.columns.names, None][: result.columns.nlevels]
        return self._labelled(result)

    aggregate = agg

    def transform(self, func: str, *args: Any, **kwargs: Any) -> Any:
        """For each row, its group's "sum", "mean", "var" or "std", correctly rounded."""
        if func not in OURS:
            raise NotImplementedError(f"reproblas can transform by {OURS}, but not by {func!r}")
        data, grouper = self._data, self._source._grouper
        results = getattr(GroupBy(data.groupby(grouper)), func)(*args, **kwargs)
        return results.reset_index(drop=True).reindex(grouper.ids).set_axis(data.index)

    @property
    def _data(self) -> Any:
        """The columns that were selected, or all but the keys."""
        return self._source._obj_with_exclusions

    def _column(self, name: Any) -> Any:
        first, *others = self._columns(name)
        if others:
            raise ValueError(f"{1 + len(others)} columns are named {name!r}: rename them")
        return first

    def _columns(self, name: Any) -> list[Any]:
        found = self._source.obj[name]
        if found.ndim == 1:
            return [found]
        if any(each != name for each in found.columns):
            raise KeyError(f"{name!r} is only part of a column's name")
        return [column for _, column in found.items()]

    def _labelled(self, result: Any) -> Any:
        return self._source._wrap_aggregated_output(result).__finalize__(
            self._source.obj, "groupby"
        )

    def _unlabelled(self, data: Any, statistic: Statistic) -> Any:
        keys, size = self._source._grouper.ids, self._source._grouper.ngroups

        def compute(columns: Columns) -> Result:
            return narrowed(statistic.by(columns.values, keys, size, columns.nulls), columns)

        return columnwise(data, compute, size)

    def _reduce(self, statistic: Statistic, numeric_only: bool) -> Any:
        return self._labelled(self._unlabelled(numeric(self._data, numeric_only), statistic))

    def _named(self, data: Any, name: Any) -> Any:
        if name in OURS:
            return self._unlabelled(data, Statistic(name, ddof=1))
        if name not in SELECTIONS:
            raise NotImplementedError(
                f"reproblas can aggregate by {OURS + SELECTIONS}, not {name!r}"
            )
        return getattr(data.groupby(self._source._grouper), name)().reset_index(drop=True)


def _pair(item: tuple[str, Any]) -> tuple[str, tuple[Any, Any]]:
    label, asked = item
    if isinstance(asked, pd.NamedAgg) and not (asked.args or asked.kwargs):
        return label, (asked.column, asked.aggfunc)
    if not (isinstance(asked, tuple) and len(asked) == 2):
        raise TypeError(f"`{label}` must be a column and the name of a statistic, not {asked!r}")
    return label, asked


def _levels(column: Any) -> tuple[Any, ...]:
    return column if isinstance(column, tuple) else (column,)


class GroupBy(_Groups):
    """What `.rb.groupby` gives."""

    def cumsum(self, numeric_only: bool = False, skipna: bool = True) -> Any:
        """pandas' `cumsum`, with each prefix correctly rounded."""
        data, grouper = numeric(self._data, numeric_only), self._source._grouper
        keys, size = grouper.ids, grouper.ngroups
        has_dropped = keys.min(initial=0) < 0

        def compute(columns: Columns) -> Result:
            if not has_dropped:
                sums = accumulated(
                    lambda x, skip: cumsum_by(Operand(x), keys, size, skip), columns, skipna
                )
                return narrowed(sums, columns)
            dropped = (keys < 0).reshape(-1, *[1] * (columns.values.ndim - 1))

            # The rows with no key are zeros of the first group, so that integers stay integers.
            def scan(x: Array, skip: bool) -> Any:
                return group_cumsum(filled(x, ~dropped), np.maximum(keys, 0), skipna=skip)

            return narrowed(accumulated(scan, columns, skipna), columns).without(dropped)

        return columnwise(data, compute, len(data)).set_axis(data.index)

    def resample(self, *args: Any, **kwargs: Any) -> GroupedResampler:
        """pandas' bins of time within each group."""
        return GroupedResampler(self._source, args, kwargs)

    def rolling(self, *args: Any, **kwargs: Any) -> Window:
        """pandas' moving windows within each group."""
        return Window(self._source.rolling(*args, **kwargs))

    def expanding(self, *args: Any, **kwargs: Any) -> Window:
        """pandas' growing windows within each group."""
        return Window(self._source.expanding(*args, **kwargs))


class Resampler(_Groups):
    """What `.rb.resample` gives."""

    def __getitem__(self, columns: Any) -> GroupBy:
        return GroupBy(self._source[columns])

    def _reduce(self, statistic: Statistic, numeric_only: bool) -> Any:
        if isinstance(self._source.ax, pd.PeriodIndex):
            # So that pandas refuses periods that straddle bins, such as weeks in months.
            self._source.count()
        return super()._reduce(statistic, numeric_only)

    def _labelled(self, result: Any) -> Any:
        result.index = self._source._grouper.result_index
        return self._source._wrap_result(result.__finalize__(self._source.obj, "groupby"))


class GroupedResampler(Accessor):
    """What `.rb.groupby(...).resample` gives. As in pandas, each group is resampled by itself."""

    def __init__(
        self, groups: Any, args: tuple[Any, ...], kwargs: dict[str, Any], columns: Any = None
    ) -> None:
        self._groups, self._args, self._kwargs, self._columns = groups, args, kwargs, columns

    def __getitem__(self, columns: Any) -> GroupedResampler:
        return GroupedResampler(self._groups, self._args, self._kwargs, columns)

    def __getattr__(self, name: str) -> Any:
        is_selected = not name.startswith("_") and is_column(self._groups, name)
        return self[name] if is_selected else super().__getattr__(name)

    def sum(self, *args: Any, **kwargs: Any) -> Any:
        """pandas' `sum`, correctly rounded."""
        return self._each("sum", args, kwargs)

    def mean(self, *args: Any, **kwargs: Any) -> Any:
        """pandas' `mean`, correctly rounded."""
        return self._each("mean", args, kwargs)

    def var(self, *args: Any, **kwargs: Any) -> Any:
        """pandas' `var`, correctly rounded."""
        return self._each("var", args, kwargs)

    def std(self, *args: Any, **kwargs: Any) -> Any:
        """pandas' `std`, correctly rounded."""
        return self._each("std", args, kwargs)

    def agg(self, *args: Any, **kwargs: Any) -> Any:
        """pandas' `agg`, for the names of our statistics and of those that need no arithmetic."""
        return self._each("agg", args, kwargs)

    aggregate = agg

    def _each(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def of(bins: Any) -> Any:
            selected = bins if self._columns is None else bins[self._columns]
            return getattr(selected, name)(*args, **kwargs)

        if not len(self._groups.obj):
            # There is nothing to round, and `apply` would leave out the level of the bins.
            return of(self._groups.resample(*self._args, **self._kwargs))
        names: list[Any] = []

        def resampled(group: Any) -> Any:
            result = of(Resampler(group.resample(*self._args, **self._kwargs)))
            if result.ndim == 2:
                return result
            # `apply` would put a frame's Series side by side.
            names.append(result.name)
            return result.to_frame()

        result = self._groups.apply(resampled)
        return result.iloc[:, 0].rename(names[0]) if names else result
