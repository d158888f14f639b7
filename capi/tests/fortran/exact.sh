# The tests of the exact Fortran modules. capi/tests/run reads this file, once it has installed.
# shellcheck shell=bash disable=SC2154

# Usage: test_exact COMPILER FLAGS LIBRARY_ARGUMENT...
test_exact() {
    local flags
    read -ra flags <<<"$2"
    "$1" "${flags[@]}" -c "$tests"/fortran/{checks,kernels}.f90 "$3"
    for program in reductions accumulators statistics; do
        "$1" "${flags[@]}" "$tests/fortran/$program.f90" {checks,kernels}.o "${@:3}" -lreproblas -o $program
        ./$program
    done
}

step "the exact Fortran modules"
modules=("${paths[@]}" -lreproblas_fortran)
traps=-ffpe-trap=invalid,zero,overflow,underflow,denormal
test_exact gfortran "-Ofast -fopenmp $traps" "${modules[@]}"
test_exact gfortran "-O1 -fopenmp -fdefault-integer-8" "${modules[@]}"
refused "has been overwritten" ./accumulators reduced_record
test_exact gfortran "-std=f2018 -fcheck=bounds" "${modules[@]}"
for level in "${levels[@]}"; do REPROBLAS_SIMD=$level ./reductions; done
# For reads outside the arrays. The optimiser branches, to no effect, on the unset part of a `None`.
memcheck --undef-value-errors=no ./reductions
gfortran -Ofast -DEXACT -ffree-line-length-none "$tests/sections.F90" "${modules[@]}" -lreproblas -o sections
(ulimit -s 8192 && ./sections)
refused "exact_sum: x has the shape [6, 5, 4], but mask has the shape [6, 4]" ./reductions mask
refused "exact_mean: x has the shape [6, 5, 4], but weight has the shape [6, 5, 1]" ./reductions weight
refused "exact_mean: weight can have no effect on a mean along dim 2, since its shape [6] lacks that axis" ./reductions idle_weight
refused "exact_dot: x has the shape [6, 5], but y has the shape [5, 6]" ./reductions y
refused "exact_sum: dim is 4, but must be from 1 to 3" ./reductions dim
refused "exact_group_sum: key 0 at position 2 is out of range for 4 groups from 1" ./statistics key
refused "x has the shape [4, 3, 2], but keys has the shape [3, 3]" ./statistics keys
refused "ddof must be an integer" ./statistics ddof
refused "exact_csrmv: entry 3 of the sparse matrix has the index 0, outside 1..=3" ./statistics index
refused "exact_csrmv: pointer 1 of the sparse matrix is 0, outside 1..=5" ./statistics pointer
refused "exact_csrmv: the sparse matrix needs 2 pointers, but has 3" ./statistics rows
refused "exact_matmul: the shapes don't match: [2, 3] times [2] into [2]" ./statistics inner
refused "exact_multiply: update is 'a'" ./statistics update
refused "3.0 is not a power of two" ./accumulators factor
refused "is beyond what an accumulator holds" ./accumulators range
refused "exact_accumulator%from_bytes: " ./accumulators bytes
refused "has been overwritten" ./accumulators record
refused "%add: x has the shape [1000], but mask has the shape [999]" ./accumulators mask

step "the exact Fortran modules, under $mpi"
modules+=(-lbinnedmpi -lreproblas)
"mpifort.$mpi" -fdefault-integer-8 -DF08 "$tests"/fortran/{checks.f90,ranks.F90} "${modules[@]}" -o exact_ranks
launch -n 3 ./exact_ranks
"mpifort.$mpi" -Ofast "$tests"/fortran/{checks.f90,ranks.F90} "${modules[@]}" -o exact_ranks
launch -n 3 ./exact_ranks
refused "exact_global_sums: ranks disagree" launch -n 3 ./exact_ranks fields
refused "but mask has the shape [11, 5]" launch -n 3 ./exact_ranks mask
refused "comm must be an integer handle" launch -n 3 ./exact_ranks comm
refused "comm is MPI_COMM_NULL" launch -n 3 ./exact_ranks null

"mpifort.$mpi" -Ofast "$tests"/fortran/{checks,global_statistics}.f90 "${modules[@]}" -o global_statistics
for ranks in 1 2 3 4; do launch -n $ranks ./global_statistics; done
refused "exact_global_group_sum: on rank 1: key 3 at position 5" launch -n 2 ./global_statistics key
refused "exact_allreduce: ranks disagree on the shape" launch -n 2 ./global_statistics each
refused "exact_global_var: ranks disagree on the statistic" launch -n 2 ./global_statistics ddof

"mpifort.$mpi" -O2 -fopenmp "$tests/../examples/ocean.f90" "${modules[@]}" -o ocean
for ranks in 1 2 3 4; do
    for threads in 1 2; do
        OMP_NUM_THREADS=$threads OMP_WAIT_POLICY=passive launch -n $ranks ./ocean >"ocean_${ranks}x$threads"
        cmp ocean_1x1 "ocean_${ranks}x$threads" || fail "the ocean differs on $ranks ranks of $threads threads"
    done
done
grep -E '^digest [0-9A-F]{16}$' ocean_1x1
