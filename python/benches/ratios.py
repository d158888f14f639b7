"""Our time against NumPy's, SciPy's and pandas', on one thread. `make bench-python` runs it.

The two sides of a row are timed in turn, and each keeps its best time. Data is normal deviates.
The rows are gone through several times, so that a busy spell of the machine spoils none of them.
"""

import argparse
import csv
import math
import platform
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import reproblas as rb
import scipy.sparse as sp

rng = np.random.default_rng(1)
PASSES = 5


class Row(NamedTuple):
    name: str
    terms: int
    ours: Callable[[], object]
    theirs: Callable[[], object]
    # The most that ours ÷ theirs should be. Rows with none stay out of any mean.
    target: float | None


def both(name: str, target: float, function: str, a: Any, *args: Any, **kwargs: Any) -> Row:
    """The same call of ours and of NumPy's."""
    ours, theirs = (partial(getattr(of, function), a, *args, **kwargs) for of in (rb, np))
    return Row(name, a.size, ours, theirs, target)


def reductions() -> Iterator[Row]:
    long = rng.standard_normal(1 << 24)
    x, y = long[: 1 << 20], long[-(1 << 20) :]
    square, thin = long[:16_000_000].reshape(4000, 4000), long[:12_000_000].reshape(-1, 3)
    field = long[: 120 * 180 * 360].astype(np.float32).reshape(120, 180, 360)
    kept = rng.random(x.size) >= 0.3
    yield both("sum, 2^20", 1.15, "sum", x)
    yield both("sum, 2^24", 1.1, "sum", long)
    yield both("sum, f32, 2^20", 0.85, "sum", x.astype(np.float32))
    for axis in (0, 1):
        yield both(f"sum, 4000×4000, axis {axis}", 1.15, "sum", square, axis)
    for axes in (None, 0, 1, 2, (0, 1), (0, 2), (1, 2)):
        yield both(f"mean, f32, 120×180×360, axis {axes}", 1.2, "mean", field, axes)
    yield both("sum, 4,000,000×3, axis 0", 0.3, "sum", thin, 0)
    yield both("sum, 4,000,000×3, axis 1", 0.5, "sum", thin, 1)
    yield both("var, 2^20", 0.5, "var", x)
    yield both("var, 4000×4000, axis 0", 0.4, "var", square, 0)
    yield both("nanmean, 2^20, 30% NaN", 0.15, "nanmean", np.where(kept, x, np.nan))
    yield both("sum, 2^20, where 70%", 0.15, "sum", x, where=kept)
    yield both("average with weights, 2^20", 0.4, "average", x, weights=abs(y))
    yield both("dot, 2^20", 1.3, "dot", x, y)
    yield both("cumsum, 2^20", 0.6, "cumsum", x)
    yield both("one sum of 16", 1, "sum", x[:16])
    yield Row(
        "sum, 2^20, against math.fsum",
        x.size,
        lambda: rb.sum(x),
        partial(math.fsum, x.tolist()),
        None,
    )
    # All that the binding does is in the short call too.
    yield Row(
        "one sum of 16, against ours of 2^20", 1, lambda: rb.sum(x[:16]), lambda: rb.sum(x), None
    )


def groups() -> Iterator[Row]:
    x = rng.standard_normal(10**7)
    for digits, target in ((1, 1.1), (4, 1.1), (6, 3)):
        by = rng.integers(10**digits, size=x.size)
        yield both(f"bincount, 10^7 into 10^{digits}", target, "bincount", by, x)
    by = rng.integers(10**4, size=x.size)
    # pandas keeps the groups that it has found, so this leaves out its hashing.
    grouped = pd.Series(x).groupby(by)
    for name, ours, theirs in (
        ("sum", rb.group_sum, grouped.sum),
        ("var", rb.group_var, grouped.var),
    ):
        label = f"group_{name}, 10^7 into 10^4, against pandas"
        yield Row(label, x.size, partial(ours, x, by), theirs, None)


def windows() -> Iterator[Row]:
    x = rng.standard_normal(10**6)
    for name, target in (("sum", 0.4), ("mean", 0.4), ("std", 1)):
        for window in (30, 1000):
            ours = partial(getattr(rb, f"move_{name}"), x, window)
            theirs = getattr(pd.Series(x).rolling(window), name)
            yield Row(
                f"move_{name}, 10^6 by {window}, against pandas", x.size, ours, theirs, target
            )


def covariances() -> Iterator[Row]:
    x = rng.standard_normal((5000, 50))
    flat = np.where(np.arange(50) % 2, x, 0.1)
    yield both("cov, 5000×50", 4, "cov", x, rowvar=False)
    yield both("cov, 5000×50, of 1e9 + x", 4, "cov", 1e9 + x, rowvar=False)
    yield both("cov, 5000×50, half constant", 4, "cov", flat, rowvar=False)
    yield both(
        "corrcoef, 5000×50, all 1", 4, "corrcoef", x[:, :1] * 2.0 ** np.arange(50), None, False
    )
    gaps = np.where(rng.random(x.shape) < 0.1, np.nan, x)
    frame = pd.DataFrame(gaps)
    for ours, theirs in (rb.cov, frame.cov), (rb.corrcoef, frame.corr):
        label = f"{ours.__name__}, 5000×50, 10% NaN, against pandas"
        yield Row(label, x.size, partial(ours, gaps, rowvar=False, skipna=True), theirs, 0.7)


