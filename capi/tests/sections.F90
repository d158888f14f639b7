! Sections and components give the bits of their contiguous copies. With GLOBAL defined, the same
! goes for the global routines, on two ranks, of which the first has only zeros. With EXACT
! defined, it goes for the module reproblas_exact.
#ifdef GLOBAL
#define SUM_OF(x) reproblas_global_sum(x, MPI_COMM_WORLD)
#define NORM_OF(x) reproblas_global_nrm2(x, MPI_COMM_WORLD)
#define DOT_OF(x, y) reproblas_global_dot(x, y, MPI_COMM_WORLD)
#elif defined(EXACT)
#define SUM_OF(x) exact_sum(x)
#define NORM_OF(x) exact_norm2(x)
#define DOT_OF(x, y) exact_dot(x, y)
#else
#define SUM_OF(x) reproblas_sum(x)
#define NORM_OF(x) reproblas_nrm2(x)
#define DOT_OF(x, y) reproblas_dot(x, y)
#endif
! The assignment makes the copy, so that it doesn't depend on how arguments are passed.
#define SAME(x, copy) copy = x; call same(__LINE__, [copy], SUM_OF(x), NORM_OF(x), DOT_OF(x, x))

program sections
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64
  use reproblas
  use reproblas_exact
#ifdef GLOBAL
  use reproblas_mpi
#endif
  implicit none
#ifdef GLOBAL
  include 'mpif.h'
#endif
  ! Its size is no multiple of a complex number's.
  type particle
    real(dp) :: x = 1, mass = 1000
    complex(dp) :: wave = 0
    real(sp) :: charge = 2
  end type
  type(particle), target :: fixed(7), grid(3, 4)
  type(particle), allocatable :: heap(:)
  type(particle), pointer :: link(:)
  real(dp), pointer :: masses(:)
  real(dp) :: a(20), f(6, 5, 4), deep(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3), weight
  real(dp), allocatable :: v(:), m(:, :), t(:, :, :), field(:, :, :), nothing(:, :)
  complex(dp) :: z(7)
  complex(dp), allocatable :: zs(:)
  integer :: i, low, high, picks(3) = [5, 2, 7]
#ifdef GLOBAL
  integer :: rank, ranks

  call MPI_Init(i)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, i)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, i)
  call check(__LINE__, ranks == 2)
  weight = merge(1, 0, rank == 1)
#else
  weight = 1
#endif

  a = weight * [(sqrt(real(i, dp)), i = 1, size(a))]
  f = weight * reshape([(1 / real(i, dp), i = 1, size(f))], shape(f))
  do i = 1, 7
    z(i) = cmplx(a(i), 100 * a(i + 7), dp)
    fixed(i) = particle(a(i), 1000 * a(i), z(i), weight * i)
  end do
  grid = reshape([fixed, fixed(:5)], shape(grid))
  heap = fixed
  zs = z
  allocate(link(7))
  link = fixed
  masses => fixed%mass

  ! Twice, since a call must not change the array that it is given.
  do i = 1, 2
    SAME(fixed%mass, v)
    SAME(heap%mass, v)
    SAME(link%mass, v)
    SAME(masses, v)
    SAME(grid%mass, m)
    SAME(heap(6:2:-2)%mass, v)
    SAME(link(2:)%mass, v)
    SAME(heap(picks)%mass, v)
    SAME(z%re, v)
    SAME(z%im, v)
    SAME(zs%im, v)
    SAME(zs(2::2)%im, v)
  end do
  call as_argument(heap)
  call check(__LINE__, SUM_OF(heap%charge) == 28)
  call check(__LINE__, SUM_OF(heap%wave) == SUM_OF(z))
  call check(__LINE__, DOT_OF(link%wave, zs) == DOT_OF(z, z))
  call check(__LINE__, reproblas_dotc(heap%wave, z(7:1:-1)) == reproblas_dotc(z, [z(7:1:-1)]))
  call check(__LINE__, DOT_OF(heap%x, z%im) == DOT_OF(a(:7), 100 * a(8:14)))

  SAME(a(20:1:-1), v)
  SAME(a(19:2:-3), v)
  SAME(a(picks), v)
  SAME(f(2:5, 2:4, :), t)
  SAME(f(5:2:-1, 4:2:-1, 4:1:-2), t)
  SAME(f(3, :, :), m)
  SAME(f(2:2, 3:3, :), t)
  SAME(f(2:5, picks(:2), 3), m)
  SAME(transpose(f(:, :, 2)), m)
