"""The accessor of pandas: labels and types against pandas itself, and values against fractions."""

from functools import partial
from operator import methodcaller

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import reproblas as rb
import reproblas.pandas
from support import assert_same, exact, run_python, wide

NAMES = ["sum", "mean", "var", "std"]
TYPES = ["f8", "f4", "i8", "i1", "u4", "bool", "Float64", "Float32", "Int64", "UInt8", "boolean"]
TYPES += [f"{name}[pyarrow]" for name in ("double", "float", "int64", "int16", "bool")]
KEYS = ["symbol", "venue", "side", "desk", "day"]

seeds = pytest.mark.parametrize("seed", range(5))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def numbers(rng, dtype, rows):
    dtype = pd.api.types.pandas_dtype(dtype)
    values = (100 + 20 * rng.standard_normal(rows)).round(2)
    values = {"f": values, "b": values > 100}.get(dtype.kind, rng.integers(0, 120, rows))
    column = pd.Series(values).astype(dtype)
    has_nulls = dtype.kind == "f" or not isinstance(dtype, np.dtype)
    return column.mask(rng.random(rows) < pick(rng, 0, 0.2, 0.9)) if has_nulls else column


def trades(rng, rows=40):
    """Keys of several kinds, some missing, and a few columns, over a change of the clocks."""
    minutes = np.sort(rng.integers(0, 3000, rows)) + 3000 * (np.arange(rows) > rows // 2)
    times = pd.Timestamp("2024-03-29", tz=pick(rng, None, "Europe/Paris")) + pd.to_timedelta(
        minutes, "min"
    )
    keys = {
        "symbol": rng.choice(np.array(["ABC", "XY", "Q", None]), rows),
        "venue": pd.Categorical(rng.choice(np.array(["n", "s", None]), rows), ["s", "unused", "n"]),
        "side": rng.random(rows) < 0.5,
        "desk": pd.array(rng.choice(np.array([7, 3, None]), rows), "Int64"),
        "day": times.floor("D"),
    }
    types = [*rng.choice(TYPES[:-1], 3), "f8", "f8"]
    columns = {name: numbers(rng, dtype, rows) for name, dtype in zip("abcxy", types, strict=True)}
    frame = pd.DataFrame(keys | columns).set_axis(times.rename("time"))
    frame.columns.name = "field"
    frame.attrs["source"] = "exchange"
    return frame


def like_pandas(call, data):
    """Checks that `call` gives with `.rb` what it gives without, to within pandas' errors."""
    found, expected = call(data.rb), call(data)
    # pandas' own NaN is sometimes Python's float, and sometimes NumPy's.
    assert type(found) is type(expected) or (type(expected) is float and np.isnan(found))
    close = {"check_exact": False, "rtol": 1e-4, "atol": 1e-4}
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, **close)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, **close)
    else:
        assert pd.isna(found) if pd.isna(expected) else found == pytest.approx(expected, 1e-4)
    assert getattr(found, "attrs", {}).items() >= getattr(expected, "attrs", {}).items()


