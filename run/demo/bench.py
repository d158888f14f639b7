"""Usage: bench.py LAUNCHER [ROW]... Times analyses of about a second, with it and without.

Each row is a process of its own on all cores. It times its work, without the imports and the data.
The better of two turns counts, since the first also pays for fresh memory.
"""

import statistics
import subprocess
import sys
import time

SETUP = "import timeit, numpy as np; r = np.random.default_rng(0); normal = r.standard_normal"

# What each row prepares, and what it times.
ROWS = {
    "solve": ("a = normal((4000, 4000))", "np.linalg.solve(a, a[0])"),
    "svd": ("a = normal((1500, 1500))", "np.linalg.svd(a)"),
    "eigh": ("from scipy import linalg; a = normal((2000, 2000))", "linalg.eigh(a + a.T)"),
    "lstsq": ("a = normal((40000, 500))", "np.linalg.lstsq(a, a[:, 0] + 1)"),
    "gaussian-process": (
        "from sklearn.gaussian_process import GaussianProcessRegressor as G; a = normal((4000, 8))",
        "G(alpha=0.1, optimizer=None).fit(a, a[:, 0]).predict(a[:1000], return_std=True)",
    ),
    "logistic": (
        "from sklearn.linear_model import LogisticRegression as L; a = normal((200000, 100))",
        "L(tol=1e-8).fit(a, (a[:, :5] + normal((200000, 5))).argmax(axis=1))",
    ),
    "k-means": (
        "from sklearn.cluster import KMeans; a = normal((100000, 30))",
        "KMeans(30, n_init=1, max_iter=150, tol=0, random_state=0).fit(a)",
    ),
    "spectra": (
        "from scipy import signal; a = normal((200, 100000))",
        "np.log10(signal.welch(a, nperseg=4096)[1])",
    ),
    "monte-carlo": (
        "",
        "[np.exp(0.01 * normal((10000, 250)).cumsum(axis=1)).max(1).mean() for _ in range(20)]",
    ),
    "bootstrap": (
        "a = normal(100000)",
        "[np.percentile(r.choice(a, a.size), [5, 50, 95]) for _ in range(400)]",
    ),
}


def seconds(launcher: list[str], setup: str, work: str) -> float:
    code = f"{SETUP}\n{setup}\nprint(min(timeit.repeat(lambda: {work}, number=1, repeat=2)))"
    return float(subprocess.check_output([*launcher, sys.executable, "-c", code]))


def start(command: list[str]) -> float:
    times = []
    for _ in range(15):
        before = time.perf_counter()
        subprocess.run(command, check=True)
        times.append(time.perf_counter() - before)
    return 1000 * statistics.median(times)


def main(launcher: str, *chosen: str) -> None:
    if not chosen or "start" in chosen:
        for name, command in ("true", ["true"]), ("python", [sys.executable, "-S", "-c", ""]):
            stock, ours = start(command), start([launcher, *command])
            print(f"start {name:12}{stock:6.1f} ms {ours:6.1f} ms  +{ours - stock:.1f} ms")
    ratios = []
    for name, (setup, work) in ROWS.items():
        if not chosen or name in chosen:
            stock, ours = seconds([], setup, work), seconds([launcher], setup, work)
            ratios.append(ours / stock)
            print(f"{name:18}{stock:6.2f} s  {ours:6.2f} s   {ours / stock:.2f}", flush=True)
    if ratios:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


main(*sys.argv[1:])
