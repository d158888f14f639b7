"""The number of threads."""

import operator
import os

from . import _native

MOST_THREADS = 4096

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.after_fork)


def set_num_threads(n: int) -> None:
    """Let each call use up to `n` threads, from 1 to 4096. No result depends on it.

    >>> before = rb.get_num_threads()
    >>> rb.set_num_threads(3)
    >>> rb.get_num_threads()
    3
    >>> rb.set_num_threads(before)
    """
    if not 1 <= operator.index(n) <= MOST_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MOST_THREADS}, not {n}")
    _native.set_num_threads(n)


def get_num_threads() -> int:
    """The most threads that a call uses.

    Unless `set_num_threads` was called, that is ``REPROBLAS_NUM_THREADS``; or else
    ``OMP_NUM_THREADS``, up to the cores that the process may use; or else those cores, divided
    among the machine's MPI ranks. Each process finds out once, when it first needs to.
    """
    return _native.get_num_threads()
