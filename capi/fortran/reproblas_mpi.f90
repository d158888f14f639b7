! The routines of the module reproblas, over all ranks of a communicator.
!
!   total = reproblas_global_sum(field(1:nx, 1:ny, :), comm)
!
! Each rank passes its own part, which may be empty, and all get the bits that the serial routine
! gives for the whole. With mpi_f08, pass comm%mpi_val. Ranks that disagree on the type or the fold
! end the job with a message.
module reproblas_mpi
  use, intrinsic :: iso_c_binding
  use reproblas_binding, only: all_reducer, reduce
  implicit none
  private
  public :: reproblas_global_sum, reproblas_global_dot, reproblas_global_dotc, reproblas_global_nrm2

  procedure(all_reducer), bind(c, name='reproblas_fortran_all_reduce') :: all_reduce

  interface reproblas_global_sum
    module procedure s_sum, d_sum, c_sum, z_sum
  end interface

  interface reproblas_global_dot
    module procedure s_dot, d_dot, c_dot, z_dot
  end interface

  interface reproblas_global_dotc
    module procedure c_dotc, z_dotc
  end interface

  interface reproblas_global_nrm2
    module procedure s_nrm2, d_nrm2, c_nrm2, z_nrm2
  end interface

! Without bind(c), gfortran gives some empty arrays the size -1, which should mean assumed-size.
contains

  real(c_float) function s_sum(x, comm, fold) result(total) bind(c, name='')
    real(c_float), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 's', x, x, total, fold, comm, all_reduce)
  end function

  real(c_double) function d_sum(x, comm, fold) result(total) bind(c, name='')
    real(c_double), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 'd', x, x, total, fold, comm, all_reduce)
  end function

  complex(c_float_complex) function c_sum(x, comm, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 'c', x, x, total, fold, comm, all_reduce)
  end function

  complex(c_double_complex) function z_sum(x, comm, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('sum', 'z', x, x, total, fold, comm, all_reduce)
  end function

  real(c_float) function s_dot(x, y, comm, fold) result(total) bind(c, name='')
    real(c_float), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 's', x, y, total, fold, comm, all_reduce)
  end function

  real(c_double) function d_dot(x, y, comm, fold) result(total) bind(c, name='')
    real(c_double), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 'd', x, y, total, fold, comm, all_reduce)
  end function

  complex(c_float_complex) function c_dot(x, y, comm, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 'c', x, y, total, fold, comm, all_reduce)
  end function

  complex(c_double_complex) function z_dot(x, y, comm, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('dot', 'z', x, y, total, fold, comm, all_reduce)
  end function

  complex(c_float_complex) function c_dotc(x, y, comm, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('dotc', 'c', x, y, total, fold, comm, all_reduce)
  end function

  complex(c_double_complex) function z_dotc(x, y, comm, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..), y(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('dotc', 'z', x, y, total, fold, comm, all_reduce)
  end function

  real(c_float) function s_nrm2(x, comm, fold) result(total) bind(c, name='')
    real(c_float), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 's', x, x, total, fold, comm, all_reduce)
  end function

  real(c_double) function d_nrm2(x, comm, fold) result(total) bind(c, name='')
    real(c_double), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 'd', x, x, total, fold, comm, all_reduce)
  end function

  real(c_float) function c_nrm2(x, comm, fold) result(total) bind(c, name='')
    complex(c_float_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 'c', x, x, total, fold, comm, all_reduce)
  end function

  real(c_double) function z_nrm2(x, comm, fold) result(total) bind(c, name='')
    complex(c_double_complex), intent(in), contiguous :: x(..)
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(in), optional :: fold
    call reduce('nrm2', 'z', x, x, total, fold, comm, all_reduce)
  end function

end module
