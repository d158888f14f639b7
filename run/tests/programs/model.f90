! Prints a digest of each of some results from LAPACK, matmul and the intrinsic functions.
program model
  use iso_fortran_env, only: int64
  implicit none
  integer, parameter :: n = 120, m = 30
  real(8) :: a(n, n), b(n, n), c(n, n), s(m), work(20 * n), x(20000)
  complex(8) :: z(m, m), values(m), vectors(m, m), zwork(4 * m)
  integer :: pivots(n), info, i
  integer(int64) :: state = 1

  do i = 1, size(x)
    state = mod(state * 48271, 2147483647_int64)
    x(i) = state / 2147483647d0
  end do
  a = reshape(x, [n, n]) - 0.5d0

  b = a
  c = transpose(a)
  call dgesv(n, n, b, n, pivots, c, n, info)
  if (info /= 0 .or. maxval(abs(matmul(a, c) - transpose(a))) > 1d-9) error stop 'dgesv'
  call show('solve', pack(c, .true.))
  call show('matmul', pack(matmul(a, a), .true.))

  b = a
  call dgesvd('N', 'N', n, m, b, n, s, c, n, c, n, work, size(work), info)
  if (info /= 0) error stop 'dgesvd'
  call show('svd', s)

  z = cmplx(a(:m, :m), a(m + 1:2 * m, :m), 8)
  call zgeev('N', 'V', m, z, m, values, vectors, m, vectors, m, zwork, size(zwork), work, info)
  if (info /= 0) error stop 'zgeev'
  call show('eig', transfer(vectors, x))

  call show('functions', [exp(x), log(x), cos(x), x**0.3d0, erf(x), gamma(x), bessel_j0(9 * x(:500))])
  call show('complex', transfer([sqrt(values), log(values), exp(values), acos(values)], x))
  call show('single', real([exp(real(x)), sin(real(x)), tanh(real(x))], 8))

contains

  subroutine show(name, numbers)
    character(*), intent(in) :: name
    real(8), intent(in) :: numbers(:)
    integer(int64) :: digest
    integer :: j
    digest = 0
    do j = 1, size(numbers)
      digest = ieor(ishftc(digest, 7), transfer(numbers(j), digest))
    end do
    print '(a, 1x, z16.16)', name, digest
  end subroutine
end program