def statistic(rng, name, skipna=True):
    options = {"sum": {"min_count": pick(rng, 0, 1, 4)}, "mean": {}}
    options = options.get(name, {"ddof": pick(rng, 0, 1)})
    return partial(
        methodcaller, name, **options, **({"skipna": pick(rng, True, False)} if skipna else {})
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_each_type(dtype):
    rng = np.random.default_rng(TYPES.index(dtype))
    for rows in 0, 30, 30:
        column, keys = numbers(rng, dtype, rows).rename("price"), rng.integers(4, size=rows)
        for name in NAMES:
            # Arrow has no variance of booleans.
            if dtype != "bool[pyarrow]" or name in ("sum", "mean"):
                like_pandas(statistic(rng, name)(), column)
            call = statistic(rng, name)()
            like_pandas(lambda x, call=call, keys=keys: call(x.groupby(keys)), column)
        for skipna in [True, False] if dtype != "bool[pyarrow]" else []:
            like_pandas(methodcaller("cumsum", skipna=skipna), column)
            like_pandas(lambda x, s=skipna, keys=keys: x.groupby(keys).cumsum(skipna=s), column)
        like_pandas(lambda x: x.rolling(3, min_periods=1).mean(), column)


@seeds
def test_frames(seed):
    rng = np.random.default_rng(seed)
    frame = trades(rng).drop(columns=["side", "desk", "day"])
    for name in NAMES:
        like_pandas(statistic(rng, name)(numeric_only=True), frame)
        other = pick(rng, "f8", "i8", "Int64", "double[pyarrow]")
        pair = frame[["x", "y"]].assign(z=numbers(rng, other, len(frame)).array)
        like_pandas(statistic(rng, name)(axis="columns"), pair)
        like_pandas(statistic(rng, name)(axis=None), pair)
    like_pandas(methodcaller("cumsum", numeric_only=True), frame)
    like_pandas(methodcaller("cumsum", axis=1), frame[["x", "y"]])
    like_pandas(methodcaller("cov", pick(rng, None, 25), numeric_only=True), frame)
    like_pandas(methodcaller("corr", min_periods=pick(rng, 1, 25), numeric_only=True), frame)
    x, y = (frame[name].reset_index(drop=True) for name in "xy")
    like_pandas(methodcaller("cov", y[:5:-1], ddof=0), x)
    like_pandas(methodcaller("corr", y[3:], min_periods=pick(rng, None, 25)), x)


@pytest.mark.parametrize("name", NAMES)
def test_rows_with_a_rare_nan(name):
    values = wide((100, 3))
    values[1, 0] = values[2] = np.nan
    found = getattr(pd.DataFrame(values).rb, name)(axis=1)
    assert_same(found, [exact(name, row, 1) for row in values])


def test_long_wide_and_empty_frames():
    rng = np.random.default_rng(1)
    long = pd.DataFrame({"x": wide(20_000), "y": wide(20_000), "n": rng.integers(9, size=20_000)})
    many = pd.DataFrame(rng.random((5, 6))).astype({1: "f4", 4: "f4", 2: "Float64"})
    many.columns = pd.MultiIndex.from_product([["p", "q"], [1, 1, 2]], names=["kind", "n"])
    for frame in long, many, many.iloc[:0], many.iloc[:, :0]:
        like_pandas(methodcaller("sum"), frame)
        like_pandas(lambda x, n=frame.shape[0]: x.groupby(np.arange(n) % 3).mean(), frame)


@pytest.mark.parametrize("seed", range(30))
def test_groups(seed):
    rng = np.random.default_rng(seed)
    frame, flags = trades(rng), ["as_index", "sort", "observed", "dropna"]
    keys = rng.choice(KEYS, pick(rng, 1, 2, 3), replace=False).tolist()
    keys += pick(rng, [], [], [pd.Grouper(freq="2D")])
    grouped = methodcaller("groupby", keys, **{flag: pick(rng, True, False) for flag in flags})
    select = pick(rng, lambda x: x, lambda x: x["a"], lambda x: x.b, lambda x: x[["x", "c"]])
    for name in NAMES:
        call = statistic(rng, name)(numeric_only=True)
        like_pandas(lambda x, call=call: call(select(grouped(x))), frame)
    like_pandas(lambda x: grouped(x)[["x", "y"]].cumsum(), frame)
    like_pandas(lambda x: grouped(x)[["x", "a"]].transform("mean"), frame)
    aggregate = pick(
        rng,
        lambda x: x[["a", "x"]].agg(["sum", "count"]),
        lambda x: x.x.agg(["std", "max"]),
        lambda x: x.x.agg(level="mean"),
        lambda x: x.agg({"x": "mean", "a": "sum"}),
        lambda x: x.agg({"x": ["mean", "var"], "y": "sum"}),
        lambda x: x.agg(total=("a", "sum"), n=pd.NamedAgg("x", "size")),
    )
    found, expected = aggregate(grouped(frame.rb)), aggregate(grouped(frame))
    pd.testing.assert_frame_equal(found, expected, check_exact=False, rtol=1e-4)


@seeds
def test_bins(seed):
    rng = np.random.default_rng(seed)
    frame = trades(rng).sample(frac=1, random_state=seed)
    sides = {"closed": pick(rng, "left", "right"), "label": pick(rng, "left", "right")}
    rule = pick(rng, "D", "7h", "W", "MS")
    for name in NAMES:
        call = statistic(rng, name, skipna=False)(numeric_only=True)
        like_pandas(lambda x, call=call: call(x.resample(rule, **sides)), frame)
        like_pandas(lambda x, call=call: call(x.resample(rule, on="time").a), frame.reset_index())
    like_pandas(
        lambda x: x.resample("D").agg({"x": "sum", "y": ["mean", "min"]}), frame.sort_index()
    )
    like_pandas(lambda x: x.resample("D").transform("sum"), frame.x)
    like_pandas(lambda x: x.resample("D").sum(), frame.x.tz_localize(None).to_period("h"))
    like_pandas(lambda x: x.groupby("symbol").resample("D")["x"].mean(), frame.sort_index())
    like_pandas(lambda x: x.groupby("side")[["x", "y"]].resample("D").sum(), frame.sort_index())


@seeds
def test_windows(seed):
    rng = np.random.default_rng(seed)
    frame = trades(rng)
    forward = pd.api.indexers.FixedForwardWindowIndexer(window_size=3)
    for name in NAMES:
        options = {
            "min_periods": pick(rng, None, 0, 2),
            "center": pick(rng, True, False),
            "closed": pick(rng, None, None, "left", "both", "neither"),
        }
        window = pick(rng, 4, 5, 60, "5h")
        for windows in [
            methodcaller("rolling", window, **options),
            methodcaller("rolling", 4, step=3, **options),
            methodcaller("rolling", forward),
            methodcaller("expanding", 2),
            lambda x, w=window, options=options: x.groupby("symbol").rolling(w, **options)[
                ["a", "x"]
            ],
        ]:
            call = methodcaller(name, numeric_only=True)
            like_pandas(lambda x, call=call, windows=windows: call(windows(x)), frame)
    like_pandas(lambda x: x.rolling("1D", on="time").sum(), frame[["x", "a"]].reset_index())
    like_pandas(lambda x: x.rolling(3).x.std(ddof=0), frame)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["f8", "Float64", "double[pyarrow]"])
