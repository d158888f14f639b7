# The Python package. docs/python.md describes the targets.

.PHONY: wheel test-python lint-python bench-python demo-python

PYTHON ?= python3
PYTHON_TOOLS := target/python/tools

$(PYTHON_TOOLS)/ready: python/requirements.txt
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/need-packages python3 python3-venv
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check --no-compile -r $<
	touch $@

# In target/release, where the C library's build of the core crate serves for both.
wheel: $(PYTHON_TOOLS)/ready
	rm -rf target/python/wheel
	$(PYTHON_TOOLS)/bin/maturin build --release --locked --out target/python/wheel

# The tests say which MPI they had to skip.
test-python: wheel
	-@scripts/need-packages openmpi-bin mpich
	scripts/with-wheel -m pytest -q -p no:cacheprovider "$$PWD/python/tests"

lint-python: $(PYTHON_TOOLS)/ready
	$(PYTHON_TOOLS)/bin/ruff format --check
	$(PYTHON_TOOLS)/bin/ruff check
	$(PYTHON_TOOLS)/bin/mypy

bench-python: wheel
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
		scripts/with-wheel "$$PWD/python/benches/ratios.py" --tsv "$$PWD/target/python/bench.tsv"
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
		scripts/with-wheel "$$PWD/python/benches/cliffs.py"
	OPENBLAS_NUM_THREADS=1 scripts/with-wheel "$$PWD/python/benches/accessors.py"

demo-python: wheel
	-@command -v mpirun >/dev/null || scripts/need-packages openmpi-bin
	scripts/mpirun-local scripts/with-wheel "$$PWD/python/examples/demo.py"
