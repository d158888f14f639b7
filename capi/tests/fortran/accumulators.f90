! The type exact_accumulator. An argument names a mistake to make.
program accumulators
  use checks
  use kernels
  use reproblas_exact
  implicit none
  real(dp) :: x(1000)
  type(exact_accumulator) :: empty, mistaken

  x = integers(size(x)) / 7
  x([3, 900]) = [big, -big]

  select case (argument())
  case ('factor')
    mistaken = empty * 3.0_dp
  case ('range')
    mistaken = (empty + big) * 2.0_dp**1000 * 2.0_dp**1000 * 2.0_dp**1000
  case ('bytes')
    call mistaken%from_bytes([1_int8, 2_int8])
  case ('record')
    mistaken = transfer(x, mistaken)
    print *, mistaken%value()
  case ('reduced_record')
    mistaken = transfer(spread(1.0_dp, 1, 197), mistaken)
    !$omp parallel reduction(+:mistaken)
    call mistaken%add(1.0_dp)
    !$omp end parallel
  case ('mask')
    call mistaken%add(x, x(2:) > 0)
  end select

  call adding()
  call operators()
  call threads()
  call threads_on_arguments()
  call restarting()

contains

  subroutine adding()
    type(exact_accumulator) :: s, many(4)
    real(dp) :: f(5, 4, 3)
    integer :: i

    call check(same(s%value(), 0.0_dp), 'an empty accumulator')
    do i = 1, size(x)
      call s%add(x(i))
      call check(same(s%value(), exact_sum(x(:i))), 'each prefix, term by term')
    end do
    call s%add(-x)
    call check(same(s%value(), 0.0_dp), 'terms and an array')

    f = reshape(x(11:70), shape(f))
    call s%add(f(2:, :, :), f(2:, :, 1) > 0, real(f(2:, 1, 1), sp))
    call check(same(s%value(), exact_sum(f(2:, :, :), f(2:, :, 1) > 0, real(f(2:, 1, 1), sp))), 'a mask and weights')
    s = exact_accumulator()
    do i = 1, 500
      call s%add(x(i), mod(i, 3) > 0, x(i + 500))
    end do
    call s%add_dot(x(3:500:3), x(503::3))
    call s%add_dot(2.0_sp, 0.25_dp)
    call s%add(-0.5_sp)
    call check(same(s%value(), exact_dot(x(:500), x(501:))), 'products')

    do concurrent (i = 1:4)
      call many(i)%add(f(:, i, 1))
      call many(i)%add(f(:, i, 2))
    end do
    call check(all(same(many%value(), [(exact_sum(f(:, i, :2)), i = 1, 4)])), 'an array of accumulators')

    s = empty + 1.0_sp + 2.0_sp**(-24) + 1 / big
    call check(same(s%value(0.0_sp), nearest(1.0_sp, 2.0_sp)), 'one rounding to single')
    s = empty
    call s%add(single(5_int32))
    call s%add(single(ibset(2_int32, 31)))
    call check(same(s%value(), 3 * 2.0_dp**(-149)) .and. same(s%value(0.0_sp), single(3_int32)), 'subnormal singles')
    s = empty + double(7_int64)
    call check(same(s%value(), double(7_int64)), 'a subnormal double')
    call s%add(single(2139095040_int32))
    call check(same(s%value(), infinity()), 'an infinity')
    call s%add(single(2139095041_int32))
    call check(same(s%value(), nan()), 'a signalling NaN')
  end subroutine

  subroutine operators()
    type(exact_accumulator) :: left, right, s

    call left%add(x(:500))
    call add_on_threads(right, x(501:))
    call check(same(value_of(left + right), exact_sum(x)), 'a sum')
    call check(same(value_of(left - (-right)), exact_sum(x)), 'a difference')
    call check(same(value_of(1.0_dp + left - big), exact_sum([x(:500), 1.0_dp, -big])), 'numbers as operands')
    call check(same(value_of(-0.25_sp * (left + right) * 2.0_dp), exact_sum(x) / (-2)), 'powers of two')
    s = (empty + double(3_int64)) * double(1_int64)
    call check(same(value_of(s * 2.0_dp**1000 * 2.0_dp**1000), 3 * 2.0_dp**(-148)), 'a subnormal factor')
    s = left
    s = s + s
    call check(same(value_of(s + right + right), 2 * exact_sum(x)), 'an accumulator and itself')
  end subroutine

  real(dp) function value_of(s)
    type(exact_accumulator), intent(in) :: s
    value_of = s%value()
  end function

  subroutine threads()
    type(exact_accumulator) :: s, bins(0:2)
    type(exact_accumulator), allocatable :: more(:, :)
    integer :: i, team

    team = 0
    allocate(more(2, 2))
    call s%add(1.0_dp)
    !$omp parallel num_threads(4) reduction(+:s, bins, more, team)
    team = team + 1
    !$omp do schedule(dynamic, 7)
    do i = 1, size(x)
      s = s + x(i)
      call bins(mod(i, 3))%add(x(i))
      call more(2, 1)%add(x(i))
    end do
    !$omp end parallel
    !$ call check(team == 4, 'four threads')
    call check(same(s%value(), exact_sum([x, 1.0_dp])), 'a reduction')
    call check(all(same(bins%value(), [exact_sum(x(3::3)), exact_sum(x(1::3)), exact_sum(x(2::3))])), 'a reduced array')
    call check(all(same([more%value()], [0.0_dp, exact_sum(x), 0.0_dp, 0.0_dp])), 'a reduced allocatable array')
  end subroutine

  subroutine threads_on_arguments()
    type(exact_accumulator) :: s, fixed(2), shaped(2), returned
    type(exact_accumulator), allocatable :: allocated

    !$omp parallel num_threads(3)
    call add_in_team(s, x)
    !$omp end parallel
    allocate(allocated)
    returned = add_to_each(fixed, shaped, allocated, x)
    call check(all(same([s%value(), fixed(2)%value(), shaped(2)%value(), allocated%value(), returned%value(), &
      budget%value()], exact_sum(x))), 'reductions on arguments')
  end subroutine

  subroutine restarting()
    type(exact_accumulator) :: s, pair(2), copy, copies(2)
    integer(int32) :: unit, step

    call add_on_threads(s, x(:500))
    call s%add(x(501))
    pair = [s, -s]
    open (newunit=unit, status='scratch', form='unformatted')
    write (unit) s, 42_int32, pair
    write (unit) 1_int64, spread(0_int64, 1, 68), 2.0_dp, x(:127)
    rewind (unit)
    read (unit) copy, step, copies
    call copy%add(x(502:))
    call check(step == 42 .and. same(copy%value(), exact_sum(x)), 'a restart file')
    call check(all(copies(2)%to_bytes() == pair(2)%to_bytes()), 'an array in a restart file')
    ! The layout that files from every release have: 1 pending term, of 2, and a total of 0.
    read (unit) copy
    call check(same(copy%value(), 2.0_dp) .and. storage_size(copy) == 8 * 1576, 'the stored layout')
    close (unit)

    call copy%from_bytes(s%to_bytes())
    call check(same(value_of(copy - big), exact_sum([x(:501), -big])), 'bytes')
  end subroutine

end program
