"""The functions that replace libm's, libmvec's and libgfortran's."""

import sys

import pytest
from running import NO_FMA, output, run, x86


@pytest.fixture(scope="module")
def elementary(build):
    return build("elementary.c", "-fno-builtin", "-lmpfr", "-lm")


@pytest.mark.parametrize("setting", [{}, NO_FMA])
def test_against_mpfr_and_glibc(launcher, elementary, setting):
    assert output(launcher, elementary, **setting) == "passed\n"


def test_that_glibc_alone_fails_that(elementary):
    assert run(elementary).returncode == 1


@x86
@pytest.mark.parametrize(
    ("feature", "letter"), [("sse2", "b"), ("avx", "c"), ("avx2", "d"), ("avx512f", "e")]
)
def test_vector_variants(launcher, build, feature, letter):
    if feature not in output("cat", "/proc/cpuinfo").split():
        pytest.skip(f"this CPU lacks {feature}")
    program = build("vectors.c", "-O3", "-ffast-math", f"-m{feature}", "-lm")
    assert output("nm", "-u", program).count(f"_ZGV{letter}") == 5
    assert int(output(program)) > 0
    assert int(output(launcher, program)) == 0


@x86
def test_every_way_to_look_one_up(launcher, build):
    """By handle and version, and from a library that prefers its own dependencies."""
    plugin = build("#include <math.h>\nvoid *get(void) { return exp; }", "-shared", "-fPIC", "-lm")
    script = """if True:
        import ctypes as c, os, sys
        process, libm = c.CDLL(None), c.CDLL("libm.so.6")
        get = c.CDLL(sys.argv[1], os.RTLD_DEEPBIND).get
        get.restype = process.dlvsym.restype = c.c_void_p
        def at(name, version): return process.dlvsym(c.c_void_p(libm._handle), name, version)
        functions = libm.exp, libm.expf64, process.exp_reproblas
        found = {c.cast(f, c.c_void_p).value for f in functions}
        found |= {get(), at(b"exp", b"GLIBC_2.2.5"), at(b"__exp_finite", b"GLIBC_2.15")}
        print(len(found))
    """
    assert output(launcher, sys.executable, "-c", script, plugin) == "1\n"


def test_a_programs_own_function_stays(launcher, build):
    library = build("double gamma(double x) { return 42; }", "-shared", "-fPIC", "-fno-builtin")
    source = "double gamma(double); int main(void) { return gamma(3); }"
    assert run(launcher, build(source, "-fno-builtin", library, "-lm")).returncode == 42


def test_matmul(launcher, build):
    done = run(launcher, "--report", build("matmul.f90", "-finline-matmul-limit=0"))
    assert done.stdout == "passed\n"
    assert "matmul replaced" in done.stderr
