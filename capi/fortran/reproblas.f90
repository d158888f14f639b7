! Sums, dot products and norms with the same bits in any order, on any machine.
!
!   total = reproblas_sum(x)        total = reproblas_dot(x, y)     ! no conjugation
!   norm = reproblas_nrm2(x)        total = reproblas_dotc(x, y)    ! conjugates a complex x
!
! The arrays are real or complex, single or double, and of any rank. The optional last argument is
! the fold, 3 by default. An illegal fold, or arrays of different sizes, abort with a message.
module reproblas
  use, intrinsic :: iso_c_binding
  use reproblas_binding, only: reduce
  implicit none
  private
  public :: reproblas_sum, reproblas_dot, reproblas_dotc, reproblas_nrm2

  interface reproblas_sum
    module procedure s_sum, d_sum, c_sum, z_sum
  end interface

  interface reproblas_dot
    module procedure s_dot, d_dot, c_dot, z_dot
  end interface

  interface reproblas_dotc
    module procedure c_dotc, z_dotc
  end interface

  interface reproblas_nrm2
    module procedure s_nrm2, d_nrm2, c_nrm2, z_nrm2
  end interface

! Without bind(c), gfortran gives some empty arrays the size -1, which should mean assumed-size.
contains

  real(c_float) function s_sum(x, fold) result(total) bind(c, name='')
    real(c_float), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 's', x, x, total, fold)
  end function

  real(c_double) function d_sum(x, fold) result(total) bind(c, name='')
    real(c_double), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 'd', x, x, total, fold)
  end function

  complex(c_float_complex) function c_sum(x, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 'c', x, x, total, fold)
  end function

  complex(c_double_complex) function z_sum(x, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 'z', x, x, total, fold)
  end function

  real(c_float) function s_dot(x, y, fold) result(total) bind(c, name='')
    real(c_float), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 's', x, y, total, fold)
  end function

  real(c_double) function d_dot(x, y, fold) result(total) bind(c, name='')
    real(c_double), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 'd', x, y, total, fold)
  end function

  complex(c_float_complex) function c_dot(x, y, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 'c', x, y, total, fold)
  end function

  complex(c_double_complex) function z_dot(x, y, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 'z', x, y, total, fold)
  end function

  complex(c_float_complex) function c_dotc(x, y, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('dotc', 'c', x, y, total, fold)
  end function

  complex(c_double_complex) function z_dotc(x, y, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('dotc', 'z', x, y, total, fold)
  end function

  real(c_float) function s_nrm2(x, fold) result(total) bind(c, name='')
    real(c_float), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 's', x, x, total, fold)
  end function

  real(c_double) function d_nrm2(x, fold) result(total) bind(c, name='')
    real(c_double), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 'd', x, x, total, fold)
  end function

  real(c_float) function c_nrm2(x, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 'c', x, x, total, fold)
  end function

  real(c_double) function z_nrm2(x, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 'z', x, x, total, fold)
  end function

end module