def test_values_are_correctly_rounded(name, dtype):
    frame = trades(np.random.default_rng(3), 60)[KEYS]
    frame["x"] = np.where(np.arange(60) % 7, wide(60), np.nan)
    typed, true = frame.astype({"x": dtype}).rb, partial(exact, name, ddof=1)

    def check(found, expected):
        assert np.array_equal(found.to_numpy("f8", na_value=np.nan), expected, equal_nan=True)

    assert getattr(frame.x.astype(dtype).rb, name)() == true(frame.x)
    for split in methodcaller("groupby", ["symbol", "side"]), methodcaller("resample", "D"):
        check(getattr(split(typed).x, name)(), [true(x) for x in split(frame).x.agg(list)])
    for window in 5, "9h":
        windows = methodcaller("rolling", window, min_periods=1)
        check(getattr(windows(typed).x, name)(), windows(frame).x.apply(true, raw=True))


def test_prefixes_and_matrices_are_those_of_the_functions():
    frame, keys = pd.DataFrame(3e9 + wide((30, 3))), np.arange(30) % 4
    assert_same(frame.rb.cumsum(), rb.cumsum(frame, 0))
    assert_same(frame.rb.groupby(keys).cumsum(), rb.group_cumsum(frame, keys))
    assert_same(frame.rb.cov(), rb.cov(frame, rowvar=False))
    assert_same(frame.rb.corr(), rb.corrcoef(frame, rowvar=False))


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
def test_large_integers_are_not_rounded(dtype):
    column = pd.Series([2**60 + 1, None, 2**60 + 2, 2**60 + 6], dtype=dtype)
    assert column.rb.sum() == column.rb.groupby([0] * 4).sum()[0] == 3 * 2**60 + 9
    assert column.rb.groupby([0, 0, None, 0]).cumsum().tolist() == [
        2**60 + 1,
        pd.NA,
        pd.NA,
        2**61 + 7,
    ]
    assert column.rb.var() == column.rb.rolling(4, min_periods=3).var()[3] == 7
    assert pd.DataFrame({"n": column, "x": -(2.0**60)}).rb.sum(axis=1)[0] == 1
    with pytest.raises(OverflowError):
        pd.concat([column] * 3).rb.sum()


