"""Moving statistics: their meaning, their windows, their laziness and their errors.

The Rust tests hold the engine to fractions at its thresholds.
"""

import datetime
from fractions import Fraction

import dask.array as da
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import reproblas as rb
from reproblas._moving import over_windows
from reproblas._windows import Listed, Sliding
from support import FLOATS, assert_same, rounded, wide

NAMES = ["sum", "mean", "var", "std"]
MOVES = {name: getattr(rb, f"move_{name}") for name in NAMES}
nan, inf = np.nan, np.inf


def one_by_one(name, a, ranges, min_count, **options):
    """The plain statistic of each range of the last axis."""
    dtype = rb.nanmean(a).dtype if name in ("sum", "mean") else rb.nanvar(a).dtype
    results = np.empty((*a.shape[:-1], len(ranges)), dtype)
    for i, (start, end) in enumerate(ranges):
        part = a[..., max(start, 0) : max(end, 0)]
        result = getattr(rb, f"nan{name}")(part, -1, dtype, **options)
        lacking = complex(nan, nan) if dtype.kind == "c" else nan
        results[..., i] = np.where((part == part).sum(-1) < min_count, lacking, result)
    return results


def gappy(shape, dtype="f8"):
    a, rng = wide(shape, dtype), np.random.default_rng(2)
    for special, share in (nan, 0.1), (inf, 0.01), (-inf, 0.01), (0, 0.1):
        a[rng.random(shape) < share] = special
    return a


def test_what_has_left_a_window_has_no_effect():
    assert_same(rb.move_sum([0.1, 1e17, 0.2, 0.3, 0.4], 2)[-2:], [0.5, 0.7])
    assert_same(rb.move_mean([1, inf, 2, 4], 2), [nan, inf, inf, 3])
    assert_same(rb.move_std([3e9, 0.1, 0.1, 0.1], 3)[-1], 0.0)
    x = wide(5000)
    for move in MOVES.values():
        assert_same(move(x[777:], 30)[29:], move(x, 30)[806:])


def test_against_fractions():
    x = wide(200)
    windows = [list(map(Fraction, x[max(i - 6, 0) : i + 1])) for i in range(200)]
    means = [sum(w) / len(w) for w in windows]
    spreads = [sum((x - m) ** 2 for x in w) / len(w) for w, m in zip(windows, means, strict=True)]
    for move, values in (
        (rb.move_sum, map(sum, windows)),
        (rb.move_mean, means),
        (rb.move_var, spreads),
    ):
        assert_same(move(x, 7, 1), [rounded(value) for value in values])


