# The examples cg and pingpong. The variables and need-% come from mpi.mk.

.PHONY: test-solver test-solver-openmpi test-solver-mpich bench-solver

test-solver: test-solver-openmpi test-solver-mpich

# The SuiteSparse matrices are solved only where REPROBLAS_TEST_DATA names their folder.
test-solver-openmpi test-solver-mpich: test-solver-%: need-%
	$(call mpi_env,$*) cargo build --features mpi --example cg --example pingpong
	$(call mpi_env,$*) cargo test --features mpi --test solver -- $${REPROBLAS_TEST_DATA:+--include-ignored}

# The time of an iteration with and without --plain, in turn.
bench-solver: need-openmpi
	$(call mpi_env,openmpi) cargo build --release --features mpi --example cg
	@for round in 1 2 3 4 5; do for dots in "" --plain; do \
	    report=$$($(call mpirun,openmpi) -n 2 target/openmpi/release/examples/cg --size 512 $$dots) || exit; \
	    echo "$$(echo "$$report" | grep '^per iteration') $$dots"; \
	done; done
