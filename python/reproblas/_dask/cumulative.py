"""Cumulative sums.

A chunk's results are those of the call in memory, with a *carry* put before the chunk: a few terms
of the data's own kind that add up exactly to all the earlier ones.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._arrays import Array, ResultOverflowError, one_axis, real_type
from .._floats import native
from .._integers import integer_type
from .._operands import operand
from .._results import filled
from .._totals import Sums, exact_integers
from .arrays import from_tasks, joined, lazy

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# A carry may have this many terms for each sum before it is shortened.
FEW = 8


def _shortened(terms: Array) -> Array:
    """Fewer rows with the same sums. If one of those overflows the type, the same rows."""
    if len(terms) <= FEW:
        return terms
    totals = Sums((1, *terms.shape[1:])).add(terms[None], 1)
    layers = _layers(totals, terms.dtype)
    return terms if layers is None else np.concatenate(layers)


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
    while True:
        layer = filled(parts(totals.add(-layer).value(dtype)), is_finite).view(dtype)
        if not layer.view(np.uint8).any():
            return layers
        layers.append(layer)


def _own(axis: int, skip_nan: bool, chunk: Any) -> Array:
    """What a chunk adds to the carry, along the first axis."""
    x = operand(chunk)
    terms = native(filled(x.data, x.kept))
    terms = filled(terms, ~np.isnan(terms)) if skip_nan else terms
    return _shortened(np.moveaxis(terms, axis, 0))


def _carry(*carries: Array) -> Array:
    return _shortened(joined(carries))


def _scan(scan: Callable[..., Any], axis: int, chunk: Any, carry: Array) -> Any:
    result = scan(joined([np.moveaxis(carry, 0, axis), chunk], axis))
    return result[(slice(None),) * axis + (slice(len(carry), None),)]


def cumsum(
    scan: Callable[..., Any],
    a: Any,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    skip_nan: bool = False,
) -> Any:
    """`scan` is the call in memory."""
    from dask.base import tokenize

    a = lazy(a)[0]
    a = a.ravel() if axis is None or a.ndim == 0 else a
    along = 0 if axis is None else one_axis(axis, a.ndim)
    final = scan(np.zeros(0, a.dtype), 0, dtype).dtype
    scan = partial(scan, axis=along, dtype=final)
    name, tasks = f"reproblas-cumsum-{tokenize(a, along, final, skip_nan)}", {}
    for at in np.ndindex(a.numblocks):
        chunk, before = (a.name, *at), (*at[:along], at[along] - 1, *at[along + 1 :])
        own, carry, earlier = (
            (f"{name}-own", *at),
            (f"{name}-carry", *at),
            (f"{name}-carry", *before),
        )
        if at[along]:
            tasks[own] = (partial(_own, along, skip_nan), chunk)
            tasks[carry] = (_carry, earlier, own)
            tasks[(name, *at)] = (partial(_scan, scan, along), chunk, earlier)
        else:
            tasks[carry] = (partial(_own, along, skip_nan), chunk)
            tasks[(name, *at)] = (scan, chunk)
    return from_tasks(name, tasks, a.chunks, final, [a])
