! What the Fortran benchmarks share.
module timing
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64, int64
  implicit none
  integer, parameter :: rounds = 25

contains

  real(dp) function now()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    now = 1e9_dp * ticks / rate
  end function

  real(dp) function median(values)
    real(dp), intent(in) :: values(:)
    integer :: i
    median = minval(values, mask=[(2 * count(values <= values(i)) > size(values), i = 1, size(values))])
  end function

  ! A row of a table: our median time, and its median ratio to that of the other in the same round.
  subroutine report(name, ours, theirs)
    character(*), intent(in) :: name
    real(dp), intent(in) :: ours(:), theirs(:)
    print '(3a, f9.3, a, f5.2, a)', '| ', name, ' |', median(ours), ' |', median(ours / theirs), ' |'
  end subroutine

end module
