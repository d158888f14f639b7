"""Each library is displaced, held or refused."""

import os
import shutil
import sys

import pytest
from running import ROOT, SYSTEM, assert_stops, output, run

SHARED = ["-shared", "-fPIC"]
LOAD = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print('loaded')"

# Only a correctly rounded dot product is 1. The pivots show the width of LAPACK's integers.
SOLVER = """
#include <stdio.h>
double ddot_(INT *, double *, INT *, double *, INT *);
void dgesv_(INT *, INT *, double *, INT *, INT *, double *, INT *, INT *);
void xerbla_(char *name, INT *number) { printf("%.5s %d ", name, (int)*number); }
int main(void) {
    INT one = 1, two = 2, three = 3, bad = -1, pivots[2], info;
    double x[] = {1e30, 1, -1e30}, y[] = {1, 1, 1}, a[] = {0, 2, 4, 0}, b[] = {8, 6};
    dgesv_(&two, &bad, a, &two, pivots, b, &two, &info);
    dgesv_(&two, &one, a, &two, pivots, b, &two, &info);
    double dot = ddot_(&three, x, &one, y, &one);
    printf("%g %g %ld %ld %g", b[0], b[1], (long)pivots[0], (long)pivots[1], dot);
}"""


@pytest.mark.parametrize("flags", [["-lopenblas"], ["-llapack", "-lblas", "-fno-plt", "-no-pie"]])
def test_a_linked_library_is_displaced_but_not_the_programs_handler(launcher, build, flags):
    program = build(SOLVER, "-DINT=int", *flags)
    assert output(program) == "DGESV 2 3 2 2 2 0"
    assert output(launcher, program) == "DGESV 2 3 2 2 2 1"
    assert (
        output(launcher, "--allow=libopenblas", "--allow=libblas", "--allow=liblapack", program)[-1]
        == "0"
    )


@pytest.mark.parametrize(
    ("name", "text"), [("liblapack64.so.3", ""), ("libopenblas.so", "USE64BITINT")]
)
def test_plain_names_with_wide_integers(launcher, build, name, text):
    source = (
        f'const char text[] = "{text}"; void dgemm_() {{}} void dgesv_() {{}} void ddot_() {{}}'
    )
    program = build(SOLVER, "-DINT=long", "-rdynamic", build(source, *SHARED, name=name))
    assert output(launcher, program) == "DGESV 2 3 2 2 2 1"


def test_lookups_by_handle_with_both_widths_in_one_process(launcher):
    script = """if True:
        import ctypes as c, os
        x, y = (c.c_double * 3)(1e30, 1, -1e30), (c.c_double * 3)(1, 1, 1)
        for name in "libblas.so.3", "libblas64.so.3", "libgslcblas.so.0":
            int = c.c_long if "64" in name else c.c_int
            dot = c.CDLL(name, os.RTLD_DEEPBIND).cblas_ddot
            dot.restype = c.c_double
            print(dot(int(3), x, int(-1), y, int(1)))
        a, b, pivots = (c.c_double * 4)(0, 4, 2, 0), (c.c_double * 2)(8, 6), (c.c_int * 2)()
        print(c.CDLL("libopenblas.so.0").LAPACKE_dgesv(101, 2, 1, a, 2, pivots, b, 1), *b)
        print("libopenblasp" in open("/proc/self/maps").read())
    """
    assert output(launcher, sys.executable, "-c", script) == "1.0\n1.0\n1.0\n0 3.0 2.0\nFalse\n"


def test_a_routine_that_we_lack(launcher, build):
    source = "void domatcopy_(); int main(int count, char **words) { if (count > 1) domatcopy_(); }"
    program = build(source, "-lopenblas")
    assert_stops(run(launcher, program), program, "domatcopy_", "--allow=libopenblas")
    output(launcher, "--allow=libopenblas", program)
    plugin = build(source, *SHARED, "-lopenblas")
    assert_stops(run(launcher, sys.executable, "-c", LOAD, plugin), plugin, "domatcopy_")


