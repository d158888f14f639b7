! The time for a field without its halo, over that for a contiguous array of as many elements.
program sections
  use reproblas
  use timing
  implicit none
  integer, parameter :: n = 128
  character(4), parameter :: names(3) = ['sum ', 'dot ', 'nrm2']
  real(dp), allocatable :: f(:, :, :), g(:, :, :), x(:, :, :), y(:, :, :)
  real(dp) :: ours(rounds), ratios(rounds)
  integer :: levels, operation, round

  print '(/, a, /)', '### Fortran sections'
  print '(a)', '| | ns an element | ÷ contiguous |', '|---|--:|--:|'
  do levels = 1, 80, 79
    allocate(f(0:n + 1, 0:n + 1, levels), g(0:n + 1, 0:n + 1, levels))
    call random_number(f)
    call random_number(g)
    x = f(1:n, 1:n, :)
    y = g(1:n, 1:n, :)
    do operation = 1, size(names)
      do round = 1, rounds
        ours(round) = nanoseconds(f(1:n, 1:n, :), g(1:n, 1:n, :))
        ratios(round) = ours(round) / nanoseconds(x, y)
      end do
      print '(3a, i0, a, f5.3, a, f4.2, a)', '| reproblas_', trim(names(operation)), ' 128×128×', levels, &
        ' | ', median(ours), ' | ', median(ratios), ' |'
    end do
    deallocate(f, g)
  end do

contains

  real(dp) function nanoseconds(x, y)
    real(dp), intent(in) :: x(:, :, :), y(:, :, :)
    real(dp), volatile :: total
    real(dp) :: start
    integer :: repeats, i

    repeats = 320 / levels
    start = 0
    ! The first two calls bring the arrays into the cache, and don't count.
    do i = -1, repeats
      if (i == 1) start = now()
      if (operation == 1) total = reproblas_sum(x)
      if (operation == 2) total = reproblas_dot(x, y)
      if (operation == 3) total = reproblas_nrm2(x)
    end do
    nanoseconds = (now() - start) / repeats / size(x)
  end function

end program
