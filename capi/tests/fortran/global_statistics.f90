! The reductions of statistics.f90, over any number of ranks. An argument names a mistake to make.
program global_statistics
  use checks
  use reproblas_exact_mpi
  implicit none
  include 'mpif.h'
  real(dp) :: g(8, 2), each(3, 2)
  complex(sp) :: z
  integer :: comm, lo, hi, keys(8) = [1, 1, 1, 1, 2, 2, 2, 2]
  integer(int32) :: rank, count, status

  call MPI_Init(status)
  comm = MPI_COMM_WORLD
  call MPI_Comm_rank(comm, rank, status)
  call MPI_Comm_size(comm, count, status)
  ! The last rank has row 8. With three or more, the first has none.
  lo = 8 * rank**2 / count**2 + 1
  hi = 8 * (rank + 1)**2 / count**2
  g = spread(2.0_dp**50 + [2, 4, 4, 4, 5, 5, 7, 9], 2, 2)
  each = rank

  select case (argument())
  case ('key')
    print *, exact_global_group_sum(g, keys + rank, 2, comm)
  case ('each')
    call exact_allreduce(each(:rank + 1, :), comm)
  case ('ddof')
    print *, exact_global_var(g, comm, ddof=rank)
  end select

  associate (mine => g(lo:hi, :), half => keys(lo:hi) == 2)
    call check(same(exact_global_var(mine, comm), 4d0) .and. same(exact_global_std(mine, comm, ddof=12), 4d0), 'a variance')
    call check(same(exact_global_var(mine, comm, half), 2.75d0), 'a masked variance')
    call check(same(exact_global_var(mine, comm, weight=0.5d0, ddof=6), 16d0), 'a weighted variance')
    call check(same(exact_global_asum(2.0_dp**50 + 5 - mine, comm), 24d0), 'an absolute sum')
    call check(all(same(exact_global_group_sum(mine, keys(lo:hi), 3, comm, half), [0d0, 2d0**53 + 52, 0d0])), 'groups')
    call check(all(same(exact_global_group_mean(mine, keys(lo:hi), 2, comm, weight=2d0), 2d0**50 + [3.5d0, 6.5d0])), 'means')
  end associate

  call check(all(exact_global_first_nonfinite(g(lo:hi, :), comm) == [-1, 0, 0]), 'all finite')
  g(8, :) = nan()
  call check(all(exact_global_first_nonfinite(g(lo:hi, :), comm) == [count - 1, 8 - 8 * (count - 1)**2 / count**2, 1]), 'a NaN')
  call check(all(exact_global_first_nonfinite(g, comm, rank >= count / 2) == [count / 2, 8, 1]), 'the lowest rank')

  each(3, 2) = merge(big, merge(-big, 1d0, rank == count - 1), rank == 0)
  call exact_allreduce(each(::2, :), comm)
  call check(all(same(each(2, :), real(rank, dp))) .and. all(same(each(1, :), real(count * (count - 1) / 2, dp))), 'each element')
  call check(same(each(3, 2), merge(big, real(count - 2, dp), count == 1)), 'an element whose terms cancel')
  z = (1, 2)
  call exact_allreduce(z, comm)
  call check(z == count * (1, 2), 'a complex scalar')
  call MPI_Finalize(status)
end program
