! What the modules reproblas and reproblas_mpi share: the call into the library. Not for users.
module reproblas_binding
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: all_reducer, reduce

  ! `Request` in src/fortran.rs.
  type, bind(c) :: request
    character(kind=c_char) :: routine(32), operation, element
    integer(c_int) :: fold, comm
    type(c_funptr) :: all_reduce
    type(c_ptr) :: operands(2)
    integer(c_size_t) :: lengths(2)
  end type

  abstract interface
    subroutine all_reducer(routine, kind, fold, words, comm) bind(c)
      import
      type(c_ptr), value :: routine, words
      character(kind=c_char), value :: kind
      integer(c_int), value :: fold, comm
    end subroutine
  end interface

  interface
    subroutine run(what, total) bind(c, name='reproblas_fortran_reduce')
      import
      type(request), intent(in) :: what
      type(c_ptr), value :: total
    end subroutine
  end interface

contains

  ! The collective comes as an argument, so that serial programs link without MPI.
  subroutine reduce(operation, element, x, y, total, fold, comm, all_reduce)
    character(*), intent(in) :: operation
    character, intent(in) :: element
    ! The callers' arrays are contiguous.
    type(*), intent(in), target :: x(..), y(..)
    type(*), target :: total
    integer(c_int), intent(in), optional :: fold, comm
    procedure(all_reducer), optional :: all_reduce
    type(request) :: what
    character(32) :: routine

    if (present(comm)) then
      routine = 'reproblas_global_' // operation // c_null_char
      what%comm = comm
      what%all_reduce = c_funloc(all_reduce)
    else
      routine = 'reproblas_' // operation // c_null_char
      what%comm = 0
      what%all_reduce = c_null_funptr
    end if
    what%routine = transfer(routine, what%routine)
    what%operation = merge('c', operation(1:1), operation == 'dotc')
    what%element = element
    what%fold = 3
    if (present(fold)) what%fold = fold
    what%lengths = [size(x, kind=c_size_t), size(y, kind=c_size_t)]
    what%operands = c_null_ptr
    if (all(what%lengths > 0)) what%operands = [c_loc(x), c_loc(y)]
    call run(what, c_loc(total))
  end subroutine

end module
