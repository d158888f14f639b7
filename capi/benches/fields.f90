! The sums of many small fields over all ranks, beside plain sums and one MPI_Allreduce.
program fields
  use mpi_f08
  use reproblas_exact_mpi
  use timing
  implicit none
  integer, parameter :: count = 40, repeats = 200
  real(dp), allocatable :: f(:, :, :)
  real(dp) :: totals(count), ours(rounds), plain(rounds), start
  character(64) :: name
  integer :: rank, ranks, power, n, round, i, k

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (rank == 0) print '(/, a, i0, a, /)', '### Fortran, on ', ranks, ' ranks'
  if (rank == 0) print '(a)', '| | µs a call | ÷ plain |', '|---|--:|--:|'
  do power = 2, 5
    n = 2**power
    allocate(f(n, n, count))
    call random_number(f)
    f = (f - 0.5_dp) / 3
    do round = 1, rounds
      call MPI_Barrier(MPI_COMM_WORLD)
      start = now()
      do i = 1, repeats
        totals = [(sum(f(:, :, k)), k = 1, count)]
        call MPI_Allreduce(MPI_IN_PLACE, totals, count, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
      end do
      plain(round) = (now() - start) / repeats / 1000
      start = now()
      do i = 1, repeats
        totals = exact_global_sums(f, MPI_COMM_WORLD)
      end do
      ours(round) = (now() - start) / repeats / 1000
    end do
    write (name, '(3(a, i0))') '`exact_global_sums` of ', count, ' fields of ', n, '×', n
    if (rank == 0) call report(trim(name), ours, plain)
    deallocate(f)
  end do
  call MPI_Finalize()
end program
