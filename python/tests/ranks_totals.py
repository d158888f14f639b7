"""What each rank of a job does: adds during an allreduce, and runs out of memory."""

import threading
from contextlib import nullcontext

import numpy as np
import pytest
import reproblas as rb
from capped import MANY, MIB, WIDE, cap
from mpi4py import MPI
from scipy.sparse import csc_array

world = MPI.COMM_WORLD
is_last = world.rank == world.size - 1


class Meddling(MPI.Intracomm):
    """Has another thread call `meddle` before each message."""

    def Allreduce(self, *arguments):
        thread = threading.Thread(target=self.meddle)
        thread.start()
        thread.join()
        self.messages += 1
        super().Allreduce(*arguments)


def terms_added_meanwhile_count_once():
    kinds = [(rb.Sums, 1j), (rb.Sums, np.inf), (rb.Moments, 0.5), (rb.binned.Binned, 0.5)]
    for kind, term in kinds:
        totals, comm = kind().add(3.0), Meddling(world)
        comm.messages, comm.meddle = 0, lambda totals=totals, term=term: totals.add(term)
        totals.allreduce(comm)
        assert totals == kind().add([3.0] * world.size + [term] * comm.messages)
        assert comm.messages > 0


def all_fail(room, call):
    """Checks that all ranks get one MemoryError if the last has so little room, and can go on."""
    with pytest.raises(MemoryError) as raised, cap(room * MIB) if is_last else nullcontext():
        call()
    assert len(set(world.allgather(str(raised.value)))) == 1
    assert rb.sum(1.0, comm=world) == world.size


def one_rank_runs_out():
    # The last rank has no room for a copy, for wide totals, or for imaginary parts.
    for n, room, theirs in [(MANY, 10, 1.0), (WIDE, 60, 1e100), (2 * MANY, 140, 1j)]:
        sums = rb.Sums(n).add(np.full(n, 1e-100 if is_last else theirs))
        before = sums.to_bytes()
        all_fail(room, lambda sums=sums: sums.allreduce(world))
        assert sums.to_bytes() == before
    all_fail(60, lambda: rb.group_sum([1.0], [2 * MANY], comm=world))
    all_fail(60, lambda: rb.matmul(csc_array((2 * MANY, 1)), [1.0], comm=world))
    all_fail(1, lambda: rb.sum(np.ones((2, 20_000)), 0, comm=world))
    # It has room for three copies of the sums, but not for one more after their messages.
    ones, out = np.broadcast_to(1, (1, 4 * MANY)), np.zeros(4 * MANY, int)
    all_fail(107, lambda: rb.sum(ones, 0, out=out, comm=world))
    assert not out.any()


terms_added_meanwhile_count_once()
one_rank_runs_out()
print("<done>", flush=True)
