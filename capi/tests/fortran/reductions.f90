! The functions of the module reproblas_exact. An argument names a mistake to make.
program reductions
  use checks
  use reproblas_exact
  implicit none
  real(dp) :: f(6, 5, 4), w(6, 5, 4), area(6, 5)
  logical :: wet(6, 5, 4), ocean(6, 5)

  f = reshape(integers(size(f)), shape(f))
  w = abs(f(6:1:-1, :, 4:1:-1)) + 1
  area = w(:, :, 2)
  wet = modulo(nint(f), 3) /= 0
  ocean = wet(:, :, 3)

  select case (argument())
  case ('mask')
    print *, exact_sum(f, mask=wet(:, 1, :))
  case ('weight')
    print *, exact_mean(f, weight=w(:, :, :1))
  case ('idle_weight')
    print *, exact_mean(f(:, :, 1), dim=2, weight=area(:, 1))
  case ('y')
    print *, exact_dot(area, transpose(area))
  case ('dim')
    print *, exact_sum(f, 4)
  end select

  call rounding()
  call like_sum()
  call long_rows()
  call kinds()
  call operands_in_place()
  call unusual_numbers()

contains

  subroutine rounding()
    call check(same(exact_sum([big, 1.0_dp, -big]), 1.0_dp), 'cancellation')
    call check(same(exact_sum([1.0_dp, 2.0_dp**(-53), 1 / big]), nearest(1.0_dp, 2.0_dp)), 'just past a tie')
    call check(same(exact_sum([1.0_sp, 2.0_sp**(-24), 2.0_sp**(-90)]), nearest(1.0_sp, 2.0_sp)), 'one rounding to single')
    call check(same(exact_mean([big, 1.0_dp, -big]), 1.0_dp / 3), 'a mean')
    call check(same(exact_dot([2.0_dp**30 + 1, -2.0_dp**30], [2.0_dp**30 - 1, 2.0_dp**30]), -1.0_dp), 'a dot')
    call check(same(exact_norm2([3, 4] * 2.0_dp**600), 5 * 2.0_dp**600), 'a norm')
    call check(all(same(exact_sum(reshape([1d0, 2d0, 3d0, 4d0, 5d0, 6d0], [2, 3]), 2), [9d0, 12d0])), 'dim by position')
  end subroutine

  subroutine like_sum()
    real(dp) :: deep(2, 3, 1, 2, 2, 1, 5), levels(4)
    real(dp), allocatable :: total(:, :)
    integer :: dim, k

    call check(same(exact_sum(f), sum(f)) .and. same(exact_sum(f, wet), sum(f, wet)), 'a mask by position')
    call check(same(exact_sum(f, wet, w), sum(f * w, wet)), 'a weight by position')
    call check(same(exact_sum(f, ocean, area), sum(f * spread(area, 3, 4), spread(ocean, 3, 4))), 'no trailing axis')
    call check(same(exact_sum(f, ocean(:, 1)), sum(f, spread(spread(ocean(:, 1), 2, 5), 3, 4))), 'no trailing axes')
    call check(same(exact_sum(f, .true., 2.0_dp), 2 * sum(f)) .and. same(exact_sum(f, .false.), 0.0_dp), 'scalars')
    call check(same(exact_mean(f, wet), exact_mean(pack(f, wet))), 'a masked mean')
    call check(same(exact_mean([1.0_dp, 4.0_dp], weight=[3.0_dp, 1.0_dp]), 1.75_dp), 'a weighted mean')
    call check(same(exact_dot(f, w, ocean), sum(f * w, spread(ocean, 3, 4))), 'a masked dot')
    call check(same(exact_norm2(f, wet), sqrt(sum(f**2, wet))), 'a masked norm')
    deep = reshape(f, shape(deep))
    do dim = 1, 3
      total = exact_sum(f, dim, wet, w)
      call check(all(shape(total) == shape(sum(f, dim))), 'the shape along an axis')
      call check(all(total == sum(f * w, dim, wet)), 'a sum along an axis')
      call check(all(exact_sum(f, dim=dim, mask=ocean) == sum(f, dim, spread(ocean, 3, 4))), 'a 2-D mask and dim')
    end do
    do dim = 1, 7
      call check(all(exact_sum(deep, dim, deep > 0) == sum(deep, dim, deep > 0)), 'rank 7')
    end do
    call check(all(exact_mean(f, 3) == sum(f, 3) / 4), 'a mean along an axis')
    call check(all(exact_mean(f, 3, weight=2.0_dp) == sum(f, 3) / 4), 'a scalar weight, which may set the precision')
    call check(all(exact_mean(f, 2, weight=area) == sum(f * spread(area, 3, 4), 2) / spread(sum(area, 2), 2, 4)), &
      'a weighted mean along an axis')
    call check(same(exact_sum(f(:, 1, 1), 1), sum(f(:, 1, 1))), 'dim of a vector')
    do concurrent (k = 1:4)
      levels(k) = exact_sum(f(:, :, k), ocean)
    end do
    call check(all(levels == sum(sum(f, 1, spread(ocean, 3, 4)), 1)), 'do concurrent')
    call check(same(passed_on(f), sum(f)) .and. same(passed_on(f, ocean, area), exact_sum(f, ocean, area)), 'optionals')
    call check(reproblas_digest(f) == reproblas_digest([f(6:1:-1, :, :)]), 'a digest in another order')
    call check(reproblas_digest(f) /= reproblas_digest(-f), 'the digest of other numbers')
    ! SplitMix64's first output from 0.
    call check(reproblas_digest([0.0_dp]) == -2152535657050944081_int64, 'the digest of zero')
  end subroutine

  ! Masks are applied on vectors, to rows of any length, which may straddle the library's buffer.
  subroutine long_rows()
    real(dp) :: g(140, 40), clean(140, 40)
    real(sp) :: singles(140, 40)
    logical :: kept(140, 40)
    integer :: n

    clean = reshape(integers(size(g)), shape(g))
    kept = modulo(nint(clean), 5) > 1
    g = merge(clean, nan(), kept)
    singles = merge(real(clean, sp), huge(singles), kept)
    do n = 1, 140
      call check(same(exact_sum(g(:n, :), kept(:n, :)), sum(clean(:n, :), kept(:n, :))), 'masked rows')
      call check(same(exact_sum(singles(:n, :), kept(:n, :)), real(sum(clean(:n, :), kept(:n, :)), sp)), 'masked singles')
      call check(same(exact_mean(g(:n, :), kept(:n, :), g(:n, :)), exact_mean(pack(clean(:n, :), kept(:n, :)), &
        weight=pack(clean(:n, :), kept(:n, :)))), 'masked weights')
      call check(all(exact_sum(g(:n, :), 2, kept(:n, :)) == sum(clean(:n, :), 2, kept(:n, :))), 'masked columns')
    end do
  end subroutine

  real(dp) function passed_on(x, mask, weight)
    real(dp), intent(in) :: x(:, :, :)
    logical, intent(in), optional :: mask(:, :)
    real(dp), intent(in), optional :: weight(:, :)
    passed_on = exact_sum(x, mask, weight)
  end function

  subroutine kinds()
    real(sp) :: y(3) = [2.0_sp**24, 1.0_sp, 2.0_sp]
    complex(dp) :: z(2) = [(3, 4), (0, 12)]
    complex(sp) :: c(2) = [(3, 4), (0, 12)]

    call check(same(exact_sum(y, weight=1.0_dp), 16777219.0_dp), 'singles with a double weight')
    call check(same(exact_sum(f, weight=real(area, sp)), exact_sum(f, weight=area)), 'doubles with single weights')
    call check(same(exact_dot(y, [1.0_dp, 1.0_dp, 1.0_dp]), 16777219.0_dp), 'a mixed dot')
    call check(same(exact_sum(z), (3.0_dp, 16.0_dp)) .and. exact_sum(c) == (3, 16), 'complex sums')
    call check(same(exact_mean(c, weight=[1.0_dp, 3.0_dp]), (0.75_dp, 10.0_dp)), 'a complex mean')
    call check(all(exact_sum(reshape([c, 2 * c], [2, 2]), 2) == 3 * c), 'complex sums along an axis')
    call check(exact_dot(z, c) == (-151, 24) .and. exact_dot(conjg(c), c) == 169, 'complex dots')
    call check(same(exact_norm2(z), 13.0_dp) .and. same(exact_norm2(c), 13.0_sp), 'complex norms')
    call check(all(exact_sum(f, 2_int64, logical(wet, 8)) == sum(f, 2, wet)), 'kinds of 8 bytes')
    call check(all(exact_sum(f, 2_int32, logical(wet, 4)) == sum(f, 2, wet)), 'kinds of 4 bytes')
  end subroutine

  ! Masks and weights are passed in another way than x, which tests/sections.F90 covers.
  subroutine operands_in_place()
    type cell
      real(dp) :: depth = 1e9, area = 0
      logical :: land = .true., ocean = .false.
    end type
    type(cell), allocatable, target :: cells(:, :)
    real(dp), pointer :: areas(:, :)
    logical, pointer :: oceans(:, :)
    real(dp), allocatable :: shifted(:, :)
    real(dp) :: expected
    integer :: i, picks(3) = [5, 2, 6]

    allocate(cells(6, 5), shifted(-7:-2, -5:-1))
    cells%area = area
    cells%ocean = ocean
    shifted(:, :) = area
    areas => cells%area
    oceans => cells%ocean
    expected = exact_sum(f, ocean, area)
    do i = 1, 2
      call check(same(exact_sum(f, cells%ocean, cells%area), expected), 'components')
    end do
    call check(same(exact_sum(f, .not. ocean, -area), sum(-f * spread(area, 3, 4), .not. spread(ocean, 3, 4))), 'expressions')
    call check(same(exact_sum(f, oceans, areas), expected), 'pointers to components')
    call check(same(exact_sum(f, ocean, shifted), expected), 'an upper bound of -1')
    call check(same(exact_sum(f(6:1:-1, :, :), ocean(6:1:-1, :), area(6:1:-1, :)), expected), 'reversed sections')
    call check(exact_sum(f(2:5, 2:4, :), wet(2:5, 2:4, :)) == sum(f(2:5, 2:4, :), wet(2:5, 2:4, :)), 'an interior')
    call check(exact_sum(f(:3, :, 1), ocean(picks, :), area(picks, :)) == &
      sum(f(:3, :, 1) * area(picks, :), ocean(picks, :)), 'vector subscripts')
    do i = 1, 4
      call check(same(exact_sum(f(:, 5:i, 1), ocean(:, 5:i), -area(:, 5:i)), 0.0_dp), 'empty operands')
      call check(all(same(exact_sum(f(:, 5:i, 1), 2), 0.0_dp)) .and. size(exact_sum(f(:, 5:i, 1), 1)) == 0, 'empty axes')
    end do
  end subroutine

  subroutine unusual_numbers()
    call check(same(exact_sum(double([1_int64, 2_int64])), double(3_int64)), 'subnormal doubles')
    call check(same(exact_sum(single([1_int32, 2_int32])), single(3_int32)), 'subnormal singles')
    call check(same(exact_sum([huge(big), huge(big), -huge(big)]), huge(big)), 'no overflow on the way')
    call check(same(exact_sum([huge(big), huge(big)]), infinity()), 'an overflow')
    call check(same(exact_sum([nan(), 1.0_dp], [.false., .true.], [infinity(), 2.0_dp]), 2.0_dp), 'NaN under a mask')
    call check(same(exact_dot([0.0_dp], [infinity()]), nan()), 'an invalid product')
    call check(same(exact_sum(double([ibset(0_int64, 63)])), 0.0_dp), 'a sum of -0')
    call check(same(exact_dot([0.0_dp], [-1.0_dp]), 0.0_dp), 'a product that is -0')
    call check(same(exact_mean(f, .false.), nan()), 'the mean of nothing')
  end subroutine

end program
