! Whether the compiler passes every kind of array rightly to an assumed-rank argument. If it does,
! this compiles and ends with status 0.
program assumed_rank
  implicit none
  type particle
    real :: x = 1, mass = 1000
  end type
  type(particle), allocatable :: p(:)
  complex :: z(3) = (1, 2)
  real :: a(5) = [1, 2, 3, 4, 5]
  real, allocatable :: nothing(:)
  integer :: last

  allocate(p(3), nothing(0))
  last = size(p)
  if (any([total(p%mass), total(p%x), total(z%im), total(a([1, 3]))] /= [3000, 3, 6, 4])) stop 1
  if (any([total(-nothing), total(a(5:last))] /= 0)) stop 1

contains

  real function total(x)
    real, intent(in), target :: x(..)
    select rank (x)
    rank (*)
      total = -1
    rank (1)
      total = sum(x)
    end select
  end function

end program
