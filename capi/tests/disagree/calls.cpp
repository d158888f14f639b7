// Makes the collective call that its argument names. Each is one call of the C library.
#include <mpi.h>

#include <reproblas_exact.hpp>
#include <string>

namespace exact = reproblas::exact;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const std::string name = argv[1];
  const MPI_Comm comm = MPI_COMM_WORLD;
  const double x[] = {1};
  const float s[] = {1};
  const std::complex<double> z[] = {1};
  exact::accumulator one, two[2];
  exact::sums one_total(1), two_totals(2);
  if (name == "sum") exact::global_sum(x, comm);
  if (name == "single") exact::global_sum(s, comm);
  if (name == "complex") exact::global_sum(z, comm);
  if (name == "mean") exact::global_mean(x, comm);
  if (name == "nrm2") exact::global_nrm2(x, comm);
  if (name == "znrm2") exact::global_nrm2(z, comm);
  if (name == "dot") exact::global_dot(x, x, comm);
  if (name == "dotu") exact::global_dot(z, z, comm);
  if (name == "dotc") exact::global_dotc(z, z, comm);
  if (name == "digest") exact::global_digest(x, comm);
  if (name == "one") exact::allreduce(one, comm);
  if (name == "two") exact::allreduce(two, comm);
  if (name == "one_total") exact::allreduce(one_total, comm);
  if (name == "two_totals") exact::allreduce(two_totals, comm);
  std::fputs("the call went through\n", stderr);
  return 1;
}
