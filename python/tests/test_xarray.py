"""The accessor of xarray: labels and types against xarray itself, and values against fractions."""

from fractions import Fraction
from functools import partial
from operator import methodcaller

import dask
import numpy as np
import pandas as pd
import pytest
import reproblas as rb
import reproblas.xarray
import xarray as xr
from support import assert_same, exact, fractions, round_all, wide
from xarray.groupers import BinGrouper, SeasonGrouper, SeasonResampler, UniqueGrouper

NAMES = ["sum", "mean", "var", "std"]

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore:Increasing number", "ignore:No index created"
)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def climate(rng, calendar="standard"):
    """Steps of 25 days with a gap, a dimension with no coordinate, and several variables."""
    times = xr.date_range("1999-11-01", periods=24, freq="25D", calendar=calendar)
    times = times[np.r_[:9, 13:24]]
    heat = np.where(rng.random((3, 20, 4)) < 0.2, np.nan, 280 + rng.standard_normal((3, 20, 4)))
    heat[0, :, 0] = np.nan
    return xr.Dataset(
        {
            "heat": (("lat", "time", "x"), heat.astype(pick(rng, "f4", "f8")), {"units": "K"}),
            "storms": (("time", "lat"), rng.integers(9, size=(20, 3))),
            "frost": ("time", rng.random(20) < 0.5),
            "height": (("lat", "x"), rng.random((3, 4)), {"units": "m"}),
            "crs": 0,
        },
        {
            "time": ("time", times, {"axis": "T"}),
            "lat": ("lat", [-30.0, 0.0, 60.0], {"units": "degrees_north"}),
            "basin": (("lat", "x"), rng.permutation([1, 2, 5, np.nan] * 3).reshape(3, 4), {"n": 3}),
            "phase": ("time", rng.permutation(["warm", "cold"] * 10)),
            "level": 850,
        },
        {"title": "a run"},
    )


def never(*_, **__):
    raise AssertionError("something was computed")


def variables(data):
    return {None: data.variable} if isinstance(data, xr.DataArray) else data.data_vars.variables


def like_xarray(call, data, rng=None, theirs=None):
    """Checks `call` with `.rb` against it without, and given `rng` that chunks move no bit."""
    found = call(data.rb)
    with xr.set_options(use_flox=False):
        expected = (theirs or call)(data)
    xr.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    # With no values left to differ, this compares names, attributes and indexes.
    xr.testing.assert_identical(xr.zeros_like(found), xr.zeros_like(expected))
    assert {k: v.dtype for k, v in variables(found).items()} == {
        k: v.dtype for k, v in variables(expected).items()
    }
    if rng is not None:
        chunks = {dim: pick(rng, 2 if size < 9 else 3, 7, -1) for dim, size in data.sizes.items()}
        chunked = data.chunk(chunks).assign_coords(data.coords)
        with dask.config.set(scheduler=never):
            lazy = call(chunked.rb)
        assert any(each.chunks is not None for each in variables(lazy).values())
        xr.testing.assert_identical(lazy.compute(scheduler="sync"), found)


def statistic(rng, name, dim=None):
    options = {"sum": {"min_count": pick(rng, None, 2)}, "mean": {}}
    options = options.get(name, {"ddof": pick(rng, 0, 1)})
    skipna, keep_attrs = pick(rng, None, None, False), pick(rng, None, True, False)
    return methodcaller(name, dim, skipna=skipna, keep_attrs=keep_attrs, **options)


@pytest.mark.parametrize("dim", [None, "time", ["x", "lat"], ...])
def test_plain(dim):
    rng = np.random.default_rng(len(str(dim)))
    data = climate(rng).assign(label=(("time", "lat"), [["a"] * 3] * 20))
    for name in NAMES:
        like_xarray(statistic(rng, name, dim), pick(rng, data, data.heat), rng)
    like_xarray(
        methodcaller("mean", dim, dtype="f8", keepdims=True), data.heat.reset_coords(drop=True)
    )
    like_xarray(methodcaller("cumsum", "time", skipna=pick(rng, None, False)), data, rng)


SPLITS = {
    "month": methodcaller("groupby", "time.month"),
    "strings": methodcaller("groupby", "phase"),
    "map": methodcaller("groupby", "basin"),
    "dimension": methodcaller("groupby", "lat"),
    "bare dimension": methodcaller("groupby", "x"),
    "two keys": methodcaller("groupby", ["phase", "time.season"]),
    "two dimensions": methodcaller("groupby", phase=UniqueGrouper(), lat=BinGrouper([-90, 0, 90])),
    "bins": methodcaller("groupby_bins", "lat", [-10, 10, 20, 90]),
    "seasons": methodcaller("groupby", time=SeasonGrouper(["DJF", "MAM", "JJAS"])),
    "monthly": methodcaller("resample", time="MS"),
    "quarterly": methodcaller("resample", time="QE", closed="right", label="left"),
    "seasonal": methodcaller("resample", time=SeasonResampler(["DJF", "MAM", "JJA", "SON"])),
}


