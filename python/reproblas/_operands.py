"""What lists, masked arrays and other libraries' containers hold.

`np.asarray` would drop their masks and labels, and round integers beside floats or nulls.
"""

from __future__ import annotations

import functools
import sys
from array import array
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from operator import iconcat
from typing import Any, NamedTuple

import numpy as np

from ._arrays import C128, F64, HALVES, I64, U64, Array, both, is_integer
from ._floats import floats, halves, with_integers
from ._labels import Label, Labels, check_labels

# The most axes that NumPy allows.
MOST_AXES = 64

INTEGERS = (int, np.integer)
SCALARS = (int, float, complex, np.generic)


class Operand(NamedTuple):
    """An argument that is in memory."""

    data: Array
    # Unless all the elements count, those that do.
    kept: Array | None = None
    # If integers have nulls, where. Those hold zeros, and count as NaN.
    nulls: Array | None = None
    labels: Labels = ()
    # Whether results should have a mask, or two axes.
    is_masked: bool = False
    is_matrix: bool = False

    def floats(self) -> Array:
        """The elements, as the engine reads them."""
        numbers = floats(self.data)
        if self.nulls is None:
            return numbers
        return np.where(self.nulls, np.full((), np.nan, numbers.dtype), numbers)

    def at(self, index: Any) -> Operand:
        """Some of the elements, with no labels."""
        data, kept, nulls = (None if each is None else each[index] for each in self[:3])
        assert data is not None
        return self._replace(data=data, kept=kept, nulls=nulls, labels=())

    def known(self) -> Array | None:
        """Unless all are, the elements that are neither masked nor null."""
        return self.kept if self.nulls is None else both(self.kept, np.asarray(~self.nulls))


def _is(a: object, package: str, *names: str) -> bool:
    # By name, so that nothing is imported.
    kind: type = type(a)
    return not _class_names(kind, package).isdisjoint(names)


@functools.lru_cache(256)
def _class_names(kind: type, package: str) -> frozenset[str]:
    """The names of a class and its bases, if they are of this package."""
    return frozenset(x.__name__ for x in kind.__mro__ if x.__module__.partition(".")[0] == package)


def is_lazy(a: object) -> bool:
    """Whether it is one of dask's collections, or a container of one."""
    kind: type = type(a)
    graph = _graph_method(kind)
    return graph is not None and graph(a) is not None


@functools.lru_cache(256)
def _graph_method(kind: type) -> Any:
    # Looking for what a class lacks is slow.
    return getattr(kind, "__dask_graph__", None)


def is_sparse(a: object) -> bool:
    sparse = None if type(a) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(a))


def labels_of(a: Any) -> Labels:
    """The labels of any array, which may be lazy."""
    if _is(a, "pandas", "Series", "DataFrame"):
        return tuple(Label(None, axis) for axis in a.axes)
    if _is(a, "xarray", "DataArray", "Variable"):
        indexes = getattr(a, "indexes", {})
        return tuple(Label(name, indexes.get(name)) for name in a.dims)
    if _is(a, "polars", "DataFrame"):
        return Label(), Label(None, a.columns)
    return ()


def operand(a: Any) -> Operand:
    """Reads any argument that holds numbers."""
    kind: type = type(a)
    if kind is np.ndarray:
        return Operand(a)
    if isinstance(a, SCALARS):
        return Operand(np.asarray(a))
    if _is_list(kind):
        return _list(a)
    if is_lazy(a):
        raise TypeError(
            "a dask array can't be used here, and won't be loaded: call its compute() first"
        )
    if is_sparse(a):
        raise TypeError(
            "only reproblas.dot and matmul take a sparse matrix. For row sums, multiply it by ones"
        )
    found, labels = _container(a), labels_of(a)
    return found._replace(labels=labels) if labels else found


