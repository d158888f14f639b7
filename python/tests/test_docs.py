"""The examples in the docstrings, the manual and python/examples."""

import doctest
import inspect
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import reproblas as rb
import reproblas.pandas
import reproblas.xarray

ROOT = Path(__file__).parents[2]
PUBLIC = [
    rb,
    reproblas.pandas,
    reproblas.xarray,
    *(getattr(rb, name) for name in rb.__all__ if name != "__version__"),
]


def test_docstrings():
    runner = doctest.DocTestRunner()
    for item in PUBLIC:
        assert inspect.getdoc(item)
        for test in doctest.DocTestFinder(recurse=item is not rb).find(
            item, globs={"np": np, "rb": rb}
        ):
            runner.run(test)
    assert runner.failures == 0 and runner.tries > 30


@pytest.mark.parametrize(("page", "examples"), [("README.md", 3), ("docs/python.md", 11)])
def test_manual(page, examples):
    text = (ROOT / page).read_text(encoding="utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    failures, tries = doctest.DocTestRunner().run(test)
    assert failures == 0 and tries >= examples


def test_types_are_shipped():
    assert (files(rb) / "py.typed").is_file() and (files(rb) / "_native.pyi").is_file()


def test_cg():
    output = subprocess.check_output([sys.executable, ROOT / "python/examples/cg.py"], text=True)
    first, permuted = output.splitlines()
    assert first == permuted and 30 < int(first.split()[0]) < 300


def test_climate(tmp_path):
    script = [sys.executable, ROOT / "python/examples/climate.py", "--plot", tmp_path / "plot.png"]
    output = subprocess.check_output(script, text=True)
    assert re.findall(r"by reproblas: (\d+) of", output) == ["0", "0"]
    assert any(int(moved) for moved in re.findall(r"by xarray: (\d+) of", output))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
