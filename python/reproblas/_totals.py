"""Arrays of exact totals, for terms that come in pieces.

Python looks for signals after a call, but not after an iterator's step. So a method that changes
totals ends with ``[_] = map(change, ...)``: once it has added, it returns, and a Ctrl-C that came
too late to stop it is raised in the caller.
"""

from __future__ import annotations

import copy
import operator
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex, TypeVar

import numpy as np

from . import _native
from ._arrays import (
    C128,
    F64,
    I64,
    U64,
    Array,
    Axis,
    DType,
    axes_of,
    both,
    is_integer,
    result_types,
)
from ._floats import parts
from ._integers import checked
from ._labels import Label, Labels, check_labels
from ._mode import InDefaultMode
from ._operands import operand
from ._ranks import collective, required
from ._results import deliver
from ._roles import keys_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, DTypeLike

Self = TypeVar("Self", bound="Totals")


class Totals(InDefaultMode):
    """What `Sums` and `Moments` share."""

    _is_moments: ClassVar[bool]
    # An array's `+` must not take one for an element.
    __array_ufunc__ = None
    # Those of the first terms that had any. A checkpoint doesn't hold them.
    _labels: Labels = ()

    def __init__(self, shape: SupportsIndex | Sequence[SupportsIndex] = ()) -> None:
        lengths = tuple(map(operator.index, np.atleast_1d(np.array(shape, object))))
        if any(length < 0 for length in lengths):
            raise ValueError(f"the shape {shape} has a negative length")
        self._table = _native.Table(lengths, self._is_moments)

    @classmethod
    def _of(cls: type[Self], table: _native.Table) -> Self:
        totals = cls.__new__(cls)
        totals._table = table
        return totals

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(self._table.shape())

    def add(self: Self, a: ArrayLike, axis: Axis = None) -> Self:
        """Add the terms that ``sum(a, axis)`` has, and return this object.

        With no `axis`, they lie along the leading axes that `a` has and the totals lack. So totals
        of the shape ``()`` take all of `a`, and those of its own shape take an element each.
        """
        x = operand(a)
        data, mask = x.floats(), x.kept
        if axis is None:
            axis = tuple(range(data.ndim - len(self.shape)))
        axes = axes_of(axis, data.ndim) or ()
        labels = x.labels and tuple(each for i, each in enumerate(x.labels) if i not in axes)
        check_labels(self._labels, labels)
        [_] = map(self._table.add, [(data, None, mask, False, axes)])
        self._labels = self._labels or labels
        return self

    def add_at(self: Self, index: ArrayLike, a: ArrayLike) -> Self:
        """Add ``a[i]`` to the totals at ``index[i]`` for each i, and return this object.

        As in `numpy.add.at`, indices may repeat and `a` broadcasts. An index that is negative or
        too large is a ValueError, and then nothing is added.
        """
        if not self.shape:
            raise ValueError("totals of the shape () have no axis to index")
        if operand(index).data.dtype.kind == "b":
            raise TypeError("the index must hold integers, not booleans")
        at, x, row = keys_of(index), operand(a), self.shape[1:]
        check_labels(at.labels[::-1], x.labels[::-1][len(row) :])
        labels = (Label(), *x.labels[-len(row) :]) if len(x.labels) >= len(row) > 0 else ()
        check_labels(self._labels, labels)
        keys, known, data, mask = at.data, at.kept, x.floats(), x.kept
        if known is not None:
            keys = np.where(known, keys, 0)
            mask = both(mask, known.reshape(keys.shape + (1,) * len(row)))

        def rows(array: Any) -> Any:
            return np.broadcast_to(array, keys.shape + row).reshape(keys.size, *row)

        terms = (rows(data), None, None if mask is None else rows(mask), False, None)
        [_] = map(self._table.add_at, [terms], [keys.reshape(-1)])
        self._labels = self._labels or labels
        return self

    def allreduce(self: Self, comm: Any) -> Self:
        """Add the terms of every other rank of an mpi4py communicator, and return this object."""
        self._allreduce(comm=required(comm))
        return self

    @collective
    def _allreduce(self, *, comm: Any) -> None:
        self._table.all_reduce(comm)

    def to_bytes(self) -> bytes:
        """The checkpoint, which Rust and every later release can read."""
        return self._table.to_bytes()

    @classmethod
    def from_bytes(cls: type[Self], data: bytes) -> Self:
        """Read what `to_bytes` wrote. Anything else is a ValueError that says why."""
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        return cls._of(_native.Table.from_bytes(data, cls._is_moments))

    def _read(
        self,
        statistic: str,
        dtype: DTypeLike | None,
        ddof: float = 0,
        weights: Totals | None = None,
    ) -> Any:
        # Another thread may make the totals complex meanwhile, but not this view of them.
        table = self._table.copy()
        is_complex = statistic in ("sum", "mean") and table.is_complex()
        rounded, final = result_types(C128 if is_complex else F64, dtype)
        result = np.empty(self.shape, rounded)
        table.write(statistic, ddof, None if weights is None else weights._table, result)
        return deliver(result.astype(final, copy=False))

    def _value_from(self, first: Array, dtype: DType) -> Array:
        """The totals with the term `first` added to each, for good. Integers are exact."""
        if first.dtype.kind == "c" and dtype.kind != "c":
            raise TypeError(f"`initial` is complex, but the sum is of type {dtype}")
        if is_integer(dtype) and not all(float(each).is_integer() for each in parts(first)):
            raise TypeError(
                f"`initial` must be an integer for a sum of type {dtype}: ask for a float"
            )
        self._table.add((np.broadcast_to(first, self.shape), None, None, False, ()))
        if is_integer(dtype) and not np.isnan(self._read("sum", None)).any():
            return exact_integers(self, dtype)
        # A null makes a sum of integers NaN.
        return np.asarray(self._read("sum", None if is_integer(dtype) else dtype))

    def __iadd__(self: Self, other: Self) -> Self:
        if not isinstance(other, Totals) or other._is_moments != self._is_moments:
            return NotImplemented
        check_labels(self._labels, other._labels)
        [_] = map(self._table.merge, [other._table])
        self._labels = self._labels or other._labels
        return self

    def __add__(self: Self, other: Self) -> Self:
        return self.__copy__().__iadd__(other)

    def __copy__(self: Self) -> Self:
        twin = self._of(self._table.copy())
        twin._labels = self._labels
        return twin

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Totals) and self.to_bytes() == other.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self._table.size()

    def __repr__(self) -> str:
        return f"<reproblas.{type(self).__name__} of shape {self.shape}>"


