"""NumPy's rules for arguments and results: types, masks, axes and `out`."""

from __future__ import annotations

import operator
import sys
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, TypeGuard

import numpy as np
from numpy.exceptions import AxisError

from . import _native

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, DTypeLike

    from ._ranks import Ranks

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"
Axis: TypeAlias = "SupportsIndex | tuple[SupportsIndex, ...] | None"
Axes: TypeAlias = "tuple[int, ...] | None"

F16, F32, F64, C64, C128, U64 = map(np.dtype, ["f2", "f4", "f8", "c8", "c16", "u8"])
FLOATS = frozenset([F16, F32, F64, C64, C128])
PART_TYPES = {C64: F32, C128: F64}


def is_plain(a: object) -> TypeGuard[Array]:
    """Whether the engine can read it as it is. A short call spends most of its time on checks."""
    return type(a) is np.ndarray and a.dtype in FLOATS


def is_float(dtype: DType) -> bool:
    """Whether the engine has this type, which is in native byte order."""
    return dtype in FLOATS or dtype.name == "bfloat16"


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "biu"


def float_type(dtype: DType) -> DType:
    """The type that elements of `dtype` count as."""
    if dtype in FLOATS:
        return dtype
    if is_integer(dtype):
        return F64
    native = dtype if dtype.isnative else dtype.newbyteorder()
    if not is_float(native):
        raise TypeError(
            f"reproblas takes integers, and floats of up to 64 bits a part, but not {dtype}"
        )
    return native


def real_type(dtype: DType) -> DType:
    return PART_TYPES.get(dtype, dtype)


def common_type(a: DType, b: DType) -> DType:
    """The narrowest of the engine's types that holds two of them."""
    if a == b:
        return a
    return np.promote_types(*(F32 if dtype.itemsize == 2 else dtype for dtype in (a, b)))


def is_lazy(a: object) -> bool:
    """Whether it is one of dask's collections, or a container of one."""
    graph = getattr(type(a), "__dask_graph__", None)
    return graph is not None and graph(a) is not None


def is_sparse(a: object) -> bool:
    # Whoever has a sparse matrix has imported this.
    sparse = None if type(a) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(a))


def _arrays_in(a: object) -> Sequence[Any]:
    """The items of a list or a tuple, if any is an array."""
    if not isinstance(a, list | tuple):
        return ()
    kinds = (kind for kind in set(map(type, a)) if not issubclass(kind, np.generic))
    return a if any(hasattr(kind, "__array__") for kind in kinds) else ()


def unmask(a: ArrayLike) -> tuple[Array, Array | None]:
    """The elements of any array that is in memory, and unless all count, those that do."""
    if type(a) is np.ndarray:
        return a, None
    if is_lazy(a) or any(map(is_lazy, arrays := _arrays_in(a))):
        raise TypeError(
            "this call can't take a dask array, and won't load one: only the sums, means,"
            " variances and average are lazy. Call its compute() first"
        )
    if is_sparse(a):
        raise TypeError(
            "only reproblas.dot and matmul take a sparse matrix. For row sums, multiply it by ones"
        )
    # NumPy's own conversion of a list would drop its items' masks, and bare their fill values.
    a = np.ma.stack(arrays) if any(map(np.ma.isMaskedArray, arrays)) else np.asanyarray(a)
    is_masked = isinstance(a, np.ma.MaskedArray) and np.ma.is_masked(a)
    return np.asarray(a), ~np.ma.getmaskarray(a) if is_masked else None


def floats(a: Array) -> Array:
    """The array itself if the engine can read it, and otherwise a copy that it can."""
    dtype = float_type(a.dtype)
    if dtype == a.dtype:
        return a
    if 0 not in a.strides:
        return a.astype(dtype)
    # A broadcast array may be far larger than its memory.
    stored = a[tuple(slice(None if stride else 1) for stride in a.strides)]
    return np.broadcast_to(stored.astype(dtype), a.shape)


