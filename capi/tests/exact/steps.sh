# shellcheck shell=bash disable=SC2154
# The tests of reproblas_exact.h and its kin. ../run reads this, and defines what it uses.

step "correctly rounded functions, from C"
for program in cases totals products refusals memory; do
    with_package reproblas cc -std=c11 -O1 -g "${warnings[@]}" -fopenmp "$tests/exact/$program.c" -ljansson -lm -o "exact_$program"
done
./exact_refusals
# Otherwise glibc keeps what was freed, where the cap on memory doesn't count it.
MALLOC_MMAP_THRESHOLD_=131072 ./exact_memory
for program in cases totals products; do
    "./exact_$program" "$tests/../../spec/arrays.jsonl"
    # OpenMP's threads would spin. The optimiser may branch on the unset payload of an empty Option.
    # Valgrind 3.19 doesn't know one encoding of vmovq that the AVX2 kernels can have.
    REPROBLAS_SIMD=${levels[-1]} OMP_THREAD_LIMIT=1 memcheck --undef-value-errors=no \
        "./exact_$program" "$tests/../../spec/arrays.jsonl" >/dev/null
    with_package reproblas cc -Ofast -fopenmp "$tests/exact/$program.c" -ljansson -lm -o exact_fast
    HOSTILE=1 ./exact_fast "$tests/../../spec/arrays.jsonl" >/dev/null
done

step "correctly rounded functions, from C++"
g++ -std=c++11 -pedantic "${warnings[@]}" -Wconversion -Wshadow -fno-exceptions -fsyntax-only "$prefix/include/reproblas_exact.hpp"
with_package reproblas g++ -std=c++17 -pedantic -Ofast "${warnings[@]}" -fopenmp "$tests/exact/header.cpp" -o exact_header
HOSTILE=1 ./exact_header
refused "reproblas::exact::dot: one range has 4 elements, but the other has 3" ./exact_header sizes
refused "are not adjacent" ./exact_header gaps
# In the GNU dialects, <complex.h> defines I. SUNDIALS needs C++14.
"mpicxx.$mpi" -std=gnu++14 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -include complex.h -include mpi.h -fsyntax-only -xc++ "$prefix"/include/*.h*
for exceptions in exceptions no-exceptions; do
    g++ -O0 "-f$exceptions" "${warnings[@]}" -c "$tests/exact/mixed.cpp" "${paths[0]}" -o "$exceptions.o"
done
for order in 'exceptions.o no-exceptions.o' 'no-exceptions.o exceptions.o'; do
    # shellcheck disable=SC2086 # a list of objects
    with_package reproblas g++ $order -o exact_mixed
    ./exact_mixed
    for type in accumulator sums; do refused "reproblas::exact::from_bytes: " ./exact_mixed $type; done
done

step "correctly rounded functions, under $mpi"
"mpicxx.$mpi" -std=c++11 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "${warnings[@]}" -c "$tests/exact/ranks.cpp" "${paths[0]}" -o exact_ranks.o
# Linking so turns on flush-to-zero.
with_package reproblas-mpi "mpicxx.$mpi" -ffast-math exact_ranks.o -o exact_ranks
HOSTILE=1 launch -n 3 ./exact_ranks
refused "ranks disagree" launch -n 2 ./exact_ranks call
refused "reproblas_exact_global_dsum: n is -1" launch -n 2 ./exact_ranks length
refused "comm is MPI_COMM_NULL" launch -n 1 ./exact_ranks comm

# shellcheck source=capi/tests/exact/statistics.sh
. "$tests/exact/statistics.sh"

diff <(declared_exact reproblas_exact.h | sort - <(declared_exact reproblas_exact_mpi.h) <(declared_exact reproblas_exact_pieces.h)) \
    <(nm -uj exact_{cases,totals,products,ranks,statistics} cpp_pieces.o | grep ^reproblas_exact | sort -u) || fail "no test calls those functions"
