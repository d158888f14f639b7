! The serial Fortran module. It is built with traps on. An argument names a mistake to make.
program sums
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64
  use reproblas
  implicit none
  real(dp) :: x(4) = [1e16_dp, 1.0_dp, -1e16_dp, 1.0_dp], field(0:5, 0:4, 2), rising(5000)
  real(sp) :: y(3) = [2.0_sp**24, 1.0_sp, 1.0_sp]
  complex(dp) :: z(2) = [(3, 4), (0, 12)]
  complex(sp) :: c(2) = [(3, 4), (0, 12)]
  real(dp), allocatable :: nothing(:, :)
  character(8) :: mistake

  call get_command_argument(1, mistake)
  if (mistake == 'sizes') print *, reproblas_dot(x, x(2:))
  if (mistake == 'fold') print *, reproblas_nrm2(y, fold=22)

  call check(reproblas_sum(x) == 2 .and. reproblas_sum(y) == 16777218, 'real sums')
  call check(reproblas_sum(z) == (3, 16) .and. reproblas_sum(c) == (3, 16), 'complex sums')
  call check(reproblas_dot(x(2::2), x(4:1:-2)) == 2 .and. reproblas_dot(y(2:), y(2:)) == 2, 'real dots')
  call check(reproblas_dot(z, z) == (-151, 24) .and. reproblas_dot(c, c) == (-151, 24), 'complex dots')
  call check(reproblas_dotc(z, z(2:1:-1)) == 96 .and. reproblas_dotc(c(1), c(2)) == (48, 36), 'dotc')
  call check(reproblas_nrm2([3, 4] * 2.0_dp**600) == 5 * 2.0_dp**600, 'a double norm')
  call check(reproblas_nrm2([3, 4] * 2.0_sp**(-90)) == 5 * 2.0_sp**(-90), 'a single norm')
  call check(reproblas_nrm2(z) == 13 .and. reproblas_nrm2(c) == 13, 'complex norms')
  call check(reproblas_sum([1e36_dp, 1.0_dp, -1e36_dp], fold=5) == 1, 'another fold')

  field = huge(field)
  field(1:4, 1:3, :) = 1
  call check(reproblas_sum(field(1:4, 1:3, :)) == 24, 'a field without its halo')
  allocate(nothing(3, 0))
  call check(reproblas_sum(nothing) == 0, 'an empty array')
  call check(reproblas_sum(-nothing) == 0 .and. reproblas_sum(field(:, 1:size(nothing), 1)) == 0, 'empty copies')
  deallocate(nothing)

  ! A first pass at the scale of the early elements overflows, and must not trap.
  rising = 2.0_dp**(-900)
  rising(4000) = 2.0_dp**900
  call check(reproblas_nrm2(rising) == 2.0_dp**900, 'a late large element')

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

end program
