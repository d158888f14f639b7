"""Running programs, and the settings that change their results."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).with_name("programs")
SYSTEM = Path(f"/usr/lib/{platform.machine()}-linux-gnu")
STOPPED = 125

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it varies an x86-64 CPU")

NO_FMA = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4"}
# In the names of old NumPys and of new ones.
AVX512 = "AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR X86_V4"
NEWER = f"AVX2 FMA3 X86_V3 {AVX512}"
AVX2 = {"NPY_DISABLE_CPU_FEATURES": AVX512, "REPROBLAS_SIMD": "avx2"}
SETTINGS = [
    {"OMP_NUM_THREADS": 1},
    {"OMP_NUM_THREADS": 3, "REPROBLAS_NUM_THREADS": 3, "OPENBLAS_CORETYPE": "Sandybridge", **AVX2},
    {"OMP_NUM_THREADS": 2, "NPY_DISABLE_CPU_FEATURES": NEWER, **NO_FMA},
]


def run(*command, stdin="", **variables):
    """Its time-out only ends a hang."""
    steering = ("OMP_", "OPENBLAS_", "NPY_", "REPROBLAS_NUM", "LD_", "GLIBC_")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    environment = plain | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        command, env=environment, input=stdin, capture_output=True, text=True, timeout=3600
    )


def output(*command, **variables):
    done = run(*command, **variables)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def assert_stops(done, *words):
    assert done.returncode == STOPPED, done.stdout + done.stderr
    for word in words:
        assert str(word) in done.stderr


def assert_one_result(launcher, runs):
    """`runs` are commands with their variables. Without the launcher they must differ."""
    held = [output(launcher, *command, **variables) for command, variables in runs]
    assert held[0]
    for result in held[1:]:
        assert result == held[0]
    stock = (output(*command, **variables) for command, variables in runs)
    first = next(stock)
    assert any(result != first for result in stock)


def emulator(cpu):
    return ["qemu-x86_64", "-cpu", f"{cpu},check=off"]
