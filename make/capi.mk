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
	MAKE="$(MAKE)" capi/tests/run $(CAPI_MPI)

lint-capi:
	@scripts/need-packages gfortran shellcheck
	shellcheck capi/install capi/tests/run
	mkdir -p target/fortran
	gfortran -std=f2018 -Wall -Wextra -Werror -fsyntax-only -J target/fortran \
		$(addprefix capi/fortran/,reproblas_binding.f90 reproblas.f90 reproblas_mpi.f90)

bench-capi:
	cargo build --release -p reproblas-capi
	cargo bench -p reproblas-capi --bench calls