def _container(a: Any) -> Operand:
    if _is(a, "xarray", "DataArray", "Variable"):
        return operand(a.data)
    if _is(a, "pandas", "DataFrame") and a.shape[1]:
        types = set(a.dtypes)
        if len(types) > 1 or not isinstance(types.pop(), np.dtype):
            return _stack([_container(column) for _, column in a.items()], 1)
    elif _is(a, "pandas", "Series", "Index"):
        return Operand(np.asarray(a)) if isinstance(a.dtype, np.dtype) else _pandas(a.array)
    elif _is(a, "pandas", "ExtensionArray"):
        return _pandas(a)
    elif _is(a, "polars", "DataFrame") and a.width:
        return _stack([_polars(column) for column in a], 1)
    elif _is(a, "polars", "Series"):
        return _polars(a)
    elif _is(a, "pyarrow", "Table", "RecordBatch") and a.num_columns:
        return _stack([_arrow(column) for column in a.columns], 1)
    elif _is(a, "pyarrow", "Array", "ChunkedArray"):
        return _arrow(a)
    elif _has_only_items(a):
        return _list([a[i] for i in range(len(a))])
    # This gives netCDF4's variables as masked arrays.
    a = np.asanyarray(a)
    if _is(a, "astropy", "Masked"):
        a = np.ma.MaskedArray(np.asarray(a.unmasked), a.mask)
    if not isinstance(a, np.ma.MaskedArray):
        return Operand(np.asarray(a), is_matrix=isinstance(a, np.matrix))
    kept = np.asarray(~np.ma.getmaskarray(a)) if np.ma.is_masked(a) else None
    return Operand(np.asarray(a), kept, is_masked=True, is_matrix=isinstance(a.data, np.matrix))


def _has_only_items(a: Any) -> bool:
    """Whether NumPy would read it as a list, though it is no `Sequence`."""
    if any(hasattr(a, f"__array{name}__") for name in ("", "_interface", "_struct")):
        return False
    with suppress(TypeError), memoryview(a):
        return False
    has_items = hasattr(type(a), "__len__") and hasattr(type(a), "__getitem__")
    return has_items and not isinstance(a, str | Mapping)


def _pandas(a: Any) -> Operand:
    nulls, dtype = np.asarray(a.isna()), getattr(a.dtype, "numpy_dtype", None)
    if dtype is not None and is_integer(dtype):
        data = a.to_numpy(dtype, na_value=dtype.type(0).item())
        return Operand(data, nulls=nulls if nulls.any() else None)
    if dtype is not None and dtype.kind == "f":
        # If pandas is told to keep NaNs and nulls apart, `asarray` gives objects.
        return Operand(a.to_numpy(dtype, na_value=np.nan) if nulls.any() else np.asarray(a))
    # Categories, say, show their type only once the nulls are gone.
    if dtype is None and nulls.any() and is_integer((rest := np.asarray(a[~nulls])).dtype):
        data = np.zeros(len(a), rest.dtype)
        data[~nulls] = rest
        return Operand(data, nulls=nulls)
    return Operand(np.asarray(a))


def _polars(a: Any) -> Operand:
    if _is(a.dtype, "polars", "Array") and len(a):
        shape = (len(a), *a.dtype.shape)
        data, _, nulls, *_ = _polars(a.reshape((-1,)))
        return Operand(data.reshape(shape), nulls=None if nulls is None else nulls.reshape(shape))
    if _is(a.dtype, "polars", "Struct"):
        return _container(a.struct.unnest())
    if _is(a.dtype, "polars", "Int128", "UInt128"):
        raise TypeError(f"reproblas takes integers of up to 64 bits, but not {a.dtype}")
    if a.null_count() and (a.dtype.is_integer() or _is(a.dtype, "polars", "Boolean")):
        return Operand(np.asarray(a.fill_null(strategy="zero")), nulls=np.asarray(a.is_null()))
    return Operand(np.asarray(a))


