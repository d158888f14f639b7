! A program that passes on its own assumed-rank and assumed-size arguments, as it could to 0.1.0.
program any_rank
  use reproblas
  implicit none
  type particle
    real :: x = 1, mass = 1000
  end type
  type(particle), allocatable :: p(:)
  real :: f(4, 3) = 2

  if (command_argument_count() > 0) call unsized(f)
  allocate(p(3))
  if (any([total(3.0), total(f), total(f(::2, 3:2:-1)), total(p%mass), total(p%x)] /= [12, 72, 24, 3003000, 6])) error stop

contains

  real function total(x)
    real, intent(in) :: x(..)
    total = reproblas_sum(x) + reproblas_dot(x, x)
  end function

  subroutine unsized(x)
    real, intent(in) :: x(*)
    print *, reproblas_sum(x)
  end subroutine

end program
