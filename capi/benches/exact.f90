! The module reproblas_exact beside plain Fortran.
program exact
  use reproblas_exact
  use timing
  implicit none
  integer, parameter :: n = 128
  real(dp), volatile :: total
  real(dp) :: ours(rounds), plain(rounds), start
  integer :: round

  print '(/, a, /)', '### Fortran, correctly rounded'
  print '(a)', '| | ns a term | ÷ plain |', '|---|--:|--:|'
  call single_terms()
  call masked_sums(4)
  call masked_sums(80)

contains

  subroutine single_terms()
    integer, parameter :: repeats = 200
    real(dp) :: x(4000), s, unbound(rounds)
    type(exact_accumulator) :: accumulator
    integer :: i, j

    call random_number(x)
    x = x - 0.5_dp
    do round = 1, rounds
      start = now()
      ! Were it live across a call, it would be kept in memory, and the plain loop slowed.
      s = 0
      do j = 1, repeats
        do i = 1, size(x)
          s = s + x(i)
        end do
      end do
      total = s
      plain(round) = (now() - start) / repeats / size(x)
      start = now()
      do j = 1, repeats
        do i = 1, size(x)
          call accumulator%add(x(i))
        end do
      end do
      total = accumulator%value()
      ours(round) = (now() - start) / repeats / size(x)
      start = now()
      do j = 1, repeats
        do i = 1, size(x)
          call exact_add(accumulator, x(i))
        end do
      end do
      total = accumulator%value()
      unbound(round) = (now() - start) / repeats / size(x)
    end do
    call report('`call exact_add(s, x)`, beside `s = s + x`', unbound, plain)
    call report('`call s%add(x)`, beside `s = s + x`', ours, plain)
  end subroutine

  ! The land is in large pieces, so the intrinsic's branches are predicted.
  subroutine masked_sums(levels)
    integer, intent(in) :: levels
    real(dp), allocatable :: f(:, :, :)
    logical, allocatable :: wet(:, :, :)
    character(64) :: name
    integer :: repeats, i, j

    allocate(f(0:n + 1, 0:n + 1, levels), wet(0:n + 1, 0:n + 1, levels))
    call random_number(f)
    do concurrent (i = 0:n + 1, j = 0:n + 1)
      wet(i, j, :) = (i - 50)**2 + (j - 70)**2 > 40**2
    end do
    repeats = 160 / levels
    do round = 1, rounds
      start = now()
      do i = 1, repeats
        f(1, 1, 1) = i
        total = sum(f(1:n, 1:n, :), mask=wet(1:n, 1:n, :))
      end do
      plain(round) = (now() - start) / repeats / (n * n * levels)
      start = now()
      do i = 1, repeats
        f(1, 1, 1) = i
        total = exact_sum(f(1:n, 1:n, :), mask=wet(1:n, 1:n, :))
      end do
      ours(round) = (now() - start) / repeats / (n * n * levels)
    end do
    write (name, '(a, i0, a)') 'A masked interior, 128×128×', levels, ', beside `sum`'
    call report(trim(name), ours, plain)
  end subroutine

end program
