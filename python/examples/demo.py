"""NumPy's mean and ours, of one float32 column, over orders, layouts, dask chunks and MPI ranks.

Usage: python demo.py. It needs dask, and for the ranks mpi4py and mpirun, or the launcher that
MPIRUN names. It fails if our rows differ.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import reproblas as rb

rng = np.random.default_rng(1)
field = rng.normal(280, 10, (4_000_000, 2)).astype(np.float32)


def on_this_rank() -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    mine = np.array_split(field, world.size)[world.rank]
    theirs, ours = world.allreduce(mine.sum(0)) / len(field), rb.mean(mine, 0, comm=world)
    if world.rank == 0:
        print(world.size, float(theirs[0]), float(ours[0]))


def rows() -> Iterator[tuple[str, float, float]]:
    import dask.array as da

    arrays: dict[str, Any] = {
        "by rows": field,
        "by columns": np.asfortranarray(field),
        "reversed": field[::-1],
        "sorted": np.sort(field, 0),
    }
    for count in (4, 40):
        arrays[f"{count} dask chunks"] = da.from_array(field, (len(field) // count, 2))
    for name, array in arrays.items():
        yield name, float(np.mean(array, 0)[0]), float(rb.mean(array, 0)[0])

    mpirun = shutil.which(os.environ.get("MPIRUN", "mpirun"))
    if mpirun is None:
        print("The rows for ranks are left out, as there is no mpirun.")
        return
    for count in (2, 3):
        job = [mpirun, "-n", str(count), sys.executable, __file__, "rank"]
        size, theirs, ours = subprocess.check_output(job, text=True).split()[-3:]
        if int(size) != count:
            sys.exit(f"{mpirun} is not the launcher of mpi4py's MPI: set MPIRUN")
        yield f"{count} ranks", float(theirs), float(ours)


def main() -> None:
    print(f"{'':>15}  {'numpy.mean':>12}  {'reproblas.mean':>14}")
    numpys, ours = set(), set()
    for name, plain, exact in rows():
        print(f"{name:>15}  {plain:12.6f}  {exact:14.6f}", flush=True)
        numpys.add(plain)
        ours.add(exact)
    print(f"Different results: NumPy {len(numpys)}, reproblas {len(ours)}.")
    if len(ours) > 1:
        sys.exit("The reproblas rows differ, which is a bug.")


if __name__ == "__main__":
    on_this_rank() if sys.argv[1:] == ["rank"] else main()
