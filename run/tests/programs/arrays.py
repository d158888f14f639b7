"""Prints a digest of each of many results from NumPy, and from SciPy unless told `--numpy`."""

import hashlib
import sys

import numpy as np


def show(name, result):
    parts = result if isinstance(result, tuple) else (result,)
    assert all(np.isfinite(part).all() for part in parts), name
    print(
        name, hashlib.sha256(b"".join(np.array(part).tobytes() for part in parts)).hexdigest()[:12]
    )


n = 110
rng = np.random.default_rng(1)
a, b = rng.random((2, n, n)) - 0.5
x, y = rng.random((2, 4000)) * 0.98 + 0.01
z, small = (x - 0.5) + 1j * y, a[:24, :24] + 1j * b[:24, :24]
positive = a @ a.T + np.eye(n)

solution = np.linalg.solve(a, b)
assert np.allclose(a @ solution, b)
u, s, vt = np.linalg.svd(a[:, :40], full_matrices=False)
assert np.allclose(u * s @ vt, a[:, :40])
show("solve", solution)
show("svd", (u, s, vt))
show("matmul", (a @ b, a @ b[0], a.astype("f") @ b.astype("f"), small @ small))
show("dot", (x @ y, np.vdot(z, z[::-1]), np.linalg.norm(x)))
show("cholesky", np.linalg.cholesky(positive))
show("qr", tuple(np.linalg.qr(a[:, :40])))
show("eigh", tuple(np.linalg.eigh(positive[:50, :50])))
show("eig", tuple(np.linalg.eig(small)))
show("lstsq", np.linalg.lstsq(a[:, :30], b[0], rcond=None)[0])
for (
    name
) in "exp expm1 log log1p log2 log10 sin cos tan arcsin arctan sinh tanh arctanh cbrt".split():  # noqa: SIM905
    for dtype in "fd":
        show(f"{name}-{dtype}", getattr(np, name)(x.astype(dtype)))
for name in "exp", "log", "sqrt", "sin", "tanh", "arccos", "abs", "angle":
    show(f"complex-{name}", getattr(np, name)(z))
show("power", (x**y, x.astype("f") ** y.astype("f"), np.arctan2(x, y), np.hypot(x, y)))
show("complex-product", z * z[::-1])
show("sums", (x.sum(), x.astype("f").sum(), a.std(axis=0)))
show("einsum", np.einsum("ij,ij->i", a, b))
show("argsort", np.argsort((x * 50).astype(int)))
show("fft", np.fft.fft(z))
show("normal", rng.lognormal(size=4000))

if "--numpy" not in sys.argv:
    from scipy import linalg, special

    show("lu", linalg.lu(a))
    show("expm", linalg.expm(a[:30, :30]))
    show("schur", linalg.schur(a[:30, :30]))
    show("eigh-of-scipy", linalg.eigh(positive[:50, :50]))
    show("special", (special.gammaln(x), special.ndtr(x), special.jv(1.5, x)))