def test_half_precision_does_not_overflow():
    assert pd.Series([60000, 60000], dtype="f2").rb.sum() == 120000
    halves = pd.DataFrame([[60000, 60000]], dtype="f2")
    for frame in halves, halves.assign(b=False), halves.assign(n=pd.array([0], "Int8")):
        assert frame.rb.sum(axis=1)[0] == frame.rb.sum(axis=None) == 120000
        assert frame.rb.cumsum(axis=1).iloc[0, -1] == 120000


@pytest.mark.parametrize("dtype", ["Float32", "Float64", "double[pyarrow]"])
def test_nulls_that_pandas_keeps_apart_from_nans(dtype):
    with pd.option_context("future.distinguish_nan_and_na", True):
        column = pd.Series([1, None, 2, 4], dtype=dtype)
        assert rb.nansum(column) == column.rb.sum() == 7
        like_pandas(lambda x: x.rolling(2, 1).sum(), column)
        like_pandas(lambda x: x.groupby([0, 0, 1, 1]).mean(skipna=False), column)
        like_pandas(methodcaller("cov", column), column)


class Listed(pd.api.indexers.BaseIndexer):
    def get_window_bounds(self, num_values, min_periods, center, closed, step):
        return self.starts, self.ends


@pytest.mark.parametrize("name", NAMES)
def test_windows_that_move_back(name):
    column, (starts, ends) = (
        pd.Series(wide(40)),
        np.random.default_rng(1).integers(41, size=(2, 40)),
    )
    found = getattr(column.rb.rolling(Listed(starts=starts, ends=ends), 2), name)()
    windows = [column.to_numpy()[start:end] for start, end in zip(starts, ends, strict=True)]
    assert_same(found, [exact(name, x, 1) if len(x) > 1 else np.nan for x in windows])
    for outside in Listed(starts=starts - 40, ends=ends), Listed(starts=starts, ends=ends + 40):
        with pytest.raises(ValueError, match="outside the 40 rows"):
            column.rb.rolling(outside).sum()


@pytest.mark.parametrize("rows", [0, 40])
def test_bins_within_groups(rows):
    frame = trades(np.random.default_rng(4))[["side", "x", "y"]].iloc[:rows]
    for call in [
        lambda x: x.mean(),
        lambda x: x.x.sum(),
        lambda x: x.agg("size"),
        lambda x: x.agg({"x": "last", "y": "sum"}),
        lambda x: x.x.agg(["mean", "max"]),
    ]:
        like_pandas(lambda x, call=call: call(x.groupby("side").resample("D")), frame)


def test_an_infinity_is_a_term():
    assert pd.Series([1, np.inf, 2, 4]).rb.rolling(2).mean().tolist()[1:] == [np.inf, np.inf, 3]


def test_a_nan_that_is_no_null_is_a_term():
    column = pd.Series(pd.arrays.ArrowExtensionArray(pa.array([1.0, None, 2.0, np.nan, 4.0])))
    assert pd.isna(column.sum()) and pd.isna(column.rb.sum()) and pd.isna(column.rb.std())
    assert column.rb.groupby([0, 0, 0, 1, 1]).mean().tolist() == [1.5, pd.NA]
    assert column.rb.cumsum().tolist() == [1, pd.NA, 3, pd.NA, pd.NA]


