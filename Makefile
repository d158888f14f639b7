# Each target installs the Debian packages that it lacks. docs/testing.md describes them all.

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help test test-core test-scale lint bench bench-core chart

include make/*.mk

help:
	@echo "make demo [DATA=file.npy]  a plain sum and ours, on several thread and rank counts"
	@echo "make test                  all tests: serial, both MPIs, C and Fortran"
	@echo "make bench                 our time against other libraries'"
	@echo "make install PREFIX=...    the C and Fortran libraries"

test: test-core test-mpi test-solver test-capi

OPTIONAL := --features serde,ndarray-0_17
SCALE_TESTS := scale:: more_than_2_to_the_32

test-core:
	cargo test
	cargo test $(OPTIONAL) --test core -- arrays:: serde
	cargo test $(OPTIONAL) --doc
ifdef REPROBLAS_TEST_DATA
	cargo test --test core -- --ignored $(SCALE_TESTS:%=--skip %)
else
	@echo "REPROBLAS_TEST_DATA is not set: the tests on public data sets are not run"
endif

test-scale: test-scale-mpi
	cargo test --release --test core -- --ignored $(SCALE_TESTS)

lint: lint-mpi lint-capi
	cargo fmt --all --check
	cargo clippy $(OPTIONAL) --all-targets -- -D warnings
	cargo clippy --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(call mpi_env,openmpi) cargo doc --no-deps --all-features -p reproblas -p mpi-ext

bench: bench-core bench-mpi

bench-core:
	-@scripts/need-packages libopenblas-dev
	cargo bench --bench ratios

# Draws what the last run of bench-core measured.
chart:
	@scripts/need-packages gnuplot-nox
	gnuplot benches/chart.gp
