! Runs the manual's Fortran examples on two ranks. Where big terms cancel between them, only an exact sum is right.
program host
  use, intrinsic :: iso_fortran_env, only: real64
  use checks, only: big, check, dp, nan, same
  use mpi
  implicit none
  integer, parameter :: nx = 2, ny = 2, comm = MPI_COMM_WORLD
  type tile
    real(dp), dimension(0:nx + 1, 0:ny + 1) :: r, w, density
    real(dp) :: volume
  end type
  logical, parameter :: ocean(nx, ny) = reshape([.true., .true., .true., .false.], [nx, ny])
  real(dp), parameter :: area(nx, ny) = reshape([1, 2, 3, 4], [nx, ny])
  real(dp) :: cancelling
  integer :: rank, error

  call MPI_Init(error)
  call MPI_Comm_rank(comm, rank, error)
  cancelling = merge(big, -big, rank == 0)
  call readme()
  call functions()
  call residual()
  call accumulator()
  call pieces_of_tiles()
  call assembly()
  call local_rounding()
  call coordinates()
  call MPI_Finalize(error)

contains

  ! The value, but for the first cell and a halo of NaNs.
  function field(first, value)
    real(dp), intent(in) :: first, value
    real(dp) :: field(0:nx + 1, 0:ny + 1)
    field = nan()
    field(1:nx, 1:ny) = value
    field(1, 1) = first
  end function

  subroutine readme()
    include 'README-fortran-1.head'
    real(dp) :: density(0:nx + 1, 0:ny + 1, 3), mass
    density = spread(field(cancelling, 1.0_dp), 3, 3)
    include 'README-fortran-1.body'
    call check(same(mass, 30.0_dp), 'the README')
  end subroutine

  subroutine functions()
    include 'fortran-fortran-1.head'
    real(dp) :: t(0:nx + 1, 0:ny + 1, 3), salt(nx, ny, 3), column(nx, ny), heat
    t = spread(field(cancelling, 1.0_dp), 3, 3)
    salt = reshape([big * area, area, -big * area], shape(salt))
    include 'fortran-fortran-1.body'
    call check(all(same(column, area)) .and. same(heat, 30.0_dp), 'functions')
  end subroutine

  subroutine residual()
    use reproblas_exact
    integer, parameter :: row_start(3) = [1, 3, 4], column(3) = [1, 2, 2]
    real(dp), parameter :: a(3) = [big, 1.0_dp, 2.0_dp], x(2) = [1, 3], b(2) = [big, 10.0_dp]
    real(dp) :: r(2)
    include 'fortran-fortran-2.body'
    call check(all(same(r, [-3.0_dp, 4.0_dp])), 'a residual')
  end subroutine

  subroutine accumulator()
    use reproblas_exact
    use reproblas_exact_mpi
    include 'fortran-fortran-3.head'
    type(tile) :: tiles(2)
    integer :: k
    do k = 1, 2
      tiles(k)%density = field(cancelling, 1.0_dp)
      tiles(k)%volume = k
    end do
    include 'fortran-fortran-3.body'
    call check(same(mass%value(), 18.0_dp), 'an accumulator')
  end subroutine

  subroutine pieces_of_tiles()
    include 'solver-fortran-1.head'
    integer :: t
    allocate (tiles(2))
    do t = 1, 2
      tiles(t)%r = field(2.0_dp, 2.0_dp)
      tiles(t)%w = field(cancelling, real(t, dp))
    end do
    include 'solver-fortran-1.body'
    call check(all(same(dots, [36.0_dp, 8.0_dp])), 'pieces')
  end subroutine

  ! Each rank has two bars of a chain. The ranks share the node with id 2.
  subroutine assembly()
    include 'solver-fortran-2.head'
    integer, parameter :: node(2, 2) = reshape([1, 2, 2, 3], [2, 2])
    real(dp), parameter :: push(3) = [1, 2, 3]
    real(dp) :: force(3, 2, 2), f(3, 3)
    integer :: global_id(3), i
    global_id = 2 * rank + [0, 1, 2]
    force = spread(spread(push, 2, 2), 3, 2)
    include 'solver-fortran-2.body'
    do i = 1, 3
      call check(all(same(f(:, i), merge(1, 2, mod(global_id(i), 4) == 0) * push)), 'assembly')
    end do
  end subroutine

  subroutine local_rounding()
    use reproblas_exact
    use reproblas_exact_mpi
    real(dp) :: r(2), u(2), wrong, right
    r = [cancelling, 1.0_dp]
    u = 1
    include 'solver-fortran-3.body'
    call check(same(wrong, 0.0_dp) .and. same(right, 2.0_dp), 'rounding a local sum')
  end subroutine

  ! Point 6, of a block that starts at 5.
  subroutine coordinates()
    integer, parameter :: first = 5, i = 1
    real(dp), parameter :: h = 0.1_dp, block_origin = first * h
    real(dp) :: wrong, right
    include 'solver-fortran-4.body'
    call check(same(right, 6 * h) .and. .not. same(wrong, right), 'coordinates')
  end subroutine

end program
