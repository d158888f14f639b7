! OpenMP reductions on each kind of variable, in a file of their own that takes only what it needs.
module kernels
  use checks
  use reproblas_exact, only: exact_accumulator, operator(+)
  implicit none
  type(exact_accumulator) :: budget

contains

  subroutine add_on_threads(s, x)
    type(exact_accumulator), intent(inout) :: s
    real(dp), intent(in) :: x(:)
    integer :: i
    !$omp parallel do reduction(+:s) num_threads(3)
    do i = 1, size(x)
      call s%add(x(i))
    end do
  end subroutine

  ! For each thread of a team to call.
  subroutine add_in_team(s, x)
    type(exact_accumulator), intent(inout) :: s
    real(dp), intent(in) :: x(:)
    integer :: i
    !$omp do reduction(+:s)
    do i = 1, size(x)
      call s%add(x(i))
    end do
  end subroutine

  function add_to_each(fixed, shaped, allocated, x) result(returned)
    type(exact_accumulator), intent(inout) :: fixed(2), shaped(:)
    type(exact_accumulator), intent(inout), allocatable :: allocated
    real(dp), intent(in) :: x(:)
    type(exact_accumulator) :: returned
    integer :: i
    !$omp parallel do reduction(+:fixed, shaped, allocated, returned, budget) num_threads(3)
    do i = 1, size(x)
      call fixed(2)%add(x(i))
      call shaped(2)%add(x(i))
      call allocated%add(x(i))
      call returned%add(x(i))
      call budget%add(x(i))
    end do
  end function

end module
