! Variances, absolute sums, groups, the first element that isn't finite, and products. The true
! results are short, so they are written out. An argument names a mistake to make.
program statistics
  use checks
  use reproblas_exact
  implicit none
  real(dp), parameter :: far = 2.0_dp**50
  real(dp) :: f(4, 3, 2), x(3), y(2)
  logical :: ocean(4, 3)
  integer :: basin(4, 3)
  ! [big 1 -big; 0 2 0], with the first row out of order.
  integer :: pointers(3) = [1, 4, 5], indices(4) = [3, 2, 1, 2]
  real(dp) :: values(4) = [-big, 1.0_dp, big, 2.0_dp], a(2, 3) = reshape([big, 0d0, 1d0, 2d0, -big, 0d0], [2, 3])

  f = reshape(integers(size(f)), shape(f))
  ocean = .true.
  ocean(2, 1) = .false.
  basin = reshape([1, 0, 3, 1, 1, 3, 3, 1, 4, 4, 4, 4], shape(basin))
  x = [1, 3, 1]
  select case (argument())
  case ('key')
    print *, exact_group_sum(f, basin, 4)
  case ('keys')
    print *, exact_group_sum(f, basin(:3, :), 4)
  case ('ddof')
    print *, exact_var(f, ddof=1.0)
  case ('index')
    call exact_csrmv(pointers, indices - 1, values, x, y)
  case ('pointer')
    call exact_csrmv(pointers - 1, indices, values, x, y)
  case ('rows')
    call exact_csrmv(pointers, indices, values, x, y(:1))
  case ('inner')
    print *, exact_matmul(a, y)
  case ('update')
    call exact_multiply(a, x, y, 'a')
  end select
  call spreads()
  call groups()
  call places()
  call products()

contains

  subroutine spreads()
    real(dp) :: g(4, 2)
    g = far + reshape([2, 4, 4, 4, 5, 5, 7, 9], shape(g))
    call check(same(exact_var(g), 4d0) .and. same(exact_std(g), 2d0), 'a variance')
    call check(same(exact_var(g, ddof=6), 16d0) .and. same(exact_std(g, ddof=6_int64), 4d0), 'ddof')
    call check(all(same(exact_var(g, 1), [0.75d0, 2.75d0])), 'a variance along dim')
    call check(all(same(exact_std(g, dim=2), [1.5d0, 0.5d0, 1.5d0, 2.5d0])), 'a deviation along dim')
    call check(same(exact_var(g(4:1:-1, :), g(4:1:-1, :) > far + 6), 1d0), 'a masked variance')
    call check(same(exact_var(far + [2, 4, 5, 7, 9], weight=[1d0, 3d0, 2d0, 1d0, 1d0], ddof=6), 16d0), 'a weighted variance')
    call check(same(exact_std(real(g - far, sp)), 2.0_sp), 'singles')
    call check(same(exact_asum([far * 8, -1d0, 1d0]), far * 8 + 2), 'an absolute sum')
    call check(all(same(exact_asum(f, 3, ocean), sum(abs(f), 3, spread(ocean, 3, 2)))), 'absolute sums along dim')
  end subroutine

  subroutine groups()
    real(dp) :: g(4, 3, 2), area(4, 3), expected(5), weighted(5)
    integer :: k
    area = reshape([(k, k = 1, 12)], shape(area))
    area(4, 1) = 1
    g = f
    g([1, 4], 1, 1) = 0
    do k = 1, 5
      expected(k) = sum(g, spread(basin == k, 3, 2))
      weighted(k) = sum(g * spread(area, 3, 2), spread(basin == k, 3, 2))
    end do
    call check(all(same(exact_group_sum(real(g, sp), int(basin, int64), 5, ocean), real(expected, sp))), 'groups of singles')
    g([1, 4], 1, 1) = [big, -big]
    g(2, 1, :) = nan()
    call check(all(same(exact_group_sum(g, basin, 5, ocean), expected)), 'groups')
    call check(all(same(exact_group_sum(g(4:1:-1, :, :), basin(4:1:-1, :), 5, ocean(4:1:-1, :), area(4:1:-1, :)), weighted)), &
      'weighted groups of a section')
    call check(all(same(exact_group_mean([1d0, 7d0, 5d0], [2, 1, 2], 2, weight=[3d0, 9d0, 1d0]), [7d0, 2d0])), 'means by group')
    call check(all(same(exact_group_sum(x(:0), indices(:0), 2), 0d0)), 'groups of nothing')
  end subroutine

  subroutine places()
    real(dp) :: g(0:5, 3, 2)
    complex(dp) :: z(3)
    g = 1
    call check(all(exact_first_nonfinite(g) == [0, 0, 0]), 'all finite')
    g(1, 1, 2) = nan()
    g(2, 1, 2) = nan()
    g(4, 3, 1) = infinity()
    call check(all(exact_first_nonfinite(g) == [5, 3, 1]), 'the first in array element order, counted from 1')
    call check(all(exact_first_nonfinite(g(1:4, :, :), ocean .and. basin < 4) == [1, 1, 2]), 'the first under a mask')
    call check(all(exact_first_nonfinite(g(5:0:-1, 1, 2)) == 4), 'the first of a section')
    z = transfer(g(:, 1, 2), z)
    call check(all(exact_first_nonfinite(z) == 1) .and. all(exact_first_nonfinite(z(3:)) == 0), 'an imaginary part')
  end subroutine

  subroutine products()
    real(dp) :: b(3, 2), c(2, 2), v(3, 3)
    complex(sp) :: z(2), one(1)
    b = reshape([x, 2d0, -5d0, 2d0], shape(b))
    call check(all(same(exact_matmul(a, x), [3d0, 6d0])), 'a matrix times a vector')
    call check(all(same(exact_matmul(x, transpose(a)), [3d0, 6d0])), 'a vector times a matrix')
    call check(all(same([exact_matmul(a, b)], [3d0, 6d0, -5d0, -10d0])), 'two matrices')
    call check(all(same([exact_matmul(a(:, :0), b(:0, :))], 0d0)), 'no terms')
    c = 1
    call exact_multiply(a, b, c(2:1:-1, :), '-')
    call check(all(same([c], [-5d0, -2d0, 11d0, 6d0])), 'an update of a section')
    v(:2, :) = a
    call exact_multiply(v(:2, :), x, v(3, :2))
    call check(all(same(v(3, :2), [3d0, 6d0])) .and. all(same(v(:2, :), a)), 'an output among the rows')

    call exact_csrmv(pointers, indices, values, x, y)
    call check(all(same(y, [3d0, 6d0])), 'compressed rows')
    call exact_csrmv(int(pointers, int64), int(indices, int32), values, b(3:1:-1, 2), y, update='+')
    call check(all(same(y, [-2d0, -4d0])), 'compressed rows and a section')
    call exact_csrmv(int(pointers(2:), int32), int(indices, int64), values, x, y(2:), '-')
    call check(all(same(y, [-2d0, -10d0])), 'a block of the rows')
    call exact_csrmv(pointers, indices, values, y, v(1, :), trans='T')
    call check(all(same(v(1, :), [-2 * big, -22d0, 2 * big])), 'the transpose')
    z = [(1, 2), (0, 1)]
    call exact_csrmv([1, 2, 3], [1, 1], z, z, one, trans='C')
    call check(one(1) == 6, 'the conjugate transpose')
  end subroutine
end program
