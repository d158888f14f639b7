# The launcher, reproblas-run. docs/blas.md describes it, and docs/testing.md its tests.

.PHONY: install-run wheel-run demo-run bench-run lint-run
.PHONY: test-run test-run-emulated test-run-suites test-run-numpys test-run-aarch64

RUN_PYTHON := target/python/tools/bin/python
RUN_PACKAGES := libopenblas-dev libblas64-3 libgslcblas0 libfftw3-dev libmpfr-dev python3-numpy python3-scipy \
	r-base-core octave qemu-user openmpi-bin

# $(call test_run,ARGUMENTS): pytest, on a copy of the build.
test_run = built=$$(run/build) && REPROBLAS_TEST_BUILT=$$built $(RUN_PYTHON) -m pytest -q -p no:cacheprovider $(1)

install-run:
	@run/install

wheel-run: target/python/tools/ready
	built=$$(run/build) && run/wheel $(RUN_PYTHON) "$$built" dist

demo-run: target/python/tools/ready
	@scripts/need-packages qemu-user
	@built=$$(run/build) && env -u OPENBLAS_CORETYPE $(RUN_PYTHON) run/demo/compare.py "$$built/bin/reproblas-run"

# With REPROBLAS_SIMD=avx2 the stock side is held to AVX2 too.
RUN_PEERS = $(if $(filter avx2,$(REPROBLAS_SIMD)),OPENBLAS_CORETYPE=Haswell NPY_DISABLE_CPU_FEATURES='X86_V4 AVX512_ICL AVX512_SPR')

bench-run: target/python/tools/ready
	@built=$$(run/build) && env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(RUN_PEERS) \
		$(RUN_PYTHON) run/demo/bench.py "$$built/bin/reproblas-run" $(ROWS)

test-run: target/python/tools/ready
	@scripts/need-packages $(RUN_PACKAGES)
	$(call test_run,run/tests -k 'not slow_')

test-run-emulated: target/python/tools/ready
	@scripts/need-packages $(RUN_PACKAGES)
	$(call test_run,run/tests -k slow_emulated)

test-run-suites: target/python/tools/ready
	$(call test_run,run/tests -k slow_suite -s)

test-run-numpys: target/python/tools/ready
	$(call test_run,run/tests -k slow_numpy)

test-run-aarch64: need-aarch64 target/python/tools/ready
	@scripts/need-packages $(RUN_PACKAGES)
	REPROBLAS_TEST_BUILT_AARCH64=$$(PATH="$$PWD/target/rust-$(OLDEST_RUST)/bin:$$PATH" CARGO_TARGET_DIR=target/oldest run/build aarch64) && \
		export REPROBLAS_TEST_BUILT_AARCH64 && $(call test_run,run/tests -k slow_aarch64 -s)

lint-run:
	@scripts/need-packages shellcheck gcc
	shellcheck run/build run/install run/wheel run/lapack/link run/lapack/merge run/lapack/refuse-fused
	gcc -fsyntax-only -std=gnu11 -D_GNU_SOURCE -DVERSION='""' -Wall -Wextra -Werror -Wno-missing-field-initializers \
		$(filter-out %/facade.c,$(wildcard run/*.c run/audit/*.c run/hold/*.c run/lapack/*.c run/preload/*.c))
