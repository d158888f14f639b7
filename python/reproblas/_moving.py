"""Moving sums, means, variances and standard deviations."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _dask, _native
from ._arrays import F32, I64, U64, Array, DType, float_type, one_axis, real_type
from ._labels import check_labels
from ._mode import in_default_mode
from ._operands import is_lazy, labels_of, operand
from ._results import as_matrix
from ._windows import Listed, Sliding, Windows, by_count, by_distance

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

# No axis is longer, so larger bounds and counts mean the same.
_LONGEST = 2**63 - 1


@dataclass(frozen=True)
class _Statistic:
    """What every chunk of one call shares."""

    name: str
    min_count: int
    axis: int
    ddof: float
    dtype: DType

    def of(self, a: Any, windows: Windows, count: int) -> Array:
        """The results of `count` windows of an array in memory."""
        x, axis = operand(a), self.axis
        shape = (*x.data.shape[:axis], count, *x.data.shape[axis + 1 :])

        def run(name: str, data: Array, dtype: DType) -> Array:
            # The results lie as the data does, so both are read along the same lines.
            if data.flags.f_contiguous and not data.flags.c_contiguous:
                terms = (data.T, None, None if x.kept is None else x.kept.T, False, None)
                result, along = np.empty(shape[::-1], dtype), data.ndim - 1 - axis
                _native.moving(name, self.ddof, terms, (along, windows, self.min_count), result)
                return result.T
            result, terms = np.empty(shape, dtype), (data, None, x.kept, False, None)
            _native.moving(name, self.ddof, terms, (axis, windows, self.min_count), result)
            return result

        result = run(self.name, x.floats(), self.dtype)
        result = as_matrix(result) if x.is_matrix else result
        if not x.is_masked:
            return result
        lacks = np.isnan(run("mean", np.broadcast_to(0.0, x.data.shape), F32))
        return np.ma.MaskedArray(result, lacks)

    def of_chunk(self, a: Any, places: Array) -> Array:
        """`places` has a row for each window's bounds, or one row that adds a count of windows."""
        places = places.reshape(-1, places.shape[-1])
        if places.shape[1] == 3:
            start, end, count = places[0].tolist()
            return self.of(a, Sliding(start, end), count)
        return self.of(a, Listed(*(np.array(each, U64) for each in places.T)), len(places))

    def lazily(self, a: Any, windows: Windows) -> Any:
        """Each chunk is joined with what its windows need of its neighbours."""
        import dask.array as da

        axis, length = self.axis, a.shape[self.axis]
        if isinstance(windows, Sliding):
            start, end = (min(max(each, -length), length) for each in windows)
            back, ahead = -start, end - 1
        else:
            if len(windows.starts) != length:
                raise ValueError("a dask array needs one window for each element")
            own = np.arange(length)
            ends = own + 1 if windows.ends is None else windows.ends
            bounds = np.stack([windows.starts.astype(I64), ends.astype(I64)], 1)
            back = int((own - bounds[:, 0]).max(initial=0))
            ahead = int((bounds[:, 1] - own).max(initial=1)) - 1
        back, ahead = max(back, 0), max(ahead, 0)
        # With chunks as long as that, each element is read at most three times.
        sizes = _merged(a.chunks[axis], max(back, ahead, 1))
        wide = a
        if sizes != a.chunks[axis]:
            # The other axes are cut finer, if the chunks would be too large.
            grows = max(sizes) > 2 * max(a.chunks[axis]) and all(n > 0 for n in a.shape)
            others = {i: "auto" for i in range(a.ndim) if grows}
            wide = a.rechunk({**others, axis: sizes})
        if len(sizes) > 1 and back + ahead:
            depth = {i: (back, ahead) if i == axis else 0 for i in range(a.ndim)}
            wide = da.overlap.overlap(wide, depth, "none", allow_rechunk=False)
        firsts = np.cumsum((0, *sizes[:-1]))
        halos = np.minimum(firsts, back)
        if isinstance(windows, Sliding):
            places = da.from_array(np.stack([halos + start, halos + end, sizes], 1), (1, 3))
        else:
            places = da.from_array(bounds - np.repeat(firsts - halos, sizes)[:, None], (sizes, 2))
        indices = tuple(range(a.ndim))
        result = da.blockwise(
            *(self.of_chunk, indices, wide, indices, places, (axis, a.ndim)),
            adjust_chunks={axis: sizes},
            align_arrays=False,
            concatenate=True,
            meta=_dask.meta(a.ndim, self.dtype, a),
            token=f"reproblas-move-{self.name}",
        )
        return result if result.chunks == a.chunks else result.rechunk(a.chunks)


def _merged(sizes: tuple[int, ...], least: int) -> tuple[int, ...]:
    """Neighbouring chunks as one, until each has `least` elements or there is only one."""
    merged, size = [], 0
    for each in sizes:
        size += each
        if size >= least:
            merged.append(size)
            size = 0
    return (*merged[:-1], sum(merged[-1:]) + size)


