"""Running out of memory, and the size of totals."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reproblas as rb
from dask.sizeof import sizeof
from test_mpi import run

SERIAL = ["copies", "stored", "little_by_little", "results"]
SHARED = ["widening", "beside_a_thief", "groups", "products", "working_memory"]

# Otherwise glibc keeps what was freed, and room for each thread, where the cap doesn't count it.
TIGHT = {"MALLOC_MMAP_THRESHOLD_": "131072", "MALLOC_ARENA_MAX": "1"}

on_linux = pytest.mark.skipif(platform.system() != "Linux", reason="needs Linux's cap on memory")


@on_linux
@pytest.mark.parametrize(
    ("name", "threads"), [(name, 1) for name in SERIAL + SHARED] + [(name, 3) for name in SHARED]
)
def test_a_call_gives_its_result_or_changes_nothing(name, threads):
    child = subprocess.run(
        [sys.executable, Path(__file__).with_name("capped.py"), name, str(threads)],
        env=os.environ | TIGHT,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (child.returncode, child.stderr) == (0, "")


@on_linux
def test_totals_over_ranks(tmp_path, monkeypatch):
    for name, value in TIGHT.items():
        monkeypatch.setenv(name, value)
    program = [sys.executable, "-m", "mpi4py", Path(__file__).with_name("ranks_totals.py")]
    output = run(tmp_path, "mpirun.openmpi", "mpirun.openmpi", "-n", "2", *program)
    assert output.count("<done>") == 2


@pytest.mark.parametrize("size", [sizeof, sys.getsizeof])
def test_totals_know_their_size(size):
    assert 48_000 <= size(rb.Sums(1000)) < 49_000
    assert 96_000 <= size(rb.Sums(1000).add(np.full(1000, 1j))) < 97_000
    assert 104_000 <= size(rb.Moments(1000)) < 105_000
    assert 592_000 <= size(rb.Sums(1000).add(np.full((1000, 2), [1e-99, 1e99]), 1)) < 593_000