class Sums(Totals):
    """An array of exact sums, which starts with no terms.

    ``+`` merges two without rounding, so any split of the terms gives the same bytes. It pickles
    as its checkpoint.

    >>> early = rb.Sums(2).add([[1e16, 0.1], [1.0, 0.2]], axis=0)
    >>> late = rb.Sums(2).add_at([0, 1], [-1e16, 0.3])
    >>> (early + late).value()
    array([1. , 0.6])
    """

    # Pickles name the class, and must outlast this file's name.
    __module__ = "reproblas"
    _is_moments = False

    def value(self, dtype: DTypeLike | None = None) -> Any:
        """The totals, rounded once: to float64, or complex128 if a term was complex, or `dtype`."""
        return self._read("sum", dtype)


class Moments(Totals):
    """An array of what means and variances need, exactly. It merges and pickles as `Sums` does.

    Results are rounded once: to float64, or complex128 for a complex mean, or `dtype`.

    >>> both = rb.Moments().add([3e9, 3e9 + 1]) + rb.Moments().add([3e9 + 2, 3e9 + 4])
    >>> print(both.count(), both.mean(), both.var())
    4 3000000001.75 2.1875
    """

    __module__ = "reproblas"
    _is_moments = True

    def count(self) -> Any:
        """The number of terms in each entry."""
        counts = np.empty(self.shape, U64)
        self._table.write("count", 0, None, counts)
        return deliver(counts.astype(np.int64))

    def mean(self, dtype: DTypeLike | None = None) -> Any:
        """The `reproblas.mean` of each entry's terms."""
        return self._read("mean", dtype)

    def var(self, ddof: float = 0, dtype: DTypeLike | None = None) -> Any:
        """The `reproblas.var` of each entry's terms."""
        return self._read("var", dtype, ddof)

    def std(self, ddof: float = 0, dtype: DTypeLike | None = None) -> Any:
        """The `reproblas.std` of each entry's terms."""
        return self._read("std", dtype, ddof)


class WeightedMoments(Totals):
    """What weighted variances need, exactly, for the tasks of a lazy one. It is not for storing."""

    _is_moments = False
    # The engine keeps these along a first axis of a table of sums.
    TOTALS = 5

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__((self.TOTALS, *shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return super().shape[1:]

    def add_terms(self, terms: _native._Terms, keys: Array | None = None) -> None:
        """Adds terms that have weights: along their axes, or each row to the entries at its key."""
        groups = None if keys is None else (keys, self.shape[0])
        self._table.merge(_native.Table.of_weighted(terms, groups))

    def _read(
        self,
        statistic: str,
        dtype: DTypeLike | None,
        ddof: float = 0,
        weights: Totals | None = None,
    ) -> Any:
        rounded, final = result_types(F64, dtype)
        result = np.empty(self.shape, rounded)
        self._table.write_weighted(statistic, ddof, result)
        return deliver(result.astype(final, copy=False))


def exact_integers(totals: Totals, dtype: DType) -> Array:
    """Totals that are integers, or an OverflowError."""
    near = np.asarray(totals._read("sum", F64))
    rest = np.asarray(copy.copy(totals).add(-near)._read("sum", F64)).reshape(-1)
    # Beyond this, `checked` refuses them whatever their last bits are.
    flat = np.clip(near, -(2.0**65), 2.0**65).reshape(-1)
    high = np.floor(flat * 2.0**-32)
    low = flat - high * 2.0**32 + np.clip(rest, -4096, 4096)
    return checked(((high.astype(I64) << 32) + low.astype(I64)).reshape(near.shape), near, dtype)
