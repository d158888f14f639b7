! Usage: global_sums RANKS [fold]
!
! The global routines give the bits of the serial ones. With a second argument the ranks disagree
! on the fold, which must end the job.
program global_sums
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64
  use mpi_f08
  use reproblas
  use reproblas_mpi
  implicit none
  interface
    integer function collectives() bind(c)
    end function
  end interface
  integer, parameter :: n = 1000
  real(dp) :: x(n), field(0:3, 0:3)
  real(sp) :: y(n)
  complex(dp) :: z(n)
  complex(sp) :: c(n)
  type(MPI_Comm) :: half
  integer :: rank, ranks, world, i, a, b, fold
  character(8) :: argument

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  world = MPI_COMM_WORLD%mpi_val
  call get_command_argument(1, argument)
  read (argument, *) i
  call check(ranks == i, 'the number of ranks')

  x = [(sin(real(i, dp)) * 2.0_dp**mod(i, 50), i = 1, n)]
  y = real(x, sp)
  z = cmplx(x, x(n:1:-1), dp)
  c = cmplx(z, kind=sp)

  call get_command_argument(2, argument)
  if (argument == 'fold') print *, reproblas_global_sum(x, world, fold=3 + rank)

  ! The first rank has nothing.
  a = max(rank - 1, 0) * n / (ranks - 1) + 1
  b = rank * n / (ranks - 1)
  do fold = 3, 4
    associate (xs => x(a:b), ys => y(a:b), zs => z(a:b), cs => c(a:b))
      call check(reproblas_global_sum(xs, world, fold=fold) == reproblas_sum(x, fold=fold), 'd sum')
      call check(reproblas_global_sum(ys, world, fold=fold) == reproblas_sum(y, fold=fold), 's sum')
      call check(reproblas_global_sum(zs, world, fold=fold) == reproblas_sum(z, fold=fold), 'z sum')
      call check(reproblas_global_sum(cs, world, fold=fold) == reproblas_sum(c, fold=fold), 'c sum')
      call check(reproblas_global_dot(xs, -xs, world, fold=fold) == reproblas_dot(x, -x, fold=fold), 'd dot')
      call check(reproblas_global_dot(ys, -ys, world, fold=fold) == reproblas_dot(y, -y, fold=fold), 's dot')
      call check(reproblas_global_dot(zs, -zs, world, fold=fold) == reproblas_dot(z, -z, fold=fold), 'z dot')
      call check(reproblas_global_dot(cs, -cs, world, fold=fold) == reproblas_dot(c, -c, fold=fold), 'c dot')
      call check(reproblas_global_dotc(zs, zs + 1, world, fold=fold) == reproblas_dotc(z, z + 1, fold=fold), 'z dotc')
      call check(reproblas_global_dotc(cs, cs + 1, world, fold=fold) == reproblas_dotc(c, c + 1, fold=fold), 'c dotc')
      call check(reproblas_global_nrm2(xs, world, fold=fold) == reproblas_nrm2(x, fold=fold), 'd nrm2')
      call check(reproblas_global_nrm2(ys, world, fold=fold) == reproblas_nrm2(y, fold=fold), 's nrm2')
      call check(reproblas_global_nrm2(zs, world, fold=fold) == reproblas_nrm2(z, fold=fold), 'z nrm2')
      call check(reproblas_global_nrm2(cs, world, fold=fold) == reproblas_nrm2(c, fold=fold), 'c nrm2')
    end associate
  end do

  do fold = 2, 13
    i = collectives()
    call check(reproblas_global_sum(x(a:b), world, fold=fold) == reproblas_sum(x, fold=fold), 'each fold')
    call check(collectives() - i == merge(1, 2, fold <= 12), 'the number of collectives')
  end do

  field = huge(field)
  field(1:2, 1:2) = 1
  call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), rank, half)
  call MPI_Comm_size(half, i)
  call check(reproblas_global_sum(field(1:2, 1:2), half%mpi_val) == 4 * i, 'a sub-communicator')
  call MPI_Comm_free(half)
  call check(reproblas_global_sum(field(1:2, 1:2), MPI_COMM_SELF%mpi_val) == 4, 'one rank alone')
  call MPI_Finalize()

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

end program
