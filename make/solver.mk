# The example cg. The variables and need-% come from mpi.mk.

.PHONY: bench-solver

# The time of an iteration with and without --plain, in turn.
bench-solver: need-openmpi
	$(call mpi_env,openmpi) cargo build --release --features mpi --example cg
	@for round in 1 2 3 4 5; do for dots in "" --plain; do \
	    report=$$($(call mpirun,openmpi) -n 2 target/openmpi/release/examples/cg --size 512 $$dots) || exit; \
	    echo "$$(echo "$$report" | grep '^per iteration') $$dots"; \
	done; done
