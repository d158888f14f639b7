"""Cumulative sums.

A chunk's results are those of the call in memory, with a *carry* put before the chunk: a few terms
of the data's own kind that add up exactly to all the earlier ones.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np

from .._arrays import F64, Array, DType, ResultOverflowError, is_integer, one_axis, real_type
from .._floats import native
from .._integers import integer_type
from .._operands import is_lazy, operand
from .._results import filled
from .._totals import Sums, exact_integers
from .arrays import from_tasks, joined, lazy
from .groups import aligned_keys, plain_keys, split

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# A carry may have this many terms for each sum before it is shortened.
FEW = 8


class Carry(NamedTuple):
    """Terms along the first axis, and with groups the key of each row."""

    terms: Array
    keys: Array | None = None

    def shortened(self) -> Carry:
        """Fewer rows with the same sums. If one of those overflows the type, the same rows."""
        terms, keys = self
        groups, numbers = (None, None) if keys is None else np.unique(keys, return_inverse=True)
        count = 1 if groups is None else len(groups)
        if len(terms) <= FEW * count:
            return self
        totals = Sums((count, *terms.shape[1:]))
        totals = totals.add(terms[None], 1) if numbers is None else totals.add_at(numbers, terms)
        if (layers := _layers(totals, terms.dtype)) is None:
            return self
        return Carry(
            np.concatenate(layers), None if groups is None else np.tile(groups, len(layers))
        )

    def rows(self, kept: Array) -> Carry:
        return Carry(self.terms[kept], None if self.keys is None else self.keys[kept])


def _layers(totals: Sums, dtype: Any) -> list[Array] | None:
    """Arrays of this kind that add up to the totals, which they use up."""
    if (integer := integer_type(dtype)) is not None:
        try:
            return [exact_integers(totals, integer)]
        except ResultOverflowError:
            return None

    def parts(a: Array) -> Array:
        return a.view(real_type(a.dtype))

    layers = [totals.value(dtype)]
    is_finite = np.isfinite(parts(layers[0]))
    if not is_finite.all():
        # Divided by this, only a total with an Inf or a NaN among its terms is not finite.
        divisor = Sums(totals.shape).add(np.full(totals.shape, 2.0**100))
        if (np.isfinite(parts(totals._read("mean", None, 0, divisor))) != is_finite).any():
            return None
    layer = filled(parts(layers[0]), is_finite).view(dtype)
    if (is_nan := np.isnan(parts(layers[0]))).any():
        # A NaN that infinities made must not be skipped, so it is carried as two of those.
        layers.append(np.zeros_like(layer))
        parts(layers[0])[is_nan], parts(layers[1])[is_nan] = np.inf, -np.inf
    while True:
        layer = filled(parts(totals.add(-layer).value(dtype)), is_finite).view(dtype)
        if not layer.view(np.uint8).any():
            return layers
        layers.append(layer)


def _own(axis: int, skip_nan: bool, chunk: Any, keys: Any = None) -> Carry:
    """What a chunk adds to the carry."""
    x = operand(chunk)
    terms = native(filled(x.data, x.kept))
    terms = np.moveaxis(filled(terms, ~np.isnan(terms)) if skip_nan else terms, axis, 0)
    return Carry(terms, None if keys is None else plain_keys(keys)).shortened()


def _carry(ended: Array | None, *carries: Carry) -> Carry:
    """The carries as one, without the groups that have `ended`."""
    terms, keys = zip(*carries, strict=True)
    carry = Carry(joined(terms), None if keys[0] is None else np.concatenate(keys))
    if ended is not None and carry.keys is not None:
        carry = carry.rows(~np.isin(carry.keys, ended))
    return carry.shortened()


def _scan(
    scan: Callable[..., Any], axis: int, earlier: list[Carry], chunk: Any, keys: Any = None
) -> Any:
    """A chunk's results. The first has no `earlier` carry."""
    terms = [np.moveaxis(carry.terms, 0, axis) for carry in earlier]
    options = {}
    if keys is not None:
        options["by"] = joined([*(carry.keys for carry in earlier), plain_keys(keys)])
    result = scan(joined([*terms, chunk], axis), **options)
    return result[(slice(None),) * axis + (slice(result.shape[axis] - chunk.shape[axis], None),)]


def _chain(
    scan: Callable[..., Any], a: Any, axis: int, dtype: DType, skip_nan: bool, keys: Any = None
) -> Any:
    """The tasks along each line of chunks. Only the carries wait for one another."""
    from dask.base import tokenize

    name = f"reproblas-cumsum-{tokenize(a, axis, dtype, skip_nan, keys)}"
    tasks: dict[Any, Any] = {}
    ended: list[Any] = [None] * a.numblocks[axis]
    keys_name = keys.name if is_lazy(keys) else f"{name}-keys"
    if isinstance(keys, np.ndarray):
        # From the end, each group's first row is its last.
        is_last = np.zeros(len(keys), bool)
        is_last[::-1][np.unique(keys[::-1], return_index=True)[1]] = True
        ended = [
            x[at]
            for x, at in zip(split(keys, a.chunks[0]), split(is_last, a.chunks[0]), strict=True)
        ]
        tasks |= {(keys_name, i): each for i, each in enumerate(split(keys, a.chunks[0]))}
    for at in np.ndindex(a.numblocks):
        step, own = at[axis], (f"{name}-own", *at)
        chunks = [(a.name, *at)] if keys is None else [(a.name, *at), (keys_name, step)]
        earlier = [(f"{name}-carry", *at[:axis], step - 1, *at[axis + 1 :])] if step else []
        tasks[own] = (partial(_own, axis, skip_nan), *chunks)
        tasks[(f"{name}-carry", *at)] = (partial(_carry, ended[step]), *earlier, own)
        tasks[(name, *at)] = (partial(_scan, scan, axis), earlier, *chunks)
    return from_tasks(name, tasks, a.chunks, dtype, [a, keys] if is_lazy(keys) else [a])


def cumsum(
    scan: Callable[..., Any],
    a: Any,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    skip_nan: bool = False,
) -> Any:
    """`scan` is the call in memory."""
    a = lazy(a)[0]
    a = a.ravel() if axis is None or a.ndim == 0 else a
    along = 0 if axis is None else one_axis(axis, a.ndim)
    final = scan(np.zeros(0, a.dtype), 0, dtype).dtype
    return _chain(partial(scan, axis=along, dtype=final), a, along, final, skip_nan)


def _with_missing_key(scan: Callable[..., Any], a: Any, by: Array) -> Any:
    """A row with no key makes integers' sums floats, and must do so in every chunk."""
    longer = joined([a, np.zeros((1, *a.shape[1:]), a.dtype)])
    return scan(longer, np.append(by, -1))[:-1].astype(F64, copy=False)


def cumsum_groups(scan: Callable[..., Any], a: Any, by: Any, skip_nan: bool) -> Any:
    """`scan` is the call in memory."""
    a, labels = lazy(a)
    keys, scan = aligned_keys(by, a, labels), partial(scan, skipna=skip_nan)
    if is_integer(a.dtype):
        if is_lazy(keys):
            raise TypeError(
                "for integers the keys can't be a dask array: a missing one makes floats"
            )
        scan = partial(_with_missing_key, scan) if keys.min(initial=0) < 0 else scan
    dtype = scan(np.zeros(1, a.dtype), by=np.zeros(1, int)).dtype
    return _chain(scan, a, 0, dtype, skip_nan, keys)
