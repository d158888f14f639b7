"""Conjugate gradients whose iterates don't depend on the CPU, the threads or the unknowns' order.

SciPy's `cg` calls NumPy's dot itself, so it can't be given ours. Usage: python cg.py
"""

from typing import Any

import numpy as np
import reproblas as rb
import scipy.sparse as sp
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def cg(a: Any, b: Vector, rtol: float = 1e-10) -> tuple[Vector, int]:
    """Solves a·x = b, for a symmetric positive definite `a`. Gives x and the number of steps."""
    x, r, p = np.zeros_like(b), b, b
    squares, goal = rb.dot(r, r), rtol * rb.norm(b)
    for step in range(10 * len(b) + 1):
        if np.sqrt(squares) <= goal:
            return x, step
        q = rb.dot(a, p)
        alpha = squares / rb.dot(p, q)
        # Each of these is one IEEE operation on each element, so they need no help.
        x, r = x + alpha * p, r - alpha * q
        previous, squares = squares, rb.dot(r, r)
        p = r + (squares / previous) * p
    raise ArithmeticError("the iteration did not converge")


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(30, 30))
    poisson, load = sp.kronsum(line, line, format="csr"), rng.standard_normal(900)
    for order in (np.arange(900), rng.permutation(900)):
        solution, steps = cg(poisson[order][:, order], load[order])
        print(f"{steps} steps, and the solution has the digest {rb.digest(solution):016x}")
