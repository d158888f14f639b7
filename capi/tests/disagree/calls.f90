! Makes the collective call that its argument names.
program calls
  use mpi
  use reproblas_exact
  use reproblas_exact_mpi
  use reproblas_mpi
  implicit none
  double precision :: x(2, 3) = 1
  real :: s(2, 3) = 1
  complex(kind(1d0)) :: z(2, 3) = 1
  type(exact_accumulator) :: one, six(6), wide(2, 3), tall(3, 2)
  integer :: comm, status
  character(16) :: name

  call MPI_Init(status)
  comm = MPI_COMM_WORLD
  call get_command_argument(1, name)
  select case (name)
  case ('binned_sum'); print *, reproblas_global_sum(x, comm)
  case ('binned_single'); print *, reproblas_global_sum(s, comm)
  case ('binned_complex'); print *, reproblas_global_sum(z, comm)
  case ('binned_fold'); print *, reproblas_global_sum(x, comm, fold=4)
  case ('binned_dot'); print *, reproblas_global_dot(x, x, comm)
  case ('binned_dotu'); print *, reproblas_global_dot(z, z, comm)
  case ('binned_dotc'); print *, reproblas_global_dotc(z, z, comm)
  case ('binned_nrm2'); print *, reproblas_global_nrm2(x, comm)
  case ('binned_znrm2'); print *, reproblas_global_nrm2(z, comm)
  case ('sum'); print *, exact_global_sum(x, comm)
  case ('single'); print *, exact_global_sum(s, comm)
  case ('complex'); print *, exact_global_sum(z, comm)
  case ('weighted_sum'); print *, exact_global_sum(x, comm, weight=x)
  case ('mean'); print *, exact_global_mean(x, comm)
  case ('weighted_mean'); print *, exact_global_mean(x, comm, weight=x)
  case ('dot'); print *, exact_global_dot(x, x, comm)
  case ('norm2'); print *, exact_global_norm2(x, comm)
  case ('digest'); print *, reproblas_global_digest(x, comm)
  case ('one_field'); print *, exact_global_sums(x(:, :1), comm)
  case ('three_fields'); print *, exact_global_sums(x, comm)
  case ('one'); call exact_allreduce(one, comm)
  case ('six'); call exact_allreduce(six, comm)
  case ('wide'); call exact_allreduce(wide, comm)
  case ('tall'); call exact_allreduce(tall, comm)
  end select
  error stop 'the call went through'
end program