def _arrow(a: Any) -> Operand:
    arrow = sys.modules["pyarrow"]
    # An encoded array hides its type and its nulls.
    if arrow.types.is_dictionary(a.type):
        return _arrow(a.cast(a.type.value_type))
    if _is(a.type, "pyarrow", "RunEndEncodedType"):
        return _arrow(import_module("pyarrow.compute").run_end_decode(a))
    if hasattr(a.type, "storage_type") and arrow.types.is_integer(a.type.storage_type):
        return _arrow(a.cast(a.type.storage_type))
    if a.null_count and (arrow.types.is_integer(a.type) or arrow.types.is_boolean(a.type)):
        zero = arrow.scalar(0).cast(a.type)
        return Operand(np.asarray(a.fill_null(zero)), nulls=np.asarray(a.is_null()))
    return Operand(np.asarray(a))


@functools.lru_cache(256)
def _is_list(kind: type) -> bool:
    """Whether NumPy would read one item by item."""
    is_buffer = issubclass(kind, str | bytes | bytearray | memoryview | array)
    return issubclass(kind, Sequence) and not is_buffer and not hasattr(kind, "__array__")


def _list(a: Sequence[Any]) -> Operand:
    leaves, lengths = a, [{len(a)}]
    for _ in range(MOST_AXES):
        kinds = set(map(type, leaves))
        if not kinds or not all(map(_is_list, kinds)):
            break
        lengths.append(set(map(len, leaves)))
        leaves = functools.reduce(iconcat, leaves, [])
    else:
        raise ValueError(f"the lists are nested more than {MOST_AXES} deep")
    if kinds in ({float}, {int}) and max(map(len, lengths)) == 1:
        # This saves NumPy's own search for the type and the shape.
        with suppress(OverflowError):
            data = np.fromiter(leaves, F64 if float in kinds else I64, len(leaves))
            return Operand(data.reshape([each.pop() for each in lengths]))
    if kinds == {np.ndarray} and len({leaf.dtype for leaf in leaves}) == 1:
        return Operand(np.asarray(a))
    if not all(issubclass(kind, SCALARS) for kind in kinds):
        if len({leaf.unit for leaf in leaves if _is(leaf, "astropy", "Quantity")}) > 1:
            raise ValueError("the list's quantities have different units: convert them to one")
        return _stack([operand(item) for item in a], 0)
    data = np.asarray(a)
    if data.dtype in (F64, C128) and any(issubclass(kind, INTEGERS) for kind in kinds):
        flat = data.reshape(-1)
        large = np.flatnonzero(abs(flat.real) >= 2.0**53).tolist()
        at = [i for i in large if isinstance(leaves[i], INTEGERS)]
        if at:
            magnitudes = np.array([abs(int(leaves[i])) for i in at], U64)
            data = with_integers(flat, at, magnitudes).reshape(data.shape)
    return Operand(data)


def _stack(items: list[Operand], axis: int) -> Operand:
    """The items of a list, or the columns of a frame, as one operand."""

    def flags(arrays: list[Array | None], missing: bool) -> Array | None:
        if all(each is None for each in arrays):
            return None
        shape = items[0].data.shape
        return np.stack([np.full(shape, missing) if x is None else x for x in arrays], axis)

    def stack(arrays: list[Array]) -> Array:
        # A frame's columns stay in one piece each.
        return np.moveaxis(np.stack(arrays), 0, axis)

    labels = next((item.labels for item in items if item.labels), ())
    for item in items:
        check_labels(labels, item.labels)
    types = {item.data.dtype for item in items}
    if all(map(is_integer, types)) and is_integer(np.result_type(*types)):
        data = stack([item.data for item in items])
        nulls = flags([item.nulls for item in items], False)
    else:
        # NumPy's own promotion rounds only integers of 64 bits.
        arrays = [
            x.floats() if x.data.itemsize == 8 or x.nulls is not None else x.data for x in items
        ]
        is_halved = any(each.dtype == HALVES for each in arrays)
        data, nulls = stack([halves(floats(x)) for x in arrays] if is_halved else arrays), None
    kept, is_masked = flags([item.kept for item in items], True), any(x.is_masked for x in items)
    return Operand(data, kept, nulls, labels and (Label(), *labels), is_masked)
