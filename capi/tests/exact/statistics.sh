# shellcheck shell=bash disable=SC2154
# Masks, weights, groups and the first element that isn't finite. steps.sh reads this.

step "statistics from C and C++, under $mpi"
# A mask of ints would be read as bytes, so the compiler must object to one.
# Usage: compile_mask TYPE USE
compile_mask() {
    printf '#include <reproblas_exact_pieces.h>\nvoid f(%s *m) { (void)%s; }\n' "$1" "$2" |
        cc -Werror -fsyntax-only "${paths[0]}" -xc -
}
for use in '(reproblas_exact_options){.mask = m}' 'reproblas_exact_dfirst_nonfinite(0, 0, 1, m)' \
    'reproblas_exact_masked(reproblas_exact_dvector(0, 0, 1), m)'; do
    compile_mask bool "$use"
    refused "incompatible pointer type" compile_mask int "$use"
done
"mpicxx.$mpi" -std=c++11 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "${warnings[@]}" -c "$tests/exact/statistics.cpp" "${paths[0]}"
"mpicxx.$mpi" -ffast-math statistics.o "${paths[1]}" -lbinnedmpi -lreproblas -o exact_statistics
for ranks in 1 2 3 4; do HOSTILE=1 launch -n $ranks ./exact_statistics; done
MALLOC_MMAP_THRESHOLD_=131072 launch -n 2 ./exact_statistics memory
while IFS=: read -r mistake message; do
    refused "$message" launch -n 2 ./exact_statistics "$mistake" </dev/null
done <<END
key:reproblas_exact_global_dreduce: on rank 1: key 2 at position 1 is out of range for 2 groups
kept_key:on rank 1: key 2 at position 1 is out of range for 2 groups
groups:ranks disagree on the shape: [4] on rank 1, [3] on rank 0
each:ranks disagree on the shape: [2] on rank 1, [1] on rank 0
ddof:ranks disagree on the statistic: var(1)
weights:takes weights
size:weights: one range has 2 elements, but the other has 1
END
