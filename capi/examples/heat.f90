! Heat that spreads from a hot spot, in implicit steps that are solved by conjugate gradients. It
! prints the same bits on any number of ranks, threads and tiles.
!
!   mpifort -O2 -ffp-contract=off -fopenmp heat.f90 $(pkg-config --cflags --libs reproblas-fortran reproblas-mpi)
!   mpirun -n 2 ./a.out [CELLS [TILES [plain]]]
!
! The grid has CELLS by CELLS. Each rank has a strip of it, which its threads share as TILES by TILES
! tiles. With `plain` the dot products are ordinary sums, for comparison.
program heat
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit
  use mpi
  use reproblas_exact_mpi, only: reproblas_global_digest
  use reproblas_pieces_mpi
  implicit none
  integer, parameter :: steps = 3, max_iterations = 10000
  real(dp), parameter :: diffusion = 20, tolerance = 1e-14_dp

  ! The temperature u solves A u = b. Pieces are read where they lie, so their arrays are targets.
  real(dp), allocatable, target, dimension(:, :) :: u, b, r, p, w
  type(exact_pieces) :: pieces
  real(dp) :: plain_sum, start, totals(3)
  integer :: n, side, rank, ranks, first, last, step, iterations, error
  logical :: is_plain

  call MPI_Init_thread(MPI_THREAD_FUNNELED, step, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  n = argument(1, default=100)
  side = argument(2, default=2)
  is_plain = command_argument_count() > 2
  if (n < max(ranks, 8) .or. side < 1) error stop 'usage: heat [CELLS [TILES [plain]]], with CELLS >= 8 and a row for each rank'

  ! Indices are global, so no value depends on where a strip begins. The halo is cold at the walls.
  first = n * rank / ranks + 1
  last = n * (rank + 1) / ranks
  allocate(u(0:n + 1, first - 1:last + 1), source=0.0_dp)
  allocate(b, r, p, w, source=u)
  u(n / 8:n / 4, max(first, n / 8):min(last, n / 5)) = 25

  start = MPI_Wtime()
  iterations = 0
  do step = 1, steps
    b = u
    call solve()
  end do
  if (rank == 0) write (error_unit, '(a, f9.4)') 'seconds', MPI_Wtime() - start

  ! A sum and two norms, from one collective.
  call find_residual()
  call pieces%add_sum(1, u(1:n, first:last))
  call pieces%add_squares(2, r(1:n, first:last))
  call pieces%add_squares(3, b(1:n, first:last))
  call exact_global_results(pieces, totals, MPI_COMM_WORLD, roots=[.false., .true., .true.])
  associate (digest => reproblas_global_digest(u(1:n, first:last), MPI_COMM_WORLD))
    if (rank == 0) print '(a, i0, /, 2(a, es23.16, /), a, z16.16)', 'iterations ', iterations, &
      'heat', totals(1), 'residual', totals(2) / totals(3), 'digest ', digest
  end associate
  if (.not. totals(2) < 1e-10_dp * totals(3)) error stop 'the solution is wrong'
  call MPI_Finalize(error)

contains

  subroutine solve()
    real(dp) :: rr, old_rr, first_rr, pw, alpha
    integer :: iteration, t, i0, i1, j0, j1

    call find_residual()
    p = r
    plain_sum = 0
    call add_dot(r, r, 1, n, first, last)
    rr = global_dot()
    first_rr = rr

    do iteration = 1, max_iterations
      if (rr <= tolerance**2 * first_rr) return
      iterations = iterations + 1
      call fill_halo(p)
      ! Each thread names its tiles as it makes them, and reads them while they are in its cache.
      !$omp parallel do private(i0, i1, j0, j1)
      do t = 0, side**2 - 1
        call bounds(t, i0, i1, j0, j1)
        call multiply(p, w, i0, i1, j0, j1)
        call add_dot(p, w, i0, i1, j0, j1)
      end do
      pw = global_dot()
      alpha = rr / pw

      !$omp parallel do private(i0, i1, j0, j1)
      do t = 0, side**2 - 1
        call bounds(t, i0, i1, j0, j1)
        r(i0:i1, j0:j1) = r(i0:i1, j0:j1) - alpha * w(i0:i1, j0:j1)
        call add_dot(r, r, i0, i1, j0, j1)
      end do
      ! u is no part of r.r, so it can change while that travels.
      old_rr = rr
      if (.not. is_plain) call exact_start(pieces, 1, MPI_COMM_WORLD)
      !$omp parallel do
      do t = first, last
        u(1:n, t) = u(1:n, t) + alpha * p(1:n, t)
      end do
      if (is_plain) then
        rr = global_dot()
      else
        call exact_wait(pieces, rr)
      end if

      !$omp parallel do
      do t = first, last
        p(1:n, t) = r(1:n, t) + rr / old_rr * p(1:n, t)
      end do
    end do
    error stop 'no convergence'
  end subroutine

  ! The dummy arguments are targets too, and of assumed shape, so that none is a copy.
  subroutine add_dot(x, y, i0, i1, j0, j1)
    real(dp), intent(in), target :: x(0:, first - 1:), y(0:, first - 1:)
    integer, intent(in) :: i0, i1, j0, j1
    real(dp) :: part
    if (is_plain) then
      part = sum(x(i0:i1, j0:j1) * y(i0:i1, j0:j1))
      !$omp atomic
      plain_sum = plain_sum + part
    else
      call pieces%add_dot(1, x(i0:i1, j0:j1), y(i0:i1, j0:j1))
    end if
  end subroutine

  real(dp) function global_dot() result(total)
    if (is_plain) then
      call MPI_Allreduce(plain_sum, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
      plain_sum = 0
    else
      call exact_global_results(pieces, total, MPI_COMM_WORLD)
    end if
  end function

  ! y = A x on a tile. The parentheses fix one order of additions for every cell.
  subroutine multiply(x, y, i0, i1, j0, j1)
    real(dp), intent(in) :: x(0:n + 1, first - 1:last + 1)
    real(dp), intent(inout) :: y(0:n + 1, first - 1:last + 1)
    integer, intent(in) :: i0, i1, j0, j1
    integer :: i, j
    do j = j0, j1
      do i = i0, i1
        y(i, j) = (1 + 4 * diffusion) * x(i, j) - diffusion * ((x(i - 1, j) + x(i + 1, j)) + (x(i, j - 1) + x(i, j + 1)))
      end do
    end do
  end subroutine

  subroutine find_residual()
    call fill_halo(u)
    call multiply(u, w, 1, n, first, last)
    r(1:n, first:last) = b(1:n, first:last) - w(1:n, first:last)
  end subroutine

  subroutine bounds(tile, i0, i1, j0, j1)
    integer, intent(in) :: tile
    integer, intent(out) :: i0, i1, j0, j1
    i0 = 1 + n * mod(tile, side) / side
    i1 = n * (mod(tile, side) + 1) / side
    j0 = first + (last - first + 1) * (tile / side) / side
    j1 = first + (last - first + 1) * (tile / side + 1) / side - 1
  end subroutine

  subroutine fill_halo(x)
    real(dp), intent(inout) :: x(0:n + 1, first - 1:last + 1)
    integer :: below, above
    below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(x(1, last), n, MPI_DOUBLE_PRECISION, above, 0, x(1, first - 1), n, MPI_DOUBLE_PRECISION, below, 0, &
      MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Sendrecv(x(1, first), n, MPI_DOUBLE_PRECISION, below, 0, x(1, last + 1), n, MPI_DOUBLE_PRECISION, above, 0, &
      MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end subroutine

  integer function argument(position, default)
    integer, intent(in) :: position, default
    character(32) :: text
    integer :: status
    argument = default
    if (command_argument_count() < position) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0) argument = -1
  end function

end program
