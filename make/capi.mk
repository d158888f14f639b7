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
	@scripts/need-packages g++ gfortran cmake valgrind libjansson-dev libsundials-dev
	-@command -v flang >/dev/null || scripts/need-packages flang-19
	MAKE="$(MAKE)" capi/tests/run $(CAPI_MPI)

lint-capi: need-openmpi
	@scripts/need-packages gfortran shellcheck
	$(call mpi_env,openmpi) cargo check --no-default-features --features mpi
	shellcheck capi/install capi/tests/run capi/tests/*/steps.sh capi/fortran/build capi/tests/fortran/exact.sh capi/tests/exact/statistics.sh
	mkdir -p target/fortran
	capi/fortran/build "$$PWD/target/fortran"
	gfortran -std=f2018 -Wall -Wextra -Werror -fopenmp -fsyntax-only -J target/fortran \
		$(patsubst %,target/fortran/reproblas%.f90,_binding _exact_binding _accumulator _exact _exact_mpi _mpi _pieces _pieces_mpi) \
		target/fortran/reproblas.f90 $(patsubst %,capi/benches/%.f90,timing sections exact short)
	gfortran -std=f2018 -Wall -Wextra -Werror -fopenmp -fsyntax-only -J target/fortran \
		$(addprefix target/fortran/reproblas_assembly,_binding.f90 .f90 _openmp.f90 _mpi.f90)

BENCH_PREFIX := target/bench-capi

BENCH_FORTRAN := -O2 -J$(BENCH_PREFIX) -I$(BENCH_PREFIX)/include -L$(BENCH_PREFIX)/lib -Wl,-rpath,'$$ORIGIN/lib' \
	capi/benches/timing.f90

bench-capi: need-openmpi
	@scripts/need-packages g++ gfortran
	PREFIX=$(BENCH_PREFIX) DESTDIR= MPICC=mpicc.openmpi FC=gfortran capi/install
	for bench in sections exact; do \
		gfortran $(BENCH_FORTRAN) capi/benches/$$bench.f90 -lreproblas_fortran -lreproblas -o $(BENCH_PREFIX)/$$bench && \
		$(BENCH_PREFIX)/$$bench || exit; \
	done
	mpifort.openmpi $(BENCH_FORTRAN) capi/benches/fields.f90 -lreproblas_fortran -lbinnedmpi -lreproblas -o $(BENCH_PREFIX)/fields
	scripts/mpirun-local mpirun.openmpi -n 2 $(BENCH_PREFIX)/fields
	mpifort.openmpi $(BENCH_FORTRAN) -O3 -ffp-contract=off -fopenmp capi/examples/heat.f90 -lreproblas_fortran -lbinnedmpi -lreproblas \
		-o $(BENCH_PREFIX)/heat
	for run in '1 1' '1 2' '2 2'; do for sums in '' plain; do \
		set -- $$run; echo "heat: $$1 threads, $$2×$$2 tiles $$sums"; \
		OMP_NUM_THREADS=$$1 $(BENCH_PREFIX)/heat 250 $$2 $$sums >/dev/null || exit; \
	done; done
	for bench in terms sparse; do \
		g++ -std=c++17 -O2 capi/benches/$$bench.cpp -I$(BENCH_PREFIX)/include -L$(BENCH_PREFIX)/lib \
			-Wl,-rpath,'$$ORIGIN/lib' -lreproblas -o $(BENCH_PREFIX)/$$bench && $(BENCH_PREFIX)/$$bench || exit; \
	done
	gfortran -shared -fPIC -Wl,--exclude-libs,ALL $(BENCH_FORTRAN) capi/benches/short.f90 -lreproblas_fortran -lreproblas \
		-o $(BENCH_PREFIX)/short.so
	REPROBLAS_FORTRAN_SUM="$$PWD/$(BENCH_PREFIX)/short.so" cargo bench -p reproblas-capi --bench calls