def products() -> Iterator[Row]:
    def band(size: int) -> Any:
        return sp.diags([1.0] * 3, [-1, 0, 1], shape=(size, size), format="csr")

    plane = sp.kronsum(band(1000), band(1000), format="csr")
    cube = sp.kron(sp.kron(band(64), band(64), format="csr"), band(64), format="csr")
    for entries, a in ((5, plane), (27, cube)):
        a.data, x = rng.standard_normal(a.nnz), rng.standard_normal(a.shape[1])
        label = f"CSR times a vector, {entries} a row"
        yield Row(label, a.nnz, partial(rb.dot, a, x), partial(a.dot, x), 2.2)
    square = rng.standard_normal((4000, 4000))
    yield both("4000×4000 times a vector", 1.3, "matmul", square, square[0].copy())
    for name, dtype, target in (("", np.float64, 3), ("f32, ", np.float32, 3.5)):
        a, b = rng.standard_normal((2, 512, 512)).astype(dtype)
        yield both(f"matmul, {name}512", target, "matmul", a, b)._replace(terms=512**3)


def shapes() -> Iterator[Row]:
    for name, dtype in ("", np.float64), ("f32, ", np.float32):
        normal: Callable[..., Any] = partial(rng.standard_normal, dtype=dtype)
        for n in (16, 256, 4096):
            yield both(f"dot, {name}{n}", 2, "dot", normal(n), normal(n))
        tall, small = normal((5000, 50)), normal((2, 10_000, 3, 3))
        cases = [
            ("100,000×3 by 3×3", 10, normal((100_000, 3)), normal((3, 3))),
            ("a stack of 10,000 3×3", 3, small[0], small[1]),
            ("500×8 by 8×500", 5, normal((500, 8)), normal((8, 500))),
            *((f"{n}×{n} by {n}×{n}", 4, normal((n, n)), normal((n, n))) for n in (16, 64)),
            ("AᵀA of 5000×50", 3.5, tall.T, tall),
            *((f"{n}×{n} by a vector", 3, normal((n, n)), normal(n)) for n in (32, 256)),
            *((f"a vector by {n}×{n}", 3, normal(n), normal((n, n))) for n in (32, 256, 1024)),
        ]
        for label, target, a, b in cases:
            terms = a.size * (b.shape[-1] if b.ndim > 1 else 1)
            yield both(f"matmul, {name}{label}", target, "matmul", a, b)._replace(terms=terms)
    rows = rng.standard_normal((300_000, 3))
    yield both("var, rows of 3", 1, "var", rows, 1)
    ours, theirs = (partial(norm, rows, axis=1) for norm in (rb.norm, np.linalg.norm))
    yield Row("norm, rows of 3", rows.size, ours, theirs, 1)


# Only the first table has a mean, and is in the chart.
TABLES = {
    "Large arrays": (reductions, groups, products),
    "Small and thin shapes": (shapes,),
    "Statistics": (windows, covariances),
}


def seconds(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def measure(row: Row, budget: float) -> list[float]:
    """The best seconds a call, ours and theirs."""
    calls = (row.ours, row.theirs)
    best = [seconds(call, 1) for call in calls]
    rounds, end = 0, time.perf_counter() + budget
    while rounds < 3 or time.perf_counter() < end:
        rounds += 1
        for side, call in enumerate(calls):
            best[side] = min(best[side], seconds(call, math.ceil(1e-3 / best[side])))
    return best


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def report(title: str, rows: list[Row], budget: float) -> list[tuple[Row, float, float]]:
    """Prints a table, and gives each row with its nanoseconds a term, ours and theirs."""
    print(f"\n{title + ', ns a term':<48}{'ours':>10}{'theirs':>11}{'ratio':>8}{'target':>8}")
    passes = [[measure(row, budget / PASSES) for row in rows] for _ in range(PASSES)]
    table = []
    for row, best in zip(rows, np.min(passes, axis=0), strict=True):
        (ours, theirs), verdict = 1e9 * best / row.terms, ""
        if row.target is not None:
            verdict = f"{row.target:8.3g}{'  missed' if ours / theirs > row.target else ''}"
        print(f"{row.name:<48}{ours:10.3f}{theirs:11.3f}{ours / theirs:8.3f}{verdict}")
        table.append((row, ours, theirs))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="keep the rows or tables so named, in part"
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="the time for each row")
    parser.add_argument("--tsv", type=Path, help="also write the first table to this file")
    options = parser.parse_args()
    rb.set_num_threads(1)
    print(f"{cpu_name()}, {rb.simd_level()}, NumPy {np.__version__}")
    table = []
    for number, (title, kinds) in enumerate(TABLES.items()):
        rows = [row for kind in kinds for row in kind() if options.only in f"{title} {row.name}"]
        results = report(title, rows, options.seconds) if rows else []
        if number > 0:
            continue
        for row, ours, theirs in results:
            figures = (f"{figure:.4g}" for figure in (ours, theirs, ours / theirs))
            table.append([row.name, *figures, row.target])
        if ratios := [ours / theirs for row, ours, theirs in results if row.target is not None]:
            mean = statistics.geometric_mean(ratios)
            print(f"Geometric mean of the {len(ratios)} rows with targets: {mean:.2f}")
    if options.tsv:
        with options.tsv.open("w", newline="", encoding="utf-8") as file:
            heading = ["row", "ours_ns", "theirs_ns", "ratio", "target"]
            csv.writer(file, delimiter="\t", lineterminator="\n").writerows([heading, *table])


if __name__ == "__main__":
    main()
