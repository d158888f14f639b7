"""Where an Inf or a NaN is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dask, _native
from ._arrays import I64, Array, float_type
from ._operands import is_lazy
from ._ranks import Ranks, collective
from ._roles import chosen

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# The flat position of a chunk that has no such element.
NOWHERE = np.iinfo(I64).max


@dataclass(frozen=True)
class Place:
    """An element: the rank that has it, which is 0 without `comm`, and its index there."""

    rank: int
    index: tuple[int, ...]


def _find(a: ArrayLike, where: ArrayLike, ranks: Ranks | None) -> Place | None:
    x = chosen(a, where)
    found = _native.first_nonfinite((x.floats(), None, x.kept, False, None), ranks)
    return None if found is None else Place(found[0], tuple(found[1]))


def _in_chunk(shape: tuple[int, ...], a: Array, where: Any, *starts: Array) -> Array:
    """The flat position of a chunk's first such element, with as many axes as the chunk."""
    found, position = _find(a, where, None), NOWHERE
    if found is not None:
        position = 0
        for i, start, length in zip(found.index, starts, shape, strict=True):
            position = position * length + int(start[0]) + i
    return np.full((1,) * len(shape), position, I64)


def _place(position: int, shape: tuple[int, ...]) -> Place | None:
    if position == NOWHERE:
        return None
    return Place(0, tuple(map(int, np.unravel_index(position, shape))))


def _lazily(a: Any, where: Any) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    a, labels = _dask.lazy(a)
    float_type(a.dtype)
    _dask.require_lengths(a)
    flags, axes = _dask.lazy_where(where, a, labels), tuple(range(a.ndim))
    operands = [a.shape, None, a, axes]
    operands += [True, None] if flags is None else [flags, axes[a.ndim - flags.ndim :]]
    # Dask may cut the chunks further, to match the mask's. So each learns its place from these.
    for axis, chunks in enumerate(a.chunks):
        operands += [da.arange(sum(chunks), chunks=(chunks,)), (axis,)]
    positions = da.blockwise(
        _in_chunk,
        axes,
        *operands,
        adjust_chunks=dict.fromkeys(axes, 1),
        meta=np.zeros((0,) * a.ndim, I64),
        token="reproblas-first-nonfinite",
    )
    return delayed(_place, pure=True)(positions.min(), a.shape)


@collective
def first_nonfinite(a: ArrayLike, *, where: ArrayLike = True, comm: Any = None) -> Any:
    """The `rank` and the `index` of the first element that is Inf or NaN, or None.

    The order is NumPy's C order, whatever the layout. Elements that are masked, or where `where`
    is false, don't count. With `comm`, every rank gets the first of the lowest rank that has one.
    For a dask array the answer is a `dask.delayed`, which looks at one chunk at a time.

    >>> field = np.array([[1.0, np.nan, 2.0], [3.0, 4.0, np.inf]])
    >>> rb.first_nonfinite(field)
    Place(rank=0, index=(0, 1))
    >>> rb.first_nonfinite(field, where=[True, False, True]).index
    (1, 2)
    """
    if is_lazy(a) or is_lazy(where):
        _dask.refuse(comm=comm)
        return _lazily(a, where)
    return _find(a, where, comm)