#ifndef EXACT
  deep = reshape(a(:12), shape(deep))
  call check(__LINE__, SUM_OF(deep(2:, :, :, :, :, :, :, :, :, :, :, :, :, :, :)) == SUM_OF(a(2:12:2)))
#endif

  ! Bounds known only at run time can leave a negative extent.
  allocate(nothing(3, 0))
  low = 5
  do high = 1, 4
    SAME(a(low:high), v)
    SAME(f(:, low:high, 1), m)
    SAME(f(low:high, low:high, 1), m)
    SAME(heap(low:high)%mass, v)
  end do
  SAME(nothing, m)
  SAME(-nothing, m)
  SAME(a(picks(:0)), v)

  ! Elements pair up in Fortran's order, whatever the shapes and directions.
  call pairs(__LINE__, [f(2:5, 2:4, 1)], [f(5:2:-1, 4:2:-1, 2)], DOT_OF(f(2:5, 2:4, 1), f(5:2:-1, 4:2:-1, 2)))
#ifndef EXACT
  call pairs(__LINE__, [f(2:5, 2:4, 1)], [f(1:3, 1:4, 2)], DOT_OF(f(2:5, 2:4, 1), f(1:3, 1:4, 2)))
  call pairs(__LINE__, [a(18:1:-1)], [f(:, 2:4, 3)], DOT_OF(a(18:1:-1), f(:, 2:4, 3)))
  call pairs(__LINE__, [f(2:2, 1:5:2, :)], [f(::2, 3, :)], DOT_OF(f(2:2, 1:5:2, :), f(::2, 3, :)))
  call pairs(__LINE__, [f(:, :2, :2)], [f(2:5, :3, 3:)], DOT_OF(f(:, :2, :2), f(2:5, :3, 3:)))
#endif

  ! A copy of this would overflow the stack under -Ofast.
  allocate(field(0:129, 0:129, 80))
  field = 1e100_dp
  field(1:128, 1:128, :) = weight
  call check(__LINE__, SUM_OF(field(1:128, 1:128, :)) == 128 * 128 * 80)
  call check(__LINE__, DOT_OF(field(1:128, 1:128, :), field(1:128, 1:128, :)) == 128 * 128 * 80)

  deallocate(heap, link, zs, v, m, t, field, nothing)
#ifdef GLOBAL
  call MPI_Finalize(i)
#endif

contains

  subroutine as_argument(particles)
    type(particle), intent(in) :: particles(:)
    SAME(particles%mass, v)
  end subroutine

  subroutine same(line, copy, sum_of, norm_of, dot_of)
    integer, intent(in) :: line
    real(dp), intent(in) :: copy(:), sum_of, norm_of, dot_of
    real(dp) :: expected(2)
    expected = [SUM_OF(copy), NORM_OF(copy)]
    call check(line, all([sum_of, norm_of] == expected))
    if (weight > 0) call check(line, abs(sum_of - sum(copy)) <= 1e-12_dp * sum_of)
    call pairs(line, copy, copy, dot_of)
  end subroutine

  subroutine pairs(line, x, y, dot_of)
    integer, intent(in) :: line
    real(dp), intent(in) :: x(:), y(:), dot_of
    call check(line, dot_of == DOT_OF(x, y))
    if (weight > 0) call check(line, abs(dot_of - sum(x * y)) <= 1e-12_dp * dot_of)
  end subroutine

  subroutine check(line, holds)
    integer, intent(in) :: line
    logical, intent(in) :: holds
    if (holds) return
    print '(a, i0)', 'wrong: sections.F90, line ', line
    error stop
  end subroutine

end program
