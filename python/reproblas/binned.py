"""The binned sums of ReproBLAS 2.1, with that library's bits.

They don't depend on the order of the terms either, but are not correctly rounded: a sum keeps the
`fold` bins below its largest term. Use them to match a Rust, C or Fortran program that does.

>>> x = [1e36, 1.0, -1e36]
>>> print(rb.binned.sum(x), rb.binned.sum(x, fold=5))
0.0 1.0

Operands are float32, float64, complex64 or complex128, and the fold is from 2 to 21 in single
precision and to 52 in double. Half precision counts as float32, and integers as float64: one that
a float64 doesn't hold is two terms.
"""

from __future__ import annotations

import itertools
import operator
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import C64, C128, F32, F64, HALVES, Array, DType, both, common_type, real_type
from ._floats import pairs, parts, side_by_side
from ._labels import check_labels, share_labels
from ._mode import InDefaultMode
from ._operands import Operand, operand
from ._ranks import Ranks, collective, required
from ._results import as_matrix, count, deliver, evaluate, with_mask

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

__all__ = ["Binned", "asum", "dot", "dotc", "gemm", "gemv", "nrm2", "sum"]

# The binned kernels can't be stopped, so Ctrl-C waits for a call with about this many terms,
# if they are real and the fold is 3.
_TERMS_A_CALL = 1 << 25

# A product is not cut into tiles with shorter sides than this, which would be slow.
_LEAST_SIDE = 64

# By their codes in a checkpoint's header.
_TYPES = {1: F32, 2: F64, 3: C64, 4: C128}


def _form(dtype: DType, fold: int) -> _native.Form:
    if not 0 <= operator.index(fold) < 1 << 32:
        raise ValueError(f"the fold {fold} is out of range")
    return _native.Form(real_type(dtype) == F64, dtype.kind == "c", fold)


def _empty(dtype: DType, fold: int, count: int = 1) -> Array:
    """The words of states with no terms."""
    return np.zeros(count * fold * (4 if dtype.kind == "c" else 2), real_type(dtype))


def _widen(x: Array, dtype: DType) -> Array:
    if x.dtype == dtype:
        return x
    # NumPy's own conversion would lose subnormals if flush-to-zero is on.
    wide = dtype if x.dtype.kind == "c" else real_type(dtype)
    return evaluate("sum", (x, None, None, False, ()), wide).astype(dtype, copy=False)


def _kept(operands: list[Operand]) -> Array | None:
    """Checks that the operands pair up, and gives the pairs that count, unless all do."""
    x, y = operands[0], operands[-1]
    if x.data.shape != y.data.shape:
        raise ValueError(
            f"the operands have the different shapes {x.data.shape} and {y.data.shape}"
        )
    check_labels(x.labels, y.labels)
    return both(x.kept, y.kept)


def _operands(name: str, operands: list[Operand], dtype: DType = F32) -> tuple[Array, ...]:
    """Arrays of one shape and one type, at least `dtype`, without their masked elements."""
    kept = _kept(operands)
    arrays = [(x if kept is None else x.at(kept)).floats() for x in operands]
    if any(array.dtype == HALVES for array in arrays):
        if len(arrays) == 2:
            arrays = [np.stack(side) for side in zip(*pairs(*arrays), strict=True)]
        elif name == "nrm2":
            # It rounds each square, and squares don't cancel.
            arrays = [np.asarray(np.add(*parts(arrays[0])))]
        else:
            arrays = [np.stack(parts(arrays[0]))]
    dtype = common_type(dtype, common_type(arrays[0].dtype, arrays[-1].dtype))
    return tuple(_widen(array, dtype) for array in arrays)


