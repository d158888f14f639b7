! The module reproblas_exact_mpi. The first rank has no terms. An argument names a mistake to make.
program ranks
  use checks
  use reproblas_exact
  use reproblas_exact_mpi
#ifdef F08
  use mpi_f08
#endif
  implicit none
#ifdef F08
  type(MPI_Comm) :: comm
#else
  include 'mpif.h'
  integer :: comm
#endif
  real(dp) :: f(12, 5, 4), area(12, 5)
  complex(sp) :: c(12)
  logical :: ocean(12, 5)
  type(exact_accumulator) :: s, grid(3, 2)
  integer(int32) :: rank, count, status
  integer :: lo, hi, k

  call MPI_Init(status)
  comm = MPI_COMM_WORLD
  call MPI_Comm_rank(comm, rank, status)
  call MPI_Comm_size(comm, count, status)
  call check(count == 3, 'three ranks')
  lo = merge(6, 1, rank == 2)
  hi = merge(12, 5 * rank, rank == 2)
  f = reshape(integers(size(f)), shape(f)) / 7
  area = abs(f(:, :, 4)) + 1
  ocean = f(:, :, 3) > -2
  c = cmplx(f(:, 1, 1), f(:, 2, 1), sp)
  f([1, 12], 1, 1) = [big, -big]
  ocean([1, 12], 1) = .true.
  area(12, 1) = area(1, 1)

  select case (argument())
  case ('fields')
    print *, exact_global_sums(f(:, :, :rank + 1), comm)
  case ('mask')
    print *, exact_global_sum(f, comm, ocean(:merge(11, 12, rank == 1), :))
  case ('comm')
    print *, exact_global_sum(f, 1.0_dp)
  case ('null')
    print *, exact_global_sum(f, MPI_COMM_NULL)
  end select

  associate (mine => f(lo:hi, :, :), mask => ocean(lo:hi, :), weight => area(lo:hi, :))
    call check(same(exact_global_sum(mine, comm), exact_sum(f)), 'a sum')
    call check(same(exact_global_sum(mine, comm, mask, weight), exact_sum(f, ocean, area)), 'a weighted sum')
    call check(same(exact_global_mean(mine, comm, mask), exact_mean(f, ocean)), 'a mean')
    call check(same(exact_global_mean(mine, comm, weight=weight), exact_mean(f, weight=area)), 'a weighted mean')
    call check(same(exact_global_dot(mine(:, :, 1), weight, comm, mask), exact_dot(f(:, :, 1), area, ocean)), 'a dot')
    call check(same(exact_global_norm2(mine, comm, mask), exact_norm2(f, ocean)), 'a norm')
    call check(reproblas_global_digest(mine, comm) == reproblas_digest(f), 'a digest')
    call check(all(same(exact_global_sums(mine, comm, mask, weight), [(exact_sum(f(:, :, k), ocean, area), k = 1, 4)])), &
      'a sum for each field')
    call s%add(mine)
    do k = 1, 2
      call grid(1, k)%add(mine(:, :, k))
      call grid(2, k)%add(1.0_dp)
      call grid(3, k)%add(real(rank * k, dp))
    end do
  end associate
  call check(exact_global_sum(c(lo:hi), comm) == exact_sum(c), 'a complex sum')
  call check(all(exact_global_sums([1.0_dp, real(rank, dp)] * 2, comm) == 6), 'a number for each field')
  call check(size(exact_global_sums(f(:, :, :0), comm)) == 0, 'no fields')
  call check(same(exact_global_sum(double(int(rank, int64)), comm), double(3_int64)), 'subnormal scalars')

  call exact_allreduce(s, comm)
  call check(same(s%value(), exact_sum(f)), 'an accumulator')
  call exact_allreduce(grid(::2, :), comm)
  call check(all(same([grid%value()], [exact_sum(f(:, :, 1)), 1d0, 3d0, exact_sum(f(:, :, 2)), 1d0, 6d0])), 'accumulators')
  call MPI_Finalize(status)
end program
