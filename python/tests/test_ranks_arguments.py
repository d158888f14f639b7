"""Starts a job of ranks_arguments.py."""

import sys

from test_mpi import ROOT, run


def test_any_split_gives_one_result(tmp_path):
    program = [sys.executable, "-m", "mpi4py", ROOT / "python/tests/ranks_arguments.py"]
    output = run(tmp_path, "mpirun.openmpi", "mpirun.openmpi", "-n", "2", *program)
    assert output.count("<2 ranks>") == 2
