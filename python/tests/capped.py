"""Makes calls with less and less memory. test_memory.py runs it, with a name and the threads."""

import copy
import ctypes
import queue
import resource
import sys
import threading
import time
import zlib
from contextlib import contextmanager, suppress

import numpy as np
import reproblas as rb
from scipy.sparse import csc_array, csr_array

MIB = 1 << 20

# So many totals take 48 MB, and widening so many takes 110 MB. The package keeps 32 MiB spare.
MANY, WIDE = 1_000_000, 200_000


@contextmanager
def cap(room):
    """Lets the process map only so many more bytes."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@contextmanager
def full_heap():
    """Takes what earlier calls have freed inside the heap, which a cap doesn't count."""
    libc, blocks, count = ctypes.CDLL(None), (ctypes.c_void_p * 100_000)(), 0
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    with cap(0), suppress(MemoryError):
        while block := libc.malloc(1 << 15):
            blocks[count] = block
            count += 1
    try:
        yield
    finally:
        for block in blocks[: count + 1]:
            libc.free(block)


def fingerprint(result):
    if isinstance(result, rb.Sums | rb.Moments):
        result = result.to_bytes()
    return zlib.crc32(result)


def sweep(call, make=lambda: np.zeros(1)):
    """Gives `call` what `make` does, with ever more room. It must fail cleanly, then succeed."""
    for failures, room in enumerate([0, 10, 25, 50, 80, 130, 200, 300, 450, 700, 1000]):
        target = make()
        before, size = fingerprint(target), sys.getsizeof(target)
        try:
            with full_heap(), cap(room * MIB):
                result = call(target)
        except MemoryError:
            assert (fingerprint(target), sys.getsizeof(target)) == (before, size)
            continue
        assert failures > 0, "the cap never held it back"
        assert fingerprint(result) == fingerprint(call(make()))
        return
    raise AssertionError("it never had enough")


def tiny(kind, n):
    return kind(n).add(np.full(n, 1e-100))


def copies():
    sweep(lambda _: rb.Moments(MANY))
    sweep(lambda s: s + s, lambda: tiny(rb.Sums, 2 * MANY))
    sweep(lambda s: s.add(np.broadcast_to(1j, 2 * MANY)), lambda: tiny(rb.Sums, 2 * MANY))
    wide = tiny(rb.Sums, WIDE).add(np.full(WIDE, 1e100))
    sweep(lambda s: copy.copy(s).add_at([0], 1.0), lambda: wide)


def stored():
    many, wide = tiny(rb.Moments, MANY), tiny(rb.Sums, WIDE).add(np.full(WIDE, 1e250))
    sweep(lambda s: s.to_bytes(), lambda: wide)
    for totals in [many, wide]:
        data = totals.to_bytes()
        sweep(lambda _, totals=totals, data=data: totals.from_bytes(data))


def widening():
    huge, index = np.full(WIDE, 1e100), np.arange(WIDE)
    other = rb.Sums(WIDE).add(huge)
    sweep(lambda s: s.add(huge), lambda: tiny(rb.Sums, WIDE))
    sweep(lambda s: s.add(np.broadcast_to(huge, (5, WIDE))), lambda: tiny(rb.Sums, WIDE))
    sweep(lambda s: s.add_at(index, huge), lambda: tiny(rb.Moments, WIDE))
    sweep(lambda s: s.add_at(index, huge), lambda: tiny(rb.Sums, 2 * WIDE))
    sweep(lambda s: s.__iadd__(other), lambda: tiny(rb.Sums, WIDE))


def little_by_little():
    """Calls that are too small to ask for room first. The one that fails adds nothing."""
    sums, added = tiny(rb.Sums, WIDE), 0
    try:
        with cap(10 * MIB):
            while added < WIDE:
                sums.add_at(np.arange(added, added + 20), 1e100)
                added += 20
    except MemoryError:
        assert 0 < added < WIDE
        assert np.array_equal(sums.value(), np.where(np.arange(WIDE) < added, 1e100, 1e-100))
        return
    raise AssertionError("the cap never held it back")


def beside_a_thief():
    """Another thread takes all the memory that it can get, in the middle of an addition."""
    libc, huge = ctypes.CDLL(None), np.full(WIDE, 1e100)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    go, blocks, failures = threading.Semaphore(0), queue.SimpleQueue(), 0

    def steal():
        while go.acquire():
            time.sleep(delay)
            blocks.put(next(filter(None, map(libc.malloc, range(300 * MIB, MIB, -MIB))), None))

    threading.Thread(target=steal, daemon=True).start()
    for delay in np.geomspace(1e-3, 0.1, 8):  # noqa: B007
        sums, expected = tiny(rb.Sums, WIDE), 1e100
        with full_heap(), cap(300 * MIB):
            go.release()
            try:
                sums.add(huge)
            except MemoryError:
                expected, failures = 1e-100, failures + 1
            libc.free(blocks.get())
        assert (sums.value() == expected).all()
    assert failures > 0, "the thief never came in time"


def groups():
    sweep(lambda _: rb.group_sum([1, 1e300, 1, np.nan], [0, 1, 2, 4 * MANY]))
    x, by = np.tile([1.0, 1e300, 1e-300], WIDE), np.arange(3 * WIDE) // 3
    sweep(lambda _: rb.group_sum(x, by))


def products():
    sweep(lambda _: rb.matmul(np.ones(1), csr_array((1, 4 * MANY))))
    # Each row's terms cancel, so it needs an exact total, and a wide one.
    a = csc_array(np.broadcast_to([1e300, 1e-300, 1.0, -1e300, -1.0], (WIDE, 5)))
    sweep(lambda _: rb.matmul(a, np.full((5, 2), 1 / 3)))
    x = np.ones((3000, 2))
    sweep(lambda _: rb.binned.gemm(x, x.T))


def results():
    x = np.broadcast_to(0.1, (2, 8 * MANY))
    sweep(lambda out: rb.sum(x, 0, out=out), lambda: np.zeros(8 * MANY))
    sweep(lambda _: rb.cumsum(x[0]))


def working_memory():
    """With all else taken, a call finds what it needs in the spare memory, or says so."""
    x = np.random.default_rng(1).random((600, 600))
    calls = [lambda: rb.matmul(x, x), lambda: rb.binned.gemm(x, x), lambda: rb.var(x, 0)]
    calls += [lambda: rb.cumsum(x, 0), lambda: rb.group_sum(x, np.arange(600) % 7)]
    results = {}
    for room in range(0, 12 * MIB, MIB):
        for i, call in enumerate(calls):
            try:
                with cap(room):
                    result = call()
            except MemoryError:
                continue
            results.setdefault(i, set()).add(fingerprint(result))
    assert results == {i: {fingerprint(call())} for i, call in enumerate(calls)}


if __name__ == "__main__":
    rb.set_num_threads(int(sys.argv[2]))
    globals()[sys.argv[1]]()