def _array(a: Any, axis: SupportsIndex) -> tuple[Any, int]:
    """An array in memory or a dask array, and its axis."""
    if is_lazy(a):
        a = _dask.lazy(a)[0]
    elif type(a) is not np.ndarray:
        x = operand(a)
        a = x.data if x.nulls is None else x.floats()
        a = np.asmatrix(a) if x.is_matrix else a
        a = np.ma.MaskedArray(a, x.kept is not None and ~x.kept) if x.is_masked else a
    along = one_axis(axis, a.ndim)
    if math.isnan(a.shape[along]):
        raise ValueError(
            "the chunks' lengths along the axis are unknown: call compute_chunk_sizes()"
        )
    return a, along


def over_windows(
    statistic: str,
    a: Any,
    windows: Windows,
    min_count: int,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
) -> Any:
    """The "sum", "mean", "var" or "std" of any windows that only move forwards. It is lazy on dask.

    NaNs are left out. With a `min_count` of 0, a sum of no terms is 0.
    """
    a, along = _array(a, axis)
    if min_count < 0:
        raise ValueError(f"`min_count` must not be negative, but is {min_count}")
    if not math.isfinite(ddof):
        raise ValueError("ddof must be finite")
    rounded = float_type(a.dtype if dtype is None else np.dtype(dtype))
    rounded = real_type(rounded) if statistic in ("var", "std") else rounded
    if isinstance(windows, Sliding):
        windows = Sliding(*(min(max(each, -_LONGEST), _LONGEST) for each in windows))
        count = a.shape[along]
    else:
        starts, ends = windows
        windows = Listed(_unsigned(starts), None if ends is None else _unsigned(ends))
        count = len(starts)
    plan = _Statistic(statistic, min(min_count, _LONGEST), along, ddof, rounded)
    return plan.lazily(a, windows) if is_lazy(a) else plan.of(a, windows, count)


def _unsigned(bounds: Array) -> Array:
    return np.require(bounds, U64 if bounds.dtype == U64 else I64, ["C", "A"]).view(U64)


def _whole(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer, not {value!r}") from None


def _move(
    statistic: str,
    a: Any,
    window: Any,
    min_count: SupportsIndex | None,
    axis: SupportsIndex,
    ddof: float,
    center: bool,
    by: Any,
) -> Any:
    labels, (a, along) = labels_of(a), _array(a, axis)
    least = None if min_count is None else _whole("min_count", min_count)
    if by is not None:
        check_labels(labels[along : along + 1], labels_of(by))
        listed = by_distance(by, window, center, a.shape[along])
        return over_windows(statistic, a, listed, 1 if least is None else least, along, ddof)
    size = _whole("window", window)
    sliding = by_count(size, center)
    if least is not None and least > size:
        raise ValueError(f"`min_count` is {least}, but a window has only {size} elements")
    return over_windows(statistic, a, sliding, size if least is None else least, along, ddof)


@in_default_mode
def move_sum(
    a: ArrayLike,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    by: ArrayLike | None = None,
) -> Any:
    """The sum of each window along an axis, correctly rounded.

    A window is an element and the `window` − 1 before it. With `center`, `window // 2` of them are
    before it and the rest after. NaNs are left out, and the result is NaN if fewer than `min_count`
    elements remain, by default `window`. Integers give float64, and a dask array a lazy result.

    With `by`, a sorted vector of numbers or times, `window` is a width or a timedelta. Window i
    then has the elements up to i that lie in (by[i] − window, by[i]], or with `center` all those in
    (by[i] − window/2, by[i] + window/2]. `min_count` is then 1 by default.

    >>> rb.move_sum([0.1, 1e17, 0.2, 0.3, 0.4], 2)[-2:]
    array([0.5, 0.7])
    >>> rb.move_sum([1, 2, 4, 8], 2.5, by=[0, 1, 3, 7])
    array([1., 3., 6., 8.])
    """
    return _move("sum", a, window, min_count, axis, 0, center, by)


@in_default_mode
def move_mean(
    a: ArrayLike,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    by: ArrayLike | None = None,
) -> Any:
    """The mean of each window, correctly rounded. The arguments are as for `move_sum`.

    >>> rb.move_mean([1, np.inf, 2, 4], 2)
    array([nan, inf, inf,  3.])
    """
    return _move("mean", a, window, min_count, axis, 0, center, by)


@in_default_mode
def move_var(
    a: ArrayLike,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    by: ArrayLike | None = None,
) -> Any:
    """The `var` of each window, correctly rounded. The other arguments are as for `move_sum`.

    >>> rb.move_var(3e9 + np.array([0, 1, 2, 4]), 2)
    array([ nan, 0.25, 0.25, 1.  ])
    """
    return _move("var", a, window, min_count, axis, ddof, center, by)


@in_default_mode
def move_std(
    a: ArrayLike,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    by: ArrayLike | None = None,
) -> Any:
    """The square root of the true `move_var`, correctly rounded.

    >>> print(rb.move_std([3e9, 0.1, 0.1, 0.1], 3)[-1])
    0.0
    """
    return _move("std", a, window, min_count, axis, ddof, center, by)
