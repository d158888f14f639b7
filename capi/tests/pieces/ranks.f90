! Pieces over ranks, from Fortran. An argument names a mistake for rank 1 to make.
program ranks
  use checks
  use mpi
  use reproblas_exact
  use reproblas_pieces_mpi
  implicit none
  real(dp), target :: x(600)
  real(dp) :: results(30), expected(30)
  type(exact_pieces) :: pieces
  integer :: rank, size, error, n, k

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  x = integers(600) / 7
  x([3, 590]) = [big, -big]
  expected = [(exact_sum(x(k:)), k = 1, 30)]

  if (argument() /= '') then
    call pieces%add_sum(1, x)
    if (rank == 1 .and. argument() == 'shape') call pieces%add_dot(2, x(:3), x(:4))
    if (rank == 1 .and. argument() == 'changed') x(3) = 2 * big
    n = merge(30, 2, rank == 1 .and. argument() == 'count')
    call exact_start(pieces, n, MPI_COMM_WORLD, [rank == 1 .and. argument() == 'roots', (.false., k = 2, n)])
    call exact_wait(pieces, results(:n))
  end if

  ! Each message's room, and one more.
  do n = 4, 21
    if (n > 5 .and. n < 20) cycle
    call add_own(n)
    call exact_global_results(pieces, results(:n), MPI_COMM_WORLD)
    call check(all(same(results(:n), expected(:n))), 'blocking')
    call add_own(n)
    ! Starting waits for no one.
    if (rank == 1) call MPI_Recv(k, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call exact_start(pieces, n, MPI_COMM_WORLD)
    if (rank == 0) call MPI_Ssend(k, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
    results = 0
    call exact_wait(pieces, results(:n))
    call check(all(same(results(:n), expected(:n))), 'non-blocking')
  end do
  if (rank == 0) call pieces%add_squares(1, x)
  call exact_global_results(pieces, results(1), MPI_COMM_WORLD, roots=.true.)
  call check(same(results(1), exact_norm2(x)), 'ranks with no pieces')
  call MPI_Finalize(error)

contains

  subroutine add_own(count)
    integer, intent(in) :: count
    integer :: i
    do i = 1, count
      call pieces%add_sum(i, x(i + rank::size))
    end do
  end subroutine

end program
