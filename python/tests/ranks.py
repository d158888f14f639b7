"""What each rank of test_mpi.py's jobs does."""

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
    fails(lambda b: rb.matmul(x, b, comm=world), x.T, x, "not aligned")
    fails(lambda by: rb.group_sum(x, by, 2, comm=world), [0, 1], [0, 77], "77")
    fails(lambda by: rb.bincount(by, comm=world), [0], [-1], "negative")
    fails(lambda fold: rb.binned.sum(x, fold=fold, comm=world), 3, 99, "99")
    # An error after the last exchange is that rank's alone.
    with np.errstate(over="raise"), pytest.raises(FloatingPointError) if is_last else nullcontext():
        rb.sum(1e9, dtype="f8", out=np.zeros((), "f2" if is_last else "f8"), comm=world)
    assert rb.sum(x, comm=world) == 6 * world.size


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


for check in (reductions, products, groups, totals, binned, errors, communicators):
    check()
print(f"<{world.size} ranks of {MPI.get_vendor()[0]}>", flush=True)
