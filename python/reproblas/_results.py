"""Getting results from the engine, and giving them as NumPy does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._arrays import HALVES, U64, Array, Axes, DType, both, reduced_shape
from ._floats import FIRST
from ._ranks import Ranks


def evaluate(
    statistic: str,
    terms: _native._Terms,
    dtype: DType,
    ranks: Ranks | None = None,
    keepdims: bool = False,
    ddof: float = 0,
) -> Array:
    """A reduction by the engine, as a new array."""
    result = np.empty(reduced_shape(terms[0].shape, terms[4], keepdims), dtype)
    _native.reduce(statistic, ddof, terms, result, ranks)
    return result


def count(shape: tuple[int, ...], kept: Array | None, axes: Axes, ranks: Ranks | None) -> Array:
    """How many elements each output keeps."""
    return evaluate("count", (np.broadcast_to(0.0, shape), None, kept, False, axes), U64, ranks)


def weight_terms(terms: _native._Terms) -> _native._Terms:
    """The terms of the Σw in a mean. Without weights, each is 1."""
    data, weights, mask, skip_nan, axes = terms
    if skip_nan:
        mask = both(mask, np.asarray(~np.isnan(data[FIRST] if data.dtype == HALVES else data)))
    return np.broadcast_to(1.0 if weights is None else weights, data.shape), None, mask, False, axes


def filled(data: Array, kept: Array | None) -> Array:
    """The elements, with zeros for those that are left out."""
    return data if kept is None else np.where(kept, data, np.zeros((), data.dtype))


def as_matrix(result: Array) -> Array:
    return np.atleast_2d(result).view(np.matrix) if result.ndim in (1, 2) else result


def with_mask(
    result: Array, is_masked: bool, ranks: Ranks | None, counts: Callable[[], Array]
) -> Array:
    """The result, masked where an output has no terms, if any rank's operand `is_masked`.

    Such an output is +0 or NaN. So mostly the ranks needn't confer, nor call `counts`.
    """
    if ranks is None and not is_masked:
        return result
    # The bits are the same on all ranks, even if one of them takes subnormals for zeros.
    real = np.asarray(result).real
    may_lack = not real.view(f"u{real.itemsize}").all() or np.isnan(real).any()
    if may_lack and ranks is not None:
        is_masked = bool(ranks.maximum("a result that may be masked", is_masked))
    if not is_masked:
        return result
    return np.ma.MaskedArray(result, counts().reshape(result.shape) == 0 if may_lack else False)


def check_out(out: Array, shape: tuple[int, ...]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"`out` must be a NumPy array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"`out` has the shape {out.shape}, but the result has {shape}")
    if not out.flags.writeable:
        raise ValueError("`out` is read-only")


def deliver(result: Array, out: Array | None = None) -> Any:
    """Gives a result as NumPy does. `out` is written last, so it may overlap an input."""
    if out is None:
        return result if result.ndim else result[()]
    np.copyto(out, np.asarray(result), casting="unsafe")
    if hasattr(out, "mask"):
        out.mask = np.ma.getmaskarray(result)
    return out