@pytest.mark.parametrize(
    ("name", "source", "flags", "cause"),
    [
        ("libmine.so", "void dgemm_(void) {}", [], "BLAS or LAPACK"),
        ("libmine.so", "void scipy_dgetrf_64_(void) {}", [], "BLAS or LAPACK"),
        ("libmkl_rt.so.2", "", [], "by CPU"),
        ("libsleef.so.3", "", [], "by CPU"),
        (
            "libhidden.so",
            "int openblas_get_num_threads(); int f() { return openblas_get_num_threads(); }",
            ["-l:libopenblas.a", "-s", "-Wl,--exclude-libs,ALL", "-lm"],
            "OpenBLAS inside",
        ),
    ],
)
def test_what_cannot_be_displaced(launcher, build, name, source, flags, cause):
    library = build(source, *SHARED, *flags, name=name)
    load = [sys.executable, "-S", "-c", LOAD, library]
    assert_stops(run(launcher, *load), library, cause)
    assert_stops(run(launcher, "true", LD_PRELOAD=library), library, cause)
    allowed, warned = run(launcher, f"--allow={name}", *load), run(launcher, "--keep-going", *load)
    assert (allowed.stdout, allowed.stderr) == ("loaded\n", "")
    assert warned.stdout == "loaded\n" and cause in warned.stderr


@pytest.mark.parametrize("shift", range(8))
def test_a_signature_at_any_alignment_in_the_program(launcher, build, shift):
    source = f'const char text[] = "{"x" * shift}libblis: Aborting"; int main(void) {{}}'
    assert_stops(run(launcher, build(source)), "BLIS inside")


def test_runtimes_that_are_linked_in(launcher, build):
    program = build("matmul.f90", "-finline-matmul-limit=0", "-static-libgfortran", "-s")
    assert_stops(run(launcher, program), program, "matmul inside")
    output(launcher, build("matmul.f90", "-O1", "-fcheck=bounds"))
    # As libintlc has it.
    text = "Please verify that both the operating system and the processor support Intel(R) AVX."
    program = build(f'const char text[] = "{text}"; int main(void) {{}}')
    assert_stops(run(launcher, program), program, "Intel's compilers")


def test_libraries_in_the_current_folder(launcher, build):
    """`LD_LIBRARY_PATH=$LD_LIBRARY_PATH:...` often leaves an empty item, which means that."""

    def beside(library, *command):
        return run("env", "-C", library.parent, launcher, *command, LD_LIBRARY_PATH=":/nowhere")

    source = "void dgemm_() {} void dgesv_() {} void ddot_() {}"
    blas = build(source, *SHARED, "-Wl,-soname,libblas.so.9", name="libblas.so.9")
    assert beside(blas, build(SOLVER, "-DINT=int", "-rdynamic", blas)).stdout == "DGESV 2 3 2 2 2 1"
    mkl = build("", *SHARED, name="libmkl_rt.so.2")
    assert_stops(beside(mkl, sys.executable, "-S", "-c", LOAD, mkl.name), mkl.name, "by CPU")


