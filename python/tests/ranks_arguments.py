"""What each rank of test_ranks_arguments.py's job does: no split changes what arguments mean."""

import numpy as np
import pandas as pd
import pytest
import reproblas as rb
import scipy.sparse as sp
from mpi4py import MPI
from support import assert_same

world = MPI.COMM_WORLD
BIG = 2**53 + 1


def splits(length):
    """This rank's rows in each of some splits over two ranks."""
    for cut in sorted({0, 1, length // 2, length - 1}):
        yield slice(cut, None) if world.rank else slice(cut)


def check(function, *operands):
    expected = function(*operands, comm=None)
    for mine in splits(len(operands[0])):
        found = function(*(each[mine] for each in operands), comm=world)
        assert_same(found, expected)
        assert_same(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))


def refused(kind, reason, function, *operands):
    for mine in splits(len(operands[0])):
        with pytest.raises(kind, match=reason):
            function(*(each[mine] for each in operands), comm=world)


def integers():
    keys = np.array([0, 1, 1, 1])
    calls = [
        rb.sum,
        lambda a, comm: rb.dot(a, 0 * a + 1, comm=comm),
        lambda a, comm: rb.matmul(np.tile(a, (2, 1)), np.ones((len(a), 2), int), comm=comm),
        lambda a, comm: rb.matmul(sp.csr_array(a[None]), 0 * a + 1, comm=comm),
        lambda a, comm: rb.group_sum(a, 0 * a, comm=comm),
    ]
    # In most splits, only one rank has a large integer.
    for a in map(np.array, [[1, 2, 3, 4], [1, 2, BIG, 5], [3, 2**63 - 1, 2**62, -(2**62) - 9]]):
        for function in [*calls, rb.mean, rb.var, rb.norm, rb.digest, rb.binned.sum]:
            check(function, a)
        check(lambda a, w, comm: rb.average(a, weights=w, comm=comm), a, a[::-1])
        check(rb.group_var, a, keys)
        check(rb.bincount, keys, a)
        check(rb.binned.dot, a, keys * 0.1)
    # Each rank's own sum may fit.
    for function in calls:
        refused(OverflowError, "too large", function, np.full(4, 2**61))
    with pytest.raises(OverflowError):
        rb.allreduce([1, 2**62], world)
    nullable = pd.array([None, BIG, 1, 1], "Int64")
    for function in rb.sum, rb.nansum, rb.nanmean, lambda a, comm: rb.dot(a, a, comm=comm):
        check(function, nullable)


def weights():
    field, w = np.arange(36.0).reshape(6, 3, 2) ** 2, np.array([[1, 1], [2, 2], [5, 5]])

    def average(axis, weights):
        return lambda a, comm: rb.average(a, axis, weights, comm=comm)

    refused(ValueError, "as many axes", average((0, 2), w), field)
    refused(ValueError, "as many axes", average((1, 0), np.ones((3, 3))), field[..., 0])
    refused(ValueError, "no effect", average(0, w), field)
    check(average((0, 1, 2), w), field)
    check(average((0, 1), w[None]), field)
    for each in np.arange(6.0), np.arange(6.0)[:, None, None], field[:, :, :1]:
        check(lambda a, w, comm: rb.average(a, 0, w, comm=comm), field, each)
    check(lambda a, w, comm: rb.average(a, (0, 2), w, comm=comm), field, field[:, :, :1])


def masks():
    m = np.ma.array(np.arange(12).reshape(4, 3), mask=[[0, 1, 1]] * 3 + [[1, 0, 1]])
    for function in [
        lambda a, comm: rb.sum(a, 0, comm=comm),
        lambda a, comm: rb.mean(a, 0, comm=comm),
        lambda a, comm: rb.average(a, 0, np.ones(len(a)), True, comm=comm)[1],
        lambda a, comm: rb.norm(a, axis=0, comm=comm),
        lambda a, comm: rb.dot(a[:, 2], np.ones(len(a)), comm=comm),
        lambda a, comm: rb.matmul(np.ones(len(a)), a, comm=comm),
        lambda a, comm: rb.matmul(sp.csr_array(np.ones((1, len(a)))), a, comm=comm),
        lambda a, comm: rb.group_sum(a, np.zeros(len(a), int), comm=comm),
        lambda a, comm: rb.binned.sum(a[:, 2], comm=comm),
    ]:
        for a in m, m.astype(float):
            # A rank with no rows passes a plain array.
            check(lambda a, comm, f=function: f(a if len(a) else a.data, comm), a)


def labels():
    frame = pd.DataFrame({"a": pd.array([1, 2, 3, BIG], "Int64"), "b": [10, 20, 30, 40]})
    for function in [
        lambda a, comm: rb.sum(a, 0, comm=comm),
        lambda a, comm: rb.average(a, 0, comm=comm),
        lambda a, comm: rb.norm(a, axis=0, comm=comm),
        lambda a, comm: rb.group_sum(a, np.zeros(len(a), int), comm=comm),
        lambda a, comm: rb.matmul(np.ones(len(a)), a, comm=comm),
        lambda a, comm: rb.matmul(sp.csr_array(np.ones((1, len(a)))), a, comm=comm),
        lambda a, comm: rb.binned.gemm(np.ones((1, len(a))), a, comm=comm),
    ]:
        check(function, frame)
        with pytest.raises(ValueError, match="disagree"):
            function(frame[["b", "a"]] if world.rank else frame, world)


def results():
    a = np.ones((2, 2))
    column = a[:, :1] if world.rank else a[:, 0]
    for call in [
        lambda: rb.sum(a, dtype=complex if world.rank else float, comm=world),
        lambda: rb.matmul(a, column, comm=world),
        lambda: rb.dot(column.T, a, comm=world),
        lambda: rb.matmul(sp.csr_array(a), column, comm=world),
    ]:
        with pytest.raises(ValueError, match="disagree"):
            call()


for each in (integers, weights, masks, labels, results):
    each()
print(f"<{world.size} ranks>", flush=True)
