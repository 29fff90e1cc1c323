# Every target does its own set-up, and says what it installs. ARGS goes to the program it runs:
#     make test ARGS="-k attrs"    make compat ARGS=h5netcdf    make bench ARGS=gzip-read

HDF5_2 := $(CURDIR)/.envs/hdf5-2.2

.PHONY: help build demo test test-samples test-c fuzz test-hdf5-2 test-numpy-1 lint format compat
.PHONY: test-mpi test-mpich test-parallel-build bench bench-mpi clean
.NOTPARALLEL:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-19s %s\n", $$1, $$2 }' Makefile

build: ## build in place, for .venv/bin/python
	@ci/build-in-place.sh

demo: build ## write a compressed image dataset and read it back in shuffled batches
	.venv/bin/python examples/images.py build/demo

test: ## run the tests against the system's libhdf5
	@ci/build-in-place.sh test
	.venv/bin/python -m pytest $(ARGS)

test-samples: ## run the command on every HDF5 file in the folder H5BIND_SAMPLES
	@ci/build-in-place.sh test
	.venv/bin/python -m pytest tests/command_on_samples.py $(ARGS)

test-c: ## run the C tests of the engine
	@ci/system-packages.sh
	tests/c/run.sh

fuzz: ## fuzz the parsers briefly, or for ten minutes each with FUZZ_SECONDS=600
	@ci/system-packages.sh fuzz
	tests/fuzz/run.sh $(ARGS)

# From another folder, so that the installed package is tested and not the source tree.
test-hdf5-2: ## run the tests against HDF5 2.2
	@ci/build-hdf5-2.sh
	cd build/hdf5-2.2 && PATH="$(HDF5_2)/bin:$$PATH" python -m pytest ../../tests $(ARGS)

test-numpy-1: ## run the tests on NumPy 1.26, with the build made for NumPy 2
	@ci/build-hdf5-2.sh numpy-1 ci/numpy-1.txt
	cd build/hdf5-2.2 && PATH="$(HDF5_2)/bin:$$PATH" \
	    ../../.envs/numpy-1/bin/python -m pytest ../../tests $(ARGS)

test-mpi: ## run the MPI tests at 1 to 4 ranks, with the system's Open MPI and libhdf5
	@ci/mpi.sh openmpi test $(ARGS)

test-mpich: ## run the MPI tests with conda-forge's MPICH and HDF5 2.2
	@ci/mpi.sh mpich test $(ARGS)

test-parallel-build: ## run the serial tests on a parallel build
	@ci/mpi.sh openmpi serial $(ARGS)

lint: ## run ruff, mypy, stubtest, cython-lint and the C compiler's warnings
	@ci/build-in-place.sh test dev
	@ci/lint.sh

format: ## format the Python code
	@ci/build-in-place.sh test dev
	.venv/bin/ruff format

compat: ## run the suites of h5py, h5netcdf, xarray, dask and hdf5plugin on h5bind
	@ci/build-hdf5-2.sh compat ci/compat/requirements.txt
	.envs/compat/bin/python ci/compat/run.py $(ARGS)

bench: build ## compare h5bind's speed with h5py's
	@ci/build-hdf5-2.sh bench benchmarks/requirements.txt
	.envs/bench/bin/python benchmarks/run.py --system-python .venv/bin/python $(ARGS)

bench-mpi: ## compare a collective write at two ranks with raw MPI-IO and with h5py built for MPI
	@ci/mpi.sh openmpi bench $(ARGS)

clean: ## remove what was built, but keep the environments
	rm -rf build dist *.egg-info
	find h5bind -name '*.so' -delete
