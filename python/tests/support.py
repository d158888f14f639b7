"""What the tests share: comparing bits, exact answers, data, and child processes."""

import math
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np

FLOATS = ["f2", "f4", "f8", "c8", "c16"]


def assert_same(found, expected):
    """The same type, shape and bits."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes(), f"{found!r} is not {expected!r}"


def rounded(value, dtype="f8"):
    """A fraction, rounded once to a real type, ties to even."""
    info = np.finfo(dtype)
    if value == 0:
        return np.dtype(dtype).type(0)
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    magnitude = round(abs(value) / unit) * unit
    nearest = math.inf if magnitude > Fraction(float(info.max)) else float(magnitude)
    return np.dtype(dtype).type(-nearest if value < 0 else nearest)


def fractions(a):
    """A real array's elements as fractions, on which NumPy's own functions are exact."""
    return np.vectorize(lambda x: Fraction(float(x)), otypes=[object])(a)


def round_all(values, dtype="f8"):
    return np.vectorize(lambda x: rounded(Fraction(x), dtype), otypes=[dtype])(values)


def wide(shape, dtype="f8", seed=1):
    """Numbers over many binades, whose plain sums depend on the order."""
    rng = np.random.default_rng(seed)
    span = 4 if np.dtype(dtype).itemsize == 2 else 30

    def part():
        return rng.standard_normal(shape) * 2.0 ** rng.integers(-span, span, shape)

    return np.asarray(part() + 1j * part() if np.dtype(dtype).kind == "c" else part(), dtype)


def run_python(code, **environment):
    """Runs code in a new interpreter, with NumPy and the package imported, and gives its output."""
    program = f"import os, numpy as np, reproblas as rb\n{code}"
    counts = ("OMP_NUM_THREADS", "REPROBLAS_NUM_THREADS")
    inherited = {name: value for name, value in os.environ.items() if name not in counts}
    child = subprocess.run(
        [sys.executable, "-c", program],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert child.returncode == 0, child.stderr
    return child.stdout.strip()


def rounded_root(value, dtype="f8"):
    """The square root of a fraction, rounded once."""
    # So many bits, and a last one for any that follow, round as the root itself does.
    shift = max(80 - (value.numerator.bit_length() - value.denominator.bit_length()) // 2, 0)
    scaled = value * 4**shift
    root = math.isqrt(math.floor(scaled))
    return rounded(Fraction(2 * root + (root * root != scaled), 2 ** (shift + 1)), dtype)


def integers(a):
    """A real array times a power of two that makes it whole, and that power. Inf and NaN give 0."""
    a = np.nan_to_num(a, posinf=0, neginf=0)
    ratios = [x.as_integer_ratio() for x in a.ravel().tolist()]
    scale = max((denominator for _, denominator in ratios), default=1)
    return np.array([n * (scale // d) for n, d in ratios], object).reshape(a.shape), scale


def exact(name, terms, ddof=0):
    """A "sum", "mean", "var" or "std" of the float64 that are not NaN, from fractions."""
    terms = [Fraction(x) for x in np.ravel(terms).tolist() if x == x]
    if name == "sum":
        return rounded(sum(terms, Fraction(0)))
    if len(terms) <= (0 if name == "mean" else ddof):
        return np.nan
    mean = sum(terms) / len(terms)
    if name == "mean":
        return rounded(mean)
    variance = sum((x - mean) ** 2 for x in terms) / (len(terms) - ddof)
    return rounded(variance) if name == "var" else rounded_root(variance)
