"""How `where`, weights and keys line up with the data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array, Axes, DType, both, broadcasts, is_integer
from ._floats import native
from ._labels import check_labels
from ._operands import Operand, operand

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def check_where(dtype: DType, shape: tuple[int, ...], data_shape: tuple[int, ...]) -> None:
    if dtype.kind != "b":
        raise TypeError(f"`where` must be boolean, not {dtype}")
    if not broadcasts(shape, data_shape):
        raise ValueError(f"`where` of shape {shape} does not broadcast to the data's {data_shape}")


def flags_of(where: ArrayLike) -> Operand:
    """The argument `where`, which is false wherever it is masked or null."""
    given = operand(where)
    flags, known = given.data, given.known()
    # As in NumPy, only Python's own numbers are converted. A null would become true.
    if not hasattr(where, "__array__"):
        flags = flags.astype(bool)
    if known is not None and flags.dtype.kind == "b":
        flags = np.asarray(flags & known)
    return Operand(flags, labels=given.labels)


def chosen(a: ArrayLike, where: ArrayLike) -> Operand:
    """As `operand`, leaving out also the elements that `where` does."""
    x = operand(a)
    if where is True:
        return x
    flags = flags_of(where)
    check_where(flags.data.dtype, flags.data.shape, x.data.shape)
    check_labels(x.labels[::-1], flags.labels[::-1])
    return x._replace(kept=both(x.kept, flags.data))


def weight_axes(
    own: tuple[int, ...], shape: tuple[int, ...], axes: Axes, is_split: bool = False
) -> tuple[int, ...]:
    """The data's axis for each axis of the weights of `average`.

    If the data `is_split` over ranks, its lengths are this rank's, and must not decide that.
    """
    last = tuple(range(len(shape) - len(own), len(shape)))
    if own == shape and not is_split:
        return last
    if axes is not None and len(own) == len(axes) == 1 and own[0] == shape[axes[0]]:
        return axes
    shapes = f"the weights have the shape {own}, and the data {shape}"
    if axes is not None and len(own) == len(axes) and axes != last:
        if is_split and len(own) > 1:
            raise ValueError(
                f"with `comm`, these weights could lie along the axes {axes} or along {last}: give"
                " them as many axes as the data, and name the axes in rising order"
            )
        if own == tuple(shape[axis] for axis in axes):
            return axes
        fits = len(own) == len(shape) and broadcasts(own, shape)
    elif len(own) > 1:
        fits = broadcasts(own, shape)
    else:
        fits = own == shape or (axes == last and own == shape[len(shape) - len(own) :])
    if not fits and axes is None:
        raise TypeError(f"an axis must be given, since {shapes}")
    if not fits:
        raise ValueError(
            f"the weights must have the data's lengths along the axes {axes}: {shapes}"
        )
    # Where the data too has a length of 1, as on a rank with one row, they are not repeated.
    # `in` also matches the NaN that stands for a length that dask doesn't know.
    spanned = {axis for axis, length in zip(last, own, strict=True) if length in (shape[axis],)}
    varying = [axis for axis, length in zip(last, own, strict=True) if length != 1]
    if axes and varying and spanned.isdisjoint(axes):
        raise ValueError(
            f"the weights can have no effect on a mean over axis {axes[0]}, since they lie along"
            f" axis {varying[0]}: {shapes}"
        )
    return last


def placed(weights: Any, along: tuple[int, ...], ndim: int) -> Any:
    """Weights that lie along these axes, in a shape that broadcasts to the data's."""
    if weights.dtype.kind == "c":
        raise TypeError("weights must be real")
    if along == tuple(range(ndim)):
        return weights
    in_order = weights.transpose(sorted(range(len(along)), key=along.__getitem__))
    return in_order[tuple(slice(None) if axis in along else None for axis in range(ndim))]


def weighted(x: Operand, w: Operand, axes: Axes, is_split: bool) -> tuple[Operand, Array]:
    """The data without the elements whose weights are masked, and weights that broadcast to it."""
    ndim = x.data.ndim
    along = weight_axes(w.data.shape, x.data.shape, axes, is_split)
    check_labels(x.labels and [x.labels[i] for i in along], w.labels)
    x = x._replace(
        kept=both(x.kept, None if w.kept is None else placed(w.kept, along, ndim)),
        is_masked=x.is_masked or w.is_masked,
        is_matrix=x.is_matrix or (w.is_matrix and ndim == 2),
    )
    return x, placed(w.floats(), along, ndim)


def keys_of(by: ArrayLike) -> Operand:
    """Integers that name groups. One that is masked or null names none."""
    given = operand(by)
    keys = given.data
    if keys.dtype.kind == "b" or (keys.size == 0 and not hasattr(by, "dtype")):
        keys = keys.astype(np.intp)
    if not is_integer(keys.dtype):
        raise TypeError(f"groups are named by integers, not {keys.dtype}")
    return Operand(native(keys), given.known(), labels=given.labels)
