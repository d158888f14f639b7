# shellcheck shell=bash disable=SC2154
# The tests of pieces, and of stored accumulators. ../run reads this, and defines what it uses.

step "accumulators in the restart files of an earlier release"
with_package reproblas cc "${warnings[@]}" "$tests/stored/accumulator.c" -lm -o stored_c
./stored_c "$tests/stored/c.bin"
with_package reproblas-fortran gfortran "$tests/stored/accumulator.f90" -o stored_fortran
./stored_fortran "$tests/stored/fortran.bin"

step "pieces, from Fortran"
export OMP_WAIT_POLICY=passive
for flags in "-Ofast -ffpe-trap=invalid,zero,overflow,underflow,denormal" "-O2 -fdefault-integer-8" "-std=f2018 -fcheck=bounds"; do
    # shellcheck disable=SC2086 # a list of flags
    with_package reproblas-fortran gfortran -fopenmp $flags "$tests"/{fortran/checks,pieces/pieces}.f90 -o pieces
    ./pieces
done
while read -r mistake message; do refused "$message" ./pieces "$mistake"; done <<'END'
shape exact_pieces%results: x has the shape [4, 5], but y has the shape [5, 4]
mask x has the shape [4, 5], but mask has the shape [4, 4]
zero a piece is for result 0, but there are 6 results, counted from 1
seventh a piece is for result 7, but there are 6 results
missing x is neither associated nor allocated
component x is a component
part x is a component
roots there are 6 results, but 1 roots
copy or are a copy
changed an array of result 1 has changed
changed_inside an array of result 1 has changed
dangling an array of result 1 has changed
END
# Usage: compile_piece ARGUMENT
compile_piece() {
    printf '%s\n' 'use reproblas_pieces' 'type(exact_pieces) :: p' 'real :: plain(4)' 'real, target :: x(4)' \
        "call p%add_sum(1, $1)" end | gfortran -fsyntax-only "${paths[0]}" -x f95 -ffree-form -
}
compile_piece 'x(1:3:2)'
for copied in plain '2 * x' '(x)' 'abs(x)' '[x]'; do refused "Error: " compile_piece "$copied"; done

step "pieces, under $mpi"
cc -std=c99 -pedantic "${warnings[@]}" -fsyntax-only "$prefix/include/reproblas_exact_pieces.h"
"mpicc.$mpi" "${warnings[@]}" -c "$tests/disagree/abort.c"
"mpicxx.$mpi" -std=c++11 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "${warnings[@]}" -fopenmp -c "$tests/pieces/pieces.cpp" "${paths[0]}" -o cpp_pieces.o
# Linking so turns on flush-to-zero.
with_package reproblas-mpi "mpicxx.$mpi" -fopenmp -ffast-math cpp_pieces.o -o cpp_pieces
HOSTILE=1 launch -n 3 ./cpp_pieces
refused "reproblas_exact_pieces_wait: the pieces have not been started" launch -n 2 ./cpp_pieces wait
with_package reproblas-mpi "mpicxx.$mpi" -fopenmp cpp_pieces.o abort.o -o cpp_pieces
with_package 'reproblas-fortran reproblas-mpi' "mpifort.$mpi" "$tests"/{fortran/checks,pieces/ranks}.f90 abort.o -o fortran_pieces
launch -n 3 ./fortran_pieces >said 2>&1
[ ! -s said ] || fail "$(cat said)"
while read -r language mistake message; do
    launch -n 2 "./${language}_pieces" "$mistake" </dev/null >said 2>&1 || true
    if [ "$(grep -cF "$message" said)" -ne 2 ] || [ "$(uniq said | wc -l)" -ne 1 ]; then
        cat said >&2
        fail "in $language, $mistake should give both ranks the error '$message'"
    fi
done <<'END'
cpp shape x has the shape [984], but y has the shape [24, 37]
cpp null x is a null pointer
cpp negative x has the shape [-3]
cpp index a piece is for result 2, but there are 2 results, counted from 0
cpp mask y has a mask
cpp element the element of x is 'z'
fortran shape x has the shape [3], but y has the shape [4]
fortran changed an array of result 1 has changed
fortran count disagree on the shape: [30] on rank 1, [2] on rank 0
fortran roots disagree on the type: root, then sums on rank 1, sums on rank 0
END

step "a whole solver"
with_package 'reproblas-fortran reproblas-mpi' "mpifort.$mpi" -O2 -ffp-contract=off -fopenmp "$tests/../examples/heat.f90" -o heat
# Usage: heat RANKS THREADS TILES [plain]
heat() { OMP_NUM_THREADS=$2 launch -n "$1" ./heat 32 "${@:3}" 2>/dev/null; }
heat 1 1 1 >heat_alone
for split in '1 2 3' '2 1 5' '2 2 2' '3 1 1'; do
    # shellcheck disable=SC2086 # three arguments
    heat $split | cmp heat_alone - || fail "the heat differs on these ranks, threads and tiles: $split"
done
grep -E '^digest [0-9A-F]{16}$' heat_alone
heat 1 1 1 plain >heat_plain
heat 1 1 3 plain >heat_plain_tiles
if cmp -s heat_plain heat_plain_tiles; then fail "this solver is the same with plain sums too, so it tests nothing"; fi
