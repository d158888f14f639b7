! matmul for every shape and layout, on whole numbers, so that libgfortran's for integers is the oracle.
program shapes
  implicit none
  integer :: i(12, 14), j
  real(8) :: a(12, 14), c(12, 14)
  real(8), allocatable :: empty(:, :)
  complex(8) :: z(12, 14)

  i = reshape([(mod(j * j, 17) - 8, j = 1, size(i))], shape(i))
  a = i
  z = a * (1, 2)
  if (any(matmul(a, transpose(a)) /= matmul(i, transpose(i)))) error stop 1
  if (any(matmul(transpose(a), a(:, 2:5)) /= matmul(transpose(i), i(:, 2:5)))) error stop 2
  if (any(matmul(a(::2, 7:1:-1), a(:7, ::3)) /= matmul(i(::2, 7:1:-1), i(:7, ::3)))) error stop 3
  if (any(matmul(a, a(3, :)) /= matmul(i, i(3, :)))) error stop 4
  if (any(matmul(a(:, 2), a) /= matmul(i(:, 2), i))) error stop 5
  if (any(matmul(a(2, 12:1:-1), a(:, 3:3)) /= matmul(i(2, 12:1:-1), i(:, 3:3)))) error stop 6
  if (any(matmul(real(a), real(a(1, :))) /= matmul(i, i(1, :)))) error stop 7
  if (any(matmul(z, transpose(z)) /= (-3, 4) * matmul(i, transpose(i)))) error stop 8
  if (any(matmul(cmplx(z), cmplx(z(2, :))) /= (-3, 4) * matmul(i, i(2, :)))) error stop 9
  c = -1
  c(::3, ::2) = matmul(a(:4, :5), a(:5, :7))
  if (any(c(::3, ::2) /= matmul(i(:4, :5), i(:5, :7))) .or. any(c(2::3, :) /= -1)) error stop 10
  allocate (empty(12, 0))
  c = matmul(empty, a(:0, :))
  if (any(c /= 0) .or. size(matmul(transpose(empty), a)) /= 0) error stop 11
  print '(a)', 'passed'
end program