@pytest.mark.parametrize("kind", SPLITS)
def test_groups(kind):
    rng, split = np.random.default_rng(list(SPLITS).index(kind)), SPLITS[kind]
    for name, is_array in zip(rng.permutation(NAMES), [True, False] * 2, strict=True):
        data = climate(rng, pick(rng, "standard", "noleap", "360_day"))
        # With one element in each group, xarray's own code keeps this by chance.
        data = data.drop_vars("basin") if kind in ("dimension", "bare dimension") else data
        call = statistic(rng, str(name), pick(rng, None, None, ...))
        data, chunks = (data.heat, rng) if is_array else (data, pick(rng, rng, None, None))
        like_xarray(lambda x, call=call: call(split(x)), data, chunks)


@pytest.mark.parametrize("kind", ["month", "map", "two keys", "bins", "monthly"])
def test_groups_agree_with_flox(kind):
    heat = climate(np.random.default_rng(1)).heat
    with xr.set_options(use_flox=True):
        expected = SPLITS[kind](heat).mean()
    xr.testing.assert_allclose(SPLITS[kind](heat.rb).mean(), expected, check_dim_order=False)


def test_other_groupings():
    rng = np.random.default_rng(2)
    data = climate(rng)
    like_xarray(lambda x: x.groupby("time.month").mean("lat"), data.heat, rng)
    like_xarray(lambda x: x.groupby("time.year").sum(["time", "x"]), data.heat, rng)
    like_xarray(lambda x: x.groupby("frost").mean(), data)
    zoned = data[["storms"]].assign(zone=("lat", pd.Categorical(["s", "t", "n"])))
    like_xarray(lambda x: x.groupby("time.year").sum(), zoned)
    like_xarray(
        lambda x: x.groupby("cell").sum(), data.heat.drop_vars("basin").stack(cell=["lat", "x"])
    )
    like_xarray(lambda x: x.groupby("time.year").cumsum(), data[["heat", "storms"]], rng)
    overlapping = methodcaller("groupby", time=SeasonGrouper(["DJFM", "MAMJ"]))
    like_xarray(lambda x: overlapping(x).mean(), data.heat, rng)
    like_xarray(lambda x: x.groupby("time.year").cumsum(), data[["heat", "height", "crs"]], rng)
    like_xarray(lambda x: x.groupby("time.year").std("lat"), data[["heat", "height", "crs"]], rng)
    spring = data.heat.sel(time=data.time.dt.month.isin([3, 4, 5, 6])).rb.mean("time")
    assert_same(overlapping(data.heat.rb).mean().sel(season="MAMJ"), spring)
    with dask.config.set(scheduler=never):
        lazy = (
            data.heat.chunk(lat=2)
            .rb.groupby(basin=UniqueGrouper(labels=np.array([1, 2, 5, 9])))
            .sum()
        )
    assert_same(lazy, data.heat.rb.groupby("basin").sum().reindex(basin=[1, 2, 5, 9]))


@pytest.mark.parametrize("dim", [None, "lat", ["lat", "x"], "time"])
def test_weighted(dim):
    rng = np.random.default_rng(len(str(dim)))
    data = climate(rng)
    for name in [*NAMES, "sum_of_weights"]:
        area = np.cos(np.deg2rad(data.lat))
        weights = pick(
            rng, area, area[1:], data.height * (data.lat > -30), (data.lat + 30).astype(int)
        )
        call = methodcaller(name, dim, keep_attrs=pick(rng, None, False))
        each = pick(rng, data.heat.astype("f8"), data[["heat", "storms"]].broadcast_like(data.heat))
        like_xarray(lambda x, call=call, w=weights: call(x.weighted(w)), each, rng)


def test_weighted_types_and_scalar_coordinates():
    data = climate(np.random.default_rng(1))
    area = np.cos(np.deg2rad(data.lat)).astype("f4")
    for each in data.storms.astype("i2"), data.heat[0]:
        like_xarray(lambda x: x.weighted(area).mean("lat"), each)


@pytest.mark.parametrize("name", NAMES)
def test_rolling(name):
    rng = np.random.default_rng(NAMES.index(name))
    data = climate(rng).drop_vars("frost")
    data.heat.encoding["scale_factor"] = 0.1
    for sizes in {"time": 4}, {"time": 5}, {"lat": 2}, {"time": 3, "x": 2}:
        options = {"center": pick(rng, True, False), "min_periods": pick(rng, None, 1, 2)}
        call = methodcaller(name, keep_attrs=pick(rng, None, False))
        windows = methodcaller("rolling", sizes, **options)
        like_xarray(lambda x, call=call, w=windows: call(w(x)), pick(rng, data, data.heat), rng)
    assert not data.heat.rb.rolling(time=2).mean(skipna=True).encoding


