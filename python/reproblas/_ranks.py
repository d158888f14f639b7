"""The Rust protocol's transport, over an mpi4py communicator."""

from __future__ import annotations

import functools
import inspect
import operator
import re
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _native
from ._arrays import Array, ResultOverflowError
from ._signals import with_handlers_held

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The most integers in one message. MPI takes as much memory again, and can't recover if it fails.
PIECE = 1 << 17

# A rank may run out of memory for copies of a result with more elements than this.
LARGE_RESULT = 1 << 12

# What a rank's own arguments can raise between two exchanges of one call.
ARGUMENT_ERRORS = (TypeError, ValueError, OverflowError, MemoryError)

# How the error begins that all ranks get when one runs out of memory. NumPy has a class of its own.
NO_MEMORY = re.compile(r"on rank \d+: \w*MemoryError|a rank ran out of memory")

# The options that the ranks must agree on and the protocol doesn't see, and what each one means.
SHARED_OPTIONS: dict[str, Callable[[Any], object]] = {"keepdims": bool, "minlength": operator.index}


class Ranks:
    """A communicator that has been checked."""

    def __init__(self, comm: Any, call: str) -> None:
        # Importing mpi4py would start MPI. Whoever has a communicator has done both.
        self.mpi: Any = sys.modules.get("mpi4py.MPI")
        if self.mpi is None or not isinstance(comm, self.mpi.Comm):
            raise TypeError(f"`comm` must be an mpi4py communicator, not {type(comm).__name__}")
        if self.mpi.Is_finalized():
            raise ValueError("MPI has been finalised")
        if comm == self.mpi.COMM_NULL:
            raise ValueError("`comm` is the null communicator")
        if comm.Is_inter():
            raise ValueError("can't reduce over an inter-communicator: merge it first")
        self.comm, self.rank, self.size = comm, comm.Get_rank(), comm.Get_size()
        self.has_sent = self.is_over = False
        # Every exchange checks that the ranks agree on this text.
        self.call = call

    def note(self, detail: str) -> None:
        """Adds to what the ranks must agree on, from the next exchange on."""
        self.call += f", {detail}"

    def all_reduce(self, item: _native.Item, send: bytes) -> bytearray:
        """Merges every rank's array of items. The protocol calls this."""

        def merge(theirs: Any, ours: Any, _datatype: Any) -> None:
            memoryview(ours)[:] = item.merge(bytes(ours), bytes(theirs))

        self.has_sent = True
        # MPI may split an array between items, so an item must be one element of a datatype.
        datatype = self.mpi.BYTE.Create_contiguous(item.size).Commit()
        operation = self.mpi.Op.Create(merge, commute=True)
        try:
            merged = bytearray(len(send))
            self.comm.Allreduce([send, datatype], [merged, datatype], operation)
            return merged
        finally:
            operation.Free()
            datatype.Free()

    def conclude(self, result: object) -> None:
        """Ends the exchanges. A rank that fails after the others' last would wait for ever."""
        if not self.is_over and getattr(result, "size", 1) > LARGE_RESULT:
            _native.agree("the end of the call", self)
        self.is_over = True

    def sum_integers(self, call: str, mine: Array) -> Array:
        """The sum of every rank's integers. It wraps, so no order changes it."""
        total = mine.astype(np.uint64, order="C")
        # A lack of room for MPI must show now, while the others can be told.
        np.empty(4 * min(total.size, PIECE), np.uint64)
        _native.agree(f"{call} of {mine.dtype} with the shape {mine.shape}", self)
        for start in range(0, total.size, PIECE):
            self.comm.Allreduce(self.mpi.IN_PLACE, total.reshape(-1)[start : start + PIECE])
        return total.astype(mine.dtype)

    def maximum(self, call: str, mine: int) -> int:
        _native.agree(call, self)
        return max(map(int, self.comm.allgather(mine)))


def collective(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Gives `function` its `comm` as `Ranks`, and makes one rank's exception every rank's.

    Each exchange opens with the same message. So a rank that fails sends that message too, with
    its reason, and meets the others wherever they have got to. Signal handlers wait until the call
    is over. With ranks or without, it runs in the default floating-point mode.
    """
    name = "binned." * function.__module__.endswith(".binned") + function.__name__.lstrip("_")
    parameters = enumerate(inspect.signature(function).parameters.values())
    options = [(at, option) for at, option in parameters if option.name in SHARED_OPTIONS]

    def on_ranks(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        kwargs["comm"] = ranks = Ranks(kwargs["comm"], name)
        try:
            for at, option in options:
                given = args[at] if at < len(args) else kwargs.get(option.name, option.default)
                if (value := SHARED_OPTIONS[option.name](given)) != option.default:
                    ranks.note(f"{option.name}={value}")
            result = function(*args, **kwargs)
            ranks.conclude(result[0] if isinstance(result, tuple) else result)
            return result
        except (_native.RanksError, ZeroDivisionError, ResultOverflowError, ranks.mpi.Exception):
            # Every rank raises the first three, and after the last no message is safe.
            raise
        except Exception as error:
            # After a fault in `out`, say, the others have left the call, and a message would
            # meet their next one.
            if ranks.is_over or (ranks.has_sent and not isinstance(error, ARGUMENT_ERRORS)):
                raise
            reason = f"{type(error).__name__}: {error}".encode(errors="backslashreplace")
            _native.refuse(reason.decode(), ranks)

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if kwargs.get("comm") is None:
            return _native.call_in_default_mode(function, args, kwargs)
        try:
            return with_handlers_held(lambda: _native.call_in_default_mode(on_ranks, args, kwargs))
        except _native.RanksError as error:
            if NO_MEMORY.match(str(error)):
                raise MemoryError(*error.args) from None
            raise

    return call


def required(comm: Any) -> Any:
    if comm is None:
        raise TypeError("`comm` must be an mpi4py communicator, not None")
    return comm
