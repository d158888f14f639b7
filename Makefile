# Each target installs the Debian packages that it lacks. The pages in docs/ describe them.

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help test test-scale lint bench bench-core chart

include make/*.mk

help:
	@echo "make demo [DATA=file.npy]  a plain sum and ours, on several thread and rank counts"
	@echo "make test                  all tests: Rust, both MPIs, C, Fortran, Python, the BLAS and the launcher"
	@echo "make bench                 our time against other libraries'"
	@echo "make install PREFIX=...    the C and Fortran libraries"
	@echo "make install-run PREFIX=...   the launcher; also wheel-run, demo-run, test-run, bench-run"
	@echo "make install-blas PREFIX=...  the drop-in BLAS; also test-blas, bench-blas"
	@echo "make wheel                 the Python package; also demo-python, test-python, bench-python"

test:
	@if scripts/need-packages $(foreach mpi,$(MPIS),$(MPI_PACKAGES_$(mpi))); \
	then MAKE="$(MAKE)" scripts/side-by-side 'test-openmpi test-mpich test-capi' 'test-python test-blas test-run'; \
	else $(MAKE) --no-print-directory test-local test-python && \
		echo "Not run: the drop-in BLAS and the launcher, whose tests use Debian's programs."; \
	fi

test-scale: test-scale-mpi
	$(call cargo_test,openmpi) --test core -- --ignored $(SCALE_TESTS)

lint: lint-python lint-openmpi lint-capi lint-blas lint-run
	shellcheck .ci/run scripts/side-by-side
	cargo fmt --all --check
	$(call mpi_env,openmpi) cargo clippy --all-targets -- -D warnings
	$(call mpi_env,openmpi) cargo clippy --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(call mpi_env,openmpi) cargo doc --no-deps $(EVERYTHING)

bench: bench-core bench-mpi-openmpi

bench-core:
	-@scripts/need-packages libopenblas-dev
	cargo bench --bench ratios

# Draws what the last runs of bench-core and bench-python measured.
chart:
	@scripts/need-packages gnuplot-nox
	gnuplot benches/chart.gp
	gnuplot benches/numpy.gp
