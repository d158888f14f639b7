"""The examples in the docstrings, the manual and python/examples."""

import doctest
import inspect
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import reproblas as rb

ROOT = Path(__file__).parents[2]
PUBLIC = [rb, *(getattr(rb, name) for name in rb.__all__ if name != "__version__")]


def test_docstrings():
    runner = doctest.DocTestRunner()
    for item in PUBLIC:
        assert inspect.getdoc(item)
        for test in doctest.DocTestFinder(recurse=item is not rb).find(
            item, globs={"np": np, "rb": rb}
        ):
            runner.run(test)
    assert runner.failures == 0 and runner.tries > 30


def test_manual():
    text = (ROOT / "docs/python.md").read_text(encoding="utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failures, tries = doctest.DocTestRunner().run(test)
    assert failures == 0 and tries > 10


def test_types_are_shipped():
    assert (files(rb) / "py.typed").is_file() and (files(rb) / "_native.pyi").is_file()


def test_cg():
    output = subprocess.check_output([sys.executable, ROOT / "python/examples/cg.py"], text=True)
    first, permuted = output.splitlines()
    assert first == permuted and 30 < int(first.split()[0]) < 300
