"""The labels of pandas, polars and xarray, which must match: elements are paired by position."""

from __future__ import annotations

import hashlib
from collections.abc import Container, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._arrays import Array
from ._ranks import Ranks


class Label(NamedTuple):
    """What an axis is called, and what its positions are. Either may be unknown."""

    name: Any = None
    positions: Any = None


# One for each axis, or none at all.
Labels: TypeAlias = "tuple[Label, ...]"


def _are_equal(a: Any, b: Any) -> bool:
    if hasattr(a, "equals") and hasattr(b, "equals"):
        return bool(a.equals(b))
    return list(a) == list(b)


def check_labels(ours: Sequence[Label], theirs: Sequence[Label]) -> None:
    """Refuses axes that are about to be paired, in this order, if their labels say otherwise."""
    if not (ours and theirs):
        return
    for a, b in zip(ours, theirs, strict=False):
        if a.name is not None and b.name is not None and a.name != b.name:
            fault = f"the dimension {a.name!r} would be paired with {b.name!r}"
        elif a.positions is None or b.positions is None or _are_equal(a.positions, b.positions):
            continue
        else:
            fault = "the operands' labels differ, or are in different orders"
        raise ValueError(f"{fault}: align them first, or pass plain arrays to pair by position")


def share_labels(labels: Labels, reduced: Container[int] | None, ranks: Ranks | None) -> None:
    """Makes the ranks agree on the labels of the axes that remain, along which they are paired."""
    if ranks is None or reduced is None:
        return
    for name, positions in (label for axis, label in enumerate(labels) if axis not in reduced):
        if name is not None:
            ranks.note(f"by {name!r}")
        if positions is not None:
            ranks.note(f"with labels whose hash is {_hash(np.asarray(positions))}")


def _hash(values: Array) -> str:
    data = values.tobytes() if values.dtype.kind in "iufmM" else repr(values.tolist()).encode()
    return hashlib.blake2b(data, digest_size=8).hexdigest()
