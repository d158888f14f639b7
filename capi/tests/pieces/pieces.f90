! The type exact_pieces, and the adds that are not type-bound. An argument names a mistake to make.
program test_pieces
  use checks
  use reproblas_exact
  use reproblas_pieces
  implicit none
  type :: particle
    real(sp) :: charge
    real(dp) :: position, mass
  end type
  real(dp), target :: f(0:41, -1:30, 3), g(0:41, -1:30, 3), x(1000)
  logical, target :: wet(0:41, -1:30, 3)
  real(dp), allocatable, target :: missing(:)
  real(dp) :: results(6)
  type(exact_pieces) :: pieces, copy
  type(particle), target :: particles(100) = particle(1, 2, 3)
  complex(dp), target :: z(1) = (1, 2)

  f = reshape(integers(size(f)), shape(f)) / 7
  g = f(41:0:-1, :, :) / 3
  wet = f > -3
  x = integers(size(x)) / 7

  if (argument() /= '') then
    call pieces%add_sum(1, x)
    select case (argument())
    case ('shape')
      call pieces%add_dot(1, f(1:4, 1:5, 1), g(1:5, 1:4, 1))
    case ('mask')
      call pieces%add_sum(1, f(1:4, 1:5, 1), wet(1:4, 1:4, 1))
    case ('zero')
      call pieces%add_sum(0, x)
    case ('seventh')
      call pieces%add_sum(7, x)
    case ('missing')
      call pieces%add_sum(1, missing)
    case ('component')
      call pieces%add_sum(2, particles%mass)
    case ('part')
      call pieces%add_sum(2, z%im)
    case ('roots')
      call pieces%results(results, [.true.])
    case ('copy')
      copy = pieces
      call copy%add_sum(1, x)
    case ('changed')
      x = 2 * x
    case ('dangling')
      call add_through_a_copy(x(1:999:2), 500)
      call add_through_a_copy(x(2:1000:2), 500)
    case ('changed_inside')
      call pieces%clear()
      x([3, 900]) = [big, -big]
      call pieces%add_sum(1, x)
      x(3) = 2 * big
    end select
    call pieces%results(results)
    stop
  end if

  call tiles(1.0_dp)
  ! These cancel, so that only the exact pass can decide.
  call tiles(big)
  call layouts()
  call single_terms()

contains

  ! The compiler passes a copy here, and frees it on return.
  subroutine add_through_a_copy(terms, n)
    integer, intent(in) :: n
    real(dp), intent(in), target :: terms(n)
    call pieces%add_sum(1, terms)
  end subroutine

  subroutine tiles(outlier)
    real(dp), intent(in) :: outlier
    type(exact_accumulator) :: s
    integer :: i, j

    f(2, 2, 1) = outlier
    f(39, 27, 3) = -outlier
    g(2, 2, 1) = g(39, 27, 3)
    wet(39, 27, 3) = wet(2, 2, 1)
    call exact_add(s, 0.1_dp)
    !$omp parallel do collapse(2) num_threads(4) schedule(dynamic)
    do j = 1, 28, 7
      do i = 1, 40, 10
        call pieces%add_sum(1, f(i:i + 9, j:j + 6, :))
        call pieces%add_dot(2, f(i:i + 9, j:j + 6, :), g(i:i + 9, j:j + 6, :), wet(i:i + 9, j:j + 6, :))
        call pieces%add_squares(3, g(i:i + 9, j:j + 6, 2))
        call pieces%add_asum(4, g(i:i + 9, j:j + 6, :), mask=wet(i:i + 9, j:j + 6, :))
        call pieces%add_scaled_squares(5, f(i:i + 9, j:j + 6, 2), g(i:i + 9, j:j + 6, 2))
      end do
    end do
    call pieces%add_accumulator(1, s)
    ! The halo is no part of any piece.
    f(0, :, :) = 5
    call pieces%results(results, roots=[.false., .false., .true., .false., .true., .false.])
    associate (a => f(1:40, 1:28, :), b => g(1:40, 1:28, :), kept => wet(1:40, 1:28, :))
      call check(all(same(results, [exact_sum([a, [0.1_dp]]), exact_dot(a, b, kept), exact_norm2(b(:, :, 2)), &
        exact_sum(abs(b), kept), exact_norm2(a(:, :, 2) * b(:, :, 2)), 0.0_dp])), 'tiles on threads')
    end associate
  end subroutine

  subroutine layouts()
    real(sp), target :: singles(300)
    real(dp), pointer :: shifted(:), masses(:)
    real(sp), pointer :: charges(:)
    real(dp) :: total

    particles%position = 1
    particles%mass = x(:100)
    particles([2, 70])%mass = [big, -big]
    particles%charge = real(x(101:200), sp)
    singles = real(x(:300), sp)
    shifted(-5:) => x(900:100:-3)
    masses => particles%mass
    charges => particles%charge
    call pieces%add_sum(1, masses)
    call pieces%add_dot(2, singles(:100), charges)
    call pieces%add_sum(3, shifted)
    call pieces%add_sum(4, f(3:2, :, :))
    ! Were any a copy, these would take its memory.
    call check(same(exact_sum(particles%position), 100.0_dp), 'positions')
    call pieces%results(results(4:1:-1))
    call check(all(same(results(4:1:-1), [exact_sum(particles%mass), exact_dot(singles(:100), real(particles%charge, dp)), &
      exact_sum(shifted), 0.0_dp])), 'components, singles and strides')

    call pieces%add_sum(2, x)
    call pieces%clear()
    call pieces%add_squares(1, x)
    call pieces%results(total, roots=.true.)
    call check(same(total, exact_norm2(x)), 'one result')
  end subroutine

  subroutine single_terms()
    type(exact_accumulator) :: s, t
    integer :: i

    x([3, 900]) = [big, -big]
    !$omp simd reduction(+:s)
    do i = 1, size(x)
      call exact_add(s, x(i))
    end do
    call check(same(s%value(), exact_sum(x)), 'under simd')
    !$omp parallel do simd reduction(+:t) num_threads(3)
    do i = 1, 500
      call exact_add_product(t, x(i), x(i + 500))
      if (mod(i, 7) == 0) call exact_add(t, 0.5_sp)
      call exact_add_product(t, 0.25_sp, x(i))
    end do
    call check(same(t%value(), exact_dot([x(:500), x(:500), 71.0_dp], [x(501:), spread(0.25_dp, 1, 500), 0.5_dp])), &
      'terms among products')
  end subroutine

end program
