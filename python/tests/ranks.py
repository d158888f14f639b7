"""What each rank of test_mpi.py's jobs does."""

import faulthandler
import itertools
import signal
import sys
import tempfile
from contextlib import nullcontext

import numpy as np
import pytest
import reproblas as rb
import scipy.sparse as sp
from mpi4py import MPI
from support import assert_same, wide

world = MPI.COMM_WORLD
is_last = world.rank == world.size - 1

# The rows that are this rank's. Of three ranks, the middle one has none.
mine = slice(0, 17) if world.rank == 0 else slice(17, None) if is_last else slice(0, 0)
A, W, BY = wide((40, 3)), abs(wide((40, 3), "f4", seed=2)), np.arange(40) // 7 - 1
TIE = np.r_[1e300, 2.0**53, 1, np.zeros(34), 1e-300, -1e300, 0]


def splits(function, *operands, **options):
    """Checks that the ranks' parts give the result of the whole."""
    found = function(*(operand[mine] for operand in operands), comm=world, **options)
    assert_same(found, function(*operands, **options))


def fails(function, good, bad, reason):
    """Checks that the last rank's bad argument raises the same error on all."""
    with pytest.raises(ValueError, match=reason) as raised:
        function(bad if is_last else good)
    assert len(set(world.allgather((raised.type, str(raised.value))))) == 1


def reductions():
    for function in (rb.sum, rb.nanmean, rb.var, rb.nanstd, rb.norm):
        splits(function, A, axis=0, keepdims=True)
    splits(rb.sum, TIE)
    splits(rb.sum, TIE, initial=1)
    splits(rb.sum, BY, initial=2**60 + 1)
    splits(lambda a, w, comm=None: rb.std(a, 0, weights=w, comm=comm), A, W)
    splits(rb.cov, A, 1j * W, rowvar=False)
    splits(rb.corrcoef, np.where(W > 1, np.nan, A), rowvar=False, skipna=True)
    splits(rb.sum, wide((40, 3000), "c8"), axis=0)
    splits(rb.sum, BY.astype("i1"))
    splits(rb.digest, A)
    splits(lambda a, comm=None: rb.mean(a, where=a > 0, dtype="f2", comm=comm), A)
    splits(lambda a, w, comm=None: rb.average(a, 0, w, True, comm=comm), A, W)
    with pytest.raises(ZeroDivisionError):
        rb.average([1.0], weights=[1 - world.size if is_last else 1], comm=world)
    assert_same(rb.allreduce(A[world.rank], world), rb.sum(A[: world.size], 0))
    assert_same(rb.allreduce([-1, 2**40 + 1], world), np.array([-1, 2**40 + 1]) * world.size)


def products():
    splits(rb.dot, A[:, 0], W[:, 0])
    splits(rb.vdot, A * 1j, W)
    splits(lambda a, b, comm=None: rb.matmul(a.T, b, comm=comm), A, W)
    splits(lambda a, b, comm=None: rb.matmul(a.T[:, None], b, comm=comm), A, W)
    splits(lambda a, b, comm=None: rb.dot(sp.csr_array(a.T), b, comm=comm), A * (A > 0), TIE)
    # Only the first rank has a masked element, or a NaN.
    first = (np.arange(40) == 0)[:, None]
    with_nan = np.where(first, np.nan, W)
    for gaps in (A, np.ma.masked_where(first & [True, False, False], A)):
        splits(lambda a, b, comm=None: rb.matmul(a.T, b, comm=comm), gaps, with_nan)


def groups():
    for function in (rb.group_sum, rb.group_mean, rb.group_var):
        splits(function, A, BY)
        splits(lambda a, by, w, f=function, comm=None: f(a, by, weights=w, comm=comm), A, BY, W)
    splits(rb.bincount, BY + 1, A[:, 0])
    splits(rb.bincount, BY + 1, minlength=2)


def totals():
    for make in (lambda: rb.Sums(3), lambda: rb.Moments(3), rb.binned.Binned):
        assert make().add(A[mine]).allreduce(world) == make().add(A)
    assert rb.Sums().add(1j if is_last else 1.0).allreduce(world).value() == world.size - 1 + 1j


def binned():
    for function in (rb.binned.sum, rb.binned.asum, rb.binned.nrm2):
        splits(function, wide(40, "c8"), fold=4)
    splits(rb.binned.dot, A, W)
    splits(lambda a, b, comm=None: rb.binned.gemm(a.T, b, comm=comm), A, W)


