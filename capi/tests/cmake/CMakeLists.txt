# Builds some of the test programs against the installed CMake package.
cmake_minimum_required(VERSION 3.16)
project(uses_reproblas C CXX Fortran)

find_package(reproblas 0.1 REQUIRED COMPONENTS mpi fortran)
find_package(MPI REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

add_executable(shared ../sums.cpp)
target_link_libraries(shared reproblas::reproblas Threads::Threads)

add_executable(static ../sums.cpp)
target_link_libraries(static reproblas::static)

add_executable(exact ../exact/products.c)
target_link_libraries(exact reproblas::static)

add_executable(fortran ../sums.f90)
target_link_libraries(fortran reproblas::fortran)

add_executable(ranks ../mpi/ranks.c)
target_compile_definitions(ranks PRIVATE TYPE_d)
target_link_libraries(ranks reproblas::mpi MPI::MPI_C m)
