# shellcheck shell=bash disable=SC2154
# The tests of assembly. ../run reads this, and defines what it uses.

step "assembly"
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
with_package reproblas cc -std=c99 -O1 "${warnings[@]}" -fopenmp "$tests/assembly/plans.c" -lm -o plans
HOSTILE=1 ./plans
REPROBLAS_SIMD=${levels[-1]} OMP_THREAD_LIMIT=1 memcheck --undef-value-errors=no ./plans
refused "assembly_new: term 5 has the target 3001, but there are 3001 nodes, numbered from 0" ./plans target
refused "assembly_dsum: terms has 23998 elements, but the plan has 12000 terms, of 2 components" ./plans length
refused "assembly_dsum: sums overlaps terms" ./plans overlap
refused "assembly_dsum: sums is a null pointer" ./plans null
refused "assembly_dsum_arrays: two arrays of sums overlap" ./plans arrays

with_package reproblas-fortran gfortran -O2 -ffree-line-length-none "$tests/assembly/plans.F90" -o fortran_plans
./fortran_plans
refused "exact_assembly: term 2 has the target 0, but there are 3001 nodes, numbered from 1" ./fortran_plans target
refused "%sum: an element has 3000 terms, but had 4 targets" ./fortran_plans transposed
refused "%sum: terms has 2 components, but sums has 3001" ./fortran_plans components
refused "%sum: the plan has not been made, or has been freed" ./fortran_plans freed

step "assembly, under $mpi"
with_package reproblas-mpi "mpicc.$mpi" -DGLOBAL -O1 "${warnings[@]}" -fopenmp "$tests/assembly/plans.c" -lm -o global_plans
launch -n 3 ./global_plans
refused "global_assembly_new: on rank 2: nodes 2 and 7 both have the id 6002" launch -n 3 ./global_plans id
refused "assembly_dsum: on rank 2: terms has 23998 elements" launch -n 3 ./global_plans length
refused "plan 2 with 2 x f64 on rank 2, plan 1 with 2 x f64 on rank 1" launch -n 3 ./global_plans plan

with_package reproblas-mpi "mpicxx.$mpi" -std=c++11 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "${warnings[@]}" \
    "$tests/assembly/plans.cpp" -o cpp_plans
launch -n 2 ./cpp_plans
refused "sum_arrays: the components' ranges differ in size" launch -n 2 ./cpp_plans sizes

with_package 'reproblas-fortran reproblas-mpi' "mpifort.$mpi" -DGLOBAL -fopenmp -ffree-line-length-none \
    "$tests/assembly/plans.F90" -o fortran_plans
launch -n 3 ./fortran_plans
refused "exact_global_assembly: on rank 2: term 2 has the target 0" launch -n 3 ./fortran_plans target
unset OMP_NUM_THREADS OMP_WAIT_POLICY
