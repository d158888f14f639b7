! Usage: accumulator FILE [write]
!
! Reads accumulators from a restart file, and goes on adding. fortran.bin is what this wrote with
! version 0.2.0, on a little-endian machine. Never write it again.
program accumulator
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use reproblas_exact
  implicit none
  type(exact_accumulator) :: stored(2), fresh(2)
  character(4096) :: path
  integer :: unit, i

  call get_command_argument(1, path)
  call add(fresh(1), 1, 200)
  ! Its buffer is full.
  do i = 1, 256
    call fresh(2)%add(1.0_dp / i)
  end do
  if (command_argument_count() > 1) then
    open (newunit=unit, file=path, form='unformatted', status='new')
    write (unit) fresh
    stop
  end if

  open (newunit=unit, file=path, form='unformatted', action='read')
  read (unit) stored
  do i = 1, 2
    if (any(stored(i)%to_bytes() /= fresh(i)%to_bytes())) error stop 'wrong as it was read'
    call add(stored(i), 200, 300)
    call add(fresh(i), 200, 300)
    if (any(stored(i)%to_bytes() /= fresh(i)%to_bytes())) error stop 'wrong after more terms'
  end do

contains

  subroutine add(s, from, to)
    type(exact_accumulator), intent(inout) :: s
    integer, intent(in) :: from, to
    integer :: j
    do j = from, to - 1
      call s%add_dot(1.0_dp / j, merge(0.1_dp, 1e-305_dp, mod(j, 50) > 0))
      call s%add(merge(1e200_dp, -1e-200_dp, mod(j, 2) > 0) / j)
    end do
  end subroutine

end program
