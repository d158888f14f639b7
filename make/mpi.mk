# Everything that needs MPI. Other make files may use the variables.

MPIS := openmpi mpich
MPI_PACKAGES_openmpi := libopenmpi-dev openmpi-bin libclang-dev pkg-config
MPI_PACKAGES_mpich := libmpich-dev mpich libclang-dev pkg-config

# $(call mpi_env,openmpi) goes before a cargo command. A change of MPICC rebuilds nothing, so
# each MPI has its own target directory; and the other two variables would override MPICC.
mpi_env = env -u MPI_PKG_CONFIG -u CRAY_MPICH_DIR MPICC=mpicc.$(1) CARGO_TARGET_DIR=target/$(1)

# $(call mpirun,openmpi) -n 4 program: runs on this machine, as any user, on any number of cores.
mpirun = scripts/mpirun-local mpirun.$(1)

.PHONY: demo test-demo test-mpi lint-mpi bench-mpi test-scale-mpi
.PHONY: $(MPIS:%=need-%) $(MPIS:%=test-mpi-%) $(MPIS:%=lint-mpi-%) $(MPIS:%=bench-mpi-%)
.PHONY: $(MPIS:%=test-scale-mpi-%)

$(MPIS:%=need-%): need-%:
	@scripts/need-packages $(MPI_PACKAGES_$*)

# DATA is a file name: neither make nor the shell may expand it.
override DATA := $(value DATA)
export DATA

demo:
	@scripts/demo "$$DATA"

test-mpi: $(MPIS:%=test-mpi-%) test-demo
lint-mpi: $(MPIS:%=lint-mpi-%)
bench-mpi: $(MPIS:%=bench-mpi-%)
test-scale-mpi: $(MPIS:%=test-scale-mpi-%)

# The parent processes only wait, and MPICH is slow on shared cores, so one test runs at a time.
$(MPIS:%=test-mpi-%): test-mpi-%: need-%
	$(call mpi_env,$*) cargo test -p mpi-ext
	$(call mpi_env,$*) cargo test --features mpi --test mpi -- --test-threads 1
	$(call mpi_env,$*) scripts/mpirun-local cargo test --features mpi --doc dist

test-demo: need-openmpi
	$(call mpi_env,openmpi) cargo build --features mpi --example demo
	$(if $(REPROBLAS_TEST_DATA),,@echo "REPROBLAS_TEST_DATA is not set: the demo is not run on NIST's data")
	$(call mpi_env,openmpi) cargo test --features mpi --test mpi -- --ignored --test-threads 1 \
		demo:: $(if $(REPROBLAS_TEST_DATA),,--skip nist)

$(MPIS:%=test-scale-mpi-%): test-scale-mpi-%: need-%
	$(call mpi_env,$*) cargo test --features mpi --test mpi -- --ignored --test-threads 1 scale::

# Handles are pointers in Open MPI and integers in MPICH, so each gives its own warnings.
$(MPIS:%=lint-mpi-%): lint-mpi-%: need-%
	$(call mpi_env,$*) cargo clippy -p reproblas -p mpi-ext --features mpi --all-targets -- -D warnings
	$(call mpi_env,$*) cargo clippy --no-default-features --features mpi -- -D warnings

RANKS ?= 2

$(MPIS:%=bench-mpi-%): bench-mpi-%: need-%
	$(call mpi_env,$*) cargo bench --features mpi --bench mpi \
		--config 'target."cfg(all())".runner = "$(call mpirun,$*) -n $(RANKS)"'
