# Everything that needs MPI. Other make files may use the variables.

MPIS := openmpi mpich
MPI_PACKAGES_openmpi := libopenmpi-dev openmpi-bin libclang-dev pkg-config
MPI_PACKAGES_mpich := libmpich-dev mpich libclang-dev pkg-config

# $(call mpi_env,openmpi) goes before a cargo command. A change of MPICC rebuilds nothing, so
# each MPI has its own target directory; and the other variables would name another MPI.
mpi_env = env -u MPIRUN -u MPI_PKG_CONFIG -u CRAY_MPICH_DIR MPICC=mpicc.$(1) CARGO_TARGET_DIR=target/$(1)

# $(call mpirun,openmpi) -n 4 program: runs on this machine, as any user, on any number of cores.
mpirun = scripts/mpirun-local mpirun.$(1)

# Compiling the kernels takes longer than testing them, so all tests share one build for each MPI.
EVERYTHING := $(shell scripts/tested-features) -p reproblas -p mpi-ext
cargo_test = $(call mpi_env,$(1)) scripts/mpirun-local cargo test $(EVERYTHING)

# Of the ignored tests, these are slow, and these others read REPROBLAS_TEST_DATA.
SCALE_TESTS := scale:: more_than_2_to_the_32
DATA_TESTS := nist suite_sparse test262

.PHONY: demo test-local bench-mpi test-scale-mpi
.PHONY: $(foreach job,need test lint bench-mpi test-scale-mpi,$(MPIS:%=$(job)-%))

$(MPIS:%=need-%): need-%:
	@scripts/need-packages $(MPI_PACKAGES_$*)

# DATA is a file name: neither make nor the shell may expand it.
override DATA := $(value DATA)
export DATA

demo:
	@scripts/demo "$$DATA"

bench-mpi: $(MPIS:%=bench-mpi-%)
test-scale-mpi: $(MPIS:%=test-scale-mpi-%)

test-local:
	@if scripts/with-mpi cargo build $(EVERYTHING); then \
		scripts/with-mpi scripts/mpirun-local cargo test $(EVERYTHING) && \
		echo "Not run: a second MPI, Sessions, make demo, the public data sets, and the C and Fortran programs."; \
	else \
		cargo test && \
		echo "Not run: everything that needs MPI, as none could be built against; the optional features; and the C and Fortran programs."; \
	fi

test-openmpi: need-openmpi
	$(call cargo_test,openmpi)
	$(call cargo_test,openmpi) --test mpi -- --ignored --test-threads 1 demo:: --skip nist
ifdef REPROBLAS_TEST_DATA
	$(call cargo_test,openmpi) --test core --test exact --test mpi --test solver -- --ignored $(DATA_TESTS)
else
	@echo "REPROBLAS_TEST_DATA is not set: the tests on public data sets are not run"
endif

test-mpich: need-mpich | target/mpich/debug
	$(call mpi_env,mpich) cargo build $(EVERYTHING) --examples
	$(call cargo_test,mpich) --test ranks --test mpi --test solver
	$(call cargo_test,mpich) --test mpi -- --ignored lifetime::sessions
ifdef REPROBLAS_TEST_DATA
	$(call cargo_test,mpich) --test solver -- --ignored $(DATA_TESTS)
endif

# Starting from a copy of the other build, only the crates that depend on MPI are compiled again.
target/mpich/debug:
	if [ -d target/openmpi/debug ]; then \
		rm -rf target/copy && mkdir -p target/copy $(@D) && cp -a target/openmpi/debug target/copy && \
		cargo clean -q -p mpi-sys --target-dir target/copy && mv target/copy/debug $@; \
	fi

$(MPIS:%=test-scale-mpi-%): test-scale-mpi-%: need-%
	$(call cargo_test,$*) --test mpi -- --ignored --test-threads 1 $(SCALE_TESTS)

# Handles are pointers in Open MPI and integers in MPICH, so each gives its own warnings.
$(MPIS:%=lint-%): lint-%: need-%
	$(call mpi_env,$*) cargo clippy --all-features --workspace --all-targets -- -D warnings

RANKS ?= 2

$(MPIS:%=bench-mpi-%): bench-mpi-%: need-%
	$(call mpi_env,$*) cargo bench --features mpi --bench mpi \
		--config 'target."cfg(all())".runner = "$(call mpirun,$*) -n $(RANKS)"'
