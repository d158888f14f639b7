# shellcheck shell=bash disable=SC2154
# Ranks that make different calls all get one error. ../run reads this, and defines what it uses.

step "ranks that disagree, under $mpi"
"mpicc.$mpi" "${warnings[@]}" -c "$tests/disagree/abort.c"
with_package reproblas-mpi "mpicxx.$mpi" -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "${warnings[@]}" "$tests/disagree/calls.cpp" abort.o -o cpp_calls
with_package 'reproblas-fortran reproblas-mpi' "mpifort.$mpi" "$tests/disagree/calls.f90" abort.o -o fortran_calls

# Each job costs half a second, so a call meets only those that are most like it.
while read -r language first second error; do
    launch -n 1 "./${language}_calls" "$first" : -n 1 "./${language}_calls" "$second" </dev/null >said 2>&1 || true
    if [ "$(grep -cF ": ranks disagree on the $error" said)" -ne 2 ] || [ "$(cut -d: -f2- said | uniq | wc -l)" -ne 1 ]; then
        cat said >&2
        fail "in $language, $first against $second should give both ranks one error about the $error"
    fi
done <<'END'
cpp sum single type: sum of real terms to f32
cpp sum complex type: sum of complex terms
cpp sum mean statistic: mean
cpp sum dot statistic: dot
cpp sum digest statistic: digest
cpp dot nrm2 statistic: nrm2
cpp nrm2 znrm2 type: nrm2 of complex terms
cpp dotu dotc statistic: dotc
cpp sum one operation
cpp one two shape: [2] on rank 1, [1] on rank 0
cpp one one_total type: Sums
cpp one_total two_totals shape: [2] on rank 1, [1] on rank 0
fortran binned_sum binned_single type: Binned<f32>
fortran binned_sum binned_complex type: Binned<Complex<f64>>
fortran binned_sum binned_fold fold: 4 on rank 1, 3 on rank 0
fortran binned_sum binned_dot operation: dot on rank 1, sum on rank 0
fortran binned_dotu binned_dotc operation: dotc on rank 1, dot on rank 0
fortran binned_dot binned_nrm2 operation: nrm2 on rank 1, dot on rank 0
fortran binned_nrm2 binned_znrm2 type: SumSquares<f64> of complex input
fortran sum binned_sum operation
fortran sum single type: sum of real terms to f32
fortran sum complex type: sum of complex terms
fortran sum weighted_sum type: sum of real terms with weights
fortran sum mean statistic: mean
fortran mean weighted_mean type: mean of real terms with weights
fortran weighted_sum dot statistic: dot
fortran dot norm2 statistic: nrm2
fortran sum digest statistic: digest
fortran sum one_field shape: [1] on rank 1, [] on rank 0
fortran one_field three_fields shape: [3] on rank 1, [1] on rank 0
fortran one six shape: [6] on rank 1, [1] on rank 0
fortran six wide shape: [2, 3] on rank 1, [6] on rank 0
fortran wide tall shape: [3, 2] on rank 1, [2, 3] on rank 0
END
