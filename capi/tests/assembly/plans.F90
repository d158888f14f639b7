! Usage: plans [MISTAKE]. The Fortran modules, in one process or with GLOBAL over the ranks of a chain.
program plans
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  use reproblas_assembly
#ifdef GLOBAL
  use mpi_f08
  use reproblas_assembly_mpi
  use reproblas_assembly_openmp
#endif
  implicit none
  integer, parameter :: links = 3000, nodes = links + 1
  type :: point
    real(real64) :: x, mass
  end type
  type(exact_assembly) :: plan, flat
  type(point) :: points(nodes)
  integer(int32) :: ends(4, links), rank = 0, ranks = 1
  integer(int64) :: ids(nodes)
  real(real64) :: terms(4, links), expected(nodes), first(2, 4, links), last(4, links, 2), rows(2, nodes), columns(nodes, 2)
  real(real32) :: singles(nodes)
  character(20) :: mistake = ''
  integer :: i

#ifdef GLOBAL
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks /= 3) error stop 'there should be 3 ranks'
#endif
  if (rank == ranks - 1) call get_command_argument(1, mistake)
  ids = [(rank*links + i, i=1, nodes)]
  do i = 1, links
    ends(:, i) = [i, i, i + 1, i + 1]
    terms(:, i) = [2d0**80, 1d0, -2d0**80, 1d0]
  end do
  expected = merge(2d0**80, merge(-2d0**80, 2d0, ids == ranks*links + 1), ids == 1)
  if (mistake == 'target') ends(2, 1) = 0
#ifdef GLOBAL
  plan = exact_global_assembly(ids, ends, MPI_COMM_WORLD)
  flat = exact_global_assembly(int(ids, int32), [int(ends, int64)], MPI_COMM_WORLD%MPI_VAL)
  call exact_use_openmp(plan)
#else
  plan = exact_assembly(nodes, ends)
  flat = exact_assembly(int(nodes, int64), [int(ends, int64)])
#endif

  points = point(7, 7)
  call plan%sum(terms, points%mass)
  if (any(points%mass /= expected) .or. any(points%x /= 7)) error stop 'a component of a derived type'
  call flat%sum([real(terms, real32)], singles(nodes:1:-1))
  if (any(singles(nodes:1:-1) /= expected)) error stop 'a section'

  do i = 1, 2
    first(i, :, :) = i*terms
    last(:, :, i) = i*terms
  end do
  call plan%sum(first, rows)
  call plan%sum_arrays(last, columns)
  if (any(columns /= reshape([expected, 2*expected], [nodes, 2])) .or. any(rows /= transpose(columns))) error stop 'components'
  rows = 0
  columns = 0
  call flat%sum(reshape(first, [2, 4*links]), rows)
  call flat%sum_arrays(reshape(last, [4*links, 2]), columns)
  if (any(columns(:, 2) /= 2*expected) .or. any(rows /= transpose(columns))) error stop 'flat components'

  if (mistake == 'transposed') call plan%sum(transpose(terms), expected)
  if (mistake == 'components') call plan%sum(first, columns)
  call plan%free()
  if (mistake == 'freed') call plan%sum(terms, expected)
  call flat%free()
#ifdef GLOBAL
  call MPI_Finalize()
#endif
end program
