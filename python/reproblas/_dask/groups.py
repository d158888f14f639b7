"""Reductions by group.

Each chunk of the result is a *block* of neighbouring groups. Keys in memory tell which chunks have
rows for a block, and it reads only those. So a monthly mean streams through a long series, and its
first month can be computed alone.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._arrays import F64, I64, Array, common_type, is_integer
from .._integers import integer_type
from .._labels import Labels, check_labels
from .._operands import is_lazy
from .._roles import keys_of
from .arrays import from_tasks, joined, lazy, require_lengths
from .partial import TOTAL_BYTES, Formula
from .reductions import formula_of, placed_weights

# The partial results that one task merges.
FAN_IN = 4
# A block may always have this many outputs, however small the chunks are.
SMALL_BLOCK = 1 << 16
# A group with so many elements in a chunk is worth a task of its own.
LARGE_GROUP = 1 << 18


class Share(NamedTuple):
    """The rows that a chunk has for a block, and their groups within it, unless those are lazy."""

    chunk: int
    rows: slice | Array
    keys: Array | None


def plain_keys(by: Any) -> Array:
    """Keys in memory, with −1 for those that are missing."""
    keys = keys_of(by)
    if keys.data.dtype.kind == "u" and keys.data.max(initial=0) > np.iinfo(np.intp).max:
        raise ValueError(f"the key {keys.data.max()} is too large")
    data = keys.data.astype(np.intp, copy=False)
    return (
        np.maximum(data, -1) if keys.kept is None else np.where(keys.kept & (data >= 0), data, -1)
    )


def aligned_keys(by: Any, a: Any, labels: Labels) -> Any:
    """The key of each row of `a`: in memory, or lazy and in its chunks."""
    keys: Any
    keys, own = lazy(by) if is_lazy(by) else (plain_keys(by), keys_of(by).labels)
    require_lengths(a, keys)
    if not is_integer(keys.dtype):
        raise TypeError(f"groups are named by integers, not {keys.dtype}")
    if keys.ndim != 1 or keys.shape != a.shape[:1]:
        raise ValueError(
            "there must be one integer for each row, but the integers have the shape"
            f" {keys.shape}, and the data {a.shape}"
        )
    check_labels(labels, own)
    return keys.rechunk(a.chunks[:1]) if is_lazy(keys) else keys


def split(keys: Array, lengths: tuple[int, ...]) -> list[Array]:
    return np.split(keys, np.cumsum(lengths[:-1], dtype=np.intp))


def _check_size(keys: Array, size: int) -> None:
    if keys.max(initial=-1) >= size:
        raise ValueError(f"the key {keys.max()} is out of range for {size} groups")


def _block_sizes(keys: list[Array], size: int, width: int) -> tuple[int, ...]:
    """How many groups each block has, if a row of a chunk has `width` elements."""
    # A last entry takes the key −1.
    first = np.zeros(size + 1, np.intp)
    for chunk in reversed(range(len(keys))):
        first[keys[chunk]] = chunk
    # A block ends where the next group starts in a later chunk.
    ends = np.flatnonzero(np.diff(np.maximum.accumulate(first[:size]))) + 1
    # Its totals are about as large as a chunk, at most.
    most = max(max(map(len, keys)) * 8 // TOTAL_BYTES, SMALL_BLOCK // width, 1)
    if width * 1024 >= LARGE_GROUP:
        shares = sum(len(np.unique(each)) for each in keys)
        most = 1 if sum(map(len, keys)) * width >= shares * LARGE_GROUP else most
    sizes = []
    for length in np.diff([0, *ends, size]).tolist():
        count = max(-(-length // most), 1)
        sizes += [(length + i) // count for i in range(count)]
    return tuple(sizes)


def _shares(keys: list[Array], sizes: tuple[int, ...]) -> list[list[Share]]:
    """Those of each block."""
    starts, shares = np.cumsum((0, *sizes)), [list[Share]() for _ in sizes]
    # In the narrowest type, which sorts quickest. The key −1 takes the last entry.
    numbers = np.arange(len(sizes) + 1, dtype=np.min_scalar_type(len(sizes)))
    block_of = np.repeat(numbers, (*sizes, 1))
    for chunk, own in enumerate(keys):
        blocks, order = block_of[own], None
        if (blocks[1:] < blocks[:-1]).any():
            order = np.argsort(blocks, kind="stable")
            blocks = blocks[order]
        edges = [0, *(np.flatnonzero(blocks[1:] != blocks[:-1]) + 1).tolist(), len(own)]
        for start, end in itertools.pairwise(edges):
            if start < end and (block := int(blocks[start])) < len(sizes):
                rows = slice(start, end) if order is None else order[start:end]
                shares[block].append(Share(chunk, rows, own[rows] - starts[block]))
    return [each or [Share(0, slice(0), np.zeros(0, np.intp))] for each in shares]


def _start(
    formula: Formula, groups: int, shares: list[Share], is_whole: bool, *operands: list[Any]
) -> Any:
    """Reads the shares of the chunks of the data, of any weights, and of any lazy keys."""
    if shares[0].keys is None:
        keys, operands = joined([plain_keys(each) for each in operands[-1]]), operands[:-1]
        _check_size(keys, groups)
        rows = keys >= 0 if keys.min(initial=0) < 0 else slice(None)
        keys, arrays = keys[rows], [joined(chunks)[rows] for chunks in operands]
    else:
        keys = joined([share.keys for share in shares])
        arrays = [
            joined([chunk[share.rows] for chunk, share in zip(chunks, shares, strict=True)])
            for chunks in operands
        ]
    a, weights = arrays[0], arrays[1] if len(arrays) > 1 else None
    if groups != 1:
        return formula.start(a, weights, True, None, keys, groups, is_whole)
    weights = None if weights is None else weights[None]
    return formula.start(a[None], weights, True, (1,), is_whole=is_whole)


def _tree(formula: Formula, name: str, at: Any, level: list[Any]) -> Iterator[tuple[Any, Any]]:
    """The keys and tasks that make one chunk of the result, from those of its first level."""
    for depth in itertools.count():
        keys = [(f"{name}-{depth}", *at, i) for i in range(len(level))]
        yield from zip(keys, level, strict=True)
        if len(keys) <= FAN_IN:
            yield (name, *at), (formula.finish, keys)
            return
        level = [(formula.merge, keys[i : i + FAN_IN]) for i in range(0, len(keys), FAN_IN)]


def _by_keys(formula: Formula, a: Any, keys: Any, size: int | None, weights: Any = None) -> Any:
    from dask.base import tokenize

    formula = replace(formula, has_second=weights is not None)
    name = f"reproblas-group-{formula.statistic}-{tokenize(formula, a, keys, size, weights)}"
    operands, lengths = [a] if weights is None else [a, weights], a.chunks[0]
    if is_lazy(keys):
        if size is None:
            raise TypeError("keys in a dask array need `size`, or else their compute() first")
        sizes: tuple[int, ...] = (size,)
        blocks = [[Share(chunk, slice(None), None) for chunk in range(len(lengths))]]
        operands.append(keys)
    else:
        size = int(keys.max(initial=-1)) + 1 if size is None else size
        _check_size(keys, size)
        sizes = _block_sizes(split(keys, lengths), size, max(math.prod(a.chunksize[1:]), 1))
        blocks = _shares(split(keys, lengths), sizes)
    tasks: dict[Any, Any] = {}
    for block, (groups, shares) in enumerate(zip(sizes, blocks, strict=True)):
        rows = sum(lengths[x.chunk] if x.keys is None else len(x.keys) for x in shares)
        # A block with no more rows than two chunks is put together, and rounded at once.
        is_whole = len(shares) <= FAN_IN and rows <= 2 * max(lengths)
        for place in np.ndindex(a.numblocks[1:]):
            level = [
                (
                    partial(_start, formula, groups, some, is_whole),
                    *(
                        [(x.name, each.chunk, *place[: x.ndim - 1]) for each in some]
                        for x in operands
                    ),
                )
                for some in ([shares] if is_whole else [[each] for each in shares])
            ]
            at = (block, *place)
            tasks.update([((name, *at), level[0])] if is_whole else _tree(formula, name, at, level))
    return from_tasks(name, tasks, (sizes, *a.chunks[1:]), formula.dtype, operands)


def _broadcast(chunk: Any, like: Array) -> Any:
    data = np.broadcast_to(chunk, like.shape)
    if not np.ma.isMaskedArray(chunk):
        return data
    return np.ma.MaskedArray(data, np.broadcast_to(np.ma.getmaskarray(chunk), like.shape))


def _in_chunks_of(a: Any, weights: Any) -> Any:
    """Weights in the shape and the chunks of `a`. Dask's own `broadcast_to` would drop a mask."""
    import dask.array as da

    axes = zip(a.chunks, a.shape, weights.shape, strict=True)
    weights = weights.rechunk(
        tuple(chunks if own == length else -1 for chunks, length, own in axes)
    )
    like = da.zeros(a.shape, chunks=a.chunks, dtype=bool)
    return da.map_blocks(_broadcast, weights, like, chunks=a.chunks, meta=weights._meta)


