! Fields without their halos give the bits of their copies, whatever the rows' length and the data.
program interiors
  use reproblas
  implicit none
  integer, parameter :: lengths(6) = [64, 65, 127, 128, 300, 5000]
  real(WP), allocatable :: x(:, :, :), y(:, :, :)
  complex(WP), allocatable :: z(:, :, :), w(:, :, :)
  integer :: length, n, m, data, fold

  do length = 1, size(lengths)
    n = lengths(length)
    m = 20000 / n
    allocate(x(0:n + 1, 0:m, 2), y(0:n + 2, 0:m, 2), z(0:n + 1, 0:m, 2), w(0:n + 2, 0:m, 2))
    do data = 1, 7
      call random_number(x)
      call random_number(y)
      x = x - 0.5
      ! The largest terms of a bin, so many that a lane would pass its endurance.
      if (data == 2) x = nearest(real(2, WP)**merge(24, 11, WP == 8), -1.0)
      if (data == 2) y = 1
      if (data == 3) x(n, m - 1, 2) = 1e15
      if (data == 4) x(:, :m / 2, 1) = 0
      if (data == 5) x(1, 2, 1) = huge(x) * (2 + y(0, 0, 1))
      if (data == 6) x = x * tiny(x)
      if (data == 7) x = x * (huge(x) / 1e6)
      z = cmplx(x, y(:n + 1, :, :), WP)
      w = cmplx(y, 1 - y, WP)
      x(0::n + 1, :, :) = 1e18
      z(0::n + 1, :, :) = 1e18
      do fold = 2, 5
        associate (a => x(1:n, 1:, :), b => y(1:n, m:1:-1, :), c => z(1:n, 1:, :), d => w(1:n, 1:, :))
          call check(reproblas_sum(a, fold=fold) == reproblas_sum([a], fold=fold))
          call check(reproblas_dot(a, b, fold=fold) == reproblas_dot([a], [b], fold=fold))
          call check(reproblas_nrm2(a, fold=fold) == reproblas_nrm2([a], fold=fold))
          call check(reproblas_sum(c, fold=fold) == reproblas_sum([c], fold=fold))
          call check(reproblas_dot(c, d, fold=fold) == reproblas_dot([c], [d], fold=fold))
          call check(reproblas_dotc(c, d, fold=fold) == reproblas_dotc([c], [d], fold=fold))
          call check(reproblas_nrm2(c, fold=fold) == reproblas_nrm2([c], fold=fold))
        end associate
      end do
    end do
    deallocate(x, y, z, w)
  end do

contains

  subroutine check(holds)
    logical, intent(in) :: holds
    if (holds) return
    print '(3(a, i0))', 'wrong: rows of ', n, ', data ', data, ', fold ', fold
    error stop
  end subroutine

end program
