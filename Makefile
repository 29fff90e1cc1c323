# Every target does its own set-up, and says what it installs. ARGS goes to the program it runs:
#     make test ARGS="-k attrs"    make compat ARGS=h5netcdf    make bench ARGS=gzip-read

.PHONY: help build demo test test-samples test-random test-c fuzz test-mpi test-mpich matrix
.PHONY: test-parallel-build lint format compat bench bench-mpi docs wheel test-wheel installs
.PHONY: test-torch bench-torch bare-debian clean
.PHONY: test-free-threaded bench-free-threaded test-aarch64 compile-macos
.NOTPARALLEL:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-19s %s\n", $$1, $$2 }' Makefile

build: ## build in place, for .venv/bin/python
	@ci/build-in-place.sh

demo: build ## write a compressed image dataset and read it back in shuffled batches
	.venv/bin/python examples/images.py build/demo

# Tests wait for other processes, so there is one worker more than there are cores. Without
# bytecode, each worker of each run would spend seconds on rewriting the assertions.
test: WORKERS = $(shell expr $$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 1)
test: ## run the tests against the system's libhdf5
	@ci/build-in-place.sh test
	PYTHONDONTWRITEBYTECODE= .venv/bin/python -m pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-samples: ## run the command on every HDF5 file in the folder H5BIND_SAMPLES
	@ci/build-in-place.sh test
	.venv/bin/python -m pytest -n auto tests/samples/command_on_samples.py $(ARGS)

test-random: ## run 5,000 sequences of random operations, or others with ARGS="--seeds 17"
	@ci/build-in-place.sh test
	.venv/bin/python tests/random_operations/run.py --seeds 0:5000 --jobs 2 $(ARGS)

test-c: ## run the C tests of the engine and the file driver, under sanitizers
	@ci/system-packages.sh
	tests/c/run.sh

fuzz: ## fuzz the parsers briefly, or for ten minutes each with FUZZ_SECONDS=600
	@ci/system-packages.sh fuzz
	tests/fuzz/run.sh $(ARGS)

test-mpi: ## run the MPI tests at 1 to 4 ranks, with the system's Open MPI and libhdf5
	@ci/mpi.sh openmpi test $(ARGS)

test-mpich: ## run the MPI tests with conda-forge's MPICH and HDF5 2.2
	@ci/mpi.sh mpich test $(ARGS)

test-parallel-build: ## run the serial tests on a parallel build
	@ci/mpi.sh openmpi serial $(ARGS)

test-torch: ## test the manual's recipes and checkpoints with the CPU builds of PyTorch and JAX
	@ci/torch.sh test $(ARGS)

test-free-threaded: ## build the wheel for Python 3.14 without the GIL, and run the tests on it
	@ci/wheel.sh 3.14t
	@ci/test-wheel.sh 3.14t $(ARGS)

test-aarch64: ## build for Linux on Arm, and test the compiled code under qemu-user
	@ci/aarch64.sh $(ARGS)

compile-macos: ## compile all the C for macOS, without linking or running it
	@ci/macos.sh $(ARGS)

matrix: ## run the tests on every supported HDF5, on NumPy 1.26, and without optional libraries
	@ci/matrix.sh $(ARGS)

lint: ## run ruff, mypy, stubtest, cython-lint, actionlint and the C compiler's warnings
	@ci/build-in-place.sh test dev
	@ci/lint.sh

format: ## format the Python code
	@ci/build-in-place.sh test dev
	.venv/bin/ruff format

# Only what the suites in ARGS need is installed: Keras and its back end are large.
compat: SUITES = $(foreach name,$(subst ',,$(subst ",,$(ARGS))),$(firstword $(subst /, ,$(name))))
compat: NEEDS = $(wildcard $(patsubst %,ci/compat/requirements/%.txt,common $(or $(SUITES),*)))
compat: ## test h5py's suite and packages built on h5py, such as xarray, Keras and pynwb, on h5bind
	@mkdir -p build/compat && cat $(sort $(NEEDS)) >build/compat/requirements.txt
	@ci/build-with-hdf5.sh 2.2 compat build/compat/requirements.txt
	.envs/compat/bin/python ci/compat/run.py $(ARGS)

bench: ## compare h5bind's speed with h5py's
	@ci/build-in-place.sh test
	@ci/build-with-hdf5.sh 2.2 bench benchmarks/requirements.txt
	.envs/bench/bin/python benchmarks/run.py --system-python .venv/bin/python $(ARGS)

bench-mpi: ## compare a collective write and a gzip read at two ranks with h5py built for MPI
	@ci/mpi.sh openmpi bench $(ARGS)

bench-free-threaded: ## after test-free-threaded: how far threads overlap without the GIL
	.envs/wheel-3.14t/bin/python benchmarks/run.py threads $(ARGS)

bench-torch: ## compare loading for PyTorch with h5py under a DataLoader with workers
	@ci/torch.sh bench $(ARGS)

docs: ## build the manual as a site, in build/docs
	@ci/build-in-place.sh docs
	.venv/bin/sphinx-build --quiet --fail-on-warning --keep-going docs build/docs

wheel: ## build the sdist and self-contained wheels, in dist/
	@ci/wheel.sh $(ARGS)

test-wheel: ## build the wheel for Python 3.12, try its installation, and run the tests on it
	@ci/wheel.sh 3.12
	@ci/installs.sh wheel
	@ci/test-wheel.sh 3.12 $(ARGS)

installs: wheel ## install in each way that users do, and run an example
	@ci/installs.sh

bare-debian: ## after `make wheel`: try the wheel, demo and tests in a new Debian tree (needs root)
	@ci/bare-debian.sh $(ARGS)

clean: ## remove what was built, but keep the environments
	rm -rf build dist *.egg-info
	find h5bind -name '*.so' -delete
