"""Sums, Moments and Binned: merging, checkpoints, and the vectors that Rust is tested on."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reproblas as rb
from reproblas.binned import Binned
from support import assert_same, wide


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_any_split_gives_the_whole_result(dtype):
    a = wide((30, 4), dtype)
    sums, moments = (kind(4).add(a[:7], 0) + kind(4).add(a[7:]) for kind in (rb.Sums, rb.Moments))
    assert sums == rb.Sums(4).add(a.T, axis=-1) != rb.Sums(4)
    assert_same(sums.value(dtype), rb.sum(a, 0))
    assert_same(moments.count(), [30] * 4)
    assert_same(moments.mean(dtype), rb.mean(a, 0))
    assert_same(moments.var(1), rb.var(a, 0, "f8", ddof=1))
    assert_same(moments.std(dtype="f4"), rb.std(a, 0, "f4"))


def test_a_long_call_keeps_the_earlier_terms():
    many = np.broadcast_to(0.5, 3 << 20)
    assert rb.Sums().add(1.0).add(many).value() == 1 + (3 << 19)
    assert rb.Sums(1).add([1.0]).add_at(np.broadcast_to(0, many.shape), many).value() == 1 + (
        3 << 19
    )


def test_add_at_is_numpys():
    index, a = np.array([[0, 2], [2, 2]]), np.arange(12.0).reshape(2, 2, 3)
    for terms in [a, a[0, 0], 1.5]:
        expected = np.zeros((4, 3))
        np.add.at(expected, index, terms)
        assert_same(rb.Sums((4, 3)).add_at(index, terms).value(), expected)


def test_a_refused_call_adds_nothing():
    sums = rb.Sums(3).add([1.0, 2.0, 3.0])
    before = sums.to_bytes()
    for call in [
        lambda: sums.add(np.ones((2, 4))),
        lambda: sums.add(1.0),
        lambda: sums.add_at([0, 3], [1.0, 1.0]),
        lambda: sums.add_at([0, -1], 1j),
        lambda: sums.add_at([0, 1], [1.0, 1.0, 1.0]),
        lambda: sums.__iadd__(rb.Sums(4)),
    ]:
        with pytest.raises(ValueError):
            call()
    for call in [lambda: sums + rb.Moments(3), lambda: sums.add_at([True] * 3, 1.0)]:
        with pytest.raises(TypeError):
            call()
    assert sums.to_bytes() == before


def test_bad_shapes():
    for shape, kind in [(-1, ValueError), (1.5, TypeError), ((2**40, 2**40), MemoryError)]:
        with pytest.raises(kind):
            rb.Sums(shape)


@pytest.mark.parametrize("make", [rb.Sums, rb.Moments, Binned, lambda: Binned("c8", fold=5)])
def test_checkpoints(make):
    totals = make().add(wide(50, "f4"))
    stored = totals.to_bytes()
    assert stored.startswith(b"RBLS") and stored in pickle.dumps(totals)
    assert pickle.loads(pickle.dumps(totals)) == totals
    twice = copy.copy(totals)
    twice += twice
    assert twice == totals + totals != totals and totals.to_bytes() == stored
    other = (rb.Sums if isinstance(totals, Binned) else Binned)().to_bytes()
    for bad in [b"", b"not a checkpoint", stored[:-1], stored + b"\0", other]:
        with pytest.raises(ValueError):
            type(totals).from_bytes(bad)


@pytest.mark.parametrize("make", [rb.Sums, Binned])
def test_threads_may_share_totals(make):
    totals, ones = make(), np.ones(20_000)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: totals.add(ones).value(), range(100)))
    assert totals.value() == 2_000_000


def test_threads_may_share_totals_in_long_calls():
    moments, many = rb.Moments(2), np.broadcast_to([0.5, np.inf], (200_000, 2))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda i: moments.add(many[: 1 if i % 2 else None]), range(40)))
    assert moments == rb.Moments(2).add(np.broadcast_to(many[0], (20 * 200_001, 2)))


def test_binned_types_and_folds():
    assert_same(Binned("c16").add(np.float32(0.5)).add_dotc([1j], [2.0]).value(), 0.5 - 2j)
    with pytest.raises(TypeError, match="float64"):
        Binned("f4").add([1.0])
    with pytest.raises(ValueError, match="fold 4"):
        Binned() + Binned(fold=4)
    with pytest.raises(ValueError, match="shapes"):
        rb.binned.dot([1.0], [1.0, 2.0])
    for fold in [-1, 1, 53, 2**31, 2**70]:
        with pytest.raises(ValueError, match="fold"):
            rb.binned.sum([1.0], fold=fold)


def test_binned_calls_in_pieces(monkeypatch):
    a = wide((40, 30))
    calls = [rb.binned.sum, rb.binned.nrm2, lambda a: rb.binned.gemm(a, a.T)]
    calls += [lambda a: rb.binned.gemm(a + 1j, a.T), lambda a: rb.binned.gemv(a, a[0], fold=5)]
    expected = [call(a) for call in calls]
    for terms, side in [(500, 64), (500, 1), (3000, 4)]:
        monkeypatch.setattr(rb.binned, "_TERMS_A_CALL", terms)
        monkeypatch.setattr(rb.binned, "_LEAST_SIDE", side)
        for call, result in zip(calls, expected, strict=True):
            assert_same(call(a), result)
