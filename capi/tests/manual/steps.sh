# shellcheck shell=bash disable=SC2154
# Runs the manual's examples, each inside a host that gives it data and checks its results.
# ../run reads this, and defines what it uses.

step "the manual's examples"
awk -f "$tests/manual/cut.awk" "$tests"/../../{README,docs/{c,fortran,solver}}.md >examples
while read -r example; do
    grep -qE "^ *#?include .$example\.body" "$tests"/manual/host* || fail "the example $example has no host in capi/tests/manual"
done <examples

# With these warnings, a host that is never called doesn't compile.
hosted=("${warnings[@]}" -O1 -ffp-contract=off -fopenmp -I.)
with_package reproblas cc "${hosted[@]}" "$tests/manual/host_whole.c" -o manual_whole
[ "$(./manual_whole)" = 2 ] || fail "the first example of c.md should print 2"
with_package reproblas-mpi "mpicc.$mpi" -std=c99 "${hosted[@]}" "$tests/manual/host.c" -o manual_c
with_package reproblas-mpi "mpicxx.$mpi" -std=c++17 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "${hosted[@]}" \
    "$tests/manual/host.cpp" -o manual_cpp
with_package 'reproblas-fortran reproblas-mpi' "mpifort.$mpi" "${hosted[@]}" "$tests"/{fortran/checks,manual/host}.f90 -o manual_fortran
for host in c cpp fortran; do OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive launch -n 2 "./manual_$host" >/dev/null; done

if [ "$mpi" = openmpi ]; then
    with_package reproblas-mpi "mpicc.$mpi" "${hosted[@]}" "$tests/manual/host_sundials.c" -lsundials_nvecparallel -lm -o manual_sundials
    launch -n 2 ./manual_sundials
else
    step "the manual's SUNDIALS example was SKIPPED: Debian's is built for Open MPI"
fi
