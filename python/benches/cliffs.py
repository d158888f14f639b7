"""Our time on ordinary data against our time on normal deviates, on one thread.

`make bench-python` runs it. Users bring large means, wide ranges and sums that cancel, and none of
those should cost much more than the data of `ratios.py`. Short shapes are timed against NumPy.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import reproblas as rb
import scipy.sparse as sp
from ratios import Row, both, cpu_name, measure
from scipy.linalg import helmert
from scipy.spatial.transform import Rotation
from scipy.special import softmax
from sklearn import datasets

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
    anomalies = table - table.mean(axis=1, keepdims=True)
    yield cliff("mean by rows, of anomalies", partial(rb.mean, axis=1), anomalies)
    yield cliff(
        "std by rows, of times in seconds", partial(rb.std, axis=1), 1.7e9 + table.cumsum(1)
    )
    yield cliff("var of rows of 4, of 1e9 + x", partial(rb.var, axis=1), 1e9 + x.reshape(-1, 4))
    yield cliff("var, 1% NaN", rb.var, np.where(rng.random(x.size) < 0.01, np.nan, x))
    singles = (table - table.mean(axis=0)).astype(np.float32)
    yield cliff("f32 mean by columns, of anomalies", partial(rb.mean, axis=0), singles)
    yield cliff("f32 var of a sine", rb.var, np.sin(100 * np.pi * t).astype(np.float32))
    yield cliff("cumsum of lognormal deviates", rb.cumsum, np.exp(5 * x))
    yield cliff("cumsum of a sine", rb.cumsum, np.sin(100 * np.pi * t))
    yield cliff("cumsum of a Gaussian", rb.cumsum, np.exp(-((10 * t) ** 2)))


def groups() -> Iterator[Row]:
    x, t = rng.standard_normal(10**6), rng.uniform(-1, 1, 10**6)
    group_sum = partial(rb.group_sum, by=rng.integers(250_000, size=x.size))
    for end in (10, 25):
        yield cliff(f"group_sum of exp(−x²), x to ±{end}", group_sum, np.exp(-((end * t) ** 2)))
    yield cliff("group_sum, 30% fill values of 1e20", group_sum, np.where(t < -0.4, 1e20, x))
    yield cliff("group_sum of exp(−x²), in order", group_sum, np.exp(-((10 * np.sort(t)) ** 2)))
    group_var = partial(rb.group_var, **group_sum.keywords)
    yield cliff("group_var of 1e9 + x", group_var, 1e9 + x)
    yield cliff("group_var of exp(−x²), x to ±10", group_var, np.exp(-((10 * t) ** 2)))
    key, weight = [10**8], [1.0]
    ours, theirs = (partial(of.bincount, key, weight) for of in (rb, np))
    yield Row("bincount of one key of 10^8, against NumPy", 1, ours, theirs, None)


def data_sets() -> Iterator[Row]:
    """Those that come with scikit-learn, repeated to some length."""
    for name in ("breast_cancer", "diabetes", "digits"):
        data = getattr(datasets, f"load_{name}")().data
        table = np.resize(data, (8192, data.shape[1]))
        for call in (rb.mean, rb.std):
            yield cliff(f"{call.__name__} by columns, of {name}", partial(call, axis=0), table)


def short_rows() -> Iterator[Row]:
    for width in (2, 16):
        a = rng.standard_normal((1_000_000 // width, width))
        yield both(f"std of rows of {width}, against NumPy", 1, "std", a, 1)


def products() -> Iterator[Row]:
    n = 384
    x, points = rng.standard_normal((n, n)), rng.standard_normal((n, 3))
    distances, q = abs(np.arange(n)[:, None] - np.arange(n)), np.linalg.qr(x)[0]
    squares = {
        "a Gaussian kernel": np.exp(-5 * ((points[:, None] - points) ** 2).sum(-1)),
        "a banded Gaussian kernel": np.exp(-(distances**2) / 200),
        "one that underflows": np.exp(-(distances**2) / 18),
        "0.5^|i−j|": 0.5**distances,
        "a peaked softmax": softmax(30 * x, 1),
        "98% zeros": x * (rng.random(x.shape) < 0.02),
        "Q": q,
        "Helmert's matrix": helmert(n, full=True),
    }
    cases = [(f"A·Aᵀ, {name}", a, a.T.copy()) for name, a in squares.items()]
    turns = Rotation.from_quat(rng.standard_normal((5000, 4))).as_matrix()
    cases += [
        ("A·A⁻¹", x, np.linalg.inv(x)),
        ("a stack of R·Rᵀ", turns, turns.swapaxes(1, 2).copy()),
        ("midpoints of triangles' sides", rng.standard_normal((30_000, 3)), (1 - np.eye(3)) / 2),
        ("Q by one of its rows", q[1:], q[0]),
        ("a dense stencil by a vector", 2.0 * (distances == 0) - (distances == 1), x[0]),
    ]
    for kind in ("f64", "f32"):
        for name, *operands in cases:
            a, b = (np.ascontiguousarray(each, f"float{kind[1:]}") for each in operands)
            yield cliff(f"matmul, {kind}, {name}", rb.matmul, a, b, target=5)
    # With A and −I side by side, the product is A·x − b.
    size = 200_000
    band = sp.diags(rng.standard_normal((5, size)), range(-2, 3), (size, size))
    both_sides, solution = sp.hstack([band, -sp.eye(size)], "csr"), rng.standard_normal(size)
    vector = np.concatenate([solution, band @ solution])
    yield cliff("a sparse residual, converged", partial(rb.matmul, both_sides), vector, target=5)


KINDS = (
    products,
    reductions,
    groups,
    data_sets,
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
