! A call of exact_sum, for calls.rs to time beside Rust's.
real(c_double) function fortran_sum(n, x) bind(c)
  use, intrinsic :: iso_c_binding
  use reproblas_exact
  implicit none
  integer(c_size_t), value :: n
  real(c_double), intent(in) :: x(n)
  fortran_sum = exact_sum(x)
end function
