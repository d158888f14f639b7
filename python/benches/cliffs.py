"""Our time on ordinary data against our time on normal deviates, on one thread.

`make bench-python` runs it. Users bring large means, wide ranges and sums that cancel, and none of
those should cost much more than the data of `ratios.py`. The rows of short shapes are against NumPy.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import reproblas as rb
from ratios import Row, both, cpu_name, measure

rng = np.random.default_rng(1)
PASSES = 3


def cliff(name: str, call: Callable[..., object], *data: Any, target: float = 3) -> Row:
    """The call on this data, and on normal deviates of the same shapes and types."""
    normal = [rng.standard_normal(a.shape).astype(a.dtype) for a in data]
    return Row(name, data[0].size, partial(call, *data), partial(call, *normal), target)


def reductions() -> Iterator[Row]:
    x = rng.standard_normal(1 << 20)
    table, t = x.reshape(1024, 1024), np.linspace(-1, 1, x.size)
    by_columns = partial(rb.var, axis=0)
    yield cliff("var of 300 + 0.01·x", rb.var, 300 + 0.01 * x)
    yield cliff("var by columns, of constants", by_columns, np.tile(table[0], (1024, 1)))
    yield cliff("var by columns, of 1e9 + x", by_columns, 1e9 + table)
    waves = np.sin(np.arange(1024)[:, None] * np.pi / 64 + table[0])
    yield cliff("sum by columns, of whole periods", partial(rb.sum, axis=0), waves)
    yield cliff("cumsum of a sine", rb.cumsum, np.sin(100 * np.pi * t))
    yield cliff("cumsum of a Gaussian", rb.cumsum, np.exp(-((10 * t) ** 2)))


def groups() -> Iterator[Row]:
    x, t = rng.standard_normal(10**6), rng.uniform(-1, 1, 10**6)
    group_sum = partial(rb.group_sum, by=rng.integers(250_000, size=x.size))
    for end in (10, 25):
        yield cliff(f"group_sum of exp(−x²), x to ±{end}", group_sum, np.exp(-((end * t) ** 2)))
    yield cliff("group_sum, 30% fill values of 1e20", group_sum, np.where(t < -0.4, 1e20, x))


def short_rows() -> Iterator[Row]:
    a = rng.standard_normal((300_000, 3))
    yield both("var of rows of 3, against NumPy", 1, "var", a, 1)
    ours, theirs = (partial(norm, a, axis=1) for norm in (rb.norm, np.linalg.norm))
    yield Row("norm of rows of 3, against NumPy", a.size, ours, theirs, 1)


KINDS = (
    reductions,
    groups,
    short_rows,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="keep the rows with this in their name")
    parser.add_argument("--seconds", type=float, default=0.3, help="the time for each row")
    options = parser.parse_args()
    rb.set_num_threads(1)
    print(f"{cpu_name()}, {rb.simd_level()}, NumPy {np.__version__}")
    print(f"{'ns a term':<56}{'ours':>10}{'against':>11}{'ratio':>8}{'target':>8}")
    rows = [row for kind in KINDS for row in kind() if options.only in row.name]
    passes = [[measure(row, options.seconds / PASSES) for row in rows] for _ in range(PASSES)]
    for row, best in zip(rows, np.min(passes, axis=0), strict=True):
        (ours, theirs), target = 1e9 * best / row.terms, row.target or np.inf
        verdict = f"{target:8.3g}{'  missed' if ours / theirs > target else ''}"
        print(f"{row.name:<56}{ours:10.3f}{theirs:11.3f}{ours / theirs:8.2f}{verdict}")


if __name__ == "__main__":
    main()
