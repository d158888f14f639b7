# Other CPUs and toolchains, installing, adversarial inputs and fuzzing.
# docs/testing.md describes the targets.

.PHONY: test-portable test-aarch64 test-wasm test-older-x86 test-avx512 test-avx512-core
.PHONY: test-faer check-features test-install test-install-all test-valgrind fuzz check-fuzz
.PHONY: test-adversarial test-adversarial-aarch64 need-oldest-rust need-aarch64

OLDEST_RUST := 1.89.0
AARCH64 := aarch64-unknown-linux-gnu
WASM := wasm32-unknown-unknown

oldest_cargo = PATH="$$PWD/target/rust-$(OLDEST_RUST)/bin:$$PATH" CARGO_TARGET_DIR=target/oldest cargo
cross_test = $(oldest_cargo) test --manifest-path tests/portable/Cargo.toml

# $(call at_level,avx2,COMMAND): checks that tests/vectors detects that level, then runs it there.
at_level = export REPROBLAS_TEST_LEVEL=$(1) && unset REPROBLAS_SIMD && \
	$(2) --ignored --exact the_expected_level_is_detected && $(2)

need-oldest-rust:
	@scripts/need-rust $(OLDEST_RUST) $(AARCH64) $(WASM)

tests/portable/Cargo.lock fuzz/Cargo.lock: Cargo.lock
	cp $< $@

test-portable: test-aarch64 test-wasm test-older-x86

need-aarch64: need-oldest-rust tests/portable/Cargo.lock
	@scripts/need-packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross

# Optimised, since the emulator would spend longer on unoptimised code than the compiler saves.
on_aarch64 = $(cross_test) --test $(1) --target $(AARCH64) --features std \
	--config profile.dev.opt-level=2 \
	--config 'target.$(AARCH64).linker="aarch64-linux-gnu-gcc"' \
	--config 'target.$(AARCH64).runner="qemu-aarch64 -L /usr/aarch64-linux-gnu"' --

test-aarch64: need-aarch64
	$(call at_level,neon,$(call on_aarch64,vectors))

# Not SECONDS, which some shells keep for themselves.
DURATION ?= 60
SEED ?= 1
adversarial_env = export REPROBLAS_TEST_SECONDS=$(DURATION) REPROBLAS_TEST_SEED=$(SEED)

test-adversarial: need-openmpi
	$(adversarial_env) && $(call cargo_test,openmpi) --test adversarial -- --ignored --nocapture

# The sweep of the binades too, which `make test` runs only on this CPU.
test-adversarial-aarch64: need-aarch64
	$(adversarial_env) REPROBLAS_TEST_LEVEL=neon && \
		$(call on_aarch64,adversarial) --include-ignored --nocapture

# The crate is built without `std` here.
test-wasm: need-oldest-rust tests/portable/Cargo.lock
	@command -v node >/dev/null || scripts/need-packages nodejs
	$(cross_test) --test vectors --target $(WASM) --config 'target.$(WASM).runner="node run-wasm.mjs"'

on_x86 = $(call cargo_test,openmpi) --test vectors \
	--config 'target."cfg(all())".runner="qemu-x86_64 -cpu $(1),check=off"' --

test-older-x86: need-openmpi
	@scripts/need-packages qemu-user
	$(call at_level,avx2,$(call on_x86,Haswell))
	$(call at_level,sse2,$(call on_x86,Nehalem))

test-avx512:
	@scripts/test-avx512 vectors

test-avx512-core:
	@scripts/test-avx512 core

# faer takes minutes to compile, so CI only lints its feature.
test-faer:
	cargo test --features faer-0_24 --test exact faer

FEATURES := std rayon serde ndarray-0_17 nalgebra-0_35 sprs-0_11 half-2

# With the oldest Rust: no feature, each alone, then all. `lint-capi` checks `mpi` alone.
check-features: need-oldest-rust
	for features in "" $(FEATURES) "$(FEATURES)"; do \
		$(oldest_cargo) check --locked --no-default-features --features "$$features" || exit; \
	done

test-install: need-openmpi
	scripts/test-install packages mpi

test-install-all: test-install
	scripts/test-install packages
	scripts/test-install git
	scripts/test-install git mpi

# valgrind has no AVX-512, and so tests the levels up to AVX2.
test-valgrind:
	@scripts/need-packages valgrind
	cargo test --test vectors --test core \
		--config 'target."cfg(all())".runner="valgrind -q --error-exitcode=1 --partial-loads-ok=no"'

FUZZ_TARGETS ?= stored totals mpi_merge level1 matrix exact groups products
FUZZ_SECONDS ?= 120

# On stable Rust, and without building libFuzzer.
check-fuzz: need-openmpi fuzz/Cargo.lock
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	$(call mpi_env,openmpi) cargo clippy --manifest-path fuzz/Cargo.toml --no-default-features \
		--target-dir target/fuzz -- -D warnings

target/fuzz-tools/bin/cargo-fuzz:
	cargo install --locked --debug --root target/fuzz-tools cargo-fuzz

# Leaks are not looked for, since MPI stays initialised. RUSTC_BOOTSTRAP lets stable Rust use its
# AddressSanitizer.
fuzz: need-openmpi fuzz/Cargo.lock target/fuzz-tools/bin/cargo-fuzz
	@scripts/need-packages g++
	for target in $(FUZZ_TARGETS); do \
		RUSTC_BOOTSTRAP=1 RAYON_NUM_THREADS=3 MPICC=mpicc.openmpi \
		ASAN_OPTIONS=detect_leaks=0:malloc_context_size=5 scripts/mpirun-local \
			target/fuzz-tools/bin/cargo-fuzz run --dev --no-trace-compares --codegen-units 16 $$target -- \
			-max_total_time=$(FUZZ_SECONDS) -max_len=1024 -len_control=0 -detect_leaks=0 || exit; \
	done
