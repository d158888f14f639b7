"""Holding back signal handlers while a rank is in a call that the others share.

A handler runs between any two steps of Python code, so its exception could come inside MPI's call
of our merge, which aborts the job, or between two messages, which leaves the other ranks waiting.
Blocking the signals would not do: another thread would get them, and Python would still run the
handlers on the main one.
"""

from __future__ import annotations

import importlib
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from itertools import compress
from types import FrameType
from typing import TypeVar

from . import _native

Result = TypeVar("Result")

_SIGNALS = tuple(map(int, signal.valid_signals()))
# `signal.getsignal` wraps this, and takes ten times as long.
_handler_of = importlib.import_module("_signal").getsignal


def with_handlers_held(work: Callable[[], Result]) -> Result:
    """Runs `work`, and then the handler of each signal that came meanwhile."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    numbers = compress(_SIGNALS, map(callable, map(_handler_of, _SIGNALS)))
    handlers = {number: _handler_of(number) for number in numbers}
    arrived: dict[int, FrameType | None] = {}
    is_over = False

    def hold(number: int, frame: FrameType | None) -> None:
        # A handler that is back in place may raise before this one has been replaced.
        if is_over:
            handlers[number](number, frame)
        else:
            arrived[number] = frame

    try:
        for number in handlers:
            _native.set_handler(number, hold)
        return work()
    finally:
        is_over = True
        for number, handler in handlers.items():
            _native.set_handler(number, handler)
        if arrived:
            # Each runs, even if an earlier one raises.
            with ExitStack() as stack:
                for number, frame in reversed(arrived.items()):
                    stack.callback(handlers[number], number, frame)
