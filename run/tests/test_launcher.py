"""The launcher is invisible, reaches every child, and refuses what it can't hold."""

import os
import shutil
import signal
import sys

import pytest
from running import ROOT, STOPPED, assert_stops, output, run

WAYS = ["execl", "execlp", "execle", "execv", "execvp", "execve", "execvpe", "fexecve", "execveat"]
WAYS += ["posix_spawn", "posix_spawnp", "vfork", "system", "popen"]

IS_HELD = """#include <dlfcn.h>
    #include <math.h>
    #include <stdio.h>
    int main(void) { puts(dlsym(RTLD_DEFAULT, "exp_reproblas") == exp ? "held" : "free"); }"""


@pytest.fixture(scope="module")
def probe(build):
    return build(IS_HELD, "-lm")


@pytest.fixture(scope="module")
def static(build):
    return build('int puts(const char *); int main(void) { puts("ran"); }', "-static", name="alone")


@pytest.fixture(scope="module")
def starter(build):
    return build("start.c")


def test_arguments_streams_status_and_signals(launcher):
    words = ["a b", "$HOME", "*", "", "--report", "';"]
    assert output(launcher, "printf", "%s|", *words) == "|".join(words) + "|"
    done = run(launcher, "sh", "-c", "cat; echo error >&2; exit 7", stdin="input")
    assert (done.stdout, done.stderr, done.returncode) == ("input", "error\n", 7)
    assert run(launcher, "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    assert output(launcher, "ls", "/proc/self/fd") == output("ls", "/proc/self/fd")


def test_bad_usage(launcher, tmp_path):
    assert run(launcher, "no such program").returncode == 127
    assert run(launcher, tmp_path).returncode == 126
    for words in [], ["--mistyped", "true"], ["--allow=", "true"], [f"--report={tmp_path}", "true"]:
        done = run(launcher, *words)
        assert done.returncode == STOPPED and done.stderr


def test_the_users_own_preload_is_kept(launcher, build):
    library = build("int getuid(void) { return 4242; }", "-shared", "-fPIC")
    assert output(launcher, "--keep-going", "id", "-ru", LD_PRELOAD=library) == "4242\n"


def test_a_library_with_static_thread_local_storage(launcher, build):
    source = "__thread char room[4000]; int f(void) { return room[9]; }"
    library = build(source, "-shared", "-fPIC", "-ftls-model=initial-exec")
    output(launcher, build("int f(void); int main(void) { return f(); }", library))


@pytest.mark.parametrize("way", WAYS)
def test_children_with_an_empty_environment(launcher, starter, probe, static, way):
    assert output(starter, way, probe) == "free\n"
    assert output(launcher, starter, way, probe) == "held\n"
    done = run(launcher, starter, way, static)
    assert done.returncode != 0 and not done.stdout and "alone is linked statically" in done.stderr
    assert output(launcher, "--allow=alone", starter, way, static) == "ran\n"


@pytest.mark.parametrize("way", ["chdir", "fchdir", "chain"])
def test_a_child_that_changes_its_folder(launcher, build, probe, static, tmp_path, way):
    """The parent's folder has the other kind of program under the same name."""
    mover = build("move.c")
    for folder, program in ("good", probe), ("bad", static):
        (tmp_path / folder).mkdir()
        shutil.copy(program, tmp_path / folder / "program")
        (tmp_path / folder / "script").write_text("#!./program\n")
        (tmp_path / folder / "script").chmod(0o755)

    def spawn(start, folder, name):
        return run("env", "-C", tmp_path / start, "PATH=.", launcher, mover, way, folder, name)

    for name in "./program", "program", "./script", "script":
        for parent in "..", tmp_path:
            assert spawn("bad", f"{parent}/good", name).stdout == "held\n"
            done = spawn("good", f"{parent}/bad", name)
            assert done.returncode == 1 and not done.stdout and "statically" in done.stderr


def test_a_program_with_the_address_sanitizer(launcher, build):
    assert output(launcher, build(IS_HELD, "-fsanitize=address", "-lm")) == "held\n"
    source = "void *malloc(unsigned long); int main(void) { return ((char *)malloc(1))[1]; }"
    done = run(launcher, build(source, "-fsanitize=address"), ASAN_OPTIONS="exitcode=7")
    assert done.returncode == 7 and "heap-buffer-overflow" in done.stderr


def test_static_programs_and_interpreters(launcher, static, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#! {static} -x\n")
    script.chmod(0o755)
    path = f"{static.parent}:{os.environ['PATH']}"
    for command in [static], ["alone"], [script], ["env", "sh", "-c", "alone"]:
        assert_stops(run(launcher, *command, PATH=path), static, "statically", "--allow=alone")
    done = run(launcher, "--keep-going", script)
    assert done.stdout == "ran\n" and "warning" in done.stderr


def test_a_program_that_gains_privileges(launcher, probe, tmp_path):
    if os.getuid() != 0:
        pytest.skip("only root can give a file to another group")
    program = shutil.copy(probe, tmp_path / "program")
    os.chown(program, -1, 65534)
    program.chmod(0o2755)
    assert_stops(run(launcher, program), program, "privileges")


def test_the_loader_by_name_and_ldconfig(launcher, probe):
    loader = output("readelf", "-p", ".interp", probe).split()[-1]
    assert output(launcher, loader, probe) == "held\n"
    script = "import ctypes.util; print(ctypes.util.find_library('m'))"
    assert output(launcher, sys.executable, "-c", script) == "libm.so.6\n"


def test_a_launcher_inside_another(launcher, prefix, static, tmp_path):
    inner = shutil.copytree(prefix, tmp_path / "inner")
    command = [launcher, inner / "bin/reproblas-run", "--allow=alone"]
    assert output(*command, "env", static) == "ran\n"
    auditors = output(*command, "printenv", "LD_AUDIT")
    assert auditors == f"{inner}/lib/reproblas/run/libreproblas-run-audit.so\n"


def test_a_prefix_that_cannot_work(prefix, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "a:b")
    assert_stops(run(moved / "bin/reproblas-run", "true"), "colon")
    moved = moved.rename(tmp_path / "broken")
    (moved / "lib/reproblas/run/libreproblas-run.so").unlink()
    assert_stops(run(moved / "bin/reproblas-run", "true"), "libreproblas-run.so")
    (moved / "lib/reproblas/run/libreproblas-run-audit.so").write_text("cut short")
    assert_stops(run(moved / "bin/reproblas-run", "true"), "libreproblas-run-audit.so")
    done = run(ROOT / "run/install", PREFIX=tmp_path / "c:d")
    assert done.returncode == 1 and "colon" in done.stderr


def test_under_and_over_mpirun(launcher, probe):
    mpirun = [ROOT / "scripts/mpirun-local", "mpirun.openmpi", "-n", "2"]
    assert output(*mpirun, launcher, probe) == "held\nheld\n"
    assert output(launcher, *mpirun, probe) == "held\nheld\n"


def test_a_jupyter_kernel(launcher, tmp_path):
    script = """if True:
        import json, pathlib, sys
        from jupyter_client import KernelManager
        folder = pathlib.Path(sys.argv[2], "kernels/held")
        folder.mkdir(parents=True)
        argv = [sys.argv[1], sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        (folder / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "held"}))
        manager = KernelManager(kernel_name="held", transport="ipc", ip=f"{sys.argv[2]}/k")
        manager.start_kernel()
        try:
            client = manager.client()
            client.start_channels()
            client.wait_for_ready(600)
            cell = "import numpy; print(numpy.dot([1e30, 1, -1e30], [1., 1, 1]))"
            client.execute_interactive(cell)
        finally:
            manager.shutdown_kernel(now=True)
    """
    folders = dict.fromkeys(["JUPYTER_PATH", "IPYTHONDIR"], tmp_path)
    assert output(sys.executable, "-c", script, launcher, tmp_path, **folders) == "1.0\n"


def test_the_wheel(prefix, probe, tmp_path):
    output(ROOT / "run/wheel", sys.executable, prefix, tmp_path)
    output(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    output(*pip, "install", "--no-index", *tmp_path.glob("*.whl"))
    assert output(tmp_path / "env/bin/reproblas-run", probe) == "held\n"


def test_installing(probe, tmp_path):
    output(ROOT / "run/install", DESTDIR=tmp_path / "stage", PREFIX="/opt/a prefix")
    moved = (tmp_path / "stage/opt/a prefix").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(moved / "bin/reproblas-run")
    assert output(tmp_path / "link", probe) == "held\n"
    assert (moved / "lib/reproblas/libblas.so.3").exists()
