"""Statistics of pandas' moving windows.

pandas has no public way to get the bounds of windows, or to label their results, without computing
them. So this gives our kernel to its private `_apply`, as its own statistics do.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer
from pandas.api.typing import Rolling

from .._arrays import F64, Array
from .._moving import over_windows
from .._operands import operand
from .._windows import Listed, Windows, by_count
from ._columns import Selector, is_number


def _numbers(values: Any) -> Array:
    """A column as the engine reads it. pandas would round large integers, and drop infinities."""
    if not is_number(values.dtype) or values.dtype.kind == "c":
        raise TypeError(f"reproblas has no moving statistics of {values.dtype}")
    numbers = operand(values).floats()
    return numbers if len(numbers) else numbers.astype(F64)


def _forward_runs(values: Array, starts: Array, ends: Array) -> Iterator[tuple[Array, Listed]]:
    """A user's windows, cut wherever they move back, with the values that each run covers."""
    starts = np.minimum(starts, ends)
    if starts.min(initial=0) < 0 or ends.max(initial=0) > len(values):
        raise ValueError(f"the indexer has a window that lies outside the {len(values)} rows")
    turns = np.flatnonzero((np.diff(starts) < 0) | (np.diff(ends) < 0)) + 1
    for first, last in pairwise([0, *turns.tolist(), len(starts)]):
        low, high = (starts[first], ends[last - 1]) if first < last else (0, 0)
        yield values[low:high], Listed(starts[first:last] - low, ends[first:last] - low)


class Window(Selector):
    """What `.rb.rolling` and `.rb.expanding` give."""

    def __init__(self, window: Any) -> None:
        if window.win_type is not None or window.method != "single":
            raise NotImplementedError("reproblas has no windows with a `win_type` or a `method`")
        window._prep_values = _numbers
        super().__init__(window)

    def sum(self, numeric_only: bool = False) -> Any:
        """pandas' `sum`, correctly rounded."""
        return self._reduce("sum", 0, numeric_only)

    def mean(self, numeric_only: bool = False) -> Any:
        """pandas' `mean`, correctly rounded."""
        return self._reduce("mean", 0, numeric_only)

    def var(self, ddof: float = 1, numeric_only: bool = False) -> Any:
        """pandas' `var`, correctly rounded."""
        return self._reduce("var", ddof, numeric_only)

    def std(self, ddof: float = 1, numeric_only: bool = False) -> Any:
        """pandas' `std`, correctly rounded."""
        return self._reduce("std", ddof, numeric_only)

    def _reduce(self, name: str, ddof: float, numeric_only: bool) -> Any:
        window = self._source
        is_fixed = type(window) is Rolling and pd.api.types.is_integer(window.window)
        is_plain = is_fixed and window.window > 0 and window.closed is window.step is None

        def kernel(values: Array, starts: Array, ends: Array, min_periods: int) -> Any:
            if isinstance(window.window, BaseIndexer):
                runs = _forward_runs(values, starts, ends)
                results = [over_windows(name, *run, min_periods, 0, ddof, F64) for run in runs]
                return np.concatenate(results)
            # An empty window of pandas' may end before it starts.
            windows: Windows = Listed(
                starts, ends if window.closed != "neither" else np.maximum(starts, ends)
            )
            if is_plain:
                windows = by_count(int(window.window), window.center)
            return over_windows(name, values, windows, min_periods, 0, ddof, F64)

        return window._apply(kernel, name=name, numeric_only=numeric_only)
