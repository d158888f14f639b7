# shellcheck shell=bash disable=SC2154
# The tests of reproblas_sundials.h. ../run reads this, and defines what it uses.

step "SUNDIALS"
sundials=(-lsundials_cvode -lsundials_kinsol -lsundials_nvecserial -lm)
for program in operations solvers; do
    with_package reproblas cc -std=c99 -O1 -ffp-contract=off "${warnings[@]}" "$tests/sundials/$program.c" "${sundials[@]}" -o "serial_$program"
done
./serial_operations 1
./serial_solvers 1 >solved

if [ "$mpi" = openmpi ]; then
    for program in operations solvers; do
        with_package reproblas-mpi "mpicc.$mpi" -DPARALLEL -O1 -ffp-contract=off "${warnings[@]}" "$tests/sundials/$program.c" \
            -lsundials_nvecparallel "${sundials[@]}" -o "parallel_$program"
    done
    launch -n 3 ./parallel_operations 3
    refused "the vector is not one of N_VNew_Parallel's type" launch -n 1 ./parallel_operations 1 type
    for ranks in 1 2 3 4; do
        launch -n $ranks ./parallel_solvers $ranks | diff solved - || fail "SUNDIALS differs on $ranks ranks"
    done
    for ranks in 1 3; do launch -n $ranks ./parallel_solvers $ranks plain; done >unsteady
    [ "$(sort -u unsteady | wc -l)" -eq 6 ] || fail "these problems don't follow the partition even with plain sums"
else
    step "the parallel SUNDIALS vector was SKIPPED: Debian's is built for Open MPI"
fi
