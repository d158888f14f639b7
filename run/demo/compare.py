"""Usage: compare.py LAUNCHER. Runs analysis.py with and without it, on several threads and CPUs."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ANALYSIS = [sys.executable, str(Path(__file__).with_name("analysis.py"))]
# Stock NumPy's AVX2 loops can crash QEMU 7.2.
CPUS = {"x86_64": ["SandyBridge", "Nehalem"], "aarch64": ["neoverse-n1", "cortex-a53"]}


def digests(command: list[str], threads: int) -> dict[str, str]:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return dict(line.split() for line in done.stdout.splitlines())


def main(launcher: str) -> None:
    machine = platform.machine()
    cores = len(os.sched_getaffinity(0))
    rows: list[tuple[str, int, list[str]]] = [("this CPU", n, []) for n in sorted({1, 2, cores})]
    rows += [(cpu, 1, [f"qemu-{machine}", "-cpu", cpu]) for cpu in CPUS[machine]]

    # All at once, since an emulated run is slow.
    pool = ThreadPoolExecutor(2 * len(rows))
    runs = [
        [
            pool.submit(digests, [*start, *emulator, *ANALYSIS], threads)
            for start in ([], [launcher])
        ]
        for _, threads, emulator in rows
    ]

    print(f"{'':20}{'python analysis.py':38}reproblas-run python analysis.py")
    stock, held = set(), set()
    for (cpu, threads, _), pair in zip(rows, runs, strict=True):
        theirs, ours = (run.result() for run in pair)
        if not held:
            names = " ".join(f"{name:8}" for name in ours)
            print(f"{'CPU':12}{'threads':8}{names}   {names}".rstrip())
        left, right = " ".join(theirs.values()), " ".join(ours.values())
        print(f"{cpu:12}{threads:<8}{left}   {right}", flush=True)
        stock.add(left)
        held.add(right)
    print(f"\nDifferent results: {len(stock)} without the launcher, and {len(held)} with it.")
    sys.exit(len(held) != 1)


main(sys.argv[1])
