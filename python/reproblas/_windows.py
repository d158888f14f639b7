"""Which elements each moving window holds."""

from __future__ import annotations

import datetime
import math
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._arrays import F64, I64, U64, Array
from ._floats import native
from ._operands import is_lazy, operand


class Sliding(NamedTuple):
    """Window i is `range(i + start, i + end)`, cut short at the ends of the axis."""

    start: int
    end: int


class Listed(NamedTuple):
    """Window i is `range(starts[i], ends[i])`, or without `ends` stops with element i.

    Neither bound may ever fall. There may be more or fewer windows than elements.
    """

    starts: Array
    ends: Array | None = None


Windows: TypeAlias = "Sliding | Listed"

# The units of time, in attoseconds and in months.
_SECOND = 10**18
_FIXED = {"W": 604800 * _SECOND, "D": 86400 * _SECOND, "h": 3600 * _SECOND, "m": 60 * _SECOND}
_FIXED |= {unit: 1000**i for i, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}
_CALENDAR = {"Y": 12, "M": 1}


def by_count(window: int, center: bool) -> Sliding:
    if window < 1:
        raise ValueError(f"`window` must be at least 1, not {window}")
    start = -(window // 2) if center else 1 - window
    return Sliding(start, start + window)


def by_distance(by: Any, window: Any, center: bool, length: int) -> Listed:
    """The windows of a width, among elements that lie at `by`."""
    at = _coordinates(by)
    if at.shape != (length,):
        raise ValueError(f"`by` has the shape {at.shape}, but the axis has {length} elements")
    at, width = _in_ticks(at, window) if at.dtype.kind in "mM" else (at, _number(window))
    if width <= 0:
        raise ValueError(f"`window` must be above 0, not {window}")
    if at.dtype.kind == "f":
        if width >= 2**1024 - 2**970 or float(width) != width:
            raise ValueError(f"with floats as `by`, `window` must be a float64, not {window}")
        # All floats are whole numbers of the least one.
        at, step = np.require(at, F64, ["C", "A"]), Fraction(1, 2**1074)
    else:
        signed = at.dtype.kind == "i"
        at, step = np.require(at, I64 if signed else U64, ["C", "A"]).view(U64), Fraction(1)
        at = at ^ np.uint64(1 << 63) if signed else at
    steps = width / step / (2 if center else 1)
    back, ahead = math.ceil(steps) * step, math.floor(steps) * step
    is_endless = at.dtype == U64 and back >= 2**64
    if at.dtype == U64:
        reach = np.array([min(int(each), 2**64 - 1) for each in (back, ahead)], U64)
    else:
        reach = np.array([float(back), float(ahead)])
    windows = Listed(np.empty(length, U64), np.empty(length, U64) if center else None)
    _native.window_bounds(at, reach, *windows)
    if is_endless:
        windows.starts[:] = 0
    return windows


def _coordinates(by: Any) -> Array:
    if is_lazy(by):
        raise TypeError("`by` must be in memory: call its compute() first")
    # Times with a zone would become objects. Their differences are those of UTC.
    if getattr(getattr(by, "dtype", None), "tz", None) is not None:
        by = np.asarray(by, by.dtype.base)
    x = operand(by)
    at = native(x.data)
    if at.dtype.kind not in "iufmM" or at.itemsize > 8:
        raise TypeError(
            f"`by` must hold integers, floats, datetime64 or timedelta64, not {at.dtype}"
        )
    if x.known() is not None or (at.dtype.kind in "mM" and np.isnat(at).any()):
        raise ValueError("`by` must have no missing values")
    return at


def _number(window: Any) -> Fraction:
    if isinstance(window, np.timedelta64) or not isinstance(
        window, int | float | Fraction | np.integer | np.floating
    ):
        raise TypeError(f"with numbers as `by`, `window` must be a number, not {window!r}")
    if isinstance(window, int | np.integer):
        return Fraction(int(window))
    if not isinstance(window, Fraction) and not np.isfinite(window):
        raise ValueError(f"`window` must be finite, not {window}")
    return Fraction(*window.as_integer_ratio())


def _in_ticks(at: Array, window: Any) -> tuple[Array, Fraction]:
    """Times as counts of their unit, and the window in that unit. NumPy's casts would wrap."""
    if hasattr(window, "to_timedelta64"):
        window = window.to_timedelta64()
    if isinstance(window, datetime.timedelta):
        count, unit = window // datetime.timedelta(microseconds=1), "us"
    elif isinstance(window, np.timedelta64) and not np.isnat(window):
        unit, multiple = np.datetime_data(window.dtype)
        count = int(window.astype(I64)) * multiple
    else:
        raise TypeError(f"with times as `by`, `window` must be a timedelta, not {window!r}")
    if at.dtype.kind == "M" and np.datetime_data(at.dtype)[0] in _CALENDAR and unit in _FIXED:
        at = at.astype("M8[D]")
    own, multiple = np.datetime_data(at.dtype)
    for sizes in _FIXED, _CALENDAR:
        if own in sizes and unit in sizes:
            return at.view(I64), Fraction(count * sizes[unit], multiple * sizes[own])
    raise TypeError(f"the window {window!r} has no fixed length in the unit of {at.dtype}")
