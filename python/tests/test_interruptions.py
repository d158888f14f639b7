"""Ctrl-C and fork in the middle of a call."""

import os

import numpy as np
import pytest
import reproblas as rb
from support import assert_same, run_python

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends itself signals, and forks")

ALARM = """
import signal, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
def interrupt_after(seconds):
    signal.setitimer(signal.ITIMER_REAL, seconds)
"""


@pytest.mark.parametrize(
    "change",
    [
        "totals.add(rows[0])",
        "totals.add(rows)",
        "totals.add_at(index[0], rows[0])",
        "totals.add_at(index, rows)",
        "totals.__iadd__(other)",
    ],
)
def test_an_addition_either_raises_or_adds(change):
    program = f"""
n = 100_000
rows, index = np.ones((12, n)), np.tile(np.arange(n), (12, 1))
other, totals = rb.Moments(n).add(rows), rb.Moments(n)
start = time.perf_counter()
{change}
took, each = time.perf_counter() - start, totals.count()[0]
for fraction in np.linspace(0.02, 1, 20):
    totals, is_inside = rb.Moments(n), False
    try:
        interrupt_after(fraction * took)
        {change}
        for _ in range(10_000):
            time.sleep(0.001)
    except KeyboardInterrupt as error:
        is_inside = error.__traceback__.tb_next is not None
    assert (totals.count() == 0).all() or not is_inside, fraction
    assert set(totals.count()) <= {{0, each}}
print("done")
"""
    assert run_python(ALARM + program) == "done"


@pytest.mark.parametrize("kind", ["rb.Sums", "rb.binned.Binned"])
def test_a_short_addition_that_is_done_does_not_raise(kind):
    program = f"""
x = np.ones(20_000)
for trial in range(100):
    totals, calls = {kind}(), 0
    try:
        interrupt_after(3e-4 + trial * 1e-6)
        while True:
            totals.add(x)
            calls += 1
    except KeyboardInterrupt as error:
        assert totals.value() == calls * x.size or error.__traceback__.tb_next is None
print("done")
"""
    assert run_python(ALARM + program) == "done"


# Each would take seconds or more.
LONG_CALLS = {
    "std": "m = rb.Moments(4_000_000).add(np.ones(4_000_000)); call = m.std",
    "sparse rows": "a = sparse(8, 'csr'); call = lambda: rb.matmul(a, ones(10**6, 2000))",
    "waiting": "a = sparse(16, 'csr'); call = lambda: rb.matmul(a, ones(10**6, 2000))",
    "sparse columns": "a = sparse(8, 'csc'); call = lambda: rb.matmul(a, ones(10**6, 2000))",
    "windows": "call = lambda: rb.move_std(ones(10**8, dtype='f2'), 10**7, ddof=0.1)",
    "integers": "call = lambda: rb.sum(ones(10**6, 10**6, dtype='i8'))",
    "binned": "call = lambda: rb.binned.sum(ones(10**11, dtype='c16'), fold=52)",
    "binned deep": "call = lambda: rb.binned.gemm(ones(16, 10**9), ones(10**9, 16))",
    "binned wide": "call = lambda: rb.binned.gemm(ones(16, 10**5), ones(10**5, 10**5), fold=52)",
}

SETTING = """
import scipy.sparse
rb.set_num_threads(2)
def ones(*shape, dtype="f8"):
    return np.broadcast_to(np.ones((), dtype), shape)
def sparse(rows, format):
    # The first half of 16 rows is short, so the calling thread is soon left waiting.
    lengths = [0] + [20_000] * (rows - 8) + [10**6] * 8
    indices = np.concatenate([np.arange(length) for length in lengths])
    parts = (np.ones(indices.size), indices, np.cumsum(lengths))
    return scipy.sparse.csr_array(parts, (rows, 10**6)).asformat(format)
"""


@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_keeps_running_signal_handlers(name):
    """A call that never looked for signals would run the handler once, at its end."""
    program = f"""
{LONG_CALLS[name]}
runs = 0
def count(*_):
    global runs
    if (runs := runs + 1) == 4:
        raise KeyboardInterrupt
    interrupt_after(0.05)
signal.signal(signal.SIGALRM, count)
try:
    interrupt_after(0.05)
    call()
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(ALARM + SETTING + program) == "stopped"


@pytest.mark.parametrize("kind", ["Sums", "Moments"])
def test_a_child_of_fork_sees_whole_additions(kind):
    program = f"""
import signal, threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)
totals, ones, is_over = rb.{kind}(200_000), np.ones(200_000), False
def add():
    while not is_over:
        totals.add(ones).add_at(np.arange(ones.size), ones)
threads = [threading.Thread(target=add) for _ in range(2)]
for thread in threads:
    thread.start()
statuses = set()
for _ in range(10):
    time.sleep(0.01)
    if (child := os.fork()) == 0:
        signal.alarm(20)
        found = totals.add(ones).{"value" if kind == "Sums" else "count"}()
        os._exit(0 if found.min() == found.max() else 1)
    statuses.add(os.waitpid(child, 0)[1])
is_over = True
print(statuses)
"""
    assert run_python(program) == "{0}"


def test_integers_in_pieces_between_signals():
    a = np.random.default_rng(1).integers(-99, 99, (3, 3_000_001))
    for x in [a, a.T, a[:, ::-1]]:
        for axis in [None, 0, 1]:
            assert_same(rb.sum(x, axis), x.sum(axis))
        assert_same(rb.cumsum(x, 0), x.cumsum(0))
        assert rb.mean(x) == x.sum() / x.size