def errors():
    x = np.ones((2, 3))
    fails(lambda f: f(x, comm=world), rb.sum, rb.mean, "disagree")
    fails(lambda a: rb.sum(a, 0, comm=world), x, x.T, "disagree")
    fails(lambda a: rb.sum(a, comm=world), x, x.astype("f4"), "disagree")
    fails(lambda a: rb.sum(a, comm=world), x, x.astype(int), "disagree")
    fails(lambda a: rb.allreduce(a, world), x, x.T, "disagree")
    fails(lambda ddof: rb.var(x, ddof=ddof, comm=world), 0, 1, "disagree")
    fails(lambda size: rb.group_sum(x, [0, 1], size, comm=world), 2, None, "disagree")
    fails(lambda fold: rb.binned.sum(x, fold=fold, comm=world), 3, 4, "disagree")
    fails(lambda shape: rb.Sums(shape).allreduce(world), (2, 3), (3, 2), "disagree")
    fails(lambda f: f(x, comm=world), rb.sum, rb.binned.sum, "disagree")
    fails(lambda returned: rb.average(x, returned=returned, comm=world), False, True, "disagree")
    fails(lambda n: rb.matmul(np.ones((n, 16, 16)), np.eye(16), comm=world), 2, 3, "disagree")
    fails(lambda axis: rb.sum(x, axis, comm=world), 0, 5, "axis 5 is out of bounds")
    fails(lambda a: rb.mean(a, comm=world), x, x.astype(object), "object")
    fails(lambda out: rb.sum(x, 0, out=out, comm=world), None, np.ones(9), "`out`")
    fails(lambda ddof: rb.var(x, ddof=ddof, comm=world), 0, np.nan, "ddof")
    fails(lambda w: rb.var(x, 0, weights=w, comm=world), [1, 2], [1, -2], "negative")
    fails(lambda w: rb.group_std(x, [0, 0], weights=w, comm=world), [1, 2], [1, -2], "negative")
    fails(lambda first: rb.sum(x, initial=first, comm=world), 1, 2, "disagree")
    fails(lambda a: rb.cov(a, comm=world), x, x.T, "disagree")
    fails(lambda out: rb.dot(x, x.T, out, comm=world), np.ones((2, 2)), np.ones(2), "disagree")
    fails(lambda b: rb.matmul(x, b, comm=world), x.T, x, "not aligned")
    fails(lambda by: rb.group_sum(x, by, 2, comm=world), [0, 1], [0, 77], "77")
    fails(lambda by: rb.bincount(by, comm=world), [0], [-1], "negative")
    fails(lambda fold: rb.binned.sum(x, fold=fold, comm=world), 3, 99, "99")
    # An error after the last exchange is that rank's alone.
    faulty = type("Faulty", (np.ndarray,), {"__array_function__": lambda *_: {}["key"]})
    with pytest.raises(KeyError) if is_last else nullcontext():
        rb.sum(1e9, out=np.zeros(()).view(faulty if is_last else np.ndarray), comm=world)
    assert rb.sum(x, comm=world) == 6 * world.size


def calls():
    """A call for each operation, option and role of an operand. Square operands hide mistakes."""
    x, n, z = np.ones((2, 2)), np.ones((2, 2), int), np.ones(2, complex)
    v, by, sparse, b = x[0], [0, 1], sp.csr_array(x), rb.binned
    plain = (rb.sum, rb.nansum, rb.mean, rb.nanmean, rb.var, rb.nanvar, rb.std, rb.nanstd)
    others = (rb.average, rb.norm, rb.digest, b.sum, b.asum, b.nrm2)
    rows = [(function, [x], {}) for function in plain + others]
    for options in ({"axis": 0}, {"axis": 1}, {"axis": ()}, {"keepdims": True}):
        rows += [(rb.sum, [x], options), (rb.sum, [n], options)]
    rows += [(rb.sum, [x], {"dtype": "f4"}), (rb.sum, [n], {"dtype": "i4"})]
    rows += [(rb.sum, [a], {}) for a in (n, z)] + [(rb.nansum, [n], {})]
    rows += [(rb.sum, [np.ones(shape), ()], {}) for shape in [(2, 3), (3, 2)]]
    rows += [(rb.var, [x], {"ddof": 1}), (rb.norm, [v, 1], {}), (b.sum, [x], {"fold": 4})]
    rows += [(rb.average, [x], {it: True}) for it in ("returned", "skipna", "keepdims")]
    rows += [(rb.average, [x, axis, x], {}) for axis in (None, 0, 1)]
    rows += [(function, [z, z], {}) for function in (rb.dot, rb.vdot, b.dot, b.dotc)]
    rows += [(function, [z], {}) for function in (b.asum, b.nrm2)]
    factors = [(x, x), (x, v), (v, x), (sparse, x), (x, sparse), (sparse, v), (v, sparse)]
    rows += [(rb.matmul, pair, {}) for pair in factors]
    rows += [(rb.dot, pair, {}) for pair in [(sparse, x), (x, sparse), (2.0, x)]]
    rows += [(rb.dot, [np.ones((*outer, 2)), [x]], {}) for outer in [(2, 3), (3, 2)]]
    rows += [(rb.matmul, [np.ones((*stack, 2, 2)), x], {}) for stack in [(2, 3), (3, 2)]]
    rows += [(b.gemv, [x, v], {}), (b.gemm, [x, x[:, :1]], {}), (b.gemm, [x[:1], x], {})]
    rows += [(function, [v, by], {}) for function in (rb.group_sum, rb.group_mean, rb.group_var)]
    rows += [(rb.group_var, [v, by], it) for it in ({"size": 2}, {"skipna": True}, {"ddof": 1})]
    rows += [(rb.bincount, [by, *rest], {}) for rest in [(), (v,), (None, 5), (v, 5)]]
    totals = [rb.Sums((2, 3)), rb.Sums((3, 2)), rb.Moments((2, 3)), b.Binned(), b.Binned(fold=4)]
    return rows + [(it.allreduce, [], {}) for it in [*totals, b.Binned("f4")]]