@pytest.mark.parametrize("dtype", [*FLOATS, ml_dtypes.bfloat16])
@pytest.mark.parametrize("name", NAMES)
def test_each_window_is_the_plain_statistic(name, dtype):
    a = gappy((3, 70), "f4" if dtype is ml_dtypes.bfloat16 else dtype).astype(dtype)
    for window, min_count, ddof in (1, 1, 0), (2, 0, 0), (4, 3, 1), (9, 9, 1.5), (200, 2, 0.1):
        options = {"ddof": ddof} if name in ("var", "std") else {}
        for center, back in (False, window - 1), (True, window // 2):
            ranges = [(i - back, i - back + window) for i in range(70)]
            found = MOVES[name](a, window, min_count, center=center, **options)
            assert_same(found, one_by_one(name, a, ranges, min_count, **options))


@pytest.mark.parametrize("name", NAMES)
def test_integers_count_as_they_are(name):
    rng = np.random.default_rng(3)
    for a in (
        rng.integers(-(2**63), 2**63, 60),
        rng.integers(0, 2**64, 60, "u8"),
        1_700_000_000 * 10**9 + rng.integers(0, 3, 60),
        np.where(rng.random(60) < 0.2, 2**62 + 1, rng.integers(-9, 9, 60)),
        rng.integers(-100, 100, 60, "i1"),
        rng.random(60) < 0.5,
    ):
        for window in 2, 5:
            ranges = [(i + 1 - window, i + 1) for i in range(60)]
            assert_same(MOVES[name](a, window), one_by_one(name, a, ranges, window))


@pytest.mark.parametrize("center", [False, True])
def test_windows_are_those_of_pandas(center):
    rng = np.random.default_rng(4)
    times = pd.to_datetime(np.cumsum(rng.integers(1, 9, 300)), unit="s", utc=True)
    x = pd.Series(np.where(rng.random(300) < 0.2, nan, rng.integers(0, 99, 300)), times)
    for window, min_count in (4, None), (5, 2), (4, 0), (1000, 1):
        expected = x.rolling(window, min_count, center).sum()
        np.testing.assert_array_equal(rb.move_sum(x, window, min_count, center=center), expected)
    for window in map(pd.Timedelta, ["1s", "10s", "11s", "2500ms", "1h"]):
        expected = x.rolling(window, center=center).sum()
        np.testing.assert_array_equal(rb.move_sum(x, window, center=center, by=times), expected)


@pytest.mark.parametrize(
    ("by", "windows"),
    [
        (np.arange(30) * 0.1, [0.1, 0.2, 0.3, 1, 5e-324, 1e308]),
        (np.arange(30, dtype="f4") * np.float32(0.1), [0.1, np.float32(0.2)]),
        (np.arange(9) * 5e-324, [5e-324, 1.5e-323, 2e-323]),
        ([-1.7e308, -1.0, -1e-30, 0.0, 0.0, 1e-30, 1.0, 1.7e308], [1, 2, 1.7e308]),
        (2**60 + np.arange(30) // 2, [1, 2, 2.5, 3, 0.1]),
        ([-(2**63), -1, 0, 2**63 - 1], [2**63, 2**64 - 1, 2**64, 2**65 - 2, 2**70]),
        (np.array([0, 5, 2**63, 2**64 - 1], "u8"), [5, 6, 2**63]),
        (np.array([-128, 0, 127], "i1"), [255, 256]),
    ],
)
def test_distances_are_compared_exactly(by, windows):
    at, bits = [Fraction(each) for each in np.asarray(by).tolist()], 2.0 ** np.arange(len(by))
    for window in windows:
        w = Fraction(*window.as_integer_ratio())
        trailing = [sum(2**j for j in range(i + 1) if t - w < at[j]) for i, t in enumerate(at)]
        centred = [sum(2**j for j, s in enumerate(at) if t - w / 2 < s <= t + w / 2) for t in at]
        assert rb.move_sum(bits, window, by=by).tolist() == trailing
        assert rb.move_sum(bits, window, by=by, center=True).tolist() == centred


def test_units_of_time():
    def counts(by, window):
        return rb.move_sum(np.ones(len(by)), window, by=by).tolist()

    days, months = np.arange(4).astype("M8[D]"), np.arange(4).astype("M8[M]")
    assert counts(days, np.timedelta64(48, "h")) == [1, 2, 2, 2]
    assert counts(days, datetime.timedelta(2, microseconds=1)) == [1, 2, 3, 3]
    assert counts(days.astype(">M8[ns]"), np.timedelta64(10**15, "D")) == [1, 2, 3, 4]
    assert counts(days - days[0], np.timedelta64(1, "ns")) == [1, 1, 1, 1]
    assert counts(days.astype("M8[12h]"), np.timedelta64(1, "3D")) == [1, 2, 3, 3]
    assert counts(months, np.timedelta64(2, "M")) == [1, 2, 2, 2]
    assert counts(months, np.timedelta64(30, "D")) == [1, 1, 2, 1]


def test_any_windows_that_move_forwards():
    a, rng = gappy((2, 90)), np.random.default_rng(5)
    for count in 0, 7, 90, 400:
        starts, ends = np.sort(np.sort(rng.integers(0, 91, (2, count)), 0), 1)
        for name in NAMES:
            expected = one_by_one(name, a, list(zip(starts, ends, strict=True)), 0)
            assert_same(over_windows(name, a, Listed(starts, ends), 0), expected)
            if count == 90:
                lazy = over_windows(name, da.from_array(a, 7), Listed(starts, ends), 0)
                assert_same(lazy.compute(), expected)
    for start, end in (-3, 0), (-(10**30), 1), (2, 9), (0, 0), (-200, -100):
        expected = one_by_one("sum", a, [(i + start, i + end) for i in range(90)], 0)
        for each in a, da.from_array(a, 7):
            assert_same(over_windows("sum", each, Sliding(start, end), 0), expected)
    for starts, ends in ([1, 0], [2, 2]), ([0, 0], [2, 1]), ([3], [2]), ([0], [91]), ([-1], [2]):
        with pytest.raises(ValueError, match=r"window \d is"):
            over_windows("sum", a, Listed(np.array(starts), np.array(ends)), 0)


def test_masks_and_nulls_are_left_out():
    masked = np.ma.MaskedArray([1, 2, inf, 8, 16, 32], [0, 0, 1, 0, 1, 1])
    for a in masked, da.from_array(masked, 2):
        found = rb.move_sum(a, 2, 1)
        assert (found if a is masked else found.compute()).tolist() == [1, 3, 2, 8, 8, None]
    nulls = pd.array([2**60 + 1, None, -(2**60), 1], "Int64")
    assert_same(rb.move_sum(nulls, 3, 2), [nan, nan, 1, -(2.0**60)])


def test_empty_arrays_and_endless_windows():
    for shape in (0,), (0, 3), (3, 0):
        for a in np.ones(shape), da.ones(shape):
            assert_same(rb.move_std(a, 2), np.ones(shape))
    assert_same(rb.move_sum([1.0, 2.0], 10**30, 1), [1.0, 3.0])
    assert_same(rb.move_sum([1.0, 2.0], 10**30), [nan, nan])


@pytest.mark.parametrize("chunks", [(1, 3), 7, -1, ((0, 3, 0, 0, 36, 1, 0), (2, 1))])
def test_dask_gives_the_same_for_any_chunks(chunks):
    a, by = gappy((40, 3)), np.arange(40) ** 2 // 50
    lazy = da.from_array(a, chunks)
    for name, window in zip(NAMES, [1, 4, 11, 100], strict=True):
        for options in {}, {"center": True}, {"by": by}, {"by": by, "center": True}:
            found = MOVES[name](lazy, window, 1, 0, **options)
            assert (found.chunks, found.dtype) == (lazy.chunks, a.dtype)
            assert_same(found.compute(scheduler="sync"), MOVES[name](a, window, 1, 0, **options))


def test_dask_reads_only_the_chunks_that_are_needed():
    read = []

    def chunk(block_id):
        read.append(block_id[0])
        return np.ones(10)

    lazy = rb.move_sum(da.map_blocks(chunk, chunks=((10,) * 9,), meta=np.ones(0)), 5)
    assert not read
    assert lazy[42].compute() == 5 and sorted(read) == [3, 4]


DAYS = np.arange(3).astype("M8[D]")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"window": 0}, ValueError, "at least 1"),
        ({"window": 2.0}, TypeError, "`window` must be an integer"),
        ({"min_count": 3}, ValueError, "only 2 elements"),
        ({"min_count": -1}, ValueError, "must not be negative"),
        ({"axis": 1}, np.exceptions.AxisError, "axis 1"),
        ({"ddof": nan}, ValueError, "ddof must be finite"),
        ({"by": [0, 2, 1]}, ValueError, "sorted, but its element 2"),
        ({"by": [0, 1]}, ValueError, "the axis has 3"),
        ({"by": [0, 1, nan]}, ValueError, "finite and sorted"),
        ({"by": [0, 1, 2j]}, TypeError, "must hold integers"),
        ({"by": [0, 1, 2], "window": -1}, ValueError, "above 0"),
        ({"by": [0, 1, 2], "window": inf}, ValueError, "must be finite"),
        ({"by": [0, 1, 2.0], "window": 2**53 + 1}, ValueError, "must be a float64"),
        ({"by": [0, 1, 2], "window": np.timedelta64(1, "s")}, TypeError, "must be a number"),
        ({"by": da.arange(3)}, TypeError, "in memory"),
        ({"by": DAYS}, TypeError, "must be a timedelta"),
        ({"by": DAYS, "window": np.timedelta64(1, "M")}, TypeError, "no fixed length"),
        ({"by": np.array([0, 1, "NaT"], "m8[s]")}, ValueError, "no missing values"),
    ],
)
def test_bad_input(arguments, error, message):
    for a in np.ones(3), da.ones(3):
        with pytest.raises(error, match=message):
            rb.move_var(a, **({"window": 2} | arguments))
