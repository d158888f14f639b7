"""Threads, signals, forks and floating-point modes."""

import os
import platform
import subprocess

import numpy as np
import pytest
import reproblas as rb
from support import assert_same, run_python, wide

WORKERS = """
def workers():
    names = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]
    return sum(name.startswith("reproblas") for name in names)
"""

on_linux = pytest.mark.skipif(platform.system() != "Linux", reason="uses Linux's interfaces")


def test_no_result_depends_on_the_threads():
    a, by, before = wide((1500, 1000)), np.arange(1500) % 7, rb.get_num_threads()
    results = []
    for threads in [1, 3]:
        rb.set_num_threads(threads)
        results.append(
            [rb.sum(a), rb.var(a, 0), rb.cumsum(a), rb.group_sum(a, by), rb.dot(a, a[0])]
        )
        results[-1] += [rb.binned.nrm2(a), rb.binned.gemv(a, a[0]), rb.Sums().add(a).to_bytes()]
    rb.set_num_threads(before)
    for one, three in zip(*results, strict=True):
        assert_same(three, one)


def test_bad_thread_counts():
    for count, kind in [(0, ValueError), (-1, ValueError), (10**6, ValueError), (1.5, TypeError)]:
        with pytest.raises(kind):
            rb.set_num_threads(count)


@on_linux
def test_the_limits_on_threads():
    count = WORKERS + "rb.sum(np.ones(1 << 22)); print(rb.get_num_threads(), workers() > 0)"
    pin = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert run_python(count, OMP_NUM_THREADS="1,4") == "1 False"
    assert run_python(pin + count, OMP_NUM_THREADS="8") == "1 False"
    assert run_python(count, OMP_NUM_THREADS="1", REPROBLAS_NUM_THREADS="3") == "3 True"
    assert run_python(count, MPI_LOCALNRANKS="4096") == "1 False"
    assert run_python("rb.set_num_threads(3)" + count, OMP_NUM_THREADS="1") == "3 True"


@on_linux
def test_a_forked_child_has_threads_of_its_own():
    program = """
import signal
rb.set_num_threads(3)
x = np.ones(1 << 22)
rb.sum(x)
if (child := os.fork()) == 0:
    signal.alarm(120)
    os._exit(0 if rb.sum(x) == rb.binned.sum(x) == x.size and workers() else 1)
print(os.waitpid(child, 0)[1], rb.sum(x))
"""
    assert run_python(WORKERS + program) == "0 4194304.0"


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_calls_that_would_take_hours(threads):
    # The signal comes from a thread of Python's, so each call must also have released the GIL.
    program = f"""
import signal, threading
rb.set_num_threads({threads})
signal.signal(signal.SIGINT, signal.default_int_handler)
huge, sums, out = np.broadcast_to(0.1, (1 << 22, 1 << 23)), rb.Sums().add(5.0), np.zeros(())
for call in [
    lambda: rb.sum(huge, out=out),
    lambda: rb.var(huge, 0),
    lambda: rb.matmul(huge[:999], huge[:999].T),
    lambda: rb.dot(huge, huge[0]),
    lambda: rb.group_sum(huge.reshape(-1), np.broadcast_to(0, huge.size), 1),
    lambda: rb.digest(huge),
    lambda: sums.add(huge),
    lambda: rb.binned.sum(huge),
]:
    try:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        call()
    except KeyboardInterrupt:
        print(end="stopped ")
print(sums.value(), out, rb.sum(huge[0]))
"""
    assert run_python(program) == "stopped " * 8 + "5.0 0.0 838860.8"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86's control register")
def test_flush_to_zero_changes_no_bit(tmp_path):
    source, library = tmp_path / "flush.c", tmp_path / "flush.so"
    source.write_text("#include <xmmintrin.h>\nvoid flush(void) { _mm_setcsr(0x9fc0); }\n")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    program = f"""
import ctypes, dask.array, pandas, reproblas.pandas, reproblas.xarray, xarray
x, y = np.arange(1 << 21, dtype="u8").view("f8"), np.arange(1, 99, dtype="u4").view("f4")
by, ones = np.arange(x.size) % 3, np.ones(98)
frame = pandas.DataFrame(dict(y=y, zeros=0.0))
lazy = xarray.DataArray(dask.array.from_array(y, 50))
def results():
    rb.set_num_threads(rb.get_num_threads() + 1)
    found = [rb.sum(x), rb.std(x), rb.norm(x), rb.cumsum(x)[-1], rb.bincount(by, x)]
    found += [rb.sum(y, dtype="c16"), rb.mean(y, out=np.zeros((), ">f8")), rb.dot(y[None], ones)]
    found += [rb.average(ones, weights=y, returned=True), (rb.Sums().add(x) + rb.Sums()).value()]
    found += [rb.sum(y), rb.mean(y), rb.std(y), rb.dot(y, ones.astype("f4"))]
    found += [rb.sum(y, initial=y[0]), rb.sum(x[:9], initial=x[9]), rb.corrcoef(y, ones.cumsum())]
    found += [frame.rb.sum(), frame.rb.sum(axis=1), frame.rb.groupby(ones).mean()["y"]]
    found += [lazy.rb.weighted(lazy).sum_of_weights().compute(scheduler="synchronous")]
    found += [rb.binned.sum(x), rb.binned.nrm2(y), rb.binned.dot(y, ones)]
    return [np.asarray(each).tobytes() for each in found]
before = results()
ctypes.CDLL({str(library)!r}).flush()
print(results() == before, all(map(any, before)), (x[9] + x[9]).view("u8"))
"""
    assert run_python(program) == "True True 0"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86's number for a mode")
@on_linux
def test_the_rounding_mode_changes_no_lazy_integer_sum():
    program = """
import ctypes, dask.array, reproblas.xarray, xarray
long = dask.array.from_array(np.array([2**53, 1, 2**54 + 1]), 2)
data = xarray.Dataset({"a": ("t", long), "b": ("x", long)}, {"t": np.array([0, 1, 9], "M8[D]")})
ctypes.CDLL("libm.so.6").fesetround(0x800)  # Upward.
sums = data.rb.resample(t="3D").sum().compute(scheduler="synchronous")
print(int(sums.a[0]) - 2**53, int(sums.b[0, 2]) - 2**54, int(long.astype(float)[2]) - 2**54)
"""
    assert run_python(program) == "0 0 4"


def test_a_panic_is_an_ordinary_exception():
    with pytest.raises(RuntimeError, match="a bug in reproblas"):
        rb._native.reduce("sum", 0, (np.ones(2), None, None, False, None), np.empty(3), None)


def test_only_numpy_is_needed():
    others = "{'dask', 'mpi4py', 'pandas', 'scipy', 'xarray'}"
    program = f"import sys; rb.dot([1.0], [2.0]); print(sorted({others} & set(sys.modules)))"
    assert run_python(program) == "[]"


@on_linux
def test_no_mpi_is_linked():
    assert run_python("print('libmpi' in open('/proc/self/maps').read())") == "False"


def test_simd_level():
    assert run_python("print(rb.simd_level())", REPROBLAS_SIMD="scalar") == "scalar"


def test_a_mistyped_level_is_named_at_import():
    with pytest.raises(AssertionError, match='ValueError: REPROBLAS_SIMD is "AVX2", but must be'):
        run_python("", REPROBLAS_SIMD="AVX2")