def _terms_a_call(dtype: DType, fold: int) -> int:
    return max(3 * _TERMS_A_CALL // (fold * (4 if dtype.kind == "c" else 1)), 1)


def _pieces(x: Array, y: Array, most: int) -> Iterator[tuple[Array, Array]]:
    if x.size <= most:
        yield x, y
        return
    axis = max(range(x.ndim), key=lambda axis: (x.shape[axis] > 1, abs(x.strides[axis])))
    for halves in zip(np.array_split(x, 2, axis), np.array_split(y, 2, axis), strict=True):
        yield from _pieces(*halves, most)


def _add(form: _native.Form, fold: int, name: str, state: Array, arrays: tuple[Array, ...]) -> None:
    for x, y in _pieces(arrays[0], arrays[-1], _terms_a_call(arrays[0].dtype, fold)):
        form.add(name, state, x, y)


def _reduce(name: str, fold: int, ranks: Ranks | None, *operands: ArrayLike) -> Any:
    given = list(map(operand, operands))
    arrays = _operands(name, given)
    form = _form(arrays[0].dtype, fold)
    result = np.empty(
        (), real_type(arrays[0].dtype) if name in ("asum", "nrm2") else arrays[0].dtype
    )
    # A sum of squares is a scale, and then a state.
    state = np.zeros(1 + 2 * fold, result.dtype) if name == "nrm2" else _empty(result.dtype, fold)
    _add(form, fold, name, state, arrays)
    if ranks is not None:
        form.all_reduce(name, state, ranks)
    if name == "nrm2":
        form.norm(state, result)
    else:
        _form(result.dtype, fold).convert(state, result)
    is_masked, shape = any(x.is_masked for x in given), given[0].data.shape
    return deliver(
        with_mask(result, is_masked, ranks, lambda: count(shape, _kept(given), None, ranks))
    )


@collective
def sum(x: ArrayLike, *, fold: int = 3, comm: Any = None) -> Any:
    """The sum of all the elements. With `comm`, of all the ranks' elements.

    >>> print(rb.binned.sum([1e16, 1.0, -1e16, 1.0]))
    2.0
    """
    return _reduce("sum", fold, comm, x)


@collective
def asum(x: ArrayLike, *, fold: int = 3, comm: Any = None) -> Any:
    """The sum of the magnitudes of the elements' real and imaginary parts.

    >>> print(rb.binned.asum([3 - 4j, -1]))
    8.0
    """
    return _reduce("asum", fold, comm, x)


@collective
def nrm2(x: ArrayLike, *, fold: int = 3, comm: Any = None) -> Any:
    """The Euclidean norm of all the elements.

    >>> print(rb.binned.nrm2([3.0, 4.0]))
    5.0
    """
    return _reduce("nrm2", fold, comm, x)


@collective
def dot(x: ArrayLike, y: ArrayLike, *, fold: int = 3, comm: Any = None) -> Any:
    """Σxy, for two arrays of one shape.

    >>> print(rb.binned.dot([1j, 2], [1j, 3]))
    (5+0j)
    """
    return _reduce("dot", fold, comm, x, y)


@collective
def dotc(x: ArrayLike, y: ArrayLike, *, fold: int = 3, comm: Any = None) -> Any:
    """Σ conj(x)·y, for two arrays of one shape.

    >>> print(rb.binned.dotc([1j, 2], [1j, 3]))
    (7+0j)
    """
    return _reduce("dotc", fold, comm, x, y)


def _matrix(a: Array, dtype: DType) -> Array:
    """The array as the matrix kernels need it: aligned, with strides of whole elements."""
    a = _widen(a, dtype)
    is_whole = a.flags.aligned and not any(stride % a.itemsize for stride in a.strides)
    return a if is_whole else a.copy()


def _tile(m: int, n: int, k: int, most: int) -> tuple[int, int, int]:
    """The rows, columns and depth of the part of a product that one call makes."""
    m, n, k = max(m, 1), max(n, 1), max(k, 1)
    # Reading an element costs about four terms, and finishing an output about 64.
    while (m + 4) * (n + 4) * (k + 64) > 16 * most and m * n * k > 1:
        if max(m, n) < 2 * _LEAST_SIDE and k > 1:
            k = -(-k // 2)
        elif m >= n:
            m = -(-m // 2)
        else:
            n = -(-n // 2)
    return m, n, k


def _multiply(form: _native.Form, fold: int, x: Array, y: Array, out: Array) -> None:
    """Fills a matrix with the product, or an array of three axes with its states."""
    (m, k), n, words = x.shape, y.shape[1], _empty(x.dtype, fold)
    height, width, depth = _tile(m, n, k, _terms_a_call(x.dtype, fold))
    for i, j in itertools.product(range(0, m, height), range(0, n, width)):
        a, b, tile = x[i : i + height], y[:, j : j + width], out[i : i + height, j : j + width]
        made = np.ascontiguousarray(tile)
        if out.ndim == 2 and depth >= k:
            form.gemm(a, b, made, False)
        else:
            states = made if out.ndim == 3 else np.zeros(tile.shape + words.shape, words.dtype)
            for start in range(0, k, depth):
                form.gemm(a[:, start : start + depth], b[start : start + depth], states, True)
            if out.ndim == 2:
                form.convert(states, made)
        if made is not tile:
            tile[...] = made


def _product(a: ArrayLike, b: ArrayLike, b_ndim: int, fold: int, ranks: Ranks | None) -> Array:
    left, right = operand(a), operand(b)
    x, y = left.floats(), right.floats()
    if left.kept is not None or right.kept is not None:
        raise TypeError("binned matrix products take no masked elements: use reproblas.matmul")
    if x.ndim != 2 or y.ndim != b_ndim or x.shape[1] != y.shape[0]:
        wanted = "matrix" if b_ndim == 2 else "vector"
        raise ValueError(f"the shapes {x.shape} and {y.shape} are no matrix and {wanted} that fit")
    check_labels(left.labels[1:], right.labels)
    share_labels(left.labels, [1], ranks)
    share_labels(right.labels, [0], ranks)
    (x, y), shape = side_by_side(x, y, 1, 0), x.shape[:1] + y.shape[1:]
    dtype = common_type(F32, common_type(x.dtype, y.dtype))
    form = _form(dtype, fold)
    x, y = _matrix(x, dtype), _matrix(y if b_ndim == 2 else y[:, None], dtype)
    result = out = np.zeros((len(x), y.shape[1]), dtype)
    if ranks is not None:
        _native.agree(f"a binned product of the shape {shape}", ranks)
        out = _empty(dtype, fold, result.size).reshape(*result.shape, _empty(dtype, fold).size)
    _multiply(form, fold, x, y, out)
    if ranks is not None:
        form.all_reduce(None, out, ranks)
        form.convert(out, result)
    result = result.reshape(shape)
    return as_matrix(result) if left.is_matrix or right.is_matrix else result


@collective
def gemv(a: ArrayLike, x: ArrayLike, *, fold: int = 3, comm: Any = None) -> Array:
    """A matrix times a vector. With `comm`, each rank passes its part of the inner axis.

    >>> rb.binned.gemv([[1e16, 1.0, -1e16]], np.ones(3))
    array([1.])
    """
    return _product(a, x, 1, fold, comm)


@collective
def gemm(a: ArrayLike, b: ArrayLike, *, fold: int = 3, comm: Any = None) -> Array:
    """A matrix times a matrix. With `comm`, each rank passes its part of the inner axis.

    >>> rb.binned.gemm([[1e16, 1.0, -1e16]], np.ones((3, 2)))
    array([[1., 1.]])
    """
    return _product(a, b, 2, fold, comm)


class Binned(InDefaultMode):
    """One binned sum, which starts with no terms.

    ``+`` merges two of one type and fold without rounding. It pickles as its checkpoint.

    >>> early, late = rb.binned.Binned().add([1e16, 1.0]), rb.binned.Binned().add(-1e16)
    >>> print((early + late).value())
    1.0
    """

    # An array's `+` must not take one for an element.
    __array_ufunc__ = None

    def __init__(self, dtype: DTypeLike = np.float64, *, fold: int = 3) -> None:
        self._dtype, self._fold = np.dtype(dtype), fold
        if self._dtype not in _TYPES.values():
            raise TypeError(f"a Binned is of single or double precision, not {self._dtype}")
        self._form = _form(self._dtype, fold)
        # The sum is that of both. `allreduce` replaces the first, and terms go to the second.
        self._states = _empty(self._dtype, fold, 2).reshape(2, -1)
        self._in_allreduce = threading.Lock()

    @property
    def dtype(self) -> DType:
        """The type of its value."""
        return self._dtype

    @property
    def fold(self) -> int:
        """The number of bins that it keeps."""
        return self._fold

    def _add(self, name: str, *operands: ArrayLike) -> Binned:
        arrays = _operands(name, list(map(operand, operands)), self._dtype)
        if arrays[0].dtype != self._dtype:
            raise TypeError(f"a Binned of {self._dtype} can't hold terms of {arrays[0].dtype}")
        # Only the merge changes the sum, in one step: threads and Ctrl-C lose nothing. As in
        # `_totals`, it is made by an iterator so that no signal is raised after it.
        added = _empty(self._dtype, self._fold)
        _add(self._form, self._fold, name, added, arrays)
        [_] = map(self._form.merge, [self._states[1]], [added])
        return self

    def _state(self) -> Array:
        state = _empty(self._dtype, self._fold)
        self._form.merge(state, self._states)
        return state

    def add(self, x: ArrayLike) -> Binned:
        """Add all the elements, which must fit its type, and return this object."""
        return self._add("sum", x)

    def add_dot(self, x: ArrayLike, y: ArrayLike) -> Binned:
        """Add the terms of `dot`, and return this object."""
        return self._add("dot", x, y)

    def add_dotc(self, x: ArrayLike, y: ArrayLike) -> Binned:
        """Add the terms of `dotc`, and return this object."""
        return self._add("dotc", x, y)

    def allreduce(self, comm: Any) -> Binned:
        """Add the terms of every other rank of an mpi4py communicator, and return this object."""
        self._allreduce(comm=required(comm))
        return self

    @collective
    def _allreduce(self, *, comm: Any) -> None:
        if not self._in_allreduce.acquire(blocking=False):
            raise ValueError("another thread is in this Binned's allreduce")
        try:
            state = _empty(self._dtype, self._fold)
            self._form.gather(self._states, state)
            self._form.all_reduce(None, state, comm)
            self._form.assign(self._states[0], state)
        finally:
            self._in_allreduce.release()

    def value(self) -> Any:
        """The sum."""
        result = np.empty((), self._dtype)
        self._form.convert(self._state(), result)
        return result[()]

    def to_bytes(self) -> bytes:
        """The checkpoint, which Rust and every later release can read."""
        return self._form.store(self._state())

    @classmethod
    def from_bytes(cls, data: bytes) -> Binned:
        """Read what `to_bytes` wrote, of any type and fold. Anything else is a ValueError."""
        data = memoryview(data).tobytes()
        # The header ends with the type and the fold. If those are bad, `load` says how.
        code, fold = data[6:8].ljust(2)
        dtype = _TYPES.get(code, F64)
        is_legal = 2 <= fold <= (52 if real_type(dtype) == F64 else 21)
        binned = cls(dtype, fold=fold if is_legal else 3)
        binned._form.load(data, binned._states[0])
        return binned

    def __iadd__(self, other: Binned) -> Binned:
        if not isinstance(other, Binned):
            return NotImplemented
        if (self._dtype, self._fold) != (other._dtype, other._fold):
            raise ValueError(f"can't merge {self!r} with {other!r}")
        [_] = map(self._form.merge, [self._states[1]], [other._state()])
        return self

    def __add__(self, other: Binned) -> Binned:
        return self.from_bytes(self.to_bytes()).__iadd__(other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Binned) and self.to_bytes() == other.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<reproblas.binned.Binned of {self._dtype} at fold {self._fold}>"
