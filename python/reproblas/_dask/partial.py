"""What the tasks of a reduction hand on: some of its terms, with nothing rounded.

Exact totals take 48 bytes or more for each output, which may be far more than a chunk's terms. So a
`Partial` keeps its terms in the smallest of three forms: layers, for plain sums of few terms; the
chunks themselves; or totals. The last task rounds.
"""

from __future__ import annotations

import copy
import functools
import math
import operator
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._arrays import F32, F64, I64, U64, Array, DType, both, is_integer, real_type, reduced_shape
from .._floats import floats
from .._integers import wrapped_sum
from .._mode import InDefaultMode
from .._operands import operand
from .._results import evaluate, filled, weight_terms
from .._roles import chosen
from .._totals import Moments, Sums, Totals, WeightedMoments, exact_integers

# The bytes of an output's total.
TOTAL_BYTES = 48
# With more terms than this for each output of a chunk, or more layers, totals are quicker.
MOST_ROWS = 128
MOST_LAYERS = 5


class Piece(NamedTuple):
    """A chunk's terms. With `keys` its rows go to so many groups, and otherwise it loses `axes`."""

    data: Array
    second: Array | None
    kept: Array | None
    skip_nan: bool
    axes: tuple[int, ...] | None
    keys: Array | None = None
    groups: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its outputs."""
        if self.keys is None:
            return reduced_shape(self.data.shape, self.axes)
        return self.groups, *self.data.shape[1:]

    def evaluate(self, statistic: str, dtype: DType, ddof: float = 0) -> Array:
        if self.keys is None:
            return evaluate(statistic, self[:5], dtype, None, False, ddof)
        result = np.zeros(self.shape, dtype)
        _native.reduce_groups(statistic, ddof, self[:5], self.keys, result, None)
        return result

    def counts(self) -> Any:
        """The terms of each output, in a shape that broadcasts to theirs."""
        if self.kept is not None or self.skip_nan:
            data = self.data if self.skip_nan else np.broadcast_to(0.0, self.data.shape)
            return self._replace(data=data, second=None).evaluate("count", U64).view(I64)
        if self.keys is None:
            return self.data.size // max(math.prod(self.shape), 1)
        counts = np.bincount(self.keys.astype(np.intp, copy=False), minlength=self.groups)
        return counts.reshape(-1, *[1] * (self.data.ndim - 1))

    def weights(self) -> Piece:
        return Piece(*weight_terms(self[:5]), self.keys, self.groups)

    def add_to(self, totals: Totals, is_product: bool = False) -> None:
        if isinstance(totals, WeightedMoments):
            totals.add_terms(self[:5], self.keys)
        elif self.keys is not None:
            totals._table.add_at(self[:5], self.keys)
        else:
            (totals._table.add_products if is_product else totals._table.add)(self[:5])


@dataclass
class Partial:
    """Some of the terms of an array of outputs."""

    shape: tuple[int, ...]
    is_masked: bool
    # Which outputs have an element that is not masked, and for a plain mean how many terms.
    has_terms: Any
    count: Any = 0
    # Arrays of plain terms, with a row of the outputs' shape for each.
    layers: list[Array] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    # None yet, or the statistic's and for a weighted mean those of its weights.
    totals: tuple[Totals, ...] = ()

    def __sizeof__(self) -> int:
        arrays = [self.has_terms, self.count, *self.layers, *(x for p in self.pieces for x in p)]
        size = sum(each.nbytes for each in arrays if isinstance(each, np.ndarray))
        return size + sum(map(sys.getsizeof, self.totals))


@dataclass(frozen=True)
class Formula(InDefaultMode):
    """What every task of one reduction knows."""

    # One of the engine's, or "weights" for the Σw of a mean.
    statistic: str
    skip_nan: bool
    dtype: DType
    ddof: float = 0
    # Whether there are weights, or a second factor.
    has_second: bool = False
    # One more term of each sum.
    initial: Array | None = None

    def start(
        self,
        a: Any,
        second: Any,
        where: Any,
        axes: tuple[int, ...] | None,
        keys: Array | None = None,
        groups: int = 0,
        is_whole: bool = False,
    ) -> Any:
        """A chunk's `Partial`. If it `is_whole`, with all its outputs' terms, their results."""
        x = chosen(a, where)
        data, kept, is_masked, factor = x.data, x.kept, x.is_masked, None
        if second is not None:
            y = operand(second)
            data, factor = np.broadcast_arrays(data, y.floats())
            kept, is_masked = both(kept, y.kept), is_masked or y.is_masked
        piece = Piece(self._terms(data), factor, kept, False, axes, keys, groups)
        part = Partial(piece.shape, is_masked, piece.counts() > 0)
        if is_integer(self.dtype) and factor is None and keys is None and data.size:
            total, is_small = wrapped_sum(data, kept, axes)
            piece = Piece(total[None], None, None, False, (0,)) if is_small else piece
        piece = piece._replace(data=floats(piece.data), skip_nan=self.skip_nan)
        piece = piece.weights() if self.statistic == "weights" else piece
        if is_whole and not self._needs_totals:
            return self._masked(self._whole(piece), part)
        if not self._as_layers(piece, part):
            part.count = piece.counts() if self._is_counted else 0
            part.pieces = [piece]
            self._shrink(part)
        return self.finish(part) if is_whole else part

    def merge(self, parts: Any, **_: Any) -> Any:
        """Merges what `start` gives, in nested lists."""
        first, *others = every = list(_leaves(parts))
        if not others:
            return first
        tables = zip(*(each.totals for each in every if each.totals), strict=True)
        part = Partial(
            first.shape,
            any(each.is_masked for each in every),
            functools.reduce(operator.or_, (each.has_terms for each in every)),
            sum(each.count for each in every),
            [layers for each in every for layers in each.layers],
            [piece for each in every for piece in each.pieces],
            # Dask may use a task's result again, so only copies are added to.
            tuple(functools.reduce(operator.iadd, x[1:], copy.copy(x[0])) for x in tables),
        )
        if len(part.layers) > 1:
            if (layers := _condensed(part.layers)) is None:
                self._add_up(part)
            else:
                part.layers = [layers]
        self._shrink(part)
        return part

    def finish(self, parts: Any) -> Any:
        """The results, from all that `start` gave."""
        part = self.merge(parts)
        if not isinstance(part, Partial):
            return part
        rounded = real_type(self.dtype)
        if part.pieces or part.totals or self._needs_totals:
            part = copy.copy(part)
            part.totals = tuple(map(copy.copy, part.totals))
            self._add_up(part)
            result = self._read(part)
        elif self._is_counted:
            # With weights of 1, and a term of 0 whose weight makes up the count, this is Σx / n.
            [layers] = part.layers
            weights = np.ones((len(layers) + 1, *(np.shape(part.count) or [1] * len(part.shape))))
            weights[-1] = part.count - len(layers)
            terms = np.concatenate([layers, np.zeros((1, *part.shape), layers.dtype)])
            result = evaluate("mean", (terms, weights, None, False, (0,)), rounded)
        else:
            result = evaluate("sum", (part.layers[0], None, None, False, (0,)), rounded)
        return self._masked(result, part)

    @property
    def _needs_totals(self) -> bool:
        return is_integer(self.dtype) or self.initial is not None

    @property
    def _is_counted(self) -> bool:
        return self.statistic == "mean" and not self.has_second

    def _terms(self, data: Array) -> Array:
        """The data, changed so that each statistic is a plain one."""
        if self.statistic == "asum":
            return _magnitudes(floats(data))
        if self.statistic == "dotc" and data.dtype.kind == "c":
            return np.asarray(data.conj())
        return data

    @property
    def _plain(self) -> str:
        return {"asum": "sum", "weights": "sum", "dotc": "dot"}.get(self.statistic, self.statistic)

    def _whole(self, piece: Piece) -> Array:
        operands = [each for each in piece[:2] if each is not None]
        is_complex = self._plain in ("sum", "mean", "dot") and any(map(np.iscomplexobj, operands))
        return piece.evaluate(
            self._plain, self.dtype if is_complex else real_type(self.dtype), self.ddof
        )

    def _as_layers(self, piece: Piece, part: Partial) -> bool:
        """Gives `part` the terms as layers, if they suit those."""
        data, second, kept, skip_nan, axes, keys, _ = piece
        is_plain = self._plain in ("sum", "mean") and second is None and keys is None
        if not (is_plain and data.dtype in (F32, F64) and axes is not None and data.size):
            return False
        count = data.size // math.prod(part.shape)
        if count > MOST_ROWS:
            return False
        rows = np.moveaxis(filled(data, kept), axes, range(len(axes)))
        rows = np.require(rows, None, ["C", "A"]).reshape(count, *part.shape)
        skipped = np.zeros(part.shape, np.uint32) if skip_nan else None
        layers = _condensed([rows], skipped) if skip_nan or count > 2 else rows
        if layers is None:
            return False
        part.layers = [layers]
        if self._is_counted:
            part.count = piece._replace(skip_nan=False).counts()
            if skipped is not None and skipped.any():
                part.count = part.count - skipped.astype(I64)
        return True

    def _shrink(self, part: Partial) -> None:
        """Adds up the pieces, if totals would be smaller."""
        room = 0 if part.totals else TOTAL_BYTES * math.prod(part.shape)
        if sum(piece.data.nbytes for piece in part.pieces) > room:
            self._add_up(part)

    def _add_up(self, part: Partial) -> None:
        """Moves all the terms into the totals, which must be its own."""
        if not part.totals:
            moments = WeightedMoments if self.has_second else Moments
            kind = moments if self._plain in ("var", "std", "norm") else Sums
            is_divided = self._plain == "mean" and self.has_second
            part.totals = (kind(part.shape), *([Sums(part.shape)] if is_divided else []))
        totals, *divisors = part.totals
        for piece in part.pieces + [Piece(x, None, None, False, (0,)) for x in part.layers]:
            piece.add_to(totals, self._plain == "dot")
            for each in divisors:
                piece.weights().add_to(each)
        part.pieces, part.layers = [], []

    def _read(self, part: Partial) -> Array:
        totals, *divisors = part.totals
        if self.initial is not None:
            return totals._value_from(self.initial, self.dtype)
        if is_integer(self.dtype):
            return exact_integers(totals, self.dtype)
        if self._is_counted:
            divisors = [Sums(part.shape).add(np.broadcast_to(part.count, part.shape))]
        statistic = "sum" if self._plain == "dot" else self._plain
        return np.asarray(totals._read(statistic, self.dtype, self.ddof, *divisors))

    def _masked(self, result: Array, part: Partial) -> Array:
        result = result.astype(self.dtype, copy=False)
        if not part.is_masked:
            return result
        return np.ma.MaskedArray(result, ~np.broadcast_to(part.has_terms, result.shape))


def _leaves(nested: Any) -> Iterator[Any]:
    if isinstance(nested, list):
        for each in nested:
            yield from _leaves(each)
    else:
        yield nested


def _magnitudes(data: Array) -> Array:
    if data.dtype.names is None:
        return np.asarray(np.abs(data))
    # An integer's halves have one sign.
    result = np.empty_like(data)
    for half in data.dtype.names:
        result[half] = np.abs(data[half])
    return result


def _condensed(arrays: list[Array], skipped: Array | None = None) -> Array | None:
    """A few layers with the sum of the arrays' rows, unless that is too wide for them."""
    shape = arrays[0].shape[1:]
    layers = np.zeros((MOST_LAYERS, math.prod(shape)))
    # An array that came from another process may be unaligned.
    depth = _native.add_to_layers(
        [np.require(x, None, ["C", "A"]) for x in arrays], layers, skipped
    )
    if depth is None:
        return None
    layers.resize((depth, *shape), refcheck=False)
    return layers
