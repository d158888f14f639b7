"""Reductions by group."""

from __future__ import annotations

import operator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _dask, _native
from ._arrays import F64, U64, Array, DType, both, common_type, float_type, is_integer, real_type
from ._integers import exactly
from ._labels import check_labels, share_labels
from ._mode import in_default_mode
from ._operands import Operand, is_lazy, operand
from ._ranks import Ranks, collective
from ._results import with_mask
from ._roles import keys_of, weighted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


# The keys at each end that a guess looks at.
SAMPLE = 1 << 16


def _likely_size(keys: Array) -> int | None:
    """A guess at the largest key plus one, which is never too high. The engine refuses a low one.

    Finding the largest of many keys would add a fifth to the time. If the largest in a sample comes
    more than once, there is seldom a larger.
    """
    if keys.size < 16 * SAMPLE:
        return None
    sample = np.concatenate([keys[:SAMPLE], keys[-SAMPLE:]])
    largest = sample.max()
    return int(largest) + 1 if np.count_nonzero(sample == largest) > 1 else None


def _count(name: str, value: SupportsIndex) -> int:
    count = operator.index(value)
    if count < 0:
        raise ValueError(f"`{name}` must not be negative, but is {count}")
    return count


def _keyed(a: ArrayLike, by: ArrayLike, ranks: Ranks | None = None) -> tuple[Operand, Operand]:
    """The data, and a key for each row."""
    x, keys = operand(a), keys_of(by)
    if keys.data.ndim != 1 or keys.data.shape != x.data.shape[:1]:
        raise ValueError(
            "there must be one integer for each row, but the integers have the shape"
            f" {keys.data.shape}, and the data {x.data.shape}"
        )
    check_labels(x.labels, keys.labels)
    share_labels(x.labels, [0], ranks)
    return x, keys


def _rows(keys: Operand, *operands: Operand) -> tuple[Array, list[Operand]]:
    """The keys and the operands, without the rows whose keys are masked or null."""
    if keys.kept is None:
        return keys.data, list(operands)
    return keys.data[keys.kept], [each.at(keys.kept) for each in operands]


def _with_weights(x: Operand, weights: ArrayLike, ranks: Ranks | None) -> list[Operand]:
    """The data without the elements whose weights are masked, and weights with as many rows."""
    w, shape = operand(weights), x.data.shape
    x, factor = weighted(x, w, (0,), ranks is not None)
    if w.nulls is None and is_integer(w.data.dtype):
        factor = w.data.reshape(factor.shape)
    kept = None if x.kept is None else np.broadcast_to(x.kept, shape)
    return [x._replace(kept=kept), Operand(np.broadcast_to(factor, shape[:1] + factor.shape[1:]))]


def _size(keys: Array) -> int:
    return max(int(keys.max()) + 1, 0) if keys.size else 0


def _evaluate(
    statistic: str,
    terms: _native._Terms,
    keys: Array,
    size: int,
    dtype: DType,
    ranks: Ranks | None,
    ddof: float = 0,
) -> Array:
    result = np.zeros((size, *terms[0].shape[1:]), dtype)
    _native.reduce_groups(statistic, ddof, terms, keys, result, ranks)
    return result


def _with_mask(result: Array, x: Operand, keys: Array, ranks: Ranks | None) -> Array:
    def counts() -> Array:
        terms = (np.broadcast_to(0.0, x.data.shape), None, x.kept, False, None)
        return _evaluate("count", terms, keys, len(result), U64, ranks)

    return with_mask(result, x.is_masked, ranks, counts)


def _by_groups(
    statistic: str,
    a: ArrayLike,
    by: ArrayLike,
    size: SupportsIndex | None,
    weights: ArrayLike | None,
    skip_nan: bool,
    ranks: Ranks | None,
    ddof: float = 0,
) -> Any:
    if is_lazy(a) or is_lazy(by) or is_lazy(weights):
        _dask.refuse(comm=ranks)
        size = None if size is None else _count("size", size)
        return _dask.reduce_groups(statistic, bool(skip_nan), a, by, size, ddof, weights)
    x, given = _keyed(a, by, ranks)
    keys, operands = _rows(given, *([x] if weights is None else _with_weights(x, weights, ranks)))
    x = operands[0]
    dtype = common_type(x.data.dtype, operands[-1].data.dtype)
    dtype = real_type(dtype) if statistic in ("var", "std") else dtype

    def run(size: int) -> Array:
        def compute(data: Array, factor: Array | None = None) -> Array:
            terms = (data, factor, x.kept, bool(skip_nan), None)
            return _evaluate(statistic, terms, keys, size, dtype, ranks, ddof)

        if statistic == "sum":
            result = exactly(compute, ranks, *operands)
        else:
            result = compute(*[each.floats() for each in operands])
        return _with_mask(result, x, keys, ranks)

    if size is not None:
        return run(_count("size", size))
    if ranks is None and (guess := _likely_size(keys)) is not None:
        with suppress(ValueError):
            return run(max(guess, 0))
    size = _size(keys)
    return run(size if ranks is None else ranks.maximum(f"group_{statistic} with no size", size))


@collective
def group_sum(
    a: ArrayLike,
    by: ArrayLike,
    size: SupportsIndex | None = None,
    *,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    comm: Any = None,
) -> Any:
    """The sum of each group of the rows of `a`, correctly rounded, or for integers exact.

    `by` gives each row the number of its group, and a negative number leaves the row out. The
    result has a row for each group below `size`, which by default is enough for them all. `weights`
    has one for each row, or broadcasts to `a`. With `comm`, each rank passes some of the rows.

    >>> rb.group_sum([1e16, 0.5, 1.0, -1e16, 7.0], by=[0, 2, 0, 0, -1])
    array([1. , 0. , 0.5])
    """
    return _by_groups("sum", a, by, size, weights, skipna, comm)


