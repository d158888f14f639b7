"""The time and peak memory of calls with `.rb` against the same calls without, on one thread.

`make bench-python` runs it. xarray uses flox, and dask its synchronous scheduler. Memory is what a
call adds to the process's resident set, which only Linux tells.
"""

import argparse
import ctypes
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import flox
import numpy as np
import pandas as pd
import reproblas as rb
import reproblas.pandas
import reproblas.xarray
import xarray as xr
from ratios import Row, cpu_name, measure

rng = np.random.default_rng(1)

Calls = dict[str, Callable[[Any], Any]]


def both(library: str, calls: Calls, data: Any, terms: int, target: float) -> Iterator[Row]:
    def run(call: Callable[[Any], Any], is_ours: bool) -> object:
        result = call(data.rb if is_ours else data)
        return result.compute() if dask.is_dask_collection(result) else result

    for name, call in calls.items():
        ours, theirs = partial(run, call, True), partial(run, call, False)
        yield Row(f"{library}: {name}", terms, ours, theirs, target)


def frames(scale: int) -> Iterator[Row]:
    rows = scale * 10**6
    symbols = np.array([f"S{i}" for i in range(500)])
    trades = pd.DataFrame(
        {
            "symbol": pd.Categorical.from_codes(rng.integers(500, size=rows), symbols),
            "account": rng.integers(10**4, size=rows),
            "price": (100 + rng.standard_normal(rows)).round(2),
            "amount": np.where(rng.random(rows) < 0.05, np.nan, rng.lognormal(5, 2, rows)),
        },
        pd.to_datetime(np.cumsum(rng.integers(1, 2000, rows)), unit="ms", utc=True),
    )
    numbers = ["price", "amount"]
    calls: Calls = {
        "sum": lambda x: x.sum(),
        "std": lambda x: x.std(),
        "cumsum": lambda x: x.cumsum(),
    }
    yield from both("pandas", calls, trades[numbers], 2 * rows, 1.2)
    calls = {
        "groupby(category).sum": lambda x: x.groupby("symbol")[numbers].sum(),
        "groupby(integer).mean": lambda x: x.groupby("account")[numbers].mean(),
        "groupby(integer).std": lambda x: x.groupby("account")[numbers].std(),
        "groupby(category).cumsum": lambda x: x.groupby("symbol")[numbers].cumsum(),
        "resample(hour).mean": lambda x: x.resample("h")[numbers].mean(),
        "rolling(30).mean": lambda x: x.rolling(30)[numbers].mean(),
        "rolling(30min).std": lambda x: x.rolling("30min")[numbers].std(),
    }
    yield from both("pandas", calls, trades, 2 * rows, 1.2)
    shares = trades.assign(shares=pd.array(trades.amount.round(), "Int64"))
    calls = {"groupby(category).sum, Int64": lambda x: x.groupby("symbol").shares.sum()}
    yield from both("pandas", calls, shares, rows, 1.2)
    returns = pd.DataFrame(0.01 * rng.standard_normal((scale * 5000, 50)))
    calls = {"corr": lambda x: x.corr(), "mean(axis=1)": lambda x: x.mean(axis=1)}
    yield from both("pandas", calls, returns, returns.size, 1.2)


def fields(scale: int) -> Iterator[Row]:
    """Two years of daily temperatures in `float32`, with none over land."""
    shape = (730, 48, 96 * scale)
    values = 285 + 10 * rng.standard_normal(shape, np.float32)
    values[:, rng.random(shape[1:]) < 0.3] = np.nan
    coords = {"time": pd.date_range("2001", periods=730), "lat": np.linspace(-88, 88, 48)}
    field = xr.DataArray(values, coords, ["time", "lat", "lon"], name="sst")
    area = np.cos(np.deg2rad(field.lat))
    calls: Calls = {
        "mean(time)": lambda x: x.mean("time"),
        "std(time)": lambda x: x.std("time"),
        "weighted.mean(lat, lon)": lambda x: x.weighted(area).mean(["lat", "lon"]),
        "groupby(month).mean": lambda x: x.groupby("time.month").mean(),
        "groupby(month).std": lambda x: x.groupby("time.month").std(),
        "resample(month).sum": lambda x: x.resample(time="MS").sum(),
        "rolling(31).mean": lambda x: x.rolling(time=31).mean(),
    }
    yield from both("xarray", calls, field, field.size, 1.2)
    index = field.mean(["lat", "lon"])
    ours, theirs = partial(field.rb.corr, index, "time"), partial(xr.corr, field, index, "time")
    yield Row("xarray: corr(time)", field.size, ours, theirs, 1.2)
    yield from both("xarray on dask", calls, field.chunk(time=100), field.size, 2)


def steps(scale: int) -> Iterator[Row]:
    """Chunks that are made as they are needed, as if they were read from files."""
    first, count = rng.standard_normal((1, 10**6)), 24 * scale
    days = da.arange(count, chunks=1)[:, None]
    a = days.map_blocks(lambda day: first * (1 + day / 7), chunks=first.shape, dtype=float)
    name = f"dask: mean of {count} chunks of 1×10^6"
    yield Row(name, a.size, lambda: rb.mean(a, 0).compute(), lambda: a.mean(0).compute(), 3)


def peak_bytes(call: Callable[[], object]) -> float:
    def peak() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])

    if sys.platform != "linux":
        return math.nan
    # Memory that was freed but is still resident would hide the call's own.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the rows' names")
    parser.add_argument("--seconds", type=float, default=1.0, help="the time for each row")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the size of the data")
    options = parser.parse_args()
    rb.set_num_threads(1)
    # The libraries warn of the cells that have no values.
    warnings.simplefilter("ignore", RuntimeWarning)
    dask.config.set(scheduler="sync")
    versions = ", ".join(f"{x.__name__} {x.__version__}" for x in (pd, xr, flox, dask))
    print(f"{cpu_name()}, {rb.simd_level()}, {versions}")
    print(f"{'ns a term, then MB':<44}    ours  theirs  ratio target    ours  theirs")
    for row in (row for some in (frames, fields, steps) for row in some(options.scale)):
        if re.search(options.only, row.name):
            ours, theirs = (1e9 * each / row.terms for each in measure(row, options.seconds))
            sizes = "".join(f"{peak_bytes(call) / 1e6:8.0f}" for call in (row.ours, row.theirs))
            verdict = "  missed" if row.target and ours / theirs > row.target else ""
            times = f"{ours:8.2f}{theirs:8.2f}{ours / theirs:7.2f}{row.target:7}"
            print(f"{row.name:<44}{times}{sizes}{verdict}", flush=True)


if __name__ == "__main__":
    main()
