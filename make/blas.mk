# The drop-in BLAS. docs/blas.md describes it, and docs/testing.md its tests.

.PHONY: install-blas test-blas lint-blas bench-blas
.PHONY: test-blas-aarch64 test-blas-older-x86 test-blas-avx512

install-blas:
	@blas/install

# The tests share the release build that is installed, since compiling the kernels takes longest.
test-blas: need-openmpi need-mpich
	@scripts/need-packages libblas3 liblapack3 libblas-test libblas64-test liblapack-test \
		libopenblas0-pthread python3-numpy python3-scipy
	cargo test --release --locked -p reproblas-blas
	blas/tests/run

# Emulators are slow, so they get the conformance cases and a few rounds of the rest.
BLAS_BRIEFLY := REPROBLAS_TEST_EFFORT=0.06 REPROBLAS_TEST_LEVEL

test-blas-aarch64: need-aarch64
	export $(BLAS_BRIEFLY)=neon && $(call on_aarch64,blas --features blas) --skip ::large_

# Nehalem has no FMA, so there the one in software is not the CPU's in disguise.
test-blas-older-x86:
	@scripts/need-packages qemu-user
	$(BLAS_BRIEFLY)=sse2 cargo test --release --locked -p reproblas-blas --test rule \
		--config 'target."cfg(all())".runner="qemu-x86_64 -cpu Nehalem,check=off"' -- cases:: a_number_over

test-blas-avx512:
	program=$$(cargo test --release --locked -p reproblas-blas --test rule --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))/\1/p') && \
		scripts/on-bochs "$(BLAS_BRIEFLY)=avx512 $${program##*/} --skip ::large_ --skip reductions" "$$program"

lint-blas:
	@scripts/need-packages shellcheck
	shellcheck blas/install blas/link blas/benches/run blas/tests/run blas/tests/netlib blas/tests/numpy

# ROWS chooses some: make bench-blas ROWS='dgemm LAPACK+threads=2'
bench-blas: target/python/tools/ready
	@scripts/need-packages liblapack3
	blas/benches/run target/python/tools/lib/*/site-packages/scipy.libs/libscipy_openblas*.so $(ROWS)