@collective
def group_mean(
    a: ArrayLike,
    by: ArrayLike,
    size: SupportsIndex | None = None,
    *,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    comm: Any = None,
) -> Any:
    """The `mean` of each group, or NaN for an empty one. The arguments are as for `group_sum`.

    >>> rb.group_mean([1.0, 2.0, np.nan, 5.0], by=[0, 0, 1, 1], size=3, skipna=True)
    array([1.5, 5. , nan])
    """
    return _by_groups("mean", a, by, size, weights, skipna, comm)


@collective
def group_var(
    a: ArrayLike,
    by: ArrayLike,
    size: SupportsIndex | None = None,
    *,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    comm: Any = None,
    ddof: float = 0,
) -> Any:
    """The `var` of each group. The other arguments are as for `group_sum`.

    >>> rb.group_var([1.0, 4.0, 5.0], by=[0, 0, 1], ddof=1)
    array([4.5, nan])
    """
    return _by_groups("var", a, by, size, weights, skipna, comm, ddof)


@collective
def group_std(
    a: ArrayLike,
    by: ArrayLike,
    size: SupportsIndex | None = None,
    *,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    comm: Any = None,
    ddof: float = 0,
) -> Any:
    """The `std` of each group. The other arguments are as for `group_sum`.

    >>> rb.group_std([1.0, 4.0, 5.0], by=[0, 0, 1], weights=[4, 1, 2])
    array([1.2, 0. ])
    """
    return _by_groups("std", a, by, size, weights, skipna, comm, ddof)


@in_default_mode
def group_cumsum(a: ArrayLike, by: ArrayLike, *, skipna: bool = False) -> Any:
    """For each row, the sum of its group's rows up to and with it, rounded as in `group_sum`.

    A row whose key is negative or missing gets NaN, and then integers give floats. A masked element
    adds nothing and stays masked, and with `skipna` a NaN adds nothing.

    >>> rb.group_cumsum([1e16, 0.5, 1.0, -1e16], by=[0, 1, 0, 0])
    array([1.e+16, 5.e-01, 1.e+16, 1.e+00])
    """
    if is_lazy(a) or is_lazy(by):
        return _dask.cumsum_groups(group_cumsum, a, by, bool(skipna))
    x, given = _keyed(a, by)
    keys, size = given.data, _size(given.data)
    if given.kept is not None or size > len(keys):
        # Only the groups that have rows need room, however large their keys are.
        is_known = both(given.kept, keys >= 0)
        groups, numbers = np.unique(keys[is_known], return_inverse=True)
        keys, size = np.full(len(keys), -1), len(groups)
        keys[is_known] = numbers
    return cumsum_by(x, keys, size, bool(skipna))


def cumsum_by(x: Operand, keys: Array, size: int, skip_nan: bool) -> Any:
    """`group_cumsum` in memory, for keys that are known to be below `size`."""

    def compute(data: Array) -> Array:
        result = np.empty(data.shape, float_type(data.dtype))
        _native.cumsum_groups((data, None, x.kept, skip_nan, None), keys, size, result)
        return result

    result = exactly(compute, None, x)
    return np.ma.MaskedArray(result, x.kept is not None and ~x.kept) if x.is_masked else result


@collective
def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: SupportsIndex = 0,
    *,
    comm: Any = None,
) -> Any:
    """The sum of the weights of each integer in `x`, correctly rounded to float64.

    The arguments are those of `numpy.bincount`. Without weights it counts, as NumPy does.

    >>> rb.bincount([0, 1, 0, 0], weights=[0.1, 5.0, 0.2, 0.3])
    array([0.6, 5. ])
    """
    if is_lazy(x) or is_lazy(weights):
        _dask.refuse(comm=comm)
        return _dask.bincount(x, weights, _count("minlength", minlength))
    given, integers = _keyed(x if weights is None else weights, x)
    keys, [given] = _rows(integers, given)
    data = given.data
    if data.ndim != 1:
        raise ValueError(f"the weights must be a vector, but have the shape {data.shape}")
    if data.dtype.kind == "c":
        raise TypeError("weights must be real")
    least = _count("minlength", minlength)
    # As unsigned, a negative integer is beyond all others, so the same check finds it.
    unsigned, most = keys.view(f"u{keys.itemsize}"), np.iinfo(keys.dtype).max + 1

    def run(size: int) -> Array:
        terms = (given.floats(), None, given.kept, False, None)
        return _with_mask(_evaluate("sum", terms, unsigned, size, F64, comm), given, unsigned, comm)

    guess = _likely_size(unsigned) if weights is not None and comm is None else None
    if guess is not None and max(guess, least) <= most:
        with suppress(ValueError):
            return run(max(guess, least))
    size = int(unsigned.max()) + 1 if keys.size else 0
    if size > most:
        raise ValueError(f"`x` must have no negative element, but has {keys.min()}")
    size = max(size, least) if comm is None else comm.maximum("bincount", max(size, least))
    if weights is not None:
        return run(size)
    counts = np.bincount(keys.astype(np.intp, copy=False), minlength=size)
    return counts if comm is None else comm.sum_integers("bincount", counts)