def reduce_groups(
    statistic: str,
    skip_nan: bool,
    a: Any,
    by: Any,
    size: int | None,
    ddof: float,
    weights: Any = None,
) -> Any:
    a, labels = lazy(a)
    keys, terms = aligned_keys(by, a, labels), a.dtype
    if weights is not None:
        weights = _in_chunks_of(a, placed_weights(weights, a, labels, (0,)))
        terms = integer_type(terms, weights.dtype) or common_type(terms, weights.dtype)
    return _by_keys(formula_of(statistic, skip_nan, terms, None, ddof), a, keys, size, weights)


def _refuse_negative(keys: Any) -> Any:
    found = keys_of(keys)
    least = found.data.min(initial=0, where=True if found.kept is None else found.kept)
    if least < 0:
        raise ValueError(f"`x` must have no negative element, but has {least}")
    return keys


def bincount(x: Any, weights: Any, least: int) -> Any:
    import dask.array as da

    if is_lazy(x) and not least:
        raise TypeError("a dask array needs `minlength`, which must be above all its integers")
    a, labels = lazy(x if weights is None else weights)
    if a.ndim != 1:
        raise ValueError(f"the weights must be a vector, but have the shape {a.shape}")
    if a.dtype.kind == "c":
        raise TypeError("weights must be real")
    keys = aligned_keys(x if is_lazy(x) else _refuse_negative(x), a, labels)
    if is_lazy(keys):
        keys = keys.map_blocks(_refuse_negative, meta=np.zeros(0, keys.dtype))
    else:
        least = max(least, int(keys.max(initial=-1)) + 1)
    if weights is None:
        return _by_keys(Formula("sum", False, I64), da.ones(a.shape, chunks=a.chunks), keys, least)
    return _by_keys(Formula("sum", False, F64), a, keys, least)