def test_the_cause_is_shown_though_pytest_captures_it(launcher, build, tmp_path):
    mkl = build("", *SHARED, name="libmkl_rt.so.2")
    (tmp_path / "test_it.py").write_text(f"import ctypes; ctypes.CDLL('{mkl}')")
    done = run(launcher, sys.executable, "-m", "pytest", tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    assert_stops(done, mkl)
    assert done.stderr.count("stopped") == 1


def test_fftw_is_stopped_at_its_first_plan(launcher, build):
    source = """#include <fftw3.h>
        int main(int count, char **words) {
            static fftw_complex x[8];
            if (count > 1) fftw_execute(fftw_plan_dft_1d(8, x, x, 1, FFTW_ESTIMATE));
        }"""
    program = build(source, "-lfftw3")
    output(launcher, program)
    assert_stops(run(launcher, program, "plan"), "libfftw3", "by CPU")
    output(launcher, "--allow=libfftw3", program, "plan")


def test_a_build_for_newer_cpus_gives_way(launcher, build):
    plain = build("int f(void) { return 1; }", *SHARED, "-Wl,-soname,libf.so", name="libf.so")
    newer = plain.parent / "glibc-hwcaps/x86-64-v2"
    newer.mkdir(parents=True)
    shutil.copy(build("int f(void) { return 2; }", *SHARED), newer / "libf.so")
    program = build("int f(void); int main(void) { return f(); }", plain)
    if run(program, LD_LIBRARY_PATH=plain.parent).returncode != 2:
        pytest.skip("this CPU has no such builds")
    assert run(launcher, program, LD_LIBRARY_PATH=plain.parent).returncode == 1


def test_openmp_has_one_thread_whatever_the_program_asks(launcher, build):
    source = """#include <omp.h>
        int team(void) {
            int size = 0;
            omp_set_num_threads(3);
            #pragma omp parallel num_threads(3) reduction(+: size)
            size++;
            return 10 * size + omp_get_max_threads();
        }"""
    script = """if True:
        import ctypes, os, sys
        os.environ.clear()
        os.environ["OMP_NUM_THREADS"] = "4"
        print(ctypes.CDLL(sys.argv[1]).team())
    """
    command = [sys.executable, "-c", script, build(source, *SHARED, "-fopenmp")]
    assert output(launcher, *command) == "11\n"
    assert output(launcher, "--keep-openmp", *command) == "33\n"


SHARES_BY_HAND = """#include <omp.h>
    #include <stdio.h>
    int main(void) {
        int done = 0;
        omp_set_num_threads(ASKED);
        #pragma omp parallel reduction(+: done)
        for (int i = omp_get_thread_num(); i < 100; i += STEP) done++;
        printf("%d", done);
    }"""


def test_a_program_that_assumes_the_size_of_its_team(launcher, build):
    program = build(SHARES_BY_HAND, "-fopenmp", "-DASKED=4", "-DSTEP=4")
    assert_stops(run(launcher, program), program, "--keep-openmp")
    assert output(launcher, "--keep-openmp", program) == "100"
    assert output(launcher, "--allow=program", program) == "25"
    assert "warning" in run(launcher, "--keep-going", program).stderr


@pytest.mark.parametrize("count", ["num_procs", "max_threads", "num_threads"])
def test_a_program_that_asks_the_size_of_its_team(launcher, build, count):
    size = f"omp_get_{count}()"
    program = build(SHARES_BY_HAND, "-fopenmp", f"-DASKED={size}", f"-DSTEP={size}")
    assert output(launcher, program) == "100"


def test_a_shared_loop_that_numbers_its_threads(launcher, build):
    source = """#include <omp.h>
        int main(void) {
            int done[4] = {0};
            #pragma omp parallel for num_threads(4) schedule(dynamic)
            for (int i = 0; i < 100; i++) done[omp_get_thread_num()]++;
            return done[0];
        }"""
    assert run(launcher, build(source, "-fopenmp")).returncode == 100


def test_our_blas_keeps_the_cores(launcher):
    script = "import ctypes; print(ctypes.CDLL('libopenblas.so.0').openblas_get_num_threads())"
    command = [launcher, "env", sys.executable, "-c", script]
    assert int(output(*command)) == int(output(*command, OMP_NUM_THREADS=999))
    assert int(output(*command)) > 1 or len(os.sched_getaffinity(0)) == 1
    assert int(output(*command, OMP_NUM_THREADS=1)) == 1
    assert int(output(launcher, "env", "OMP_NUM_THREADS=1", *command[1:])) == 1
    inside = f"import os; os.environ['OMP_NUM_THREADS'] = '1'; {script}"
    assert int(output(*command[:-1], inside)) == 1
    assert int(output(*command, OPENBLAS_NUM_THREADS=1)) == 1
    assert int(output(*command, REPROBLAS_NUM_THREADS=5)) == 5


@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/python3"])
def test_numpy_is_held_though_the_program_clears_its_environment(launcher, python):
    script = """if True:
        import os, sys
        os.environ.clear()
        import numpy
        core = next(m for name, m in sys.modules.items() if name.endswith("._multiarray_umath"))
        used = [f for f in core.__cpu_dispatch__ if core.__cpu_features__[f]]
        print([f for f in used if f in ("AVX2", "AVX512F", "AVX512_SKX", "X86_V3", "X86_V4")])
    """
    done = run(launcher, python, "-W", "error", "-c", script)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_threadpoolctl_sets_our_threads(launcher):
    script = """if True:
        import numpy, threadpoolctl
        with threadpoolctl.threadpool_limits(5):
            for pool in threadpoolctl.threadpool_info():
                print(pool["architecture"], pool["num_threads"])
    """
    assert output(launcher, sys.executable, "-c", script) == "reproblas 5\n"


def test_the_report(launcher, tmp_path):
    report = tmp_path / "report"
    done = run(launcher, f"--report={report}", "env", "-i", sys.executable, "-c", "import numpy")
    assert (done.returncode, done.stderr) == (0, "")
    for words in "libscipy_openblas64_", "NumPy's baseline", "elementary functions", "one thread":
        assert words in report.read_text()


def test_the_build_refuses_fused_instructions(build):
    check = ROOT / "run/lapack/refuse-fused"
    source = "double f(double x) { return x * x + 1; }"
    flags = ["-c", "-O2", *(["-mfma"] if "x86" in SYSTEM.name else [])]
    assert "<f>" in run(check, build(source, *flags)).stderr
    assert run(check, build(source, *flags)).returncode == 1
    output(check, build(source, *flags, "-ffp-contract=off"))
