# The C and Fortran interface.

.PHONY: install test-capi lint-capi bench-capi

# These are folder names: neither make nor the shell may expand them.
override PREFIX := $(value PREFIX)
override DESTDIR := $(value DESTDIR)
export PREFIX DESTDIR

install:
	@capi/install

# The other MPI costs another release build: `make test-capi CAPI_MPI=mpich`.
CAPI_MPI ?= openmpi

test-capi: need-$(CAPI_MPI)
	@scripts/need-packages g++ gfortran cmake valgrind libjansson-dev
	-@command -v flang >/dev/null || scripts/need-packages flang-19
	MAKE="$(MAKE)" capi/tests/run $(CAPI_MPI)

lint-capi:
	@scripts/need-packages gfortran shellcheck
	shellcheck capi/install capi/tests/run capi/tests/exact/steps.sh
	mkdir -p target/fortran
	for module in reproblas_binding reproblas reproblas_mpi; do \
		awk -f capi/fortran/expand.awk capi/fortran/$$module.f90.in; \
	done >target/fortran/modules.f90
	gfortran -std=f2018 -Wall -Wextra -Werror -fsyntax-only -J target/fortran \
		target/fortran/modules.f90 capi/benches/sections.f90

BENCH_PREFIX := target/bench-capi

bench-capi:
	@scripts/need-packages g++ gfortran
	PREFIX=$(BENCH_PREFIX) DESTDIR= MPICC= FC=gfortran capi/install
	gfortran -O2 capi/benches/sections.f90 -I$(BENCH_PREFIX)/include -L$(BENCH_PREFIX)/lib \
		-Wl,-rpath,'$$ORIGIN/lib' -lreproblas_fortran -lreproblas -o $(BENCH_PREFIX)/sections
	$(BENCH_PREFIX)/sections
	g++ -std=c++17 -O2 capi/benches/terms.cpp -I$(BENCH_PREFIX)/include -L$(BENCH_PREFIX)/lib \
		-Wl,-rpath,'$$ORIGIN/lib' -lreproblas -o $(BENCH_PREFIX)/terms
	$(BENCH_PREFIX)/terms
	cargo bench -p reproblas-capi --bench calls
