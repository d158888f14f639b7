! Heat spreads through an ocean with an island, and is rescaled by a global sum after each step.
! One wrong bit in that sum would change the whole field. Yet the digest is the same on any number
! of ranks and threads:
!
!   mpifort -fopenmp ocean.f90 $(pkg-config --cflags --libs reproblas-fortran reproblas-mpi) -o ocean
!   OMP_NUM_THREADS=2 mpirun -n 4 ./ocean
program ocean
  use, intrinsic :: iso_fortran_env, only: dp => real64, int64
  use mpi_f08
  use reproblas_exact
  use reproblas_exact_mpi
  implicit none
  integer, parameter :: nx = 96, ny = 60, nz = 4, tile = 16
  type(MPI_Comm) :: comm
  ! Each rank has the rows from first to last, and a halo around them.
  real(dp), allocatable :: t(:, :, :), area(:, :)
  logical, allocatable :: wet(:, :)
  type(exact_accumulator) :: heat
  real(dp) :: by_level(nz)
  integer(int64) :: digest
  integer :: rank, ranks, provided, first, last, step, i, j

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  comm = MPI_COMM_WORLD
  call MPI_Comm_rank(comm, rank)
  call MPI_Comm_size(comm, ranks)
  if (ranks > ny) error stop 'there are more ranks than rows'
  first = rank * ny / ranks + 1
  last = (rank + 1) * ny / ranks
  allocate(t(0:nx + 1, first - 1:last + 1, nz), source=0.0_dp)
  allocate(area(nx, first:last), wet(nx, first:last))
  do concurrent (i = 1:nx, j = first:last)
    wet(i, j) = (i - 40)**2 + (j - 25)**2 > 150
    area(i, j) = 1 + j / 7.0_dp
    if (wet(i, j)) t(i, j, :) = [1, 3, 5, 7] / (1.0_dp + mod(i * j, 37))
  end do

  do step = 1, 20
    call exchange_halos()
    call diffuse()
    heat = exact_accumulator()
    !$omp parallel do reduction(+:heat)
    do i = 1, nx, tile
      call heat%add(t(i:i + tile - 1, first:last, :), mask=wet(i:i + tile - 1, :), weight=area(i:i + tile - 1, :))
    end do
    call exact_allreduce(heat, comm)
    t = t / heat%value()
  end do

  by_level = exact_global_sums(t(1:nx, first:last, :), comm, mask=wet, weight=area)
  digest = reproblas_global_digest(t(1:nx, first:last, :), comm)
  if (rank == 0) print '(a, *(f20.17))', 'heat by level', by_level
  if (rank == 0) print '(a, z16.16)', 'digest ', digest
  call MPI_Finalize()

contains

  subroutine exchange_halos()
    integer :: k, south, north
    south = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    north = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    do k = 1, nz
      call MPI_Sendrecv(t(:, last, k), nx + 2, MPI_DOUBLE_PRECISION, north, 0, &
        t(:, first - 1, k), nx + 2, MPI_DOUBLE_PRECISION, south, 0, comm, MPI_STATUS_IGNORE)
      call MPI_Sendrecv(t(:, first, k), nx + 2, MPI_DOUBLE_PRECISION, south, 0, &
        t(:, last + 1, k), nx + 2, MPI_DOUBLE_PRECISION, north, 0, comm, MPI_STATUS_IGNORE)
    end do
  end subroutine

  subroutine diffuse()
    real(dp), allocatable :: old(:, :, :)
    allocate(old, source=t)
    do concurrent (i = 1:nx, j = first:last, wet(i, j))
      t(i, j, :) = (4 * old(i, j, :) + (old(i - 1, j, :) + old(i + 1, j, :)) + (old(i, j - 1, :) + old(i, j + 1, :))) / 8
    end do
  end subroutine

end program
