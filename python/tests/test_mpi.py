"""Starts jobs of ranks.py, and the demo, under each MPI."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Debian's launchers, with the library that mpi4py must load for each, and the name that it reports.
MPIS = {
    "mpirun.openmpi": ("libmpi.so.40", "Open MPI"),
    "mpirun.mpich": ("libmpich.so.12", "MPICH"),
}


def run(folder, launcher, *command):
    if shutil.which(launcher) is None:
        pytest.skip(f"there is no {launcher}")
    # mpi4py's wheel wants MPICH under its usual name.
    for library in Path("/usr/lib").glob("*/libmpich.so.12"):
        (folder / "libmpi.so.12").symlink_to(library)
    chosen = {"MPI4PY_LIBMPI": MPIS[launcher][0], "MPIRUN": launcher, "LD_LIBRARY_PATH": folder}
    job = subprocess.run(
        [ROOT / "scripts/mpirun-local", *command],
        env=os.environ | chosen,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert job.returncode == 0, job.stdout + job.stderr
    assert "leak" not in job.stderr
    return job.stdout


# MPICH polls busily, so it gets no more ranks than most machines have cores.
@pytest.mark.parametrize(("launcher", "size"), [("mpirun.openmpi", 3), ("mpirun.mpich", 2)])
def test_ranks(launcher, size, tmp_path):
    # With `-m mpi4py`, one rank's failure ends the job.
    program = [sys.executable, "-m", "mpi4py", ROOT / "python/tests/ranks.py"]
    output = run(tmp_path, launcher, launcher, "-n", str(size), *program)
    assert output.count(f"<{size} ranks of {MPIS[launcher][1]}>") == size


def test_the_manuals_example(tmp_path):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    before = "import numpy as np, reproblas as rb\n"
    before += "values, my_forces = [[1e16], [3.0], [-1e16]], [0.5]\n"
    after = "assert (list(profile), list(forces)) == ([1.0], [1.0])"
    program = [sys.executable, "-m", "mpi4py", "-c", before + example + after]
    run(tmp_path, "mpirun.openmpi", "mpirun.openmpi", "-n", "2", *program)


def test_demo(tmp_path):
    output = run(tmp_path, "mpirun.openmpi", sys.executable, ROOT / "python/examples/demo.py")
    assert "3 ranks" in output and "reproblas 1." in output and "NumPy 1," not in output
