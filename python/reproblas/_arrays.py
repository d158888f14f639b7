"""NumPy's rules for types, shapes and axes."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, TypeGuard

import numpy as np
from numpy.exceptions import AxisError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"
Axis: TypeAlias = "SupportsIndex | tuple[SupportsIndex, ...] | None"
Axes: TypeAlias = "tuple[int, ...] | None"

F16, F32, F64, C64, C128, I64, U64 = map(np.dtype, ["f2", "f4", "f8", "c8", "c16", "i8", "u8"])
# Real numbers that are each the sum of two float64, as a large integer is. `_floats` makes them.
HALVES = np.dtype([("first half", F64), ("second half", F64)])
FLOATS = frozenset([F16, F32, F64, C64, C128])
PART_TYPES = {C64: F32, C128: F64}


class ResultOverflowError(OverflowError):
    """An integer result doesn't fit its type. Every rank finds that, since all have the result."""


def is_plain(a: object) -> TypeGuard[Array]:
    """Whether the engine can read it as it is. A short call spends most of its time on checks."""
    return type(a) is np.ndarray and a.dtype in FLOATS


def is_plain_integer(a: object) -> TypeGuard[Array]:
    """Whether it holds integers, with no mask, nulls or labels to look for."""
    return type(a) is np.ndarray and a.dtype.kind in "biu"


def is_float(dtype: DType) -> bool:
    """Whether the engine has this type, which is in native byte order."""
    return dtype in FLOATS or dtype.name == "bfloat16"


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "biu"


@functools.lru_cache(256)
def float_type(dtype: DType) -> DType:
    """The floating type of a result, for elements of `dtype`."""
    if dtype in FLOATS:
        return dtype
    if is_integer(dtype) or dtype == HALVES:
        return F64
    native = dtype if dtype.isnative else dtype.newbyteorder()
    if not is_float(native):
        raise TypeError(
            f"reproblas takes integers, and floats of up to 64 bits a part, but not {dtype}"
        )
    return native


def real_type(dtype: DType) -> DType:
    return PART_TYPES.get(dtype, dtype)


@functools.lru_cache(256)
def common_type(a: DType, b: DType) -> DType:
    """The narrowest of the engine's types that holds the `float_type` of each."""
    a, b = float_type(a), float_type(b)
    if a == b:
        return a
    return np.promote_types(*(F32 if dtype.itemsize == 2 else dtype for dtype in (a, b)))


def both(a: Array | None, b: Array | None) -> Array | None:
    """The mask that keeps what both keep."""
    return b if a is None else a if b is None else np.asarray(a & b)


def broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    lengths = zip(shape[::-1], to[::-1], strict=False)
    return len(shape) <= len(to) and all(own in (1, length) for own, length in lengths)


def one_axis(axis: SupportsIndex, ndim: int) -> int:
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise AxisError(index, ndim)
    return index % ndim


def axes_of(axis: Axis, ndim: int) -> Axes:
    if axis is None:
        return None
    if not isinstance(axis, tuple):
        return (one_axis(axis, ndim),)
    axes = tuple(one_axis(each, ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"duplicate value in 'axis': {axis}")
    return axes


def reduced_shape(shape: tuple[int, ...], axes: Axes, keepdims: bool = False) -> tuple[int, ...]:
    if axes is None:
        return (1,) * len(shape) if keepdims else ()
    for axis in axes if len(axes) == 1 else sorted(axes, reverse=True):
        shape = shape[:axis] + (1,) * bool(keepdims) + shape[axis + 1 :]
    return shape


def result_types(
    natural: DType, dtype: DTypeLike | None, out: Array | None = None
) -> tuple[DType, DType]:
    """The type that the engine rounds to, and the result's.

    They differ when a real result is wanted as a complex one. `dtype` gives way to an `out` that
    would round its numbers again.
    """
    if dtype is None and out is None:
        return natural, natural
    asked = [
        np.dtype(each) for each in (dtype, None if out is None else out.dtype) if each is not None
    ]
    for each in asked:
        if is_integer(each) or (natural.kind == "c" and each.kind != "c"):
            raise TypeError(f"a result of type {natural} can't be rounded to {each}")
    types = [float_type(each) for each in asked]
    chosen = types[0] if common_type(types[0], types[-1]) == types[-1] else types[-1]
    return chosen if natural.kind == "c" else real_type(chosen), chosen
