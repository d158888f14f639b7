# The example gram, which is tested with the other examples by `make test-solver`.

.PHONY: gram-openmpi gram-mpich

test-solver-openmpi: gram-openmpi
test-solver-mpich: gram-mpich

gram-openmpi gram-mpich: gram-%: need-%
	$(call mpi_env,$*) cargo build --features mpi --example gram