def make(row):
    function, operands, options = row
    return function(*operands, **options, comm=world)


def any_two_calls():
    rows, errors = calls(), []
    for row in rows:
        make(row)
    # Names tell functions apart, so only the rows of one function need to meet in every pair.
    alike = [(a, b) for a, b in itertools.combinations(rows, 2) if a[0].__name__ == b[0].__name__]
    for pair in [*alike, *itertools.pairwise(rows)]:
        try:
            make(pair[is_last])
        except ValueError as error:
            errors.append(str(error))
            assert "disagree" in errors[-1], pair
        else:
            pytest.fail(f"these passed for one call: {pair}")
    assert world.allgather(errors) == [errors] * world.size


def own_affairs():
    """What may differ between ranks."""
    x = np.ma.array(np.ones((2, 3)), mask=[[0, 0, 0], [0, 0, 1]]) if is_last else np.ones((1, 3))
    out, rows = np.empty(3) if is_last else None, world.size + 1
    assert list(rb.sum(x, -2 if is_last else 0, out=out, comm=world)) == [rows, rows, rows - 1]
    assert rb.sum(x if is_last else [], where=True if is_last else [], comm=world) == 5
    layout = sp.csc_array if is_last else sp.csr_array
    assert list(rb.matmul(layout(np.eye(2)), [1.0, 2.0], comm=world)) == [
        world.size,
        2 * world.size,
    ]


class Raised(Exception):
    pass


def signals():
    """One rank gets a signal as each function of the transport starts: in and between messages."""

    def handler(*_):
        raise Raised

    def tracer(frame, _event, _argument):
        if frame.f_code.co_name in ("all_reduce", "merge"):
            signal.raise_signal(signal.SIGUSR1)

    signal.signal(signal.SIGUSR1, handler)
    # Every rank merges in some of MPI's algorithms, and only one in others.
    for victim in (0, world.size - 1):
        for row in [*calls()[::4], *calls()[-6:], (rb.sum, [TIE[mine]], {})]:
            with pytest.raises(Raised) if world.rank == victim else nullcontext():
                sys.settrace(tracer if world.rank == victim else None)
                try:
                    make(row)
                finally:
                    sys.settrace(None)
            assert rb.sum(1.0, comm=world) == world.size
    assert signal.signal(signal.SIGUSR1, signal.SIG_DFL) is handler

    # A native handler that has displaced Python's stays in place. This one writes a traceback.
    signal.signal(signal.SIGUSR2, handler)
    with tempfile.TemporaryFile() as log:
        faulthandler.register(signal.SIGUSR2, log)
        rb.sum(1.0, comm=world)
        signal.raise_signal(signal.SIGUSR2)
        faulthandler.unregister(signal.SIGUSR2)
        assert log.tell() > 0


def communicators():
    assert rb.sum(TIE, comm=MPI.COMM_SELF) == 2.0**53 + 2
    own = world.Split(is_last)
    assert rb.sum(1.0, comm=own) == own.size
    between = own.Create_intercomm(0, world, 0 if is_last else world.size - 1)
    for comm, kind in [(between, ValueError), (MPI.COMM_NULL, ValueError), ("world", TypeError)]:
        with pytest.raises(kind, match="communicator"):
            rb.sum(A, comm=comm)
    between.Free()
    own.Free()


RESULTS = (reductions, products, groups, totals, binned, own_affairs)
for check in (*RESULTS, errors, any_two_calls, signals, communicators):
    check()
print(f"<{world.size} ranks of {MPI.get_vendor()[0]}>", flush=True)
