# The examples cg and fem. The variables and need-% come from mpi.mk.

.PHONY: bench-solver bench-fem

# The time of an iteration with and without --plain, in turn.
bench-solver: need-openmpi
	$(call mpi_env,openmpi) cargo build --release --features mpi --example cg
	@for round in 1 2 3 4 5; do for dots in "" --plain; do \
	    report=$$($(call mpirun,openmpi) -n 2 target/openmpi/release/examples/cg --size 512 $$dots) || exit; \
	    echo "$$(echo "$$report" | grep '^per iteration') $$dots"; \
	done; done

# The same for fem, at two sizes of which one has ten times the unknowns.
bench-fem: need-openmpi
	$(call mpi_env,openmpi) cargo build --release --features mpi --example fem
	@for size in 316 1000; do for round in 1 2 3; do for sums in "" --plain; do \
	    report=$$($(call mpirun,openmpi) -n 2 target/openmpi/release/examples/fem --size $$size --iterations 100 $$sums) || exit; \
	    echo size $$size $$(echo "$$report" | grep '^assembly\|^per iteration\|^memory') $$sums; \
	done; done; done
