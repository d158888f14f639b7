! What the tests of the exact modules share. It compares bits, so -Ofast and traps don't affect it.
module checks
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64, int8, int32, int64
  implicit none
  real(dp), parameter :: big = 2.0_dp**200

  interface same
    module procedure same_doubles, same_singles, same_complex
  end interface

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

  elemental logical function same_doubles(x, y)
    real(dp), intent(in) :: x, y
    same_doubles = transfer(x, 0_int64) == transfer(y, 0_int64)
  end function

  elemental logical function same_singles(x, y)
    real(sp), intent(in) :: x, y
    same_singles = transfer(x, 0_int32) == transfer(y, 0_int32)
  end function

  elemental logical function same_complex(x, y)
    complex(dp), intent(in) :: x, y
    same_complex = same(real(x), real(y)) .and. same(aimag(x), aimag(y))
  end function

  ! The numbers with these bits, made at run time.
  elemental real(dp) function double(bits)
    integer(int64), intent(in) :: bits
    double = transfer(bits, double)
  end function

  elemental real(sp) function single(bits)
    integer(int32), intent(in) :: bits
    single = transfer(bits, single)
  end function

  real(dp) function nan()
    nan = double(shiftl(4095_int64, 51))
  end function

  real(dp) function infinity()
    infinity = double(shiftl(2047_int64, 52))
  end function

  ! Small integers, whose plain sums are exact.
  function integers(count)
    integer, intent(in) :: count
    real(dp) :: integers(count)
    integer :: i
    integers = [(mod(i * i * 7 + i, 101) - 40, i = 1, count)]
  end function

  function argument()
    character(16) :: argument
    call get_command_argument(1, argument)
  end function

end module
