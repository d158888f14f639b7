"""Real programs give one result. Tests named slow have make targets of their own."""

import os
import sys

import pytest
from running import PROGRAMS, ROOT, SETTINGS, assert_one_result, emulator, output, x86

ARRAYS = PROGRAMS / "arrays.py"
# The first shows the variation, since stock NumPy's AVX2 loops crash QEMU 7.2.
CPUS = ["Nehalem", "Haswell"]
COMMANDS = {
    "pypi": [sys.executable, ARRAYS],
    "sklearn": [sys.executable, ROOT / "run/demo/analysis.py"],
    "debian": ["/usr/bin/python3", ARRAYS],
    "octave": ["/usr/bin/octave-cli", "--no-history", "--norc", PROGRAMS / "model.m"],
    "r": ["Rscript", PROGRAMS / "model.R"],
}
FORTRAN_FLAGS = ["-O1", "-ffp-contract=off", "-finline-matmul-limit=0"]


@pytest.fixture(scope="module")
def fortran(build):
    return build("model.f90", *FORTRAN_FLAGS, "-llapack")


@x86
@pytest.mark.parametrize("name", COMMANDS)
def test_one_result(launcher, name):
    assert_one_result(launcher, [(COMMANDS[name], setting) for setting in SETTINGS])


@x86
def test_fortran_on_any_setting_and_cpu(launcher, fortran):
    assert_one_result(launcher, [([fortran], setting) for setting in SETTINGS])
    assert_one_result(launcher, [([*cpu, fortran], {}) for cpu in [[], *map(emulator, CPUS)]])


def test_the_bits_are_those_of_the_specification(launcher, fortran):
    assert output(launcher, fortran) == (ROOT / "spec/run.txt").read_text()


@x86
@pytest.mark.parametrize("name", ["pypi", "debian", "octave", "r"])
def test_slow_emulated(launcher, name):
    def on(cpu):
        if name != "r":
            return [*emulator(cpu), *COMMANDS[name]]
        program = ["/usr/lib/R/bin/exec/R", "--vanilla", "--no-echo", "-f", PROGRAMS / "model.R"]
        return ["R", "CMD", *emulator(cpu), *program]

    assert_one_result(launcher, [(COMMANDS[name], {}), *((on(cpu), {}) for cpu in CPUS)])


@pytest.mark.parametrize("package", ["numpy.linalg", "scipy.linalg"])
def test_slow_suite(launcher, package, tmp_path):
    (tmp_path / "pytest.ini").touch()
    options = ["-q", "-c", tmp_path / "pytest.ini", "-m", "not slow", "-W", "ignore"]
    # These two miss only a tolerance: see docs/blas.md.
    options += ["-k", "not test_solve[float32-bdim2] and not test_lu_solve[float32-bdim2]"]
    print(output(launcher, sys.executable, "-m", "pytest", *options, "--pyargs", package)[-200:])


@x86
@pytest.mark.parametrize("version", ["1.25", "1.26", "2.0", "2.1", "2.2", "2.3"])
def test_slow_numpy_from_pypi(launcher, version, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--only-binary=:all:"]
    output(*pip, "--target", tmp_path, f"numpy=={version}.*")
    command = [sys.executable, ARRAYS, "--numpy"]
    assert_one_result(launcher, [(command, {"PYTHONPATH": tmp_path, **s}) for s in SETTINGS])


@x86
def test_slow_numpy_from_conda_forge(launcher, tmp_path):
    folder = tmp_path / "conda"
    output("micromamba", "create", "-qyp", folder, "-c", "conda-forge", "python=3.12", "scipy")
    assert_one_result(launcher, [([folder / "bin/python", ARRAYS], s) for s in SETTINGS])


def test_slow_aarch64(build, tmp_path):
    """The emulator would leave an exec to this machine, so we set the launcher's variables."""
    libraries = ROOT / os.environ["REPROBLAS_TEST_BUILT_AARCH64"] / "lib/reproblas/run"
    lapack = build(
        "void dgemm_(void) {} void dgesv_(void) {} void dgesvd_(void) {} void zgeev_(void) {}",
        *["-shared", "-Wl,-soname,liblapack.so.3"],
        name="liblapack.so.3",
        cross="aarch64-linux-gnu-",
    )
    held = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    held += ["-E", f"LD_AUDIT={libraries}/libreproblas-run-audit.so"]
    held += ["-E", "LD_PRELOAD=libreproblas-run.so", "-E", f"LD_LIBRARY_PATH={lapack.parent}"]
    program = build("model.f90", *FORTRAN_FLAGS, lapack, cross="aarch64-linux-gnu-")
    assert output(*held, program) == (ROOT / "spec/run.txt").read_text()