def test_rarer_arguments():
    frame = trades(np.random.default_rng(2))
    twins = frame[["x", "y", "x"]]
    like_pandas(lambda x: x.groupby(frame.side).agg(["sum", "max"]), twins)
    like_pandas(lambda x: x.groupby(frame.side).agg({"x": ["sum", "max"], "y": "var"}), twins)
    like_pandas(lambda x: x.groupby("symbol").x.agg("std", ddof=0), frame)
    like_pandas(lambda x: x.groupby("side").resample("D").x.sum(), frame)
    for empty in 0, "0h":
        like_pandas(lambda x, w=empty: x.rolling(w, 0, closed="neither").sum(), frame.x)


def test_times():
    stamps = pd.Series(pd.to_datetime([17 * 10**17 + 1, None, 17 * 10**17 + 4, 17 * 10**17 + 5]))
    frame = pd.DataFrame({"at": stamps.dt.tz_localize("Asia/Tokyo"), "took": stamps - stamps[0]})
    means = frame.rb.groupby([0, 1, 0, 0]).mean()
    assert means.dtypes.equals(frame.dtypes) and means.loc[1].isna().all()
    assert means.loc[0].tolist() == [frame["at"][0] + pd.Timedelta(2), pd.Timedelta(2)]
    assert frame.took.rb.sum() == pd.Timedelta(7) and frame.took.rb.sum(skipna=False) is pd.NaT
    assert [pd.Series(pd.to_timedelta([n, 0])).rb.mean().value for n in (-3, 1, 3, 5)] == [
        -2,
        0,
        2,
        2,
    ]


def test_what_we_lack_is_an_error():
    frame = trades(np.random.default_rng(1))
    groups, twins = frame.rb.groupby("symbol"), frame[["x", "x"]].rb.groupby(frame.side)
    weekly = pd.Series(1.0, pd.period_range("2000", periods=9, freq="W"))
    for error, message, call in [
        (AttributeError, "no `median`", lambda: frame.rb.median),
        (AttributeError, "no `prod`", lambda: groups.prod),
        (AttributeError, "no `skew`", lambda: frame.rb.rolling(2).skew),
        (AttributeError, "no `ewm`", lambda: frame.x.rb.ewm),
        (TypeError, "engine", lambda: groups.x.sum(engine="numba")),
        (TypeError, "'symbol'", frame.rb.sum),
        (TypeError, "'venue'", groups.mean),
        (TypeError, "no std of datetime", frame.day.rb.std),
        (pd.errors.DataError, "non-numeric", frame.rb.rolling(2).sum),
        (NotImplementedError, "Pearson", lambda: frame.rb.corr("kendall")),
        (NotImplementedError, "win_type", lambda: frame.x.rb.rolling(3, win_type="triang")),
        (NotImplementedError, "median", lambda: groups.x.agg(["sum", "median"])),
        (NotImplementedError, "transform", lambda: groups.x.transform(np.sum)),
        (TypeError, "not iterable", lambda: list(groups)),
        (TypeError, "must be a Series", lambda: frame.x.rb.corr(frame)),
        (ValueError, "2 columns are named 'x'", lambda: twins.agg(total=("x", "sum"))),
        (pd.errors.IncompatibleFrequency, "sub or super", lambda: weekly.rb.resample("M").sum()),
        (OverflowError, "timedelta", pd.Series(pd.to_timedelta([-(2**62)] * 2)).rb.sum),
        (ValueError, "skipna", lambda: frame.x.rb.sum(skipna=None)),
        (ValueError, "no axis", lambda: frame.x.rb.sum(axis=1)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_the_package_alone_imports_no_library():
    code = "import sys; print(sorted({'pandas', 'xarray', 'dask'} & set(sys.modules)))"
    assert run_python(code) == "[]"
