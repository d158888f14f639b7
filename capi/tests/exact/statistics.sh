# shellcheck shell=bash disable=SC2154
# Masks, weights, groups and the first element that isn't finite. steps.sh reads this.

step "statistics from C and C++, under $mpi"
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
ddof:ranks disagree on the type: var(1)
weights:takes weights
size:weights: one range has 2 elements, but the other has 1
END