@pytest.mark.parametrize("dim", [None, "time", ["time", "lat"]])
def test_cov_and_corr(dim):
    rng = np.random.default_rng(4)
    data = climate(rng)
    heat, other = data.heat.astype("f8"), data.storms[2:]
    for name in "cov", "corr":
        theirs = partial(getattr(xr, name), da_b=other, dim=dim)
        like_xarray(methodcaller(name, other, dim), heat, rng, theirs)
    pair = heat[1, 2:, 1], other[:, 1]
    assert pair[0].rb.cov(pair[1], ddof=0) == rb.cov(*pair, ddof=0, skipna=True)[0, 1]


@pytest.mark.parametrize("name", NAMES)
def test_values_are_correctly_rounded(name):
    heat = climate(np.random.default_rng(5)).heat[1:, :, :2] * wide((2, 20, 2))

    def true(values, axis):
        return np.apply_along_axis(partial(exact, name), np.ravel(axis)[0], values)

    def check(found, expected):
        xr.testing.assert_equal(found, expected)

    check(getattr(heat.rb, name)("time"), heat.reduce(true, "time"))
    for split in SPLITS["month"], SPLITS["monthly"], methodcaller("rolling", time=4, min_periods=2):
        check(getattr(split(heat.rb), name)(), split(heat).reduce(true))


def test_weighted_values_are_correctly_rounded():
    x, w = wide((5, 30)), abs(wide(30, seed=2))
    weighted = xr.DataArray(x, dims=["time", "cell"]).rb.weighted(xr.DataArray(w, dims="cell"))
    x, w = fractions(x), fractions(w)
    mean = x @ w / w.sum(initial=Fraction(0))
    assert_same(weighted.sum("cell"), round_all(x @ w))
    assert_same(weighted.mean("cell"), round_all(mean))
    assert_same(weighted.var("cell"), round_all((x - mean[:, None]) ** 2 @ w / w.sum()))


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_the_mean_of_time_bounds(calendar):
    data = climate(np.random.default_rng(6), calendar)[["storms"]]
    ends = data.indexes["time"].shift(1, "D")
    data["bounds"] = (("time", "side"), np.stack([data.time.values, ends.values], 1))
    for split in lambda x: x, methodcaller("resample", time="YS"):
        with xr.set_options(use_flox=False):
            expected = split(data).mean("time").bounds
        for each in data, data.chunk(time=7):
            found = split(each.rb).mean("time").bounds.compute()
            assert found.dtype == expected.dtype and found.coords.identical(expected.coords)
            errors = (found.values - expected.values).astype("m8[us]")
            assert abs(errors).max() <= np.timedelta64(1, "us")


def test_what_we_lack_is_an_error():
    data = climate(np.random.default_rng(1))
    heat = data.heat.rb
    for error, message, call in [
        (AttributeError, "no `median`", lambda: heat.median),
        (AttributeError, "no `coarsen`", lambda: data.rb.coarsen),
        (AttributeError, "no `quantile`", lambda: heat.weighted(data.height).quantile),
        (AttributeError, "no `max`", lambda: heat.rolling(time=2).max),
        (TypeError, "no argument `engine`", lambda: heat.groupby("phase").sum(engine="flox")),
        (TypeError, "no argument `axis`", lambda: heat.sum(axis=0)),
        (TypeError, "not <U4", data.phase.rb.sum),
        (TypeError, "NumPy's and dask's", xr.DataArray(pd.array([1, None])).rb.sum),
        (NotImplementedError, "several dimensions", heat.cumsum),
        (NotImplementedError, "all of the groups'", lambda: heat.groupby("basin").sum("x")),
        (NotImplementedError, "skip NaNs", lambda: heat.rolling(time=2).sum(skipna=False)),
        (ValueError, "depth", lambda: heat.groupby("phase").sum("depth")),
        (ValueError, "negative", lambda: heat.weighted(data.lat).var("lat")),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_sum_of_timedeltas_never_becomes_nat():
    spans = xr.DataArray(np.array([[-(2**62), 1], [-(2**62), 2]], "m8[ns]"), dims=["time", "x"])
    for each in spans, spans.chunk(1):
        assert each[:, 1].rb.sum().values == np.timedelta64(3, "ns")
        with pytest.raises(OverflowError, match="timedelta"):
            each.rb.sum("time").compute()


@pytest.mark.parametrize("chunks", [(0, 1), (1, 0), (0, 1, 0)])
def test_one_step_among_empty_chunks(chunks):
    field = xr.DataArray([[1.0, 2.0, 4.0]], {"x": [0, 0, 1]}, ["time", "x"])
    step = xr.DataArray([3.0], dims="time")
    for call in [
        lambda x: field.rb.cov(x, "time", ddof=0),
        lambda x: x.rb.weighted(field).sum("time"),
        lambda x: field.rb.weighted(x).sum("time"),
        lambda x: xr.Dataset({"field": field, "step": x}).rb.groupby("x").sum(),
        lambda x: xr.Dataset({"field": field, "step": x}).rb.groupby("x").cumsum(),
    ]:
        xr.testing.assert_identical(call(step.chunk(time=chunks)).compute(), call(step))
