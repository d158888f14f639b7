"""The tests run a copy of the build, from a folder with a space in its name."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from running import PROGRAMS


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "a prefix"
    return shutil.copytree(os.environ["REPROBLAS_TEST_BUILT"], folder)


@pytest.fixture(scope="session")
def launcher(prefix):
    return prefix / "bin/reproblas-run"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a file of `programs`, or C from a string, and returns the output's path."""

    def compiled(source, *flags, name="program", cross=""):
        output = tmp_path_factory.mktemp("built") / name
        if source.endswith((".c", ".f90")):
            path = PROGRAMS / source
        else:
            path = output.with_name("source.c")
            path.write_text(source)
        compiler = ["gfortran"] if path.suffix == ".f90" else ["gcc", "-D_GNU_SOURCE"]
        command = [cross + compiler[0], *compiler[1:], path, "-o", output, *flags]
        subprocess.run(command, check=True)
        return Path(output)

    return compiled
