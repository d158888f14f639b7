"""An area-weighted monthly mean and a moving deviation of a netCDF file, in several chunkings.

    python climate.py [FILE VARIABLE] [--plot chunks.png]

The variable needs the dimensions time, lat and lon. With no file, this writes one of made-up daily
temperatures. xarray's results move with the chunks, and those through `.rb` don't.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import reproblas.xarray  # noqa: F401
import xarray as xr
from matplotlib.figure import Figure

# Days and latitudes.
CHUNKS = [(730, 24), (365, 12), (100, 8), (45, 24)]


def write_temperatures(path: Path) -> None:
    time = xr.date_range("2001-01-01", periods=730, calendar="noleap")
    lat, lon = np.linspace(-86.25, 86.25, 24), np.arange(48) * 7.5
    north = np.sin(np.deg2rad(lat))[:, None]
    season = -np.cos(2 * np.pi * np.arange(len(time)) / 365)[:, None, None]
    weather = np.random.default_rng(1).normal(0, 3, (len(time), len(lat), len(lon)))
    kelvin = 300 - 40 * north**2 + season * (12 * north + 2) + weather
    tas = xr.DataArray(kelvin.astype("f4"), {"time": time, "lat": lat, "lon": lon}, name="tas")
    tas.assign_attrs(units="K").to_netcdf(path)


def statistics(field: Any, rb: bool) -> dict[str, Any]:
    """The same calls with `.rb` or without."""

    def of(data: Any) -> Any:
        return data.rb if rb else data

    area = np.cos(np.deg2rad(field.lat)).astype(field.dtype)
    daily = of(field).weighted(area).mean(["lat", "lon"]).persist()
    return {
        "Area-weighted monthly mean": of(daily).resample(time="MS").mean().compute(),
        "31-day moving deviation of the daily mean": of(daily).rolling(time=31).std().compute(),
    }


def compare(path: Path, variable: str, plot: Path) -> None:
    runs: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    with xr.open_dataset(path) as data:
        for days, rows in CHUNKS:
            for rb, results in runs.items():
                results.append(statistics(data[variable].chunk(time=days, lat=rows), rb))
        units = data[variable].attrs.get("units", "")
    figure = Figure(figsize=(13, 6), layout="constrained")
    for (name, first), row in zip(runs[True][0].items(), figure.subplots(2, 3), strict=True):
        row[0].plot(first.values, color="black")
        row[0].set(title=name, ylabel=units, xlabel="time step")
        row[2].sharey(row[1])
        for (rb, results), axes in zip(runs.items(), row[1:], strict=True):
            library, values = "reproblas" if rb else "xarray", [x[name].values for x in results]
            for (days, rows), each in zip(CHUNKS[1:], values[1:], strict=True):
                axes.plot(each - values[0], ".-", lw=0.5, ms=3, label=f"{days} × {rows}")
            axes.set(
                title=f"{library}: change from chunks of {CHUNKS[0][0]} × {CHUNKS[0][1]}",
                xlabel="time step",
                ylabel=units,
            )
            axes.ticklabel_format(axis="y", scilimits=(-2, 2))
            moved = np.count_nonzero(np.ptp(values, axis=0) > 0)
            print(f"{name}, by {library}: {moved} of {first.size} move with the chunks")
        row[2].legend(title="days × latitudes")
    figure.savefig(plot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("variable", nargs="?", default="tas")
    parser.add_argument("--plot", type=Path, default=Path("chunks.png"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = options.file or Path(folder, "tas.nc")
        if options.file is None:
            write_temperatures(path)
        compare(path, options.variable, options.plot)
    print(f"The plot is in {options.plot}")


if __name__ == "__main__":
    main()
