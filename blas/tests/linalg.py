"""Prints the libraries that NumPy and SciPy run on, and a digest of each of their results."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import scipy.linalg

n = int(sys.argv[1])
a, b = np.random.default_rng(1).random((2, n, n)) - 0.5
symmetric, rhs = a + a.T, b[:, :10]

x = np.linalg.solve(a, rhs)
fit = scipy.linalg.lstsq(a[:, : n // 2], rhs)[0]
values, vectors = scipy.linalg.eigh(symmetric)
u, s, vt = np.linalg.svd(a)

# The same wrong answer everywhere would not do.
probe = b[0]
assert np.allclose(a @ x, rhs)
assert np.allclose(a[:, : n // 2].T @ (a[:, : n // 2] @ fit - rhs), 0)
assert np.allclose(vectors @ (values * (vectors.T @ probe)), symmetric @ probe)
assert np.allclose(u @ (s * (vt @ probe)), a @ probe)

results = {"solve": [x], "lstsq": [fit], "eigh": [values, vectors], "svd": [u, s, vt], "@": [a @ b]}
for name, arrays in results.items():
    print(name, hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16])

mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
print("on", *sorted(path for path in mapped if Path(path).name.startswith(("libblas", "libopenblas"))))
