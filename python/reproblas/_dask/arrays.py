"""Arguments as dask arrays, and dask arrays from tasks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array, DType
from .._labels import Labels
from .._operands import is_lazy, labels_of, operand


def refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise TypeError(f"`{name}` can't be used with a dask array")


def lazy(a: Any) -> tuple[Any, Labels]:
    """Any argument as a dask array, and its labels."""
    import dask.array as da

    if not is_lazy(a):
        x = operand(a)
        data = x.data if x.nulls is None else x.floats()
        data = np.ma.MaskedArray(data, x.kept is not None and ~x.kept) if x.is_masked else data
        return da.from_array(data, chunks=-1), x.labels
    # xarray's containers keep theirs in `data`.
    array = getattr(a, "data", a)
    if not isinstance(array, da.Array):
        raise TypeError(f"of dask's collections only arrays can be reduced, not {type(a).__name__}")
    # Dask takes an axis of length 1 to have one chunk, and would repeat it for each empty one.
    merged = {
        i: -1 for i, chunks in enumerate(array.chunks) if len(chunks) > 1 and sum(chunks) <= 1
    }
    return array.rechunk(merged) if merged else array, labels_of(a)


def require_lengths(*arrays: Any) -> None:
    if any(math.isnan(a.size) for a in arrays):
        raise ValueError("the dask array's lengths are unknown: call its compute_chunk_sizes()")


def meta(ndim: int, dtype: DType, *operands: Any) -> Array:
    """What tells dask the type of a result's chunks, which are masked if an operand's are."""
    is_masked = any(np.ma.isMaskedArray(each._meta) for each in operands)
    return np.ma.zeros((0,) * ndim, dtype) if is_masked else np.zeros((0,) * ndim, dtype)


def joined(chunks: Sequence[Any], axis: int = 0) -> Any:
    """Chunks as one, with their masks. An empty one can be of any type, so it is left out."""
    chunks = [each for each in chunks if each.shape[axis]] or chunks[:1]
    if len(chunks) == 1:
        return chunks[0]
    return (np.ma if any(map(np.ma.isMaskedArray, chunks)) else np).concatenate(chunks, axis)


def from_tasks(
    name: str, tasks: dict[Any, Any], chunks: Any, dtype: DType, operands: Sequence[Any]
) -> Any:
    """The array whose chunks are the tasks of this name. They may read the operands' chunks."""
    import dask
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph

    if dask.config.get("array.query-planning", None):
        raise NotImplementedError("groups and cumulative sums need dask's query planning to be off")
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=operands)
    return da.Array(graph, name, chunks, meta=meta(len(chunks), dtype, *operands))