def both(a: Array | None, b: Array | None) -> Array | None:
    """The mask that keeps what both keep."""
    return b if a is None else a if b is None else np.asarray(a & b)


def broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    lengths = zip(shape[::-1], to[::-1], strict=False)
    return len(shape) <= len(to) and all(own in (1, length) for own, length in lengths)


def check_where(dtype: DType, shape: tuple[int, ...], data_shape: tuple[int, ...]) -> None:
    if dtype.kind != "b":
        raise TypeError(f"`where` must be boolean, not {dtype}")
    if not broadcasts(shape, data_shape):
        raise ValueError(f"`where` of shape {shape} does not broadcast to the data's {data_shape}")


def masked(a: ArrayLike, where: ArrayLike) -> tuple[Array, Array | None]:
    """As `unmask`, leaving out also the elements that `where` does."""
    data, kept = unmask(a)
    if where is True:
        return data, kept
    mask, known = unmask(where)
    if not hasattr(where, "dtype"):
        mask = mask.astype(bool)
    check_where(mask.dtype, mask.shape, data.shape)
    return data, both(kept, both(mask, known))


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


def check_out(out: Array, shape: tuple[int, ...]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"`out` must be a NumPy array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"`out` has the shape {out.shape}, but the result has {shape}")
    if not out.flags.writeable:
        raise ValueError("`out` is read-only")


def result_types(natural: DType, *asked: DTypeLike | None) -> tuple[DType, DType]:
    """The type that the engine rounds to, and the result's: the first that was asked for.

    They differ when a real result is wanted as a complex one.
    """
    chosen = natural
    for dtype in [np.dtype(dtype) for dtype in asked[::-1] if dtype is not None]:
        if is_integer(dtype) or (natural.kind == "c" and dtype.kind != "c"):
            raise TypeError(f"a result of type {natural} can't be rounded to {dtype}")
        chosen = float_type(dtype)
    return chosen if natural.kind == "c" else real_type(chosen), chosen


def deliver(result: Array, out: Array | None = None) -> Any:
    """Gives a result as NumPy does. `out` is written last, so it may overlap an input."""
    if out is None:
        return result if result.ndim else result[()]
    np.copyto(out, result, casting="unsafe")
    if isinstance(out, np.ma.MaskedArray):
        out.mask = False
    return out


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


def weights_for(weights: Any, shape: tuple[int, ...], axes: Axes) -> Any:
    """The weights of `average`, in a shape that broadcasts to the data's."""
    if weights.dtype.kind == "c":
        raise TypeError("weights must be real")
    if weights.shape == shape:
        return weights
    if axes is not None and weights.shape == tuple(shape[axis] for axis in axes):
        in_order = weights.transpose(sorted(range(len(axes)), key=axes.__getitem__))
        return in_order[tuple(slice(None) if i in axes else None for i in range(len(shape)))]
    if weights.ndim > 1 and broadcasts(weights.shape, shape):
        return weights
    shapes = f"the weights have the shape {weights.shape}, and the data {shape}"
    if axes is None:
        raise TypeError(f"an axis must be given, since {shapes}")
    raise ValueError(f"the weights must have the data's lengths along the axes {axes}: {shapes}")


def weight_terms(terms: _native._Terms) -> _native._Terms:
    """The terms of the Σw in a mean. Without weights, each is 1."""
    data, weights, mask, skip_nan, axes = terms
    if skip_nan:
        mask = both(mask, np.asarray(~np.isnan(data)))
    return np.broadcast_to(1.0 if weights is None else weights, data.shape), None, mask, False, axes


def keys_of(by: ArrayLike) -> tuple[Array, Array | None]:
    """As `unmask`, for integers that name groups."""
    keys, kept = unmask(by)
    if keys.dtype.kind == "b" or (keys.size == 0 and not hasattr(by, "dtype")):
        keys = keys.astype(np.intp)
    if not is_integer(keys.dtype):
        raise TypeError(f"groups are named by integers, not {keys.dtype}")
    return keys.astype(keys.dtype.newbyteorder("="), copy=False), kept
